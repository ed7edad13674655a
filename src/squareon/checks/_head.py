"""The head's outline and its precise landmarks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squareon.analysis import PortraitAnalysis, intermediate
from squareon.checks._face import analyze_face
from squareon.core.geometry import FaceLandmarks, Floats, Point, Square
from squareon.models.crops import crop_photo
from squareon.models.pose import PersonMask

WIDTH, HEIGHT = 128, 88
REGION_WIDTH = 3.2  # in face sides
REGION_TOP = -1.65  # from the face's centre, in face sides; the bottom is then at the chin
CERTAIN_LOGIT = 3  # of the pose network's mask: beyond it, a pixel is a sample of its class
COLOR_SAMPLE_COUNT = 64
COLOR_NOISE = 6  # in levels
COLOR_WEIGHT = 3
MAX_LOGIT = 5
UNKNOWN_LOGIT = -1  # above a head that reaches the mask's top edge


@dataclass(frozen=True, slots=True)
class HeadRegion:
    """A grid of `HEIGHT` × `WIDTH` pixels around the head."""

    pixels: NDArray[np.uint8]
    person_logits: Floats  # the pose network's coarse mask, interpolated
    is_inside: NDArray[np.bool_]  # the photo
    xs: Floats  # of each column's centre, in pixels of the full-size photo
    ys: Floats  # of each row's


@intermediate
def sample_head_region(analysis: PortraitAnalysis) -> HeadRegion:
    """Only for a subject that has landmarks."""
    face, mask, (width, height) = analysis.subject.face, analysis.subject.mask, analysis.photo.size
    assert face is not None
    assert mask is not None
    side = REGION_WIDTH * face.side
    region = Square(face.x, face.y + REGION_TOP * face.side + side / 2, side)
    offsets, step = ((np.arange(WIDTH) + 0.5) / WIDTH - 0.5) * side, side / WIDTH
    xs, ys = region.x + offsets, region.y + offsets[:HEIGHT]
    return HeadRegion(
        np.asarray(crop_photo(analysis.photo, region, WIDTH))[:HEIGHT],
        _interpolate_logits(mask, xs, ys),
        (abs(xs - width / 2) < (width - step) / 2)
        & (abs(ys - height / 2) < (height - step) / 2)[:, None],
        xs,
        ys,
    )


def _interpolate_logits(mask: PersonMask, xs: Floats, ys: Floats) -> Floats:
    """Bilinear, on the grid of `xs` and `ys`. The mask's outermost background repeats beyond it."""
    cell_count, (x, y, side) = len(mask.probabilities), mask.region

    def compute_weights(offsets: Floats) -> Floats:
        indices = ((offsets / side + 0.5) * cell_count - 0.5).clip(0, cell_count - 1)
        return np.asarray((1 - abs(indices[:, None] - np.arange(cell_count))).clip(0))

    logits = 2 * np.arctanh((2 * mask.probabilities - 1).clip(-0.9999, 0.9999))
    logits = compute_weights(ys - y) @ logits @ compute_weights(xs - x).T
    is_above = ys < y - side / 2
    logits[is_above] = logits[is_above].clip(max=UNKNOWN_LOGIT)
    return np.asarray(logits)


@intermediate
def locate_head(analysis: PortraitAnalysis) -> tuple[FaceLandmarks, Point]:
    """The landmarks, and the top of the hair. Only for a subject that has landmarks.

    Hair hides the crown, so it is extrapolated from the eyes and the chin, and then kept inside
    the outline.
    """
    face, region = analyze_face(analysis), sample_head_region(analysis)
    points, crown = face.prediction.points, face.crown
    rows = region.ys < face.eye_midpoint.imag
    window = np.ix_(rows, abs(region.xs - crown.real) < face.eye_distance)
    top = _find_hair_top(region, window)
    if top < 2 * (region.ys[1] - region.ys[0]):  # the photo's edge cuts the head
        top = min(top, crown.imag)
    landmarks = FaceLandmarks(
        points.left_eye, points.right_eye, points.chin, (crown.real, max(crown.imag, top))
    )
    return landmarks, (crown.real, top)


def _find_hair_top(region: HeadRegion, window: tuple[NDArray[Any], ...]) -> float:
    """The y above which `window` is clear of the person.

    The mask's cells are 6% of a head high, so each pixel's colour votes too: for the person or the
    background, whichever has the more similar colour.
    """
    logits, is_inside = region.person_logits, region.is_inside
    pixels = region.pixels[window].astype(np.float32)
    row_count = len(pixels)

    def compute_log_distance(samples: NDArray[np.uint8]) -> Floats:
        colors = samples[:: len(samples) // COLOR_SAMPLE_COUNT + 1].astype(np.float32)
        flat = pixels.reshape(-1, 3)
        squares = ((colors**2).sum(axis=1)[:, None] - 2 * colors @ flat.T).min(axis=0)
        squares += (flat**2).sum(axis=1) + COLOR_NOISE**2
        return np.asarray(np.log(squares).reshape(row_count, -1) / 2)

    background = region.pixels[:row_count][(is_inside & (logits < -CERTAIN_LOGIT))[:row_count]]
    person = region.pixels[:row_count][(is_inside & (logits > CERTAIN_LOGIT))[:row_count]]
    scores = logits[window].clip(-MAX_LOGIT, MAX_LOGIT)
    if len(background) and len(person):
        scores += COLOR_WEIGHT * (compute_log_distance(background) - compute_log_distance(person))
    profile = np.sort(np.where(is_inside[window], scores, -MAX_LOGIT), axis=1)[:, -3]
    row = np.flatnonzero(profile < 0).max(initial=0)
    return float(np.interp(0, profile[row : row + 2], region.ys[row:row_count][:2]))

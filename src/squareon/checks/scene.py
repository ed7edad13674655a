"""The Scene checks: the light on the face, its colour, and the background."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from squareon.analysis import PortraitAnalysis, intermediate
from squareon.checks._color import compute_luminance, convert_to_lab, linearize
from squareon.checks._face import analyze_face
from squareon.checks._head import sample_head_region
from squareon.core.geometry import Floats
from squareon.core.measurement import Measurement
from squareon.core.registry import Check, Group, Remedy, register_check

# The skin of the training portraits, scaled to SKIN_LUMINANCE: its mean and standard deviation.
SKIN_LUMINANCE = 0.34
SKIN_HUE_DEG, SKIN_HUE_DEVIATION_DEG = 46, 12
SKIN_CHROMA, SKIN_LOG_CHROMA_DEVIATION = 24, 0.33
RAW_CHROMA, RAW_CHROMA_DEVIATION = 20, 8  # before that scaling
BACKGROUND_CELL = 2  # in pixels of the head region: about 7 mm at the face
MAX_PERSON_LOGIT = -2  # in a cell of the background, which keeps shadows in it and loose hair out
MIN_BACKGROUND_COUNT = 12
_CHEEK_COLUMNS, _CHEEK_ROWS = np.linspace(0.35, 0.72, 8), np.linspace(0.2, 0.42, 8)
_WHITE = np.array([100, 0, 0])


class Background(NamedTuple):
    colors: Floats  # (n, 3), CIELAB
    positions: NDArray[np.intp]  # (n, 2): row and column


@intermediate
def _sample_cheeks(analysis: PortraitAnalysis) -> Floats:
    """(2, 3): the median linear RGB of the right and the left cheek."""
    face = analyze_face(analysis)
    cheeks = [face.sample_pixels(sign * _CHEEK_COLUMNS, _CHEEK_ROWS) for sign in (-1, 1)]
    return np.asarray(np.median(linearize(np.array(cheeks)), axis=1) + 1e-4)


@intermediate
def _sample_background(analysis: PortraitAnalysis) -> Background | None:
    """The cells around the head that are inside the photo and clear of the person."""
    region = sample_head_region(analysis)
    # A reduced decode rounds the photo's size, so its outermost pixels may be the crop's padding.
    padded = np.pad(region.is_inside, 1, "edge")
    is_clear = padded[:-2, :-2] & padded[2:, 2:] & (region.person_logits < MAX_PERSON_LOGIT)
    cell = BACKGROUND_CELL
    is_background = is_clear.reshape(len(is_clear) // cell, cell, -1, cell).all(axis=(1, 3))
    if np.count_nonzero(is_background) < MIN_BACKGROUND_COUNT:
        return None
    cells = np.asarray(Image.fromarray(region.pixels).reduce(cell))
    return Background(convert_to_lab(linearize(cells[is_background])), np.argwhere(is_background))


def _measure_lighting_uniformity(analysis: PortraitAnalysis) -> Measurement | None:
    if not analyze_face(analysis).shows_mouth:
        return None
    darker, brighter = sorted(compute_luminance(_sample_cheeks(analysis)).tolist())
    return Measurement(darker / brighter)


def _measure_color(analysis: PortraitAnalysis) -> Measurement | None:
    if not analyze_face(analysis).shows_mouth:
        return None
    skin = _sample_cheeks(analysis).mean(axis=0)
    _, a, b = convert_to_lab(skin * SKIN_LUMINANCE / compute_luminance(skin)).tolist()
    chroma = max(1, math.hypot(a, b))
    hue = math.degrees(math.atan2(b, a)) if chroma > 1 else SKIN_HUE_DEG
    hue_offset = math.remainder(hue - SKIN_HUE_DEG, 360) / SKIN_HUE_DEVIATION_DEG
    deficit = math.log(SKIN_CHROMA / chroma) / SKIN_LOG_CHROMA_DEVIATION
    # Scaling raises the chroma of dark skin, so an excess is measured without it.
    excess = (math.hypot(*convert_to_lab(skin)[1:]) - RAW_CHROMA) / RAW_CHROMA_DEVIATION
    return Measurement(math.hypot(hue_offset, max(0, deficit, excess)))


def _measure_background_uniformity(analysis: PortraitAnalysis) -> Measurement | None:
    if (background := _sample_background(analysis)) is None:
        return None
    terms = np.column_stack([background.positions, np.ones(len(background.positions))])
    gradient = terms @ np.linalg.lstsq(terms, background.colors)[0]
    differences = np.linalg.norm(background.colors - gradient, axis=1)
    return Measurement(float(np.sort(differences)[len(differences) * 9 // 10]))


def _measure_background_color(analysis: PortraitAnalysis) -> Measurement | None:
    if (background := _sample_background(analysis)) is None:
        return None
    return Measurement(float(np.linalg.norm(np.median(background.colors, axis=0) - _WHITE)))


register_check(
    Check(
        id="lighting_uniformity",
        group=Group.SCENE,
        definition="The luminance of the darker cheek over that of the brighter one.",
        unit="",
        precision=2,
        scale=(0, 1),
        measure=_measure_lighting_uniformity,
        depends_on=("face_visible",),
        below=Remedy("uneven_lighting", "face_light"),
        hysteresis=0.03,
    )
)
register_check(
    Check(
        id="color",
        group=Group.SCENE,
        definition="The distance of the cheeks' hue and saturation from those of natural skin, in "
        "standard deviations. A grey photo has about 10.",
        unit="",
        precision=1,
        scale=(0, 10),
        measure=_measure_color,
        depends_on=("face_visible",),
        above=Remedy("unnatural_color", "use_natural_color"),
        hysteresis=0.2,
    )
)
register_check(
    Check(
        id="background_uniformity",
        group=Group.SCENE,
        definition="The CIELAB difference between the background around the head and an even "
        "gradient, at its 90th percentile.",
        unit="ΔE",
        precision=1,
        scale=(0, 40),
        measure=_measure_background_uniformity,
        above=Remedy("background_not_plain", "use_plain_background"),
        hysteresis=0.5,
    )
)
register_check(
    Check(
        id="background_color",
        group=Group.SCENE,
        definition="The CIELAB difference between white and the median colour of the background "
        "around the head. Light grey has about 15, and middle grey 50.",
        unit="ΔE",
        precision=1,
        scale=(0, 100),
        measure=_measure_background_color,
        below=Remedy("background_too_white", "use_grey_background"),
        above=Remedy("background_not_light", "use_lighter_background"),
        hysteresis=1,
    )
)

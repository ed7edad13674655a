"""Surrounds a photo with a margin, as scans and padded crops have."""

import cv2
import numpy as np

from squareon.models.crops import OUTSIDE_GREY
from training.augmentation.compositing import get_slices, sample_scene, sample_wall
from training.data.corpus import Corpus, sample_key
from training.render.textures import Rng, sample_color

FILLS = {
    "white": 0.33,
    "black": 0.2,
    "color": 0.12,
    "wall": 0.15,
    "paper": 0.08,
    "scene": 0.08,
    "edge": 0.04,
}


def sample_outer_bounds(bounds: np.ndarray, rng: Rng) -> np.ndarray:
    """`bounds`, in face sides, with a margin on some or all sides."""
    widths = np.exp(rng.uniform(np.log(0.04), np.log(3))) * rng.uniform(0.7, 1.3, 4)
    if rng.random() < 0.3:
        widths *= rng.random(4) < 0.6
    return bounds + widths * (-1, -1, 1, 1)


def draw_border(photo: np.ndarray, bounds: np.ndarray, corpus: Corpus, rng: Rng) -> np.ndarray:
    """The photo with everything outside `bounds`, in pixels, replaced."""
    size, (rows, columns) = len(photo), get_slices(bounds)
    if not photo[rows, columns].size:
        return photo
    match sample_key(FILLS, rng):
        case "white":
            border = np.full_like(photo, 255)
        case "black":
            border = np.zeros_like(photo)
        case "color":
            border = np.full_like(photo, sample_color(rng) * 255)
        case "wall":  # the photo's own background
            border = np.full_like(photo, photo[rows.start, columns.start])
        case "paper":
            border = sample_wall(size, rng)
        case "scene":
            border = sample_scene(corpus, size, rng)
        case _:
            margins = (
                rows.start,
                max(0, size - rows.stop),
                columns.start,
                max(0, size - columns.stop),
            )
            return cv2.copyMakeBorder(photo[rows, columns], *margins, cv2.BORDER_REPLICATE)
    skew = rng.normal(0, 2) if rng.random() < 0.3 else 0
    box = tuple((bounds[:2] + bounds[2:]) / 2 - 0.5), tuple(bounds[2:] - bounds[:2]), skew
    inside = np.zeros((size, size), np.uint8)
    if rng.random() < 0.04:
        cv2.ellipse(inside, box, 255, -1)
    else:
        cv2.fillConvexPoly(inside, (cv2.boxPoints(box) * 16).astype(np.int32), 255, shift=4)
    return cv2.copyTo(photo, inside, border)


def fill_outside(photo: np.ndarray, bounds: np.ndarray, value: int = OUTSIDE_GREY) -> np.ndarray:
    """The photo with the constant beyond its edges that `squareon.models.crops` uses."""
    filled, region = np.full_like(photo, value), get_slices(bounds)
    filled[region] = photo[region]
    return filled

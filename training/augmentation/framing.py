"""Samples how a photo frames its subject.

Coordinates are in face sides from the face's centre, after the photo's rotation, with y down.
"""

import math
from dataclasses import dataclass

import numpy as np

from squareon.core.geometry import Square
from training.data.corpus import sample_key
from training.data.examples import CHIN, SKULL_CENTER, Example
from training.render.textures import Rng

STYLES = {"passport": 0.42, "bust": 0.3, "whole": 0.28}
CASES = {
    "portrait": 0.84,
    "cut_at_chin": 0.07,
    "cut_at_top": 0.03,
    "cut_at_side": 0.025,
    "rotated": 0.035,
}
# The ranges of the half width, of the space above the face's centre, and of that below the chin.
_EXTENTS = {
    "passport": ((0.62, 0.8, 0.13), (1.02, 1.3, 0.62)),
    "bust": ((0.9, 0.75, 0.35), (1.8, 1.5, 1.5)),
    "whole": ((2.4, 1.8, 2.4), (3, 2.5, 3)),
}
MIN_EXTENT = 0.3


@dataclass(frozen=True)
class Framing:
    case: str
    tilt: float  # degrees counter-clockwise
    linear: np.ndarray  # (2, 2): from the example's pixels, relative to its face's centre
    points: np.ndarray  # the example's points
    bounds: np.ndarray  # left, top, right and bottom of the photo

    def get_transform(self, example: Example, face: Square) -> np.ndarray:
        """The 2×3 matrix for `cv2.warpAffine` that maps the example's face to `face`."""
        linear = self.linear * face.side
        offset = face[:2] - linear @ np.subtract(example.face[:2], 0.5) - 0.5
        return np.column_stack([linear, offset])


def sample_framing(
    example: Example, rng: Rng, cases: dict[str, float] = CASES, styles: dict[str, float] = STYLES
) -> Framing:
    case, face = sample_key(cases, rng), example.face
    tilt = rng.normal(0, 5) if rng.random() < (0.25 if example.is_rendered else 0.7) else 0
    if case == "rotated":
        tilt = (
            rng.integers(1, 4) * 90 + rng.normal(0, 8)
            if rng.random() < 0.8
            else rng.uniform(60, 300)
        )
    linear = _get_rotation(tilt) * (np.exp(rng.normal(0, 0.025)), 1) / face.side
    points = (example.points - face[:2]) @ linear.T

    half_width, above, below = rng.uniform(*_EXTENTS[sample_key(styles, rng)])
    x = points[SKULL_CENTER, 0] * rng.random() + rng.normal(0, 0.07) * min(half_width, 1.5)
    if case == "cut_at_chin":
        below, half_width = rng.uniform(-0.2, 0.1), rng.choice([half_width, rng.uniform(0.45, 0.8)])
        if rng.random() < 0.2:  # a close-up
            half_width, above, below = rng.uniform((0.35, 0.3, -0.3), (0.7, 0.8, 0.05))
    elif case == "cut_at_top":
        above, below = rng.uniform(-0.55, 0.6), max(below, 0.7)
    elif case == "cut_at_side":
        x = rng.choice([-1, 1]) * (half_width - rng.uniform(-0.1, 0.65))
    bottom = below + (0.55 if case == "rotated" else points[CHIN, 1])
    bounds = np.array([(x - half_width, -above), (x + half_width, bottom)])

    limits = (np.array([(0, 0), example.pixels.shape[1::-1]]) - face[:2]) / face.side
    bounds = bounds.clip(*limits)
    bounds[1] = np.maximum(bounds[1], bounds[0] + MIN_EXTENT)
    bounds = np.sort(bounds @ _get_rotation(round(tilt / 90) * 90).T, axis=0)
    return Framing(case, tilt, linear, points, bounds.ravel())


def to_pixels(bounds: np.ndarray, face: Square) -> np.ndarray:
    """`bounds` on a canvas where the face is at `face`."""
    return bounds * face.side + (face.x, face.y, face.x, face.y)


def _get_rotation(degrees: float) -> np.ndarray:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])

"""The common form of renders, real photos and non-person images."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from squareon.core.geometry import Square

POINT_NAMES = (
    *("left_shoulder", "right_shoulder", "left_eye", "right_eye"),
    *("chin", "crown", "skull_center", "hair_top"),
)
EYES, HEAD_POINTS = slice(2, 4), slice(2, None)
CHIN, CROWN, SKULL_CENTER = 4, 5, 6
# Of a frontal portrait, in face sides from the face's centre; all points but `hair_top`.
MEAN_POINTS = np.array(
    [(1.1, 1.1), (-1.1, 1.1), (0.21, -0.2), (-0.21, -0.2), (0, 0.55), (0, -0.9), (0, -0.2)]
)


@dataclass(frozen=True)
class Example:
    """An image and its labels, in pixels. A label's weight is 0 where it is unknown."""

    pixels: np.ndarray  # RGBA, whose alpha is the person; premultiplied if `is_rendered`
    face: Square
    points: np.ndarray  # by POINT_NAMES
    point_weights: np.ndarray
    shoulder_line: np.ndarray = field(default_factory=lambda: np.array([1.0, 0, 0]))
    head_rotation: np.ndarray = field(default_factory=lambda: np.eye(3))
    angle_weights: np.ndarray = field(default_factory=lambda: np.zeros(5))
    is_rendered: bool = False
    is_person: bool = True


def create_example(
    pixels: np.ndarray, face: Square, points: np.ndarray, point_weights: np.ndarray, **labels: Any
) -> Example:
    """An example whose last point, `hair_top`, is measured on the alpha channel."""
    x, radius = points[CROWN, 0], 0.25 * face.side
    columns = pixels[:, max(0, int(x - radius)) : max(1, int(x + radius)), 3]
    top = int((columns > 128).any(axis=1).argmax())
    is_plausible = top > 1 and -0.2 < (points[CROWN, 1] - top) / face.side < 0.7
    points = np.vstack([points, (x, top) if is_plausible else points[CROWN]])
    return Example(pixels, face, points, np.append(point_weights, is_plausible), **labels)


def get_mean_points(face: Square) -> np.ndarray:
    return MEAN_POINTS * face.side + face[:2]

"""Angles and squares. Axes: x to the image's right, y up, z toward the camera."""

import math
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Point = tuple[float, float]
Degrees = TypeVar("Degrees", float, NDArray[np.float64])


class Square(NamedTuple):
    """A square in an image: its centre and side, in pixels, with y down."""

    x: float
    y: float
    side: float

    def scale_by(self, factor: float) -> "Square":
        """The same square in an image that is `factor` times as large."""
        return Square(self.x * factor, self.y * factor, self.side * factor)

    def compute_distance(self, other: "Square") -> float:
        """How far apart the centres are, in sides of the larger square."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)


class FaceLandmarks(NamedTuple):
    """Points in pixels. Left and right are the subject's; `crown` is the top of the skull."""

    left_eye: Point
    right_eye: Point
    chin: Point
    crown: Point


def create_rotation_matrix(yaw: float, pitch: float, roll: float) -> Floats:
    """The matrix Ry(yaw) Rx(pitch) Rz(roll), from degrees."""
    radians = np.radians([yaw, pitch, roll])
    (cy, cp, cr), (sy, sp, sr) = np.cos(radians), np.sin(radians)
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    about_x = np.array([[1, 0, 0], [0, cp, -sp], [0, sp, cp]])
    about_z = np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]])
    return np.asarray(about_y @ about_x @ about_z)


def compute_head_angles(matrix: Floats) -> tuple[float, float, float]:
    """Yaw, pitch and roll in degrees: the inverse of `create_rotation_matrix`."""
    yaw = math.atan2(matrix[0, 2], matrix[2, 2])
    pitch = math.atan2(-matrix[1, 2], math.hypot(matrix[1, 0], matrix[1, 1]))
    roll = math.atan2(matrix[1, 0], matrix[1, 1])
    return math.degrees(yaw), math.degrees(pitch), math.degrees(roll)


def compute_shoulder_angles(x: float, y: float, z: float) -> tuple[float, float]:
    """Yaw and roll in degrees of the line from the subject's right shoulder to their left."""
    return math.degrees(math.atan2(-z, x)), math.degrees(math.atan2(y, math.hypot(x, z)))


def wrap_degrees(degrees: Degrees) -> Degrees:
    """The same direction within ±180°."""
    return (degrees + 180) % 360 - 180


def round_point(point: Point) -> tuple[int, int]:
    return round(point[0]), round(point[1])

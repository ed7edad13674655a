"""Chooses the rectangle to crop. Pure: it takes points and ranges, and reads no pixels."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from squareon.advice import create_advice
from squareon.core.errors import CropError
from squareon.core.geometry import FaceLandmarks, Floats, Point
from squareon.core.settings import Range
from squareon.profiles import CropSpec

GRID_SIZE = 48  # candidate heights, and candidate eye lines
# In % of the image, for a profile that has no range of its own.
DEFAULT_BOUNDS = {"head_height": (25.0, 95.0), "eye_line": (40.0, 75.0), "centering": (-5.0, 5.0)}
MIN_HEAD_MARGIN = 1.5  # % of the height, above the skull and below the chin
PREFERRED_HAIR_MARGIN = 4.0  # soft, because tall hair must not prevent a crop


class CropMargins(NamedTuple):
    """`range_inset` keeps each value off its bounds, as a fraction of the range's width.

    `below_chin` is the preferred room for the shoulders, in % of the height.
    """

    range_inset: float = 0.05
    below_chin: float = 8.0


class CropBox(NamedTuple):
    """A rectangle in the source's pixels, turned clockwise by `angle` radians about its centre."""

    center: Point
    width: float
    height: float
    angle: float
    output_size: tuple[int, int]

    def map_to_source(self, point: Point) -> Point:
        """The source position of a point in the output image."""
        u = (point[0] / self.output_size[0] - 0.5) * self.width
        v = (point[1] / self.output_size[1] - 0.5) * self.height
        x, y = _rotate(u, v, self.angle)
        return self.center[0] + x, self.center[1] + y


def compute_crop(
    face: FaceLandmarks,
    hair_top: Point,
    image_size: tuple[int, int],
    spec: CropSpec,
    ranges: Mapping[str, Range],
    margins: CropMargins = CropMargins(),  # noqa: B008 (immutable)
) -> CropBox:
    """The box that levels the eyes and lies closest to the centres of the Layout `ranges`.

    It lies within the image, and has at least the pixels of its output. If there is no room to
    level the eyes fully, up to half of the `head_roll` range remains. Raises `CropError`.
    """
    eye_angle = math.atan2(
        face.left_eye[1] - face.right_eye[1], face.left_eye[0] - face.right_eye[0]
    )
    roll_slack = math.radians(ranges.get("head_roll", Range()).get_symmetric_limit() or 0) / 2
    reduced_angle = eye_angle - max(-roll_slack, min(roll_slack, eye_angle))
    error = None
    for angle in (eye_angle, (eye_angle + reduced_angle) / 2, reduced_angle):
        try:
            return _search_box(face, hair_top, image_size, spec, ranges, margins, angle)
        except CropError as angle_error:
            error = angle_error
    assert error is not None
    raise error


def _search_box(
    face: FaceLandmarks,
    hair_top: Point,
    image_size: tuple[int, int],
    spec: CropSpec,
    ranges: Mapping[str, Range],
    margins: CropMargins,
    angle: float,
) -> CropBox:
    """Search a grid of heights, eye lines and horizontal offsets, for a box turned by `angle`."""
    eye_x, eye_y = np.mean([face.left_eye, face.right_eye], axis=0).tolist()
    crown_y, hair_y, chin_y = (
        _rotate(x - eye_x, y - eye_y, -angle)[1] for x, y in (face.crown, hair_top, face.chin)
    )

    def create_axis(check_id: str, count: int) -> Floats:
        minimum, maximum = ranges.get(check_id, Range()).get_bounds()
        default_minimum, default_maximum = DEFAULT_BOUNDS[check_id]
        return np.linspace(
            minimum if math.isfinite(minimum) else default_minimum,
            maximum if math.isfinite(maximum) else default_maximum,
            count,
        )

    head_height, eye_line, centering = np.meshgrid(
        create_axis("head_height", GRID_SIZE).clip(min=1),
        create_axis("eye_line", GRID_SIZE),
        create_axis("centering", 13),
        indexing="ij",
        sparse=True,
    )
    height = 100 * math.dist(face.chin, face.crown) / head_height
    width = height * spec.width_px / spec.height_px
    # The edges, relative to the eyes' midpoint and along the box's axes.
    top, left = (eye_line / 100 - 1) * height, -(0.5 + centering / 100) * width
    values = {
        "head_height": head_height,
        "head_height_with_hair": 100 * (chin_y - hair_y) / height,
        "eye_line": eye_line,
        "top_margin": 100 * (hair_y - top) / height,
        "centering": centering,
    }
    cost, is_valid = _evaluate_ranges(values, ranges, margins.range_inset)
    chin_margin = 100 * (top + height - chin_y) / height
    is_valid = is_valid & (
        np.minimum(100 * (crown_y - top) / height, chin_margin) >= MIN_HEAD_MARGIN
    )
    cost = cost + (PREFERRED_HAIR_MARGIN - values["top_margin"]).clip(min=0) ** 2 / 8
    cost = cost + (margins.below_chin - chin_margin).clip(min=0) ** 2 / 8
    if not is_valid.any():
        message = "no crop of this head and its hair meets all of the profile's Layout ranges"
        raise CropError(message, "no_valid_crop", create_advice("lower_hair"))

    offset_x, offset_y = _rotate(left + width / 2, top + height / 2, angle)
    x, y = eye_x + offset_x, eye_y + offset_y
    cosine, sine = abs(math.cos(angle)), abs(math.sin(angle))
    reach_x, reach_y = (width * cosine + height * sine) / 2, (width * sine + height * cosine) / 2
    overflows = {
        "above": reach_y - y,
        "below": y + reach_y - image_size[1],
        "beside": np.maximum(reach_x - x, x + reach_x - image_size[0]),
    }
    overflow = sum(pixels.clip(min=0) for pixels in overflows.values())
    if not (has_room := is_valid & (overflow <= 0)).any():
        index = np.where(is_valid, overflow, np.inf).argmin()
        side = max(overflows, key=lambda side: overflows[side].flat[index])
        missing_pixels = math.ceil(overflows[side].flat[index])
        message = f"the photo has too little room {side} the head, by {missing_pixels} px"
        raise CropError(message, "too_little_room", create_advice(f"leave_room_{side}"))

    best = None
    for output_size in _list_output_sizes(spec, ranges):
        # A larger output is not worth a head that is far from its ideal position.
        candidate_cost = np.where(has_room & (width >= output_size[0]), cost, np.inf)
        if candidate_cost.min() < (best[0] - 0.1 if best else np.inf):
            best = candidate_cost.min(), candidate_cost.argmin(), output_size
    if best is None:
        available_width = int(np.where(has_room, width, 0).max())
        message = f"the crop would be {available_width} px wide, and needs {output_size[0]} px"
        raise CropError(message, "too_few_pixels", create_advice("use_more_pixels"))
    _, index, output_size = best
    box_width, box_height = (np.broadcast_to(side, x.shape).flat[index] for side in (width, height))
    center = float(x.flat[index]), float(y.flat[index])
    return CropBox(center, float(box_width), float(box_height), angle, output_size)


def _evaluate_ranges(
    values: Mapping[str, Floats], ranges: Mapping[str, Range], range_inset: float
) -> tuple[Floats, Any]:
    """Each candidate's squared distance from the ranges' centres, and whether it is within all."""
    cost, is_valid = np.zeros(()), np.ones((), bool)
    for check_id, value in values.items():
        minimum, maximum = ranges.get(check_id, Range()).get_bounds()
        if math.isfinite(width := maximum - minimum):
            cost = cost + ((2 * value - minimum - maximum) / max(width, 0.1)) ** 2
            inset = range_inset * width
        else:
            default_minimum, default_maximum = DEFAULT_BOUNDS.get(check_id, (0, 0))
            if default_maximum:  # only breaks ties
                cost = cost + 1e-4 * (value - (default_minimum + default_maximum) / 2) ** 2
            inset = 1.0
        is_valid = is_valid & (value >= minimum + inset) & (value <= maximum - inset)
    return cost, is_valid


def _list_output_sizes(spec: CropSpec, ranges: Mapping[str, Range]) -> list[tuple[int, int]]:
    """The size within the `image_size` range that is nearest the preferred, then the smallest."""
    shorter_side = min(spec.width_px, spec.height_px)
    minimum, maximum = ranges.get("image_size", Range()).get_bounds()
    sides = [max(minimum, min(maximum, shorter_side)), *([minimum] if minimum > 0 else [])]
    factors = dict.fromkeys(max(1, round(side)) / shorter_side for side in sides)
    return [(round(spec.width_px * factor), round(spec.height_px * factor)) for factor in factors]


def _rotate(x: Any, y: Any, angle: float) -> tuple[Any, Any]:
    """Clockwise in an image, whose y points down."""
    cosine, sine = math.cos(angle), math.sin(angle)
    return x * cosine - y * sine, x * sine + y * cosine

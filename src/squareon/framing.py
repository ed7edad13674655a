"""Guides a person to a position in a camera's picture from which a photo can be delivered."""

import dataclasses
import math
from collections.abc import Mapping

from msgspec.structs import replace

from squareon.advice import create_advice, translate_advice
from squareon.assessor import Assessor
from squareon.core.errors import CropError
from squareon.core.geometry import FaceLandmarks, Point
from squareon.core.measurement import Measurement, Observation
from squareon.core.registry import CHECKS, Group
from squareon.core.results import Report, Verdict
from squareon.core.settings import Range
from squareon.cropping.geometry import compute_crop
from squareon.profiles import CropSpec
from squareon.scoring import apply_profile
from squareon.tracking import Guidance, Tracker

MIN_HEAD_RATIO = 0.27  # of the frame's shorter side; a smaller face reads as blurred in a frame
MAX_CENTER_OFFSET_RATIO = 0.25  # of the frame's shorter side
EYE_ROW_RANGE = (0.15, 0.65)  # of the frame's height, from the top
# The crop is planned with this much room and resolution to spare, because the landmarks of the
# full-size frame differ slightly.
CROP_MARGIN_RATIO = 0.02
MAX_CROP_FILL_RATIO = 0.9  # of the frame's height or width; beyond it, moving back is advised


class FramingTracker(Tracker):
    """A `Tracker` for reduced copies of a camera's frames, which also advises on the framing.

    Pass it the reports of its own `assessor`, which skips the checks of the delivered file.
    `camera_size` is the longer side of the camera's full-size frames, in pixels.
    """

    def __init__(self, assessor: Assessor, camera_size: int, hold_seconds: float = 1.0) -> None:
        super().__init__(hold_seconds)
        self._camera_size, self._spec = camera_size, assessor.get_profile().crop
        deferred_ids = _list_deferred_ids(assessor.settings.ranges, self._spec)
        self.assessor = dataclasses.replace(assessor, skip=(*assessor.skip, *deferred_ids))

    def update(self, report: Report, time_s: float, frame: object = None) -> Guidance:
        if report.image is None:
            return super().update(report, time_s, frame)
        size = report.image.width, report.image.height
        scale = self._camera_size / max(size)
        code = _select_position_advice(report, size)
        if self._spec and _is_camera_too_small(report, size, scale, self._spec):
            code = "use_better_camera"
        elif self._spec and not code:
            code = _select_crop_advice(report, size, scale, self._spec)
        advice = translate_advice(create_advice(code), report.settings.language) if code else None
        return self.update_with_advice(_scale_pixel_checks(report, scale), time_s, frame, advice)


def _list_deferred_ids(ranges: Mapping[str, Range], spec: CropSpec | None) -> list[str]:
    """The checks that only the delivered file answers for.

    These are its size, the layout if it is cropped, and the checks that allow an exemption, such
    as `head_covering`: an exempt person could otherwise never complete a hold.
    """
    return [
        check.id
        for check in CHECKS.values()
        if (spec and check.group is Group.LAYOUT)
        or (
            check.id in ranges
            and (check.id == "file_size" or check.worst_verdict is Verdict.REVIEW)
        )
    ]


def _scale_pixel_checks(report: Report, scale: float) -> Report:
    """The report with the values in pixels that the full-size frame would have."""
    measurements = {
        check_id: Measurement(result.value * scale, result.error and result.error * scale)
        for check_id, result in report.checks.items()
        if CHECKS[check_id].unit == "px" and result.value is not None
    }
    observation = replace(
        Observation.from_report(report), measurements=report.checks | measurements
    )
    return apply_profile(observation, report.settings)


def _select_position_advice(report: Report, size: tuple[int, int]) -> str | None:
    """The advice code for a head that is far from the frame's centre, or small."""
    if (face := report.face) is None:
        return None
    offset = (face.left_eye[0] + face.right_eye[0] - size[0]) / 2 / min(size)
    if abs(offset) > MAX_CENTER_OFFSET_RATIO:
        return _select_side_advice(-offset if report.settings.mirrored else offset)
    if math.dist(face.chin, face.crown) < MIN_HEAD_RATIO * min(size):
        return "come_closer"
    eye_row = (face.left_eye[1] + face.right_eye[1]) / 2 / size[1]
    if eye_row < EYE_ROW_RANGE[0]:
        return "shift_down"
    return "shift_up" if eye_row > EYE_ROW_RANGE[1] else None


def _select_side_advice(offset: float) -> str:
    """`offset` is positive if the head is to the subject's left of the centre."""
    return "shift_right" if offset > 0 else "shift_left"


def _is_camera_too_small(
    report: Report, size: tuple[int, int], scale: float, spec: CropSpec
) -> bool:
    """Whether the document's smallest image exceeds the full-size frame."""
    shorter_side = min(spec.width_px, spec.height_px)
    min_side = report.settings.ranges.get("image_size", Range()).min or shorter_side
    fill_ratio = _compute_fill_ratio(spec.height_px * min_side / shorter_side / scale, size, spec)
    return fill_ratio > 1 - 2 * CROP_MARGIN_RATIO


def _compute_fill_ratio(crop_height: float, size: tuple[int, int], spec: CropSpec) -> float:
    return max(crop_height / size[1], crop_height * spec.width_px / spec.height_px / size[0])


def _select_crop_advice(
    report: Report, size: tuple[int, int], scale: float, spec: CropSpec
) -> str | None:
    """The advice code if the full-size frame could not be cropped to the document."""
    if (head := _locate_head(report, size)) is None:
        return None
    ranges, margin = report.settings.ranges, CROP_MARGIN_RATIO * min(size) / 2
    scale *= 1 - CROP_MARGIN_RATIO
    *landmarks, hair_top = (((x - margin) * scale, (y - margin) * scale) for x, y in head)
    width, height = (int((side - 2 * margin) * scale) for side in size)
    try:
        compute_crop(FaceLandmarks(*landmarks), hair_top, (width, height), spec, ranges)
    except CropError as error:
        if error.code != "too_little_room":
            return "come_closer" if error.code == "too_few_pixels" else error.advice.code
        max_head_height = ranges.get("head_height", Range()).max or 100
        crop_height = 100 * math.dist(*landmarks[2:]) / max_head_height
        if _compute_fill_ratio(crop_height, (width, height), spec) > MAX_CROP_FILL_RATIO:
            return "move_back"
        codes = {"leave_room_above": "shift_down", "leave_room_below": "shift_up"}
        return codes.get(error.advice.code) or _select_side_advice(hair_top[0] - width / 2)
    return None


def _locate_head(report: Report, size: tuple[int, int]) -> list[Point] | None:
    """The eyes, the chin, the crown and the top of the hair, in the unmirrored frame.

    They derive from the Layout values, whose landmarks are those that the crop uses.
    """
    check_ids = "centering", "eye_line", "top_margin", "head_height_with_hair", "head_height"
    results = (report.checks.get(check_id) for check_id in check_ids)
    ratios = [result.value / 100 for result in results if result and result.value is not None]
    if report.face is None or len(ratios) < len(check_ids):
        return None
    centering, eye_line, top_margin, height_with_hair, head_height = ratios
    x, eye_y = (0.5 + centering) * size[0], (1 - eye_line) * size[1]
    chin_y = (top_margin + height_with_hair) * size[1]
    left_eye, right_eye = report.face.left_eye, report.face.right_eye
    dx, dy = abs(left_eye[0] - right_eye[0]) / 2, (left_eye[1] - right_eye[1]) / 2
    rows = chin_y, chin_y - head_height * size[1], top_margin * size[1]
    return [(x + dx, eye_y + dy), (x - dx, eye_y - dy), *((x, y) for y in rows)]

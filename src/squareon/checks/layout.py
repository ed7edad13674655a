"""The Layout checks: the head's size and position in the image, and the file's dimensions."""

import math
from collections.abc import Callable

from squareon.analysis import PortraitAnalysis
from squareon.checks._head import locate_head
from squareon.core.geometry import FaceLandmarks, Point
from squareon.core.measurement import Measurement
from squareon.core.registry import Check, Group, Remedy, register_check

# Takes the landmarks, the top of the hair, and the image's width and height. Returns a fraction.
_Fraction = Callable[[FaceLandmarks, Point, int, int], float]
POSITION_FRACTIONS: dict[str, _Fraction] = {}  # by check ID


def _register_position(
    check_id: str,
    definition: str,
    compute_fraction: _Fraction,
    *,
    below: Remedy,
    above: Remedy,
    scale: tuple[float, float] = (0, 100),
    mirror_sign: int = 1,
) -> None:
    def measure_position(analysis: PortraitAnalysis) -> Measurement:
        return Measurement(100 * compute_fraction(*locate_head(analysis), *analysis.photo.size))

    POSITION_FRACTIONS[check_id] = compute_fraction
    register_check(
        Check(
            id=check_id,
            group=Group.LAYOUT,
            definition=definition,
            unit="%",
            precision=1,
            scale=scale,
            measure=measure_position,
            below=below,
            above=above,
            mirror_sign=mirror_sign,
        )
    )


def _measure_file_size(analysis: PortraitAnalysis) -> Measurement | None:
    byte_count = analysis.photo.byte_count
    return None if byte_count is None else Measurement(byte_count / 1000)


_HEAD_TOO_SMALL = Remedy("head_too_small", "crop_tighter")
_HEAD_TOO_LARGE = Remedy("head_too_large", "move_back")
_HEAD_TOO_LOW = Remedy("head_too_low", "move_up")
_HEAD_TOO_HIGH = Remedy("head_too_high", "move_down")

_register_position(
    "head_height",
    "From the chin to the top of the skull, over the image's height.",
    lambda face, _, __, height: math.dist(face.chin, face.crown) / height,
    below=_HEAD_TOO_SMALL,
    above=_HEAD_TOO_LARGE,
)
_register_position(
    "head_height_with_hair",
    "From the chin to the top of the hair or head covering, over the image's height.",
    lambda face, hair_top, _, height: (face.chin[1] - hair_top[1]) / height,
    below=_HEAD_TOO_SMALL,
    above=_HEAD_TOO_LARGE,
)
_register_position(
    "eye_line",
    "From the bottom edge to the eyes' midpoint, over the image's height.",
    lambda face, _, __, height: 1 - (face.left_eye[1] + face.right_eye[1]) / 2 / height,
    below=_HEAD_TOO_LOW,
    above=_HEAD_TOO_HIGH,
)
_register_position(
    "top_margin",
    "From the top edge to the top of the hair or head covering, over the image's height.",
    lambda _, hair_top, __, height: hair_top[1] / height,
    below=_HEAD_TOO_HIGH,
    above=_HEAD_TOO_LOW,
    scale=(0, 40),
)
_register_position(
    "centering",
    "From the centre line to the eyes' midpoint, over the image's width; "
    "positive to the subject's left.",
    lambda face, _, width, __: (face.left_eye[0] + face.right_eye[0]) / 2 / width - 0.5,
    below=Remedy("off_center", "move_left"),
    above=Remedy("off_center", "move_right"),
    scale=(-25, 25),
    mirror_sign=-1,
)
register_check(
    Check(
        id="aspect_ratio",
        group=Group.LAYOUT,
        definition="The image's width over its height.",
        unit="",
        precision=3,
        scale=(0.4, 2),
        measure=lambda analysis: Measurement(analysis.photo.size[0] / analysis.photo.size[1]),
        below=Remedy("wrong_aspect_ratio", "crop_to_format"),
        above=Remedy("wrong_aspect_ratio", "crop_to_format"),
        needs_face=False,
    )
)
register_check(
    Check(
        id="image_size",
        group=Group.LAYOUT,
        definition="The image's shorter side.",
        unit="px",
        precision=0,
        scale=(0, 2000),
        measure=lambda analysis: Measurement(min(analysis.photo.size)),
        below=Remedy("image_too_small", "use_larger_image"),
        above=Remedy("image_too_large", "reduce_image"),
        needs_face=False,
    )
)
register_check(
    Check(
        id="file_size",
        group=Group.LAYOUT,
        definition="The image file's length, in units of 1,000 bytes. Pixels in memory have none.",
        unit="kB",
        precision=1,
        scale=(0, 1000),
        measure=_measure_file_size,
        below=Remedy("file_too_small", "compress_less"),
        above=Remedy("file_too_large", "compress_more"),
        needs_face=False,
    )
)

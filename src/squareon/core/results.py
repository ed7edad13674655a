"""The record of a photo. Attribute names are its JSON keys.

Angles are in degrees, in the camera's frame. Positive yaw is a turn to the subject's left,
positive pitch is chin down, and positive roll lifts the subject's left shoulder or ear.
An error is the half-width of a 90% interval. A value that was not measured is None.
Positions are in pixels of the upright, full-size image; left and right are the subject's.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from squareon.core.settings import ANGLE_NAMES, Method, Settings
from squareon.version import __version__

SCHEMA_VERSION = 2

Finite = Annotated[float, Meta(ge=-1e300, le=1e300)]  # decoding rejects NaN and infinities
Pixel = tuple[int, int]


class Verdict(StrEnum):
    """In increasing order of severity."""

    PASS = "pass"
    REVIEW = "review"
    CANNOT_ASSESS = "cannot_assess"
    FAIL = "fail"
    ERROR = "error"


class Reason(StrEnum):
    """The findings: reasons that hold under every profile. Each check defines its own reasons."""

    NO_PERSON = "no_person"
    SEVERAL_PEOPLE = "several_people"
    TOO_SMALL = "too_small"
    NOT_UPRIGHT = "not_upright"
    FACING_AWAY = "facing_away"
    SHOULDERS_NOT_VISIBLE = "shoulders_not_visible"
    HEAD_NOT_VISIBLE = "head_not_visible"
    UNRELIABLE_LANDMARKS = "unreliable_landmarks"


class Angle(NamedTuple):
    degrees: float
    error: float | None = None


class Advice(Struct, frozen=True, gc=False):
    """One instruction for the subject. `degrees` is the rounded size of a pose correction."""

    code: str
    text: str
    degrees: int | None = None


class CheckResult(Struct, frozen=True, gc=False):
    """`verdict` is None for a check that is skipped, ignored or outside the profile."""

    value: Finite | None
    error: Finite | None
    verdict: Verdict | None


class Shoulders(Struct, frozen=True, gc=False, omit_defaults=True):
    """The line between the shoulder joints `left` and `right`, which may lie outside the image.

    Scores are in [0, 1], where 1 is square and level. Only the paper's method has visibilities.
    """

    verdict: Verdict
    yaw_deg: Finite
    yaw_error_deg: Finite | None
    roll_deg: Finite
    roll_error_deg: Finite | None
    yaw_score: Finite
    roll_score: Finite
    score: Finite
    left: Pixel
    right: Pixel
    left_visibility: Finite | None = None
    right_visibility: Finite | None = None


class Head(Struct, frozen=True, gc=False):
    """The head's pose relative to the camera, not to the torso."""

    verdict: Verdict
    yaw_deg: Finite
    yaw_error_deg: Finite | None
    pitch_deg: Finite
    pitch_error_deg: Finite | None
    roll_deg: Finite
    roll_error_deg: Finite | None


class ImageInfo(Struct, frozen=True, gc=False):
    """The upright size. `format` and `byte_count` are None for an input that is not a file."""

    width: int
    height: int
    format: str | None
    byte_count: int | None


class Face(Struct, frozen=True, gc=False):
    """`crown` is the top of the skull, without the hair."""

    left_eye: Pixel
    right_eye: Pixel
    chin: Pixel
    crown: Pixel


class Report(Struct, frozen=True, kw_only=True, gc=False):
    """The record of one photo. `file` and `sha256` are None for an input without them."""

    file: str | None = None
    sha256: str | None = None
    method: Method
    version: str = __version__
    settings: Settings
    verdict: Verdict
    reasons: tuple[str, ...] = ()
    advice: tuple[Advice, ...] = ()
    shoulders: Shoulders | None = None
    head: Head | None = None
    error: str | None = None
    schema: int = 1  # records of version 1 lack this field and those below it
    image: ImageInfo | None = None
    face: Face | None = None
    findings: tuple[Reason, ...] = ()
    checks: dict[str, CheckResult] = {}
    error_code: str | None = None

    @property
    def angles(self) -> dict[str, Angle]:
        """The measured angles, by check ID."""
        return {
            name: Angle(result.value, result.error)
            for name in ANGLE_NAMES
            if (result := self.checks.get(name)) and result.value is not None
        }

    def to_dict(self) -> dict[str, Any]:
        """The record as JSON values."""
        from squareon.core.serialization import convert_to_dict

        return convert_to_dict(self)

    @staticmethod
    def from_dict(record: Mapping[str, Any]) -> "Report":
        """The inverse of `to_dict`, for records of any release. Raises `RecordError`."""
        from squareon.core.serialization import convert_from_dict

        return convert_from_dict(record)

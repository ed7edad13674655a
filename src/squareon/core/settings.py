"""The resolved options that a record stores."""

import math
from dataclasses import asdict, dataclass, fields
from enum import StrEnum

from msgspec import Struct

from squareon.core.errors import SettingsError

DEFAULT_THRESHOLD = 0.8


class Method(StrEnum):
    MODEL = "model"
    PAPER = "paper"


class Part(StrEnum):
    SHOULDERS = "shoulders"
    HEAD = "head"


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """The largest absolute angles that pass, in degrees. None follows the profile."""

    shoulder_yaw: float | None = None
    shoulder_roll: float | None = None
    head_yaw: float | None = None
    head_pitch: float | None = None
    head_roll: float | None = None

    def __post_init__(self) -> None:
        for name, limit in asdict(self).items():
            if limit is not None and not 0 < limit <= 90:
                raise SettingsError(f"the {name} limit must be in (0, 90] degrees, got {limit}")

    def to_ranges(self) -> dict[str, "Range"]:
        limits = asdict(self).items()
        return {name: Range(-float(x), float(x)) for name, x in limits if x is not None}


ANGLE_NAMES = tuple(field.name for field in fields(Limits))


class Range(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """The closed interval of values that pass. None leaves that end open."""

    min: float | None = None
    max: float | None = None

    def get_bounds(self) -> tuple[float, float]:
        """`min` and `max`, with infinities for open ends."""
        return (
            -math.inf if self.min is None else self.min,
            math.inf if self.max is None else self.max,
        )

    def get_symmetric_limit(self) -> float | None:
        """`max` if the range is centred on 0."""
        return self.max if self.max is not None and self.min == -self.max else None


def parse_range(text: str) -> tuple[str, Range]:
    """Parse "ID=MIN:MAX", where either end is optional. Raises `SettingsError`."""
    try:
        check_id, bounds = text.split("=")
        minimum, maximum = (
            float(bound.replace(",", ".")) if bound.strip() else None for bound in bounds.split(":")
        )
    except ValueError:
        raise SettingsError(
            f"a limit must be ID=MIN:MAX, such as head_yaw=-5:5, got {text!r}"
        ) from None
    return check_id.strip(), Range(minimum, maximum)


def serialize_range(check_id: str, bounds: Range) -> str:
    """The inverse of `parse_range`."""
    ends = ("" if x is None else repr(x).removesuffix(".0") for x in (bounds.min, bounds.max))
    return f"{check_id}={':'.join(ends)}"


class Settings(Struct, frozen=True, kw_only=True, gc=False):
    """Everything besides the photo and the method that determines a record.

    `ranges` holds the profile's ranges after all overrides, by check ID, and `limits` repeats
    the angles' symmetric ones. `model` and `pose_model` are the SHA-256 of the weights of our
    model and of the paper's landmark model. `language` is that of the advice.
    """

    limits: dict[str, float | None] | None = None
    ignore: Part | None = None
    threshold: float | None = None
    pose_model: str | None = None
    mirrored: bool = False
    profile: str | None = None
    model: str | None = None
    ranges: dict[str, Range] = {}
    skip: tuple[str, ...] = ()
    measure_all: bool = False
    language: str = "en"

    def __hash__(self) -> int:
        return hash((self.profile, self.threshold, self.skip, self.language))

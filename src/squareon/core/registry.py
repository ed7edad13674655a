"""The registry of checks, from which columns, options, schemas, gauges and histograms derive."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from squareon.core.errors import SettingsError
from squareon.core.measurement import Measurement
from squareon.core.results import CheckResult, Verdict
from squareon.core.settings import Method, Part, Range


class Group(StrEnum):
    """In display order."""

    POSE = "pose"
    IMAGE = "image"
    FACE = "face"
    PRESENTATION = "presentation"
    SCENE = "scene"
    LAYOUT = "layout"


class Remedy(NamedTuple):
    """The reason code of a violation, and the code of the advice that corrects it."""

    reason: str
    advice_code: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    """One measurable property of a portrait. Its value never depends on the profile.

    Attributes:
        definition: what the value means, in Markdown.
        precision: the number of decimals in a record.
        scale: the span of gauges and histograms; values may lie outside it.
        measure: takes a `PortraitAnalysis`, and returns None if the value is not measurable.
        below, above: the remedy for a value under a range's `min`, and over its `max`.
        uncertain: the remedy for a value within its range whose error bar is too wide.
        worst_verdict: the verdict for a value outside its range by more than its error bar.
        mirror_sign: -1 if the value changes sign in a mirror image.
        needs_face: `measure` is called only if the subject has face landmarks.
        depends_on: the checks whose violation explains why this one was not measured.
        order: the position within `group`.
        hysteresis: the tracker's margin, in `unit`; 0 derives it from a two-sided range.
        part: the body part whose verdict includes this check.
        method: the method that can put a range on this check.
        angle_id: the angle check whose value gives the advice its direction and degrees.
    """

    id: str
    group: Group
    definition: str
    unit: str
    precision: int
    scale: tuple[float, float]
    measure: Callable[[Any], Measurement | None] | None
    below: Remedy | None = None
    above: Remedy | None = None
    uncertain: Remedy | None = None
    worst_verdict: Verdict = Verdict.FAIL
    mirror_sign: int = 1
    needs_face: bool = True
    depends_on: tuple[str, ...] = ()
    order: int = 0
    hysteresis: float = 0.0
    part: Part | None = None
    method: Method = Method.MODEL
    angle_id: str | None = None

    def round_measurement(self, value: float, error: float | None) -> Measurement:
        """Round to `precision`, so that a verdict follows from the numbers in the record."""
        if error is not None:
            error = max(10.0**-self.precision, round(float(error), self.precision))
        return Measurement(round(float(value), self.precision) + 0.0, error)  # never -0.0

    def format_value(self, result: CheckResult | Measurement) -> str:
        """As in "+12° ±4", "0.82" or "63 px"."""
        if result.value is None:
            return "not measured"
        precision = 0 if self.unit == "°" else self.precision
        sign = "+" if self.scale[0] < 0 else ""
        text = f"{result.value:{sign}z.{precision}f}{self._get_unit_suffix()}"
        return text if result.error is None else f"{text} ±{result.error:.{precision}f}"

    def format_range(
        self, bounds: Range, words: tuple[str, ...] = ("at least", "at most", "to")
    ) -> str:
        """As in "±10°", "at least 90 px" or "70 to 80%"."""
        at_least, at_most, to = words
        if (limit := bounds.get_symmetric_limit()) is not None:
            text = f"±{limit:g}"
        elif bounds.min is None:
            text = f"{at_most} {bounds.max:g}"
        elif bounds.max is None:
            text = f"{at_least} {bounds.min:g}"
        elif bounds.min == bounds.max:
            text = f"{bounds.min:g}"
        else:
            text = f"{bounds.min:g} {to} {bounds.max:g}"
        return text + self._get_unit_suffix()

    def validate_range(self, bounds: Range) -> None:
        """Raise `SettingsError` unless `bounds` is a usable range for this check."""
        if bounds.min is None and bounds.max is None:
            raise SettingsError(f"the range of {self.id} needs a min, a max or both")
        for name, bound, remedy in ("min", bounds.min, self.below), ("max", bounds.max, self.above):
            if bound is not None and not math.isfinite(bound):
                raise SettingsError(f"the {name} of {self.id} must be finite, got {bound}")
            if bound is not None and remedy is None:
                raise SettingsError(f"{self.id} takes no {name}, got {bound:g}")
        minimum, maximum = bounds.get_bounds()
        if minimum > maximum:
            raise SettingsError(
                f"the min of {self.id} must not exceed its max, got {minimum:g} and {maximum:g}"
            )

    def _get_unit_suffix(self) -> str:
        return f" {self.unit}" if self.unit[:1].isalpha() else self.unit


@dataclass(frozen=True, slots=True, kw_only=True)
class OfiqColumn:
    """A measure in OFIQ's layout: a check's value, mapped to a native value and then to 0-100.

    `score_field` names a field of `Shoulders` that `to_scalar` takes in place of the native value.
    """

    name: str
    check_id: str
    to_scalar: Callable[[float], float]
    to_native: Callable[[float], float] = float
    score_field: str | None = None


CHECKS: dict[str, Check] = {}  # by ID, in display order
OFIQ_COLUMNS: list[OfiqColumn] = []


def register_check(check: Check) -> None:
    if check.id in CHECKS or not re.fullmatch(r"[a-z][a-z0-9_]*", check.id):
        raise ValueError(f"a check's id must be unique and in snake case, got {check.id!r}")
    groups = list(Group)
    checks = sorted([*CHECKS.values(), check], key=lambda c: (groups.index(c.group), c.order))
    CHECKS.clear()
    CHECKS.update((check.id, check) for check in checks)


def register_ofiq_column(column: OfiqColumn) -> None:
    OFIQ_COLUMNS.append(column)
    OFIQ_COLUMNS.sort(key=lambda column: list(Group).index(CHECKS[column.check_id].group))


def list_check_ids(method: Method = Method.MODEL) -> list[str]:
    return [check.id for check in CHECKS.values() if check.method is method]


def get_check(check_id: str) -> Check:
    """The model's check with this ID. Raises `SettingsError`."""
    if (check := CHECKS.get(check_id)) is None or check.method is not Method.MODEL:
        raise SettingsError(
            f"unknown check {check_id!r}: expected one of {', '.join(list_check_ids())}"
        )
    return check

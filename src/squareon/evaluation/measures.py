"""A measure: one method's scores and angles for a sequence of photos."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from squareon.core.registry import Check
from squareon.core.settings import ANGLE_NAMES, Range
from squareon.evaluation.arrays import Floats


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Measure:
    """Each array has one value for each photo, which is NaN if it was not measured.

    Attributes:
        scores: Higher is better. None for a measure that has only angles.
        is_normalized: Whether the scores are in [0, 1], like the labels.
        threshold: The lowest passing score, if one is known.
        check_values: For one of squareon's checks, the values that the scores derive from.
        angles, error_bars: In degrees, by angle name.
        causes: For each photo, what to report if it was not measured.
        assessed_with: The method, version and settings, for squareon's own measures.
        convert_limit: Expresses a lowest passing score in the options of `check`.
    """

    scores: Floats | None = None
    is_normalized: bool = False
    threshold: float | None = None
    check_values: Floats | None = None
    angles: dict[str, Floats] = field(default_factory=dict)
    error_bars: dict[str, Floats] = field(default_factory=dict)
    causes: Sequence[str] = ()
    assessed_with: dict[str, Any] | None = None
    convert_limit: Callable[[float], dict[str, Any]] = lambda score: {}

    @property
    def values(self) -> Floats:
        """The scores, or else the first angle."""
        return next(iter(self.angles.values())) if self.scores is None else self.scores

    @property
    def failure_score(self) -> float:
        """The score of an unmeasured photo: 0 as in the paper, or else just below all others."""
        if self.is_normalized:
            return 0
        threshold = math.inf if self.threshold is None else self.threshold
        lowest = float(np.fmin.reduce(self.values, initial=threshold))
        return math.nextafter(lowest, -math.inf) if math.isfinite(lowest) else 0

    def fill_missing_scores(self) -> Floats:
        return np.nan_to_num(self.values, nan=self.failure_score)

    def select_photos(self, indices: Sequence[int]) -> "Measure":
        rows = np.asarray(indices, dtype=np.intp)
        return replace(
            self,
            scores=None if self.scores is None else self.scores[rows],
            check_values=None if self.check_values is None else self.check_values[rows],
            angles={name: values[rows] for name, values in self.angles.items()},
            error_bars={name: values[rows] for name, values in self.error_bars.items()},
            causes=self.causes and [self.causes[index] for index in indices],
        )


def create_check_measure(
    check: Check, values: Floats, error_bars: Floats, passing_range: Range | None
) -> Measure:
    """Scores a check's values in the direction that `passing_range`, or else the check, implies.

    With both ends, a value is better the nearer it is to the middle of the range or scale.
    """
    low, high = (passing_range.min, passing_range.max) if passing_range else (None, None)
    if passing_range is None:
        low, high = check.below and check.scale[0], check.above and check.scale[1]
    threshold: float | None
    if low is not None and high is not None:
        center = (low + high) / 2
        scores, threshold = -abs(values - center), (low - high) / 2

        def to_range(score: float) -> dict[str, float | None]:
            return {"min": round(center + score, 9), "max": round(center - score, 9)}
    else:
        scores, threshold = (values, low) if high is None else (-values, -high)

        def to_range(score: float) -> dict[str, float | None]:
            return {"min": score, "max": None} if high is None else {"min": None, "max": -score}

    is_angle = check.id in ANGLE_NAMES
    return Measure(
        scores=scores.round(9),
        threshold=round(threshold, 9) if passing_range and threshold is not None else None,
        check_values=values,
        angles={check.id: values} if is_angle else {},
        error_bars={check.id: error_bars} if is_angle else {},
        convert_limit=lambda score: {"check": check.id, "range": to_range(score)},
    )

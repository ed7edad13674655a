"""A check together with its range: the verdict on one measurement."""

import functools
import math
from dataclasses import dataclass

from squareon.core.registry import CHECKS, Check
from squareon.core.results import Verdict
from squareon.core.settings import Settings

WIDE_ERROR_DEG = 10
_PASS, _REVIEW = Verdict.PASS, Verdict.REVIEW  # enum attribute lookups are slow


@dataclass(frozen=True, slots=True)
class Rule:
    """`is_counted` is False for an ignored part, which has a verdict but not in the photo's."""

    check: Check
    minimum: float
    maximum: float
    max_error: float
    is_counted: bool

    def evaluate(self, value: float, error: float | None) -> Verdict:
        if self.minimum <= value <= self.maximum:
            return _REVIEW if error and error > self.max_error else _PASS
        excess = round(max(self.minimum - value, value - self.maximum), 6)
        return self.check.worst_verdict if excess > (error or 0) else _REVIEW


@functools.lru_cache(maxsize=32)
def compile_rules(settings: Settings) -> dict[str, Rule]:
    """The rules of the checks that have a range and are not skipped, by ID, in display order."""
    rules = {}
    for check in CHECKS.values():
        if check.id in settings.ranges and check.id not in settings.skip:
            minimum, maximum = settings.ranges[check.id].get_bounds()
            half_width = (maximum - minimum) / 2
            max_error = max(half_width, WIDE_ERROR_DEG) if check.uncertain else math.inf
            is_counted = check.part is None or check.part is not settings.ignore
            rules[check.id] = Rule(check, minimum, maximum, max_error, is_counted)
    return rules

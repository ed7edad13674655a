"""Selects the reason and the advice for each finding and each violated rule."""

import functools
import math
from collections.abc import Mapping
from typing import NamedTuple

from squareon.core.registry import CHECKS, Remedy
from squareon.core.results import Advice, CheckResult, Reason, Verdict
from squareon.core.rules import Rule
from squareon.messages import get_advice_text

NOT_MEASURED = Remedy("not_measured", "check_again")
FINDING_ADVICE_CODES = {
    Reason.NO_PERSON: "step_into_view",
    Reason.SEVERAL_PEOPLE: "be_alone",
    Reason.TOO_SMALL: "move_closer",
    Reason.NOT_UPRIGHT: "rotate_photo",
    Reason.FACING_AWAY: "face_camera",
    Reason.SHOULDERS_NOT_VISIBLE: "show_shoulders",
    Reason.HEAD_NOT_VISIBLE: "show_head",
    Reason.UNRELIABLE_LANDMARKS: "retake",
}


class Violation(NamedTuple):
    """A measurement that does not pass its rule."""

    rule: Rule
    value: float
    error: float | None
    verdict: Verdict


@functools.lru_cache(maxsize=1024)
def create_advice(code: str, degrees: int | None = None) -> Advice:
    return Advice(code, get_advice_text(code, degrees), degrees)


@functools.lru_cache(maxsize=1024)
def translate_advice(advice: Advice, language: str) -> Advice:
    return Advice(
        advice.code, get_advice_text(advice.code, advice.degrees, language), advice.degrees
    )


def select_remedies(
    violations: list[Violation], results: Mapping[str, CheckResult]
) -> list[tuple[str, Advice | None]]:
    """A reason and its advice for each violation, those of mere uncertainty last.

    The advice is None for a head turn that the advised body turn already corrects.
    """
    remedies: list[tuple[str, Advice | None]] = []
    uncertain_remedies: list[tuple[str, Advice | None]] = []
    body_turn = None
    for violation in violations:
        rule, value, _, _ = violation
        check = rule.check
        remedy = check.below if value < rule.minimum else check.above
        if check.uncertain and rule.minimum <= value <= rule.maximum:
            reason, advice_code = check.uncertain
            uncertain_remedies.append((reason, create_advice(advice_code)))
        elif check.angle_id is None:
            assert remedy is not None  # `Check.validate_range` ensures it
            remedies.append((remedy.reason, create_advice(remedy.advice_code)))
        else:
            offset = results[check.angle_id].value or 0.0
            if check.angle_id == check.id:
                offset -= _get_target_angle(rule)
            angle = CHECKS[check.angle_id]
            remedy = angle.below if offset < 0 else angle.above
            assert remedy is not None
            if check.id == "shoulder_yaw":
                body_turn = violation
            elif check.id == "head_yaw" and body_turn and body_turn.value * offset > 0:
                offset = _compute_residual_head_turn(violation, body_turn)
                if not offset:
                    remedies.append((remedy.reason, None))
                    continue
            advice = create_advice(remedy.advice_code, _round_degrees(offset))
            remedies.append((remedy.reason, advice))
    return remedies + uncertain_remedies


def _get_target_angle(rule: Rule) -> float:
    """0° if it passes, and else the centre of the range or its only bound."""
    if rule.minimum <= 0 <= rule.maximum:
        return 0.0
    bounds = [bound for bound in (rule.minimum, rule.maximum) if math.isfinite(bound)]
    return sum(bounds) / len(bounds)


def _compute_residual_head_turn(head: Violation, body: Violation) -> float:
    """The head yaw that remains after the body turn, or 0 unless it would clearly fail."""
    residual = head.value - body.value
    error = math.hypot(head.error or 0, body.error or 0)
    is_failing = head.rule.evaluate(residual, error) is Verdict.FAIL
    return residual if is_failing and residual * head.value > 0 else 0.0


def _round_degrees(degrees: float) -> int:
    step = 5 if abs(degrees) > 15 else 1
    return max(1, round(abs(degrees) / step) * step)

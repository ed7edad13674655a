"""Turns a stream of reports into stable guidance, and selects the frame to capture."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from squareon.core.geometry import round_point
from squareon.core.measurement import Measurement, Observation
from squareon.core.registry import CHECKS
from squareon.core.results import Advice, Reason, Report, Verdict
from squareon.core.rules import Rule, compile_rules
from squareon.core.serialization import convert_to_dict
from squareon.core.settings import Settings
from squareon.scoring import SEVERITY, apply_profile, compute_deviation

SMOOTHING_SECONDS = 0.3  # the time constant of the pose's moving average
MEDIAN_WINDOW_SECONDS = 0.65  # for the other checks, so that a blink has no effect
MAX_WINDOW_FRAMES = 200
DEBOUNCE_SECONDS = 0.4  # a finding such as `no_person` must last this long to appear or clear
MAX_GAP_SECONDS = 2.0  # a longer interval between frames resets the tracker
HYSTERESIS_RATIO = 0.2  # of a range's half-width: the margin before a verdict worsens


@dataclass(frozen=True, slots=True)
class Guidance:
    """What to display for one frame."""

    report: Report  # smoothed
    instruction: Advice | None  # the first advice; None during a hold
    progress: float  # of the hold, in [0, 1]
    is_best: bool  # this frame passes, and is the best of the hold so far
    captured: bool  # the hold is complete

    def to_dict(self) -> dict[str, Any]:
        return {
            "report": self.report.to_dict(),
            "instruction": self.instruction and convert_to_dict(self.instruction),
            "progress": round(self.progress, 3),
            "is_best": self.is_best,
            "captured": self.captured,
        }


def rank_frame(report: Report) -> tuple[bool, float, float]:
    """The sort key of frames, best first: passing ones by sharpness, and ties or others by pose."""
    is_passing, sharpness = report.verdict is Verdict.PASS, report.checks.get("sharpness")
    sharpness_value = (sharpness.value or 0.0) if is_passing and sharpness else 0.0
    return not is_passing, -sharpness_value, compute_deviation(report)


class Tracker:
    """Tracks one camera. `best` and `best_report` are those of the latest hold's best frame."""

    def __init__(self, hold_seconds: float = 1.0) -> None:
        self.hold_seconds = hold_seconds
        self.best: Any = None
        self.best_report: Report | None = None
        self.verify_frame: Callable[[], bool] = lambda: True  # a last condition for `is_best`
        self._previous_time = -math.inf
        self._smoothed = self._displayed = Observation()
        self._window: deque[tuple[float, Observation]] = deque(maxlen=MAX_WINDOW_FRAMES)
        self._confirmed_time = 0.0  # of the last frame that had the displayed findings
        self._framing_advice: Advice | None = None  # displayed
        self._framing_confirmed_time = 0.0  # of the last frame that had that advice
        self._hold_start_time: float | None = None
        self._best_rank: tuple[bool, float, float] | None = None

    def update(self, report: Report, time_s: float, frame: object = None) -> Guidance:
        """Add the next frame's report. `frame` is any object, to be returned as `best`."""
        return self.update_with_advice(report, time_s, frame, None)

    def update_with_advice(
        self, report: Report, time_s: float, frame: object, framing_advice: Advice | None
    ) -> Guidance:
        """`update`, where `framing_advice` precedes the report's advice, and prevents a capture."""
        elapsed, self._previous_time = time_s - self._previous_time, time_s
        is_reset = not 0 <= elapsed <= MAX_GAP_SECONDS
        observation = Observation.from_report(report)
        if report.verdict is Verdict.ERROR:
            observation = replace(observation, findings=(Reason.NO_PERSON,))
        if not is_reset and observation.findings == self._smoothed.findings:
            weight = 1 - math.exp(-elapsed / SMOOTHING_SECONDS)
            self._window.append((time_s, observation))
            while self._window[0][0] < time_s - MEDIAN_WINDOW_SECONDS:
                self._window.popleft()
            smoothed = _smooth_pose(self._smoothed, observation, weight)
            medians = _compute_medians(recent for _, recent in self._window)
            self._smoothed = replace(smoothed, measurements={**smoothed.measurements, **medians})
            self._displayed = _apply_hysteresis(self._displayed, self._smoothed, report.settings)
            self._confirmed_time = time_s
        elif is_reset or time_s - self._confirmed_time >= DEBOUNCE_SECONDS:
            self._smoothed = self._displayed = observation
            self._window.clear()
            self._window.append((time_s, observation))
            self._confirmed_time = time_s
        stable = apply_profile(
            replace(self._displayed, file=report.file, sha256=None), report.settings
        )

        is_framing_stale = time_s - self._framing_confirmed_time >= DEBOUNCE_SECONDS
        if is_reset or is_framing_stale or framing_advice == self._framing_advice:
            self._framing_advice, self._framing_confirmed_time = framing_advice, time_s
        instruction = self._framing_advice or next(iter(stable.advice), None)

        if is_reset or instruction:
            self._hold_start_time = self._best_rank = None
        if instruction:
            return Guidance(stable, instruction, 0.0, is_best=False, captured=False)

        # The captured frame must pass by itself, regardless of the smoothing.
        rank = rank_frame(report)
        is_passing = report.verdict is Verdict.PASS and framing_advice is None
        is_better = not self._best_rank or rank < self._best_rank
        is_best = is_passing and is_better and self.verify_frame()
        if is_best:
            self.best, self.best_report, self._best_rank = frame, report, rank
            if self._hold_start_time is None:
                self._hold_start_time = time_s
        if self._hold_start_time is None:
            return Guidance(stable, None, 0.0, is_best=False, captured=False)
        duration = time_s - self._hold_start_time
        progress = 1.0 if duration >= self.hold_seconds else duration / self.hold_seconds
        return Guidance(stable, None, progress, is_best, captured=progress == 1)


def _compute_medians(observations: Iterable[Observation]) -> dict[str, Measurement]:
    """The median of each check that is not part of the pose, over the frames that measured it."""
    samples: dict[str, list[tuple[float, float]]] = {}
    for observation in observations:
        for check_id, result in observation.measurements.items():
            if result.value is not None and CHECKS[check_id].part is None:
                samples.setdefault(check_id, []).append((result.value, result.error or 0.0))
    medians = {check_id: sorted(pairs)[len(pairs) // 2] for check_id, pairs in samples.items()}
    return {key: Measurement(value, error or None) for key, (value, error) in medians.items()}


def _smooth_pose(previous: Observation, current: Observation, weight: float) -> Observation:
    """One step of an exponential moving average, in which `current` has `weight`."""
    if Reason.FACING_AWAY in current.findings:  # a yaw near ±180° has no useful mean
        return current

    def interpolate(old: Any, new: Any) -> Any:
        if old is None or new is None:
            return new
        if isinstance(new, tuple):
            return tuple(map(interpolate, old, new))
        return old + weight * (new - old)

    measurements = dict(current.measurements)
    for check_id, old in previous.measurements.items():
        new = measurements.get(check_id)
        if CHECKS[check_id].part and new and new.value is not None:
            values = interpolate((old.value, old.error), (new.value, new.error))
            measurements[check_id] = Measurement(*values)
    joints = interpolate(previous.joints, current.joints)
    return replace(current, measurements=measurements, joints=joints)


def _apply_hysteresis(
    displayed: Observation, smoothed: Observation, settings: Settings
) -> Observation:
    """Round `smoothed`, but keep a displayed value whose verdict would only barely worsen."""
    rules, measurements = compile_rules(settings), dict(smoothed.measurements)
    for check_id, result in smoothed.measurements.items():
        if result.value is None:
            continue
        new = measurements[check_id] = CHECKS[check_id].round_measurement(
            result.value, result.error
        )
        old, rule = displayed.measurements.get(check_id), rules.get(check_id)
        if rule and old and old.value is not None:
            old_severity = SEVERITY[rule.evaluate(old.value, old.error)]
            new_severity = SEVERITY[rule.evaluate(new.value, new.error)]
            if new_severity > old_severity >= SEVERITY[_evaluate_with_margin(rule, new)]:
                measurements[check_id] = old
    joints = smoothed.joints and tuple(map(round_point, smoothed.joints))
    return replace(smoothed, measurements=measurements, joints=joints)


def _evaluate_with_margin(rule: Rule, measurement: Measurement) -> Verdict:
    half_width = (rule.maximum - rule.minimum) / 2
    margin = rule.check.hysteresis or (
        HYSTERESIS_RATIO * half_width if half_width < math.inf else 0
    )
    value, error = measurement.value, measurement.error
    if value < rule.minimum:
        value = min(rule.minimum, value + margin)
    elif value > rule.maximum:
        value = max(rule.maximum, value - margin)
    return rule.evaluate(value, error and error * (1 - HYSTERESIS_RATIO))

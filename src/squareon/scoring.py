"""Applies a profile to measurements: the one source of verdicts, reasons and advice."""

import math
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from squareon.advice import (
    FINDING_ADVICE_CODES,
    NOT_MEASURED,
    Violation,
    create_advice,
    select_remedies,
    translate_advice,
)
from squareon.core.measurement import Observation
from squareon.core.results import (
    SCHEMA_VERSION,
    Advice,
    CheckResult,
    Head,
    Reason,
    Report,
    Shoulders,
    Verdict,
)
from squareon.core.rules import Rule, compile_rules
from squareon.core.settings import Part, Settings
from squareon.messages import DEFAULT_LANGUAGE
from squareon.version import __version__

SEVERITY = {verdict: rank for rank, verdict in enumerate(Verdict)}
_FAILING_FINDINGS = {Reason.FACING_AWAY, Reason.NOT_UPRIGHT, Reason.UNRELIABLE_LANDMARKS}
_FINDING_PARTS = {Reason.SHOULDERS_NOT_VISIBLE: Part.SHOULDERS, Reason.HEAD_NOT_VISIBLE: Part.HEAD}
_UNMEASURED_RESULT = CheckResult(None, None, Verdict.CANNOT_ASSESS)
# Enum attribute lookups are slow, and `apply_profile` runs for millions of stored records.
_PASS, _SHOULDERS, _HEAD = Verdict.PASS, Part.SHOULDERS, Part.HEAD


def compute_cosine_score(degrees: float) -> float:
    """cos² up to 90°, and 0 beyond."""
    return max(0.0, math.cos(math.radians(degrees))) ** 2


def select_worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=SEVERITY.__getitem__, default=_PASS)


def apply_profile(observation: Observation, settings: Settings) -> Report:
    """The record of `observation` under `settings.ranges`. A pure function."""
    rules, measurements = compile_rules(settings), observation.measurements
    results: dict[str, CheckResult] = {}
    violations: list[Violation] = []
    unmeasured: list[Rule] = []
    verdict = _PASS
    part_verdicts: dict[Part | None, Verdict] = {_SHOULDERS: _PASS, _HEAD: _PASS, None: _PASS}
    for check_id, rule in rules.items():
        measurement = measurements.get(check_id)
        if measurement is None or (value := measurement.value) is None:
            if rule.is_counted:
                results[check_id] = _UNMEASURED_RESULT
                unmeasured.append(rule)
            continue
        error = measurement.error
        outcome = rule.evaluate(value, error)
        results[check_id] = CheckResult(value, error, outcome if rule.is_counted else None)
        if outcome is not _PASS:
            if SEVERITY[outcome] > SEVERITY[part_verdicts[rule.check.part]]:
                part_verdicts[rule.check.part] = outcome
            if rule.is_counted:
                violations.append(Violation(rule, value, error, outcome))
                verdict = outcome if SEVERITY[outcome] > SEVERITY[verdict] else verdict
    if not results.keys() >= measurements.keys():
        for check_id, measurement in measurements.items():
            if check_id not in results and measurement.value is not None:
                results[check_id] = CheckResult(measurement.value, measurement.error, None)

    remedies: list[tuple[str, Advice | None]] = []
    if observation.findings or unmeasured:
        findings = _select_counted_findings(observation.findings, rules, unmeasured)
        remedies += [(f.value, create_advice(FINDING_ADVICE_CODES[f])) for f in findings]
        verdicts = [verdict, *map(_get_finding_verdict, findings)]
        verdict = select_worst_verdict(verdicts + [Verdict.CANNOT_ASSESS] * bool(unmeasured))
        for finding in observation.findings:
            for part in (_FINDING_PARTS[finding],) if finding in _FINDING_PARTS else Part:
                verdicts = [part_verdicts[part], _get_finding_verdict(finding)]
                part_verdicts[part] = select_worst_verdict(verdicts)
    if violations and Reason.FACING_AWAY not in observation.findings:
        remedies += select_remedies(violations, results)
    if unmeasured and not all(
        _is_explained(rule, observation.findings)
        or any(violation.rule.check.id in rule.check.depends_on for violation in violations)
        for rule in unmeasured
    ):
        remedies.append((NOT_MEASURED.reason, create_advice(NOT_MEASURED.advice_code)))
    if settings.language != DEFAULT_LANGUAGE:
        remedies = [
            (reason, a and translate_advice(a, settings.language)) for reason, a in remedies
        ]

    return Report(
        file=observation.file,
        sha256=observation.sha256,
        method=observation.method,
        settings=settings,
        verdict=verdict,
        reasons=tuple(dict(remedies)) if remedies else (),
        advice=tuple({a.code: a for _, a in remedies if a}.values()) if remedies else (),
        shoulders=_create_shoulders(part_verdicts[_SHOULDERS], results, observation),
        head=_create_head(part_verdicts[_HEAD], results),
        schema=SCHEMA_VERSION,
        image=observation.image,
        face=observation.face,
        findings=observation.findings,
        checks=results,
    )


def rescore_report(report: Report, settings: Settings) -> Report:
    """`apply_profile` on a stored record. An `error` record stays one."""
    if report.error is not None or report.verdict is Verdict.ERROR:
        return replace(report, settings=settings, schema=SCHEMA_VERSION, version=__version__)
    return apply_profile(Observation.from_report(report), settings)


def compute_deviation(report: Report) -> float:
    """The distance from the ideal pose, in units of the limits. Infinite if not measured."""
    if report.settings.threshold is not None:
        return 1 - report.shoulders.score if report.shoulders else math.inf
    offsets = []
    for check_id, rule in compile_rules(report.settings).items():
        if rule.check.part and rule.is_counted:
            result = report.checks.get(check_id)
            limit = min(90, max(1, -rule.minimum, rule.maximum))
            offsets.append(
                result.value / limit if result and result.value is not None else math.inf
            )
    return math.hypot(*offsets)


def _get_finding_verdict(finding: Reason) -> Verdict:
    return Verdict.FAIL if finding in _FAILING_FINDINGS else Verdict.CANNOT_ASSESS


def _is_explained(rule: Rule, findings: Iterable[Reason]) -> bool:
    """Whether one of `findings` is the cause that the rule's check was not measured."""
    part = rule.check.part or (_HEAD if rule.check.needs_face else None)
    return any(_FINDING_PARTS.get(finding, part) is part for finding in findings)


def _select_counted_findings(
    findings: Iterable[Reason], rules: Mapping[str, Rule], unmeasured: list[Rule]
) -> list[Reason]:
    """A part that is not visible counts only if a counted check needs it."""
    return [
        finding
        for finding in findings
        if (part := _FINDING_PARTS.get(finding)) is None
        or any(rule.is_counted and rule.check.part is part for rule in rules.values())
        or any(_is_explained(rule, [finding]) for rule in unmeasured)
    ]


def _create_shoulders(
    verdict: Verdict, results: Mapping[str, CheckResult], observation: Observation
) -> Shoulders | None:
    yaw = results.get("shoulder_yaw", _UNMEASURED_RESULT)
    roll = results.get("shoulder_roll", _UNMEASURED_RESULT)
    if observation.joints is None or yaw.value is None or roll.value is None:
        return None
    yaw_score = results.get("shoulder_yaw_score", _UNMEASURED_RESULT).value
    if yaw_score is None:  # unless the method measures its own
        yaw_score = compute_cosine_score(yaw.value)
    roll_score = max(0.0, 1 - abs(roll.value) / 90)
    return Shoulders(
        verdict,
        yaw.value,
        yaw.error,
        roll.value,
        roll.error,
        round(yaw_score * 1e4) / 1e4,  # several times faster than round(x, 4)
        round(roll_score * 1e4) / 1e4,
        round(math.sqrt(max(0.0, yaw_score) * roll_score) * 1e4) / 1e4,
        *observation.joints,
        *observation.visibilities,
    )


def _create_head(verdict: Verdict, results: Mapping[str, CheckResult]) -> Head | None:
    yaw = results.get("head_yaw", _UNMEASURED_RESULT)
    pitch = results.get("head_pitch", _UNMEASURED_RESULT)
    roll = results.get("head_roll", _UNMEASURED_RESULT)
    if yaw.value is None or pitch.value is None or roll.value is None:
        return None
    return Head(verdict, yaw.value, yaw.error, pitch.value, pitch.error, roll.value, roll.error)

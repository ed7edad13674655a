"""Records as JSON, in both directions, and the migration from schema 1."""

import functools
import json
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from squareon.core.errors import RecordError
from squareon.core.results import SCHEMA_VERSION, CheckResult, Reason, Report, Verdict
from squareon.core.rules import compile_rules
from squareon.core.settings import Method, Range, Settings

_ENCODER = msgspec.json.Encoder()
_DECODER = msgspec.json.Decoder(Report)
_FINDINGS = {reason.value: reason for reason in Reason}
_PART_FINDINGS = {Reason.SHOULDERS_NOT_VISIBLE, Reason.HEAD_NOT_VISIBLE}

# A file name that is not valid UTF-8 holds lone surrogates. msgspec rejects them, so those
# records go through the standard library, which escapes them.


def encode_json(value: object) -> str:
    """Encode a `Report`, or any JSON value that contains one."""
    try:
        return _ENCODER.encode(value).decode()
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))


def decode_json(line: str | bytes) -> Report:
    """Raises `RecordError`."""
    try:
        report = _DECODER.decode(line)
    except (msgspec.DecodeError, UnicodeError):
        try:
            return convert_from_dict(json.loads(line))
        except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
            raise RecordError(f"invalid JSON: {error}") from error
    return migrate_report(report)


def convert_to_dict(value: object) -> dict[str, Any]:
    """With lists in place of tuples, so that the result equals its own decoded JSON."""
    try:
        return msgspec.json.decode(_ENCODER.encode(value), type=dict)
    except UnicodeEncodeError:
        return dict(json.loads(encode_json(value)))


def convert_from_dict(record: Mapping[str, Any]) -> Report:
    try:
        report = msgspec.convert(record, Report)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise RecordError(str(error)) from error
    return migrate_report(report)


def migrate_report(report: Report) -> Report:
    """Derive `checks`, `findings` and `settings.ranges` for a record of schema 1."""
    if report.schema == SCHEMA_VERSION:
        return report
    if report.schema != 1:
        raise RecordError(f"schema must be 1 to {SCHEMA_VERSION}, got {report.schema}")
    settings = _migrate_settings(report.settings)
    if report.verdict is Verdict.ERROR:
        return replace(report, settings=settings)

    values: dict[str, tuple[float, float | None]] = {}
    if shoulders := report.shoulders:
        values["shoulder_yaw"] = shoulders.yaw_deg, shoulders.yaw_error_deg
        values["shoulder_roll"] = shoulders.roll_deg, shoulders.roll_error_deg
        if report.method is Method.PAPER:
            values["shoulder_yaw_score"] = shoulders.yaw_score, None
            values["shoulder_roll_score"] = shoulders.roll_score, None
    if head := report.head:
        values["head_yaw"] = head.yaw_deg, head.yaw_error_deg
        values["head_pitch"] = head.pitch_deg, head.pitch_error_deg
        values["head_roll"] = head.roll_deg, head.roll_error_deg
    rules = compile_rules(settings)
    checks = {}
    for check_id, (value, error) in values.items():
        rule = rules.get(check_id)
        verdict = rule.evaluate(value, error) if rule and rule.is_counted else None
        checks[check_id] = CheckResult(value, error, verdict)
    for check_id, rule in rules.items():
        if rule.is_counted and check_id not in checks:
            checks[check_id] = CheckResult(None, None, Verdict.CANNOT_ASSESS)
    return replace(report, settings=settings, findings=_infer_findings(report), checks=checks)


@functools.lru_cache(maxsize=32)
def _migrate_settings(settings: Settings) -> Settings:
    limits = (settings.limits or {}).items()
    ranges = {name: Range(-limit, limit) for name, limit in limits if limit is not None}
    if settings.threshold is not None:
        score_ids = "shoulder_yaw_score", "shoulder_roll_score"
        ranges |= dict.fromkeys(score_ids, Range(min=settings.threshold))
    return replace(settings, ranges=ranges)


def _infer_findings(report: Report) -> tuple[Reason, ...]:
    """Schema 1 omits an ignored part's finding, but then that part is null for no other reason."""
    findings = [_FINDINGS[reason] for reason in report.reasons if reason in _FINDINGS]
    ignored_part = report.settings.ignore
    if ignored_part and not getattr(report, ignored_part) and _PART_FINDINGS.issuperset(findings):
        findings.append(Reason(f"{ignored_part}_not_visible"))
        findings.sort(key=list(Reason).index)
    return tuple(findings)

"""Describes a record's check results in text, for the table and for overlays."""

from squareon.core.registry import CHECKS
from squareon.core.results import Report, Verdict
from squareon.messages import get_phrase, get_title


def describe_violations(report: Report) -> list[str]:
    """As in "Head yaw +14° ±3, needs ±10°", for each measured check that does not pass."""
    language = report.settings.language
    needs, *words = (get_phrase(key, language) for key in ("needs", "at_least", "at_most", "to"))
    return [
        f"{get_title(check_id, language)} {check.format_value(result)}, "
        f"{needs} {check.format_range(report.settings.ranges[check_id], tuple(words))}"
        for check_id, result in report.checks.items()
        if result.verdict in (Verdict.REVIEW, Verdict.FAIL) and (check := CHECKS.get(check_id))
    ]

"""Renders a `Summary` as one HTML page."""

import datetime
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from squareon.core.registry import CHECKS
from squareon.core.results import Report, Verdict
from squareon.core.rules import compile_rules
from squareon.core.settings import Range
from squareon.drawing import VERDICT_COLORS
from squareon.io.html import render_html
from squareon.messages import get_title
from squareon.profiles import list_profiles, load_profile
from squareon.reporting.batches import Origin, list_reasons
from squareon.reporting.grouping import PLACEHOLDER_GROUPS
from squareon.reporting.summary import BIN_COUNT, Summary, Tally
from squareon.reporting.thumbnails import Key, Thumbnail

LISTED_VERDICTS = Verdict.FAIL, Verdict.REVIEW, Verdict.CANNOT_ASSESS, Verdict.ERROR


class Violation(NamedTuple):
    """A check that did not pass, as text."""

    title: str
    value: str
    range: str
    verdict: Verdict


def render_page(
    summary: Summary,
    *,
    title: str,
    result_names: Sequence[str],
    notes: Sequence[str] = (),
    thumbnails: Mapping[Key, Thumbnail] | None = None,
) -> bytes:
    filters: dict[str, Callable[..., Any]] = {
        "check_title": get_title,
        "number": "{:,}".format,
        "percent": format_percentage,
        "profile_title": lambda name: load_profile(name).title if name in list_profiles() else "",
        "reasons": list_reasons,
        "sort_groups": sort_groups,
        "violations": list_violations,
        "words": lambda code: code.replace("_", " ").capitalize(),
    }
    values = {
        "summary": summary,
        "title": title,
        "result_names": result_names,
        "notes": notes,
        "thumbnails": thumbnails,
        "date": datetime.date.today().isoformat(),
        "colors": VERDICT_COLORS,
        "listed_verdicts": LISTED_VERDICTS,
        "placeholder_groups": PLACEHOLDER_GROUPS,
        "bin_count": BIN_COUNT,
        "ranges": find_common_ranges(summary.origins),
    }
    return render_html("reporting/templates/page.html", values, filters)


def format_percentage(proportion: float) -> str:
    """Never "100.0%" unless it is all, and never "0.0%" unless it is none."""
    if 0 < proportion < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < proportion < 1 else f"{proportion:.1%}"


def sort_groups(groups: Mapping[str, Tally]) -> list[tuple[str, Tally]]:
    """By name, with "Site 2" before "Site 10", and with the placeholders last."""

    def compute_key(name: str) -> tuple[bool, str]:
        return name in PLACEHOLDER_GROUPS, re.sub(r"\d+", lambda m: m[0].zfill(20), name.casefold())

    return sorted(groups.items(), key=lambda item: compute_key(item[0]))


def find_common_ranges(origins: Iterable[Origin]) -> dict[str, Range | None]:
    """The range of each counted check; None if the records' settings disagree on it."""
    ranges: dict[str, Range | None] = {}
    for settings in (origin.settings for origin in origins):
        for check_id, rule in compile_rules(settings).items():
            if rule.is_counted:
                bounds = settings.ranges[check_id]
                ranges[check_id] = bounds if ranges.get(check_id, bounds) == bounds else None
    return ranges


def list_violations(report: Report) -> Iterator[Violation]:
    """An unmeasured check is omitted if a finding, such as `no_person`, explains it."""
    for check_id, result in report.checks.items():
        if result.verdict in (None, Verdict.PASS) or (result.value is None and report.findings):
            continue
        check, bounds = CHECKS.get(check_id), report.settings.ranges.get(check_id)
        yield Violation(
            get_title(check_id),
            check.format_value(result) if check else str(result.value),
            check.format_range(bounds) if check and bounds else "",
            result.verdict,
        )

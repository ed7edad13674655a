"""Writes docs/checks.md from the registry: `uv run python -m docs.generate_checks_page`."""

from pathlib import Path

from squareon import list_profiles, load_profile
from squareon.core.registry import CHECKS, Check, Group
from squareon.core.results import Verdict

PAGE_PATH = Path(__file__).with_name("checks.md")
INTRODUCTION = """\
# The checks

<!-- Generated from the registry: uv run python -m docs.generate_checks_page -->

A check's value never depends on the [profile](profiles.md), which only sets its range.
A value outside that range gives the reason and the advice below. A check that no profile lists is
measured only on request, with `--limit` or `--measure-all`.
"""


def format_remedies(check: Check) -> str:
    remedies = {"under": check.below, "over": check.above, "uncertain": check.uncertain}
    texts = [
        f"{case}: `{remedy.reason}`, `{remedy.advice_code}`"
        for case, remedy in remedies.items()
        if remedy
    ]
    return "<br>".join(texts + ["`review` at worst"] * (check.worst_verdict is Verdict.REVIEW))


def format_ranges(check: Check) -> str:
    """Each distinct range with the profiles that use it, the most common one last."""
    names_by_range: dict[str, list[str]] = {}
    documents = [name for name in list_profiles() if load_profile(name).crop]
    for name in list_profiles():
        if bounds := load_profile(name).ranges.get(check.id):
            names_by_range.setdefault(check.format_range(bounds), []).append(name)
    lines = []
    is_in_all_documents = all(check.id in load_profile(name).ranges for name in documents)
    for text, names in sorted(names_by_range.items(), key=lambda item: len(item[1])):
        labels = [f"`{name}`" for name in names]
        if is_in_all_documents and len(set(names) & set(documents)) > len(documents) / 2:
            labels = [f"`{name}`" for name in names if name not in documents]
            labels.append("other documents" if len(names_by_range) > 1 else "documents")
        lines.append(f"**{text}**: {', '.join(labels)}")
    return "<br>".join(lines) or "in no profile"


def generate_page() -> str:
    lines = [INTRODUCTION.rstrip()]
    for group in Group:
        if checks := [check for check in CHECKS.values() if check.group is group]:
            lines += ["", f"## {group.title()}", ""]
            lines += ["| Check | Definition | Range | Reason, advice |", "|---|---|---|---|"]
        for check in checks:
            name = f"`{check.id}`" + f" ({check.unit})" * bool(check.unit)
            ranges = format_ranges(check) if check.measure else "`--threshold`"
            definition = check.definition.replace("|", "\\|")
            lines.append(f"| {name} | {definition} | {ranges} | {format_remedies(check)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE_PATH.write_text(generate_page(), "utf-8")

"""Formats the documents of `metrics` and `edc` as text tables, for the terminal and the page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

Document = Mapping[str, Any]

MAX_LISTED = 20
# By key: the title and the format.
_RATES = {
    "false_accept_rate": ("False-accept rate", "{:.1%}"),
    "false_reject_rate": ("False-reject rate", "{:.1%}"),
}
_STATISTICS = {
    "pearson_r": ("Pearson r", "{:.3f}"),
    "mae": ("Mean absolute error", "{:.3f}"),
    "rmse": ("Root-mean-square error", "{:.3f}"),
    "auc": ("Area under the ROC curve", "{:.3f}"),
    "equal_error_rate": ("Equal error rate", "{:.1%}"),
    **_RATES,
}
_SCORE_ROWS = {
    "n": ("Photos", "{}"),
    "not_assessed": ("Not assessed, so the lowest score", "{}"),
    **_STATISTICS,
    "tp": ("True positives (rightly passed)", "{}"),
    "tn": ("True negatives (rightly refused)", "{}"),
    "fp": ("False positives (wrongly passed)", "{}"),
    "fn": ("False negatives (wrongly refused)", "{}"),
}


class Section(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def get_measure_documents(document: Document) -> Mapping[str, Document]:
    """Each measure's metrics by name. A single measure's name is empty."""
    return document.get("measures") or {"": document}


def format_metrics(document: Document) -> list[Section]:
    sections = [_format_scores(document), _format_differences(document), _format_raters(document)]
    for name, metrics in get_measure_documents(document).items():
        for title, header, rows in _format_measure(metrics):
            sections.append(Section(f"{name}: {title}" if name else title, header, rows))
    return [section for section in sections if section.rows]


def format_notes(document: Document) -> Iterator[str]:
    """Caveats about the rows behind the metrics."""
    if lines := document["unlabelled_lines"]:
        yield f"Rows left out for want of a label: {len(lines)}, on line {_format_list(lines)}."
    for name, metrics in get_measure_documents(document).items():
        if count := metrics["not_assessed"]:
            score = "score 0" if metrics.get("mae") is not None else "the lowest score"
            treatment = f", each counted as {score}" if metrics["n"] else ""
            yield f"Photos that could not be assessed{name and f' by {name}'}: {count}{treatment}."
    if files := document["repeated_files"]:
        yield (
            f"Listed more than once, and counted each time: {_format_list([*map(repr, files)])}. "
            "A 'rater' column would make them ratings of one photo."
        )


def format_edc_metrics(document: Document) -> list[Section]:
    limit, starting_error = f"{document['discard_limit'] * 100:g}%", document["starting_error"]
    pairs = [
        ["Pairs", str(document["pairs"])],
        ["Pairs without a score, left out", str(document["pairs_without_score"])],
        ["Threshold", f"{document['threshold']:g}"],
        ["False non-matches", f"{document['non_matches']} ({starting_error:.2%})"],
    ]
    areas = [
        *(
            [name, f"{measure['area']:.6f}", f"{measure['error_at_limit']:.2%}"]
            for name, measure in document["measures"].items()
        ),
        ["At random", f"{document['random_area']:.6f}", f"{starting_error:.2%}"],
        ["Best possible", f"{document['best_area']:.6f}", ""],
    ]
    header = ["Discarded by", f"Area to {limit}", f"Error at {limit}"]
    return [
        Section("Mated comparisons", ["", "Value"], pairs),
        Section("Error against discard (lower is better)", header, areas),
    ]


def _format_scores(document: Document) -> Section:
    measures = {name: m for name, m in get_measure_documents(document).items() if m["n"]}
    rows = [
        [title, *(_format_value(metrics, key, template) for metrics in measures.values())]
        for key, (title, template) in _SCORE_ROWS.items()
        if any(metrics[key] is not None for metrics in measures.values())
    ]
    thresholds = {m["threshold"] for m in measures.values() if m["mae"] is not None}
    title = f"Scores against labels: a label passes from {document['label_threshold']:g}"
    title += "".join(f", a score from {threshold:g}" for threshold in thresholds)
    return Section(title, ["", *(name or "Value (95% interval)" for name in measures)], rows)


def _format_differences(document: Document) -> Section:
    rows = []
    for difference in document.get("differences", []):
        statistics = [(title, difference, key, t) for key, (title, t) in _STATISTICS.items()]
        for name, errors in difference.get("angles", {}).items():
            title = f"Mean absolute error of {name.replace('_', ' ')}, on {errors['n']} photos"
            statistics.append((title, errors, "mae", "{:.1f}°"))
        pair = f"{difference['first']} − {difference['second']}"
        for title, values, key, template in statistics:
            if values.get(key) is not None:
                low, high = values[f"{key}_ci"] or (0, 0)
                text = _format_value(values, key, template.replace(":", ":+z"))
                rows.append([pair, title, text, "no" if low <= 0 <= high else "yes"])
                pair = ""
    header = ["Measures", "Statistic", "Difference (95% interval)", "Excludes 0"]
    return Section("Paired differences", header, rows)


def _format_raters(document: Document) -> Section:
    raters = document.get("raters")
    rows = raters and [
        ["Photos with several ratings", str(raters["photos"])],
        ["Their ratings", str(raters["ratings"])],
        ["Krippendorff's alpha", _format_value(raters, "alpha", "{:.3f}")],
    ]
    return Section("Agreement between raters", ["", "Value (95% interval)"], rows or [])


def _format_measure(metrics: Document) -> Iterator[Section]:
    yield _format_angles("Known angles", metrics)
    yield _format_limits(metrics)
    groups = {name or "(empty)": group for name, group in metrics.get("groups", {}).items()}
    if metrics["n"]:
        keys = "pearson_r", "mae" if metrics["mae"] is not None else "equal_error_rate", *_RATES
        rows = [
            [name, str(group["n"]), *(_format_value(group, k, _STATISTICS[k][1]) for k in keys)]
            for name, group in groups.items()
        ]
        yield Section("By group", ["Group", "n", *(_STATISTICS[key][0] for key in keys)], rows)
    for name, group in groups.items():
        yield _format_angles(f"Known angles of {name}", group)
    rows = [
        [p["file"], str(p["line"]), p["of"], f"{p['truth']:.4g}", f"{p['measured']:.4g}"]
        for p in metrics["worst"]
    ]
    yield Section("Largest errors", ["Photo", "Line", "Of", "Truth", "Measured"], rows)
    failures = metrics["not_assessed_photos"]
    rows = [[p["file"], str(p["line"]), p["cause"]] for p in failures[:MAX_LISTED]]
    suffix = f", the first {MAX_LISTED} of {len(failures)}" if len(failures) > MAX_LISTED else ""
    yield Section(f"Not assessed{suffix}", ["Photo", "Line", "Cause"], rows)


def _format_angles(title: str, metrics: Document) -> Section:
    rows = [
        [
            name.replace("_", " ").capitalize(),
            str(errors["n"]),
            _format_value(errors, "share_measured", "{:.0%}"),
            _format_value(errors, "mae", "{:.1f}°"),
            _format_value(errors, "bias", "{:+z.1f}°"),
            _format_value(errors, "coverage", "{:.0%}"),
        ]
        for name, errors in metrics.get("angles", {}).items()
    ]
    if metrics.get("head_leak") is not None:
        title += f", head leak {metrics['head_leak']:z.2f}"
    return Section(title, ["", "n", "Measured", "Mean abs. error", "Bias", "In error bar"], rows)


def _format_limits(metrics: Document) -> Section:
    rows = []
    for rate, limit in metrics.get("limits", {}).items():
        text = "none meets it" if limit["score"] is None else f"scores from {limit['score']:g}"
        if "shoulder_yaw_deg" in limit:
            text += f" (yaw {limit['shoulder_yaw_deg']:.1f}°)"
        if "range" in limit:
            ends = ("" if end is None else f"{end:zg}" for end in limit["range"].values())
            text = f"--limit {limit['check']}={':'.join(ends)}"
        target = f"{_RATES[f'{rate}_rate'][0]} ≤ {limit['at_most'] * 100:g}%"
        rows.append([target, text, *(_format_value(limit, key, "{:.1%}") for key in _RATES)])
    return Section("Limits", ["Target", "Passes", *(title for title, _ in _RATES.values())], rows)


def _format_value(values: Document, key: str, template: str) -> str:
    if values.get(key) is None:
        return "–"
    interval = values.get(f"{key}_ci")
    suffix = f" ({template} to {template})".format(*interval) if interval else ""
    return template.format(values[key]) + suffix


def _format_list(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:MAX_LISTED])) + (", …" if len(items) > MAX_LISTED else "")

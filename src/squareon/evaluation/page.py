"""Renders an evaluation's figures, as files or in one self-contained HTML page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from squareon.core.errors import UnreadableImageError
from squareon.evaluation.figures import angle_plot, paper_figures, plot_roc, to_svg
from squareon.evaluation.measures import Measure
from squareon.evaluation.metrics import Document, GroundTruth
from squareon.evaluation.sections import (
    Section,
    format_metrics,
    format_notes,
    get_measure_documents,
)
from squareon.io.html import render_html
from squareon.io.images import Photo

THUMBNAIL_PIXELS = 240
_CIRCULARITY_NOTE = (
    "The error-against-discard curve is partly circular: one score both ranks and classifies "
    "the photos, so even a random score's curve reaches 0."
)


def create_figures(
    document: Document, measures: Mapping[str, Measure], truth: GroundTruth
) -> dict[str, Figure]:
    """The figures of `evaluate`, by title."""
    figures, curves = {}, {}
    for (name, measure), metrics in zip(
        measures.items(), get_measure_documents(document).values(), strict=True
    ):
        if roc := metrics.get("roc"):
            curves[name] = roc["false_accept_rate"], roc["false_reject_rate"]
        for title, figure in _plot_measure(measure, metrics, truth):
            figures[f"{name}: {title}" if len(measures) > 1 else title] = figure
    return ({"ROC": plot_roc(curves)} if curves else {}) | figures


def name_figure_files(titles: Sequence[str], suffix: str) -> list[str]:
    """A distinct, portable file name for each title."""
    stems = [re.sub(r"\W+", "-", title.lower()).strip("-")[-100:] for title in titles]
    return [
        f"{stem}{f'-{index + 1}' if stem in stems[:index] else ''}.{suffix}"
        for index, stem in enumerate(stems)
    ]


def render_metrics_page(
    title: str, document: Document, figures: Mapping[str, Figure], paths_by_line: Mapping[int, Path]
) -> bytes:
    """The page shows those photos in `paths_by_line` that have the largest errors."""
    measures = get_measure_documents(document)
    notes = [
        f"{name or 'The photos'}: assessed with --method {metrics['assessed_with']['method']}."
        for name, metrics in measures.items()
        if metrics["assessed_with"]
    ]
    notes += format_notes(document)
    if any(metrics.get("mae") is not None for metrics in measures.values()):
        notes.append(_CIRCULARITY_NOTE)
    worst_photos = {
        photo["file"]: paths_by_line[photo["line"]]
        for metrics in measures.values()
        for photo in metrics["worst"]
        if photo["line"] in paths_by_line
    }
    return render_page(title, format_metrics(document), figures, notes, worst_photos)


def render_page(
    title: str,
    sections: Sequence[Section],
    figures: Mapping[str, Figure],
    notes: Sequence[str] = (),
    photo_paths: Mapping[str, Path] | None = None,
) -> bytes:
    thumbnails = {}
    for name, path in (photo_paths or {}).items():
        with suppress(UnreadableImageError):  # the page lists it as not assessed
            thumbnails[name] = Photo(path).encode_thumbnail(THUMBNAIL_PIXELS)
    values = {
        "title": title,
        "notes": notes,
        "sections": sections,
        "figures": {name: to_svg(figure).encode() for name, figure in figures.items()},
        "thumbnails": thumbnails,
    }
    return render_html("evaluation/page.html", values)


def _plot_measure(
    measure: Measure, metrics: Mapping[str, Any], truth: GroundTruth
) -> Iterator[tuple[str, Figure]]:
    if measure.is_normalized and (rated := truth.select_rated(measure)):
        yield from paper_figures(
            rated.fill_missing_scores(),
            truth.labels,
            threshold=metrics["threshold"],
            label_threshold=truth.label_threshold,
        ).items()
    for name, errors in metrics.get("angles", {}).items():
        if errors["share_measured"]:
            title = name.replace("_", " ").capitalize()
            yield title, angle_plot(measure.angles[name], truth.angles[name])

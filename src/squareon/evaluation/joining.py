"""Collects the measures of `squareon evaluate`, with one value for each labelled photo."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from squareon.core.errors import SettingsError
from squareon.core.results import Report
from squareon.evaluation.labels import LabelTable
from squareon.evaluation.matching import match_photos
from squareon.evaluation.measures import Measure
from squareon.evaluation.sources import (
    Selection,
    Source,
    extract_source,
    name_measures,
    read_table_measures,
)

MAX_MEASURES = 12  # every two are compared, so the time grows with the square


def join_measures(
    labels: LabelTable, sources: Iterable[Source], selection: Selection, *, threshold: float
) -> dict[str, Measure]:
    """From the label table's own columns and from `sources`, which are aligned with its photos.

    `threshold` applies to the scores in [0, 1].
    """
    angle_columns = {
        c: a for c, a in selection.angle_columns.items() if c not in labels.angle_names
    }
    table_selection = replace(selection, angle_columns=angle_columns)
    table_measures = read_table_measures(labels.table, table_selection, labels.merge_rows)
    table_source = Source(str(labels.table.path), [], [], table_measures)
    measures = name_measures([table_source, *sources], selection)
    if len(measures) > MAX_MEASURES:
        raise SettingsError(
            f"at most {MAX_MEASURES} measures can be compared, got {len(measures)}: "
            f"choose from {', '.join(measures)} with --score-column"
        )
    return {
        name: replace(measure, threshold=threshold) if measure.is_normalized else measure
        for name, measure in measures.items()
    }


def match_source(labels: LabelTable, source: Source) -> Source:
    """Stored results, aligned with `labels.photos`. Raises `TableError` if they lack a photo."""
    indices = match_photos(
        source,
        labels.get_file_names(),
        [photo.sha256 for photo in labels.photos],
        lambda i, cause: labels.table.create_error(labels.photos[i].rows[0].index, cause),
    )
    return _select_photos(source, indices)


def extract_photo_source(
    reports: Iterable[Report], paths: Sequence[Path], check_ids: Sequence[str]
) -> Source:
    """The checks, or else the default measure, aligned with `paths`, which `reports` cover."""
    source = extract_source(reports, Selection(check_ids=check_ids), "the photos")
    indices = {file: index for index, file in enumerate(source.files)}
    return _select_photos(source, [indices[str(path)] for path in paths])


def _select_photos(source: Source, indices: Sequence[int]) -> Source:
    measures = {name: measure.select_photos(indices) for name, measure in source.measures.items()}
    return Source(source.name, [], [], measures)

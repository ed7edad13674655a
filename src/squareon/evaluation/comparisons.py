"""Reads a recogniser's mated comparison scores, and joins them with the photos' qualities."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from squareon.evaluation.arrays import Floats
from squareon.evaluation.matching import match_photos
from squareon.evaluation.measures import Measure
from squareon.evaluation.sources import (
    DEFAULT_MEASURE,
    Selection,
    Source,
    name_measures,
    read_source,
)
from squareon.evaluation.table import Table

_FILE_COLUMNS = "file_a", "file_b"


def compute_pose_qualities(measure: Measure) -> dict[str, Floats]:
    """Qualities in [0, 1] from the default measure; 0 where it was not measured.

    "shoulders" is the yaw score, "head" is cos² of the head's largest angle, and "both" is their
    product. The last two are omitted if no record has a head, as with the paper's method.
    """
    shoulders = measure.fill_missing_scores()
    head_angles = [abs(v) for name, v in measure.angles.items() if name.startswith("head_")]
    largest = np.fmax.reduce(head_angles)
    if np.isnan(largest).all():
        return {"shoulders": shoulders}
    head = np.nan_to_num(np.cos(np.radians(largest)).clip(0) ** 2)
    return {"shoulders": shoulders, "head": head, "both": shoulders * head}


def read_comparisons(
    path: Path, result_paths: Sequence[Path], selection: Selection, *, score_column: str = "score"
) -> tuple[Floats, dict[str, Floats]]:
    """Each pair's score, and for each measure the lower of its two photos' qualities.

    A score is NaN where the recogniser gave none. Raises `TableError`.
    """
    table = Table(path, [*_FILE_COLUMNS, score_column])
    scores = table.get_numbers(score_column)
    if np.isnan(scores).all():
        raise table.create_error(0, f"{score_column!r} is empty, here and in every row")
    files = [file for side in _FILE_COLUMNS for file in table.get_file_names(side, required=True)]

    def join_source(source: Source) -> Source:
        qualities = {name: m.fill_missing_scores() for name, m in source.measures.items()}
        if not selection.names and DEFAULT_MEASURE in qualities:
            qualities = compute_pose_qualities(source.measures[DEFAULT_MEASURE])
        indices = np.array(
            match_photos(
                source, files, [], lambda i, cause: table.create_error(i % len(scores), cause)
            )
        ).reshape(2, -1)
        measures = {name: Measure(scores=q[indices].min(axis=0)) for name, q in qualities.items()}
        return replace(source, measures=measures)

    sources = [join_source(read_source(path, selection)) for path in result_paths]
    return scores, {name: m.values for name, m in name_measures(sources, selection).items()}

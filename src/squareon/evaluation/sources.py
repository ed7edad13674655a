"""Reads measures from squareon's records, from OFIQ's CSV and from any other table."""

import itertools
import math
import sys
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from squareon.batch.results_file import is_parquet, open_text, read_reports
from squareon.core.errors import TableError
from squareon.core.registry import CHECKS
from squareon.core.results import Report
from squareon.core.settings import ANGLE_NAMES, Method
from squareon.evaluation.arrays import Floats
from squareon.evaluation.measures import Measure, create_check_measure
from squareon.evaluation.table import Table
from squareon.io.records import flatten_report, get_columns
from squareon.io.tables import TableReader, normalize_column_name

DEFAULT_MEASURE = "yaw_score"
_RECORD_COLUMNS = "file", "verdict", "method", "settings.mirrored"


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """The measures to read. An empty selection is the records' yaw score with their angles.

    `angle_columns` maps a column to its angle. Scores must be in [0, 1] unless `any_scale`.
    """

    score_columns: Sequence[str] = ()
    angle_columns: Mapping[str, str] = field(default_factory=dict)
    check_ids: Sequence[str] = ()
    any_scale: bool = False

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.score_columns, *self.angle_columns]))

    @property
    def names(self) -> list[str]:
        return [*self.columns, *self.check_ids]

    @property
    def angle_names(self) -> list[str]:
        """The angles that the selected measures have."""
        names = {*self.angle_columns.values(), *self.check_ids}
        return [name for name in ANGLE_NAMES if name in names or not self.names]


@dataclass(frozen=True, slots=True)
class Source:
    """The measures in one input, by name. `hashes` is empty if the input has none."""

    name: str
    files: list[str]
    hashes: list[str]
    measures: dict[str, Measure]


def read_source(path: Path, selection: Selection) -> Source:
    """Those of the selected measures that the file has. Raises `TableError`.

    For OFIQ's CSV, an empty selection is every `.scalar` column that has a value.
    """
    if _has_records(path, selection):
        return extract_source(read_reports(path), selection, str(path))
    table = Table(path, ["file", "sha256", *selection.columns])
    files = table.get_file_names(required=True)
    first_indices: dict[str, int] = {}
    for index, file in enumerate(files):
        if (first_index := first_indices.setdefault(file, index)) != index:
            line_number = table.line_numbers[first_index]
            raise table.create_error(index, f"{file!r} is also on line {line_number}")
    if not selection.names:
        columns = [c for c in table.scalar_columns if len(table.find_ofiq_failures(c)) < len(files)]
        if not columns:
            raise TableError(f"{path} is neither squareon's nor OFIQ's output: name its column")
        selection = Selection(score_columns=columns)
    hashes = [text.lower() for text in table.get_texts("sha256")] if "sha256" in table else []
    return Source(str(path), files, hashes, read_table_measures(table, selection))


def read_table_measures(
    table: Table,
    selection: Selection,
    merge_rows: Callable[[Floats, str], Floats] = lambda values, name: values,
) -> dict[str, Measure]:
    """The selected columns that the table has. OFIQ's scalars are divided by 100."""
    measures = {}
    for column in filter(table.__contains__, selection.columns):
        scalar_column = table.find_scalar_column(column)
        is_scalar = bool(scalar_column) and normalize_column_name(column).endswith("scalar")
        is_normalized = not (
            scalar_column or selection.any_scale or column in selection.angle_columns
        )
        if is_normalized:
            values = table.get_numbers(column, 0, 1, hint="; for other scales, add --any-scale")
        else:
            values = table.get_numbers(column) / (100 if is_scalar else 1)
        values[table.find_ofiq_failures(column)] = np.nan
        _reject_empty(values, column, table.path)
        values = merge_rows(values, column)
        measures[column] = _create_measure(values, column, selection, is_normalized or is_scalar)
    return measures


def extract_source(reports: Iterable[Report], selection: Selection, name: str) -> Source:
    """The selected measures of squareon's records, which are read once and not kept."""
    record_columns = {normalize_column_name(column): column for column in get_columns()}
    columns = {
        column: record_columns[key]
        for column in selection.columns
        if (key := normalize_column_name(column)) in record_columns
    }
    check_ids = selection.check_ids if selection.names else ANGLE_NAMES
    rows: dict[tuple[str, str], bytes] = {}
    causes, first_report = [], None
    for report in reports:
        first_report = first_report or report
        identity = report.file or "", report.sha256 or ""
        row = _pack_values(report, list(columns.values()), check_ids, name)
        if identity not in rows:
            causes.append(sys.intern(report.error or " ".join(report.reasons)))
        if rows.setdefault(identity, row) != row:
            raise TableError(f"{name} has two different records of {report.file!r}")
    if first_report is None:
        raise TableError(f"{name} has no records")

    yaw_scores, *arrays = np.frombuffer(b"".join(rows.values())).reshape(len(rows), -1).T
    values = dict(zip(check_ids, arrays[len(columns) :: 2], strict=True))
    error_bars = dict(zip(check_ids, arrays[len(columns) + 1 :: 2], strict=True))
    measures = {}
    for column, column_values in zip(columns, arrays, strict=False):
        _reject_empty(column_values, column, name)
        measures[column] = _create_measure(
            column_values, column, selection, column.endswith("score")
        )
    for check_id in selection.check_ids:
        _reject_empty(values[check_id], check_id, name, "; run `check` with --measure-all")
        passing_range = first_report.settings.ranges.get(check_id)
        measures[check_id] = create_check_measure(
            CHECKS[check_id], values[check_id], error_bars[check_id], passing_range
        )
    if not selection.names:
        measure = Measure(
            scores=yaw_scores, is_normalized=True, angles=values, error_bars=error_bars
        )
        if first_report.method is Method.MODEL:
            measure = replace(measure, convert_limit=_convert_to_yaw_limit)
        measures[DEFAULT_MEASURE] = measure
    record = first_report.to_dict()
    assessed_with = {key: record[key] for key in ("method", "version", "settings")}
    return Source(
        name,
        [file for file, _ in rows],
        [sha256 for _, sha256 in rows],
        {n: replace(m, causes=causes, assessed_with=assessed_with) for n, m in measures.items()},
    )


def name_measures(sources: Sequence[Source], selection: Selection) -> dict[str, Measure]:
    """All measures, by name; one that several sources have is named `SOURCE:NAME`.

    Raises `TableError` if no source has a selected measure.
    """
    measures = {}
    for name in selection.names or dict.fromkeys(n for s in sources for n in s.measures):
        if not (owners := [source for source in sources if name in source.measures]):
            paths = " or ".join(source.name for source in sources)
            hint = f"; for that check, use --check {name}" if name in CHECKS else ""
            if name in selection.check_ids:
                raise TableError(
                    f"--check {name} needs squareon's records, which are not in {paths}"
                )
            raise TableError(f"there are no columns named {name!r} in {paths}{hint}")
        for source in owners:
            measures[f"{source.name}:{name}" if len(owners) > 1 else name] = source.measures[name]
    return measures


def _has_records(path: Path, selection: Selection) -> bool:
    """Whether to parse records. A CSV of them is a plain table if an added column is selected."""
    with path.open("rb") as file:
        if is_parquet(file):
            return True
        with open_text(file, path) as lines:
            first_line = next(filter(str.strip, lines), "")
            if first_line.lstrip().startswith("{"):
                return True
            reader = TableReader(itertools.chain([first_line], lines), _RECORD_COLUMNS, name=path)
    record_columns = set(map(normalize_column_name, get_columns()))
    added = [c for c in selection.columns if normalize_column_name(c) not in record_columns]
    has_added = any(column in reader for column in added)
    return all(column in reader for column in _RECORD_COLUMNS) and not has_added


def _pack_values(report: Report, columns: list[str], check_ids: Sequence[str], name: str) -> bytes:
    """The yaw score, the columns, and each check's value and error bar, as float64."""
    values = [report.shoulders.yaw_score if report.shoulders else None]
    if columns:
        values += map(flatten_report(report).get, columns)
    for result in map(report.checks.get, check_ids):
        values += (result.value, result.error) if result else (None, None)
    try:
        return array("d", [math.nan if value is None else value for value in values]).tobytes()
    except TypeError as error:
        raise TableError(f"{name}: expected numeric columns, got {columns}") from error


def _create_measure(
    values: Floats, column: str, selection: Selection, is_normalized: bool
) -> Measure:
    if column in selection.angle_columns:
        return Measure(angles={selection.angle_columns[column]: values})
    return Measure(scores=values, is_normalized=is_normalized)


def _reject_empty(values: Floats, column: str, name: object, hint: str = "") -> None:
    if np.isnan(values).all():
        raise TableError(f"{name}: {column!r} is empty, or was not measured, in every row{hint}")


def _convert_to_yaw_limit(score: float) -> dict[str, float]:
    """The model's yaw score is cos²(yaw)."""
    return {"shoulder_yaw_deg": math.degrees(math.acos(math.sqrt(score)))}

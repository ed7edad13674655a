"""The output formats. Each has a header, and a line for each record."""

from enum import StrEnum
from pathlib import Path

from squareon.core.errors import OutputError
from squareon.core.registry import CHECKS, OFIQ_COLUMNS, OfiqColumn
from squareon.core.results import Report
from squareon.core.serialization import encode_json
from squareon.core.settings import ANGLE_NAMES
from squareon.describing import describe_violations
from squareon.io.cells import escape_unprintable, format_csv_line
from squareon.io.images import SUFFIXES
from squareon.io.outputs import is_stream
from squareon.io.records import format_csv_record, get_columns

# The valid formats for a suffix, with the default first.
_ANY_FORMAT = "jsonl", "csv", "table", "ofiq", "parquet"
_FORMATS_BY_SUFFIX = {
    ".jsonl": ("jsonl",),
    ".json": ("jsonl",),
    ".ndjson": ("jsonl",),
    ".csv": ("csv", "ofiq"),
    ".txt": ("table", "jsonl", "csv", "ofiq"),
    ".parquet": ("parquet",),
}
_OTHER_FORMAT_SUFFIXES = """
    7z an2 arrow avi avro br bz2 db doc docx duckdb eft feather gif gz h5 hdf5 htm html ipynb
    lz4 mat md mkv mov mp4 npy npz numbers ods odt orc pdf pickle pkl ppt pptx pq rar rtf sav sql
    sqlite sqlite3 svg tab tar tbz tbz2 tgz toml tsv txz webm xls xlsb xlsm xlsx xml xz yaml yml
    zip zst
"""
_TABLE_ROW = "{:<13} {:>10} {:>9} {:>10} {:>9} {:>9}  {}\n"
_OFIQ_FAILURE = 0, -1  # OFIQ's native value and scalar for a measure that failed


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"
    OFIQ = "ofiq"
    PARQUET = "parquet"  # not a line format: see `batch.parquet`

    @staticmethod
    def from_output_path(output: Path | None, requested: "Format | str | None" = None) -> "Format":
        """Return `requested`, or the default for this file or for standard output.

        Raises `OutputError` if the file's suffix names another format.
        """
        try:
            requested = requested and Format(requested)
        except ValueError as error:
            raise OutputError(f"format must be one of {', '.join(Format)}") from error
        if requested is Format.PARQUET and (
            not output or is_stream(output) or is_compressed(output)
        ):
            raise OutputError("Parquet needs an --output that is a regular file, without .gz")
        if output is None:
            return Format(requested or Format.TABLE)
        suffix = (output.with_suffix("") if is_compressed(output) else output).suffix.lower()
        formats = _FORMATS_BY_SUFFIX.get(suffix, () if _is_known_suffix(suffix) else _ANY_FORMAT)
        if not formats or (requested and requested not in formats):
            raise OutputError(
                f"cannot write {requested or 'results'} to {output}, whose suffix names another "
                "format: use .jsonl, .csv or .txt, each with an optional .gz, or .parquet"
            )
        return Format(requested) if requested else Format.from_output_path(output, formats[0])

    def format_header(self) -> str:
        match self:
            case Format.TABLE:
                parts, axes = zip(*(name.split("_") for name in ANGLE_NAMES), strict=True)
                first_line = _TABLE_ROW.format("", *parts, "").rstrip()
                return f"{first_line}\n{_TABLE_ROW.format('verdict', *axes, 'file')}"
            case Format.JSONL | Format.PARQUET:
                return ""
            case Format.CSV:
                return format_csv_line(get_columns())
            case Format.OFIQ:
                names = [column.name for column in OFIQ_COLUMNS]
                scalars = (f"{name}.scalar" for name in names)
                return format_csv_line(["Filename", *names, *scalars, "assessment_time_in_ms"], ";")

    def format_line(self, report: Report, milliseconds: float = 0) -> str:
        """Only OFIQ's layout has a column for `milliseconds`, the time of the assessment."""
        if self == "jsonl":
            return encode_json(report) + "\n"
        if self == "csv":
            return format_csv_record(report)
        if self == "table":
            return _format_table_lines(report)
        natives, scalars = zip(*(_map_to_ofiq(c, report) for c in OFIQ_COLUMNS), strict=True)
        return format_csv_line([report.file, *natives, *scalars, round(milliseconds)], ";")


def is_compressed(output: Path) -> bool:
    return output.suffix.lower() == ".gz"


def _is_known_suffix(suffix: str) -> bool:
    return suffix in SUFFIXES or suffix.removeprefix(".") in _OTHER_FORMAT_SUFFIXES.split()


def _format_table_lines(report: Report) -> str:
    cells = (
        CHECKS[name].format_value(result) if result and result.value is not None else "-"
        for name in ANGLE_NAMES
        for result in [report.checks.get(name)]
    )
    notes = [f"! {text}" for text in describe_violations(report)]
    notes += [f"> {advice.text}" for advice in report.advice]
    notes += [f"> {report.error}"] * bool(report.error)
    row = _TABLE_ROW.format(report.verdict, *cells, escape_unprintable(report.file or ""))
    return row + "".join(f"  {escape_unprintable(note)}\n" for note in notes)


def _map_to_ofiq(column: OfiqColumn, report: Report) -> tuple[float, int]:
    """The native value and the scalar."""
    result = report.checks.get(column.check_id)
    if result is None or result.value is None:
        return _OFIQ_FAILURE
    native = column.to_native(result.value)
    score = getattr(report.shoulders, column.score_field) if column.score_field else native
    return round(native, 6), max(0, min(100, round(column.to_scalar(score))))

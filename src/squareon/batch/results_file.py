"""Reads results one record at a time."""

import gzip
import io
import itertools
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from squareon.core.errors import RecordError, SquareonError, TableError
from squareon.core.results import Report
from squareon.core.serialization import decode_json
from squareon.io.record_parser import CsvRecordParser
from squareon.io.records import RELEASED_COLUMNS
from squareon.io.tables import RowError, TableReader

_GZIP_SIGNATURE, _PARQUET_SIGNATURE = b"\x1f\x8b", b"PAR1"


def read_reports(path: str | os.PathLike[str]) -> Iterator[Report]:
    """The records of a results file of any release, identified by content. Raises `TableError`."""
    with open(path, "rb") as file:
        yield from parse_results_file(file, path)


def parse_results_file(file: io.BufferedReader, name: object) -> Iterator[Report]:
    if is_parquet(file):
        yield from import_parquet().read_parquet(file, name)
    else:
        with open_text(file, name) as lines:
            yield from parse_reports(lines, name)


def is_parquet(file: io.BufferedReader) -> bool:
    return file.peek(4).startswith(_PARQUET_SIGNATURE)


def decode_lines(file: Any, encoding: str = "utf-8-sig") -> TextIO:
    """The binary `file` as text, with its own line ends. Invalid bytes become surrogates."""
    return io.TextIOWrapper(file, encoding, "surrogateescape", newline="")


@contextmanager
def open_text(
    file: io.BufferedReader, name: object, encoding: str = "utf-8-sig"
) -> Iterator[TextIO]:
    """Yield the lines of a plain or gzip file. Raises `TableError`."""
    is_gzip = file.peek(2).startswith(_GZIP_SIGNATURE)
    try:
        with decode_lines(gzip.GzipFile(fileobj=file) if is_gzip else file, encoding) as text:
            yield text
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise TableError(f"{name} is a damaged or truncated gzip file ({error})") from error


def import_parquet() -> Any:
    """Return `squareon.batch.parquet`, or raise the line that installs its extra."""
    try:
        from squareon.batch import parquet
    except ModuleNotFoundError as error:
        message = "Parquet needs the 'parquet' extra: pip install \".[parquet]\""
        raise SquareonError(message) from error
    return parquet


def parse_reports(lines: Iterable[str], name: object) -> Iterator[Report]:
    """Parse JSON lines or CSV. `name` starts each error message."""
    lines = iter(lines)
    for blank_count, first_line in enumerate(lines):
        if first_line.strip():
            lines = itertools.chain(itertools.repeat("\n", blank_count), [first_line], lines)
            is_json = first_line.lstrip().startswith("{")
            return parse_json_lines(lines, name) if is_json else _parse_csv(lines, name)
    return iter(())


def parse_json_lines(
    lines: Iterable[str], name: object, first_line_number: int = 1
) -> Iterator[Report]:
    for line_number, line in enumerate(lines, first_line_number):
        if not line.isspace():
            try:
                yield decode_json(line)
            except RecordError as error:
                hint = "; if the run was interrupted, finish it with --resume"
                raise RowError(
                    f"{name}, line {line_number}: not a squareon record ({error})"
                    + hint * (not line.endswith("\n"))
                ) from error


def _parse_csv(lines: Iterator[str], name: object) -> Iterator[Report]:
    table = TableReader(lines, RELEASED_COLUMNS, name=name)
    if missing_columns := [column for column in RELEASED_COLUMNS if column not in table]:
        raise table.create_error(
            f"not a squareon record (no column {missing_columns[0]!r}): "
            "expected the JSON lines or the CSV of `squareon check`"
        )
    parse = CsvRecordParser(table).parse
    try:
        yield from map(parse, table)
    except RecordError as error:
        raise table.create_error(f"not a squareon record ({error})") from error

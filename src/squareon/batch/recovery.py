"""Prepares the results of an interrupted run for appending."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from squareon.batch.formats import Format
from squareon.batch.results_file import parse_reports
from squareon.core.errors import TableError
from squareon.core.results import Report
from squareon.io.records import SETTINGS_COLUMNS, flatten_report
from squareon.io.tables import RowError

_LINE_ENDS = "\n", "\r"


class _CountingLines:
    """A text file's lines, and the byte offset up to which they have been read."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.offset = 0
        self.last_line = "\n"

    def __iter__(self) -> Iterator[str]:
        for line in self._file:
            self.offset += len(line.encode(errors="surrogateescape"))
            self.last_line = line
            yield line.removeprefix("\ufeff")


def recover_reports(path: Path, output_format: Format, expected: Report) -> Iterator[Report]:
    """Yield the complete records in `path`, then remove a partly written last one.

    Raises `TableError`, and leaves the file unchanged, unless all have the settings of `expected`.
    """
    is_csv, size = output_format is Format.CSV, path.stat().st_size
    prefix = output_format.format_header().rstrip() if is_csv else '{"file":'
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
        first_line = file.readline(len(prefix) + 3)
        start = first_line.removeprefix("\ufeff")
        complete_size, terminator = 0, ""
        if is_csv and start.rstrip("\r\n") == prefix != start:
            complete_size, terminator = len(first_line.encode()), first_line[-1]
        elif prefix.startswith(start) or "\ufeff".encode().startswith(os.fsencode(first_line)):
            os.truncate(path, 0)  # it ends within its first bytes
            return
        elif is_csv or not start.startswith(prefix):
            raise TableError(
                f"cannot resume {path}: it is not this version of squareon's {output_format} "
                "output, or another program has changed its columns"
            )
        file.seek(0)
        lines = _CountingLines(file)
        try:
            for report in parse_reports(lines, path):
                if is_csv and not lines.last_line.endswith(_LINE_ENDS):
                    break  # its last cell may be incomplete
                _validate_same_settings(report, expected, path)
                complete_size, terminator = lines.offset, lines.last_line[-1]
                yield report
        except RowError as error:
            has_open_quote = isinstance(error.__cause__, csv.Error)
            if lines.offset < size or (lines.last_line.endswith(_LINE_ENDS) and not has_open_quote):
                raise
    if complete_size < size:
        os.truncate(path, complete_size)
    if complete_size and terminator != "\n":
        with path.open("ab") as binary_file:
            binary_file.write(b"\n")


def _validate_same_settings(report: Report, expected: Report, path: Path) -> None:
    if all(getattr(report, f) == getattr(expected, f) for f in ("method", "version", "settings")):
        return
    row, expected_row = flatten_report(report), flatten_report(expected)
    for column in ("method", "version", *SETTINGS_COLUMNS):
        if row[column] != expected_row[column]:
            raise TableError(
                f"cannot resume {path}: its {column} is {row[column]}, "
                f"and this run's is {expected_row[column]}"
            )

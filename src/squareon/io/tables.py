"""The streaming CSV reader for every input table, in the dialects that spreadsheets save."""

import csv
import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TextIO

from squareon.core.errors import TableError

MAX_TITLE_LINES = 50
SEPARATORS = ",;\t|"
ENCODING_MESSAGE = "not UTF-8 text: save it as 'CSV UTF-8'"


class RowError(TableError):
    """A row is malformed. `__cause__` is a `csv.Error` if its quoting is."""


def open_table(path: str | os.PathLike[str]) -> TextIO:
    """Open UTF-8 text, with or without a BOM, and with LF, CRLF or CR line ends.

    Invalid bytes become surrogates, as in the file names that `os` returns.
    """
    return Path(path).open(encoding="utf-8-sig", errors="surrogateescape", newline="")


def has_invalid_bytes(text: str) -> bool:
    """Whether `text`, read through `open_table`, was not valid UTF-8."""
    return re.search("[\udc80-\udcff]", text) is not None


def normalize_column_name(name: str) -> str:
    """The key by which column names match: letter case, spaces and punctuation are ignored."""
    return re.sub(r"[\W_]", "", name.casefold()) or name


class TableReader:
    """Iterates once over a CSV table's rows: lists of unstripped cells, as long as `header`.

    The header is the first line, of the first `MAX_TITLE_LINES`, that has the most of
    `expected_columns`; no line is read ahead if it has them all. Blank rows and repeated headers
    are skipped. A malformed row raises `RowError`. `lenient` is for tables that users type: it
    pads a row that has too few cells, and ignores spaces after a separator.
    `name` starts each error message, and `line_number` is the first line of the current row.
    """

    def __init__(
        self,
        lines: Iterable[str],
        expected_columns: Collection[str],
        *,
        name: object,
        lenient: bool = False,
    ) -> None:
        self.name = name
        self._lenient = lenient
        lines = iter(lines)
        head, index, self.separator = _detect_header(lines, expected_columns)
        header_line = head[index] if head else ""
        self.header = _split_header(header_line, self.separator)
        self.line_number = self._header_line_number = index + 1
        if "\0" in header_line:
            raise self.create_error(ENCODING_MESSAGE)
        self._keys = [normalize_column_name(column) for column in self.header]
        self._min_cell_count = max((i for i, key in enumerate(self._keys, 1) if key), default=0)
        self._reader = csv.reader(
            itertools.chain(head[index + 1 :], lines),
            delimiter=self.separator,
            # Elsewhere a leading space can be part of a file name.
            skipinitialspace=lenient or f"{self.separator} " in header_line,
            strict=True,
        )

    def __contains__(self, column: str) -> bool:
        return normalize_column_name(column) in self._keys

    def __iter__(self) -> Iterator[list[str]]:
        reader, width, last_name = self._reader, len(self.header), "".join(self.header[-1:])
        first_line_number = self.line_number = self._header_line_number + 1
        try:
            for cells in reader:
                if len(cells) == width > 0 and cells[0].strip() and cells[-1].strip() != last_name:
                    yield cells
                elif self._is_data_row(cells):
                    yield self._fit_to_header(cells)
                self.line_number = first_line_number + reader.line_num
        except csv.Error as error:
            is_unclosed = "end of data" in str(error)
            cause = "a quotation mark is never closed" if is_unclosed else f"invalid CSV: {error}"
            raise self.create_error(cause) from error

    def get_column_index(self, column: str) -> int:
        """Raises `TableError` unless exactly one column has this name."""
        key = normalize_column_name(column)
        if (count := self._keys.count(key)) == 1:
            return self._keys.index(key)
        if has_invalid_bytes("".join(self.header)):
            raise self.create_error(ENCODING_MESSAGE)
        raise TableError(
            f"{self.name} has {count or 'no'} columns named {column!r}; "
            f"its header has {', '.join(map(repr, self.header)) or 'none'}"
        )

    def create_error(self, cause: str, line_number: int | None = None) -> RowError:
        """An error that names the table and `line_number`, by default the current row's."""
        return RowError(f"{self.name}, line {line_number or self.line_number}: {cause}")

    def _is_data_row(self, cells: list[str]) -> bool:
        texts = [cell.strip("\ufeff \t\xa0") for cell in cells]  # concatenated files keep BOMs
        return any(texts) and texts != self.header

    def _fit_to_header(self, cells: list[str]) -> list[str]:
        width = len(self.header)
        if any(map(str.strip, cells[width:])):
            raise self.create_error(f"more cells than names: is a {self.separator!r} unquoted?")
        if len(cells) < self._min_cell_count and not self._lenient:
            raise self.create_error(f"{len(cells)} cells under {self._min_cell_count} columns")
        return cells[:width] + [""] * (width - len(cells))


def _split_header(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit()].rstrip("\r\n")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _detect_header(
    lines: Iterator[str], expected_columns: Collection[str]
) -> tuple[list[str], int, str]:
    """The lines consumed, the header's index among them, and its separator."""
    keys = set(map(normalize_column_name, expected_columns))
    head: list[str] = []
    best_score, best_index, best_separator = (0, 0), 0, SEPARATORS[0]
    for index, line in enumerate(itertools.islice(lines, MAX_TITLE_LINES)):
        head.append(line)
        for separator in SEPARATORS:
            names = list(filter(None, _split_header(line, separator)))
            score = len(keys.intersection(map(normalize_column_name, names))), len(names)
            if score > best_score:
                best_score, best_index, best_separator = score, index, separator
        if keys and best_score[0] == len(keys):
            break
    return head, best_index, best_separator

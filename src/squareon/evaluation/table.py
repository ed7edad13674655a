"""Typed columns of a CSV table, OFIQ's layout included. Each error names its line."""

import math
import re
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from squareon.core.errors import TableError
from squareon.evaluation.arrays import Floats
from squareon.io.cells import unescape_cell
from squareon.io.tables import (
    ENCODING_MESSAGE,
    TableReader,
    has_invalid_bytes,
    normalize_column_name,
    open_table,
)

_MISSING_VALUES = frozenset(["", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null"])
_TOTALS = [prefix + word for prefix in ("", "grand ", "sub") for word in ("total", "totals")]
_SUMMARY_TITLES = frozenset(
    word + colon for word in (*_TOTALS, "sum", "average", "mean", "median") for colon in ("", ":")
)
_THOUSANDS = re.compile(r"[-−+]?[1-9]\d{0,2},\d{3}")
_NUMBER_TRANSLATION = str.maketrans(
    {",": ".", "．": ".", "−": "-", "－": "-", "°": None, "%": None}
)
_OFIQ_FAILURE = -1


class Table:
    """Holds those of `columns` that the table has, and OFIQ's `NAME.scalar` columns.

    OFIQ's `Filename` is an alias of `file`, and its `NAME.native` of `NAME`. Raises `TableError`.
    """

    def __init__(self, path: Path, columns: Collection[str]) -> None:
        self.path = path
        aliases = [alias for column in columns for alias in _list_aliases(column)]
        with open_table(path) as file:
            self._reader = reader = TableReader(file, aliases, name=path, lenient=True)
            self.scalar_columns = [c for c in reader.header if c.lower().endswith(".scalar")]
            keys = set(map(normalize_column_name, [*aliases, *self.scalar_columns]))
            self._cells: dict[int, list[str]] = {
                index: []
                for index, name in enumerate(reader.header)
                if normalize_column_name(name) in keys
            }
            self.line_numbers: list[int] = []
            appenders = [(index, cells.append) for index, cells in self._cells.items()]
            for row in reader:
                first = row[0].strip() or next(filter(None, map(str.strip, row)), "")
                if first.lower() in _SUMMARY_TITLES:
                    raise reader.create_error(f"the row {first!r} summarizes the others: delete it")
                self.line_numbers.append(reader.line_number)
                for index, append in appenders:
                    append(row[index].strip())
        if not self.line_numbers:
            raise TableError(f"{path} has no rows under its header")

    def __contains__(self, column: str) -> bool:
        return self._resolve_alias(column) in self._reader

    def create_error(self, row_index: int, cause: str) -> TableError:
        return self._reader.create_error(cause, self.line_numbers[row_index])

    def get_file_names(self, column: str = "file", *, required: bool = False) -> list[str]:
        """A column that may hold bytes that are not UTF-8. If `required`, no cell may be empty."""
        names = list(map(unescape_cell, self._get_cells(column)))
        if required and "" in names:
            raise self.create_error(names.index(""), f"{column!r} is empty")
        return names

    def get_texts(self, column: str) -> list[str]:
        texts = self.get_file_names(column)
        if has_invalid_bytes("".join(texts)):
            raise self.create_error([*map(has_invalid_bytes, texts)].index(True), ENCODING_MESSAGE)
        return texts

    def get_numbers(
        self,
        column: str,
        low: float = -math.inf,
        high: float = math.inf,
        *,
        words: Mapping[str, float] | None = None,
        hint: str = "",
    ) -> Floats:
        """NaN for a missing value. A comma is a decimal mark, and 80% is 0.8.

        `words` maps lowercase cells to numbers. `hint` ends the message for an invalid cell.
        """
        cells, words = self._get_cells(column), words or {}
        if high >= 1000:
            self._reject_thousands_separators(cells)
        numbers = np.array([_parse_number(cell, words) for cell in cells], float)
        is_valid = np.isfinite(numbers) & (low <= numbers) & (numbers <= high)
        for index in np.flatnonzero(~is_valid).tolist():
            if (cell := cells[index]).lower() not in _MISSING_VALUES:
                bounds = f" from {low:g} to {high:g}" if math.isfinite(high) else ""
                cause = f"{column!r} must be a number{bounds}, not {cell!r}{hint}"
                raise self.create_error(index, cause)
        return numbers

    def find_scalar_column(self, column: str) -> str | None:
        """The `NAME.scalar` column of the OFIQ measure that `column` belongs to."""
        name = re.sub("(native|scalar)$", "", normalize_column_name(column))
        matches = (c for c in self.scalar_columns if normalize_column_name(c) == f"{name}scalar")
        return next(matches, None)

    def find_ofiq_failures(self, column: str) -> list[int]:
        """The indices of the rows in which OFIQ failed to measure `column`."""
        if not (scalar_column := self.find_scalar_column(column)):
            return []
        scalars = self.get_numbers(scalar_column, _OFIQ_FAILURE, 100)
        return np.flatnonzero(scalars == _OFIQ_FAILURE).tolist()

    def _resolve_alias(self, column: str) -> str:
        return next((alias for alias in _list_aliases(column) if alias in self._reader), column)

    def _get_cells(self, column: str) -> list[str]:
        return self._cells[self._reader.get_column_index(self._resolve_alias(column))]

    def _reject_thousands_separators(self, cells: list[str]) -> None:
        """1,234 has a decimal comma only if another cell, such as 0,5, shows that."""
        with_comma = [cell for cell in cells if "," in cell]
        if with_comma and all(map(_THOUSANDS.fullmatch, with_comma)):
            cause = f"{with_comma[0]!r} is ambiguous: use a decimal point, and no commas"
            raise self.create_error(cells.index(with_comma[0]), cause)


def _list_aliases(column: str) -> list[str]:
    if column == "file":
        return [column, "Filename"]
    return [column, f"{column}.native", re.sub(r"(?i)\.native$", "", column)]


def _parse_number(cell: str, words: Mapping[str, float]) -> float:
    try:
        return float(cell)
    except ValueError:
        text = cell.translate(_NUMBER_TRANSLATION).rstrip() + "e-2" * cell.endswith("%")
    try:
        return float(text)
    except ValueError:
        return words.get(cell.lower(), math.nan)

"""Assigns photos to groups: by the columns of a metadata table, by folder or by result file."""

import functools
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from unicodedata import normalize

from squareon.core.errors import SettingsError, TableError
from squareon.io.cells import unescape_cell
from squareon.io.file_names import split_file_name
from squareon.io.sources.names import split_portrait_name
from squareon.io.tables import ENCODING_MESSAGE, TableReader, has_invalid_bytes, open_table
from squareon.reporting.batches import PhotoId

MAX_GROUPS = 10_000
PLACEHOLDER_GROUPS = EMPTY_GROUP, UNMATCHED_GROUP = "(empty)", "(not in the table)"
_KEY_COLUMNS = "file", "filename", "path", "sha256"
_SEPARATOR = "\x1f"

# From a batch of photos and their result file, the name of each photo's group.
Grouper = Callable[[Sequence[PhotoId], Path], Sequence[str]]


def create_groupers(
    names: Sequence[str], metadata: "Metadata | None", directory_depth: int | None
) -> dict[str, Grouper]:
    """A grouper for each of `names`: a column of `metadata`, or else "folder" or "results"."""

    def group_by_directory(photos: Sequence[PhotoId], path: Path) -> list[str]:
        return ["/".join(_split_name(file)[:-1][:directory_depth]) or "." for file, _ in photos]

    groupers: dict[str, Grouper] = {}
    for name in names:
        if metadata and name in metadata.columns:
            groupers[name] = metadata.create_grouper(name)
        elif name.lower() in ("folder", "directory"):
            groupers[name] = group_by_directory
        elif name.lower() == "results":
            groupers[name] = lambda photos, path: [str(path)] * len(photos)
        elif metadata:
            metadata.reader.get_column_index(name)  # raises, and lists the header
        else:
            raise SettingsError(
                f"without --metadata, --group-by must be 'folder' or 'results', got {name!r}"
            )
    return groupers


class Metadata:
    """Those of `columns` that a CSV table has, indexed by file name or SHA-256 in `database`.

    Either the table's name or the record's may lack leading directories. Raises `TableError`.
    """

    def __init__(self, path: Path, columns: Sequence[str], database: sqlite3.Connection) -> None:
        self._cursor = database.execute(
            "create table metadata (key primary key, groups, line, conflict) without rowid"
        )
        self._depths: set[int] = set()
        self._batch: tuple[Sequence[PhotoId], list[list[str]]] = (), []
        with open_table(path) as file:
            self.reader = TableReader(file, [*_KEY_COLUMNS, *columns], name=path, lenient=True)
            self.columns = [column for column in columns if column in self.reader]
            self._key_column = next((c for c in _KEY_COLUMNS if c in self.reader), "file")
            self._cursor.executemany(
                "insert into metadata values (?, ?, ?, null) on conflict do update"
                " set conflict = excluded.line where groups != excluded.groups",
                self._parse_rows(),
            )
        query = "select line, conflict from metadata where conflict order by conflict"
        for line, conflict in self._cursor.execute(query):
            names = " or ".join(self.columns)
            cause = f"line {line} has the same {self._key_column}, with another {names}"
            raise self.reader.create_error(cause, conflict)

    def create_grouper(self, column: str) -> Grouper:
        index = self.columns.index(column)

        def group_by_column(photos: Sequence[PhotoId], _: Path) -> list[str]:
            if self._batch[0] is not photos:  # one lookup serves every column
                self._batch = photos, list(map(self._find_groups, photos))
            return [groups[index] if groups else UNMATCHED_GROUP for groups in self._batch[1]]

        return group_by_column

    def _parse_rows(self) -> Iterator[tuple[bytes, str, int]]:
        reader = self.reader
        key_index, *indices = map(reader.get_column_index, [self._key_column, *self.columns])
        spellings: dict[tuple[int, str], str] = {}

        @functools.lru_cache(MAX_GROUPS)
        def parse_group(index: int, cell: str) -> str:
            """Letter case, spacing and Unicode form do not split a group."""
            if has_invalid_bytes(cell):
                raise reader.create_error(ENCODING_MESSAGE)
            if len(spellings) > MAX_GROUPS * len(indices):
                raise reader.create_error(
                    f"{reader.header[index]!r} has over {MAX_GROUPS:,} values"
                )
            text = " ".join(unescape_cell(cell).split()) or EMPTY_GROUP
            return spellings.setdefault((index, normalize("NFKC", text).casefold()), text)

        for cells in reader:
            key = unescape_cell(cells[key_index].strip())
            if parts := split_file_name(key.lower() if self._key_column == "sha256" else key):
                self._depths.add(len(parts))
                groups = _SEPARATOR.join([parse_group(i, cells[i]) for i in indices])
                yield _encode_key(parts), groups, reader.line_number

    def _find_groups(self, photo: PhotoId) -> list[str]:
        """Empty if no row matches. The row with the longest name wins."""
        file, sha256 = photo
        parts = (sha256 or "",) if self._key_column == "sha256" else _split_name(file)
        query = "select groups from metadata where key = ?"
        for depth in sorted(self._depths, reverse=True):
            if row := self._cursor.execute(query, [_encode_key(parts[-depth:])]).fetchone():
                return str(row[0]).split(_SEPARATOR)
        key = _encode_key(parts)
        query = "select distinct groups from metadata where key between ? and ? limit 2"
        rows = self._cursor.execute(query, [key, key + b"\xff"]).fetchall()
        if len(rows) > 1:
            raise TableError(f"{file!r} could be any of several rows in {self.reader.name}")
        return str(rows[0][0]).split(_SEPARATOR) if rows else []


def _split_name(file: str) -> tuple[str, ...]:
    """The portraits in one document share its name."""
    return split_file_name(split_portrait_name(file)[1])


def _encode_key(parts: tuple[str, ...]) -> bytes:
    """Reversed, so that the paths with a common ending are adjacent in the index."""
    return ("/".join(parts[::-1]) + "/").encode(errors="surrogatepass")

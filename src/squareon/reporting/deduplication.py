"""Detects repeated records in flat memory."""

import functools
import os
import sqlite3

from squareon.reporting.batches import PhotoId


def open_temporary_database() -> sqlite3.Connection:
    """A database that spills to an unnamed file beyond 32 MB, and vanishes when it is closed."""
    database = sqlite3.connect("")
    database.executescript("pragma cache_size = -32000; pragma journal_mode = off")
    return database


class PhotoSet:
    """Identifies a photo by 64-bit hashes of its absolute directory, its name and its content."""

    def __init__(self, database: sqlite3.Connection) -> None:
        # The directory comes first in the key, so that consecutive records share pages.
        self._cursor = database.execute(
            "create table photos (directory, name, content, primary key (directory, name, content))"
            " without rowid"
        )
        self._resolve_directory = functools.lru_cache(os.path.abspath)

    def add(self, photo: PhotoId, is_error: bool) -> bool:
        """Whether the photo is new. A file that could not be read matches by its path alone."""
        file, sha256 = photo
        directory, separator, name = file.rpartition(os.sep)
        directory = self._resolve_directory(directory + separator)
        key = hash(directory), hash(name), hash(sha256 or os.urandom(8))
        query = "select 1 from photos where directory = ? and name = ?"
        if is_error and not sha256 and self._cursor.execute(query, key[:2]).fetchone():
            return False
        self._cursor.execute("insert or ignore into photos values (?, ?, ?)", key)
        return self._cursor.rowcount == 1

    def count_copies(self) -> int:
        """The number of photos that have the same bytes as an earlier one."""
        query = "select total(n - 1) from (select count(*) as n from photos group by content)"
        return int(self._cursor.execute(query).fetchone()[0])

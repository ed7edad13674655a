"""Picklable references to bytes: in a file, in a range of a file, or in memory."""

import io
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, BinaryIO

from squareon.core.errors import ErrorCode, UnreadableImageError
from squareon.io.images import MAX_BYTES, validate_byte_count
from squareon.io.sources import storage

USUAL_FILE_BYTES = 1_000_000
HEADER_BYTES = 512  # enough to identify every format


class Blob(ABC):
    """Every method raises `UnreadableImageError`."""

    @property
    def is_remote(self) -> bool:
        return False

    @property
    def buffered_bytes(self) -> int:
        """An estimate of what it occupies in a queue: bytes that it carries, or a download."""
        return 0

    @abstractmethod
    def read(self) -> bytes:
        """Return all bytes, if there are from 1 to `MAX_BYTES`."""

    def read_range(self, offset: int, length: int) -> bytes:
        """Return `length` bytes from `offset`, or fewer at the end."""
        return self.read()[offset : offset + length]

    def make_seekable(self) -> "StoredBlob | MemoryBlob":
        """Return the same bytes with random access, loading them if that is the only way."""
        return MemoryBlob(self.read())


@dataclass(frozen=True, slots=True)
class MemoryBlob(Blob):
    content: bytes

    @property
    def buffered_bytes(self) -> int:
        return len(self.content)

    def read(self) -> bytes:
        validate_byte_count(len(self.content))
        return self.content

    def read_range(self, offset: int, length: int) -> bytes:
        return self.content[offset : offset + length]

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content)

    def slice(self, offset: int, length: int) -> "MemoryBlob":
        return MemoryBlob(self.read_range(offset, length))


@dataclass(frozen=True, slots=True)
class StoredBlob(Blob):
    """An absolute path or a URL: all of it, or with `offset`, `byte_count` bytes from there."""

    location: str
    byte_count: int | None = None
    offset: int | None = None

    @property
    def is_remote(self) -> bool:
        return storage.is_url(self.location)

    @property
    def buffered_bytes(self) -> int:
        return (self.byte_count or USUAL_FILE_BYTES) if self.is_remote else 0

    def read(self) -> bytes:
        if (byte_count := self._get_byte_count()) is not None:
            validate_byte_count(byte_count)
        content = self.read_range(0, MAX_BYTES + 1)
        if self.offset is not None and len(content) != byte_count:
            raise UnreadableImageError("the member is truncated", ErrorCode.DAMAGED_ARCHIVE)
        validate_byte_count(len(content))
        return content

    def read_range(self, offset: int, length: int) -> bytes:
        if self.offset is not None or self.byte_count == 0:
            length = min(length, (self.byte_count or 0) - offset)
        if length <= 0:
            return b""
        return storage.read_range(self.location, (self.offset or 0) + offset, length)

    def make_seekable(self) -> "StoredBlob":
        return self

    def open(self) -> BinaryIO:
        byte_count = self._get_byte_count()
        if byte_count is None:
            return io.BytesIO(self.read())
        return io.BufferedReader(
            _FileRange(storage.open_file(self.location), self.offset or 0, byte_count)
        )

    def slice(self, offset: int, length: int) -> "StoredBlob":
        return StoredBlob(self.location, length, (self.offset or 0) + offset)

    def _get_byte_count(self) -> int | None:
        return storage.get_byte_count(self.location) if self.byte_count is None else self.byte_count


@dataclass(frozen=True, slots=True)
class UnreadableBlob(Blob):
    """Stands for bytes that are already known to be unreadable."""

    error: UnreadableImageError

    def read(self) -> bytes:
        raise self.error


class _FileRange(io.RawIOBase):
    """A range of a file as a file. Storage failures stay distinct from damage in its content."""

    def __init__(self, file: BinaryIO, offset: int, length: int) -> None:
        self._file, self._offset, self._length, self._position = file, offset, length, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._length)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if (length := min(len(buffer), self._length - self._position)) <= 0:
            return 0
        with storage.translate_read_errors():
            self._file.seek(self._offset + self._position)
            data = self._file.read(length)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()

"""Streams the members of a tar file, plain or compressed, in constant memory."""

import importlib
import lzma
import tarfile
import zlib
from collections.abc import Iterator
from typing import IO, Any, BinaryIO, cast

from squareon.core.errors import UnreadableImageError
from squareon.io.images import validate_byte_count
from squareon.io.portraits import has_portraits
from squareon.io.sources.archive import (
    ExpansionBudget,
    Member,
    create_damage_error,
    identify_archive_format,
)
from squareon.io.sources.blobs import (
    HEADER_BYTES,
    Blob,
    MemoryBlob,
    StoredBlob,
    UnreadableBlob,
)

MAX_EXTENDED_HEADER_BYTES = 1_000_000
_EXTENDED_HEADER_TYPES = b"x", b"X", b"g", b"L", b"K"
_SKIP_BYTES = 1_000_000


class _TarStream:
    """A forward-only file for `tarfile`, which charges what it decompresses to a budget."""

    def __init__(self, file: IO[bytes], budget: ExpansionBudget, *, is_seekable: bool) -> None:
        self._file, self._budget, self._is_seekable = file, budget, is_seekable
        self._position = 0

    def read(self, length: int) -> bytes:
        data = self._file.read(length)
        self._budget.consume(len(data))
        self._position += len(data)
        return data

    def seek(self, position: int) -> int:
        if position < self._position:
            raise tarfile.ReadError("a member has a negative length")
        if self._is_seekable:
            self._position = self._file.seek(position)
        while self._position < position and self.read(min(position - self._position, _SKIP_BYTES)):
            pass
        return self._position

    def tell(self) -> int:
        return self._position


def iterate_tar_members(
    file: BinaryIO,
    archive_format: str,
    budget: ExpansionBudget,
    archive: StoredBlob | MemoryBlob | None = None,
) -> Iterator[Member]:
    """Yield the files. After them, raise `UnreadableImageError` if the archive is damaged.

    A member is a range of `archive`, if that is given and not compressed, or carries its bytes.
    """
    if archive_format != "tar":
        archive, file = None, importlib.import_module(archive_format).open(file)
    stream = _TarStream(file, budget, is_seekable=archive is not None)
    has_damaged_header = has_end_marker = False

    class ObservedTarInfo(tarfile.TarInfo):
        """`tarfile` silently stops at, or skips, a damaged header and a missing end marker."""

        @classmethod
        def fromtarfile(cls, tar: tarfile.TarFile) -> Any:
            nonlocal has_damaged_header, has_end_marker
            try:
                info = super().fromtarfile(tar)
            except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
                has_end_marker = True
                raise
            except tarfile.InvalidHeaderError:  # type: ignore[attr-defined]
                has_damaged_header, tar.offset = True, stream.tell() - tarfile.BLOCKSIZE
                raise
            has_end_marker = False
            return info

        def _proc_member(self, tar: tarfile.TarFile) -> Any:  # the hook that tarfile names
            if self.type in _EXTENDED_HEADER_TYPES and self.size > MAX_EXTENDED_HEADER_BYTES:
                raise tarfile.InvalidHeaderError("too long")  # type: ignore[attr-defined]
            return super()._proc_member(tar)  # type: ignore[misc]

    try:
        tar = tarfile.TarFile(
            fileobj=cast(Any, stream), tarinfo=ObservedTarInfo, ignore_zeros=True, encoding="utf-8"
        )
        while info := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]
            budget.count_member()
            if info.isdir():
                continue
            if not info.isreg() or info.issparse():
                yield Member(info.name, None)
            elif archive:
                yield Member(info.name, archive.slice(info.offset_data, info.size))
            else:
                yield Member(info.name, _read_member(stream, info.size))
    except (
        tarfile.TarError,
        zlib.error,
        lzma.LZMAError,
        OSError,
        EOFError,
        ValueError,
        OverflowError,
        RecursionError,
    ) as error:
        raise create_damage_error(str(error)) from error
    if has_damaged_header:
        raise create_damage_error("some tar headers are unreadable, or it is no tar file")
    if not has_end_marker:
        raise create_damage_error("it is truncated")


def _read_member(stream: _TarStream, byte_count: int) -> Blob:
    header = stream.read(min(byte_count, HEADER_BYTES))
    if not (has_portraits(header) or identify_archive_format(header)):
        return MemoryBlob(header)  # enough to skip it, or to name its fault
    try:
        validate_byte_count(byte_count)
    except UnreadableImageError as error:
        return UnreadableBlob(error)
    content = header + stream.read(byte_count - len(header))
    if len(content) < byte_count:
        raise EOFError("it is truncated")
    return MemoryBlob(content)

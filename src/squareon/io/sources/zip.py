"""Streams the central directory of a zip file, and reads one member.

`zipfile` holds the whole directory in memory, in every process that reads a member, and does not
bound the output of bzip2 and LZMA. The layout is that of PKWARE's APPNOTE, section 4.3.
"""

import bz2
import io
import lzma
import stat
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import BinaryIO

from squareon.core.errors import ErrorCode, UnreadableImageError
from squareon.io.images import MAX_BYTES, validate_byte_count
from squareon.io.sources.archive import ExpansionBudget, Member, create_damage_error
from squareon.io.sources.blobs import (
    Blob,
    MemoryBlob,
    StoredBlob,
)

_LOCAL_SIGNATURE, _ENTRY_SIGNATURE = b"PK\3\4", b"PK\1\2"
_END_SIGNATURE, _END64_SIGNATURE = b"PK\5\6", b"PK\6\6"
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_ENTRY = struct.Struct("<4xHH4xIIIHHH4xII")  # after the signature
_END = struct.Struct("<12xII2x")
_END64 = struct.Struct("<40xQQ20x")  # with its locator
_MAX_COMMENT_BYTES = 0xFFFF
_USUAL_HEADER_BYTES = 1024
_MAX_BLOCK_BYTES = 1_000_000  # bzip2 emits nothing before the end of a block
_ZIP64_FIELD_ID, _ZIP64_PLACEHOLDER = 1, 0xFFFFFFFF
_ENCRYPTED_FLAG = 1
_STORED, _DEFLATE, _BZIP2, _LZMA = 0, 8, 12, 14


@dataclass(frozen=True, slots=True)
class ZipMemberBlob(Blob):
    archive: StoredBlob | MemoryBlob
    header_offset: int
    compressed_byte_count: int
    byte_count: int
    method: int
    flags: int
    crc: int

    @property
    def is_remote(self) -> bool:
        return self.archive.is_remote

    @property
    def buffered_bytes(self) -> int:
        return self.byte_count if self.is_remote or isinstance(self.archive, MemoryBlob) else 0

    def read(self) -> bytes:
        validate_byte_count(self.byte_count)
        content = self._decompress(self.byte_count, 2 * MAX_BYTES)
        if len(content) != self.byte_count or zlib.crc32(content) != self.crc:
            raise create_damage_error("the member has a wrong length or checksum")
        return content

    def read_range(self, offset: int, length: int) -> bytes:
        if not self.byte_count:
            return b""
        end = min(offset + length, self.byte_count)
        return self._decompress(end, end + _MAX_BLOCK_BYTES)[offset:]

    def make_seekable(self) -> StoredBlob | MemoryBlob:
        if self.method != _STORED or self.flags & _ENCRYPTED_FLAG:
            return MemoryBlob(self.read())
        header = self.archive.read_range(self.header_offset, _LOCAL_HEADER.size)
        return self.archive.slice(self.header_offset + _get_header_length(header), self.byte_count)

    def _decompress(self, max_output: int, max_input: int) -> bytes:
        if self.flags & _ENCRYPTED_FLAG:
            raise UnreadableImageError("the member is encrypted", ErrorCode.UNSUPPORTED_FORMAT)
        length = min(self.compressed_byte_count, max_input)
        data = self.archive.read_range(self.header_offset, _USUAL_HEADER_BYTES + length)
        if (start := _get_header_length(data)) > _USUAL_HEADER_BYTES:
            data = self.archive.read_range(self.header_offset, start + length)
        data = data[start : start + length]
        try:
            if self.method == _STORED:
                return data[:max_output]
            if self.method == _DEFLATE:
                return zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, max_output)
            if self.method == _BZIP2:
                return bz2.BZ2Decompressor().decompress(data, max_output)
            if self.method == _LZMA:  # as an .lzma file: properties, "unknown length", data
                stream = data[4:9] + b"\xff" * 8 + data[9:]
                decompressor = lzma.LZMADecompressor(lzma.FORMAT_ALONE, 4 * MAX_BYTES)
                return decompressor.decompress(stream, max_output)
        except (zlib.error, lzma.LZMAError, OSError) as error:
            raise create_damage_error(f"cannot decompress the member: {error}") from error
        message = f"the member's zip compression method {self.method} is not supported"
        raise UnreadableImageError(message, ErrorCode.UNSUPPORTED_FORMAT)


def iterate_zip_members(
    file: BinaryIO, budget: ExpansionBudget, archive: StoredBlob | MemoryBlob
) -> Iterator[Member]:
    """Yield the members of `archive`, open as `file`. Then raise if an entry was damaged."""
    start, end, prefix_length = _locate_directory(file)
    file.seek(start)
    is_damaged, signature = False, file.read(4)
    while file.tell() + _ENTRY.size <= end:
        if signature != _ENTRY_SIGNATURE:  # search for the next entry
            is_damaged, signature = True, signature[1:] + file.read(1)
            budget.consume(64)
            continue
        path, mode, blob = _read_entry(file, archive, prefix_length)
        signature = file.read(4)
        budget.count_member()
        if path.endswith("/"):
            continue
        budget.consume(min(max(blob.byte_count, blob.compressed_byte_count), MAX_BYTES))
        if isinstance(archive, MemoryBlob):
            blob = _detach_member(blob)
        yield Member(path, None if stat.S_ISLNK(mode) else blob)
    if is_damaged or file.tell() != end + 4:
        raise create_damage_error("some entries of its directory are unreadable")


def _detach_member(blob: ZipMemberBlob) -> ZipMemberBlob:
    """Return a member of an archive in memory that carries its own bytes, and no others."""
    header_length = 0
    with suppress(UnreadableImageError):  # raised again when the member is read
        header = blob.archive.read_range(blob.header_offset, _LOCAL_HEADER.size)
        header_length = _get_header_length(header)
    data = blob.archive.slice(blob.header_offset, header_length + blob.compressed_byte_count)
    return replace(blob, archive=data, header_offset=0)


def _locate_directory(file: BinaryIO) -> tuple[int, int, int]:
    """Return the directory's start and end offsets, and the length of any data before the zip."""
    tail_length = _END64.size + _END.size + _MAX_COMMENT_BYTES
    tail_offset = file.seek(max(0, file.seek(0, io.SEEK_END) - tail_length))
    tail = file.read()
    if (end := tail.rfind(_END_SIGNATURE, 0, len(tail) - _END.size + 4)) < 0:
        raise create_damage_error("it has no zip directory, so it may be truncated")
    length, offset = _END.unpack_from(tail, end)
    if end >= _END64.size and tail.startswith(_END64_SIGNATURE, end - _END64.size):
        end -= _END64.size
        length, offset = _END64.unpack_from(tail, end)
    start = tail_offset + end - length
    if start < offset:
        raise create_damage_error("its zip directory lies outside the file")
    if start > offset and (file.seek(0), file.read(4)) == (0, _LOCAL_SIGNATURE):
        raise create_damage_error("it is truncated, and ends in a zip file that it contains")
    return start, start + length, start - offset


def _read_entry(
    file: BinaryIO, archive: StoredBlob | MemoryBlob, prefix_length: int
) -> tuple[str, int, ZipMemberBlob]:
    """Return the path, the Unix mode and the content of the directory entry at the position."""
    flags, method, crc, compressed, size, *lengths, attributes, offset = _ENTRY.unpack(
        file.read(_ENTRY.size)
    )
    name, extra, _comment = map(file.read, lengths)
    while extra and int.from_bytes(extra[:2], "little") != _ZIP64_FIELD_ID:
        extra = extra[4 + int.from_bytes(extra[2:4], "little") :]
    zip64_values = io.BytesIO(extra[4:])
    size, compressed, offset = (
        int.from_bytes(zip64_values.read(8), "little") if value == _ZIP64_PLACEHOLDER else value
        for value in (size, compressed, offset)
    )
    try:
        path = name.decode()  # many writers use UTF-8 without setting its flag
    except UnicodeDecodeError:
        path = name.decode("cp437")
    blob = ZipMemberBlob(archive, prefix_length + offset, compressed, size, method, flags, crc)
    return path, attributes >> 16, blob


def _get_header_length(data: bytes) -> int:
    if len(data) < _LOCAL_HEADER.size or not data.startswith(_LOCAL_SIGNATURE):
        raise create_damage_error("the member's header is missing")
    _, name_length, extra_length = _LOCAL_HEADER.unpack_from(data)
    return int(_LOCAL_HEADER.size + name_length + extra_length)

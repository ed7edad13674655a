"""Reads standard input and lists of names."""

import codecs
import io
from collections.abc import Iterator
from typing import Any

from squareon.core.errors import SquareonError
from squareon.io.images import MAX_BYTES
from squareon.io.portraits import has_portraits
from squareon.io.sources.archive import identify_archive_format
from squareon.io.sources.blobs import HEADER_BYTES, MemoryBlob
from squareon.io.sources.expansion import Expander
from squareon.io.sources.source import ImageSource

STDIN_NAME = "-"
MAX_NAME_LENGTH = 32_768


def read_input_stream(stream: io.BufferedReader) -> Iterator[str | ImageSource]:
    """Yield the content of standard input: one image, an archive's members, or a list of names."""
    header = stream.read1(HEADER_BYTES)
    if len(header) < 4 or not header.endswith(b"\n"):  # a list's writer may wait for each result
        header += stream.read(HEADER_BYTES - len(header))
    stream = io.BufferedReader(_PrefixedStream(header, stream))
    expander, archive_format = Expander(lambda name: None), identify_archive_format(header)
    if has_portraits(header) or archive_format == "zip":
        content = stream.read(MAX_BYTES + 1)
        source = ImageSource(STDIN_NAME, MemoryBlob(content))
        yield from expander.expand_archive(source) if archive_format == "zip" else [source]
    elif archive_format:
        yield from expander.expand_tar_stream(STDIN_NAME, stream, archive_format)
    else:
        yield from read_name_list(stream, "standard input")


def read_name_list(stream: io.BufferedReader, list_name: str) -> Iterator[str]:
    """Yield the name on each line. The text is UTF-8, or UTF-16 as PowerShell writes it."""
    header = stream.read(2)
    is_utf16 = header in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    text = io.TextIOWrapper(
        io.BufferedReader(_PrefixedStream(header, stream)),
        "utf-16" if is_utf16 else "utf-8-sig",
        "replace" if is_utf16 else "surrogateescape",  # a file name need not be valid UTF-8
    )
    while line := text.readline(MAX_NAME_LENGTH):
        if "\0" in line or len(line) == MAX_NAME_LENGTH:
            raise SquareonError(
                f"{list_name} is not a list with a path on each line, in UTF-8 or in UTF-16 "
                "with a byte order mark"
            )
        if line.strip():
            yield line.removesuffix("\n")


class _PrefixedStream(io.RawIOBase):
    """A stream with its header put back, since a pipe cannot seek."""

    def __init__(self, header: bytes, stream: io.BufferedReader) -> None:
        self._header, self._stream = io.BytesIO(header), stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._header.readinto(buffer) or self._stream.readinto1(buffer)

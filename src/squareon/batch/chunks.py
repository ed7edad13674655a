"""Splits a results file into chunks of whole records, which processes can parse independently."""

import io
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from squareon.batch.results_file import decode_lines, open_text, parse_json_lines, parse_reports
from squareon.core.results import Report
from squareon.io.records import RELEASED_COLUMNS
from squareon.io.tables import RowError, TableReader

CHUNK_BYTES = 2_000_000
MAX_QUOTED_LINES = 1000  # in one CSV cell; beyond that, its quotation mark is never closed
_BYTE_ENCODING = "latin-1"  # finds every kind of line end, and leaves UTF-8 to the workers


class TextChunk(NamedTuple):
    """`content` follows `line_offset` lines. `csv_header` ends with the header, or is None."""

    name: str
    csv_header: list[str] | None
    line_offset: int
    content: bytes

    def parse(self) -> Iterator[Report]:
        """Raises `TableError`, with the line's number in the whole file."""
        if self.csv_header is None:
            lines = decode_lines(io.BytesIO(self.content))
            yield from parse_json_lines(lines, self.name, self.line_offset + 1)
            return
        try:
            yield from self._parse_csv(self.csv_header, 0)
        except RowError:
            list(self._parse_csv(self.csv_header, self.line_offset - len(self.csv_header)))
            raise

    def _parse_csv(self, header: list[str], blank_count: int) -> Iterator[Report]:
        lines = decode_lines(io.BytesIO(self.content))
        padding = itertools.repeat("\n", blank_count)
        return parse_reports(itertools.chain(header, padding, lines), self.name)


def split_results(file: io.BufferedReader, name: object) -> Iterator[TextChunk]:
    """The chunks of JSON lines or CSV, which may be compressed. Raises `TableError`."""
    with open_text(file, name, _BYTE_ENCODING) as text:

        def read_content() -> bytes:
            return (text.read(CHUNK_BYTES) + text.readline()).encode(_BYTE_ENCODING)

        content = read_content()
        header = _find_csv_header(content, name)
        if line_offset := len(header or ()):
            content = b"".join(content.splitlines(keepends=True)[line_offset:])
        while True:
            quote_count = content.count(b'"') if header else 0
            for _ in range(MAX_QUOTED_LINES):
                if quote_count % 2 == 0 or not (line := text.readline()):
                    break
                content += line.encode(_BYTE_ENCODING)
                quote_count += line.count('"')
            yield TextChunk(str(name), header, line_offset, content)
            line_offset += _count_lines(content)
            if not (content := read_content()):
                return


def _find_csv_header(content: bytes, name: object) -> list[str] | None:
    """The lines up to and including the header. None for JSON lines."""
    lines = list(decode_lines(io.BytesIO(content)))
    if next(filter(str.strip, lines), "{").lstrip().startswith("{"):
        return None
    return lines[: TableReader(lines, RELEASED_COLUMNS, name=name).line_number]


def _count_lines(content: bytes) -> int:
    """The number of LF, CRLF and CR line ends. `bytes.count` takes five times as long."""
    codes = np.frombuffer(content, np.uint8)
    is_end = codes == ord("\n")
    if b"\r" in content:
        is_end |= (codes == ord("\r")) & ~np.append(is_end[1:], False)
    return int(np.count_nonzero(is_end))

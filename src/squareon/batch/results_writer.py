"""Writes results: a whole file atomically, or record by record so that a run can be resumed."""

import codecs
import gzip
import itertools
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, BinaryIO, cast

from squareon.batch import results_file
from squareon.batch.formats import Format, is_compressed
from squareon.batch.job import Outcome
from squareon.batch.recovery import recover_reports
from squareon.core.errors import ErrorCode, OutputError, SquareonError
from squareon.core.results import Report
from squareon.io.outputs import is_stream, write_atomically

JOURNAL_SUFFIX = ".partial"
LINES_PER_WRITE = 256


def write_reports(path: Path | None, output_format: Format, reports: Iterable[Report]) -> None:
    """Replace `path` atomically, or write to standard output. A .gz name compresses the file."""
    with open_results_output(path) as file:
        if output_format is Format.PARQUET:
            results_file.import_parquet().write_parquet(file, reports)
        else:
            file.write(encode_header(path, output_format))
            lines = map(output_format.format_line, reports)
            while text := "".join(itertools.islice(lines, LINES_PER_WRITE)):
                file.write(encode_text(text))


def encode_text(text: str) -> bytes:
    return text.encode(errors="surrogateescape")  # a file name need not be UTF-8


def encode_header(path: Path | None, output_format: Format) -> bytes:
    """A CSV file starts with a byte order mark, without which Excel misreads UTF-8."""
    has_mark = output_format is Format.CSV and path is not None and not is_stream(path)
    return codecs.BOM_UTF8 * has_mark + encode_text(output_format.format_header())


def get_journal_path(path: Path, output_format: Format) -> Path:
    """Return the file that records are appended to: `path`, unless it is gzip or Parquet."""
    is_appendable = not (is_compressed(path) or output_format is Format.PARQUET)
    return path if is_appendable else path.with_name(path.name + JOURNAL_SUFFIX)


class ResultsWriter:
    """Appends each record at once to a journal, from which `finish` makes a gzip or Parquet file.

    Earlier results are replaced only once some input could be read, so that a mistyped path or
    an unmounted volume destroys nothing.
    """

    def __init__(self, path: Path | None, output_format: Format) -> None:
        self._path, self._format = path, output_format
        self._journal = path and get_journal_path(path, output_format)
        self._journal_format = Format.JSONL if output_format is Format.PARQUET else output_format
        self._stack = ExitStack()
        self._file: IO[bytes] | None = None
        self._is_resumed = False
        self._withheld_error: str | None = None  # of the first record, while none is readable

    def has_earlier_results(self) -> bool:
        return any(p and p.is_file() and not is_stream(p) for p in (self._path, self._journal))

    def read_earlier_reports(self, expected: Report) -> Iterator[Report]:
        """Yield the complete records, which must have the settings of `expected`; then append."""
        if not (self._path and self._journal and self.has_earlier_results()):
            return
        is_extracted = not self._journal.exists()
        if is_extracted:
            write_reports(
                self._journal, self._journal_format, results_file.read_reports(self._path)
            )
        try:
            yield from recover_reports(self._journal, self._journal_format, expected)
        except SquareonError:
            if is_extracted:
                self._journal.unlink()
            raise
        self._is_resumed = self._journal.stat().st_size > 0

    def write(self, outcome: Outcome) -> None:
        is_unreadable = outcome.report.error_code in (
            ErrorCode.UNREADABLE_FILE,
            ErrorCode.MISSING_EXTRA,
        )
        with self._translate_errors():
            if self._file is None:
                if is_unreadable and not self._is_resumed and self.has_earlier_results():
                    self._withheld_error = f"{outcome.report.file}: {outcome.report.error}"
                    self._file = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                else:
                    self._file = self._open_journal()
            elif self._withheld_error and not is_unreadable:
                withheld, self._file, self._withheld_error = self._file, self._open_journal(), None
                withheld.seek(0)
                shutil.copyfileobj(withheld, self._file)
            self._file.write(encode_text(self._journal_format.format_line(*outcome)))
            self._file.flush()

    def finish(self, update: Callable[[Iterator[Report]], Iterator[Report]] | None) -> None:
        """Complete the output. `update` rewrites the records, if given."""
        self.close()
        if self._withheld_error:
            raise SquareonError(
                f"no input could be read, so {self._path} is unchanged ({self._withheld_error})"
            )
        if not (self._path and self._journal):
            return
        if update or self._format is Format.PARQUET:
            reports = results_file.read_reports(self._journal)
            write_reports(self._path, self._format, update(reports) if update else reports)
        elif self._journal != self._path:
            with self._journal.open("rb") as journal, open_results_output(self._path) as file:
                shutil.copyfileobj(journal, file)
        if self._journal != self._path:
            self._journal.unlink()

    def close(self) -> None:
        with self._translate_errors():
            self._stack.close()

    def _open_journal(self) -> IO[bytes]:
        file: IO[bytes] = sys.stdout.buffer
        if self._journal:
            file = self._stack.enter_context(self._journal.open("ab" if self._is_resumed else "wb"))
        if not self._is_resumed:
            file.write(encode_header(self._journal, self._journal_format))
        return file

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            name = self._journal or "standard output"
            raise OutputError(f"cannot write {name}: {error.strerror}") from error


@contextmanager
def open_results_output(path: Path | None) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` atomically, compressed for .gz, or standard output."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with write_atomically(path) as file:
        if is_compressed(path):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as compressed:
                yield cast(BinaryIO, compressed)
        else:
            yield file

"""The list, beside a results file, of the files that held no portrait."""

import io
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from squareon.io.outputs import is_stream, write_atomically

SUFFIX = ".skipped.txt"


def get_skipped_path(results: str | os.PathLike[str]) -> Path:
    return Path(os.fspath(results) + SUFFIX)


def read_skipped(results: str | os.PathLike[str]) -> Iterator[str]:
    """Yield the names, with control characters escaped. No list means that none was skipped."""
    if (path := get_skipped_path(results)).is_file():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            yield from (line.removesuffix("\n") for line in file)


def write_skipped(results: Path, lines: IO[bytes]) -> None:
    """Replace the list with the content of the seekable file `lines`, or remove it if empty."""
    if is_stream(results):
        return
    if not lines.seek(0, os.SEEK_END):
        get_skipped_path(results).unlink(missing_ok=True)
        return
    lines.seek(0)
    with write_atomically(get_skipped_path(results)) as file:
        shutil.copyfileobj(lines, file)


def copy_skipped(results: Path, output: Path) -> None:
    """Give `output`, which is derived from `results`, the same list."""
    path = get_skipped_path(results)
    with path.open("rb") if path.is_file() else io.BytesIO() as lines:
        write_skipped(output, lines)

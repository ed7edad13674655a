"""Validates, locks and atomically writes output files."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from squareon.core.errors import OutputError
from squareon.io.decoding import identify_image_format
from squareon.io.images import SUFFIXES
from squareon.io.portraits import biometric

HTML_SUFFIXES = ".html", ".htm", ""


def validate_output_path(
    path: Path | None,
    *,
    overwrite: bool,
    inputs: Iterable[str | os.PathLike[str] | None] = (),
    suffixes: Collection[str] | None = None,
) -> None:
    """Raise `OutputError` unless writing `path` destroys nothing that the user wants to keep.

    Args:
        path: the output file. None, for standard output, is always valid.
        overwrite: whether an existing file may be replaced. An input never is, and an image
            only by an output that is itself an image, according to `suffixes`.
        inputs: the files that the command reads.
        suffixes: the valid lower-case suffixes, or None for any. Devices need none.
    """
    if path is None or is_stream(path):
        return
    if path.is_dir():
        raise OutputError(f"the output {path} is a directory")
    if not path.parent.is_dir():
        raise OutputError(f"the directory of the output {path} does not exist")
    if path.exists():
        if any(other and os.path.exists(other) and path.samefile(other) for other in inputs):
            raise OutputError(f"{path} is also an input")
        with path.open("rb") as file:
            header = file.read(64)
        is_image = identify_image_format(header) or biometric.is_record(header)
        if is_image and SUFFIXES.isdisjoint(suffixes or ()):
            raise OutputError(f"{path} is an image, which this output never replaces")
    if suffixes is not None and path.suffix.lower() not in suffixes:
        raise OutputError(f"the output {path} must end in {' or '.join(filter(None, suffixes))}")
    if path.exists() and not overwrite:
        raise OutputError(f"{path} exists: choose another name, or add --overwrite")


def validate_distinct_outputs(*paths: Path | None) -> None:
    """Raise `OutputError` if two of a command's outputs are one file."""
    resolved = [os.path.normcase(path.resolve()) for path in paths if path and not is_stream(path)]
    for path in resolved:
        if resolved.count(path) > 1:
            raise OutputError(f"two outputs name the same file: {path}")


def is_stream(path: Path) -> bool:
    """Whether `path` is a device, a pipe or an open descriptor, which cannot be replaced."""
    is_descriptor = path.as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or (path.exists() and not (path.is_file() or path.is_dir()))


def get_sibling_path(path: Path, suffix: str) -> Path:
    """Return the hidden file with this `suffix` that belongs to the output `path`."""
    target = path.resolve()
    return target.with_name(f".{target.name}{suffix}")


@contextmanager
def write_atomically(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block succeeds, and is removed if not.

    With `durable`, the data is on the disk before the replacement. Raises `OutputError`.
    """
    if is_stream(path):
        with path.open("wb") as stream:
            yield stream
        return
    temporary_path = get_sibling_path(path, f".{os.urandom(4).hex()}.tmp")
    try:
        with temporary_path.open("xb") as file:
            with suppress(OSError):  # a new file, or a file system without modes
                shutil.copymode(path, temporary_path)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary_path.replace(path.resolve())
    except OSError as error:
        if error.filename not in (None, str(temporary_path)):
            raise  # about a file that the block reads
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        temporary_path.unlink(missing_ok=True)


def write_bytes_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace `path` with all of `content`, or raise `OutputError` and leave it unchanged."""
    with write_atomically(path, durable=durable) as file:
        file.write(content)


@contextmanager
def lock_output_file(path: Path | None) -> Iterator[None]:
    """Exclude other runs from `path`. The system releases the lock if this process dies."""
    if path is None or is_stream(path):
        yield
        return
    import filelock  # slow to import

    lock_path = get_sibling_path(path, ".lock")
    lock = filelock.FileLock(lock_path, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise OutputError(f"another run is still writing to {path}") from None
    except (OSError, NotImplementedError):
        pass  # some network file systems have no locks
    try:
        yield
    finally:
        with suppress(OSError):  # on Windows, `release` removes it
            lock_path.unlink()
        lock.release()

"""The standard streams and the progress bar."""

import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from squareon.core.errors import SquareonError

Workers = Annotated[
    int | None, typer.Option(min=1, help="Processes; one for each core by default.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")]


class _ClosedStream(io.RawIOBase):
    def __init__(self, name: str) -> None:
        self.name = name

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        raise SquareonError(f"{self.name} is closed")

    def write(self, data: Any) -> int:
        if len(data):
            raise SquareonError(f"{self.name} is closed")
        return 0


def replace_closed_streams() -> None:
    """Make the use of a closed standard input or output an error that names it.

    Their descriptors are occupied too, or an output file would get one and receive log lines.
    """
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BufferedReader(_ClosedStream("standard input")))
    sys.stdout = sys.stdout or io.TextIOWrapper(
        _ClosedStream("standard output"), write_through=True
    )
    sys.stderr = sys.stderr or io.StringIO()


@contextmanager
def show_progress(
    count_total: Callable[[], int | None], *, is_enabled: bool = True
) -> Iterator[Callable[[], None]]:
    """Yield a function that advances a bar on the terminal. `count_total` runs in a thread."""
    if not (is_enabled and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console  # slow to import
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Checking", total=None)
        threading.Thread(target=lambda: bar.update(task, total=count_total()), daemon=True).start()
        yield lambda: bar.advance(task)

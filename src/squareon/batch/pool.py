"""Process pools, and the loop that keeps a bounded number of items in flight and in order."""

import functools
import itertools
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeVar

from squareon.core.errors import SquareonError

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor

POOL_START_SECONDS = 0.2  # about what starting the workers takes: a shorter run uses none
ITEMS_PER_WORKER = 3
MAX_WINDOWS_WORKERS = 61  # the limit of ProcessPoolExecutor there

T = TypeVar("T")
R = TypeVar("R")


class WorkerPool:
    """`requested_count` processes, or one for each core. They start again after a crash."""

    def __init__(self, requested_count: int | None) -> None:
        self._worker_count = get_worker_count(requested_count)
        self._executor: ProcessPoolExecutor | None = None

    def take_serial_items(self, items: Iterator[T]) -> Iterator[T]:
        """Yield the items that the caller should process itself, until workers are worth it."""
        yield from itertools.islice(items, 1)  # it may load the models, so it is not timed
        deadline = time.monotonic() + POOL_START_SECONDS
        for item in items:
            yield item
            if self._worker_count > 1 and time.monotonic() > deadline:
                return

    def get_window_size(self) -> int:
        return ITEMS_PER_WORKER * self._worker_count

    def submit(self, function: Callable[..., R], *arguments: Any) -> "Future[R]":
        import multiprocessing  # slow to import, and a short run does not need it
        from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

        if self._executor is None:
            context = multiprocessing.get_context("spawn")
            self._executor = ProcessPoolExecutor(self._worker_count, context, _initialize_worker)
            return self._executor.submit(function, *arguments)
        try:
            return self._executor.submit(function, *arguments)
        except BrokenProcessPool:
            self._executor = None
            return self.submit(function, *arguments)

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)


def get_worker_count(requested: int | None) -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    count = requested or (len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1)
    return min(count, MAX_WINDOWS_WORKERS) if sys.platform == "win32" else count


def submit_in_order(
    items: Iterable[T], submit: Callable[[T], R], get_window_size: Callable[[], int]
) -> Iterator[tuple[T, R]]:
    """Yield each item with its future, while up to `get_window_size()` items are in flight."""
    in_flight: deque[tuple[T, R]] = deque()
    for item in items:
        in_flight.append((item, submit(item)))
        while len(in_flight) >= get_window_size():
            yield in_flight.popleft()
    while in_flight:
        yield in_flight.popleft()


def map_in_order(
    function: Callable[[T], R], items: Iterable[T], workers: int | None = None
) -> Iterator[R]:
    """`map` on `workers` processes. Raises `SquareonError` if one of them dies."""
    from concurrent.futures import BrokenExecutor

    items = iter(items)
    with closing(WorkerPool(workers)) as pool:
        yield from map(function, pool.take_serial_items(items))
        submit = functools.partial(pool.submit, function)
        try:
            for _, future in submit_in_order(items, submit, pool.get_window_size):
                yield future.result()
        except BrokenExecutor as error:
            raise SquareonError("a worker died: it crashed or ran out of memory") from error


def _initialize_worker() -> None:
    """Ignore Ctrl-C, which the parent handles, and exit when the parent does."""
    import multiprocessing

    def exit_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()

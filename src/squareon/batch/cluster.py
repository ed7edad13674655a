"""Runs a job on a Dask cluster, whose workers read the photos from shared storage."""

import functools
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from typing import cast

from distributed import Client, KilledWorker

from squareon.batch.job import ChunkFuture, Job, Task, TaskResult, run_chunk, run_in_order
from squareon.core.errors import SquareonError
from squareon.version import __version__

CHUNKS_PER_THREAD = 4
THREAD_COUNT_TTL_SECONDS = 5  # workers may join and leave


def run_on_cluster(job: Job, tasks: Iterable[Task], address: str) -> Iterator[TaskResult]:
    """Yield the results in order. Dask itself reruns the chunks of a lost worker."""
    try:
        client = Client(address, timeout="10s", set_as_default=False)
    except (OSError, ValueError) as error:
        raise SquareonError(f"cannot reach a Dask scheduler at {address}: {error}") from error

    def submit(pickled_job: bytes, chunk: list[Task]) -> ChunkFuture:
        # As a partial, because Dask would search plain arguments for tasks of its own.
        function = functools.partial(run_chunk, pickled_job, chunk)
        return cast(ChunkFuture, client.submit(function, pure=False))

    @functools.lru_cache(maxsize=1)
    def count_threads(_period: float) -> int:
        return max(1, sum(client.nthreads().values()))

    def get_window_size() -> int:
        return CHUNKS_PER_THREAD * count_threads(time.monotonic() // THREAD_COUNT_TTL_SECONDS)

    with client:
        try:
            for result in run_in_order(
                job, tasks, submit, get_window_size=get_window_size, crash_error=KilledWorker
            ):
                for outcome in filter(None, result.outcomes.values()):
                    if (version := outcome.report.version) != __version__:
                        raise SquareonError(f"a worker has squareon {version}, not {__version__}")
                yield result
        except CancelledError as error:
            raise SquareonError("the Dask scheduler was lost; continue with --resume") from error

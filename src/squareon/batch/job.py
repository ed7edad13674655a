"""The work on one source, and its distribution in chunks that survive a worker's crash."""

import functools
import itertools
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from squareon.assessor import Assessor
from squareon.batch.overlays import save_overlay
from squareon.batch.pool import submit_in_order
from squareon.core.errors import ErrorCode, UnreadableImageError
from squareon.core.results import Report
from squareon.io.sources.blobs import UnreadableBlob
from squareon.io.sources.names import format_portrait_name
from squareon.io.sources.source import ImageSource

MAX_CHUNK_TASKS = 32
MAX_CHUNK_BYTES = 8_000_000
DOWNLOAD_THREADS = 8


class Task(NamedTuple):
    """`known_digests` has the SHA-256 of each portrait, by number, that already has a record."""

    source: ImageSource
    known_digests: Mapping[int, str] = {}


class Outcome(NamedTuple):
    report: Report
    milliseconds: float = 0


class TaskResult(NamedTuple):
    """An outcome by portrait number, or None where the known digest still holds.

    A file that holds no portrait has no outcomes.
    """

    name: str
    portrait_number: int
    outcomes: dict[int, Outcome | None]


@dataclass(frozen=True)
class Job:
    """Paths are absolute, or relative to `working_directory`: a worker may have any of its own."""

    assessor: Assessor
    overlay_directory: Path | None = None
    working_directory: str = ""

    def run_task(self, task: Task) -> TaskResult:
        source, start = task.source, time.perf_counter()
        content = source.load_content()
        outcomes: dict[int, Outcome | None] = dict.fromkeys(content.portraits)
        for number, open_photo in content.portraits.items():
            if content.sha256 and task.known_digests.get(number) == content.sha256:
                continue
            name = format_portrait_name(number, source.name)
            try:
                photo = open_photo()
                report = self.assessor.assess(photo, file=name)
                milliseconds = 1000 * (time.perf_counter() - start)
                if self.overlay_directory:
                    save_overlay(photo, report, self.overlay_directory, self.working_directory)
            except UnreadableImageError as error:
                report = self.assessor.create_error_report(
                    name, str(error), error.code, content.sha256
                )
                milliseconds = 1000 * (time.perf_counter() - start)
            outcomes[number], start = Outcome(report, milliseconds), time.perf_counter()
        return TaskResult(source.name, source.portrait_number, outcomes)

    def run_tasks(self, tasks: list[Task]) -> list[TaskResult]:
        """Remote sources are downloaded concurrently, to hide their latency."""
        if not tasks[0].source.blob.is_remote:
            return list(map(self.run_task, tasks))
        from concurrent.futures import ThreadPoolExecutor  # slow to import

        with ThreadPoolExecutor(DOWNLOAD_THREADS) as pool:
            downloads = pool.map(lambda task: task._replace(source=task.source.download()), tasks)
            return list(map(self.run_task, downloads))


_unpickle_job = functools.lru_cache(maxsize=4)(pickle.loads)


def run_chunk(pickled_job: bytes, tasks: list[Task]) -> list[TaskResult]:
    """Runs on a worker, which unpickles each job, and so loads its models, only once."""
    job: Job = _unpickle_job(pickled_job)
    return job.run_tasks(tasks)


class ChunkFuture(Protocol):
    def result(self) -> list[TaskResult]: ...


def run_in_order(
    job: Job,
    tasks: Iterable[Task],
    submit: Callable[[bytes, list[Task]], ChunkFuture],
    *,
    get_window_size: Callable[[], int],
    crash_error: type[Exception],
) -> Iterator[TaskResult]:
    """`submit` passes a chunk to `run_chunk` on some worker, with `get_window_size()` in flight.

    After a `crash_error` the chunk's tasks are retried singly, so that only the file that kills
    its worker gets an error record.
    """
    pickled_job = pickle.dumps(job)

    def retry_task(task: Task) -> TaskResult:
        for _ in range(2):
            with suppress(crash_error):
                return submit(pickled_job, [task]).result()[0]
        message = "the worker died while reading this file: it crashed or ran out of memory"
        blob = UnreadableBlob(UnreadableImageError(message, ErrorCode.WORKER_CRASHED))
        return job.run_task(Task(replace(task.source, blob=blob)))

    chunks, submit_chunk = _split_into_chunks(iter(tasks)), functools.partial(submit, pickled_job)
    for chunk, future in submit_in_order(chunks, submit_chunk, get_window_size):
        try:
            results: Iterable[TaskResult] = future.result()
        except crash_error:
            results = map(retry_task, chunk)
        yield from results


def _split_into_chunks(tasks: Iterator[Task]) -> Iterator[list[Task]]:
    """Small chunks first, so that results start at once and a short run uses every worker."""
    for size in itertools.count(1):
        chunk, byte_count = [], 0
        for task in itertools.islice(tasks, min(size, MAX_CHUNK_TASKS)):
            chunk.append(task)
            if (byte_count := byte_count + task.source.blob.buffered_bytes) > MAX_CHUNK_BYTES:
                break
        if not chunk:
            return
        yield chunk

"""Runs a job on this machine's cores."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import closing

from squareon.assessor import Assessor
from squareon.batch.job import Job, Task, TaskResult, run_chunk, run_in_order
from squareon.batch.pool import WorkerPool
from squareon.core.results import Report
from squareon.io.sources.source import ImageSource


def run_locally(
    job: Job, tasks: Iterable[Task], workers: int | None = None
) -> Iterator[TaskResult]:
    """Yield the results in order, from `workers` processes: by default, one for each core."""
    tasks = iter(tasks)
    with closing(WorkerPool(workers)) as pool:
        yield from map(job.run_task, pool.take_serial_items(tasks))
        if next_task := next(tasks, None):
            from concurrent.futures import BrokenExecutor  # slow to import

            yield from run_in_order(
                job,
                itertools.chain([next_task], tasks),
                functools.partial(pool.submit, run_chunk),
                get_window_size=pool.get_window_size,
                crash_error=BrokenExecutor,
            )


def assess_files(
    assessor: Assessor, paths: Iterable[str | os.PathLike[str]], workers: int | None = None
) -> Iterator[Report]:
    """`Assessor.assess_many` on all cores: exactly one report for each path or URL, in order."""
    tasks = (Task(ImageSource.from_name(os.fspath(path))) for path in paths)
    for name, _, outcomes in run_locally(Job(assessor), tasks, workers):
        message = f"expected one portrait in the file, found {len(outcomes)}"
        outcome = outcomes.get(0)
        yield outcome.report if outcome else assessor.create_error_report(name, message)

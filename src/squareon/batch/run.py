"""A whole run: from paths, URLs and archives to one current record for each portrait."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from squareon.assessor import Assessor
from squareon.batch.formats import Format
from squareon.batch.job import Job, Task, TaskResult
from squareon.batch.local import run_locally
from squareon.batch.overlays import is_overlay
from squareon.batch.results_file import import_parquet
from squareon.batch.results_writer import JOURNAL_SUFFIX, ResultsWriter, encode_text
from squareon.batch.resuming import ResumeIndex
from squareon.batch.skipped import SUFFIX as SKIPPED_SUFFIX
from squareon.batch.skipped import write_skipped
from squareon.core.errors import OutputError, SettingsError, SquareonError
from squareon.core.results import Report, Verdict
from squareon.io.cells import escape_unprintable
from squareon.io.outputs import is_stream, lock_output_file, validate_output_path
from squareon.io.sources.discovery import SourceFinder
from squareon.io.sources.names import KeySet, compute_name_key, format_portrait_name, split_root
from squareon.io.sources.source import ImageSource
from squareon.io.sources.storage import is_url

Input = str | os.PathLike[str] | ImageSource
_RESUMABLE_FORMATS = Format.JSONL, Format.CSV, Format.PARQUET


@dataclass
class RunSummary:
    """The state of the results after a run.

    Attributes:
        verdicts: the number of records by verdict, those of earlier runs included.
        reused_count: how many of them come from earlier runs.
        unverified_count: files that kept their records because they could not be read again.
        skipped_count: files that hold no portrait.
    """

    verdicts: Counter[str] = field(default_factory=Counter)
    reused_count: int = 0
    unverified_count: int = 0
    skipped_count: int = 0

    @property
    def all_passed(self) -> bool:
        return self.verdicts[Verdict.PASS] == self.verdicts.total() and not self.unverified_count


def assess_inputs(
    assessor: Assessor, inputs: Iterable[Input], *, workers: int | None = None
) -> Iterator[Report]:
    """Yield a report for each portrait in these files, directories, archives and URLs."""
    tasks = map(Task, _find_unique_sources(SourceFinder(), inputs))
    for result in run_locally(Job(assessor), tasks, workers):
        yield from (outcome.report for outcome in result.outcomes.values() if outcome)


def check_inputs(
    assessor: Assessor,
    inputs: Iterable[Input],
    output: str | os.PathLike[str] | None = None,
    *,
    output_format: Format | str | None = None,
    overwrite: bool = False,
    resume: bool = False,
    assume_unchanged: bool = False,
    overlays: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Callable[[], None] = lambda: None,
    on_skipped: Callable[[str], None] = lambda name: None,
) -> RunSummary:
    """Assess `inputs` and write the records, as `squareon check` does with the same options.

    Args:
        output: the results file, or None for standard output.
        on_progress: called after each file.
        on_skipped: receives the name of each file that holds no portrait.

    Raises `SquareonError` if the run cannot be made. Finished records stay in the output.
    """
    path = None if output is None else Path(output)
    output_format = Format.from_output_path(path, output_format)
    writer, summary = ResultsWriter(path, output_format), RunSummary()
    if resume and (overwrite or not path or output_format not in _RESUMABLE_FORMATS):
        raise SettingsError(
            "--resume needs an --output in JSON lines, CSV or Parquet, and no --overwrite"
        )
    if assume_unchanged and not resume:
        raise SettingsError("--assume-unchanged needs --resume")
    if cluster and workers:
        raise SettingsError("--workers conflicts with --cluster, which uses the cluster's workers")
    if output_format is Format.PARQUET:
        import_parquet()
    names = (
        [n for n in inputs if not isinstance(n, ImageSource)] if isinstance(inputs, Sized) else []
    )
    validate_output_path(path, overwrite=True, inputs=names)
    if writer.has_earlier_results() and not resume:
        if not overwrite:
            raise OutputError(f"{path} exists: add --resume to continue it, or --overwrite")
        validate_inputs_exist(names, path)
    overlay_directory = None if overlays is None else Path(overlays).absolute()
    if overlay_directory:
        overlay_directory.mkdir(parents=True, exist_ok=True)

    with ExitStack() as stack:
        stack.enter_context(lock_output_file(path))
        stack.callback(writer.close)
        skipped_lines = stack.enter_context(tempfile.SpooledTemporaryFile(1_000_000))
        expected = assessor.create_error_report(None, "")
        index = ResumeIndex(writer.read_earlier_reports(expected) if resume else ())
        stack.callback(index.close)

        finder = SourceFinder(_create_exclusion(path, overlay_directory), index.visit_container)
        tasks: Iterator[Task] = map(index.create_task, _find_unique_sources(finder, inputs))
        if assume_unchanged:
            tasks = _drop_recorded_tasks(tasks, on_progress)
        job = Job(assessor, overlay_directory, os.getcwd())
        for result in _run_tasks(job, tasks, workers, cluster):
            for outcome in index.merge_result(result):
                writer.write(outcome)
                summary.verdicts[outcome.report.verdict] += 1
            if not result.outcomes:
                summary.skipped_count += 1
                skipped_lines.write(encode_text(escape_unprintable(result.name) + "\n"))
                on_skipped(result.name)
            on_progress()

        if not (summary.verdicts or index.record_count):
            raise SquareonError(f"no photos found ({summary.skipped_count} other files skipped)")
        writer.finish(index.update_reports if index.finish() else None)
        if path:
            write_skipped(path, skipped_lines)
        reused_verdicts = index.count_verdicts()
    summary.verdicts += reused_verdicts
    summary.reused_count, summary.unverified_count = reused_verdicts.total(), index.unverified_count
    return summary


def validate_inputs_exist(names: Iterable[str | os.PathLike[str]], output: Path | None) -> None:
    """Raise for a mistyped local input, before it costs the results in `output`."""
    for name in names:
        root = split_root(os.fspath(name))[1]
        if not (is_url(root) or os.path.exists(root)):
            raise SquareonError(f"the input {root} does not exist, so {output} is unchanged")


def _find_unique_sources(finder: SourceFinder, inputs: Iterable[Input]) -> Iterator[ImageSource]:
    if isinstance(inputs, str):
        raise TypeError(f"inputs must be a list of names, got the string {inputs!r}")
    items = (item if isinstance(item, ImageSource) else os.fspath(item) for item in inputs)
    with closing(KeySet()) as keys:
        for source in finder.find_sources(items):
            if keys.add(
                compute_name_key(format_portrait_name(source.portrait_number, source.name))
            ):
                yield source


def _drop_recorded_tasks(tasks: Iterable[Task], on_progress: Callable[[], None]) -> Iterator[Task]:
    for task in tasks:
        if 0 in task.known_digests:  # a file with several portraits may be only partly recorded
            on_progress()
        else:
            yield task


def _create_exclusion(output: Path | None, overlays: Path | None) -> Callable[[str], bool]:
    """Return a predicate for the files that this run writes."""
    own_names: set[str] = set()
    if output and not is_stream(output):
        own_names = {output.name + suffix for suffix in ("", JOURNAL_SUFFIX, SKIPPED_SUFFIX)}
        own_names.add(f".{output.name}.lock")

    def is_excluded(path: str) -> bool:
        directory, file_name = os.path.split(path)
        if output and file_name in own_names:
            return output.parent.samefile(directory)
        return overlays is not None and is_overlay(path, overlays)

    return is_excluded


def _run_tasks(
    job: Job, tasks: Iterable[Task], workers: int | None, cluster: str | None
) -> Iterator[TaskResult]:
    if cluster is None:
        return run_locally(job, tasks, workers)
    from squareon.batch.cluster import run_on_cluster

    return run_on_cluster(job, tasks, cluster)

"""`squareon check`."""

import io
import itertools
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, cast

import typer

from squareon.assessor import Assessor
from squareon.batch.formats import Format
from squareon.batch.run import Input, RunSummary, check_inputs, validate_inputs_exist
from squareon.batch.skipped import get_skipped_path
from squareon.cli.options import add_assessment_options, require_extra
from squareon.cli.output import Overwrite, Workers, show_progress
from squareon.core.errors import SquareonError
from squareon.core.results import Verdict
from squareon.io.cells import escape_unprintable
from squareon.io.outputs import is_stream, validate_output_path
from squareon.io.sources.discovery import count_local_sources
from squareon.io.sources.streams import STDIN_NAME, read_input_stream, read_name_list

MAX_PRINTED_SKIPS = 10  # where the list beside the results has them all


@add_assessment_options
def check(
    assessor: Assessor,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            help="Photos, directories, zip and tar files, and URLs; - is standard input, "
            "with an image, an archive or a list."
        ),
    ] = None,
    files_from: Annotated[
        typer.FileBinaryRead | None, typer.Option(help="A file with a path on each line, or -.")
    ] = None,
    output_format: Annotated[
        Format | None,
        typer.Option("--format", help="By default a table, or what --output's extension says."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to this file.", dir_okay=False)
    ] = None,
    overwrite: Overwrite = False,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Update --output: check new, changed and unread files."),
    ] = False,
    assume_unchanged: Annotated[
        bool,
        typer.Option("--assume-unchanged", help="With --resume: do not read recorded files again."),
    ] = False,
    overlays: Annotated[
        Path | None, typer.Option(help="Save annotated copies of the photos in this directory.")
    ] = None,
    workers: Workers = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Check photos. Exits 0 if all pass, 1 if any does not, and 2 if it could not run."""
    names = [path for path in paths or () if path != STDIN_NAME]
    streams: list[Iterable[Input]] = []
    if STDIN_NAME in (paths or ()):
        streams.append(read_input_stream(cast(io.BufferedReader, sys.stdin.buffer)))
    if files_from:
        validate_output_path(output, overwrite=True, inputs=[files_from.name])
        streams.append(read_name_list(cast(io.BufferedReader, files_from), files_from.name))
    if not (names or streams):
        raise SquareonError("expected paths or --files-from, got neither")
    if streams and overwrite and output and output.is_file():
        validate_inputs_exist(names, output)  # `check_inputs` cannot look ahead in a stream
    if cluster:
        with require_extra("cluster"):
            import distributed  # noqa: F401

    skipped_list = get_skipped_path(output) if output and not is_stream(output) else None
    skip_numbers, start = itertools.count(1), time.monotonic()

    def print_skipped(name: str) -> None:
        if not skipped_list or next(skip_numbers) <= MAX_PRINTED_SKIPS:
            print(f"Skipped, not a photo: {escape_unprintable(name)}", file=sys.stderr)

    with show_progress(
        lambda: None if streams else count_local_sources(names),
        is_enabled=bool(output) or not sys.stdout.isatty(),  # rows on the terminal are progress
    ) as advance:
        summary = check_inputs(
            assessor,
            itertools.chain(names, *streams) if streams else names,
            output,
            output_format=output_format,
            overwrite=overwrite,
            resume=resume,
            assume_unchanged=assume_unchanged,
            overlays=overlays,
            workers=workers,
            cluster=cluster,
            on_progress=advance,
            on_skipped=print_skipped,
        )
    print(_format_summary(summary, time.monotonic() - start, skipped_list), file=sys.stderr)
    raise typer.Exit(int(not summary.all_passed))


def _format_summary(summary: RunSummary, seconds: float, skipped_list: Path | None) -> str:
    verdicts = summary.verdicts
    counts = ", ".join(f"{verdicts[v]:,} {v}" for v in Verdict if verdicts[v])
    sentences = [f"{verdicts.total():,} checked in {seconds:.1f} s: {counts}."]
    if summary.reused_count:
        sentences.append(f"{summary.reused_count:,} of them were checked before.")
    if summary.unverified_count:
        sentences.append(
            f"{summary.unverified_count:,} could not be read again, and keep their earlier records."
        )
    if summary.skipped_count:
        location = f", listed in {skipped_list}" if skipped_list else ""
        sentences.append(f"Not photos: {summary.skipped_count:,} skipped{location}.")
    return " ".join(sentences)

"""`squareon rescore`."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from squareon.advice import NOT_MEASURED
from squareon.batch.formats import Format
from squareon.batch.rescoring import rescore_file
from squareon.cli.options import add_assessment_options
from squareon.cli.output import Overwrite, Workers
from squareon.core.results import Verdict
from squareon.io.outputs import lock_output_file, validate_output_path
from squareon.options import AssessmentOptions


@add_assessment_options
def rescore(
    options: AssessmentOptions,
    results: Annotated[Path, typer.Argument(help="A results file from `check`.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to this file.")
    ] = None,
    output_format: Annotated[
        Format | None,
        typer.Option("--format", help="By default a table, or what --output's extension says."),
    ] = None,
    overwrite: Overwrite = False,
    workers: Workers = None,
) -> None:
    """Apply other limits to stored results, without the photos. Exits as `check` does."""
    validate_output_path(output, overwrite=overwrite, inputs=[results])
    output_format = Format.from_output_path(output, output_format)
    start_time = time.monotonic()
    with lock_output_file(output):
        counts = rescore_file(results, output, output_format, options, workers)
    unmeasured_count = counts.pop(NOT_MEASURED.reason, 0)
    summary = ", ".join(f"{counts[key]:,} {key}" for key in Verdict if counts[key])
    seconds = time.monotonic() - start_time
    print(f"{counts.total():,} rescored in {seconds:.1f} s: {summary}.", file=sys.stderr)
    if unmeasured_count:
        print(
            f"{unmeasured_count:,} lack a value that the profile needs. Check those photos again, "
            "or choose a profile of what was measured, such as --profile pose.",
            file=sys.stderr,
        )
    raise typer.Exit(int(counts[Verdict.PASS] < counts.total()))

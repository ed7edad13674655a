"""`squareon crop`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from squareon.assessor import Assessor
from squareon.batch.formats import Format
from squareon.cli.options import add_assessment_options
from squareon.cli.output import Overwrite
from squareon.core.errors import CropError
from squareon.core.results import Verdict
from squareon.cropping.sheet import Sheet
from squareon.io.outputs import validate_output_path, write_bytes_atomically


@add_assessment_options
def crop(
    assessor: Assessor,
    photo: Annotated[str, typer.Argument(help="A portrait with room around the head.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The JPEG file to write.")],
    sheet: Annotated[
        Sheet | None, typer.Option(help="Write a sheet of copies to print: cm or inches.")
    ] = None,
    output_format: Annotated[
        Format, typer.Option("--format", help="How to print the cropped photo's record.")
    ] = Format.TABLE,
    overwrite: Overwrite = False,
) -> None:
    """Crop a photo to the document of --profile. Exits 0 if the result passes, and 1 if not."""
    validate_output_path(output, overwrite=overwrite, inputs=[photo], suffixes=(".jpg", ".jpeg"))
    Format.from_output_path(None, output_format)  # rejects Parquet
    try:
        document = assessor.crop(photo, file=None if sheet else str(output))
    except CropError as error:
        print(f"squareon: {error}. {error.advice.text}", file=sys.stderr)
        raise typer.Exit(1) from error
    write_bytes_atomically(output, document.render_sheet(sheet) if sheet else document.content)
    record = output_format.format_header() + output_format.format_line(document.report)
    typer.echo(record.encode(errors="surrogateescape"), nl=False)
    print(f"Wrote {output}" + ": print it at 100%, without scaling" * bool(sheet), file=sys.stderr)
    raise typer.Exit(int(document.report.verdict is not Verdict.PASS))

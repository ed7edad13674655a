"""`squareon report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from squareon.cli.output import Overwrite, Workers
from squareon.core.errors import SettingsError
from squareon.io.cells import escape_unprintable
from squareon.io.outputs import HTML_SUFFIXES, validate_output_path, write_bytes_atomically


def report(
    results: Annotated[
        list[Path], typer.Argument(help="Result files from `check`. A photo's last one counts.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="By default standard output; on a terminal, RESULTS as .html."
        ),
    ] = None,
    overwrite: Overwrite = False,
    title: Annotated[str, typer.Option(help="The page's heading.")] = "Photo audit",
    group_by: Annotated[
        list[str] | None,
        typer.Option(
            help="Compare by this column of --metadata, by 'folder', or by 'results' file.",
            metavar="COLUMN",
        ),
    ] = None,
    metadata: Annotated[
        Path | None,
        typer.Option(help="A CSV with a 'file' or 'sha256' column.", metavar="TABLE"),
    ] = None,
    directory_depth: Annotated[
        int | None,
        typer.Option("--folder-depth", min=1, help="Group by only this many leading folders."),
    ] = None,
    thumbnails: Annotated[
        bool, typer.Option("--thumbnails", help="Put the listed photos in the page.")
    ] = False,
    photos: Annotated[
        Path | None,
        typer.Option(
            help="For thumbnails: the folder that `check` ran in.",
            exists=True,
            file_okay=False,
            metavar="DIR",
        ),
    ] = None,
    listed: Annotated[
        int, typer.Option(min=1, help="How many files to list for each verdict.")
    ] = 500,
    workers: Workers = None,
) -> None:
    """Sum up result files as one HTML page."""
    from squareon.reporting.notes import list_notes, list_thumbnail_notes  # slow to import
    from squareon.reporting.page import LISTED_VERDICTS, render_page
    from squareon.reporting.summary import summarize_results
    from squareon.reporting.thumbnails import create_thumbnails

    if metadata and not group_by:
        raise SettingsError("--metadata needs --group-by COLUMN")
    if output is None and sys.stdout.isatty():
        output = results[0].with_suffix(".html")
    validate_output_path(
        output, overwrite=overwrite, inputs=[*results, metadata], suffixes=HTML_SUFFIXES
    )
    summary = summarize_results(
        results,
        listed_count=listed,
        group_by=group_by or (),
        metadata_path=metadata,
        directory_depth=directory_depth,
        workers=workers,
    )
    notes, images = list(list_notes(summary, results)), None
    if thumbnails:
        directories = [photos] if photos else [Path(), *(path.parent for path in results)]
        directories = list(dict.fromkeys(directory.resolve() for directory in directories))
        reports = [report for verdict in LISTED_VERDICTS for report in summary.list_worst(verdict)]
        images = create_thumbnails(reports, directories)
        notes += list_thumbnail_notes(images)
    for note in notes:
        print(escape_unprintable(note), file=sys.stderr)
    if images and not all(image.jpeg for image in images.values()):
        searched = escape_unprintable(", ".join(map(str, directories)))
        print(
            f"Searched {searched}. --photos names the folder that `check` ran in.", file=sys.stderr
        )
    names = [path.name for path in results]
    page = render_page(summary, title=title, result_names=names, notes=notes, thumbnails=images)
    if output:
        write_bytes_atomically(output, page)
        print(f"Wrote {output}", file=sys.stderr)
    else:
        sys.stdout.buffer.write(page)

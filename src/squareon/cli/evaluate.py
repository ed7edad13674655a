"""`squareon evaluate`: compare measures with labels or known angles."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from squareon.assessor import Assessor
from squareon.cli.evaluation_options import (
    FigureFormat,
    FigureFormatOption,
    FiguresOption,
    Format,
    FormatOption,
    ReportOption,
    create_column_option,
    create_proportion_option,
    save_figures,
    validate_check_ids,
)
from squareon.cli.options import add_assessment_options, require_extra
from squareon.cli.output import Overwrite, show_progress
from squareon.core.errors import SettingsError
from squareon.core.results import Report
from squareon.core.settings import ANGLE_NAMES, DEFAULT_THRESHOLD, Method
from squareon.io.outputs import HTML_SUFFIXES, validate_output_path, write_bytes_atomically

if TYPE_CHECKING:
    from squareon.evaluation.limits import Rate


@add_assessment_options
def evaluate(
    assessor: Assessor,
    table: Annotated[
        Path, typer.Argument(metavar="CSV", help="Photos or scores, with labels or known angles.")
    ],
    label_column: Annotated[
        list[str] | None,
        create_column_option("Labels from 0 to 1, or yes/no; 'label' by default. One per rater."),
    ] = None,
    invert_labels: Annotated[
        bool, typer.Option("--invert-labels", help="A yes or a 1 marks a fault.")
    ] = False,
    score_column: Annotated[
        list[str] | None, create_column_option("Judge these scores. Repeat it to compare several.")
    ] = None,
    any_scale: Annotated[
        bool, typer.Option("--any-scale", help="Those scores need not be from 0 to 1.")
    ] = False,
    angle_column: Annotated[
        list[str] | None,
        typer.Option(help="Judge these angles, as in head_yaw=HeadPoseYaw.", metavar="ANGLE=NAME"),
    ] = None,
    check: Annotated[
        list[str] | None, typer.Option(help="Judge this check of squareon's.", metavar="ID")
    ] = None,
    results: Annotated[
        list[Path] | None,
        typer.Option(help="Also read measures from `check`'s or OFIQ's output.", metavar="FILE"),
    ] = None,
    photos: Annotated[
        Path | None, typer.Option(help="The photos' folder, if not the table's.", metavar="DIR")
    ] = None,
    threshold: Annotated[
        float, create_proportion_option("The lowest score that passes.")
    ] = DEFAULT_THRESHOLD,
    label_threshold: Annotated[
        float | None,
        create_proportion_option("The lowest label that passes; --threshold by default."),
    ] = None,
    group_by: Annotated[
        str | None, create_column_option("Also report each value of this column.")
    ] = None,
    false_accept: Annotated[
        float | None, create_proportion_option("Find the limit that meets this false-accept rate.")
    ] = None,
    false_reject: Annotated[
        float | None, create_proportion_option("Find the limit that meets this false-reject rate.")
    ] = None,
    format: FormatOption = Format.TABLE,
    report: ReportOption = None,
    thumbnails: Annotated[
        bool, typer.Option("--thumbnails", help="Show the worst photos in the report.")
    ] = False,
    figures: FiguresOption = None,
    figure_format: FigureFormatOption = FigureFormat.PNG,
    overwrite: Overwrite = False,
) -> None:
    """Judge and compare measures against labels or known angles."""
    with require_extra("eval"):
        from squareon.evaluation import sections, terminal
        from squareon.evaluation.joining import extract_photo_source, join_measures, match_source
        from squareon.evaluation.labels import LabelTable
        from squareon.evaluation.metrics import GroundTruth, compute_metrics
        from squareon.evaluation.photos import find_photo_paths
        from squareon.evaluation.sources import Selection, read_source

        if report or figures:  # Matplotlib is slow to import
            from squareon.evaluation import page

    if thumbnails and not report:
        raise SettingsError("--thumbnails needs --report")
    if {".jsonl", ".parquet"}.intersection(table.suffixes):
        raise SettingsError(f"{table} holds no labels: give a CSV of them, and --results {table}")
    selection = Selection(
        score_columns=score_column or (),
        angle_columns=dict(map(_parse_angle_column, angle_column or ())),
        check_ids=validate_check_ids(check),
        any_scale=any_scale,
    )
    labels = LabelTable(
        table,
        label_columns=label_column or (),
        measure_columns=selection.columns,
        group_column=group_by,
        read_angles=bool(selection.angle_names),
        invert_labels=invert_labels,
    )
    for angle_name in set(selection.angle_columns.values()).difference(labels.angle_names):
        raise SettingsError(
            f"--angle-column needs known angles: {table} has no {angle_name!r} column"
        )
    truth = GroundTruth(labels.photos, threshold if label_threshold is None else label_threshold)
    rates: dict[Rate, float | None] = {"false_accept": false_accept, "false_reject": false_reject}
    targets = {rate: value for rate, value in rates.items() if value is not None}
    if targets and not truth.rated_photos:
        raise SettingsError(f"finding a limit needs labels, and {table} has only angles")
    is_assessing = not results and bool(selection.check_ids or not selection.columns)
    paths = find_photo_paths(labels, photos or table.parent) if is_assessing or thumbnails else []
    inputs = [table, *(results or ()), *paths]
    validate_output_path(report, overwrite=overwrite, inputs=inputs, suffixes=HTML_SUFFIXES)

    sources = [
        match_source(labels, read_source(p, selection)) for p in dict.fromkeys(results or ())
    ]
    if is_assessing:
        has_all_checks = set(selection.check_ids) <= set(assessor.settings.ranges)
        if not has_all_checks and assessor.method is Method.MODEL:
            assessor = replace(assessor, measure_all=True)
        reports = _assess_photos(assessor, list(dict.fromkeys(paths)))
        sources.append(extract_photo_source(reports, paths, selection.check_ids))
    measures = join_measures(labels, sources, selection, threshold=threshold)
    document = compute_metrics(labels, truth, measures, targets=targets, is_grouped=bool(group_by))
    for note in sections.format_notes(document):
        print(note, file=sys.stderr)
    if format is Format.JSON:
        terminal.print_json(document)
    else:
        terminal.print_sections(sections.format_metrics(document))

    plots = page.create_figures(document, measures, truth) if report or figures else {}
    if report:
        photo_paths = (
            {p.rows[0].line_number: paths[p.index] for p in labels.photos} if thumbnails else {}
        )
        content = page.render_metrics_page(
            f"Evaluation of {table.name}", document, plots, photo_paths
        )
        write_bytes_atomically(report, content)
    if figures:
        save_figures(plots, figures, figure_format, overwrite=overwrite, inputs=inputs)


def _parse_angle_column(text: str) -> tuple[str, str]:
    """The column, and the angle that it measures."""
    angle_name, _, column = text.partition("=")
    if angle_name not in ANGLE_NAMES or not column:
        raise SettingsError(
            f"--angle-column must be ANGLE=NAME, got {text!r}; "
            f"ANGLE is one of {', '.join(ANGLE_NAMES)}"
        )
    return column, angle_name


def _assess_photos(assessor: Assessor, paths: list[Path]) -> Iterator[Report]:
    from squareon.batch.local import assess_files

    with show_progress(lambda: len(paths)) as advance:
        for report in assess_files(assessor, paths):
            yield report
            advance()

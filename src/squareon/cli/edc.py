"""`squareon edc`: error against discard, from a recogniser's comparison scores."""

from pathlib import Path
from typing import Annotated

import typer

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
    validate_finite,
)
from squareon.cli.options import require_extra
from squareon.cli.output import Overwrite
from squareon.core.errors import SettingsError
from squareon.io.outputs import HTML_SUFFIXES, validate_output_path, write_bytes_atomically

MAX_PLOTTED_CURVES = 10  # the number of distinct line colours


def edc(
    comparisons: Annotated[
        Path, typer.Argument(help="A CSV of mated pairs: file_a, file_b and score.")
    ],
    results: Annotated[
        list[Path], typer.Argument(help="The photos' results, from `check` or from OFIQ.")
    ],
    score_column: Annotated[str, create_column_option("The comparison scores.")] = "score",
    distance: Annotated[
        bool, typer.Option("--distance", help="A lower score is a better match.")
    ] = False,
    quality_column: Annotated[
        list[str] | None,
        create_column_option("Rank by this column of RESULTS, which can be any CSV."),
    ] = None,
    check: Annotated[
        list[str] | None, typer.Option(help="Rank by this check of squareon's.", metavar="ID")
    ] = None,
    starting_error: Annotated[
        float | None,
        create_proportion_option("The share of pairs that fail to match; 0.05 by default."),
    ] = None,
    match_threshold: Annotated[
        float | None,
        typer.Option(help="The recogniser's own threshold, instead.", callback=validate_finite),
    ] = None,
    discard_limit: Annotated[
        float | None, create_proportion_option("Where the area ends; 0.2 by default.")
    ] = None,
    format: FormatOption = Format.TABLE,
    report: ReportOption = None,
    figures: FiguresOption = None,
    figure_format: FigureFormatOption = FigureFormat.PNG,
    overwrite: Overwrite = False,
) -> None:
    """Does discarding photos of low quality lower a recogniser's false non-match rate?"""
    with require_extra("eval"):
        from squareon.evaluation import terminal
        from squareon.evaluation.comparisons import read_comparisons
        from squareon.evaluation.discard import DISCARD_LIMIT, STARTING_ERROR
        from squareon.evaluation.edc import compute_edc_metrics
        from squareon.evaluation.sections import format_edc_metrics
        from squareon.evaluation.sources import Selection

        if report or figures:  # Matplotlib is slow to import
            from squareon.evaluation import page
            from squareon.evaluation.figures import edc_plot

    if starting_error is not None and match_threshold is not None:
        raise SettingsError("give --starting-error or --match-threshold, not both")
    if discard_limit == 0:
        raise SettingsError("--discard-limit must be in (0, 1], got 0")
    inputs = [comparisons, *results]
    validate_output_path(report, overwrite=overwrite, inputs=inputs, suffixes=HTML_SUFFIXES)
    limit = discard_limit or DISCARD_LIMIT
    selection = Selection(
        score_columns=quality_column or (), check_ids=validate_check_ids(check), any_scale=True
    )
    document, curves = compute_edc_metrics(
        *read_comparisons(comparisons, results, selection, score_column=score_column),
        is_distance=distance,
        threshold=match_threshold,
        starting_error=STARTING_ERROR if starting_error is None else starting_error,
        limit=limit,
    )
    sections = format_edc_metrics(document)
    if format is Format.JSON:
        terminal.print_json(document)
    else:
        terminal.print_sections(sections)
    if not (report or figures):
        return
    best_names = sorted(curves, key=lambda name: curves[name].area(limit))[:MAX_PLOTTED_CURVES]
    plotted_curves = {name: curve for name, curve in curves.items() if name in best_names}
    plots = {"Error against discard": edc_plot(plotted_curves, limit=limit)}
    if report:
        title = f"Error against discard: {comparisons.name}"
        write_bytes_atomically(report, page.render_page(title, sections, plots))
    if figures:
        save_figures(plots, figures, figure_format, overwrite=overwrite, inputs=inputs)

"""The options and outputs that `evaluate` and `edc` share."""

import math
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from squareon.core.errors import SettingsError
from squareon.core.registry import CHECKS
from squareon.io.outputs import validate_output_path, write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


class FigureFormat(StrEnum):
    PNG = "png"
    SVG = "svg"
    PDF = "pdf"


def validate_finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter(f"expected a finite number, got {value}")
    return value


def validate_check_ids(check_ids: Iterable[str] | None) -> list[str]:
    """Without duplicates."""
    for check_id in check_ids or ():
        if check_id not in CHECKS:
            raise SettingsError(f"--check must be one of {', '.join(CHECKS)}, got {check_id!r}")
    return list(dict.fromkeys(check_ids or ()))


def create_proportion_option(help_text: str) -> Any:
    return typer.Option(help=help_text, min=0, max=1, callback=validate_finite, metavar="0..1")


def create_column_option(help_text: str) -> Any:
    return typer.Option(help=help_text, metavar="NAME")


FormatOption = Annotated[Format, typer.Option(help="How to print the results.")]
ReportOption = Annotated[
    Path | None, typer.Option(help="Also write an HTML page with figures.", dir_okay=False)
]
FiguresOption = Annotated[
    Path | None,
    typer.Option(help="Also save each figure as a file here.", file_okay=False, metavar="DIR"),
]
FigureFormatOption = Annotated[FigureFormat, typer.Option(help="The format of those files.")]


def save_figures(
    figures: Mapping[str, "Figure"],
    directory: Path,
    suffix: str,
    *,
    overwrite: bool,
    inputs: list[Path],
) -> None:
    """Writes none if any of the paths is refused."""
    from squareon.evaluation.page import name_figure_files

    directory.mkdir(parents=True, exist_ok=True)
    paths = [directory / name for name in name_figure_files(list(figures), suffix)]
    for path in paths:
        validate_output_path(path, overwrite=overwrite, inputs=inputs, suffixes=[path.suffix])
    for path, figure in zip(paths, figures.values(), strict=True):
        with write_atomically(path) as file:
            figure.savefig(file, format=suffix, dpi=300)

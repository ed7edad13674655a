"""The assessment options that commands share, and the check for a missing extra."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, get_origin

import typer

from squareon.assessor import Assessor
from squareon.core.errors import SettingsError, SquareonError
from squareon.options import TEXT_OPTIONS, AssessmentOptions, TextOption

Command = Callable[..., None]


def add_assessment_options(command: Command) -> Command:
    """Replace the command's first parameter with the shared options.

    That parameter is an `Assessor` or, for a command that measures nothing, `AssessmentOptions`.
    A parameter of the command's own hides the shared option of the same name.
    """
    target, *own_parameters = inspect.signature(command).parameters.values()
    options = [
        option
        for option in TEXT_OPTIONS
        if option.name not in (parameter.name for parameter in own_parameters)
        and (target.annotation is Assessor or not option.affects_measurement)
    ]

    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        values = {option.name: arguments.pop(option.name) for option in options}
        if len(ignored_parts := set(values["ignore"] or ())) > 1:
            raise SettingsError("--ignore takes head or shoulders, not both")
        values["ignore"] = next(iter(ignored_parts), None)
        command(
            target.annotation(**AssessmentOptions().override(values).to_arguments()), **arguments
        )

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own_parameters]
    parameters += map(_create_parameter, options)
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {p.name: p.annotation for p in parameters}
    return run_command


def _create_parameter(option: TextOption) -> inspect.Parameter:
    declaration = typer.Option(
        f"--{option.name.replace('_', '-')}",
        help=option.help + " Repeatable." * (get_origin(option.type) is list),
        metavar=option.metavar,
        rich_help_panel="Assessment",
        show_default=False,
    )
    # As a list, because otherwise a second --ignore would silently replace the first.
    value_type: Any = list[option.type] if option.name == "ignore" else option.type  # type: ignore[name-defined]
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[value_type | None, declaration],
    )


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Wrap a command's imports, to report a missing package with the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SquareonError(
            f"this command needs the '{extra}' extra ({error.name} is missing). "
            f'In a clone of squareon, run:\n  pip install ".[{extra}]"'
        ) from error

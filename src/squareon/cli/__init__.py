"""The `squareon` command. Each module is one subcommand, and imports its extra only when run."""

import gc
import importlib
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from squareon.cli.output import replace_closed_streams
from squareon.core.errors import SquareonError
from squareon.version import __version__

# Each is the name of a module, and of the function in it.
COMMANDS = "check", "crop", "profiles", "rescore", "report", "video", "serve", "evaluate", "edc"


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(__version__)
        raise typer.Exit


def _squareon(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Checks and crops passport and ID photos, offline, and says what to do about each fault."""


def create_app(command_names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_squareon)
    for name in command_names:
        app.command()(getattr(importlib.import_module(f"{__name__}.{name}"), name))
    return app


def main() -> None:
    replace_closed_streams()
    # Loading only the invoked command shortens the start.
    app = create_app([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)
    gc.freeze()  # later collections, and the one at exit, skip the imported modules
    try:
        app()
    except (SquareonError, OSError) as error:
        print(f"squareon: {error}", file=sys.stderr)
        sys.exit(2)

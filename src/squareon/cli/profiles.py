"""`squareon profiles`."""

from typing import Annotated

import typer

from squareon.profiles import DEFAULT_PROFILE, list_profiles, load_profile


def profiles(
    name: Annotated[
        str | None, typer.Argument(help="A profile's name, or a .toml file to validate.")
    ] = None,
) -> None:
    """List the profiles, or print one as TOML to copy and edit."""
    if name:
        typer.echo(load_profile(name).to_toml().encode(), nl=False)
        return
    for profile in map(load_profile, list_profiles()):
        suffix = " (default)" * (profile.name == DEFAULT_PROFILE)
        typer.echo(f"{profile.name:<15}{profile.title}{suffix}")

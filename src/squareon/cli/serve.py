"""`squareon serve`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from squareon.assessor import Assessor
from squareon.batch.pool import get_worker_count
from squareon.cli.options import add_assessment_options, require_extra
from squareon.core.settings import Method


@add_assessment_options
def serve(
    assessor: Assessor,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Beyond loopback, it needs a token.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another name or address that clients use. Repeatable."),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="A site whose pages may call the API. Repeatable."),
    ] = None,
    token: Annotated[
        str | None, typer.Option(envvar="SQUAREON_TOKEN", help="The secret that clients must send.")
    ] = None,
    base_path: Annotated[
        str, typer.Option(metavar="PATH", help="The prefix that a reverse proxy strips from URLs.")
    ] = "",
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Serve HTTPS with this PEM certificate.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, help="Photos assessed at once.")] = min(
        4, get_worker_count(None)
    ),
    pose_model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The landmark model for requests with method=paper."),
    ] = None,
) -> None:
    """Start the web app and the HTTP API. Assessment options set the defaults for requests."""
    with require_extra("server"):
        from squareon.server.access import AccessPolicy
        from squareon.server.app import create_app
        from squareon.server.cors import normalize_origin
        from squareon.server.engine import Engine
        from squareon.server.listening import run_server

    hosts = frozenset(name.lower() for name in (host, *(allow_host or ())))
    policy = AccessPolicy(hosts, token, frozenset(map(normalize_origin, allow_origin or ())))
    # An invalid model file stops the start, and not a later request.
    if pose_model and assessor.method is Method.PAPER:
        assessor = dataclasses.replace(assessor, pose_model=pose_model)
    alternatives = [Assessor(method=Method.PAPER, pose_model=pose_model)] if pose_model else []
    engine = Engine(assessor, *alternatives, workers=workers)
    run_server(create_app(engine, policy), host, port, tls_cert, tls_key, base_path)

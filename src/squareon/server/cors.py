"""Lets the pages of `--allow-origin` read the API's responses."""

import re
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp

from squareon.core.errors import SettingsError
from squareon.server.errors import HttpError, HttpErrorCode

_ORIGIN = re.compile(r"(https?)://([\w.-]+|\[[\da-f:]+\])(:[1-9]\d{0,4})?/?", re.ASCII)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def normalize_origin(url: str) -> str:
    """The URL as a browser sends it in `Origin`. Raises `SettingsError`."""
    if not (match := _ORIGIN.fullmatch(url.lower())):
        raise SettingsError(
            "--allow-origin must be a scheme, an ASCII host and optionally a port, "
            f"such as https://portal.example, got {url!r}"
        )
    scheme, host, port = match.groups("")
    return f"{scheme}://{host}{'' if port == _DEFAULT_PORTS[scheme] else port}"


def create_origin_error() -> HttpError:
    message = "this Origin is not allowed: name it with --allow-origin"
    return HttpError(403, HttpErrorCode.ORIGIN_NOT_ALLOWED, message)


class CorsMiddleware(CORSMiddleware):
    """Starlette's, with a JSON error for a rejected preflight. Cookies are never allowed."""

    def __init__(self, app: ASGIApp, origins: Collection[str]) -> None:
        super().__init__(
            app,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["Retry-After"],
        )

    def preflight_response(self, request_headers: Headers) -> Response:
        response = super().preflight_response(request_headers)
        return response if response.status_code == 200 else create_origin_error().to_response()

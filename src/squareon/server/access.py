"""Access control: the rules for `Host`, `Origin` and tokens."""

import functools
import re
import secrets
import time
from dataclasses import dataclass, field

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from squareon.core.errors import SettingsError
from squareon.server.cors import create_origin_error
from squareon.server.errors import HttpError, HttpErrorCode
from squareon.server.tokens import TokenClaims, TokenSigner

LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
_PUBLIC_PATH = re.compile(r"/|/(embed|messages)\.js|/openapi\.json|/favicon\.ico|/static/.*")
_SHORT_LIVED_TOKEN_PATH = re.compile(
    r"/v1/(assess|checks|crop|identify|inspect|profiles|settings|stream)"
)
_CLAIMS_KEY = "squareon.token_claims"
_RESPONSE_HEADERS = [
    (b"cache-control", b"no-store"),
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


@dataclass(frozen=True)
class AccessPolicy:
    """Raises `SettingsError`.

    Attributes:
        hosts: the names and addresses, besides loopback, under which the server is reached.
        token: the secret, which grants every route and signs short-lived tokens.
        origins: the other sites whose pages may call the API, with a short-lived token.
    """

    hosts: frozenset[str] = frozenset()
    token: str | None = field(default=None, repr=False)
    origins: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.token is None and (remote_hosts := self.hosts - LOOPBACK):
            raise SettingsError(
                f"serving on {min(remote_hosts)!r} needs a token: set SQUAREON_TOKEN or --token"
            )
        if self.token is None and self.origins:
            raise SettingsError("--allow-origin needs a token: set SQUAREON_TOKEN or --token")
        if self.token is not None and not re.fullmatch(r"[\w.~-]{16,}", self.token, re.ASCII):
            raise SettingsError("the token must be 16 or more letters, digits or any of . _ ~ -")

    @functools.cached_property
    def signer(self) -> TokenSigner | None:
        return TokenSigner(self.token) if self.token else None

    def authorize(self, connection: HTTPConnection) -> TokenClaims | None:
        """Return the claims if the request uses a short-lived token. Raises `HttpError`."""
        path = get_route_path(connection.scope)
        if path == "/health":
            return None
        host = connection.headers.get("host", "").lower()
        is_host_allowed = re.sub(r":\d+$", "", host).strip("[]") in self.hosts | LOOPBACK
        # Prometheus scrapes by address, and the token already defeats DNS rebinding.
        if not (is_host_allowed or (path == "/metrics" and self.token)):
            message = "this Host is not served: name it with --allow-host"
            raise HttpError(403, HttpErrorCode.HOST_NOT_ALLOWED, message)
        origin = connection.headers.get("origin")
        is_cross_origin = origin not in (None, f"http://{host}", f"https://{host}")
        if is_cross_origin and origin not in self.origins:
            raise create_origin_error()
        if _PUBLIC_PATH.fullmatch(path):
            return None
        claims = self._authenticate(connection)
        if claims and not _SHORT_LIVED_TOKEN_PATH.fullmatch(path):
            message = "this route needs the server's secret, not a short-lived token"
            raise HttpError(403, HttpErrorCode.TOKEN_NOT_ALLOWED, message)
        if is_cross_origin and not claims:
            message = "another site's page must not hold the secret: use POST /v1/tokens"
            raise HttpError(403, HttpErrorCode.TOKEN_NOT_ALLOWED, message)
        return claims

    def _authenticate(self, connection: HTTPConnection) -> TokenClaims | None:
        """None for the secret, and on a server without one."""
        if self.token is None or self.signer is None:
            return None
        # A browser cannot set a WebSocket's headers, but it can offer a subprotocol.
        credentials = [connection.headers.get("authorization", "")]
        credentials += connection.scope.get("subprotocols", [])
        code, message = HttpErrorCode.INVALID_TOKEN, "the token is missing or wrong"
        for token in (x[7:] for x in credentials if x[:7].lower() in ("bearer ", "bearer.")):
            if secrets.compare_digest(token.encode(), self.token.encode()):
                return None
            if claims := self.signer.read_claims(token):
                if time.time() < claims.expiry_time:
                    return claims
                code, message = HttpErrorCode.TOKEN_EXPIRED, "the token has expired"
        raise HttpError(401, code, message, {"WWW-Authenticate": "Bearer"})


def get_token_claims(scope: Scope) -> TokenClaims | None:
    """The claims of an authorized request's short-lived token."""
    claims: TokenClaims | None = scope.get(_CLAIMS_KEY)
    return claims


def get_route_path(scope: Scope) -> str:
    """The request's path without the base path."""
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))


class AccessControlMiddleware:
    """Applies an `AccessPolicy` to requests and WebSockets, and adds the security headers."""

    def __init__(self, app: ASGIApp, policy: AccessPolicy) -> None:
        self._app, self._policy = app, policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_RESPONSE_HEADERS]
            await send(message)

        app = self._app
        if scope["type"] != "lifespan":
            try:
                scope[_CLAIMS_KEY] = self._policy.authorize(HTTPConnection(scope))
            except HttpError as error:
                app = error.to_response()
        await app(scope, receive, send_with_headers)

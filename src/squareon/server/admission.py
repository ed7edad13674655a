"""Bounds the requests and the bytes in flight, so that overload is rejected at once."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from squareon.io.images import MAX_BYTES
from squareon.server.access import get_route_path, get_token_claims
from squareon.server.errors import HttpError, HttpErrorCode

MAX_REQUESTS = 32
MAX_STREAMS = 32
MAX_BUFFERED_BYTES = 250_000_000
MULTIPART_HEADER_BYTES = 65_536
MAX_BODY_BYTES = MAX_BYTES + MULTIPART_HEADER_BYTES
UPLOAD_TIMEOUT_SECONDS = 120

# For short-lived tokens only.
MAX_CLIENT_BODY_BYTES = 25_000_000 + MULTIPART_HEADER_BYTES
MAX_CLIENT_REQUESTS_PER_WINDOW = 120
RATE_WINDOW_SECONDS = 60
CLIENT_IDLE_TIMEOUT_SECONDS = 15


class Quota(NamedTuple):
    """The most that may be in flight at once."""

    requests: int
    streams: int
    bytes: int


SERVER_QUOTA = Quota(MAX_REQUESTS, MAX_STREAMS, MAX_BUFFERED_BYTES)
ALL_CLIENTS_QUOTA = Quota(28, 28, 200_000_000)  # the remainder is reserved for the secret
CLIENT_QUOTA = Quota(2, 2, MAX_CLIENT_BODY_BYTES)


class AdmissionMiddleware:
    """Applies the quotas to POST requests and WebSockets, and to bodies as they arrive."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._usage: Counter[tuple[Quota, str | None, str]] = Counter()
        self._request_counts: Counter[str] = Counter()  # by client, in the current window
        self._window_end_time = -math.inf

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        claims = get_token_claims(scope)
        client_id = claims.client_id if claims else None
        app = self._app
        with ExitStack() as reservations:
            try:
                if client_id:
                    self._count_request(client_id)
                if scope["type"] == "websocket" or _is_stream_probe(scope):
                    reservations.enter_context(self._reserve(client_id, "streams", 1))
                elif scope.get("method") == "POST" and get_route_path(scope) != "/v1/tokens":
                    reservations.enter_context(self._reserve(client_id, "requests", 1))
                    receive = self._limit_body(scope, receive, client_id, reservations)
            except HttpError as error:
                app = error.to_response()
            await app(scope, receive, send)

    def _count_request(self, client_id: str) -> None:
        if (now := time.monotonic()) >= self._window_end_time:
            self._request_counts.clear()
            self._window_end_time = now + RATE_WINDOW_SECONDS
        self._request_counts[client_id] += 1
        if self._request_counts[client_id] > MAX_CLIENT_REQUESTS_PER_WINDOW:
            limit = f"{MAX_CLIENT_REQUESTS_PER_WINDOW} requests in {RATE_WINDOW_SECONDS} s"
            raise _create_rate_error(limit, math.ceil(self._window_end_time - now))

    @contextmanager
    def _reserve(self, client_id: str | None, resource: str, amount: int) -> Iterator[None]:
        """Hold `amount` of a field of `Quota`, in each quota that applies. Raises `HttpError`."""
        accounts = [(CLIENT_QUOTA, client_id), (ALL_CLIENTS_QUOTA, None)] if client_id else []
        keys = [(quota, owner, resource) for quota, owner in (*accounts, (SERVER_QUOTA, None))]
        for quota, owner, _ in keys:
            if self._usage[quota, owner, resource] + amount > (limit := getattr(quota, resource)):
                if owner:
                    raise _create_rate_error(f"{limit} {resource} at once", 1)
                message = "the server is busy: try again shortly"
                raise HttpError(503, HttpErrorCode.SERVER_BUSY, message, {"Retry-After": "1"})
        reserved = Counter(dict.fromkeys(keys, amount))
        self._usage += reserved
        try:
            yield
        finally:
            self._usage -= reserved  # this also deletes the keys that reach 0

    def _limit_body(
        self, scope: Scope, receive: Receive, client_id: str | None, reservations: ExitStack
    ) -> Receive:
        max_length = MAX_CLIENT_BODY_BYTES if client_id else MAX_BODY_BYTES
        idle_timeout = CLIENT_IDLE_TIMEOUT_SECONDS if client_id else UPLOAD_TIMEOUT_SECONDS
        declared_length, received_length = int(Headers(scope=scope).get("content-length", 0)), 0
        deadline = time.monotonic() + UPLOAD_TIMEOUT_SECONDS
        byte_reservation = reservations.enter_context(ExitStack())

        async def receive_limited() -> Message:
            nonlocal received_length
            _validate_length(declared_length, max_length)
            try:
                async with asyncio.timeout(min(idle_timeout, deadline - time.monotonic())):
                    message = await receive()
            except TimeoutError:
                cause = f"sent nothing for {idle_timeout} s"
                if time.monotonic() >= deadline:
                    cause = f"took over {UPLOAD_TIMEOUT_SECONDS} s"
                raise HttpError(408, HttpErrorCode.UPLOAD_TIMEOUT, f"the upload {cause}") from None
            received_length += len(message.get("body", b""))
            _validate_length(received_length, max_length)
            byte_reservation.close()
            byte_reservation.enter_context(self._reserve(client_id, "bytes", received_length))
            return message

        return receive_limited


def _is_stream_probe(scope: Scope) -> bool:
    return scope.get("method") == "GET" and get_route_path(scope) == "/v1/stream"


def _create_rate_error(limit: str, retry_seconds: int) -> HttpError:
    message = f"this token is limited to {limit}"
    return HttpError(429, HttpErrorCode.RATE_LIMITED, message, {"Retry-After": str(retry_seconds)})


def _validate_length(length: int, max_length: int) -> None:
    if length > max_length:
        message = f"the file is over the limit of {max_length // 10**6} MB"
        raise HttpError(413, HttpErrorCode.TOO_LARGE, message)

"""Prometheus metrics. Every label comes from a fixed set, so none can hold personal data."""

import time
from collections.abc import Collection

import prometheus_client as prometheus
from fastapi import APIRouter, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from squareon.server.access import get_route_path

_REGISTRY = prometheus.CollectorRegistry()
prometheus.ProcessCollector(registry=_REGISTRY)

_REQUESTS = prometheus.Counter(
    "squareon_requests", "Answered requests.", ["route", "status"], registry=_REGISTRY
)
_REQUEST_SECONDS = prometheus.Histogram(
    "squareon_request_duration_seconds",
    "From a request's headers to those of its response.",
    ["route"],
    registry=_REGISTRY,
)
_ACTIVE_REQUESTS = prometheus.Gauge(
    "squareon_active_requests", "Requests and streams in flight.", ["route"], registry=_REGISTRY
)
PHOTOS = prometheus.Counter(
    "squareon_photos", "Records of uploaded photos.", ["verdict"], registry=_REGISTRY
)
FRAME_SECONDS = prometheus.Histogram(
    "squareon_frame_duration_seconds", "From a frame's arrival to its reply.", registry=_REGISTRY
)
DROPPED_FRAMES = prometheus.Counter(
    "squareon_dropped_frames", "Frames that a newer one replaced.", registry=_REGISTRY
)

router = APIRouter()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics() -> Response:
    """Counters and latencies, in Prometheus's text format."""
    content = prometheus.generate_latest(_REGISTRY)
    return Response(content, media_type=prometheus.CONTENT_TYPE_PLAIN_0_0_4)


class MetricsMiddleware:
    """Counts and times requests. A path outside `routes` gets the label "other"."""

    def __init__(self, app: ASGIApp, routes: Collection[str]) -> None:
        self._app, self._routes = app, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        route = path if (path := get_route_path(scope)) in self._routes else "other"
        start_time = time.monotonic()

        def record_response(status: int) -> None:
            _REQUESTS.labels(route, status).inc()
            _REQUEST_SECONDS.labels(route).observe(time.monotonic() - start_time)

        async def send_and_record(message: Message) -> None:
            if message["type"] == "websocket.accept" or "status" in message:
                record_response(message.get("status", 101))
            await send(message)

        try:
            with _ACTIVE_REQUESTS.labels(route).track_inprogress():
                await self._app(scope, receive, send_and_record)
        except Exception:
            record_response(500)
            raise

"""The camera's WebSocket: it receives frames, and sends guidance."""

import asyncio
import contextlib
import itertools
import time
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Query, Request, WebSocket, WebSocketDisconnect, status
from pydantic import Field

from squareon.core.errors import UnreadableImageError
from squareon.core.serialization import encode_json
from squareon.framing import FramingTracker
from squareon.io.images import Photo
from squareon.live import LiveAssessor
from squareon.server.access import get_token_claims
from squareon.server.engine import AppEngine, Engine
from squareon.server.errors import HttpErrorCode
from squareon.server.metrics import DROPPED_FRAMES, FRAME_SECONDS
from squareon.server.schemas import Options
from squareon.tracking import Tracker

MAX_FRAME_BYTES = 4_000_000
SUBPROTOCOL = "squareon"

router = APIRouter()


class StreamOptions(Options):
    camera_size: int | None = Field(
        None,
        ge=32,
        le=32_768,
        description="The longer side of the camera's full-size frames. Adds advice on the framing.",
    )


class _Frame(NamedTuple):
    number: int
    time_s: float
    content: bytes


@router.get("/stream", status_code=204)
async def probe_stream(
    request: Request, options: Annotated[StreamOptions, Query()], engine: AppEngine
) -> None:
    """Gives the error that a WebSocket to this URL would get, which browsers hide."""
    engine.get_assessor(options, request)


@router.websocket("/stream")
async def stream_guidance(
    socket: WebSocket, options: Annotated[StreamOptions, Query()], engine: AppEngine
) -> None:
    assessor, tracker = engine.get_assessor(options, socket), Tracker()
    if options.camera_size:
        tracker = FramingTracker(assessor, options.camera_size)
        assessor = tracker.assessor
    live_assessor = LiveAssessor(assessor, tracker)
    await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)
    pending_frames: asyncio.Queue[_Frame] = asyncio.Queue(1)
    claims = get_token_claims(socket.scope)
    lifetime = claims.expiry_time - time.time() if claims else None
    try:
        async with asyncio.timeout(lifetime), asyncio.TaskGroup() as tasks:
            tasks.create_task(_receive_frames(socket, pending_frames))
            tasks.create_task(_process_frames(socket, pending_frames, live_assessor, engine))
    except* WebSocketDisconnect:
        pass
    except* TimeoutError:
        with contextlib.suppress(WebSocketDisconnect):
            await socket.close(status.WS_1008_POLICY_VIOLATION, HttpErrorCode.TOKEN_EXPIRED)


async def _receive_frames(socket: WebSocket, pending_frames: asyncio.Queue[_Frame]) -> None:
    for number in itertools.count():
        message = await socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect(message["code"])
        if pending_frames.full():
            pending_frames.get_nowait()
            DROPPED_FRAMES.inc()
        content = message.get("bytes") or (message.get("text") or "").encode()
        pending_frames.put_nowait(_Frame(number, time.monotonic(), content))


async def _process_frames(
    socket: WebSocket,
    pending_frames: asyncio.Queue[_Frame],
    live_assessor: LiveAssessor,
    engine: Engine,
) -> None:
    def track_frame(frame: _Frame) -> dict[str, Any]:
        _, guidance = live_assessor.update(Photo(frame.content), frame.time_s)
        return guidance.to_dict()

    while True:
        frame = await pending_frames.get()
        reply: dict[str, Any]
        try:
            reply = await engine.run(track_frame, frame)
        except UnreadableImageError as error:
            reply = {"error": str(error), "error_code": error.code}
        FRAME_SECONDS.observe(time.monotonic() - frame.time_s)
        await socket.send_text(encode_json(reply | {"frame": frame.number}))

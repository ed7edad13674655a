"""The server's latency, throughput and memory, under live streams and under uploads."""

import argparse
import asyncio
import io
import itertools
import json
import random
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Awaitable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

import httpx
import numpy as np
import psutil
from PIL import Image, ImageSequence
from websockets.asyncio.client import connect as connect_async
from websockets.sync.client import ClientConnection, connect

CLIP = Path(__file__).parents[1] / "tests/data/turning.webp"
CAMERA_QUERY = "?camera_size=1920"  # as the page sends it, for guidance on the framing
WARM_UP_FRAMES = 30
MEMORY_SAMPLE_COUNT = 10


@contextmanager
def start_server_process(*args: object, log: TextIO | None = None) -> Iterator[tuple[str, int]]:
    """Run `squareon serve` on a free port: its URL and process id. Later output goes to `log`."""
    command = [sys.executable, "-m", "squareon", "serve", "--port", "0", *map(str, args)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as process, ThreadPoolExecutor() as pool:
        try:
            first_line = process.stdout.readline()
            if not (address := re.match(r"Serving on (\S+)", first_line)):
                raise RuntimeError(f"the server did not start: {first_line}{process.stdout.read()}")
            pool.submit(shutil.copyfileobj, process.stdout, log or sys.stderr)
            yield address[1], process.pid
        finally:
            process.terminate()


@contextmanager
def start_server(*args: object, log: TextIO | None = None) -> Iterator[str]:
    """Run `squareon serve` with these arguments, and yield its base URL."""
    with start_server_process(*args, log=log) as (url, _):
        yield url


def open_stream(url: str, query: str = "", **options: object) -> ClientConnection:
    return connect(_get_stream_url(url, query), proxy=None, **options)


def measure_round_trips(url: str, frames: Iterable[bytes], query: str = "") -> list[float]:
    """Send each JPEG once the one before is answered, and return each round trip in seconds."""
    seconds = []
    with open_stream(url, query) as stream:
        for frame in frames:
            start = time.perf_counter()
            stream.send(frame)
            reply = json.loads(stream.recv())
            seconds.append(time.perf_counter() - start)
            if "error" in reply:
                raise RuntimeError(reply["error"])
    return seconds


def encode_clip_frames() -> list[bytes]:
    """The distinct frames of a 640×480 clip of a turning person, encoded as the page does."""
    frames = []
    with Image.open(CLIP) as clip:
        for frame in ImageSequence.Iterator(clip):
            frame.convert("RGB").save(jpeg := io.BytesIO(), "JPEG", quality=85)
            frames.append(jpeg.getvalue())
    return frames


class ClientResult(NamedTuple):
    sent_count: int
    round_trips: list[float]  # in seconds, of the frames or uploads that were assessed


def _get_stream_url(url: str, query: str) -> str:
    return f"{url.replace('http', 'ws', 1)}/v1/stream{query}"


async def _run_camera(
    url: str, frames: list[bytes], options: argparse.Namespace, seed: int
) -> ClientResult:
    """Send frames at `options.rate`, whether or not the earlier ones were answered.

    A round trip starts when its frame was due, so a stalled client or server hides no delay.
    """
    generator, frame_count = random.Random(seed), round(options.seconds * options.rate)
    first_index, round_trips = generator.randrange(len(frames)), []
    async with connect_async(_get_stream_url(url, CAMERA_QUERY), proxy=None) as stream:
        start_time = time.perf_counter() + generator.random() / options.rate

        async def send_frames() -> None:
            for number in range(frame_count):
                await asyncio.sleep(start_time + number / options.rate - time.perf_counter())
                await stream.send(frames[(first_index + number) % len(frames)])

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(send_frames())
            number = -1
            while number < frame_count - 1:  # the server never drops the newest frame
                if "error" in (reply := json.loads(await stream.recv())):
                    raise RuntimeError(reply["error"])
                number = reply["frame"]
                round_trips.append(time.perf_counter() - start_time - number / options.rate)
    return ClientResult(frame_count, round_trips)


async def _run_uploader(url: str, frames: list[bytes], options: argparse.Namespace) -> ClientResult:
    """Post each photo once the one before is answered."""
    sent_count, round_trips = 0, []
    async with httpx.AsyncClient(base_url=url, timeout=60, trust_env=False) as client:
        deadline = time.perf_counter() + options.seconds
        while (start_time := time.perf_counter()) < deadline:
            frame, sent_count = frames[sent_count % len(frames)], sent_count + 1
            if (await client.post("/v1/assess", content=frame)).is_success:
                round_trips.append(time.perf_counter() - start_time)
    return ClientResult(sent_count, round_trips)


async def _print_load_row(
    title: str, clients: list[Awaitable[ClientResult]], pid: int, seconds: float
) -> None:
    server, megabytes = psutil.Process(pid), []
    start_time, start_cpu_seconds = time.perf_counter(), sum(server.cpu_times()[:2])
    pending_results = asyncio.gather(*clients)
    for _ in range(MEMORY_SAMPLE_COUNT):
        await asyncio.sleep(seconds / MEMORY_SAMPLE_COUNT)
        megabytes.append(f"{server.memory_info().rss / 1e6:.0f}")
    results = await pending_results
    elapsed_seconds = time.perf_counter() - start_time
    round_trips = [value for result in results for value in result.round_trips]
    median, p95, p99 = 1000 * np.percentile(round_trips, [50, 95, 99])
    cells = (
        title,
        f"{len(round_trips) / elapsed_seconds:.0f}",
        f"{len(round_trips) / sum(result.sent_count for result in results):.1%}",
        *(f"{milliseconds:.0f} ms" for milliseconds in (median, p95, p99)),
        f"{(sum(server.cpu_times()[:2]) - start_cpu_seconds) / elapsed_seconds:.2f}",
        ", ".join(megabytes),
    )
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", choices=["streams", "uploads"], help="by default, both")
    parser.add_argument("--seconds", type=float, default=60, help="of each load")
    parser.add_argument("--streams", type=int, default=8)
    parser.add_argument("--rate", type=float, default=15, help="frames a second in each stream")
    parser.add_argument("--clients", type=int, default=16, help="that upload at once")
    parser.add_argument("--profile", default="portrait")
    options, frames = parser.parse_args(), encode_clip_frames()
    print(
        f"| Load, for {options.seconds:g} s | A second | Assessed | Median | 95th percentile "
        "| 99th | Server's cores | Its MB after each tenth |\n|---|" + "--:|" * 6 + "---|"
    )
    for load in [options.load] if options.load else ["streams", "uploads"]:
        with start_server_process("--profile", options.profile) as (url, pid):
            warm_up_frames = itertools.islice(itertools.cycle(frames), WARM_UP_FRAMES)
            measure_round_trips(url, warm_up_frames, CAMERA_QUERY)
            if load == "streams":
                title = f"{options.streams} streams at {options.rate:g} frames a second"
                clients = [_run_camera(url, frames, options, n) for n in range(options.streams)]
            else:
                title = f"{options.clients} clients that upload"
                clients = [_run_uploader(url, frames, options) for _ in range(options.clients)]
            asyncio.run(_print_load_row(title, clients, pid, options.seconds))


if __name__ == "__main__":
    main()

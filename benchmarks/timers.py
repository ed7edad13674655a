"""Times squareon through each interface, and the libraries that set a floor under that time."""

import http.client
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import av
import simplejpeg
from ai_edge_litert.interpreter import Interpreter
from pi_heif.heif import BaseImage
from PIL.ImageFile import ImageFile

from benchmarks.harness import SQUAREON, run_squareon
from benchmarks.inputs import FRAME_RATE
from benchmarks.serving import measure_round_trips
from squareon import Assessor, Tracker
from squareon.io.images import Photo
from squareon.live import LiveAssessor
from squareon.video import read_frames

_DECODER_CALLS = (simplejpeg, "decode_jpeg"), (ImageFile, "load"), (BaseImage, "load")
_NETWORK_CALLS = ((Interpreter, "invoke"),)
# Typer imports Pydantic once it parses an option.
_LIBRARY_IMPORTS = (
    "import ai_edge_litert.interpreter, msgspec, PIL.Image, simplejpeg, typer, typer._adapters"
)


class Timing(NamedTuple):
    """Seconds for one photo or frame. `total` includes the others."""

    total: float
    decoder: float = 0
    networks: float = 0
    imports: float = 0


def measure_seconds(job: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    job()
    return time.perf_counter() - start_time


@contextmanager
def _record_durations(calls: Iterable[tuple[object, str]]) -> Iterator[list[float]]:
    """Yield a list that receives the seconds of each call to these attributes."""
    durations = []

    def wrap_function(function: Callable) -> Callable:
        def call_and_record(*arguments: object, **options: object) -> object:
            start_time = time.perf_counter()
            result = function(*arguments, **options)
            durations.append(time.perf_counter() - start_time)
            return result

        return call_and_record

    with ExitStack() as stack:
        for owner, name in calls:
            stack.enter_context(mock.patch.object(owner, name, wrap_function(getattr(owner, name))))
        yield durations


def time_calls(function: Callable, sources: Sequence) -> Timing:
    """Call `function` on each source, in this process."""
    function(sources[0])  # loads the models
    with (
        _record_durations(_DECODER_CALLS) as decoder_durations,
        _record_durations(_NETWORK_CALLS) as network_durations,
    ):
        total = measure_seconds(lambda: list(map(function, sources)))
    seconds = total, sum(decoder_durations), sum(network_durations)
    return Timing(*(value / len(sources) for value in seconds))


def time_assess(paths: list[Path], **options: object) -> Timing:
    return time_calls(Assessor(**options).assess, paths)


def time_crop(paths: list[Path], profile: str) -> Timing:
    return time_calls(Assessor(profile=profile).crop, paths)


# The following timers take `decoder` and `networks` from the same work in this process.


def time_check_command(paths: list[Path], profile: str) -> Timing:
    arguments = "check", *paths, "--workers", 1, "--format", "jsonl", "--profile", profile
    return time_assess(paths, profile=profile)._replace(total=_measure_line_interval(*arguments))


def time_cold_check(path: Path, profile: str) -> Timing:
    arguments = "check", path, "--profile", profile
    return _time_cold_start(time_assess([path], profile=profile), *arguments)


def time_cold_crop(path: Path, profile: str) -> Timing:
    output = path.with_name("cropped.jpg")
    arguments = "crop", path, "--profile", profile, "--output", output, "--overwrite"
    return _time_cold_start(time_crop([path], profile), *arguments)


def time_http_assess(url: str, paths: list[Path], profile: str) -> Timing:
    total = _measure_posts(url, f"/v1/assess?profile={profile}", paths)
    return time_assess(paths, profile=profile)._replace(total=total)


def time_http_crop(url: str, paths: list[Path], profile: str) -> Timing:
    total = _measure_posts(url, f"/v1/crop?profile={profile}", paths)
    return time_crop(paths, profile)._replace(total=total)


def time_stream(url: str, paths: list[Path], profile: str) -> Timing:
    """Paced like a camera, because the server searches for people at intervals of time."""

    def generate_frames() -> Iterator[bytes]:
        start_time = time.perf_counter()
        for index, path in enumerate(paths):
            time.sleep(max(0, start_time + index / FRAME_RATE - time.perf_counter()))
            yield path.read_bytes()

    round_trips = measure_round_trips(url, generate_frames(), f"?profile={profile}")
    live_assessor = LiveAssessor(Assessor(profile=profile), Tracker())
    timing = time_calls(
        lambda index: live_assessor.update(Photo(paths[index]), index / FRAME_RATE),
        range(len(paths)),
    )
    return timing._replace(total=statistics.mean(round_trips[1:]))


def time_video_command(clip: Path, profile: str) -> Timing:
    with av.open(clip) as container:
        start_time = time.perf_counter()
        frame_count = sum(1 for _ in container.decode(video=0))
        decoder = (time.perf_counter() - start_time) / frame_count
    live_assessor = LiveAssessor(Assessor(profile=profile), Tracker())
    with _record_durations(_NETWORK_CALLS) as network_durations:
        for frame in read_frames(clip):
            live_assessor.update(frame, frame.time_s)
    total = _measure_line_interval("video", clip, "--profile", profile)
    return Timing(total, decoder, sum(network_durations) / frame_count)


def _measure_line_interval(*arguments: object) -> float:
    """The seconds between a command's JSON lines, which excludes its start-up."""
    command = [*SQUAREON, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        times = [time.perf_counter() for _ in process.stdout]
    if process.returncode > 1:
        raise subprocess.CalledProcessError(process.returncode, command)
    return (times[-1] - times[0]) / (len(times) - 1)


def _time_cold_start(warm_timing: Timing, *arguments: object) -> Timing:
    import_command = [sys.executable, "-c", _LIBRARY_IMPORTS]
    return warm_timing._replace(
        total=measure_seconds(lambda: run_squareon(*arguments)),
        imports=measure_seconds(lambda: subprocess.run(import_command, check=True)),
    )


def _measure_posts(url: str, target: str, paths: list[Path]) -> float:
    with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:

        def post_photo(path: Path) -> None:
            connection.request("POST", target, path.read_bytes())
            response = connection.getresponse()
            content = response.read()
            if response.status != 200:
                raise RuntimeError(content)

        return time_calls(post_photo, paths).total

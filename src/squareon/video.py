"""Reads frames from a video file or a camera, and writes video. Needs the `video` extra."""

import os
import struct
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
from av.container import InputContainer
from av.sidedata.sidedata import Type as SideDataType
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from PIL import Image

from squareon.core.errors import ErrorCode, UnreadableImageError
from squareon.io.decoding.base import Decoder, compute_scale, scale_size, validate_size
from squareon.io.decoding.orientation import apply_orientation, convert_matrix_to_orientation
from squareon.io.images import Photo
from squareon.io.outputs import write_atomically

CONTAINER_FORMATS = {".mp4": "mp4", ".mkv": "matroska", ".mov": "mov"}
MIN_DECODED_SIDE = 400
DEFAULT_FRAME_RATE = 25
_MILLISECOND = Fraction(1, 1000)


class Frame(Photo):
    """A video frame as a player shows it, `time_s` seconds after the first."""

    def __init__(self, decoder: Decoder, time_s: float) -> None:
        super().__init__(decoder)
        self.time_s = time_s


class _FrameDecoder(Decoder):
    """FFmpeg scales and converts to RGB in one pass, which also makes the pixels square."""

    def __init__(
        self, frame: av.VideoFrame, pixel_aspect_ratio: float, reformatter: VideoReformatter
    ) -> None:
        self._frame, self._reformatter = frame, reformatter
        self._orientation = _get_orientation(frame)
        self._stored_size = round(frame.width * pixel_aspect_ratio), frame.height
        self.size = self._stored_size[::-1] if self._orientation >= 5 else self._stored_size
        validate_size(self.size, "video")
        self.max_scale = compute_scale(self.size, MIN_DECODED_SIDE)

    def decode(self, scale: int) -> Image.Image:
        size = scale_size(self._stored_size, scale)
        (plane,) = self._reformatter.reformat(
            self._frame, *size, "rgb0", interpolation="AREA", threads=1
        ).planes
        image = Image.frombytes("RGB", size, memoryview(plane), "raw", "RGBX", plane.line_size)
        return apply_orientation(image, self._orientation)


def read_frames(source: str | os.PathLike[str] | int) -> Iterator[Frame]:
    """Yield the frames of a local file, or of the camera with this index.

    Raises `UnreadableImageError`; for a truncated file, after its last complete frame.
    """
    name = f"camera {source}" if isinstance(source, int) else source
    try:
        with _open_container(source) as container:
            if not container.streams.video:
                message = f"{name} has no video stream"
                raise UnreadableImageError(message, ErrorCode.UNSUPPORTED_FORMAT)
            stream, reformatter, start_time = container.streams.video[0], VideoReformatter(), None
            stream.codec_context.thread_type = "AUTO"
            pixel_aspect_ratio = float(stream.sample_aspect_ratio or 1)
            frames = (
                container.decode(stream)
                if isinstance(source, int)
                else _decode_file(container, stream, name)
            )
            for index, frame in enumerate(frames):
                time = frame.time or index / float(stream.guessed_rate or DEFAULT_FRAME_RATE)
                start_time = time if start_time is None else start_time
                decoder = _FrameDecoder(frame, pixel_aspect_ratio, reformatter)
                yield Frame(decoder, time - start_time)
    except av.InvalidDataError as error:
        raise UnreadableImageError(f"{name} is damaged, truncated or not a video") from error
    except av.FFmpegError as error:
        message = f"cannot read {name}: {error.strerror}"
        raise UnreadableImageError(message, ErrorCode.UNREADABLE_FILE) from error


def _open_container(source: str | os.PathLike[str] | int) -> InputContainer:
    if not isinstance(source, int):  # FFmpeg would follow a URL, also from inside a playlist
        return av.open(f"file:{Path(source).absolute()}", options={"protocol_whitelist": "file"})
    if sys.platform == "darwin":
        return av.open(str(source), format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return av.open(str(source), format="vfwcap")
    return av.open(f"/dev/video{source}", format="v4l2")


def _decode_file(
    container: InputContainer, stream: VideoStream, name: object
) -> Iterator[av.VideoFrame]:
    """Yield the frames, and raise if the packets end before the duration in the header."""
    duration = (container.duration or 0) / av.time_base
    frame_interval = 1 / float(stream.average_rate or DEFAULT_FRAME_RATE)
    if container.format.name == "avi":  # FFmpeg shortens its duration to fit the file size
        duration = stream.frames * frame_interval
    end_time, is_corrupt = 0.0, False
    for packet in container.demux():  # all streams, because the audio may outlast the video
        if (timestamp := packet.pts or packet.dts) is not None and packet.time_base:
            ticks = timestamp + (packet.duration or 0)
            end_time = max(end_time, float(ticks * packet.time_base))
        if packet.stream_index == stream.index:
            if is_corrupt := packet.is_corrupt:
                break
            yield from stream.decode(packet)
    tolerance = max(2 * frame_interval, min(1, duration / 20))
    if is_corrupt or end_time < duration - tolerance:
        raise UnreadableImageError(
            f"{name} is damaged or truncated: its data ends at {end_time:.1f} s of {duration:.1f} s"
        )


def _get_orientation(frame: av.VideoFrame) -> int:
    matrix = frame.side_data.get(SideDataType.DISPLAYMATRIX)
    if matrix is None:
        return 1
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return convert_matrix_to_orientation(a, b, c, d)


class VideoWriter:
    """A context manager that writes H.264 atomically: `path` appears only once it is complete."""

    def __init__(self, path: Path) -> None:
        self._path, self._last_pts = path, -1

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            file = stack.enter_context(write_atomically(self._path))
            container_format = CONTAINER_FORMATS[self._path.suffix.lower()]
            self._container = stack.enter_context(av.open(file.name, "w", container_format))
            self._stream = self._container.add_stream("h264", options={"preset": "veryfast"})
            self._stream.codec_context.time_base = _MILLISECOND
            stack.callback(self._flush_encoder)
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._stack.__exit__(error_type, error, traceback)

    def write(self, image: Image.Image, time_s: float) -> None:
        if self._last_pts < 0:  # H.264 needs even sizes
            codec = self._stream.codec_context
            codec.width, codec.height = (side - side % 2 for side in image.size)
        frame = av.VideoFrame.from_image(image)
        self._last_pts = max(self._last_pts + 1, round(time_s * 1000))
        frame.pts, frame.time_base = self._last_pts, _MILLISECOND
        self._container.mux(self._stream.encode(frame))

    def _flush_encoder(self) -> None:
        if self._last_pts >= 0:
            self._container.mux(self._stream.encode(None))

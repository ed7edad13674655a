"""Samples a network's input as MediaPipe does, because its landmark depths depend on that."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from squareon.core.geometry import Floats, Square

BAND_ROWS = 64  # the allocator would return larger arrays to the system after every photo


def sample_region(
    image: Image.Image, region: Square, size: int, *, angle: float = 0, repeat_edges: bool
) -> NDArray[np.uint8]:
    """`region`, rotated by `angle` radians, by bilinear sampling without antialiasing.

    Pixels beyond the image are black, or with `repeat_edges` those of the nearest edge.
    """
    steps = (np.arange(size, dtype=np.float32) / size - 0.5) * region.side
    cos, sin = steps * math.cos(angle), steps * math.sin(angle)
    packed = np.frombuffer(image.tobytes("raw", "RGBX"), np.uint32)
    pixels = np.empty((size, size, 3), np.uint8)
    for band in (slice(top, top + BAND_ROWS) for top in range(0, size, BAND_ROWS)):
        xs, ys = region.x + cos - sin[band, None], region.y + sin + cos[band, None]
        x, y = xs.clip(0, image.width - 1), ys.clip(0, image.height - 1)
        planes = _sample_bilinear(packed, image.width, x.ravel(), y.ravel()).reshape(3, -1, size)
        if not repeat_edges:
            planes *= (1 - abs(xs - x)).clip(0) * (1 - abs(ys - y)).clip(0)
        for channel, plane in enumerate(planes + 0.5):
            pixels[band, :, channel] = plane
    return pixels


def _sample_bilinear(packed: NDArray[np.uint32], width: int, x: Floats, y: Floats) -> Floats:
    """The red, green and blue planes at these points of an image of packed pixels."""
    column, row = np.floor(x), np.floor(y)
    index, fraction = row.astype(np.intp) * width + column.astype(np.intp), x - column

    def gather_planes(offset: int) -> Floats:
        channels = packed.take(index + offset, mode="clip").view(np.uint8).reshape(-1, 4)
        return channels.T[:3].astype(np.float32, order="C")

    def interpolate(start: Floats, end: Floats, weight: Floats) -> Floats:
        return np.asarray(start + (end - start) * weight)

    upper = interpolate(gather_planes(0), gather_planes(1), fraction)
    lower = interpolate(gather_planes(width), gather_planes(width + 1), fraction)
    return interpolate(upper, lower, y - row)

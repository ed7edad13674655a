"""Colour conversions. The last axis of each array holds the channels."""

import numpy as np
from numpy.typing import NDArray

from squareon.core.geometry import Floats

_LEVELS = np.arange(256, dtype=np.float32) / 255
_LINEAR_LEVELS = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_RGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]], np.float32
)
_RGB_TO_RELATIVE_XYZ = _RGB_TO_XYZ / _RGB_TO_XYZ.sum(axis=1, keepdims=True)
_COMPRESSED_XYZ_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)


def linearize(pixels: NDArray[np.uint8]) -> Floats:
    """sRGB levels to linear RGB in [0, 1]."""
    return _LINEAR_LEVELS.take(pixels)


def compute_luminance(linear: Floats) -> Floats:
    return np.asarray(linear @ _RGB_TO_XYZ[1])


def convert_to_lab(linear: Floats) -> Floats:
    """Linear RGB to CIELAB, with sRGB's white (D65)."""
    xyz = linear @ _RGB_TO_RELATIVE_XYZ.T
    compressed = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.asarray(compressed @ _COMPRESSED_XYZ_TO_LAB.T - np.array([16, 0, 0], np.float32))

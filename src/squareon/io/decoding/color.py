"""Converts any pixel format and ICC profile to 8-bit sRGB."""

import functools
import io
import itertools
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

MAX_ICC_PROFILE_BYTES = 10_000_000
SRGB_TOLERANCE = 2  # of 255: a profile that changes no probe colour by more is sRGB
_SAMPLE_BIT_DEPTHS = 8, 10, 12, 14, 16, 24, 31, 32
_MAX_NORMALIZED_FLOAT = 2  # resampling overshoots 1


def normalize_mode(image: Image.Image) -> Image.Image:
    """Return the image in mode L, RGB or CMYK, with transparency composited over white."""
    if image.mode.startswith(("I", "F")):
        return _reduce_bit_depth(image)
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        if layer.getchannel("A").getextrema() == (255, 255):
            return layer.convert("RGB")
        composite = Image.new("RGB", image.size, "white")
        composite.paste(layer, mask=layer)
        return composite
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def convert_to_srgb(image: Image.Image, icc_profile: bytes | None) -> Image.Image:
    """Return the image in mode RGB. A profile that is invalid for its mode is ignored."""
    usable = isinstance(icc_profile, bytes) and 0 < len(icc_profile) <= MAX_ICC_PROFILE_BYTES
    if usable and (transform := _build_transform(icc_profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _reduce_bit_depth(image: Image.Image) -> Image.Image:
    """Scale grey samples by the smallest usual range that holds them.

    Files do not state that range: 10-bit data is stored unscaled in 16 bits, and floats run
    to 1, 255 or 65,535.
    """
    samples = np.asarray(image)
    if image.mode == "I" and samples.min() < -(2**24):  # Pillow reads uint32 as int32
        samples = samples.view(np.uint32)
    is_scaled_8_bit = image.mode != "F" and not (samples[::8] % 257).any()
    values = samples.astype(np.float32)
    del samples
    np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    peak = float(values.max())
    if image.mode == "F" and peak <= _MAX_NORMALIZED_FLOAT:
        white = 1.0
    elif is_scaled_8_bit and peak < 2**16:
        white = 2**16 - 1  # however dark the photo is
    else:
        white = next((2**bits - 1 for bits in _SAMPLE_BIT_DEPTHS if peak <= 2**bits), peak)
    values *= 255 / white
    return Image.fromarray(values.clip(0, 255, out=values).round(out=values).astype(np.uint8))


@functools.lru_cache(maxsize=8)
def _build_transform(icc_profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """Return None where plain conversion gives the same colours, or the profile is invalid."""
    from PIL import ImageCms

    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
        transform = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
    band_count = Image.getmodebands(mode)
    colors = bytes(itertools.chain(*itertools.product(range(0, 256, 51), repeat=band_count)))
    probe = Image.frombytes(mode, (len(colors) // band_count, 1), colors)
    difference = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if abs(difference).max() > SRGB_TOLERANCE else None

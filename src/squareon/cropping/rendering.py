"""Resamples a crop, and encodes it as an sRGB JPEG without the source's metadata."""

import functools
import io
import math

import numpy as np
from PIL import Image

from squareon.core.settings import Range
from squareon.cropping.geometry import CropBox
from squareon.io.images import Photo

MM_PER_INCH = 25.4
DEFAULT_QUALITY, MIN_QUALITY = 95, 30
FILTER_MARGIN = 2  # in output pixels: the reach of bicubic interpolation
KIB_RATIO = 1.024  # an authority's "KB" may be 1,024 bytes


def render_crop(photo: Photo, box: CropBox) -> Image.Image:
    """Reduce the box's bounds with an antialiasing filter, then rotate at the output's scale."""
    width, height = box.output_size
    image, factor = photo.get_scaled_pixels(min(1, 1.25 * width / box.width))
    corners = (0, 0), (width, 0), (0, height), (width, height)
    points = factor * np.array([box.map_to_source(corner) for corner in corners])
    step = factor * box.width / width  # decoded pixels per output pixel
    start = (points.min(axis=0) - FILTER_MARGIN * step).clip(0)
    end = np.minimum(points.max(axis=0) + FILTER_MARGIN * step, image.size)
    size = np.rint((end - start) / step).astype(int)
    reduced = image.resize(size.tolist(), Image.Resampling.LANCZOS, (*start, *end))
    origin, right, bottom, _ = (points - start) * size / (end - start)
    matrix = np.column_stack([(right - origin) / width, (bottom - origin) / height, origin])
    rotated = reduced.transform(
        box.output_size, Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BICUBIC
    )
    rotated.info.clear()
    return rotated


def encode_jpeg(image: Image.Image, dpi: float, kilobytes: Range) -> bytes:
    """At `DEFAULT_QUALITY`, or at the nearest quality whose file size is within `kilobytes`."""

    def encode(quality: int) -> bytes:
        buffer = io.BytesIO()
        image.save(
            buffer,
            "JPEG",
            quality=quality,
            subsampling="4:4:4" if quality >= 90 else "4:2:0",
            optimize=True,
            dpi=(round(dpi), round(dpi)),
            icc_profile=_create_srgb_profile(),
        )
        return buffer.getvalue()

    minimum, maximum = (1000 * bound for bound in kilobytes.get_bounds())
    quality, content = DEFAULT_QUALITY, encode(DEFAULT_QUALITY)
    while len(content) < minimum * KIB_RATIO and quality < 100:
        content = encode(quality := quality + 1)
    while len(content) > maximum and quality > MIN_QUALITY:
        content = encode(quality := quality - math.ceil((101 - quality) / 6))
    return content


@functools.cache
def _create_srgb_profile() -> bytes:
    from PIL import ImageCms  # slow to import

    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    profile[24:36] = bytes.fromhex("07d0 0001 0001 0000 0000 0000")  # a fixed creation date
    return bytes(profile)

"""`Photo`: any supported input as upright sRGB pixels, decoded on demand."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from squareon.core.errors import ErrorCode, ImageTooLargeError, UnreadableImageError
from squareon.io.decoding.base import MAX_DECODED_PIXELS, Decoder, compute_scale
from squareon.io.decoding.color import convert_to_srgb
from squareon.io.decoding.raster import RasterDecoder
from squareon.io.portraits import list_portraits
from squareon.io.sources import storage

Source = str | os.PathLike[str] | bytes | Image.Image | NDArray[np.uint8]

MAX_BYTES = 100_000_000
SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".heic", ".heif", ".hif", ".avif", ".webp"),
    *(".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx", ".tif", ".tiff", ".bmp"),
    *(".ppm", ".pgm", ".pnm"),
}


class Photo:
    """An input whose pixels are decoded on demand. Raises `UnreadableImageError`.

    Attributes:
        size: width and height of the upright, full-size image.
        format: the image format, such as "JPEG".
        byte_count: the length of the image file, also where a biometric record holds it.
        sha256: the digest of the input file. Like the two above, None for pixels in memory.
        icc_profile: the embedded colour profile, which `pixels` has already applied.
    """

    def __init__(self, source: Source | Decoder, *, sha256: str | None = None) -> None:
        if isinstance(source, str | os.PathLike):
            source = read_file(source)
        with translate_decoding_errors():
            if isinstance(source, bytes):
                validate_byte_count(len(source))
                sha256, source = hashlib.sha256(source).hexdigest(), _open_only_portrait(source)
            elif not isinstance(source, Decoder):
                source = RasterDecoder(_convert_to_image(source))
        self._decoder, self.sha256, self.byte_count = source, sha256, source.byte_count
        self.size, self.format, self.icc_profile = source.size, source.format, source.icc_profile
        self._decoded_images: dict[int, Image.Image] = {}  # by scale
        self._srgb_images: dict[int, Image.Image] = {}

    def pixels(self, longest: float | None = None) -> Image.Image:
        """Return the upright RGB image, halved while its long side stays at least `longest`.

        The result is cached, so do not modify it. It does not depend on earlier calls.
        A JPEG over `MAX_DECODED_PIXELS` has half its size at most.
        """
        scale = compute_scale(self.size, max(1, longest)) if longest else 1
        scale = max(scale, self._decoder.min_scale)
        if scale not in self._srgb_images:
            with translate_decoding_errors():
                self._srgb_images[scale] = convert_to_srgb(self._decode(scale), self.icc_profile)
        return self._srgb_images[scale]

    def get_scaled_pixels(self, min_factor: float) -> tuple[Image.Image, float]:
        """Return `pixels` at `min_factor` times the full size or more, and their actual factor."""
        image = self.pixels(max(self.size) * min_factor)
        return image, max(image.size) / max(self.size)

    def thumbnail(self, longest: int) -> Image.Image:
        """Return a copy with a long side of at most `longest` pixels, and no metadata."""
        image = self.pixels(longest).copy()
        image.thumbnail((longest, longest))
        image.info.clear()
        return image

    def encode_thumbnail(self, longest: int) -> bytes:
        """Return `thumbnail(longest)` as a JPEG file."""
        self.thumbnail(longest).save(buffer := io.BytesIO(), "JPEG", quality=85)
        return buffer.getvalue()

    def _decode(self, scale: int) -> Image.Image:
        if scale not in self._decoded_images:
            factor = 4 if scale == 4 * self._decoder.max_scale else 2  # one pass is faster than two
            self._decoded_images[scale] = (
                self._decoder.decode(scale)
                if scale <= self._decoder.max_scale
                else self._decode(scale // factor).reduce(factor)
            )
        return self._decoded_images[scale]


def read_file(path: str | os.PathLike[str]) -> bytes:
    """Return the content of a local file. Raises `UnreadableImageError`."""
    location = os.path.join(os.curdir, path)  # never a URL
    validate_byte_count(storage.get_byte_count(location) or 0)
    return storage.read_range(location, 0, MAX_BYTES + 1)


def validate_byte_count(byte_count: int) -> None:
    """Raise for an empty file, or one over `MAX_BYTES`."""
    if byte_count == 0:
        raise UnreadableImageError("the file is empty", ErrorCode.EMPTY_FILE)
    if byte_count > MAX_BYTES:
        raise ImageTooLargeError(f"the file is over the limit of {MAX_BYTES // 10**6} MB")


@contextmanager
def translate_decoding_errors() -> Iterator[None]:
    """Raise `UnreadableImageError` in place of a codec's or a parser's own exception."""
    try:
        yield
    except UnreadableImageError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        message = f"the image is over the limit of {MAX_DECODED_PIXELS // 10**6} megapixels"
        raise ImageTooLargeError(message) from error
    except Exception as error:  # each codec has its own exception types
        if isinstance(error, MemoryError) or "memory" in str(error).lower():
            message = "not enough memory to decode the image"
            raise UnreadableImageError(message, ErrorCode.OUT_OF_MEMORY) from error
        raise UnreadableImageError(f"the image is damaged or truncated: {error}") from error


def _open_only_portrait(content: bytes) -> Decoder:
    portraits = list_portraits(content)
    if len(portraits) != 1:
        message = f"expected one portrait in the file, found {len(portraits)}"
        raise UnreadableImageError(message, ErrorCode.UNSUPPORTED_FORMAT)
    return portraits[0]()


def _convert_to_image(source: object) -> Image.Image:
    if isinstance(source, Image.Image):
        return source
    if not isinstance(source, np.ndarray):
        message = f"expected a path, bytes, an image or an array, got {type(source).__name__}"
    elif source.dtype != np.uint8 or source.ndim < 2 or source.shape[2:] not in ((), (3,), (4,)):
        message = f"expected a uint8 array (height, width, 3), got {source.dtype} {source.shape}"
    else:
        return Image.fromarray(source)
    raise UnreadableImageError(message, ErrorCode.UNSUPPORTED_FORMAT)

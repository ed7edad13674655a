"""The decoder interface, and the validation that all formats share."""

from abc import ABC, abstractmethod

from PIL import Image

from squareon.core.errors import ImageTooLargeError, UnreadableImageError

# Pixel limits that keep the peak memory for one photo under 1.2 GB; see docs/inputs.md.
MAX_PIXELS = 210_000_000
MAX_DECODED_PIXELS = 65_000_000
_MAX_PIXELS_BY_FORMAT = {
    None: MAX_PIXELS,
    "JPEG": MAX_PIXELS,
    "HEIF": 110_000_000,
    "JPEG2000": 40_000_000,
}


class Decoder(ABC):
    """Decodes one image, upright, at 1/`scale` of its size for a power of two `scale`.

    Attributes:
        format: the file format, or None for pixels that came from no file.
        byte_count: the length of that file.
        size: width and height of the upright, full-size image.
        icc_profile: the colour profile of the decoded pixels.
        min_scale: the finest scale that fits the memory budget.
        max_scale: the coarsest scale to decode. Coarser images are reduced from that one.
    """

    format: str | None = None
    byte_count: int | None = None
    size: tuple[int, int]
    icc_profile: bytes | None = None
    min_scale = 1
    max_scale = 1

    @abstractmethod
    def decode(self, scale: int) -> Image.Image:
        """Return 8-bit pixels in a mode that `Image.reduce` supports."""


def compute_scale(size: tuple[int, int], min_side: float) -> int:
    """Return the largest power of two that divides the long side to at least `min_side`, or 1."""
    return 1 << max(0, int(max(size) / min_side).bit_length() - 1)


def scale_size(size: tuple[int, int], scale: int) -> tuple[int, int]:
    """Return `size` divided by `scale`, rounded up as codecs do."""
    return -(-size[0] // scale), -(-size[1] // scale)


def validate_size(size: tuple[int, int], image_format: str | None) -> None:
    """Raise for an image with no pixels, or with more than its format's limit."""
    width, height = size
    limit = _MAX_PIXELS_BY_FORMAT.get(image_format, MAX_DECODED_PIXELS)
    if width * height > limit:
        raise ImageTooLargeError(
            f"the image has {width}×{height} pixels, over the limit of "
            f"{limit // 10**6} megapixels" + (f" for {image_format}" if image_format else "")
        )
    if not width * height:
        raise UnreadableImageError("the image has no pixels")


def reject_zeroed_data(payload: bytes) -> None:
    """Raise if a tenth of entropy-coded data is one run of zeros, as a failed copy leaves it.

    The JPEG 2000, VP8, HEVC and AV1 decoders turn such a run into pixels without an error.
    """
    if bytes(max(512, len(payload) // 10)) in payload:
        raise UnreadableImageError("the image is damaged: part of its data is zeroed")

"""The formats that can only be decoded at full size, and pixels that are already in memory."""

import importlib
import io
import zlib
from collections.abc import Iterator
from contextlib import suppress

from PIL import Image

from squareon.core.errors import UnreadableImageError
from squareon.io.decoding.base import Decoder, reject_zeroed_data, validate_size
from squareon.io.decoding.color import normalize_mode
from squareon.io.decoding.orientation import ORIENTATION_TAG, apply_orientation, parse_orientation

_PILLOW_PLUGINS = {
    "AVIF": "Avif",
    "BMP": "Bmp",
    "PNG": "Png",
    "PPM": "Ppm",
    "TIFF": "Tiff",
    "WEBP": "WebP",
}
_PNG_PIXEL_CHUNKS = b"IHDR", b"PLTE", b"tRNS", b"IDAT"


class RasterDecoder(Decoder):
    """Holds the upright, full-size pixels of a Pillow image."""

    def __init__(self, image: Image.Image, image_format: str | None = None) -> None:
        validate_size(image.size, image_format)
        image.load()  # the TIFF reader applies the orientation itself, and removes the tag
        self.format, self.icc_profile = image_format, image.info.get("icc_profile")
        self._image = apply_orientation(normalize_mode(image), _get_orientation(image))
        self.size = self._image.size

    def decode(self, scale: int) -> Image.Image:
        return self._image


def load_image(content: bytes, image_format: str) -> Image.Image:
    """Decode a file, after validating the size in its header."""
    if image_format == "PNG":
        return _load_png(content)
    if image_format == "HEIF":
        image = _load_heif(content)
    else:
        image = _load_with_pillow(content, image_format)
    if payload := _find_lossy_payload(content, image_format):
        for key in ("exif", "xmp", "icc_profile"):  # metadata may be padded with zeros
            payload = payload.replace((image.info.get(key) or b"").removeprefix(b"Exif\0\0"), b"")
        reject_zeroed_data(payload)
    return image


def _load_with_pillow(content: bytes, image_format: str) -> Image.Image:
    # `Image.open` would import every plugin, and apply Pillow's process-wide pixel limit.
    name = _PILLOW_PLUGINS[image_format]
    plugin = importlib.import_module(f"PIL.{name}ImagePlugin")
    image: Image.Image = getattr(plugin, f"{name}ImageFile")(io.BytesIO(content))
    validate_size(image.size, image_format)
    image.load()
    return image


def _load_heif(content: bytes) -> Image.Image:
    from pi_heif.heif import open_heif

    heif = open_heif(content, remove_stride=False)
    is_plain = heif.mode == "RGB" and heif.info["bit_depth"] == 8
    validate_size(heif.size, "HEIF" if is_plain else "HEIF that is not 8-bit RGB")
    image = Image.frombytes(heif.mode, heif.size, heif.data, "raw", heif.mode, heif.stride)
    image.info = heif.info | {"is_upright": True}  # libheif applies the container's rotation
    return image


def _load_png(content: bytes) -> Image.Image:
    try:
        image = _load_with_pillow(content, "PNG")
    except (OSError, SyntaxError, ValueError):  # Pillow refuses bad or large metadata
        chunks = (
            chunk
            for chunk_type, chunk in _iterate_png_chunks(content)
            if _is_needed(chunk_type, chunk)
        )
        image = _load_with_pillow(b"".join([content[:8], *chunks, b"\0\0\0\0IEND"]), "PNG")
    # Pillow does not verify the pixel data, and zlib decodes most damage without an error.
    for chunk_type, chunk in _iterate_png_chunks(content):
        if chunk_type == b"IDAT" and not _has_valid_crc(chunk):
            raise UnreadableImageError("the image is damaged or truncated: wrong PNG checksum")
    return image


def _iterate_png_chunks(content: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Yield the type and all bytes (length, type, data, CRC) of each chunk before IEND."""
    offset, view = 8, memoryview(content)
    while (chunk_type := content[offset + 4 : offset + 8]).isalpha() and chunk_type != b"IEND":
        end = offset + 12 + int.from_bytes(content[offset : offset + 4])
        yield chunk_type, view[offset:end]
        offset = end


def _is_needed(chunk_type: bytes, chunk: memoryview) -> bool:
    """Whether a chunk holds pixels, or metadata that changes them and that Pillow accepts."""
    if chunk_type == b"iCCP":
        from PIL.PngImagePlugin import PngStream

        try:
            PngStream(io.BytesIO(chunk[8:-4])).chunk_iCCP(0, len(chunk) - 12)
        except (OSError, SyntaxError, ValueError, IndexError):
            return False
    return chunk_type in _PNG_PIXEL_CHUNKS or (
        chunk_type in (b"eXIf", b"iCCP") and _has_valid_crc(chunk)
    )


def _has_valid_crc(chunk: memoryview) -> bool:
    return zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])


def _find_lossy_payload(content: bytes, image_format: str) -> bytes:
    """Return the content of the `mdat` box or the `VP8 ` chunk, or b"" if there is none."""
    if image_format in ("HEIF", "AVIF") and (offset := content.find(b"mdat")) > 0:
        length = int.from_bytes(content[offset - 4 : offset])
        return content[offset : offset + length - 4] if length > 8 else content[offset:]
    if image_format == "WEBP" and (offset := content.find(b"VP8 ")) > 0:
        length = int.from_bytes(content[offset + 4 : offset + 8], "little")
        return content[offset : offset + 8 + length]
    return b""


def _get_orientation(image: Image.Image) -> int | None:
    if image.info.get("is_upright"):
        return None
    if (exif := image.info.get("exif")) and isinstance(exif, bytes):
        return parse_orientation(exif)
    with suppress(Exception):  # TIFF tags, XMP or PNG text; damage there costs no pixels
        return int(image.getexif()[ORIENTATION_TAG])
    return None

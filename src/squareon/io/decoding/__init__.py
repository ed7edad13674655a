"""Identifies an image format by its signature, and opens a decoder for it."""

import re

from squareon.core.errors import ErrorCode, UnreadableImageError
from squareon.io.decoding.base import Decoder
from squareon.io.decoding.jpeg import JpegDecoder
from squareon.io.decoding.jpeg2000 import Jpeg2000Decoder
from squareon.io.decoding.raster import RasterDecoder, load_image

_SIGNATURES = re.compile(
    rb"""(?P<JPEG>\xff\xd8\xff)
    |(?P<PNG>\x89PNG\r\n\x1a\n)
    |(?P<JPEG2000>\xff\x4f\xff\x51|\0\0\0\x0cjP\x20\x20)
    |(?P<AVIF>....ftyp(?:avi[fs]|m[is]f1....(?:....){0,4}avi[fs]))
    |(?P<HEIF>....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1))
    |(?P<WEBP>RIFF....WEBP)
    |(?P<TIFF>II[*+]\0|MM\0[*+])
    |(?P<BMP>BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0)
    |(?P<PPM>P[1-6f]\s+(?:\#|\d+\s+\d))""",
    re.VERBOSE | re.DOTALL,
)


def identify_image_format(header: bytes) -> str | None:
    """Return the name of the image format that `header` starts with, or None."""
    return match.lastgroup if (match := _SIGNATURES.match(header)) else None


def open_decoder(content: bytes) -> Decoder:
    """Return the decoder of an image file. Codecs raise their own exceptions for damaged data."""
    decoder: Decoder
    match image_format := identify_image_format(content):
        case None:
            message = "not an image in a supported format, or its header is damaged"
            raise UnreadableImageError(message, ErrorCode.UNSUPPORTED_FORMAT)
        case "JPEG":
            decoder = JpegDecoder(content)
        case "JPEG2000":
            decoder = Jpeg2000Decoder(content)
        case _:
            decoder = RasterDecoder(load_image(content, image_format), image_format)
    decoder.byte_count = len(content)
    return decoder

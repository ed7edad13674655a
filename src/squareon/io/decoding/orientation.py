"""Reads and applies the EXIF orientation."""

import struct
from contextlib import suppress

from PIL import Image

ORIENTATION_TAG = 0x0112
_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# The EXIF orientation for a matrix, by (swaps the axes, negates x, negates y).
_ORIENTATIONS = {
    (False, False, False): 1,
    (False, True, False): 2,
    (False, True, True): 3,
    (False, False, True): 4,
    (True, False, False): 5,
    (True, True, False): 6,
    (True, True, True): 7,
    (True, False, True): 8,
}


def parse_orientation(exif: bytes) -> int | None:
    """Return the orientation tag of an EXIF block, or None.

    Unlike Pillow's parser, this reads no other tag, so damage in one has no effect.
    """
    tiff = exif.removeprefix(b"Exif\0\0")
    order = "<" if tiff.startswith(b"II") else ">"
    with suppress(struct.error):
        (directory,) = struct.unpack_from(f"{order}I", tiff, 4)
        (entry_count,) = struct.unpack_from(f"{order}H", tiff, directory)
        for offset in range(directory + 2, directory + 2 + 12 * entry_count, 12):
            tag, value_type = struct.unpack_from(f"{order}HH", tiff, offset)
            if tag == ORIENTATION_TAG:
                code = "I" if value_type == 4 else "H"
                return int(struct.unpack_from(order + code, tiff, offset + 8)[0])
    return None


def convert_matrix_to_orientation(a: float, b: float, c: float, d: float) -> int:
    """Return the orientation nearest to x' = ax + cy, y' = bx + dy, with y pointing down."""
    return _ORIENTATIONS[(True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)]


def apply_orientation(image: Image.Image, orientation: int | None) -> Image.Image:
    """Return the upright image. An invalid `orientation` leaves it as stored."""
    transposition = _TRANSPOSITIONS.get(orientation or 1)
    return image if transposition is None else image.transpose(transposition)

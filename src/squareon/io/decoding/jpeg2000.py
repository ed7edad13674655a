"""Decodes JPEG 2000 at a reduced resolution level."""

import io
from contextlib import suppress
from typing import TYPE_CHECKING

from PIL import Image

from squareon.io.decoding.base import (
    Decoder,
    compute_scale,
    reject_zeroed_data,
    scale_size,
    validate_size,
)
from squareon.io.decoding.color import normalize_mode

if TYPE_CHECKING:
    from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

MIN_DECODED_SIDE = 200
_START_OF_TILE, _END_OF_CODESTREAM = b"\xff\x90\x00\x0a", b"\xff\xd9"
_ICC_COLOR_BOX = b"colr\x02"


class Jpeg2000Decoder(Decoder):
    """Each halving of the resolution skips most of the remaining entropy decoding."""

    format = "JPEG2000"

    def __init__(self, content: bytes) -> None:
        self._content = content
        image = self._open()
        self.size = image.size
        validate_size(self.size, self.format)
        header, _, tiles = content.partition(_START_OF_TILE)
        reject_zeroed_data(tiles.rpartition(_END_OF_CODESTREAM)[0] or tiles)
        if (offset := header.find(_ICC_COLOR_BOX)) > 0:
            box_end = offset - 4 + int.from_bytes(header[offset - 4 : offset])
            self.icc_profile = header[offset + 7 : box_end]
        if image.mode not in ("P", "PA"):  # palette indices have no lower resolution
            self.max_scale = compute_scale(self.size, MIN_DECODED_SIDE)

    def decode(self, scale: int) -> Image.Image:
        if scale > 1:
            with suppress(OSError):  # the file has fewer resolution levels
                image = self._open()
                # Pillow rounds the reduced size to nearest, and fails where OpenJPEG rounds up.
                width, height = scale_size(self.size, scale)
                image._size = width * scale, height * scale
                image.reduce = scale.bit_length() - 1
                image.load()
                image.reduce = 0  # uncovers the method of that name
                return normalize_mode(image)
        image = self._open()
        image.load()
        return Image.Image.reduce(normalize_mode(image), scale)

    def _open(self) -> "Jpeg2KImageFile":
        from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

        return Jpeg2KImageFile(io.BytesIO(self._content))

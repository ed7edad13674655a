"""Decodes JPEG at a reduced scale, and detects damage that libjpeg would conceal."""

import io
import re
from collections.abc import Iterator

import simplejpeg
from PIL import Image

from squareon.core.errors import ImageTooLargeError, UnreadableImageError
from squareon.io.decoding.base import (
    MAX_DECODED_PIXELS,
    Decoder,
    compute_scale,
    reject_zeroed_data,
    scale_size,
    validate_size,
)
from squareon.io.decoding.orientation import apply_orientation, parse_orientation

# A finer scale repeats the entropy decoding, so the coarsest one must serve most crops.
MIN_DECODED_SIDE = 500
MIN_HALVED_SIDE = 400  # from this long side, half the size serves a portrait's face
MAX_COEFFICIENT_BYTES = 650_000_000
MAX_HEADER_SEGMENTS = 10_000
MAX_SCANS = 500  # encoders write about 10, and each costs a pass over the image

_SOI, _EOI = b"\xff\xd8", b"\xff\xd9"
_SOS, _APP1, _APP2 = 0xDA, 0xE1, 0xE2
_FRAME_MARKERS = {*range(0xC0, 0xD0)} - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL_MARKERS = 0xC0, 0xC1
_LOSSLESS_MARKER = 0xC3
_METADATA_MARKERS = {*range(0xE0, 0xF0), 0xFE} - {0xEE}  # APP14 selects the colour transform
_SEGMENT_START = re.compile(rb"\xff([\xc0-\xcf\xd8\xda-\xfe])(..)", re.DOTALL)
_XMP_ORIENTATION = re.compile(rb'tiff:Orientation(?:="|>)(\d)')
# By component count: simplejpeg's colour space, and Pillow's mode and raw mode.
# Pillow stores RGB in 4 bytes, so RGBX needs no unpacking.
_PIXEL_FORMATS = {1: ("GRAY", "L", "L"), 3: ("RGBX", "RGB", "RGBX"), 4: ("CMYK", "CMYK", "CMYK;I")}
_DATA_LOSS_WARNING = re.compile("premature end|bad (Huffman|arithmetic) code|instead of RST", re.I)
_EXTRANEOUS_BYTES_WARNING = re.compile(r"(\d+) extraneous bytes")


class JpegDecoder(Decoder):
    """Parses the header at once, and the compressed data at each `decode`.

    An EXIF `orientation` given as an argument replaces the file's own.
    """

    format = "JPEG"

    def __init__(self, content: bytes, orientation: int | None = None) -> None:
        self._content, self.byte_count = content, len(content)
        self._segments = list(_iterate_header_segments(content))
        frames = [segment for segment in self._segments if segment[0] in _FRAME_MARKERS]
        if not frames or self._segments[-1][0] != _SOS:
            raise UnreadableImageError("the image is damaged or truncated: incomplete JPEG header")
        self._frame_marker, start, end = frames[0]
        frame = content[start + 4 : end]
        self._stored_size = int.from_bytes(frame[3:5]), int.from_bytes(frame[1:3])
        self._component_count = frame[5]
        stored_orientation, self.icc_profile = self._parse_metadata()
        self._orientation = orientation or stored_orientation
        self.size = self._stored_size[::-1] if 5 <= self._orientation <= 8 else self._stored_size

        if self._frame_marker == _LOSSLESS_MARKER:  # libjpeg cannot scale it
            validate_size(self.size, "lossless JPEG")
            return
        validate_size(self.size, self.format)
        scan_component_count = content[self._segments[-1][1] + 4]
        if self._frame_marker not in _SEQUENTIAL_MARKERS or scan_component_count < frame[5]:
            self._validate_multiple_scans(sampling_factors=frame[7::3])
        self.min_scale = 1 if self.size[0] * self.size[1] <= MAX_DECODED_PIXELS else 2
        if max(self.size) >= MIN_HALVED_SIDE:
            self.max_scale = min(8, max(2, compute_scale(self.size, MIN_DECODED_SIDE)))

    def decode(self, scale: int) -> Image.Image:
        try:
            image = self._decode_strictly(self._content, scale)
        except ValueError:
            image = _decode_leniently(self._repair_stream(), scale)
        return apply_orientation(image, self._orientation)

    def _parse_metadata(self) -> tuple[int, bytes | None]:
        """Return the orientation and the ICC profile."""
        exif_orientation, xmp_orientation, icc_chunks = None, None, []
        for marker, start, end in self._segments:
            if marker in (_APP1, _APP2):
                data = self._content[start + 4 : end]
                if data.startswith(b"Exif\0"):
                    exif_orientation = exif_orientation or parse_orientation(data[6:])
                elif data.startswith(b"ICC_PROFILE\0"):
                    icc_chunks.append(data[12:])  # sequence number, chunk count, data
                elif match := _XMP_ORIENTATION.search(data):
                    xmp_orientation = int(match[1])
        icc_profile = b"".join(chunk[2:] for chunk in sorted(icc_chunks))
        return exif_orientation or xmp_orientation or 1, icc_profile or None

    def _validate_multiple_scans(self, sampling_factors: bytes) -> None:
        """libjpeg holds all DCT coefficients of such a file, 2 bytes each, at any scale."""
        block_counts = [(factor >> 4) * (factor & 15) for factor in sampling_factors]
        byte_count = 2 * self.size[0] * self.size[1] * sum(block_counts) // max(block_counts)
        if byte_count > MAX_COEFFICIENT_BYTES:
            raise ImageTooLargeError(
                f"the progressive JPEG needs {byte_count // 10**6} MB to decode, "
                f"over the limit of {MAX_COEFFICIENT_BYTES // 10**6} MB"
            )
        start = self._segments[-1][1]
        if self._content.count(b"\xff\xda\0", start) > MAX_SCANS:
            raise ImageTooLargeError(f"the JPEG is over the limit of {MAX_SCANS} scans")

    def _decode_strictly(self, stream: bytes, scale: int) -> Image.Image:
        """Raise ValueError for libjpeg's first warning."""
        color_space, mode, raw_mode = _PIXEL_FORMATS[self._component_count]
        width, height = scale_size(self._stored_size, scale)
        array = simplejpeg.decode_jpeg(stream, color_space, min_width=width, min_height=height)
        return Image.frombytes(mode, array.shape[1::-1], array, "raw", raw_mode)

    def _find_warning(self, stream: bytes) -> str:
        try:
            self._decode_strictly(stream, self.max_scale)
        except ValueError as error:
            return str(error)
        return ""

    def _repair_stream(self) -> bytes:
        """Return the stream without the faults that lose no pixels. Raise for those that do."""
        content = self._content
        header = _SOI + b"".join(
            content[start:end]
            for marker, start, end in self._segments
            if marker not in _METADATA_MARKERS
        )
        if self._frame_marker in _SEQUENTIAL_MARKERS:  # some phones zero these fixed parameters
            header = header[:-3] + b"\0\x3f\0"
        data, end_marker, _ = content[self._segments[-1][2] :].partition(_EOI)
        warning = self._find_warning(header + data + _EOI)
        if _EXTRANEOUS_BYTES_WARNING.search(warning) and data.endswith(bytes(8)):
            data = data.rstrip(b"\0") + bytes(4)  # padding, if the image is complete without it
            warning = self._find_warning(header + data + _EOI)

        if match := _EXTRANEOUS_BYTES_WARNING.search(warning):
            # Cameras leave a few unused bytes. Many mean that the decoder lost synchronisation.
            is_damaged = int(match[1]) > max(32, len(data) // 100) or bytes(64) in data
        elif not (is_damaged := bool(_DATA_LOSS_WARNING.search(warning))) and warning:
            reject_zeroed_data(data)  # a variant that only the lenient decoder supports
            return header + data + end_marker
        if is_damaged:
            raise UnreadableImageError(f"the image is damaged or truncated: {warning}")
        return header + data + _EOI


def _iterate_header_segments(content: bytes) -> Iterator[tuple[int, int, int]]:
    """Yield the marker, start offset and end offset of each segment, up to the first scan."""
    end = len(_SOI)
    for _ in range(MAX_HEADER_SEGMENTS):
        if not (match := _SEGMENT_START.search(content, end)):
            return
        if match[0].startswith(_SOI):  # the thumbnail of an EXIF segment with a wrong length
            end = content.find(_EOI, match.end()) % len(content)
            continue
        marker, end = match[1][0], match.start(2) + max(2, int.from_bytes(match[2]))
        yield marker, match.start(), end
        if marker == _SOS:
            return


def _decode_leniently(stream: bytes, scale: int) -> Image.Image:
    from PIL.JpegImagePlugin import JpegImageFile

    image = JpegImageFile(io.BytesIO(stream))
    image.draft(None, (max(1, image.width // scale), max(1, image.height // scale)))
    image.load()
    return image

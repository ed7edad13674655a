"""Reads the scanned pages of a PDF. Needs the `pdf` extra.

A small PDF can make PDFium allocate without bound, and PDFium is not thread-safe, so it runs in
a child process with limits on memory and time.
"""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any

from PIL import Image

from squareon.core.errors import ErrorCode, ImageTooLargeError, UnreadableImageError
from squareon.io.decoding.base import Decoder
from squareon.io.decoding.jpeg import JpegDecoder
from squareon.io.decoding.orientation import convert_matrix_to_orientation
from squareon.io.decoding.raster import RasterDecoder


def is_pdf(header: bytes) -> bool:
    return header.startswith(b"%PDF-")


def list_scanned_pages(content: bytes) -> list[Callable[[], Decoder]]:
    """Return a function that opens each page with an image. Raises `UnreadableImageError`."""
    description, data = _run_renderer(content)

    def open_page(page_index: int) -> Decoder:
        if page_index == description["page_indices"][0]:
            return _create_decoder(description, data)
        return _create_decoder(*_run_renderer(content, page_index))

    return [functools.partial(open_page, index) for index in description["page_indices"]]


def _create_decoder(description: dict[str, Any], data: bytes) -> Decoder:
    if "matrix" in description:
        return JpegDecoder(data, convert_matrix_to_orientation(*description["matrix"]))
    return RasterDecoder(Image.frombytes("RGB", tuple(description["size"]), data), "PDF")


def _run_renderer(content: bytes, page_index: int | None = None) -> tuple[dict[str, Any], bytes]:
    from squareon.io.portraits.pdf_process import render_pdf  # slow to import

    if importlib.util.find_spec("pypdfium2") is None:
        message = "a PDF needs the 'pdf' extra: pip install \".[pdf]\""
        raise UnreadableImageError(message, ErrorCode.MISSING_EXTRA)
    description, data = render_pdf(content, page_index)
    if "limit" in description:
        raise ImageTooLargeError(description["limit"])
    if "error" in description:
        raise UnreadableImageError(f"cannot open the PDF: {description['error']}")
    return description, data

"""Files that hold portraits without being images: biometric records and PDF scans."""

import functools
from collections.abc import Callable

from squareon.core.errors import ImageTooLargeError
from squareon.io.decoding import identify_image_format, open_decoder
from squareon.io.decoding.base import Decoder
from squareon.io.portraits import biometric, pdf

MAX_PORTRAITS = 1000


def has_portraits(header: bytes) -> bool:
    """Whether `header` starts an image, a biometric record or a PDF."""
    return bool(identify_image_format(header) or biometric.is_record(header) or pdf.is_pdf(header))


def list_portraits(content: bytes) -> list[Callable[[], Decoder]]:
    """Return a function that opens each portrait in a file. An image file has one.

    Raises `UnreadableImageError`, or a parser's own exception for damaged data.
    """
    portraits: list[Callable[[], Decoder]]
    if biometric.is_record(content):
        images = biometric.extract_images(content, MAX_PORTRAITS + 1)
        portraits = [functools.partial(open_decoder, image) for image in images]
    elif pdf.is_pdf(content):
        portraits = pdf.list_scanned_pages(content)
    else:
        portraits = [functools.partial(open_decoder, content)]
    if len(portraits) > MAX_PORTRAITS:
        raise ImageTooLargeError(f"the file is over the limit of {MAX_PORTRAITS:,} portraits")
    return portraits

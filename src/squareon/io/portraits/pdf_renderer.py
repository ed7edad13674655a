"""The child process of `pdf_process`. A request and its reply are a JSON line, and then bytes.

Without a page index, the reply lists the pages that have images, and has the image of the first.
It runs as a script, because importing squareon would triple its start-up.
"""

import json
import math
import os
import signal
import sys
from contextlib import suppress
from typing import Any

import pypdfium2 as pdfium

MAX_MEMORY_BYTES = 900_000_000
MAX_PAGES = 1000
MAX_PIXELS = 40_000_000
MIN_IMAGE_PIXELS = 32 * 32  # smaller ones are rules and bullets
TOLERANCE = 0.02


def find_images(page: Any) -> list[tuple[Any, Any]]:
    """Return each image object, with its matrix from the unit square to the page."""
    images = []
    for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]):
        matrix, form = image.get_matrix(), image.container
        while form:
            matrix, form = matrix.multiply(form.get_matrix()), form.container
        if math.prod(image.get_px_size()) >= MIN_IMAGE_PIXELS and compute_area(matrix):
            images.append((image, matrix))
    return images


def compute_area(matrix: Any) -> float:
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c))


def extract_page(page: Any) -> tuple[dict[str, Any], bytes]:
    """Return the region of the page that its images cover, at the largest one's resolution."""
    images = find_images(page)
    image, matrix = max(images, key=lambda item: compute_area(item[1]))
    lefts, bottoms, rights, tops = zip(*(m.on_rect(0, 0, 1, 1) for _, m in images), strict=True)
    left, bottom, right, top = page.get_bbox()
    left, bottom = max(left, min(lefts)), max(bottom, min(bottoms))
    right, top = min(right, max(rights)), min(top, max(tops))
    a, b, c, d = matrix.a, -matrix.b, -matrix.c, matrix.d  # from pixels, with y pointing down
    pixel_width, pixel_height = image.get_px_size()
    x_scale, y_scale = pixel_width / math.hypot(a, b), pixel_height / math.hypot(c, d)

    if (
        len(images) == 1
        and image.get_filters(skip_simple=True) == ["DCTDecode"]
        and image.get_metadata().bits_per_pixel in (8, 24)
        and math.isclose(x_scale, y_scale, rel_tol=TOLERANCE)
        and math.isclose((right - left) * (top - bottom), compute_area(matrix), rel_tol=TOLERANCE)
    ):  # one whole, undistorted JPEG: the file itself
        for _ in range(page.get_rotation() // 90):
            a, b, c, d = -b, a, -d, c
        return {"matrix": [a, b, c, d]}, bytes(image.get_data(decode_simple=True))

    scale = max(x_scale, y_scale)
    size = [max(1, round(scale * side)) for side in (right - left, top - bottom)]
    if math.prod(size) > MAX_PIXELS:
        return {"limit": f"a PDF page is over the limit of {MAX_PIXELS // 10**6} megapixels"}, b""
    width, height = size[::-1] if page.get_rotation() % 180 else size
    page.set_cropbox(left, bottom, right, top)
    page.set_rotation(page.get_rotation())  # makes PDFium read the new box
    bitmap = pdfium.PdfBitmap.new_native(width, height, pdfium.raw.FPDFBitmap_BGR, True)
    bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
    flags = pdfium.raw.FPDF_REVERSE_BYTE_ORDER
    pdfium.raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, flags)
    return {"size": [width, height]}, bitmap.buffer


def process_document(content: bytes, page_index: int | None) -> tuple[dict[str, Any], bytes]:
    document = pdfium.PdfDocument(content)
    if len(document) > MAX_PAGES:
        return {"limit": f"the PDF is over the limit of {MAX_PAGES:,} pages"}, b""
    if page_index is not None:
        return extract_page(document[page_index])
    indices = [index for index, page in enumerate(document) if find_images(page)]
    description, data = extract_page(document[indices[0]]) if indices else ({}, b"")
    return description | {"page_indices": indices}, data


def answer_request(is_forked: bool) -> None:
    request = json.loads(sys.stdin.buffer.readline())
    if is_forked:
        signal.alarm(request["timeout"])  # the client can kill only the parent
    content = sys.stdin.buffer.read(request["byte_count"])
    try:
        description, data = process_document(content, request["page_index"])
    except pdfium.PdfiumError as error:
        description, data = {"error": str(error)}, b""
    description |= {"byte_count": len(data), "is_reusable": is_forked}
    sys.stdout.buffer.writelines([json.dumps(description).encode(), b"\n", data])
    sys.stdout.buffer.flush()


def main() -> None:
    """No process sees two PDFs. On Linux, forks save the start-up, until one of them fails."""
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # macOS, or a lower limit is already set
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would store the photo
    if sys.platform != "linux":
        answer_request(is_forked=False)
        return
    while os.fork():
        if os.wait()[1]:
            return
    answer_request(is_forked=True)
    os._exit(0)


if __name__ == "__main__":
    main()

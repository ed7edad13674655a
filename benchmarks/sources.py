"""The time to find, read and decode a photo from each kind of source, without assessing it."""

import argparse
import io
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pypdfium2 as pdfium

from benchmarks.archive import create_input
from squareon.io.sources.discovery import SourceFinder


def create_pdf(jpeg: bytes) -> bytes:
    """A page that the square photo fills."""
    with pdfium.PdfDocument.new() as document:
        page, image = document.new_page(100, 100), pdfium.PdfImage.new(document)
        image.load_jpeg(io.BytesIO(jpeg))
        image.set_matrix(pdfium.PdfMatrix().scale(100, 100))
        page.insert_obj(image)
        page.gen_content()
        document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def create_inputs(data: Path, count: int, directory: Path) -> Iterator[tuple[str, Path]]:
    jpegs = [path.read_bytes() for path in sorted(data.glob("london/*.jpg"))[:count]]
    for input_type in ("directory", "zip", "tar", "tar.gz"):
        yield f"540×540 JPEG, {input_type}", create_input(input_type, jpegs, count, directory)
    documents = {"The same in a PDF": list(map(create_pdf, jpegs))}
    documents |= {f"`{path.name}`": [path.read_bytes()] for path in sorted(data.glob("records/*"))}
    for index, (title, contents) in enumerate(documents.items()):
        yield title, create_input("directory", contents, count, directory / str(index))


def measure_source(path: Path) -> tuple[float, float]:
    """The seconds for one file: until it is open, and for decoding it at full size."""
    start_time, decoding_seconds, file_count = time.perf_counter(), 0.0, 0
    for source in SourceFinder().find_sources([str(path)]):
        file_count += 1
        for open_photo in source.load_content().portraits.values():
            photo, decoding_start_time = open_photo(), time.perf_counter()
            photo.pixels()
            decoding_seconds += time.perf_counter() - decoding_start_time
    reading_seconds = time.perf_counter() - start_time - decoding_seconds
    return reading_seconds / file_count, decoding_seconds / file_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--files", type=int, default=200, help="of each kind")
    options = parser.parse_args()
    print("| Source | Finding, reading and hashing | Decoding at full size |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        for title, path in create_inputs(options.data, options.files, Path(directory)):
            measure_source(path)  # loads the modules
            cells = (f"{1000 * seconds:.2f} ms" for seconds in measure_source(path))
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""Saves annotated copies of photos, and recognises them so that they are never assessed."""

import io
import os
import re
from contextlib import suppress
from pathlib import Path

from squareon.core.results import Report
from squareon.drawing import draw_overlay
from squareon.io.images import Photo
from squareon.io.outputs import write_bytes_atomically
from squareon.io.sources.names import compute_name_key, split_portrait_name, split_root

MAX_STEM_LENGTH = 50
_JPEG_COMMENT = b"squareon overlay"
_FILE_NAME = re.compile(r"-[0-9a-f]{12}\.jpg(\.[0-9a-f]{8}\.tmp)?$")


def save_overlay(photo: Photo, report: Report, directory: Path, working_directory: str) -> None:
    """Name the copy after the photo and a hash of its full name. Raises `OutputError`."""
    name = report.file or ""
    chain, root = split_root(split_portrait_name(name)[1])
    stem = Path(chain.partition("::")[0] or root).stem[:MAX_STEM_LENGTH]
    stem = re.sub(r'[\0-\x1f\\:*?"<>|]', "_", stem)  # a member's name may be invalid as a file's
    digest = compute_name_key(name, working_directory)[:6].hex()
    draw_overlay(photo, report).save(
        jpeg := io.BytesIO(), "JPEG", quality=88, comment=_JPEG_COMMENT
    )
    write_bytes_atomically(directory / f"{stem}-{digest}.jpg", jpeg.getvalue(), durable=False)


def is_overlay(path: str, directory: Path) -> bool:
    """Whether `path` is an overlay in `directory`, complete or still being written."""
    with suppress(OSError):
        if (match := _FILE_NAME.search(path)) and directory.samefile(os.path.dirname(path)):
            if match[1]:
                return True
            with open(path, "rb") as file:
                return _JPEG_COMMENT in file.read(64)
    return False

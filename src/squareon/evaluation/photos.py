"""Finds the files of labelled photos, by name and by SHA-256."""

import functools
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from squareon.evaluation.labels import LabeledPhoto, LabelTable
from squareon.io.sources.discovery import has_image_content
from squareon.io.tables import ENCODING_MESSAGE, has_invalid_bytes


def find_photo_paths(labels: LabelTable, directory: Path) -> list[Path]:
    """One path for each of `labels.photos`. Raises `TableError`.

    A photo with a SHA-256 is found under any name, anywhere below `directory`.
    """
    compute_hash = functools.cache(_compute_hash)
    paths_by_hash: dict[str, Path] = {}
    unhashed_paths = (p for p in directory.rglob("*") if p.is_file() and has_image_content(str(p)))

    def find_path(photo: LabeledPhoto, name: str) -> Path:
        named_paths = [path for path in _list_candidates(photo, directory) if path.is_file()]
        for path in named_paths:
            if not photo.sha256 or compute_hash(path) == photo.sha256:
                return path
        while photo.sha256 and photo.sha256 not in paths_by_hash:
            if (next_path := next(unhashed_paths, None)) is None:
                break
            with suppress(OSError):
                paths_by_hash[compute_hash(next_path)] = next_path
        if photo.sha256 in paths_by_hash:
            return paths_by_hash[photo.sha256]
        cause = f"there is no photo {name!r} in {directory.absolute()}; see --photos"
        if named_paths:
            cause = f"{named_paths[0]} is not the photo that was labelled: its sha256 differs"
        elif has_invalid_bytes(name):
            cause = ENCODING_MESSAGE
        raise labels.table.create_error(photo.rows[0].index, cause)

    return list(map(find_path, labels.photos, labels.get_file_names()))


def _list_candidates(photo: LabeledPhoto, directory: Path) -> Iterator[Path]:
    for row in photo.rows:
        name = row.file.replace("\\", "/")
        spellings = row.file, name, normalize("NFC", name), normalize("NFD", name)
        yield from (directory / spelling for spelling in dict.fromkeys(spellings))


def _compute_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

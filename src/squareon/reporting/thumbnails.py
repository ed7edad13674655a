"""Draws the listed photos with their overlays."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from squareon.core.errors import UnreadableImageError
from squareon.core.results import Report
from squareon.drawing import draw_overlay
from squareon.io.images import Photo
from squareon.io.sources.discovery import read_photos

OVERLAY_PIXELS = 480


class Thumbnail(NamedTuple):
    """A JPEG, or the `cause` of its absence."""

    jpeg: bytes = b""
    cause: str = ""


Key = tuple[str | None, str | None]  # a record's `file` and `sha256`


def create_thumbnails(
    reports: Iterable[Report], directories: Sequence[Path]
) -> dict[Key, Thumbnail]:
    """A relative name is tried in each of `directories`, and must have its record's SHA-256.

    This changes the working directory while it runs, since a name may be an archive's URL.
    """
    pending: dict[Key, Report] = {(r.file, r.sha256): r for r in reports if r.file and not r.error}
    thumbnails: dict[Key, Thumbnail] = {}
    for directory in directories:
        keys_by_name: dict[str, list[Key]] = {}
        for key in pending:
            keys_by_name.setdefault(key[0] or "", []).append(key)
        with contextlib.chdir(directory):
            for name, photo in read_photos(keys_by_name):
                for key in keys_by_name[name]:
                    thumbnail = _draw_thumbnail(photo, pending[key])
                    if thumbnail.jpeg:
                        del pending[key]
                    if thumbnail.jpeg or isinstance(photo, Photo) or key not in thumbnails:
                        thumbnails[key] = thumbnail
    return thumbnails


def _draw_thumbnail(photo: Photo | UnreadableImageError, report: Report) -> Thumbnail:
    if isinstance(photo, UnreadableImageError):
        return Thumbnail(cause=str(photo))
    if photo.sha256 != report.sha256:
        return Thumbnail(cause="the file has changed since it was checked")
    try:
        # Advice addresses the photo's subject, who is not the report's reader.
        overlay = draw_overlay(photo, replace(report, advice=()), longest=OVERLAY_PIXELS)
    except UnreadableImageError as error:
        return Thumbnail(cause=str(error))
    return Thumbnail(Photo(overlay).encode_thumbnail(max(overlay.size)))

"""Turns a file into sources: itself, or the members of an archive and of those nested in it."""

import dataclasses
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import BinaryIO, cast

from squareon.core.errors import ImageTooLargeError, UnreadableImageError
from squareon.io.images import SUFFIXES
from squareon.io.sources.archive import (
    ARCHIVE_SUFFIXES,
    MAX_NESTING_DEPTH,
    ArchiveLimitError,
    ExpansionBudget,
    Member,
    identify_archive_format,
)
from squareon.io.sources.blobs import HEADER_BYTES, Blob, MemoryBlob
from squareon.io.sources.names import KeySet, format_member_name, hash_name
from squareon.io.sources.source import ImageSource

_IMAGE_SUFFIXES = tuple(SUFFIXES)


def has_image_suffix(path: str) -> bool:
    return path.lower().endswith(_IMAGE_SUFFIXES)


def has_archive_suffix(path: str) -> bool:
    return path.lower().endswith(ARCHIVE_SUFFIXES)


class Expander:
    """`on_archive` receives the name of each archive before its members."""

    def __init__(self, on_archive: Callable[[str], None]) -> None:
        self._on_archive = on_archive

    def expand_entry(
        self,
        name: str,
        file_name: str,
        blob: Blob | None,
        budget: ExpansionBudget | None = None,
        depth: int = 0,
    ) -> Iterable[ImageSource]:
        """Return the sources for an entry of a directory or an archive. None is no regular file."""
        if blob is None or file_name.startswith("._"):  # macOS stores attributes under such names
            return [ImageSource(name, MemoryBlob(b""), is_optional=True)]
        # By suffix only, because office documents are zip files too.
        if has_archive_suffix(file_name):
            return self.expand_archive(ImageSource(name, blob), budget, depth)
        return [ImageSource(name, blob, is_optional=not has_image_suffix(file_name))]

    def expand_archive(
        self, source: ImageSource, budget: ExpansionBudget | None = None, depth: int = 0
    ) -> Iterator[ImageSource]:
        """Yield the members, and then one source with the error if the archive has one."""
        from squareon.io.sources.tar import iterate_tar_members  # slow to import
        from squareon.io.sources.zip import iterate_zip_members

        self._on_archive(source.name)
        try:
            if depth >= MAX_NESTING_DEPTH:
                message = f"the archive is nested deeper than the limit of {MAX_NESTING_DEPTH}"
                raise ImageTooLargeError(message)
            archive = source.blob.make_seekable()
            with archive.open() as file:
                archive_format = identify_archive_format(file.read(HEADER_BYTES))
                byte_count = file.seek(0, io.SEEK_END)
                budget = budget or ExpansionBudget(byte_count)
                file.seek(0)
                has_zip_suffix = source.name.partition("::")[0].lower().endswith(".zip")
                if archive_format == "zip" or (archive_format is None and has_zip_suffix):
                    scheme, members = "zip", iterate_zip_members(file, budget, archive)
                else:
                    scheme = "tar"
                    members = iterate_tar_members(file, archive_format or "tar", budget, archive)
                yield from self._expand_members(source.name, scheme, members, budget, depth)
        except UnreadableImageError as error:
            if depth and isinstance(error, ArchiveLimitError):
                raise
            yield ImageSource.from_error(source.name, error)

    def expand_tar_stream(
        self, name: str, stream: BinaryIO, archive_format: str
    ) -> Iterator[ImageSource]:
        """Like `expand_archive`, for a tar file that can be read only once, such as a pipe."""
        from squareon.io.sources.tar import iterate_tar_members

        self._on_archive(name)
        budget = ExpansionBudget(0)
        file = cast(BinaryIO, _MeteredStream(stream, budget))
        members = iterate_tar_members(file, archive_format, budget)
        try:
            yield from self._expand_members(name, "tar", members, budget, 0)
        except UnreadableImageError as error:
            yield ImageSource.from_error(name, error)

    def _expand_members(
        self, name: str, scheme: str, members: Iterable[Member], budget: ExpansionBudget, depth: int
    ) -> Iterator[ImageSource]:
        with closing(KeySet()) as paths:
            for index, (path, blob) in enumerate(members, 1):
                # Appending to an archive can repeat a path, with other content.
                unique_path = path if paths.add(hash_name(path)) else f"{path}#{index}"
                member_name = format_member_name(scheme, unique_path, name)
                file_name = path.rpartition("/")[2]
                yield from self.expand_entry(member_name, file_name, blob, budget, depth + 1)


@dataclasses.dataclass
class _MeteredStream:
    stream: BinaryIO
    budget: ExpansionBudget

    def read(self, length: int) -> bytes:
        data = self.stream.read(length)
        self.budget.add_input(len(data))
        return data

"""Finds the sources that names refer to, lazily and in a stable order."""

import itertools
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from squareon.core.errors import ErrorCode, UnreadableImageError
from squareon.io.images import Photo
from squareon.io.portraits import has_portraits
from squareon.io.sources import storage
from squareon.io.sources.archive import identify_archive_format
from squareon.io.sources.blobs import HEADER_BYTES, StoredBlob
from squareon.io.sources.expansion import Expander, has_archive_suffix, has_image_suffix
from squareon.io.sources.names import (
    format_portrait_name,
    get_location,
    remove_password,
    split_portrait_name,
    split_root,
)
from squareon.io.sources.source import ImageSource

MAX_NAMES_PER_SCAN = 100_000
MAX_REMOTE_DEPTH = 50  # a web server's links can form a cycle


class SourceFinder:
    """Walks paths, URLs and archives. What cannot be read becomes a source with its error.

    Args:
        is_excluded: whether to leave out a local file that is found in a directory.
        on_container: receives the name of each directory and archive, before its content.
    """

    def __init__(
        self,
        is_excluded: Callable[[str], bool] = lambda path: False,
        on_container: Callable[[str], None] = lambda name: None,
    ) -> None:
        self._is_excluded, self._on_container = is_excluded, on_container
        self._expander = Expander(on_container)

    def find_sources(self, inputs: Iterable[str | ImageSource]) -> Iterator[ImageSource]:
        """Consecutive names of members of one archive cost one scan, and come in its order."""
        for archive, group in itertools.groupby(inputs, _get_archive_name):
            if archive is not None:
                while names := list(map(str, itertools.islice(group, MAX_NAMES_PER_SCAN))):
                    yield from self._select_members(archive, names)
                continue
            for item in group:
                yield from [item] if isinstance(item, ImageSource) else self._find_named(item)

    def _find_named(self, name: str) -> Iterator[ImageSource]:
        number, name = split_portrait_name(name)
        source = ImageSource.from_name(name)
        if number:
            yield replace(source, portrait_number=number)
        elif storage.is_url(name):
            yield from self._find_remote(source, name)
        elif os.path.isdir(name):
            yield from self._walk_local(name, frozenset())
        elif has_archive_suffix(name) or (not has_image_suffix(name) and _is_archive(source)):
            yield from self._expander.expand_archive(source)
        else:
            yield source

    def _walk_local(
        self, directory: str, ancestors: frozenset[tuple[int, int]]
    ) -> Iterator[ImageSource]:
        self._on_container(directory)
        try:
            with storage.translate_read_errors("directory"):
                status, file_names = os.stat(directory), sorted(os.listdir(directory))
            if (identity := (status.st_dev, status.st_ino)) in ancestors:
                message = "a link leads back to a parent directory"
                raise UnreadableImageError(message, ErrorCode.UNREADABLE_FILE)
        except UnreadableImageError as error:
            yield ImageSource.from_error(directory, error)
            return
        location = get_location(directory)
        for file_name in file_names:
            path = os.path.join(directory, file_name)
            if self._is_excluded(path):
                continue
            try:
                mode = os.stat(path).st_mode
            except OSError:  # a dangling link or a deleted file, which its record will state
                yield ImageSource.from_name(path)
                continue
            if stat.S_ISDIR(mode):
                yield from self._walk_local(path, ancestors | {identity})
            else:
                blob = StoredBlob(os.path.join(location, file_name)) if stat.S_ISREG(mode) else None
                yield from self._expander.expand_entry(path, file_name, blob)

    def _find_remote(self, source: ImageSource, url: str) -> Iterator[ImageSource]:
        if has_image_suffix(url) and "*" not in url:  # saves a request for each listed URL
            yield source
            return
        self._on_container(source.name)
        try:
            entries = storage.find_remote_entries(url)
        except UnreadableImageError as error:
            yield ImageSource.from_error(source.name, error)
            return
        for found in self._walk_remote(entries, 0):
            yield replace(found, is_optional=False) if found.name == source.name else found

    def _walk_remote(self, entries: list[storage.RemoteEntry], depth: int) -> Iterator[ImageSource]:
        for url, is_directory, byte_count in entries:
            name = remove_password(url)
            if not is_directory:
                blob = StoredBlob(url, byte_count)
                yield from self._expander.expand_entry(name, url.rpartition("/")[2], blob)
                continue
            self._on_container(name)
            try:
                if depth > MAX_REMOTE_DEPTH:
                    message = f"the directory is deeper than the limit of {MAX_REMOTE_DEPTH}"
                    raise UnreadableImageError(message, ErrorCode.UNREADABLE_FILE)
                children = storage.list_remote_directory(url)
            except UnreadableImageError as error:
                yield ImageSource.from_error(name, error)
            else:
                yield from self._walk_remote(children, depth + 1)

    def _select_members(self, archive: str, names: list[str]) -> Iterator[ImageSource]:
        """Scan `archive` until each name is found. A name may also be that of a nested archive."""
        portrait_numbers: dict[str, list[int]] = {}
        for number, name in map(split_portrait_name, names):
            portrait_numbers.setdefault(split_root(name)[0], []).append(number)
        pending = dict.fromkeys(portrait_numbers, False)  # True for a nested archive with members
        root = ImageSource.from_name(archive)
        error = UnreadableImageError("the archive has no such member", ErrorCode.UNREADABLE_FILE)
        for source in Expander(lambda name: None).expand_archive(root):
            chain = split_root(source.name)[0]
            if chain in pending:
                del pending[chain]
                for number in portrait_numbers[chain]:
                    yield replace(source, is_optional=False, portrait_number=number)
                if not pending:
                    return
            elif parent := _find_parent_chain(chain, portrait_numbers):
                pending[parent] = True
                yield source
            elif not chain:
                try:
                    source.read_bytes()
                except UnreadableImageError as archive_error:
                    error = archive_error
        for chain in (chain for chain, has_members in pending.items() if not has_members):
            for number in portrait_numbers[chain]:
                source = ImageSource.from_error(chain + root.name, error)
                yield replace(source, portrait_number=number)


def has_image_content(path: str) -> bool:
    """Whether a local file has an image suffix, or under another one the header of a portrait."""
    with suppress(UnreadableImageError):
        return has_image_suffix(path) or has_portraits(storage.read_range(path, 0, HEADER_BYTES))
    return False


def count_local_sources(names: list[str]) -> int | None:
    """Return None where counting would read the data a second time: for URLs and tar files."""
    if any(storage.is_url(split_root(name)[1]) for name in names):
        return None
    count = 0
    for source in SourceFinder().find_sources(names):
        if source.name.startswith("tar://"):
            return None
        count += 1
    return count


def read_photos(names: Iterable[str]) -> Iterator[tuple[str, Photo | UnreadableImageError]]:
    """Open the photos that records name, each once and in any order, with one scan per archive."""
    unique_names = dict.fromkeys(names)
    ordered = sorted(unique_names, key=lambda name: _get_archive_name(name) or "")
    files = (
        name if split_root(name)[0] else ImageSource.from_name(name)  # not a directory's content
        for name in ordered
    )
    for source in SourceFinder().find_sources(files):
        name = format_portrait_name(source.portrait_number, source.name)
        if name in unique_names:
            try:
                open_photo = source.load_content().portraits.get(source.portrait_number)
                message = "the file holds several portraits"
                yield name, open_photo() if open_photo else UnreadableImageError(message)
            except UnreadableImageError as error:
                yield name, error


def _get_archive_name(item: str | ImageSource) -> str | None:
    if isinstance(item, ImageSource):
        return None
    chain, root = split_root(split_portrait_name(item)[1])
    return root if chain else None


def _find_parent_chain(chain: str, candidates: dict[str, list[int]]) -> str | None:
    while chain := chain.partition("::")[2]:
        if chain in candidates:
            return chain
    return None


def _is_archive(source: ImageSource) -> bool:
    with suppress(UnreadableImageError):
        storage.get_byte_count(get_location(source.name))  # raises for a pipe
        return identify_archive_format(source.blob.read_range(0, HEADER_BYTES)) is not None
    return False

"""`ImageSource`: what a worker needs to read one file, wherever it is stored."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from squareon.core.errors import ErrorCode, UnreadableImageError
from squareon.io.decoding.base import Decoder
from squareon.io.images import Photo, translate_decoding_errors
from squareon.io.portraits import has_portraits, list_portraits
from squareon.io.sources.blobs import HEADER_BYTES, Blob, MemoryBlob, StoredBlob, UnreadableBlob
from squareon.io.sources.names import get_location, remove_password


@dataclass(frozen=True, slots=True)
class SourceContent:
    """The portraits of a file, each as a function that opens it or raises `UnreadableImageError`.

    They are numbered from 1 in a file that has several, and the only one has number 0.
    """

    sha256: str | None
    portraits: dict[int, Callable[[], Photo]]


@dataclass(frozen=True, slots=True)
class ImageSource:
    """A picklable reference to one file.

    Attributes:
        name: the `file` of its record.
        blob: its bytes.
        is_optional: it was found, not named, and has no image suffix, so it may hold no portrait.
        portrait_number: the only portrait to read, or 0 for all.
    """

    name: str
    blob: Blob
    is_optional: bool = False
    portrait_number: int = 0

    @classmethod
    def from_name(cls, name: str) -> "ImageSource":
        """Return the source for a path or a URL."""
        return cls(remove_password(name), StoredBlob(get_location(name)))

    @classmethod
    def from_error(cls, name: str, error: UnreadableImageError) -> "ImageSource":
        return cls(name, UnreadableBlob(error))

    def read_bytes(self) -> bytes:
        """Raises `UnreadableImageError`."""
        return self.blob.read()

    def download(self) -> "ImageSource":
        """Return this source with its bytes, or the error of reading them, in memory."""
        try:
            return replace(self, blob=MemoryBlob(b"" if self._is_skipped() else self.read_bytes()))
        except UnreadableImageError as error:
            return replace(self, blob=UnreadableBlob(error))

    def load_content(self) -> SourceContent:
        """Read the file. A file that cannot be read has one portrait, which raises the error."""
        sha256 = None
        try:
            if self._is_skipped():
                return SourceContent(None, {})
            content = self.read_bytes()
            sha256 = hashlib.sha256(content).hexdigest()
            with translate_decoding_errors():
                openers = list_portraits(content)
            numbered = dict(enumerate(openers, start=int(len(openers) > 1)))
            if number := self.portrait_number:
                numbered = dict(enumerate(openers[number - 1 : number], start=number))
            if not (numbered or self.is_optional):
                message = f"the file holds no portrait {number or ''}".rstrip()
                raise UnreadableImageError(message, ErrorCode.UNSUPPORTED_FORMAT)
        except UnreadableImageError as error:
            return SourceContent(sha256, {self.portrait_number: functools.partial(_raise, error)})
        return SourceContent(
            sha256,
            {n: functools.partial(_open_photo, opener, sha256) for n, opener in numbered.items()},
        )

    def _is_skipped(self) -> bool:
        return self.is_optional and not has_portraits(self.blob.read_range(0, HEADER_BYTES))


def _open_photo(open_decoder: Callable[[], Decoder], sha256: str) -> Photo:
    with translate_decoding_errors():
        return Photo(open_decoder(), sha256=sha256)


def _raise(error: UnreadableImageError) -> Photo:
    raise error

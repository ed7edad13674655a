"""What the zip and tar readers share: members, identification and limits."""

import re
from typing import NamedTuple

from squareon.core.errors import ErrorCode, ImageTooLargeError, UnreadableImageError
from squareon.io.sources.blobs import Blob

MAX_MEMBERS = 20_000_000
MAX_NESTING_DEPTH = 3
MAX_EXPANSION_RATIO = 100
MIN_EXPANSION_BYTES = 500_000_000
MIN_MEMBER_BYTES = 2048  # charged for each member, so that empty ones count too

ARCHIVE_SUFFIXES = (
    *(".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tbz", ".tar.xz", ".txz"),
)
_SIGNATURES = re.compile(
    rb"(?P<tar>.{257}ustar)|(?P<zip>PK\x03\x04|PK\x05\x06)"
    rb"|(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9]1AY)|(?P<lzma>\xfd7zXZ\0)",
    re.DOTALL,
)


class Member(NamedTuple):
    """A file in an archive. A link or a device has no `blob`."""

    path: str
    blob: Blob | None


class ArchiveLimitError(ImageTooLargeError):
    """Ends the outermost archive, whichever nested one exceeded the shared budget."""


class ExpansionBudget:
    """Counts the members and expanded bytes of an archive, with those nested in it."""

    def __init__(self, archive_byte_count: int) -> None:
        self._max_bytes = MIN_EXPANSION_BYTES + MAX_EXPANSION_RATIO * archive_byte_count
        self._byte_count = self._member_count = 0

    def add_input(self, byte_count: int) -> None:
        """Raise the budget for an archive whose length is not known in advance."""
        self._max_bytes += MAX_EXPANSION_RATIO * byte_count

    def count_member(self) -> None:
        self._member_count += 1
        if self._member_count > MAX_MEMBERS:
            raise ArchiveLimitError(f"the archive is over the limit of {MAX_MEMBERS:,} members")
        self.consume(MIN_MEMBER_BYTES)

    def consume(self, byte_count: int) -> None:
        self._byte_count += byte_count
        if self._byte_count > self._max_bytes:
            raise ArchiveLimitError(
                f"the archive expands past the limit of {MIN_EXPANSION_BYTES // 10**6} MB "
                f"plus {MAX_EXPANSION_RATIO} times its size"
            )


def identify_archive_format(header: bytes) -> str | None:
    """Return "zip", "tar", the module that decompresses a tar file, or None."""
    return match.lastgroup if (match := _SIGNATURES.match(header)) else None


def create_damage_error(cause: str) -> UnreadableImageError:
    return UnreadableImageError(f"the archive is damaged: {cause}", ErrorCode.DAMAGED_ARCHIVE)

"""Reads local paths and fsspec URLs. Only a URL imports fsspec or uses the network."""

import functools
import glob
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple, cast

from squareon.core.errors import ErrorCode, UnreadableImageError

REMOTE_BLOCK_BYTES = 4_000_000
_URL = re.compile(r"(?:\w+::)*[a-zA-Z][\w+.-]+://")


class RemoteEntry(NamedTuple):
    url: str
    is_directory: bool
    byte_count: int | None


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


@contextmanager
def translate_read_errors(subject: str = "file") -> Iterator[None]:
    """Raise `UnreadableImageError` in place of a storage back end's own exception."""
    try:
        yield
    except UnreadableImageError:
        raise
    except ImportError as error:
        message = f"cannot read the {subject}: {error}"
        raise UnreadableImageError(message, ErrorCode.MISSING_EXTRA) from error
    except Exception as error:  # each back end has its own exception types
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        message = f"cannot read the {subject}: {cause}"
        raise UnreadableImageError(message, ErrorCode.UNREADABLE_FILE) from error


@translate_read_errors()
def get_byte_count(location: str) -> int | None:
    """Return the length of a regular file, or None if its server does not state it."""
    if is_url(location):
        filesystem, path = _resolve_url(location)
        return cast(int | None, filesystem.size(path))
    status = os.stat(location)
    if not stat.S_ISREG(status.st_mode):  # a pipe would block for ever
        raise UnreadableImageError("not a regular file", ErrorCode.UNREADABLE_FILE)
    return status.st_size


@translate_read_errors()
def read_range(location: str, offset: int, length: int) -> bytes:
    """Return `length` bytes from `offset`, or fewer at the end of the file."""
    if is_url(location):
        filesystem, path = _resolve_url(location)
        content: bytes = filesystem.cat_file(path, start=offset, end=offset + length)
        if offset and len(content) > length:
            raise OSError("the server does not support range requests")
        return content[:length]
    with open(location, "rb") as file:
        file.seek(offset)
        return file.read(min(length, max(0, os.fstat(file.fileno()).st_size - offset)))


@translate_read_errors()
def open_file(location: str) -> BinaryIO:
    if is_url(location):
        filesystem, path = _resolve_url(location)
        return cast(BinaryIO, filesystem.open(path, "rb", block_size=REMOTE_BLOCK_BYTES))
    return open(location, "rb")


@translate_read_errors("URL")
def find_remote_entries(url: str) -> list[RemoteEntry]:
    """Return the file or directory at `url`, or the matches of its wildcards."""
    filesystem, path = _resolve_url(url)
    if glob.has_magic(path) and not url.startswith("http") and not filesystem.exists(path):
        matches = filesystem.glob(path, detail=True)
        prefix = url.removesuffix(path.lstrip("/"))
        if matches:
            return [
                _create_entry(prefix + key.lstrip("/"), matches[key]) for key in sorted(matches)
            ]
    return [_create_entry(url, filesystem.info(path))]


@translate_read_errors("directory")
def list_remote_directory(url: str) -> list[RemoteEntry]:
    """Return the entries of a directory in name order, from all pages of its listing."""
    filesystem, path = _resolve_url(url)
    prefix = path.strip("/") + "/"
    return sorted(
        _create_entry(f"{url.removesuffix('/')}/{name}", info)
        for info in filesystem.ls(path, detail=True)
        # An object store also lists the directory's own marker.
        if (name := (info["name"].strip("/") + "/").removeprefix(prefix).removesuffix("/"))
    )


def _create_entry(url: str, info: dict[str, Any]) -> RemoteEntry:
    return RemoteEntry(url, info["type"] == "directory", info.get("size"))


def _resolve_url(url: str) -> tuple[Any, str]:
    import fsspec

    if url.startswith(("s3://", "s3a://")):
        return _create_s3_filesystem(), url.partition("://")[2]
    filesystem, path = fsspec.url_to_fs(url)
    return filesystem, path


@functools.cache
def _create_s3_filesystem() -> Any:
    try:
        from aiobotocore.session import AioSession
        from s3fs import S3FileSystem
    except ModuleNotFoundError as error:
        raise ImportError("s3:// needs the 's3' extra: pip install \".[s3]\"") from error

    session = AioSession()
    # Without other credentials, botocore would query a metadata address that no URL names.
    if os.environ.get("AWS_EC2_METADATA_DISABLED", "true").lower() != "false":
        session.get_component("credential_provider").remove("iam-role")
    return S3FileSystem(session=session, use_listings_cache=False, skip_instance_cache=True)

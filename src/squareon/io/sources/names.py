"""The names of sources: paths, URLs, and fsspec chains such as `zip://a/b.jpg::batch.zip`.

Paths stay strings, because a record spells a path as the user did, and `Path` would normalise it.
"""

import hashlib
import os
import re
import sqlite3

from squareon.io.sources.storage import is_url

_MEMBER_PREFIX = re.compile(r"(?:(?:zip|tar|portrait)://.*?::(?!:))*", re.DOTALL)
_PORTRAIT_PREFIX = re.compile(r"portrait://([1-9]\d{0,8})::")
_URL_PASSWORD = re.compile(r"(?<=://)([^/:@]*):[^/]*@")


def format_member_name(scheme: str, member_path: str, archive_name: str) -> str:
    return f"{scheme}://{member_path.replace('::', '%3A%3A')}::{archive_name}"


def format_portrait_name(number: int, file_name: str) -> str:
    """Name a portrait, from 1, of a file that has several. Number 0 is the file's only one."""
    return f"portrait://{number}::{file_name}" if number else file_name


def split_portrait_name(name: str) -> tuple[int, str]:
    """The inverse of `format_portrait_name`."""
    match = _PORTRAIT_PREFIX.match(name)
    return (int(match[1]), name[match.end() :]) if match else (0, name)


def split_root(name: str) -> tuple[str, str]:
    """Return the chain of members, which may be empty, and the outermost path or URL."""
    end = match.end() if (match := _MEMBER_PREFIX.match(name)) else 0
    return name[:end], name[end:]


def get_location(root: str) -> str:
    """Return a path or URL that is valid in any working directory."""
    return root if is_url(root) or os.path.isabs(root) else os.path.join(os.getcwd(), root)


def remove_password(root: str) -> str:
    return _URL_PASSWORD.sub(r"\1@", root) if is_url(root) else root


def compute_name_key(name: str, working_directory: str = "") -> bytes:
    """Return a digest that is equal for each spelling of a name, such as a.jpg and ./a.jpg."""
    members, root = split_root(name)
    if not is_url(root):
        root = os.path.normcase(os.path.abspath(os.path.join(working_directory, root)))
    return hash_name(members + root)


def hash_name(name: str) -> bytes:
    return hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=16).digest()


class KeySet:
    """A set of digests that spills to a temporary file, so that memory stays constant."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("create table keys (key blob primary key) without rowid")

    def add(self, key: bytes) -> bool:
        """Return whether `key` was new."""
        return self._database.execute("insert or ignore into keys values (?)", (key,)).rowcount == 1

    def close(self) -> None:
        self._database.close()

"""Compares the file names in records with those in users' tables."""

import re
from unicodedata import normalize

_SCHEME = re.compile(r"^\w{2,}://")


def split_file_name(name: str) -> tuple[str, ...]:
    """The components of a path with either slash, in Unicode NFC.

    An archive counts as a directory: `zip://a/b.jpg::c.zip` gives `("c.zip", "a", "b.jpg")`.
    """
    if "://" in name:
        name = "/".join(_SCHEME.sub("", url) for url in reversed(name.split("::")))
    parts = normalize("NFC", name).replace("\\", "/").split("/")
    return tuple([part for part in parts if part and part != "."])

"""Selects a language from the `Accept-Language` header."""

import re

from squareon.messages import find_language

_LANGUAGE_RANGE = re.compile(r"([\w-]+)(?:\s*;\s*q=(0(?:\.\d*)?|1(?:\.0*)?))?", re.A | re.I)


def negotiate_language(header: str) -> str | None:
    """The available language with the highest weight above 0. Malformed entries are ignored."""
    matches = (_LANGUAGE_RANGE.fullmatch(entry.strip()) for entry in header.split(","))
    weights = {match[1]: float(match[2] or 1) for match in matches if match}
    tags = sorted((tag for tag in weights if weights[tag]), key=weights.__getitem__, reverse=True)
    return next(filter(None, map(find_language, tags)), None)

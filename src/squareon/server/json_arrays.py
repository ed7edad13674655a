"""Parses a JSON array incrementally: one call for a whole body would hold the GIL for seconds."""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from pydantic import ValidationError

from squareon.core.errors import TableError

MAX_ITEM_LENGTH = 65_536

T = TypeVar("T")

_DELIMITER = re.compile(r"[ \t\r\n]*+([\[,\]])[ \t\r\n]*+")
_decode_prefix = json.JSONDecoder().raw_decode


def parse_json_array(content: bytes, convert_item: Callable[[Any], T]) -> Iterator[T]:
    """Yield each item, converted. Raises `TableError`, with the index of an invalid item."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeError as error:
        raise TableError(f"the body must be UTF-8: {error}") from error
    delimiter = _DELIMITER.match(text)
    if not delimiter or delimiter[1] != "[":
        raise TableError("the body must be a JSON array")
    offset = delimiter.end()
    if text.startswith("]", offset) and not text[offset + 1 :].strip():
        return
    for index in itertools.count():
        try:
            item, length = _decode_prefix(text[offset : offset + MAX_ITEM_LENGTH])
        except (ValueError, RecursionError) as error:
            raise TableError(
                f"body.{index}: invalid JSON, or over {MAX_ITEM_LENGTH} characters ({error})"
            ) from error
        try:
            yield convert_item(item)
        except ValidationError as error:
            first = error.errors()[0]
            location = ".".join(map(str, (index, *first["loc"])))
            raise TableError(f"body.{location}: {first['msg']}") from error
        except ValueError as error:
            raise TableError(f"body.{index}: {error}") from error
        delimiter = _DELIMITER.match(text, offset + length)
        if delimiter and delimiter[1] == "]" and delimiter.end() == len(text):
            return
        if not delimiter or delimiter[1] != ",":
            raise TableError(f"body.{index}: expected ',' or a final ']' after this item")
        offset = delimiter.end()

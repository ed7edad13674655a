"""Escapes users' text, so that neither a spreadsheet nor a terminal executes it."""

import re
from collections.abc import Iterable

# A formula starts a cell, or follows a character that a spreadsheet in another locale splits at.
_FORMULA_START = re.compile(r"""^(?=['" ]*[=+\-@\t\r\n])|(?<=[,;|\t\r\n])(?=['" ]*[=+\-@])""")
_ADDED_APOSTROPHE = re.compile(r"""^'(?=['" ]*[=+\-@\t\r\n])|(?<=[,;|\t\r\n])'(?=['" ]*[=+\-@])""")
_NEEDS_QUOTES = re.compile(r"""[,;|\t\r\n"]""")


def neutralize_formulas(text: str) -> str:
    """Insert an apostrophe before each part that a spreadsheet could evaluate as a formula."""
    return _FORMULA_START.sub("'", text)


def escape_cell(text: str | None) -> str:
    """Return a CSV cell that stays text whichever separator a spreadsheet assumes."""
    if not text:
        return ""
    if _NEEDS_QUOTES.search(text):
        return '"' + neutralize_formulas(text).replace('"', '""') + '"'
    return neutralize_formulas(text) if text[0] in "' =+-@" else text


def unescape_cell(cell: str) -> str:
    """Remove the apostrophes that `escape_cell` may have added."""
    return _ADDED_APOSTROPHE.sub("", cell) if "'" in cell else cell


def format_csv_line(values: Iterable[object], separator: str = ",") -> str:
    """One CSV row of text, numbers, booleans and None."""
    cells = (
        escape_cell(value) if isinstance(value, str | None) else str(value).lower()
        for value in values
    )
    return separator.join(cells) + "\r\n"


def escape_unprintable(text: str) -> str:
    """Replace control characters with their escape sequences."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)

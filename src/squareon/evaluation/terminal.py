"""Prints an evaluation's results."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from squareon.evaluation.sections import Section
from squareon.io.cells import escape_unprintable


def print_json(document: Mapping[str, Any]) -> None:
    print(json.dumps(document, allow_nan=False))


def print_sections(sections: Iterable[Section]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # do not wrap in a file or a pipe
    for title, header, rows in sections:
        columns = (Column(name, overflow="fold") for name in header)
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in rows:
            table.add_row(*map(escape_unprintable, row))
        console.print(escape_unprintable(title), style="bold")
        console.print(table, "")

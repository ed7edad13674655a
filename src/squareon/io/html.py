"""Renders self-contained HTML pages, which load nothing and run no script."""

import base64
from collections.abc import Callable, Mapping
from typing import Any

import jinja2

from squareon.version import __version__


def render_html(
    template_name: str, values: Mapping[str, Any], filters: Mapping[str, Callable[..., Any]] = {}
) -> bytes:
    """`template_name` is relative to the package, and `values` has the page's `title`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("squareon", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": lambda content: base64.b64encode(content).decode(), **filters}
    page = environment.get_template(template_name).render(values, version=__version__)
    return page.encode(errors="backslashreplace")  # a file name need not be valid Unicode

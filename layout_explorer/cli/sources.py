"""Layouts given on the command line as text, a file or standard input."""

import os
from contextlib import suppress
from typing import Any

import click

from layout_explorer.cli.reporting import options, read_file
from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.swizzle import UNITS
from layout_explorer.core.wording import brief
from layout_explorer.notations.found import Layout
from layout_explorer.notations.reading import Layouts, parse, parse_all

READING = options(
    click.option("--shape", help="The tile, such as 16x8, where nothing else gives it."),
    click.option("--element-bytes", type=int, help="The size of one element."),
    click.option("--swizzle-unit", type=click.Choice(UNITS), help="What a CuTe swizzle acts on."),
)
PICK = click.option("--pick", metavar="NAME", help="Which layout, if the source holds several.")


def text_of(source: str) -> str:
    """`source` is a file, - for standard input, or the text itself."""
    if source == "-" or os.path.exists(source):  # noqa: PTH110 - Path raises on long text
        return read_file(source)
    if not set(source) & set("(:<") and set(source) & set("./\\"):
        raise LayoutError(f"There is no file {brief(source)}.")
    return source


def _keywords(shape: str | None, **others: Any) -> dict[str, Any]:
    return {"shape": shape and limits.sizes(shape, "shape"), **others}


def layouts_in(text: str, **reading: Any) -> Layouts:
    return parse_all(text, **_keywords(**reading))


def layout_in(text: str, pick: str | None = None, **reading: Any) -> Layout:
    layouts = layouts_in(text, **reading)
    if pick is None and len(layouts) + len(layouts.unsupported) == 1:
        return layouts[next(iter(layouts))]
    if pick in layouts.unsupported:
        raise LayoutError(layouts.unsupported[pick or ""])
    if pick is not None and pick in layouts:
        return layouts[pick]
    if pick is None:
        with suppress(LayoutError):
            return parse(text, **_keywords(**reading))  # of several Triton aliases, the last
    raise LayoutError(f"Choose a layout with --pick NAME. The source has {layouts!r}")

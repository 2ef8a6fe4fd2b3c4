"""Layouts given on the command line as text, a file or standard input."""

import os
import re
from typing import Any

import click

from layout_explorer.cli.reporting import options, read_file
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.swizzle import UNITS
from layout_explorer.core.wording import brief, times
from layout_explorer.notations.found import Hints
from layout_explorer.notations.layouts import Layouts
from layout_explorer.notations.reading import (
    check_shape,
    checked_hints,
    layouts_of,
    only_layout,
    read,
)

DYNAMIC = click.option(
    "--dynamic",
    metavar="VALUES",
    help="A value for each ?, as in 128,64, or for open names, as in kM=64.",
)
READING = options(
    click.option("--shape", help="The tile, such as 16x8, where nothing else gives it."),
    click.option("--element-bytes", type=int, help="The size of one element."),
    click.option("--swizzle-unit", type=click.Choice(UNITS), help="What a CuTe swizzle acts on."),
    DYNAMIC,
)
PICK = click.option("--pick", metavar="NAME", help="Which layout, if the source holds several.")
# A name with an ending, or a path. Layouts and numbers have commas, or neither of those.
_FILE_NAME = re.compile(r"[^,<\n]*\.[A-Za-z]\w{0,7}|[^,<(\s]*[/\\][^,<(\n]*")
_LAYOUT_NAME = re.compile(r"[#A-Za-z](?:[\w #]|\(\w+ ?\d*\)){0,200}")


def text_of(source: str) -> str:
    """`source` is a file, - for standard input, or the text itself."""
    if source == "-" or os.path.exists(source):  # noqa: PTH110 - Path raises on long text
        return read_file(source)
    if _FILE_NAME.fullmatch(source[:5000]) and "T.Parallel" not in source:
        raise LayoutError(f"There is no file {brief(source)}.")
    return source


def hints_of(shape: str | None = None, **others: Any) -> Hints:
    return checked_hints(shape or None, **others)


def layout_in(text: str, pick: str | None, hints: Hints) -> Layout:
    reading = read(text, hints)
    layouts = layouts_of(reading)
    if pick is not None and (picked := _named(layouts, pick)) is not None:
        return picked
    meant = {entry.found.key for entry in reading.entries if not entry.found.spare}
    if pick is None and len(meant) <= 1:
        return only_layout(reading)
    raise LayoutError(f"Choose a layout with --pick NAME. The source has {layouts!r}")


def _named(layouts: Layouts, name: str) -> Layout | None:
    """The # may be left out, since a shell takes it for a comment. So may a lone shape."""
    listed = [*layouts, *layouts.unsupported]
    wanted = name.strip().removeprefix("#")
    matches = [each for each in listed if each.removeprefix("#") == wanted]
    matches = matches or [each for each in listed if each.startswith(f"#{wanted} ")]
    if len(matches) != 1:
        return None
    if matches[0] in layouts.unsupported:
        raise LayoutError(layouts.unsupported[matches[0]])
    return layouts[matches[0]]


def memory_in(text: str, pick: str | None, hints: Hints) -> MemoryLayout:
    """A dump needs no pick if it has one layout of memory."""
    layouts = layouts_of(read(text, hints))
    if pick is None and len(layouts) > 1 and not layouts.unsupported:
        stored = [name for name, layout in layouts.items() if isinstance(layout, MemoryLayout)]
        pick = stored[0] if len(stored) == 1 else None
    layout = layout_in(text, pick, hints)
    check_shape(layout, hints)
    if not isinstance(layout, MemoryLayout):
        raise LayoutError(
            "MEMORY must be a memory layout, but it is a fragment, which has threads."
        )
    return layout


def fragment_source(source: str, dump: str | None, shape: tuple[int, ...]) -> Any:
    """A layout of `dump`, by its listed name or by its alias alone; or else `source`'s text."""
    if dump is None or os.path.exists(source) or not _LAYOUT_NAME.fullmatch(source):  # noqa: PTH110
        return text_of(source)
    layouts = layouts_of(read(dump, Hints()))
    for name in (f"{source} {times(shape)}", source):
        if (named := _named(layouts, name)) is not None:
            return named
    if len(layouts) > 1:
        raise LayoutError(f"There is no layout {brief(source)}. The source has {layouts!r}")
    return text_of(source)


WARP_SIZE = click.option("--warp-size", type=int, help="64 for AMD, where the text does not say.")

"""A scene: linked grids of cells, with the words around them.

Each row of a grid's table is an *entry* in one cell. A cell may have none or many, and takes its
colour from the first. Cells are linked by the values in their entries, never by pairs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.scene.marks import Mark
from layout_explorer.scene.palette import Colours
from layout_explorer.scene.table import Table

Marks = np.ndarray[Any, np.dtype[np.uint8]]


class Cell(NamedTuple):
    grid: int
    row: int
    column: int


@dataclass(frozen=True)
class Axis:
    """An entry sits at position `table[key] - start`; one outside the axis is not drawn."""

    key: str
    size: int
    title: str = ""
    start: int = 0
    step: int = 1  # between the ticks of neighbouring cells
    prefix: str = ""
    names: tuple[str, ...] = ()  # a tick for each position, in place of numbers
    radices: tuple[int, ...] = ()  # ticks are digits; a gutter parts the runs of the last
    heavy_every: int = 0
    rulers: tuple[int, ...] = ()  # the sizes of a nested mode, fastest first; ticks give that one

    @property
    def levels(self) -> list[tuple[int, int]]:
        """For each ruler beyond the ticks: the cells in one of its bars, and its count of bars."""
        return [(math.prod(self.rulers[:n]), size) for n, size in enumerate(self.rulers) if n]

    def coordinate(self, position: int) -> str:
        """Its tick, with the digits that the rulers show."""
        digits = [position // length % size for length, size in self.levels]
        return ",".join([self.tick(position), *map(str, digits)])

    @property
    def gutter_every(self) -> int:
        return self.radices[-1] if len(self.radices) > 1 and self.radices[-1] > 1 else 0

    def tick(self, position: int) -> str:
        if self.names:
            return self.names[position]
        if self.rulers:
            return str(position % self.rulers[0])
        if self.radices:
            return ",".join(map(str, np.unravel_index(position, self.radices)))
        return f"{self.prefix}{(self.start + position) * self.step}"

    @property
    def widest_tick(self) -> str:
        return max(self.names or (self.tick(self.size - 1), self.tick(0)), key=len)


class Fill(NamedTuple):
    """An entry's colour is `palette[table[key] % len(palette)]`."""

    key: str
    palette: Colours


class Label(NamedTuple):
    """Templates. A crowded cell lists the heads of its first two entries, and then the count."""

    head: str
    tail: str = ""
    crowds: bool = True  # if not, a cell is labelled by its first entry alone
    stacked: bool = False  # keep the tail under the head, even where one line would do


class Tooltip(NamedTuple):
    """Templates: `heading` and `footer` for the first entry, and `line` for each one."""

    heading: str
    line: str = ""
    footer: str = ""
    empty: str = "empty"


class Link(NamedTuple):
    """Pointing at a cell lights the entries, in all grids, whose `target` equals its `source`."""

    source: str
    target: str
    faint: bool = False


@dataclass(frozen=True, eq=False)
class Grid:
    title: str
    table: Table
    rows: Axis
    columns: Axis
    fill: Fill
    label: Label | None
    tooltip: Tooltip
    links: tuple[Link, ...] = ()
    marks: Marks | None = None  # `Mark` bits, by row and column
    boundary: str = ""  # a heavy line parts neighbours that differ in this column
    arrows: tuple[tuple[float, float, float, float], ...] = ()  # x0, y0, x1, y1, in cells
    strips: int = 1  # its longer side may be cut into this many pieces, to suit the page
    marks_empty: bool = True  # with a slash, in each cell that has no entry
    advises: bool = False  # it shows a cure, and so may be kept from a student

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.size, self.columns.size


class LegendItem(NamedTuple):
    text: str
    colours: tuple[str, ...] = ()
    mark: Mark = Mark.NONE


class Note(NamedTuple):
    severity: str
    message: str
    hint: str = ""
    cells: tuple[Cell, ...] = ()
    linked: bool = False  # choosing it also lights the partners of its first cell
    lead: str = ""  # the start of its message, which says what is wrong
    snippet: str = ""  # the end of its hint, which is code
    advises: bool = False


class TextTable(NamedTuple):
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    faulty: tuple[int, ...] = ()  # row numbers
    advises: bool = False


class Choice(NamedTuple):
    """A row of a chooser's table. Its `mark` stands beside each of its `lines` in the listing."""

    cells: tuple[str, ...]
    lines: tuple[str, ...]
    mark: str
    severity: str = "note"
    share: float = 0  # its cost, over that of the dearest


class ListedLine(NamedTuple):
    """One with no `number` is the heading of another file."""

    key: str
    number: str
    text: str


class Chooser(NamedTuple):
    """A table beside a listing. The scene's grids are of the `chosen` row, under its `heading`."""

    title: str
    header: tuple[str, ...]
    choices: tuple[Choice, ...]
    chosen: int
    heading: str
    listing_title: str
    lines: tuple[ListedLine, ...]
    scene_for: Callable[[int], "Scene"]
    gap: str = ""  # the line before which a barrier is missing

    @property
    def table(self) -> TextTable:
        faulty = [row for row, choice in enumerate(self.choices) if choice.severity == "error"]
        rows = tuple(choice.cells for choice in self.choices)
        return TextTable(self.title, self.header, rows, tuple(faulty))


@dataclass(frozen=True, eq=False)
class Scene:
    summary: str
    caption: str
    grids: tuple[Grid, ...]
    data: Table  # what a CSV file holds
    legend: tuple[LegendItem, ...] = ()
    notes: tuple[Note, ...] = ()
    tables: tuple[TextTable, ...] = ()
    focus: tuple[Cell, ...] = ()  # pointed to, and brought into view, until something is pinned
    arrangement: tuple[tuple[int, ...], ...] = ()  # rows of grid numbers; empty: whatever fits
    product: bool = (
        False  # the arrangement is 2x2, and all but its first grid share rows and columns
    )
    chooser: Chooser | None = None
    chips: tuple[tuple[str, str], ...] = ()  # beside the summary: "good" or a severity, and words

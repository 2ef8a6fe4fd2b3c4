"""Look up a scene by cell. The browser does the same in `render/js/cells.js`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from layout_explorer.scene import palette
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import Cell, Grid, Label, Marks, Scene
from layout_explorer.scene.table import Ints, Table


def cell_numbers(grid: Grid, table: Table) -> Ints:
    """The row-major cell of each entry of `table`, or -1."""
    row, column = (table[axis.key] - axis.start for axis in (grid.rows, grid.columns))
    inside = (row >= 0) & (row < grid.rows.size) & (column >= 0) & (column < grid.columns.size)
    return np.where(inside, row * grid.columns.size + column, -1)


def entries_at(scene: Scene, cell: Cell) -> Table:
    grid = scene.grids[cell.grid]
    here = cell_numbers(grid, grid.table) == cell.row * grid.columns.size + cell.column
    return grid.table.take(np.flatnonzero(here))


def crowd_lines(label: Label, heads: list[str], tail: str, entries: int) -> list[str]:
    """The lines of a label, given the heads of the first two entries.

    `tail` is empty if the entries of a crowded cell differ in it.
    """
    if entries > 2:
        return [", ".join(heads), f"… ×{entries} {tail}".rstrip()]
    if entries == 2 and not label.tail:
        return heads
    return [", ".join(heads), tail] if label.tail else heads


class Cells:
    """A grid's entries, grouped by cell. Arrays are by row and column."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        numbers = cell_numbers(grid, grid.table)
        size = grid.rows.size * grid.columns.size
        # A spare last entry lets an empty cell be looked up like any other.
        self._order = np.append(np.argsort(numbers, kind="stable"), 0)
        counts = np.bincount(numbers + 1, minlength=size + 1)
        self._starts = np.cumsum(counts)[:-1].reshape(grid.shape)
        self.count = counts[1:].reshape(grid.shape)

    def first(self, key: str) -> Ints:
        """The value in each cell's first entry; meaningless in an empty cell."""
        values: Ints = np.pad(self.grid.table[key], (0, 1))[self._order[self._starts]]
        return values

    @cached_property
    def marks(self) -> Marks:
        given = np.zeros(self.grid.shape, np.uint8) if self.grid.marks is None else self.grid.marks
        empty = (self.count == 0) & (given & Mark.VOID == 0) & self.grid.marks_empty
        return np.where(empty, given | np.uint8(Mark.EMPTY), given)

    @cached_property
    def colours(self) -> palette.Colours:
        key, choices = self.grid.fill
        result: palette.Colours = choices[self.first(key) % len(choices)]
        result[self.count == 0] = palette.EMPTY
        result[self.marks & Mark.VOID != 0] = 0
        return result

    def labels(self, rows: int, columns: int) -> dict[tuple[int, int], list[str]]:
        """The label lines of the occupied cells in the top-left corner of this size."""
        label = self.grid.label
        if label is None:
            return {}
        row, column = np.nonzero(self.count[:rows, :columns])
        starts = self._starts[row, column]
        counts = self.count[row, column] if label.crowds else np.ones_like(starts)
        first = self.grid.table.take(self._order[starts])
        second = self.grid.table.take(self._order[starts + (counts > 1)])
        last = self.grid.table.take(self._order[starts + counts - 1])
        tails = first.format(label.tail)
        if counts.max(initial=0) > 1:
            others = zip(tails, second.format(label.tail), last.format(label.tail), strict=True)
            tails = [tail if tail == b == c else "" for tail, b, c in others]
        texts = first.format(label.head), second.format(label.head), tails
        return {
            (r, c): crowd_lines(label, [a, b][:n], tail, n)
            for r, c, n, a, b, tail in zip(
                row.tolist(), column.tolist(), counts.tolist(), *texts, strict=True
            )
        }


def highlighted(scene: Scene, cells: Iterable[Cell]) -> Scene:
    """The scene with `cells` outlined."""
    grids = list(scene.grids)
    chosen = np.array(list(cells), int).reshape(-1, 3)
    for number in np.unique(chosen[:, 0]):
        grid = grids[number]
        marks = np.zeros(grid.shape, np.uint8) if grid.marks is None else grid.marks.copy()
        _, row, column = chosen[chosen[:, 0] == number].T
        marks[row, column] |= np.uint8(Mark.HIGHLIGHT)
        grids[number] = replace(grid, marks=marks)
    return replace(scene, grids=tuple(grids))


def with_partners(scene: Scene, cell: Cell) -> list[Cell]:
    """A cell, and the cells that pointing at it lights strongly."""
    entries = entries_at(scene, cell)
    found = [cell]
    for link in scene.grids[cell.grid].links:
        for number, grid in enumerate(scene.grids):
            if not link.faint and link.target in grid.table.columns:
                linked = np.flatnonzero(np.isin(grid.table[link.target], entries[link.source]))
                found += cells_of(number, grid, grid.table.take(linked))
    return found


def cells_of(number: int, grid: Grid, entries: Table) -> list[Cell]:
    """Where `entries` would sit in grid `number`."""
    numbers = np.unique(cell_numbers(grid, entries)).tolist()
    return [Cell(number, *divmod(n, grid.columns.size)) for n in numbers if n >= 0]

"""One grid of a static figure: its size on the page, and its cells, lines, marks and labels."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from layout_explorer.render.sheet import Sheet, ems
from layout_explorer.scene import palette
from layout_explorer.scene.cells import Cells
from layout_explorer.scene.marks import STYLES, MarkStyle
from layout_explorer.scene.model import Axis, Grid

TEXT = "#1b1f24"
MUTED = "#59626c"
_LABEL_FONT = 11
_LONGEST_LABELLED_SIDE = 512
_OVERVIEW_SIDE = 384
RULER_EMS = 1.7  # for each outer level of a nested mode
_DETAIL_POINTS = 7  # below this, lines and shapes would hide the colours


def is_labelled(shape: tuple[int, int], most_cells: int) -> bool:
    return math.prod(shape) <= most_cells and max(shape) <= _LONGEST_LABELLED_SIDE


class GridFigure:
    """A labelled grid is as large as its labels need. A larger one is a fixed-size overview."""

    def __init__(self, grid: Grid, most_labels: int, cell_size: float | None) -> None:
        self.grid = grid
        self.cells = Cells(grid)
        self.overview = not is_labelled(grid.shape, most_labels)
        self.labels = {} if self.overview else self.cells.labels(*grid.shape)
        if grid.columns.size <= 8 and cell_size is None and grid.label and not grid.label.stacked:
            self.labels = {place: [" ".join(lines)] for place, lines in self.labels.items()}
        lines = {line for lines in self.labels.values() for line in lines}
        width = max(map(ems, lines), default=0) + (0.8 if grid.marks is None else 1.5)
        height = 1.15 * max(map(len, self.labels.values()), default=1) + 0.7
        self.font: float = _LABEL_FONT
        if self.overview:
            side = min(_OVERVIEW_SIDE / max(grid.shape), 20)
            self.cell_height, self.cell_width = (max(side, min(20, 160 / n)) for n in grid.shape)
        elif cell_size is None:
            self.cell_width = math.ceil(max(width, 7 if grid.arrows else 1.8) * self.font)
            self.cell_height = math.ceil(height * self.font)
        else:
            self.cell_width = self.cell_height = cell_size
            self.font = cell_size / max(width, height, 3.6)

    @property
    def detailed(self) -> bool:
        return min(self.cell_width, self.cell_height) >= _DETAIL_POINTS

    @property
    def tall_strips(self) -> int:
        """A page can be as wide as it likes, so only a tall grid is ever cut."""
        return self.grid.strips if self.grid.rows.size > self.grid.columns.size else 1

    def frame(self, strips: int) -> tuple[float, float]:
        """The width and height of one strip's cells."""
        rows, columns = self.grid.shape
        return columns * self.cell_width, rows // strips * self.cell_height

    def draw(self, sheet: Sheet, x: float, y: float, rows: range, tick_font: float) -> None:
        """Draw `rows` with their top left corner at (x, y), and their ticks outside."""
        xs = x + np.arange(self.grid.columns.size + 1) * self.cell_width
        ys = y + np.arange(len(rows) + 1) * self.cell_height
        part = slice(rows.start, rows.stop)
        if self.overview:
            sheet.image(self._pixels(part), xs[0], ys[0], xs[-1], ys[-1])
        else:
            _fill(sheet, self.cells.colours[part], xs, ys)
        self._lines(sheet, part, xs, ys)
        for mark, style in STYLES.items():
            if self.detailed:
                down, across = np.nonzero(self.cells.marks[part] & int(mark))
                draw_mark(sheet, style, xs[across], ys[down], self.cell_width, self.cell_height)
        self._labels(sheet, rows, xs, ys)
        for x0, y0, x1, y1 in self.grid.arrows:
            ends = np.array([[x0, y0], [x1, y1]]) * (self.cell_width, self.cell_height) + (x, y)
            sheet.arrow(ends[0], ends[1] + 0.08 * (ends[0] - ends[1]), TEXT)
        room = (ems(self.grid.columns.widest_tick) + 0.5) * tick_font
        for column, text in _ticks(self.grid.columns, range(len(xs) - 1), self.cell_width, room):
            sheet.stamp(
                xs[column] + self.cell_width / 2, y - 0.8 * tick_font, text, tick_font, MUTED
            )
        for row, text in _ticks(self.grid.rows, rows, self.cell_height, 1.3 * tick_font):
            middle = ys[row - rows.start] + self.cell_height / 2
            sheet.stamp(x - 0.4 * tick_font, middle, text, tick_font, MUTED, align=1)
        self._rulers(sheet, xs, ys, tick_font)

    def _rulers(self, sheet: Sheet, xs: Any, ys: Any, font: float) -> None:
        """A numbered bar for each step of a nested mode's outer levels."""
        for depth, (length, count) in enumerate(self.grid.columns.levels):
            y = ys[0] - (1.6 + RULER_EMS * depth) * font
            for start, stop, text in _bars(xs, length, count, font):
                sheet.segments((start, y, stop, y), MUTED, 1)
                sheet.stamp((start + stop) / 2, y - 0.7 * font, text, font, MUTED)
        for depth, (length, count) in enumerate(self.grid.rows.levels):
            x = xs[0] - (ems(self.grid.rows.widest_tick) + 0.9 + RULER_EMS * depth) * font
            for start, stop, text in _bars(ys, length, count, font):
                sheet.segments((x, start, x, stop), MUTED, 1)
                sheet.stamp(x - 0.25 * font, (start + stop) / 2, text, font, MUTED, align=1)

    def _pixels(self, part: slice) -> Any:
        """Each pixel is the mean of its cells, since sampling one would draw false stripes."""
        colours = self.cells.colours[part]
        marks = self.cells.marks[part]
        sizes = (self.cell_height, self.cell_width)
        starts = [
            np.arange(0, n, math.ceil(0.5 / s)) for n, s in zip(marks.shape, sizes, strict=True)
        ]

        def pooled(ufunc: np.ufunc, values: Any) -> Any:
            return ufunc.reduceat(ufunc.reduceat(values, starts[0], axis=0), starts[1], axis=1)

        opacity = colours[..., 3] / np.float32(255)
        cells = pooled(np.add, np.ones(marks.shape, np.float32))
        shades = [pooled(np.add, (255 - colours[..., n]) * opacity) / cells for n in range(3)]
        pixels = (255 - np.stack(shades, axis=-1)).round().astype(np.uint8)
        for mark, style in STYLES.items():
            if style.floods and not self.detailed:
                pixels[pooled(np.bitwise_or, marks) & int(mark) != 0] = palette.colours(
                    style.colour
                )[0, :3]
        return pixels

    def _lines(self, sheet: Sheet, part: slice, xs: Any, ys: Any) -> None:
        grid = self.grid
        heavy = self.font / 6 if self.detailed else 0.8

        def rule(
            every: tuple[int, int], phases: tuple[int, int], colour: str, width: float
        ) -> None:
            if every[0] * self.cell_height >= _DETAIL_POINTS:
                at = ys[-(part.start + phases[0]) % every[0] or every[0] : -1 : every[0]]
                sheet.segments((xs[0], at, xs[-1], at), colour, width)
            if every[1] * self.cell_width >= _DETAIL_POINTS:
                at = xs[-phases[1] % every[1] or every[1] : -1 : every[1]]
                sheet.segments((at, ys[0], at, ys[-1]), colour, width)

        if self.detailed:
            rule((1, 1), (0, 0), "white", 0.7)
        starts = grid.rows.start, grid.columns.start
        rule((grid.rows.heavy_every, grid.columns.heavy_every), starts, TEXT, heavy)
        if grid.boundary and min(self.cell_width, self.cell_height) >= 2:
            groups = self.cells.first(grid.boundary)[part]
            held = self.cells.count[part] > 0
            below = np.nonzero((groups[1:] != groups[:-1]) & held[1:] & held[:-1])
            beside = np.nonzero((groups[:, 1:] != groups[:, :-1]) & held[:, 1:] & held[:, :-1])
            if self.detailed or (len(below[0]) + len(beside[0])) * 6 < held.size:
                row, column = below
                sheet.segments((xs[column], ys[row + 1], xs[column + 1], ys[row + 1]), TEXT, heavy)
                row, column = beside
                sheet.segments((xs[column + 1], ys[row], xs[column + 1], ys[row + 1]), TEXT, heavy)
        gutters = grid.rows.gutter_every, grid.columns.gutter_every
        rule(gutters, (0, 0), "white", 5 if self.detailed else 2)

    def _labels(self, sheet: Sheet, rows: range, xs: Any, ys: Any) -> None:
        if not self.labels:
            return
        inks = palette.inks(self.cells.colours.reshape(-1, 4))
        centres = (xs + self.cell_width / 2).tolist()
        middles = (ys + self.cell_height / 2).tolist()
        for (row, column), lines in self.labels.items():
            if row in rows:
                ink = inks[row * self.grid.columns.size + column]
                for number, line in enumerate(lines):
                    y = (
                        middles[row - rows.start]
                        + (number - (len(lines) - 1) / 2) * 1.15 * self.font
                    )
                    sheet.stamp(centres[column], y, line, self.font, ink)


def _fill(sheet: Sheet, colours: palette.Colours, xs: Any, ys: Any) -> None:
    """A box for each run of cells of one colour."""
    packed = np.ascontiguousarray(colours).view(np.uint32)[..., 0]
    changes = packed[:, 1:] != packed[:, :-1]
    edge = np.ones((len(packed), 1), bool)
    row, first = np.nonzero(np.hstack([edge, changes]))
    _, last = np.nonzero(np.hstack([changes, edge]))
    edges = np.column_stack([xs[first], ys[row], xs[last + 1], ys[row + 1]])
    sheet.coloured_boxes(edges.astype(float), colours[row, first])


def draw_mark(
    sheet: Sheet, style: MarkStyle, left: Any, top: Any, width: float, height: float
) -> None:
    side = min(width, height, 34)
    if style.outline:
        box = left + 1, top + 1, left + width - 1, top + height - 1
        sheet.boxes(*box, edge=style.colour, width=1.4 if style.shape else 2.2)
    if style.shape:
        anchors = np.column_stack([left + style.anchor[0] * width, top + style.anchor[1] * height])
        sheet.polygons(anchors[:, None] + np.array(style.shape) * side, fill=style.colour)


def _bars(edges: Any, length: int, count: int, font: float) -> Iterator[tuple[float, float, str]]:
    """None where they would be shorter than their numbers."""
    ends = edges[::length]
    if len(ends) > 1 and ends[1] - ends[0] > (ems(str(count)) + 0.6) * font:
        for run, (start, stop) in enumerate(itertools.pairwise(ends)):
            yield start + 2, stop - 2, str(run % count)


def _ticks(
    axis: Axis, positions: range, cell_size: float, needed: float
) -> Iterator[tuple[int, str]]:
    """Thinned by powers of two until neighbours are clear."""
    every = 1
    while every * cell_size < needed * (1 if every == 1 else 1.5):
        every *= 2
    return ((position, axis.tick(position)) for position in positions[::every])

"""A scene as a matplotlib figure, laid out to suit a 16:9 slide."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from layout_explorer.render.figure_grid import MUTED, RULER_EMS, TEXT, GridFigure, draw_mark
from layout_explorer.render.sheet import POINTS_PER_INCH, Sheet, ems
from layout_explorer.render.text import axes_text
from layout_explorer.scene.marks import STYLES, Mark
from layout_explorer.scene.model import LegendItem, Scene, TextTable

_BEHIND_A_MARK = "#e3e6ea"

MOST_LABELS = 64 * 64
_SLIDE = (960, 460)  # the points that a slide leaves for the grids
_SHARP_PIXELS = 2200
_MOST_TABLE_ROWS = 12
_FAULT = STYLES[Mark.FAULT].colour

Row = list[tuple[GridFigure, int]]  # each grid, with its number of strips


def as_figure(
    scene: Scene,
    most_labels: int = MOST_LABELS,
    cell_size: float | None = None,
    dpi: float | None = None,
) -> Figure:
    """Grids with up to `most_labels` cells are labelled; larger ones are overviews."""
    grids = [GridFigure(grid, most_labels, cell_size) for grid in scene.grids]
    if scene.product:
        _share_cell_size(grids[1:])
    rows = min(_arrangements(scene, grids), key=_slides_needed) if grids else []
    # Words grow with the grids, so that they can be read when the figure is shrunk to fit.
    page = _Page(
        max(10, cell_size / 3.5) if cell_size else 11 * max(1, _slides_needed(rows)),
        rows,
        scene.product,
    )
    faulty = any(note.severity == "error" for note in scene.notes)
    page.paragraph(scene.summary, 1.3, _FAULT if faulty else TEXT, bold=True)
    page.paragraph(scene.caption, 1, MUTED)
    if scene.chooser:
        page.table(scene.chooser.table)
        page.paragraph(f"\n{scene.chooser.heading}", 1, TEXT, bold=True)
    for row in rows:
        page.grids(row, [above[0] for above in rows] if scene.product else [])
    legend = list(scene.legend)
    if any(grid.overview for grid in grids):
        legend.append(LegendItem("too large to label: an overview"))
    page.legend(legend)
    for note in scene.notes:
        colour = _FAULT if note.severity == "error" else TEXT
        # Carets under a quoted line need a fixed-width font, so they stay out of figures.
        lines = f"{note.severity}: {note.message} {note.hint}".splitlines()
        page.paragraph("\n".join(line for line in lines if line.strip(" ^")), 1, colour)
    for table in scene.tables:
        page.table(table)
    width = page.width + 2 * page.margin
    height = page.y + page.margin
    pixels_per_point = min(max(_SHARP_PIXELS / max(width, height), 1), 2)
    return page.sheet.finish(width, height, dpi or POINTS_PER_INCH * pixels_per_point)


def _share_cell_size(grids: Sequence[GridFigure]) -> None:
    overviews = [grid for grid in grids if grid.overview]
    side = min((min(grid.cell_width, grid.cell_height) for grid in overviews), default=0)
    width = max(g.cell_width for g in grids)
    height = max(g.cell_height for g in grids)
    for grid in grids:
        grid.cell_width = side or width
        grid.cell_height = side or height
        if overviews:
            grid.overview = True
            grid.labels = {}


def _arrangements(scene: Scene, grids: Sequence[GridFigure]) -> Iterator[list[Row]]:
    everything = tuple(range(len(grids)))
    choices = [scene.arrangement] if scene.arrangement else [(everything,), tuple(zip(everything))]
    for rows, folded in itertools.product(choices, (False, True)):
        yield [[(grids[n], grids[n].tall_strips if folded else 1) for n in row] for row in rows]


def _slides_needed(rows: Sequence[Row]) -> float:
    width = max((sum((grid.frame(n)[0] + 30) * n for grid, n in row) for row in rows), default=0)
    height = sum(max(grid.frame(n)[1] for grid, n in row) + 40 for row in rows)
    return max(width / _SLIDE[0], height / _SLIDE[1])


class _Page:
    """Writes one block after another down a sheet. `font` is the size of ordinary words."""

    def __init__(self, font: float, rows: Sequence[Row], product: bool) -> None:
        self.sheet = Sheet()
        self.font = font
        self.margin = math.ceil(font)
        self.y = float(self.margin)
        widths = [sum(self._block_width(*block) + 2 * font for block in row) for row in rows]
        if product:
            columns = zip(*rows, strict=True)
            widths = [sum(max(self._block_width(*b) for b in c) + 2 * font for c in columns)]
        self.width = max(max(widths, default=0) - 2 * font, 46 * font)

    def _tick_font(self, grid: GridFigure) -> float:
        return 0.85 * self.font if grid.overview else min(0.85 * self.font, 1.3 * grid.font)

    def _tick_room(self, grid: GridFigure) -> int:
        rows = grid.grid.rows
        return math.ceil(
            (ems(rows.widest_tick) + 0.9 + RULER_EMS * len(rows.levels)) * self._tick_font(grid)
        )

    def _block_width(self, grid: GridFigure, strips: int) -> float:
        heading = (ems(grid.grid.title, bold=True) + ems(axes_text(grid.grid))) * self.font
        return max(heading, strips * (self._tick_room(grid) + grid.frame(strips)[0]))

    def paragraph(self, text: str, scale: float, colour: str, bold: bool = False) -> None:
        size = self.font * scale
        for line in _wrapped(text, self.width / size, bold):
            self.sheet.text(self.margin, self.y + 0.7 * size, line, size, colour, bold)
            self.y += 1.45 * size

    def grids(self, row: Row, first_column: Row) -> None:
        """The second grid starts past every grid of `first_column`."""
        x = float(self.margin)
        heading = self.y + 1.1 * self.font
        ticks = (
            (1.6 + RULER_EMS * len(g.grid.columns.levels)) * self._tick_font(g) for g, _ in row
        )
        top = math.ceil(heading + 0.8 * self.font + max(ticks))
        for grid, strips in row:
            title = grid.grid.title
            self.sheet.text(x, heading, title, self.font, TEXT, bold=True)
            after = x + ems(title, bold=True) * self.font
            self.sheet.text(after, heading, axes_text(grid.grid), self.font, MUTED)
            room = self._tick_room(grid)
            length = grid.grid.rows.size // strips
            for strip in range(strips):
                left = math.ceil(x + room + strip * (room + grid.frame(strips)[0]))
                rows = range(strip * length, (strip + 1) * length)
                grid.draw(self.sheet, left, top, rows, self._tick_font(grid))
            x += (
                max(self._block_width(*block) for block in [(grid, strips), *first_column])
                + 2 * self.font
            )
        self.y = math.ceil(top + max(grid.frame(n)[1] for grid, n in row) + 0.6 * self.font)

    def legend(self, items: Sequence[LegendItem]) -> None:
        side = 1.3 * self.font
        x = 0.0
        for text, colours, mark in items:
            swatch = side / 2 if len(colours) > 2 else side
            key_width = swatch * len(colours)
            if mark:
                key_width += side
                colours = colours or (_BEHIND_A_MARK,)
            width = key_width + (ems(text) + 0.4) * self.font
            if x and x + width > self.width:
                x = 0
                self.y = self.y + 1.4 * side
            left = self.margin + x
            top = self.y
            for n, colour in enumerate(colours):
                self.sheet.boxes(
                    left + n * swatch, top, left + (n + 1) * swatch, top + side, fill=colour
                )
            if mark:
                draw_mark(self.sheet, STYLES[mark], np.array([left]), np.array([top]), side, side)
            self.sheet.text(
                left + key_width + 0.4 * self.font, top + side / 2, text, self.font, TEXT
            )
            x += width + self.font
        if items:
            self.y += 1.4 * side

    def table(self, table: TextTable) -> None:
        self.y += 0.5 * self.font
        self.paragraph(table.title, 1, TEXT, bold=True)
        rows = [table.header, *table.rows[:_MOST_TABLE_ROWS]]
        starts = np.cumsum(
            [0, *(max(map(ems, column)) + 1.5 for column in zip(*rows, strict=True))]
        )
        size = min(self.font, self.width / starts[-1])
        for number, row in enumerate(rows, -1):
            colour = MUTED if number < 0 else _FAULT if number in table.faulty else TEXT
            for start, text in zip(starts, row, strict=False):
                self.sheet.text(self.margin + start * size, self.y + 0.7 * size, text, size, colour)
            self.y += 1.35 * size
        if len(table.rows) > _MOST_TABLE_ROWS:
            self.paragraph(f"… and {len(table.rows) - _MOST_TABLE_ROWS:,} more", 1, MUTED)


def _wrapped(text: str, width: float, bold: bool) -> Iterator[str]:
    for paragraph in text.splitlines():
        line = ""
        for word in paragraph.split():
            for start in range(0, len(word), 32):  # a very long name must break too
                part = word[start : start + 32]
                if start == 0:
                    part = " " + part
                if line and ems(line + part, bold) > width:
                    yield line.strip()
                    line = ""
                line += part
        yield line.strip()

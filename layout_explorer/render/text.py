"""A scene as plain text."""

import numpy as np

from layout_explorer.scene.cells import Cells
from layout_explorer.scene.marks import STYLES, Mark
from layout_explorer.scene.model import Chooser, Grid, Note, Scene, TextTable


def as_text(
    scene: Scene, grids: int | None = None, most_rows: int = 32, most_width: int = 120
) -> str:
    """The summary, the first `grids` grids cut to size, the tables and the notes."""
    blocks = [scene.summary]
    if scene.chooser:  # its table says more than a corner of one row's picture would
        blocks += [_choices_text(scene.chooser), scene.caption]
    else:
        blocks += [_grid_text(grid, most_rows, most_width) for grid in scene.grids[:grids]]
    blocks += [table_text(table, most_rows) for table in scene.tables]
    blocks.append("\n".join(map(_note_text, scene.notes)))
    return "\n\n".join(filter(None, blocks))


def as_summary(scene: Scene) -> str:
    choices = f"\n{_choices_text(scene.chooser)}\n" if scene.chooser else ""
    if not (scene.chooser or scene.grids):  # then its tables are all that it has
        choices = "".join(f"\n{table_text(table, len(table.rows))}\n" for table in scene.tables)
    lines = [scene.summary, scene.caption, choices, *map(_note_text, scene.notes)]
    return "\n".join(filter(None, lines))


def _choices_text(chooser: Chooser) -> str:
    return table_text(chooser.table, len(chooser.choices))


def _note_text(note: Note) -> str:
    return f"{note.severity}: {note.message} {note.hint}".rstrip()


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def table_text(table: TextTable, most_rows: int = 32) -> str:
    lines = _aligned([list(table.header), *map(list, table.rows[:most_rows])])
    hidden = len(table.rows) - most_rows
    return "\n".join([table.title, *lines, *([f"… and {hidden:,} more"] if hidden > 0 else [])])


def _grid_text(grid: Grid, most_rows: int, most_width: int) -> str:
    cells = Cells(grid)
    rows = min(grid.rows.size, most_rows)
    columns = min(grid.columns.size, most_width // 3)
    labels = cells.labels(rows, columns)
    marks = cells.marks[:rows, :columns]
    opaque = cells.colours[:rows, :columns, 3] == 255
    labels = {place: lines for place, lines in labels.items() if opaque[place]}
    signs = {
        bits: "".join(style.character for mark, style in STYLES.items() if bits & mark)
        for bits in np.unique(marks).tolist()
    }
    matrix = [["", *map(grid.columns.coordinate, range(columns))]]
    for row, row_marks in enumerate(marks.tolist()):
        texts = [
            " ".join(labels.get((row, column), ())) + signs[bits]
            or ("" if bits & Mark.VOID else "-")
            for column, bits in enumerate(row_marks)
        ]
        matrix.append([grid.rows.coordinate(row), *texts])
    ends = np.cumsum([max(map(len, column)) + 2 for column in zip(*matrix, strict=True)])
    columns = max(1, int((ends <= most_width + 2).sum()) - 1)
    lines = [f"{grid.title}{axes_text(grid)}", *_aligned([row[: columns + 1] for row in matrix])]
    if (rows, columns) != grid.shape:
        lines.append(f"… the first {rows} x {columns} of {grid.rows.size} x {grid.columns.size}")
    return "\n".join(lines)


def axes_text(grid: Grid) -> str:
    arrows = ((grid.rows.title, "↓"), (grid.columns.title, "→"))
    return "".join(f"   {title} {arrow}" for title, arrow in arrows if title)

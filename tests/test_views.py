"""Each view against a literal snapshot. `python -m tests.test_views` rewrites them, for review."""

import string
from pathlib import Path

import numpy as np
import pytest

from layout_explorer.render.files import file_bytes
from layout_explorer.render.text import as_text
from layout_explorer.scene import palette
from layout_explorer.scene.cells import Cells
from layout_explorer.scene.marks import Mark
from layout_explorer.views.registry import VIEWS, scene_of
from tests.examples import RESULTS

SNAPSHOTS = Path(__file__).with_name("snapshots")
LETTERS = string.ascii_letters + string.digits + string.punctuation


def letter_map(values, name_of):
    """A letter for each cell, and then what each letter stands for."""
    names = [[name_of(value) for value in row] for row in values]
    letters = dict(zip(dict.fromkeys(np.ravel(names)), LETTERS, strict=False))
    rows = ["".join(letters[name] for name in row) for row in names]
    return [*rows, " ".join(f"{letter}={name}" for name, letter in letters.items())]


def grid_lines(grid):
    cells = Cells(grid)
    yield f"\n== {grid.title}"
    yield "colours:"
    yield from letter_map(cells.colours, palette.code_of)
    if cells.marks.any():
        yield "marks:"
        yield from letter_map(cells.marks, lambda bits: Mark(int(bits)).name)
    last = grid.table.take(slice(-1, None))
    yield "last tooltip: " + " | ".join(last.format(part)[0] for part in grid.tooltip if part)


def snapshot(scene):
    lines = [as_text(scene, most_width=400), f"\ncaption: {scene.caption}", "\n== legend"]
    for item in scene.legend:
        mark = [item.mark.name] if item.mark else []
        lines.append(" ".join([f"{item.text}:", *item.colours, *mark]))
    for grid in scene.grids:
        lines += grid_lines(grid)
    return "\n".join([*lines, "\n== CSV", file_bytes(scene, "csv").decode()])


@pytest.mark.parametrize("name", RESULTS)
def test_a_view_is_as_it_was_reviewed(name):
    expected = (SNAPSHOTS / f"{name}.txt").read_text(encoding="utf-8")
    assert snapshot(scene_of(RESULTS[name]())) == expected


def test_every_view_has_a_snapshot():
    assert {type(build()) for build in RESULTS.values()} == set(VIEWS)


if __name__ == "__main__":
    for name, build in RESULTS.items():
        (SNAPSHOTS / f"{name}.txt").write_text(snapshot(scene_of(build())), encoding="utf-8")

"""Pictures for a wrong answer. They show the question, or the learner's own try, and no verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from layout_explorer.scene import palette
from layout_explorer.scene.model import Axis, Fill, Grid, Label, Scene, Tooltip
from layout_explorer.scene.table import Table, literal
from layout_explorer.views.registry import scene_of

PLAIN = -1  # as a sketch's colour
_COLOURS = np.vstack([palette.HUES, palette.FADED])


def only(scene: Scene, grid: int, title: str) -> Scene:
    return Scene("", "", (replace(scene.grids[grid], title=title),), scene.data, scene.legend)


def labelled(thing: Any, title: str, grid: int = 0, **view: Any) -> Scene:
    return only(scene_of(thing, **view), grid, title)


def unlabelled(thing: Any, title: str, **view: Any) -> Scene:
    """The tile, with neither labels nor tooltips, from which the answer could be read."""
    scene = labelled(thing, title, **view)
    grid = replace(scene.grids[0], label=None, tooltip=Tooltip(literal(title)), links=())
    return replace(scene, grids=(grid,), legend=())


def side_by_side(*scenes: Scene) -> Scene:
    grids = tuple(grid for scene in scenes for grid in scene.grids)
    legend = tuple(dict.fromkeys(item for scene in scenes for item in scene.legend))
    return Scene("", "", grids, scenes[0].data, legend)


def sketch(
    title: str,
    shape: tuple[int, int],
    axes: Sequence[str],
    label: Callable[[int], object],
    colour: Callable[[int], int],
) -> Scene:
    """A grid whose cells are numbered along its rows. A cell's `label` may be None."""
    cells = range(shape[0] * shape[1])
    rows, columns = np.divmod(cells, shape[1])
    hues = [
        len(palette.HUES) if colour(n) == PLAIN else colour(n) % len(palette.HUES) for n in cells
    ]
    words = ["" if label(n) is None else str(label(n)) for n in cells]
    table = Table(
        {"row": rows, "column": columns, "hue": np.array(hues), "text": np.array(cells)},
        {"text": words},
    )
    grid = Grid(
        title,
        table,
        Axis("row", shape[0], axes[0]),
        Axis("column", shape[1], axes[1]),
        Fill("hue", _COLOURS),
        Label("{text}"),
        Tooltip(f"{axes[0]} {{row}}, {axes[1]} {{column}}"),
    )
    return Scene("", "", (grid,), table)


def first_threads(threads: int, lanes: int = 32, unit: str = "warp") -> Scene:
    """A block, of which only the start is numbered."""
    return sketch(
        f"A block of {threads} threads",
        (threads // lanes, lanes),
        (unit, "lane"),
        lambda thread: thread if thread < 3 or lanes - 1 <= thread <= lanes + 1 else None,
        lambda thread: thread // lanes,
    )

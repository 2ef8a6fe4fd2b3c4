"""Drop-in replacements for TileLang's two plot functions."""

import math
import numbers
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_sizes, one_of
from layout_explorer.core.arrays import Ints, run_starts
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import brief
from layout_explorer.notations.reading import as_fragment, parse
from layout_explorer.output.figures import can_draw, check_can_draw
from layout_explorer.output.files import write_whole
from layout_explorer.output.save import MOST_FORCED_LABELS
from layout_explorer.render.files import FIGURE_FORMATS
from layout_explorer.scene import palette
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import Fill, Grid, Label, LegendItem, Scene
from layout_explorer.scene.table import Table
from layout_explorer.views.fragment import fragment_scene
from layout_explorer.views.memory import address_grid, memory_scene, offset_grid, offset_table
from layout_explorer.views.tile import Tile

if TYPE_CHECKING or can_draw():  # or else the two functions say why they cannot run
    import matplotlib
    from matplotlib.figure import Figure

    from layout_explorer.render.figure import as_figure
    from layout_explorer.render.figure_grid import is_labelled
    from layout_explorer.render.sheet import POINTS_PER_INCH, blank_axes, encoded

_VIEWS = dict.fromkeys(("input", "in", "src"), "input") | dict.fromkeys(
    ("output", "out", "dst"), "output"
)
_SHADES = 256
_MOST_PIXELS = 200_000_000
Folder = str | os.PathLike[str] | None


def plot_fragment_tv(
    frag: Any,
    save_directory: Folder = None,
    name: str = "layout",
    apply_idx_fn: Callable[..., Iterable[Any]] = lambda *args: args,
    colormap: str = "RdPu",
    item_scale: float = 0.75,
    formats: str | Sequence[str] = "pdf",
    dpi: float = 80,
) -> "Figure":
    """Threads across, local indices down, and each element's coordinates in its cell.

    Saved as `save_directory/name.format` if a directory is given. A cell is `item_scale` inches.

    >>> figure = plot_fragment_tv(Fragment((4, 4), "i, j"), "plots", name="rows", formats="svg")
    >>> Path("plots/rows.svg").exists()
    True
    """
    check_can_draw("plot_fragment_tv")
    fragment = as_fragment(frag, "frag")
    endings = _checked_formats(formats)
    cell_size = _positive(item_scale, "item_scale") * POINTS_PER_INCH
    scene = fragment_scene(fragment, flip=True)
    grid = scene.grids[1]
    table = grid.table
    if is_labelled(grid.shape, MOST_FORCED_LABELS):
        held, text = np.unique(table["element"], return_inverse=True)
        points = np.transpose(np.unravel_index(held % fragment.size, fragment.shape)).tolist()
        try:
            words = [f"({','.join(map(str, apply_idx_fn(*point)))})" for point in points]
        except TypeError as error:
            message = (
                f"apply_idx_fn must take an element's coordinates and return a tuple: {error}."
            )
            raise LayoutError(message) from error
        table = Table({**table.columns, "text": text}, {"text": words})
    marks = np.zeros(grid.shape, np.uint8) if grid.marks is None else grid.marks.copy()
    replicated = (fragment.tv >= 0) & (fragment.table.copies.take(fragment.tv, mode="clip") > 1)
    marks[replicated.T] |= np.uint8(Mark.REPLICA)
    grid = replace(
        grid,
        table=table,
        rows=replace(grid.rows, prefix="I", title="local index"),
        label=Label("{text}"),
        marks=marks if marks.any() else None,
    )
    scene = _shaded(scene, grid, colormap, table["element"], "element")
    figure = as_figure(scene, MOST_FORCED_LABELS, cell_size, _positive(dpi, "dpi"))
    _write(figure, save_directory, name, endings)
    return figure


def plot_layout(
    layout: Any,
    save_directory: Folder = "./tmp",
    name: str = "layout",
    colormap: str | None = None,
    verbose: bool = False,
    formats: str | Sequence[str] = "pdf",
    view: str = "input",
    grid_shape: tuple[int, int] | None = None,
) -> "Figure":
    """The tile, with each element's threads (T) over its local index (L).

    A memory layout shows the offset of each element, or with `view="output"` the reverse.
    Saved as `save_directory/name.format`, unless the directory is None.

    >>> figure = plot_layout(Fragment((4, 4), "i, j"), "plots", name="rows", formats="svg")
    Saved svg format into plots/rows.svg
    >>> Path("plots/rows.svg").exists()
    True
    """
    check_can_draw("plot_layout")
    endings = _checked_formats(formats)
    side = _VIEWS[one_of(str(view).strip().lower(), _VIEWS, "view")]
    if isinstance(layout := parse(layout), Fragment):
        scene = _owner_scene(layout, colormap, verbose)
    else:
        scene = _offset_scene(layout, colormap or "Spectral", verbose, side, grid_shape)
    figure = as_figure(scene, MOST_FORCED_LABELS)
    for path in _write(figure, save_directory, name, endings):
        print(f"Saved {path.suffix[1:]} format into {path}")
    return figure


def _offset_scene(
    layout: MemoryLayout, colormap: str, verbose: bool, view: str, grid_shape: Any
) -> Scene:
    scene = replace(memory_scene(layout), caption="")
    if verbose:
        for point in np.ndindex(layout.shape):
            print(f"  {list(point)} -> {layout.offsets[point]}")
    table = scene.grids[0].table
    fill = scene.grids[0].fill
    if view == "output":
        limits.check_table(1, layout.span)
        width = layout.table.row_length or scene.grids[-1].columns.size
        label = Label(Tile(layout.shape).template("").replace(" ", ""))
        grid = replace(address_grid(layout, table, fill, width), label=label)
        return _shaded(scene, grid, colormap, table["element"], "element")
    grid = scene.grids[0]
    if grid_shape is not None:
        sides = checked_sizes(grid_shape, "grid_shape")
        if len(sides) != 2 or math.prod(sides) != layout.size:
            raise LayoutError(
                f"grid_shape must be (rows, columns) with {layout.size} cells, not {sides}."
            )
        reshaped = MemoryLayout.from_offsets(layout.offsets.reshape(sides), name=layout.name)
        grid = offset_grid(reshaped, offset_table(reshaped), fill)
    return _shaded(scene, grid, colormap, table["offset"], "offset")


def _owner_scene(fragment: Fragment, colormap: str | None, verbose: bool) -> Scene:
    scene = replace(fragment_scene(fragment), caption="T: thread ID, L: local ID")
    grid = scene.grids[0]
    if verbose:
        for point in np.ndindex(fragment.shape):
            owners = fragment.owners(*point)
            place = list(point)
            threads = [owner[0] for owner in owners]
            slots = [owner[1] for owner in owners]
            print(f"thread_map{place} = {threads} value_map{place} = {slots}")
    starts = np.flatnonzero(run_starts(grid.table["element"]))
    table = grid.table.take(starts)
    if is_labelled(grid.shape, MOST_FORCED_LABELS):
        words = [_joined(group) for group in np.split(grid.table["thread"], starts[1:])]
        table = Table({**table.columns, "text": np.arange(len(starts))}, {"text": words})
    grid = replace(grid, table=table, label=Label("T{text}", "L{slot}", stacked=True))
    if len(fragment.shape) == 2:
        rows = replace(grid.rows, prefix="row ")
        columns = replace(grid.columns, prefix="col ")
        grid = replace(grid, rows=rows, columns=columns)
    if colormap is None:
        return replace(scene, grids=(grid,))
    return _shaded(scene, grid, colormap, table["thread"], "thread")


def _joined(threads: Ints) -> str:
    if len(threads) <= 4:
        return "/".join(map(str, threads))
    return f"{threads[0]}/{threads[1]}/… ×{len(threads)}"


def _shaded(scene: Scene, grid: Grid, colormap: Any, values: Ints, noun: str) -> Scene:
    """The scene with `grid` alone, coloured along a matplotlib colormap."""
    try:
        colours = matplotlib.colormaps.get_cmap(colormap)(np.linspace(0, 1, _SHADES), bytes=True)
    except (ValueError, TypeError):
        raise LayoutError(f"matplotlib has no colormap {brief(colormap)}.") from None
    low, high = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    shade = (values.astype(np.int64) - low) * (_SHADES - 1) // max(high - low, 1)
    grid = replace(grid, table=grid.table.extended(shade=shade), fill=Fill("shade", colours))
    key = LegendItem(f"{noun} {low} to {high}", tuple(map(palette.code_of, colours[::17])))
    marks = [item for item in scene.legend if item.mark]
    caption = scene.caption if noun != "element" else ""
    return replace(scene, caption=caption, grids=(grid,), legend=(key, *marks), arrangement=())


def _positive(value: Any, argument: str) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise LayoutError(f"{argument} must be a positive number, but it is {brief(value)}.")
    return float(value)


def _checked_formats(formats: str | Sequence[str]) -> list[str]:
    text = ",".join(map(str, formats)) if isinstance(formats, list | tuple) else str(formats)
    words = [word.lstrip(".") for word in text.lower().replace(",", " ").split()] or [""]
    for word in words:
        one_of(word, (*FIGURE_FORMATS, "all"), "formats")
    return list(FIGURE_FORMATS if "all" in words else dict.fromkeys(words))


def _write(figure: "Figure", folder: Folder, name: str, endings: Sequence[str]) -> list[Path]:
    width, height = figure.get_size_inches() * figure.dpi
    if width * height > _MOST_PIXELS:
        raise LayoutError(
            f"The figure would be {width:,.0f} x {height:,.0f} pixels; the limit is "
            f"{_MOST_PIXELS:,} in all. Lower item_scale or dpi."
        )
    paths = [] if folder is None else [Path(folder) / f"{name}.{ending}" for ending in endings]
    for path in paths:
        write_whole(path, encoded(figure, path.suffix[1:]))
    blank_axes(figure)  # for the caller to draw on
    return paths

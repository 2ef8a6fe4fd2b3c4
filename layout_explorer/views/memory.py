"""A memory layout as two linked grids: the tile, and the address space."""

from collections.abc import Iterator, Sequence

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arrays import Ints, coordinates_of
from layout_explorer.core.finding import Coordinates
from layout_explorer.core.formulas.digits import axis_line
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import cell, count, times
from layout_explorer.scene import palette
from layout_explorer.scene.cells import cell_numbers, cells_of, highlighted
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import (
    Axis,
    Cell,
    Fill,
    Grid,
    Label,
    LegendItem,
    Link,
    Scene,
    Tooltip,
)
from layout_explorer.scene.table import Derived, Table
from layout_explorer.views.ctas import copies_sentence, stacked_axis
from layout_explorer.views.legends import fault_count, mark_legend, notes, swatches
from layout_explorer.views.points import points_scene
from layout_explorer.views.tensor_memory import tensor_memory_scene
from layout_explorer.views.tile import Tile

_LINKS = (Link("element", "element"),)
_WIDEST = 256


def memory_scene(layout: MemoryLayout, *, highlight: Sequence[Coordinates] = ()) -> Scene:
    if layout.table.cells:
        return tensor_memory_scene(layout, highlight)
    if layout.table.extents:
        return points_scene(layout, highlight)
    tile = Tile(layout.shape)
    axis, run = _fastest_axis(layout)
    name = tile.names[axis]
    table = offset_table(layout).extended(colour=Derived.digit(name, run))
    fill = Fill("colour", palette.distinct())
    grids = [offset_grid(layout, table, fill)]
    if layout.span * layout.ctas <= limits.MAX_TABLE_CELLS:
        grids.append(address_grid(layout, table, fill, _row_length(layout, axis)))

    def located(elements: Ints) -> Iterator[Cell]:
        for number, grid in enumerate(grids):
            yield from cells_of(number, grid, grid.table.take(elements))

    key = name if run == 1 else f"{name} // {run}"
    legend = swatches(f"{key} =", range(-(-layout.shape[axis] // run)), fill.palette, plural="")
    legend += mark_legend(grids, {Mark.FAULT: "fault"})
    if any(finding.code == "gaps" for finding in layout.findings):
        legend.append(LegendItem("unused", mark=Mark.EMPTY))
    example = coordinates_of(min(layout.size - 1, layout.shape[-1] + 1), layout.shape)
    each = f" in each of {layout.ctas} CTAs" if layout.ctas > 1 else ""
    whose = f" CTA {layout.holders(*example)[0]}'s memory" if layout.ctas > 1 else ""
    kept = ("element", *tile.names, "offset", *(["cta"] if layout.ctas > 1 else []))
    scene = Scene(
        summary=f"{layout.name} ({times(layout.shape)}) in memory: {count(layout.size, 'element')} "
        f"over {count(layout.span, 'position')}{each}, {fault_count(layout.findings)}",
        caption=f"{cell(layout.name, example)} is {layout.offsets[example]} elements in{whose}."
        + copies_sentence(layout),
        grids=tuple(grids),
        data=Table({column: table.columns[column] for column in kept}),
        legend=tuple(legend),
        notes=notes(layout.findings, lambda finding: located(tile.numbers(finding.cells))),
    )
    return highlighted(scene, located(tile.chosen(layout.name, highlight)))


def offset_table(layout: MemoryLayout) -> Table:
    columns = {"element": np.arange(layout.size), "offset": layout.offsets.ravel()}
    if layout.table.cluster:
        columns["cta"] = layout.table.cluster.homes.ravel()
    return Table({**columns, **Tile(layout.shape).columns})


def _where(layout: MemoryLayout) -> str:
    return "CTA {cta} · offset {offset}" if layout.ctas > 1 else "offset {offset}"


def offset_grid(layout: MemoryLayout, table: Table, fill: Fill) -> Grid:
    tile = Tile(layout.shape)
    return Grid(
        "Where is this element?",
        table,
        *tile.axes,
        fill=fill,
        label=Label("{offset}"),
        tooltip=Tooltip(tile.template(layout.name), _where(layout)),
        links=_LINKS,
        marks=tile.marks({Mark.FAULT: layout.table.overlapping}),
        boundary="cta" if layout.ctas > 1 else "",
    )


def address_grid(layout: MemoryLayout, table: Table, fill: Fill, width: int) -> Grid:
    tile = Tile(layout.shape)
    first = min(int(layout.offsets.min()), 0) // width
    last = int(layout.offsets.max()) // width
    rows = Axis("line", last - first + 1, "offset", start=first, step=width)
    table = table.extended(
        line=Derived.digit("offset", width), place=Derived.digit("offset", 1, width)
    )
    if layout.ctas > 1:
        ctas, stack = np.unique(table["cta"], return_inverse=True)
        table = table.extended(line=stack * rows.size + table["line"])
        rows = stacked_axis("offset", range(0, rows.size * width, width), ctas.tolist())
    marks = np.zeros((rows.size, width), np.uint8)
    marks[-1, int(layout.offsets.max()) % width + 1 :] = Mark.VOID
    grid = Grid(
        "What is at this offset?",
        table,
        rows,
        Axis("place", width, prefix="+"),
        fill=fill,
        label=Label(tile.short_template),
        tooltip=Tooltip(_where(layout), tile.template(layout.name), empty="unused"),
        links=_LINKS,
        marks=marks,
    )
    marks.flat[cell_numbers(grid, table.take(np.flatnonzero(layout.table.overlapping)))] = (
        Mark.FAULT
    )
    return grid


def _fastest_axis(layout: MemoryLayout) -> tuple[int, int]:
    """The axis with the smallest steps, and how many elements along it share a colour."""
    axis = layout.table.order[0]
    return axis, max(1, layout.shape[axis] // len(palette.HUES))


def _row_length(layout: MemoryLayout, axis: int) -> int:
    length = layout.shape[axis]
    if cluster := layout.table.cluster:
        length = int(np.count_nonzero(axis_line(cluster.homes, axis) == 0))
    fits = len(layout.shape) > 1 and length <= 4 * _WIDEST and layout.span <= length * 4 * _WIDEST
    return length if fits else Tile((layout.span,)).axes[1].size

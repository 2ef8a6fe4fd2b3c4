"""A tile in tensor memory: lanes by columns, coloured by the warp that may reach each lane."""

from collections.abc import Iterator, Sequence

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arrays import Ints, coordinates_of
from layout_explorer.core.finding import Coordinates
from layout_explorer.core.layouts.faults import place_in
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import TENSOR_COLUMNS, TENSOR_LANES
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import cell, count, listing, times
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
from layout_explorer.views.tile import Tile

BY_WARP = Fill("tensor_lane", palette.grouped(NVIDIA.warp_size))
_LINKS = (Link("element", "element"),)
_LONGEST_SIDE = 512


def tensor_memory_scene(layout: MemoryLayout, highlight: Sequence[Coordinates] = ()) -> Scene:
    tile = Tile(layout.shape)
    grids = tensor_memory_grids(layout)

    def located(elements: Ints) -> Iterator[Cell]:
        for number, grid in enumerate(grids):
            entries = np.flatnonzero(np.isin(grid.table["element"], elements))
            yield from cells_of(number, grid, grid.table.take(entries))

    held = grids[1].table
    lanes = len(np.unique(held["tensor_lane"]))
    columns = int(layout.columns.max() - layout.columns.min()) + 1
    each = f" in each of {layout.ctas} CTAs" if layout.ctas > 1 else ""
    kept = ("element", *tile.names, "cta", "tensor_lane", "tensor_column")
    scene = Scene(
        summary=f"{layout.name} ({times(layout.shape)}) in tensor memory: "
        f"{count(lanes, 'lane')} × {count(columns, 'column')}{each}, "
        f"{fault_count(layout.findings)}",
        caption=_example(layout),
        grids=grids,
        data=Table({name.removeprefix("tensor_"): held[name] for name in kept}),
        legend=(*warp_legend(), *mark_legend(grids, _MARKS), LegendItem("unused", mark=Mark.EMPTY)),
        notes=notes(layout.findings, lambda finding: located(tile.numbers(finding.cells))),
    )
    return highlighted(scene, located(tile.chosen(layout.name, highlight)))


_MARKS = {Mark.REPLICA: "copied", Mark.FAULT: "fault"}


def warp_legend() -> list[LegendItem]:
    warps = swatches("reached by warp", range(NVIDIA.warps_per_group), palette.HUES)
    return [*warps, LegendItem("(of each warp group)")]


def _example(layout: MemoryLayout) -> str:
    assert layout.table.cells is not None
    point = coordinates_of(min(layout.size // 2 + 5, layout.size - 1), layout.shape)
    lane = int(layout.lanes[point])
    place = f"{cell(layout.name, point)} is at {place_in(layout.table, point)}"
    if copies := [lane + step for step in layout.table.cells.lane_copies[1:]]:
        where = f"{place}, and is copied to lanes {listing(copies)}, one for each warp."
    else:
        warp = lane // NVIDIA.warp_size
        where = f"{place}, which only warps {warp}, {warp + 4}, … may load and store."
    return f"{where} A column is 32 bits wide.{copies_sentence(layout)}"


def tensor_memory_grids(layout: MemoryLayout) -> tuple[Grid, Grid]:
    """The tile, and the memory."""
    cells = layout.table.cells
    assert cells is not None
    limits.check_placements(layout.size * len(cells.lane_copies), "The picture")
    tile = Tile(layout.shape)
    element = np.repeat(np.arange(layout.size), len(cells.lane_copies))
    homes = layout.table.cluster.homes if layout.table.cluster else np.zeros(layout.shape, int)
    columns: dict[str, Ints | Derived] = {
        "element": element,
        "cta": homes.ravel()[element],
        "tensor_lane": np.add.outer(layout.lanes.ravel(), cells.lane_copies).ravel(),
        "tensor_column": layout.columns.ravel()[element],
        "warp": Derived.digit("tensor_lane", NVIDIA.warp_size),
        **tile.columns,
    }
    table = Table(columns)
    where = "lane {tensor_lane} · column {tensor_column} · reached by warp {warp}"
    where = f"CTA {{cta}} · {where}" if layout.ctas > 1 else where
    return _tile_grid(layout, table, where), _memory_grid(layout, table, where)


def _tile_grid(layout: MemoryLayout, table: Table, where: str) -> Grid:
    drawn, number = _unfolded(layout)
    place = {name: drawn.columns[name] for name in ("tile_row", "tile_column")}
    copied = np.bincount(table["element"]) > 1
    marked = {Mark.REPLICA: number[copied], Mark.FAULT: number[layout.table.overlapping]}
    return Grid(
        "Where is this element?",
        table.extended(drawn=number[table["element"]], **place),
        *drawn.axes,
        fill=BY_WARP,
        label=Label("L{tensor_lane}", "C{tensor_column}", crowds=False),
        tooltip=Tooltip(Tile(layout.shape).template(layout.name), where),
        links=_LINKS,
        marks=drawn.marks(marked),
        boundary="cta" if layout.ctas > 1 else "",
    )


def _unfolded(layout: MemoryLayout) -> tuple[Tile, Ints]:
    """How the tile is drawn, and each element's number there.

    CuTe folds an instruction's M and N into one mode, as in ((128,128),1,1). That mode is opened
    where it first steps to another column.
    """
    columns = layout.columns.ravel("F")
    rows = int(np.argmax(columns != columns[0]))
    if layout.shape[0] <= _LONGEST_SIDE or rows < 2 or layout.shape[0] % rows:
        return Tile(layout.shape, "drawn"), np.arange(layout.size)
    shape = (rows, layout.size // rows)
    numbers = np.arange(layout.size).reshape(shape).reshape(layout.shape, order="F")
    return Tile(shape, "drawn", (f"i % {rows}", "the rest")), numbers.ravel()


def _memory_grid(layout: MemoryLayout, table: Table, where: str) -> Grid:
    tile = Tile(layout.shape)
    first = int(layout.columns.min())
    width = min(int(layout.columns.max()) + 1 - first, 2 * TENSOR_COLUMNS)
    ctas, stack = np.unique(table["cta"], return_inverse=True)
    lane = table["tensor_lane"]
    line = np.where((lane >= 0) & (lane < TENSOR_LANES), stack * TENSOR_LANES + lane, -1)
    rows = stacked_axis("lane", range(TENSOR_LANES), ctas.tolist(), NVIDIA.warp_size)
    marks = np.zeros((rows.size, width), np.uint8)
    grid = Grid(
        "Tensor memory",
        table.extended(line=line),
        rows,
        Axis("tensor_column", width, "column", start=first),
        fill=BY_WARP,
        label=Label(tile.short_template),
        tooltip=Tooltip(where, tile.template(layout.name), empty="unused"),
        links=_LINKS,
        marks=marks,
    )
    crowded = cell_numbers(grid, grid.table)[layout.table.overlapping[table["element"]]]
    marks.flat[crowded[crowded >= 0]] = Mark.FAULT
    return grid

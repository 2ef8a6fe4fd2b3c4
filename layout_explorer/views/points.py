"""A CuTe coordinate tensor: the point of another tensor that each element stands for."""

from collections.abc import Sequence

import numpy as np

from layout_explorer.core.arrays import coordinates_of
from layout_explorer.core.finding import Coordinates
from layout_explorer.core.layouts.faults import place_in
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import cell, count, times
from layout_explorer.scene import palette
from layout_explorer.scene.cells import highlighted
from layout_explorer.scene.model import Fill, Grid, Label, LegendItem, Link, Scene, Tooltip
from layout_explorer.scene.table import Derived, Table
from layout_explorer.views.legends import fault_count, notes
from layout_explorer.views.tile import Tile


def points_scene(layout: MemoryLayout, highlight: Sequence[Coordinates]) -> Scene:
    tile = Tile(layout.shape)
    axes = layout.points.reshape(layout.size, -1).T
    points = {f"point{axis}": values for axis, values in enumerate(axes)}
    point = f"({','.join(f'{{{name}}}' for name in points)})"
    run = max(layout.table.extents[0] // len(palette.HUES), 1)
    table = Table(
        {"element": np.arange(layout.size), "offset": layout.offsets.ravel(), **tile.columns}
    ).extended(**points, colour=Derived.digit("point0", run))
    grid = Grid(
        "Which point does this element stand for?",
        table,
        *tile.axes,
        fill=Fill("colour", palette.HUES),
        label=Label(point),
        tooltip=Tooltip(tile.template(layout.name), f"point {point}"),
        links=(Link("element", "element"),),
        marks=tile.marks(),
    )
    example = coordinates_of(min(layout.size - 1, layout.shape[-1] + 2), layout.shape)
    scene = Scene(
        summary=f"{layout.name} ({times(layout.shape)}) is a coordinate tensor: "
        f"{count(layout.size, 'point')}, in no memory, {fault_count(layout.findings)}",
        caption=f"{cell(layout.name, example)} stands for {place_in(layout.table, example)}.",
        grids=(grid,),
        data=Table({name: table[name] for name in ("element", *tile.names, *points)}),
        legend=(LegendItem(f"colour: the point's first coordinate // {run}"),),
        notes=notes(layout.findings),
    )
    return highlighted(scene, tile.cells(0, tile.chosen(layout.name, highlight)))

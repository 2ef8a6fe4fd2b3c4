"""A loop's iterations, linked to the elements that they touch and coloured by their threads."""

from collections.abc import Mapping

import numpy as np

from layout_explorer.analysis.loops.ownership import Owners, threads_in
from layout_explorer.analysis.loops.rule import LoopCheck
from layout_explorer.core.arrays import Ints
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import count
from layout_explorer.scene import palette
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import Fill, Grid, Label, LegendItem, Link, Scene, Tooltip
from layout_explorer.scene.table import Derived, Table, literal
from layout_explorer.views.legends import colouring, mark_legend, notes, owner_words
from layout_explorer.views.tile import Tile

_LINKS = (Link("iteration", "iteration"),)


def loop_scene(check: LoopCheck) -> Scene:
    extents = check.loop.extents
    total = len(check.demand_number)
    stop = max((layout.threads.stop for layout in check.fragments.values()), default=1)
    fill, legend = colouring("thread", range(stop), NVIDIA.warp_size)
    colours = np.vstack([fill.palette, palette.FADED])
    tile = Tile(tuple(extents.values()), key="iteration", titles=tuple(extents))
    table = _with_threads(
        {"iteration": np.arange(total), **tile.columns},
        check.demand_number,
        [demand.threads for demand in check.demands],
        len(colours) - 1,
    )
    if not check.fragments:  # nothing says where an iteration runs
        unknown = np.zeros(total, np.int32)
        columns = {"short": unknown, "threads": unknown, "colour": unknown + len(colours) - 1}
        words = {"short": ["?"], "threads": ["threads that no given layout decides"]}
        table = Table({**table.columns, **columns}, words)
        legend = []
    where = ", ".join(
        f"{literal(name)} = {{{axis}}}" for name, axis in zip(extents, tile.names, strict=True)
    )
    grids = [
        Grid(
            "Iterations",
            table,
            *tile.axes,
            fill=Fill("colour", colours),
            label=Label("{short}"),
            tooltip=Tooltip(where, footer="runs on {threads}"),
            links=_LINKS,
            marks=tile.marks({Mark.FAULT: check.faulty}),
        )
    ]
    unused_keys = 0
    for layout in check.fragments.values():
        grids.append(_fragment_grid(check, layout, colours, unused_keys))
        unused_keys += layout.size
    faded = LegendItem(
        "not touched" if check.fragments else "not known", (palette.code_of(palette.FADED),)
    )
    return Scene(
        summary=f"{count(total, 'iteration')}: {check.verdict}",
        caption="An iteration must run on the threads that hold what it touches.",
        grids=tuple(grids),
        data=Table(
            {name: table.columns[name] for name in ("iteration", *tile.names, "threads")},
            table.words,
        ),
        legend=(
            *legend,
            faded,
            *mark_legend(grids, {Mark.REPLICA: "replicated", Mark.FAULT: "fault"}),
        ),
        notes=notes(
            check.findings, lambda finding: tile.cells(0, tile.numbers(finding.cells)), linked=True
        ),
    )


def _with_threads(
    columns: Mapping[str, Ints | Derived], group: Ints, threads: list[list[int]], faded: int
) -> Table:
    colour = np.array([members[0] % faded if members else faded for members in threads])[group]
    short, long = owner_words(threads, "T", "thread")
    extra = {"short": group, "threads": group, "colour": colour}
    return Table({**columns, **extra}, {"short": short, "threads": long})


def _fragment_grid(
    check: LoopCheck, layout: Fragment, colours: palette.Colours, unused_keys: int
) -> Grid:
    """An entry for each element, and another for each time that an iteration touches it."""
    tile = Tile(layout.shape)
    owners = Owners.of(layout)
    mine = [touch for touch in check.touches if touch.access.buffer == layout.name]
    touched = np.hstack([touch.elements(layout.shape) for touch in mine])
    iteration, step = np.nonzero(touched >= 0)
    element = np.append(np.arange(layout.size), touched[iteration, step])
    keys = np.append(-1 - unused_keys - np.arange(layout.size), iteration)
    columns: dict[str, Ints | Derived] = {"element": element, "iteration": keys, **tile.columns}
    threads = [threads_in(mask) for mask in owners.masks]
    table = _with_threads(columns, owners.group[element], threads, len(colours) - 1)
    colour = np.where(np.isin(element, element[layout.size :]), table["colour"], len(colours) - 1)
    return Grid(
        ", ".join(dict.fromkeys(touch.access.text for touch in mine)),
        table.extended(colour=colour),
        *tile.axes,
        fill=Fill("colour", colours),
        label=Label("{short}", crowds=False),
        tooltip=Tooltip(tile.template(layout.name), footer="held by {threads}"),
        links=_LINKS,
        marks=tile.marks({Mark.REPLICA: layout.table.copies > 1}),
    )

"""Two layouts side by side, and a map of how far each element must travel."""

from dataclasses import replace

import numpy as np

from layout_explorer.analysis.compare.layouts import Comparison
from layout_explorer.analysis.compare.levels import LEVELS, OTHER_CTA, OTHER_SLOT, SAME
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.wording import times
from layout_explorer.scene import palette
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import Fill, Grid, Label, LegendItem, Link, Note, Scene, Tooltip
from layout_explorer.scene.table import Derived, Table
from layout_explorer.views.fragment import fragment_scene
from layout_explorer.views.legends import colouring, mark_legend, notes
from layout_explorer.views.memory import memory_scene
from layout_explorer.views.tile import Tile

# Darker with distance, so the order survives greyscale and colour blindness.
_BY_DISTANCE = palette.colours("#f1f1f1", "#c3c0e0", "#8b7fc0", "#4a2487", "#1a0533")
_IN_MEMORY = _BY_DISTANCE[[0, -2, -1]]
_IN_ONE_CTA = LEVELS.index(OTHER_CTA)


def _sides(
    a: Layout, b: Layout, link: Link, titles: tuple[str, ...]
) -> tuple[Grid, Grid, list[LegendItem], Table]:
    """The two tiles under one colouring, its legend, and the second's data."""
    scenes = [fragment_scene(x) if isinstance(x, Fragment) else memory_scene(x) for x in (a, b)]
    first, second = (
        replace(
            scene.grids[0],
            title=title,
            links=(link,) if link.source in scene.grids[0].table.columns else (),
        )
        for scene, title in zip(scenes, titles, strict=True)
    )
    if not all(map(_is_plain, (a, b))):
        return first, second, [*scenes[0].legend], scenes[1].data
    if isinstance(a, Fragment) and isinstance(b, Fragment):
        both = range(min(a.threads.start, b.threads.start), max(a.threads.stop, b.threads.stop))
        ctas = a.ctas if (a.ctas, a.threads) == (b.ctas, b.threads) else 1
        fill, legend = colouring("thread", both, max(a.warp_size, b.warp_size), ctas=ctas)
    elif isinstance(a, Fragment) or isinstance(b, Fragment):
        return first, second, [], scenes[1].data
    else:
        run = max(1, b.shape[-1] // len(palette.HUES))
        first, second = (
            replace(grid, table=grid.table.extended(colour=Derived.digit("offset", run)))
            for grid in (first, second)
        )
        fill = Fill("colour", palette.HUES)
        legend = [LegendItem(f"colour: offset // {run}")]
    return replace(first, fill=fill), replace(second, fill=fill), legend, scenes[1].data


def _is_plain(layout: Layout) -> bool:
    """Whether it is drawn by thread or by offset."""
    if isinstance(layout, Fragment):
        return not layout.table.by_cta
    return not (layout.table.cells or layout.table.extents)


def _without_fault_marks(grid: Grid) -> Grid:
    """Many iterations read one slot of a broadcast fragment, and that is no collision."""
    if grid.marks is None:
        return grid
    return replace(grid, marks=grid.marks & np.uint8(Mark.REPLICA))


def comparison_scene(comparison: Comparison) -> Scene:
    a = comparison.a
    b = comparison.b
    tile = Tile(comparison.b.shape)
    links = (Link("element", "element"),)
    titles = (f"From {comparison.sides[0]}", f"To {comparison.sides[1]}")
    first, second, key, data = _sides(a, b, links[0], titles)
    if comparison.broadcast:
        first, second = map(_without_fault_marks, (first, second))
    levels = LEVELS[: len(comparison.counts)]
    if not isinstance(b, Fragment):  # an element stays, moves, or leaves its CTA
        levels = (SAME, OTHER_SLOT._replace(move="move", sign="≠"), *levels[_IN_ONE_CTA:])
    moves = tuple(level.move for level in levels)
    signs = tuple(level.sign for level in levels)
    colours = _BY_DISTANCE[: len(levels)] if isinstance(b, Fragment) else _IN_MEMORY[: len(levels)]
    distance = np.minimum(comparison.distance, len(levels) - 1)
    if len(distance) != len(second.table):  # tensor memory has an entry for each copy
        distance = distance[second.table["element"]]
    columns = {**second.table.columns, "distance": distance, "sign": distance}
    # The furthest copy goes first, since a cell shows its first entry.
    table = Table(columns, {"distance": moves, "sign": signs}).take(
        np.argsort(-distance, kind="stable")
    )
    where = second.tooltip.line
    if _is_plain(b):
        where = "thread {thread}, slot {slot}" if isinstance(b, Fragment) else "offset {offset}"
    travel = Grid(
        "How far it travels",
        table,
        second.rows,
        second.columns,
        fill=Fill("distance", colours),
        label=Label("{sign}"),
        tooltip=Tooltip(tile.template(""), "to " + where + ": must {distance}"),
        links=links,
        marks=None if second.marks is None else second.marks & np.uint8(Mark.VOID),
    )
    grids = (first, second, travel)
    counts = [comparison.counts[level.distance] for level in levels]
    keys = tuple(level.distance for level in levels)
    tally = [
        LegendItem(f"{sign} {move}", (palette.code_of(colour),))
        for move, sign, colour in zip(moves, signs, colours, strict=True)
    ]
    return Scene(
        summary=f"Moving {comparison.direction}. {comparison.sentence}",
        caption=", ".join(f"{n:,} {move}" for n, move in zip(counts, moves, strict=True)) + ".",
        grids=grids,
        data=Table({**data.columns, "distance": distance}, {"distance": keys}),
        legend=(
            *key,
            *tally,
            *mark_legend(grids, {Mark.REPLICA: "replicated", Mark.FAULT: "fault"}),
        ),
        notes=notes(
            comparison.findings,
            lambda f: [c for grid in range(3) for c in tile.cells(grid, tile.numbers(f.cells))],
        ),
    )


def unpaired_scene(a: Layout, b: Layout, reason: str) -> Scene:
    """Two layouts whose elements do not pair up, linked by thread."""
    titles = tuple(
        which if layout.name == "A" else f"{which}: {layout.name}"
        for which, layout in (("First", a), ("Second", b))
    )
    first, second, legend, data = _sides(a, b, Link("thread", "thread", faint=True), titles)
    return Scene(
        summary=f"{times(a.shape)} and {times(b.shape)} cannot be compared element by element",
        caption="Hover a cell to see what its threads hold on the other side.",
        grids=(first, second),
        data=data,
        legend=tuple(legend),
        notes=(Note("warning", reason),),
    )

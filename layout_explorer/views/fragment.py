"""A fragment as two linked grids: who holds this element, and what does this thread hold?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import one_of, whole_number
from layout_explorer.core.arrays import Ints, coordinates_of
from layout_explorer.core.finding import Coordinates, Finding, LayoutError
from layout_explorer.core.formulas.formula import coordinate_names
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.wording import cell, count, listing, named, span, times
from layout_explorer.scene import palette
from layout_explorer.scene.cells import cells_of, highlighted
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
from layout_explorer.views.ctas import shares_scene
from layout_explorer.views.legends import (
    COLOURINGS,
    OWNER,
    colouring,
    fault_count,
    mark_legend,
    notes,
    warp_columns,
)
from layout_explorer.views.tile import Tile

TILE = 0
THREAD_VALUE = 1
_LINKS = (Link("element", "element"), Link("thread", "thread", faint=True))
_STRIP_ROWS = 16
_MOST_POINTED_TO = 4096


def fragment_scene(
    fragment: Fragment,
    *,
    colour_by: str = "thread",
    thread: int | None = None,
    warp: int | None = None,
    flip: bool = False,
    highlight: Sequence[Coordinates] = (),
    copy: int | None = None,
) -> Scene:
    """`thread` or `warp` is isolated, or one `copy` of a replicated tile is shown alone.

    `flip` puts threads across, as TileLang does.
    """
    one_of(colour_by, COLOURINGS, "colour_by")
    if fragment.table.by_cta:
        return shares_scene(fragment, highlight)
    table = placement_table(fragment)
    fill, legend = colouring(
        colour_by, fragment.threads, fragment.warp_size, fragment.num_values, fragment.ctas
    )
    drawn = table
    caption = _example(fragment)
    isolated = None
    if sum(choice is not None for choice in (thread, warp, copy)) > 1:
        raise LayoutError("Isolate a thread, a warp or a copy: one at a time.")
    if thread is not None or warp is not None:
        key, number = ("warp", warp) if thread is None else ("thread", thread)
        drawn, fill = _isolated(fragment, table, fill, key, number)
        table = table.take(np.flatnonzero(table[key] == number))
        isolated = table.take(slice(_MOST_POINTED_TO))
        if len(fill.palette) == 2:
            legend = [LegendItem(f"{key} {number}", (palette.code_of(fill.palette[0]),))]
        legend.append(LegendItem(f"not {key} {number}", (palette.code_of(palette.FADED),)))
    grids = (tile_grid(fragment, drawn, fill), thread_value_grid(fragment, drawn, fill, flip))
    if copy is not None:
        grids, caption = _one_copy(fragment, grids, copy)
    legend += mark_legend(grids, {Mark.REPLICA: "replicated", Mark.FAULT: "fault"})
    if any(finding.code in ("holes", "idle_threads", "unowned") for finding in fragment.findings):
        legend.append(LegendItem("empty", mark=Mark.EMPTY))
    names = (*coordinate_names(len(fragment.shape)), "thread", "warp", "lane", "slot")
    names += ("cta",) if fragment.ctas > 1 else ()
    scene = Scene(
        summary=summary(fragment),
        caption=caption,
        grids=grids,
        data=Table({name: table.columns[name] for name in ("element", *names)}),
        legend=tuple(legend),
        notes=notes(fragment.findings, lambda finding: _witness_cells(fragment, grids, finding)),
        focus=tuple(
            cell for n, grid in enumerate(grids) if isolated for cell in cells_of(n, grid, isolated)
        ),
    )
    chosen = Tile(fragment.shape).chosen(fragment.name, highlight)
    return highlighted(scene, _element_cells(fragment, grids, chosen))


def with_both_sides(scene: Scene, source: Fragment, target: Fragment, is_source: bool) -> Scene:
    """The scene of one side of a copy, with the tile of the other beside it."""
    titles = ("Source: who reads this element?", "Destination: who writes this element?")
    other = fragment_scene(target if is_source else source).grids[TILE]
    tile, held = scene.grids
    own = replace(tile, title=titles[not is_source])
    order = (0, 2) if is_source else (2, 0)
    grids = (own, held, replace(other, title=titles[is_source]))
    return replace(scene, grids=grids, arrangement=(order, (1,)))


def summary(fragment: Fragment) -> str:
    threads = fragment.threads
    which = f" ({span(threads[0], threads[-1])})" if threads.start else ""
    copies = int(fragment.table.copies.max())
    most = "up to " if copies != fragment.table.copies.min() else ""
    replicas = f", {most}{copies} replicas" if copies > 1 else ""
    ctas = f"{fragment.ctas} CTAs × " if fragment.ctas > 1 else ""
    return (
        f"{fragment.name} ({times(fragment.shape)}): {count(fragment.size, 'element')}, {ctas}"
        f"{count(len(threads) // fragment.ctas, 'thread')}{which} × "
        f"{count(fragment.num_values, 'value')}{replicas}, {fault_count(fragment.findings)}"
    )


def _example(fragment: Fragment) -> str:
    rows = fragment.placements
    if not len(rows.element):
        return ""
    n = min(len(rows.element) - 1, len(rows.element) // 2 + 13)
    rows = rows.of_element(int(rows.element[n]))
    element = cell(fragment.name, coordinates_of(rows.element[0], fragment.shape))
    if len(rows.thread) > 1:
        return f"T is a thread: {element} has a copy on threads {listing(rows.thread.tolist(), 4)}."
    thread = rows.thread[0]
    slot = rows.slot[0]
    text = f"T{thread} V{slot} says that thread {thread} holds {element} in slot {slot}."
    if fragment.ctas > 1:
        text += " That is thread {1} of CTA {0}.".format(*divmod(thread, fragment.table.cta_size))
    return text


def placement_table(fragment: Fragment) -> Table:
    columns = {
        **fragment.placements._asdict(),
        **warp_columns(fragment.warp_size),
        **Tile(fragment.shape).columns,
    }
    if fragment.ctas > 1:
        columns["cta"] = Derived.digit("thread", fragment.table.cta_size)
        columns["in_cta"] = Derived.digit("thread", 1, fragment.table.cta_size)
    if fragment.table.copies.max() > 1:
        columns["copies"] = fragment.table.copies.take(fragment.placements.element, mode="clip")
        elements, threads = fragment.placements.element, fragment.placements.thread
        first, stop = (np.searchsorted(elements, elements, side) for side in ("left", "right"))
        columns |= {"first_owner": threads[first], "last_owner": threads[stop - 1]}
    return Table(columns)


def _owner_line(table: Table) -> str:
    cta = " · thread {in_cta} of CTA {cta}" if "cta" in table.columns else ""
    return OWNER + " · slot {slot}" + cta


def _replicas_line(table: Table) -> str:
    if "copies" not in table.columns:
        return "not replicated"
    return "replicas: {copies}, the first on thread {first_owner} and the last on {last_owner}"


def tile_grid(fragment: Fragment, table: Table, fill: Fill) -> Grid:
    tile = Tile(fragment.shape)
    single = fragment.table.copies.max() <= 1
    marked = {Mark.REPLICA: fragment.table.copies > 1, Mark.FAULT: _faulty_elements(fragment)}
    first_warp, last_warp = (fragment.threads[end] // fragment.warp_size for end in (0, -1))
    # A replicated element has no single warp to draw a boundary round.
    boundary = "warp" if single and first_warp < last_warp else ""
    return Grid(
        "Who holds this element?",
        table,
        *tile.axes,
        fill=fill,
        label=Label("T{thread}", "V{slot}"),
        tooltip=Tooltip(
            tile.template(fragment.name),
            _owner_line(table),
            _replicas_line(table),
            "no thread holds this element",
        ),
        links=_LINKS,
        marks=tile.marks(marked),
        boundary="cta" if fragment.ctas > 1 else boundary,
    )


def thread_value_grid(fragment: Fragment, table: Table, fill: Fill, flip: bool) -> Grid:
    tile = Tile(fragment.shape)
    block = fragment.threads
    unit = fragment.table.cta_size if fragment.ctas > 1 else fragment.warp_size
    threads = Axis("thread", len(block), "thread", block.start, prefix="T", heavy_every=unit)
    slots = Axis("slot", fragment.num_values, "slot", prefix="V")
    marks = None
    if not fragment.ok:
        faulty = (fragment.table.occupancy > 1) | (fragment.tv >= fragment.size)
        marks = (faulty.T if flip else faulty).astype(np.uint8, order="C") * np.uint8(Mark.FAULT)
    return Grid(
        "What does this thread hold?",
        table,
        *((slots, threads) if flip else (threads, slots)),
        fill=fill,
        label=Label(tile.short_template),
        tooltip=Tooltip(
            _owner_line(table),
            tile.template(fragment.name),
            _replicas_line(table),
            "empty slot",
        ),
        links=_LINKS,
        marks=marks,
        strips=_strips(len(block), fragment.num_values),
    )


def _faulty_elements(fragment: Fragment) -> Ints:
    if fragment.ok:
        return np.zeros(0, int)
    element, position = fragment.table.held
    colliding = element[fragment.table.occupancy.ravel()[position] > 1]
    stray = fragment.placements.element[~fragment.table.in_table]
    return np.concatenate([colliding, stray, np.flatnonzero(fragment.table.copies == 0)])


def _isolated(
    fragment: Fragment, table: Table, fill: Fill, key: str, number: int | None
) -> tuple[Table, Fill]:
    unit = fragment.warp_size if key == "warp" else 1
    first = fragment.threads[0] // unit
    last = fragment.threads[-1] // unit
    if not first <= whole_number(number, key, least=-limits.MAX_ID) <= last:
        message = f"{fragment.name} has no {key} {number}; it has {span(first, last)}."
        raise LayoutError(message, argument=key)
    chosen = table[key] == number
    if fill.key in (key, "warp"):  # one colour in all, and its own might be grey
        fill = Fill(fill.key, palette.ORANGE[None])
    colour = np.where(chosen, table[fill.key] % len(fill.palette), len(fill.palette))
    # The chosen entries go first, since a cell takes its colour and label from its first.
    ordered = table.extended(colour=colour).take(np.argsort(~chosen, kind="stable"))
    return ordered, Fill("colour", np.vstack([fill.palette, palette.FADED]))


def copy_count(fragment: Fragment) -> int:
    """How many whole copies can be shown one by one: 1 unless every element has that many."""
    is_replicated = len(fragment.placements.element) > fragment.table.size
    if not is_replicated or not fragment.ok or fragment.table.by_cta:
        return 1
    copies = fragment.table.copies
    return int(copies[0]) if (copies == copies[0]).all() else 1


def _one_copy(
    fragment: Fragment, grids: tuple[Grid, Grid], copy: int
) -> tuple[tuple[Grid, Grid], str]:
    """The grids with only each element's nth owner, and only the threads that this leaves."""
    copies = copy_count(fragment)
    whole_number(copy, "copy", 0, copies - 1)
    tile, held = grids
    table = tile.table.take(slice(copy, None, copies))
    threads, place = np.unique(table["thread"], return_inverse=True)
    flipped = held.columns.key == "thread"
    axis = replace(held.columns if flipped else held.rows, size=len(threads), start=int(threads[0]))
    if threads[-1] - threads[0] >= len(threads):  # with gaps
        names = tuple(f"T{thread}" for thread in threads.tolist())
        axis = Axis("place", len(threads), "thread", names=names)
        table = table.extended(place=place)
    rows, columns = (held.rows, axis) if flipped else (axis, held.columns)
    strips = _strips(len(threads), fragment.num_values)
    held = replace(held, table=table, rows=rows, columns=columns, strips=strips)
    caption = (
        f"This is copy {copy} of {span(0, copies - 1)}, on {named('thread', threads.tolist(), 4)}. "
        "Each copy holds the whole tile."
    )
    return (replace(tile, table=table), held), caption


def _strips(threads: int, slots: int) -> int:
    strips = min(threads // _STRIP_ROWS, 8, 16 // slots)
    return strips if strips > 1 and threads % strips == 0 else 1


def _element_cells(fragment: Fragment, grids: Sequence[Grid], elements: Ints) -> Iterator[Cell]:
    if len(elements):
        yield from Tile(fragment.shape).cells(TILE, elements)
        held = grids[THREAD_VALUE]
        entries = held.table.take(np.flatnonzero(np.isin(held.table["element"], elements)))
        yield from cells_of(THREAD_VALUE, held, entries)


def _witness_cells(fragment: Fragment, grids: Sequence[Grid], finding: Finding) -> list[Cell]:
    elements = Tile(fragment.shape).numbers(finding.cells)
    slots = np.array([*finding.slots, *((thread, 0) for thread in finding.threads)], int)
    thread, slot = slots.reshape(-1, 2).T
    held: list[Cell] = []
    if "place" not in grids[THREAD_VALUE].table.columns:  # one copy's threads are not all there
        held = cells_of(THREAD_VALUE, grids[THREAD_VALUE], Table({"thread": thread, "slot": slot}))
    return list(dict.fromkeys([*_element_cells(fragment, grids, elements), *held]))[:1024]

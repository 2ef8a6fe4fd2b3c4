"""An instruction's operands, arranged as a matrix product beside its threads."""

import math
from dataclasses import replace

import numpy as np

from layout_explorer.catalog.entry import Instruction
from layout_explorer.core.arrays import Ints
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import count, times
from layout_explorer.scene import palette
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import Axis, Fill, Grid, Label, Link, Scene, Tooltip
from layout_explorer.scene.table import Derived, Table
from layout_explorer.views.fragment import fragment_scene, placement_table, tile_grid
from layout_explorer.views.legends import OWNER, colouring, mark_legend, notes, warp_columns
from layout_explorer.views.tensor_memory import tensor_memory_scene
from layout_explorer.views.tile import Tile

# Only the warp that computes an element feeds it, though others may hold copies.
_FEEDS = (Link("row_in_warp", "feeds_row"), Link("column_in_warp", "feeds_column"))
# For each operand: its axes, the keys that others light it by, and what it lights.
_ROLES = {
    "a": ("mk", {"a_row": "i"}, (Link("i", "c_row"),)),
    "b": ("kn", {"b_column": "j"}, (Link("j", "c_column"),)),
    "c": (
        "mn",
        {"c_row": "i", "c_column": "j"},
        (Link("i", "a_row"), Link("j", "b_column"), *_FEEDS),
    ),
}
# For each further operand: its title, its axes, and the operand that it is about.
_EXTRAS = {
    "metadata": ("Metadata, a nibble for each chunk", ("m", "chunk"), "a"),
    "scale_a": ("Scales of A", ("m", "block of k"), "a"),
    "scale_b": ("Scales of B", ("block of k", "n"), "b"),
}
# By the number of further operands, each of which stands beside its own.
_ARRANGEMENTS = (((0, 1), (2, 3)), ((2, 4), (1, 3, 0)), ((2, 4), (1, 5, 3, 0)))
_EXAMPLE_THREAD = 13


def instruction_scene(entry: Instruction) -> Scene:
    c = entry.c
    evidence = f"Layouts {entry.evidence}."
    if entry.tensor_memory:
        return _in_tensor_memory(entry, entry.tensor_memory, evidence)
    if entry.a is None:
        scene = fragment_scene(c.with_name("M"))
        return replace(scene, summary=entry.name, caption=evidence, notes=notes(entry.findings))
    fill, legend = colouring("thread", c.threads, c.warp_size)
    operands = {"b": entry.b, "a": entry.a, "c": c}
    grids = (
        _threads(entry, fill),
        *(_with_extras(entry, x, _operand(entry, x, held, fill)) for x, held in operands.items()),
    )
    extras = {name: getattr(entry, name) for name, _ in entry.extras}
    more = tuple(_extra(entry, name, fragment, fill) for name, fragment in extras.items())
    held = [fragment for fragment in (entry.a, entry.b, c, *extras.values()) if fragment]
    data = {
        name: np.concatenate([placement_table(fragment)[name] for fragment in held])
        for name in ("i", "j", "thread", "slot")
    }
    operand = np.repeat(np.arange(len(held)), [len(f.placements.element) for f in held])
    tiled = f", tiled to {times(entry.shape)}" if max(*entry.warps, *entry.repeats) > 1 else ""
    return Scene(
        summary=f"{entry.name}{tiled}: {count(len(c.threads), 'thread')}",
        caption=f"C[m, n] sums row m of A times column n of B. {evidence}",
        grids=grids + more,
        data=Table({"operand": operand, **data}, {"operand": [f.name for f in held]}),
        legend=(*legend, *mark_legend(grids, {Mark.REPLICA: "replicated"})),
        notes=notes(entry.findings),
        arrangement=_ARRANGEMENTS[len(more)],
        product=not more,
    )


def _in_tensor_memory(entry: Instruction, memory: MemoryLayout, evidence: str) -> Scene:
    if entry.ctas:
        scene = tensor_memory_scene(memory)
        summary = f"{entry.name}: {scene.summary}"
    else:
        scene = _registers_and_cells(entry)
        summary = entry.name
    caption = f"{scene.caption} {evidence}"
    return replace(scene, summary=summary, caption=caption, notes=notes(entry.findings))


def _registers_and_cells(entry: Instruction) -> Scene:
    scene = fragment_scene(entry.c.with_name("cell"))
    registers = [entry.register("c", slot) for slot in range(entry.c.num_values)]
    cells, held = (
        replace(grid, table=_with_registers(grid.table, registers)) for grid in scene.grids
    )
    place = "lane {i} · column {j}"
    owner = "thread {thread} · {register}"
    cells = replace(
        cells,
        title="Tensor memory: which register has this cell?",
        rows=replace(cells.rows, title="lane"),
        columns=replace(cells.columns, title="column"),
        tooltip=Tooltip(place, owner),
    )
    held = replace(held, title="Registers: (lane, column)", tooltip=Tooltip(owner, place))
    lane, column = entry.c.elements(_EXAMPLE_THREAD)[-1]
    caption = f"Thread {_EXAMPLE_THREAD}'s {registers[-1]} is lane {lane}, column {column}."
    return replace(scene, grids=(cells, held), caption=caption)


def _with_registers(table: Table, registers: list[str]) -> Table:
    return Table({**table.columns, "register": Derived.digit("slot")}, {"register": registers})


def _extra(entry: Instruction, name: str, fragment: Fragment, fill: Fill) -> Grid:
    """Metadata and scales light the part of their operand that they are about."""
    title, axes, _ = _EXTRAS[name]
    registers = [entry.register(name, slot) for slot in range(fragment.num_values)]
    table = _with_registers(placement_table(fragment), registers)
    grid = tile_grid(fragment, table.extended(**{name: Derived.digit("element")}), fill)
    return replace(
        grid,
        title=title,
        rows=replace(grid.rows, title=axes[0]),
        columns=replace(grid.columns, title=axes[1]),
        tooltip=grid.tooltip._replace(line=OWNER + " · {register}"),
        links=(Link(name, name), Link("thread", "thread", faint=True)),
    )


def _with_extras(entry: Instruction, which: str, grid: Grid) -> Grid:
    """Each element of A or B with the number of its nibble or its scale."""
    for name, _ in entry.extras:
        if _EXTRAS[name][2] == which:
            rows, columns = getattr(entry, name).shape
            down = grid.table["i"] * rows // grid.rows.size
            across = grid.table["j"] * columns // grid.columns.size
            table = grid.table.extended(**{name: down * columns + across})
            grid = replace(grid, table=table, links=(*grid.links, Link(name, name)))
    return grid


def _operand(entry: Instruction, which: str, fragment: Fragment | None, fill: Fill) -> Grid:
    axes, keys, links = _ROLES[which]
    title = f"{which.upper()} ({entry.types['abc'.index(which)]})"
    if which == "a" and entry.metadata:
        title += ", the kept half"
    if fragment is None:
        tile = Tile((entry.shape[2], entry.shape[1]))
        table = Table({"element": np.arange(np.prod(tile.shape)), **tile.columns})
        tooltip = Tooltip(tile.template("B"), "in shared memory: no thread holds it")
        grey = Fill("element", palette.lightened(palette.GREY, [0.4]))
        grid = Grid(f"{title}, in shared memory", table, *tile.axes, grey, None, tooltip)
    else:
        registers = [entry.register(which, slot) for slot in range(fragment.num_values)]
        grid = tile_grid(fragment, _with_registers(placement_table(fragment), registers), fill)
        if which == "c":
            table = grid.table
            keys_in_warp = {
                name: _in_warp(entry, table[axis], table["thread"])
                for name, axis in (("row_in_warp", "i"), ("column_in_warp", "j"))
            }
            grid = replace(grid, table=table.extended(**keys_in_warp))
        roomy = entry.shape[1] + entry.shape[2] <= 16
        grid = replace(
            grid,
            title=title,
            label=Label("T{thread}", "V{slot}" if roomy else ""),
            tooltip=grid.tooltip._replace(line=OWNER + " · slot {slot} · {register}"),
        )
        links = (*links, Link("thread", "thread", faint=True))
    return replace(
        grid,
        table=grid.table.extended(**{key: Derived.digit(axis) for key, axis in keys.items()}),
        rows=replace(grid.rows, title=axes[0]),
        columns=replace(grid.columns, title=axes[1]),
        links=links,
    )


def _in_warp(entry: Instruction, line: Ints, thread: Ints) -> Ints:
    """A key for a row or column within one instruction's threads."""
    return line * math.prod(entry.warps) + thread // entry.unit_threads


def _threads(entry: Instruction, fill: Fill) -> Grid:
    """Each thread, with an entry for each row of A and column of B that it feeds."""
    total = len(entry.c.threads)
    parts = [np.stack([np.arange(total), np.full(total, -1), np.full(total, -1)])]
    for fragment, axis in ((entry.a, 0), (entry.b, 1)):
        if fragment:
            line = np.unravel_index(fragment.placements.element, fragment.shape)[axis]
            pairs = np.unique(line * total + fragment.placements.thread)
            part = np.full((3, len(pairs)), -1)
            part[0] = pairs % total
            part[1 + axis] = _in_warp(entry, pairs // total, part[0])
            parts.append(part)
    thread, row, column = np.hstack(parts)
    width = 4 if total <= 32 else 8 if total <= 64 else 16
    place = {"line": Derived.digit("thread", width), "place": Derived.digit("thread", 1, width)}
    columns = {"thread": thread, "feeds_row": row, "feeds_column": column}
    return Grid(
        "Threads",
        Table({**columns, **place, **warp_columns(entry.warp_size)}),
        Axis("line", total // width, step=width),
        Axis("place", width, prefix="+"),
        fill,
        Label("T{thread}", crowds=False),
        Tooltip(OWNER),
        links=(Link("thread", "thread"),),
    )

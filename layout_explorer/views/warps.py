"""Threads of a block, one row for each warp: their indices, their leaders, and a checked table."""

from dataclasses import replace

import numpy as np

from layout_explorer.analysis.warps.election import Election
from layout_explorer.analysis.warps.indices import INDEX_COLUMNS, Block, WarpTable, warp_table
from layout_explorer.analysis.warps.validation import Validation
from layout_explorer.core.arrays import Flags
from layout_explorer.core.finding import Finding
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import count, listing, span
from layout_explorer.scene import palette
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import (
    Axis,
    Cell,
    Fill,
    Grid,
    Label,
    LegendItem,
    Link,
    Marks,
    Scene,
    TextTable,
    Tooltip,
)
from layout_explorer.scene.table import Derived, Table
from layout_explorer.views.legends import fault_count, mark_legend, notes, swatches, warp_columns

_PALE_UNLESS_LEADER = palette.lightened(palette.HUES, [0.45, 0])
_RIGHT_AND_WRONG = palette.lightened(np.array([palette.BLUE, palette.PINK]), [0.4])
_THREAD = "thread {thread} · threadIdx ({x}, {y}, {z})"
_INDICES = "lane {lane} · warp {warp} · synced warp {warp} · warp group {warp_group_idx}"


def _threads(block: Block, warp_size: int) -> Table:
    return Table(
        {
            "thread": np.arange(block.size),
            "x": Derived.digit("thread", 1, block.x),
            "y": Derived.digit("thread", block.x, block.y),
            "z": Derived.digit("thread", block.x * block.y),
            **warp_columns(warp_size),
        }
    )


def _marks(size: int, warp_size: int, marked: dict[Mark, Flags]) -> Marks:
    marks = np.full((-(-size // warp_size), warp_size), Mark.VOID, np.uint8)
    marks.flat[:size] = sum(flags * int(mark) for mark, flags in marked.items())
    return marks


def _by_warp(
    title: str, table: Table, warp_size: int, tooltip: Tooltip, marked: dict[Mark, Flags]
) -> Grid:
    marks = _marks(len(table), warp_size, marked)
    return Grid(
        title,
        table,
        Axis("warp", len(marks), "warp"),
        Axis("lane", warp_size, "lane"),
        Fill("warp", palette.HUES),
        Label("{thread}"),
        tooltip,
        links=(Link("thread", "thread"),),
        marks=marks if marks.any() else None,
    )


def _cells(finding: Finding, grids: range, warp_size: int) -> list[Cell]:
    return [Cell(grid, *divmod(t, warp_size)) for grid in grids for t in finding.threads]


def warp_table_scene(indices: WarpTable) -> Scene:
    block = indices.block
    size = indices.warp_size
    columns = {name: getattr(indices, name) for name in INDEX_COLUMNS}
    table = _threads(block, size).extended(**columns)
    grid = _by_warp("Threads of the block", table, size, Tooltip(_THREAD, _INDICES), {})
    grid = replace(grid, rows=replace(grid.rows, heavy_every=indices.warps_per_group))
    warps = grid.rows.size
    groups = int(indices.warp_group_idx[-1]) + 1
    rows = []
    for warp in range(warps):
        first = warp * size
        last = min((warp + 1) * size, block.size) - 1
        values = [str(column[first]) for column in columns.values()]
        rows.append((span(first, last), span(0, last - first), *values[1:]))
    header = ("threads", "lane", "warp", "synced warp", "warp group")
    return Scene(
        summary=f"Block {block}: {count(block.size, 'thread')}, {count(warps, 'warp')} of {size} "
        f"lanes, {count(groups, 'warp group')}",
        caption="Each cell is a thread. Heavy lines part the warp groups.",
        grids=(grid,),
        data=Table({name: table[name] for name in ("thread", "x", "y", "z", *columns)}),
        legend=tuple(swatches("warp", range(warps), palette.HUES)),
        notes=notes(indices.findings, lambda finding: _cells(finding, range(1), size)),
        tables=(TextTable("Indices", header, tuple(rows)),),
    )


def election_scene(election: Election, *, warps_per_group: int = NVIDIA.warps_per_group) -> Scene:
    """Intended and actual leaders side by side, above the block's threads."""
    size = election.warp_size
    groups = election.groups
    below = warp_table_scene(warp_table(election.block, size, warps_per_group))
    thread = np.arange(election.block.size)
    group = thread // (election.thread_extent or len(thread))
    intended = np.isin(thread, election.intended)
    elected = np.isin(thread, election.elected)
    leaders = np.array([len(members.leaders) for members in groups])[group]
    columns = {"intended": intended.astype(int), "elected": elected.astype(int), "group": group}
    answers = {
        "intended": ("no", "yes"),
        "elected": ("no" if election.defined else "unknown", "yes"),
    }
    table = Table({**below.grids[0].table.columns, **columns}, answers)
    footer = "group {group} · intended leader: {intended} · elected: {elected}"

    def leader_grid(title: str, marked: dict[Mark, Flags]) -> Grid:
        grid = _by_warp(title, table, size, Tooltip(_THREAD, _INDICES, footer), marked)
        links = (*grid.links, Link("group", "group", faint=True))
        shaded = table.extended(shade=2 * group + marked[Mark.STAR])
        return replace(
            grid, table=shaded, fill=Fill("shade", _PALE_UNLESS_LEADER), label=None, links=links
        )

    # A leader that goes missing is marked where it should have been.
    wrong = np.where(leaders > 1, elected & ~intended, intended & (leaders == 0)) & election.defined
    actual = leader_grid("Actual leaders", {Mark.STAR: elected, Mark.FAULT: wrong})
    if not election.defined:
        actual = replace(
            actual, title="Actual leaders: undefined", fill=Fill("group", palette.FADED[None])
        )
    block_grid = replace(
        below.grids[0], fill=Fill("warp", palette.lightened(palette.GREY, [0.3, 0.6]))
    )
    grids = (leader_grid("Intended leaders", {Mark.STAR: intended}), actual, block_grid)
    meanings = {Mark.STAR: "leader", Mark.FAULT: "extra or missing leader"}
    evidence = "as measured on an H100" if election.lowering == "current" else "from its source"
    caption = "Each group of threads should get one leader."
    if election.defined:
        caption += f" The rule is the {election.lowering} lowering's, {evidence}."
    return Scene(
        summary=f"shuffle_elect({election.thread_extent}) in block {election.block}: "
        f"{count(len(election.intended), 'leader')} intended, "
        + (f"{len(election.elected)} elected" if election.defined else "no defined result"),
        caption=caption,
        grids=grids,
        data=below.data.extended(**columns),
        legend=(
            *swatches("group", range(len(groups)), palette.HUES),
            *mark_legend(grids, meanings),
        ),
        notes=(
            *notes(election.findings, lambda finding: _cells(finding, range(3), size)),
            *(note._replace(cells=()) for note in below.notes),
        ),
        tables=(_group_table(election), *below.tables),
        arrangement=((0, 1), (2,)),
    )


def _group_table(election: Election) -> TextTable:
    groups = election.groups
    defined = election.defined
    rows = tuple(
        (
            str(number),
            span(group.threads[0], group.threads[-1]),
            str(group.threads[0]),
            listing(group.leaders) if defined else "?",
            group.verdict if defined else "undefined",
        )
        for number, group in enumerate(groups)
    )
    faulty = tuple(n for n, group in enumerate(groups) if defined and group.verdict != "one")
    return TextTable("Groups", ("group", "threads", "intended", "elected", "verdict"), rows, faulty)


def validation_scene(validation: Validation) -> Scene:
    size = validation.warp_size
    threads = _threads(validation.block, validation.warp_size)
    grids = []
    data = Table({"thread": threads["thread"]})
    for kind, given in validation.given.items():
        expected = validation.expected[kind]
        grid = _by_warp(
            f"Your {kind}",
            threads.extended(given=given, expected=expected, wrong=(given != expected).astype(int)),
            size,
            Tooltip(_THREAD, "yours: {given} · expected: {expected}"),
            {Mark.FAULT: given != expected},
        )
        grids.append(replace(grid, label=Label("{given}"), fill=Fill("wrong", _RIGHT_AND_WRONG)))
        data = data.extended(**{kind: given, f"expected_{kind}": expected})
    wrong = len(validation.mismatches)
    verdict = f"{wrong:,} of {count(len(threads), 'thread')} wrong" if wrong else fault_count(())
    if not validation.complete:
        verdict += f" in {listing(list(validation.given))}, but part of the table was not checked"
    return Scene(
        summary=f"Your table for block {validation.block}: {verdict}",
        caption="Each cell is a thread, with the value that you gave.",
        grids=tuple(grids),
        data=data,
        legend=(
            LegendItem("as expected", (palette.code_of(_RIGHT_AND_WRONG[0]),)),
            *mark_legend(grids, {Mark.FAULT: "wrong"}),
        ),
        notes=notes(validation.findings, lambda f: _cells(f, range(len(grids)), size)),
        arrangement=tuple((number,) for number in range(len(grids))),
    )

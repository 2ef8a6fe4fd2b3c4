"""A TMA box or a descriptor's operand, beside the rows of shared memory that it lies in."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from layout_explorer.analysis.tma.box import TmaBox
from layout_explorer.analysis.tma.constraints import LONGEST_SIDE
from layout_explorer.analysis.tma.descriptors import KINDS, Descriptor, descriptor
from layout_explorer.analysis.tma.modes import CHUNK_BYTES, ROW_BYTES
from layout_explorer.core.arrays import Ints, coordinates_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import cell, count, times
from layout_explorer.scene import palette
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import Fill, Grid, LegendItem, Scene, TextTable, Tooltip
from layout_explorer.scene.table import Table
from layout_explorer.views.legends import fault_count, mark_legend, notes, swatches
from layout_explorer.views.memory import address_grid, offset_grid, offset_table
from layout_explorer.views.tile import Tile

_CHUNKS = ROW_BYTES // CHUNK_BYTES
_FILL = Fill("colour", np.vstack([palette.HUES, palette.FADED]))
_HEADER = ("for", "swizzle", "LBO", "SBO", "value")


def _grids(layout: MemoryLayout, colour: Ints, title: str, first: int) -> tuple[Grid, Grid]:
    """`first` is the byte address of offset 0."""
    bits = layout.element_bits or 8
    byte = first + layout.offsets.ravel() * bits // 8
    table = offset_table(layout).extended(colour=colour.ravel(), byte=byte)
    tile = offset_grid(layout, table, _FILL)
    memory = address_grid(layout, table, _FILL, 8 * ROW_BYTES // bits)
    lines = range(memory.rows.start, memory.rows.start + memory.rows.size)
    ticks = tuple(str(first + line * ROW_BYTES) for line in lines)
    name = Tile(layout.shape).template(layout.name)
    return (
        replace(tile, title=title, tooltip=Tooltip(name, "offset {offset} · byte {byte}")),
        replace(
            memory,
            title=f"Shared memory, {ROW_BYTES} bytes to a row",
            rows=replace(memory.rows, title="byte", names=ticks),
            columns=replace(memory.columns, title="element", heavy_every=8 * CHUNK_BYTES // bits),
            tooltip=Tooltip("byte {byte}", name, empty="unused"),
        ),
    )


def _chunk_legend(colour: Ints, of: str) -> list[LegendItem]:
    used = range(int(colour[colour < _CHUNKS].max(initial=0)) + 1)
    return [*swatches("16-byte chunk", used, palette.HUES), LegendItem(f"(of {of})")]


def _data(grid: Grid, layout: MemoryLayout) -> Table:
    names = ("element", *Tile(layout.shape).names, "offset", "byte")
    return Table({name: grid.table.columns[name] for name in names})


def tma_scene(result: TmaBox) -> Scene:
    request = result.request
    summary = f"A {times(request.box)} box with {request.mode.title}"
    if not result.ok:
        return _illegal_scene(result, summary)
    layout = result.layout
    inner = request.box[-1]
    chunk = np.arange(inner) * int(request.inner_bytes) // inner // CHUNK_BYTES % _CHUNKS
    colour = np.where(result.in_bounds, chunk, _CHUNKS)
    grids = _grids(layout, colour, "The box", request.shared_address)
    legend = _chunk_legend(colour, "its row of the box")
    if not result.in_bounds.all():
        legend.append(LegendItem("outside the tensor", (palette.code_of(palette.FADED),)))
    element = min(layout.size - 1, inner + 1)
    rows = tuple(_descriptor_rows(result))
    return Scene(
        summary=f"{summary}: {count(request.shared_bytes, 'byte')} of shared memory, no faults",
        caption=f"{cell('box', coordinates_of(element, layout.shape))} lands at byte "
        f"{grids[0].table['byte'][element]}. {result.evidence}",
        grids=grids,
        data=_data(grids[0], layout),
        legend=tuple(legend),
        notes=notes(result.findings),
        tables=(TextTable("Its descriptors", _HEADER, rows),) if rows else (),
    )


def _illegal_scene(result: TmaBox, summary: str) -> Scene:
    """The part of the box that is past a limit is marked."""
    request = result.request
    tile = Tile(request.box)
    points = np.indices(request.box).reshape(len(request.box), -1)
    beyond = (points >= LONGEST_SIDE).any(axis=0)
    usable = request.inner_bytes // CHUNK_BYTES * CHUNK_BYTES
    usable = min(usable, request.mode.width or usable)
    beyond |= points[-1] * request.inner_bytes >= usable * request.box[-1]
    table = Table({"element": np.arange(len(beyond)), **tile.columns})
    grey = Fill("element", palette.lightened(palette.GREY, [0.4]))
    marks = tile.marks({Mark.FAULT: beyond})
    grid = Grid("The box", table, *tile.axes, grey, None, Tooltip(tile.template("box")), (), marks)
    return Scene(
        summary=f"{summary} is illegal: {fault_count(result.findings)}",
        caption="It lands nowhere: the driver refuses its tensor map, or the copy faults.",
        grids=(grid,),
        data=Table({name: table.columns[name] for name in ("element", *tile.names)}),
        legend=tuple(mark_legend([grid], {Mark.FAULT: "past the limit"})),
        notes=notes(result.findings),
    )


def _descriptor_rows(result: TmaBox) -> Iterator[tuple[str, ...]]:
    for k_axis, which in ((1, "inner"), (0, "outer")):
        for kind in KINDS:
            with suppress(LayoutError):
                found = descriptor(result, None, kind, k_axis=k_axis)
                if found.ok:
                    yield _row(f"{kind}, if the {which} side is K", found)


def _row(purpose: str, found: Descriptor) -> tuple[str, ...]:
    return purpose, found.swizzle, _lbo(found), f"{found.sbo:,}", f"{found.value:#018x}"


def _lbo(found: Descriptor) -> str:
    return "unused" if found.major == "K" and found.mode.width else f"{found.lbo:,}"


def _strides_sentence(found: Descriptor) -> str:
    if found.major == "K":
        along_k = "" if found.mode.width else ", and LBO to the next 16 bytes of K"
        return f"SBO steps to the next 8 rows of M or N{along_k}."
    if not found.mode.width:
        return "SBO steps to the next 16 bytes of M or N, and LBO to the next 8 of K."
    depth = 8 if found.mode.is_on_hopper else 4
    width = found.mode.width
    return f"LBO steps to the next {width} bytes of M or N, and SBO to the next {depth} of K."


def descriptor_scene(found: Descriptor) -> Scene:
    layout = found.layout
    along = np.indices(layout.shape)[1 if found.major == "K" else 0]
    colour = along * found.element_bytes // CHUNK_BYTES % _CHUNKS
    first = found.start // ROW_BYTES * ROW_BYTES
    tile, memory = _grids(layout, colour, "One instruction's operand", first)
    tile = replace(
        tile, rows=replace(tile.rows, title="m or n"), columns=replace(tile.columns, title="k")
    )
    depth = layout.shape[1]
    steps = tuple(
        (f"{n * depth} to {(n + 1) * depth - 1}", f"{value:#018x}")
        for n, value in enumerate(found.steps)
    )
    return Scene(
        summary=f"{found.kind} descriptor {found.value:#018x}: start {found.start:,}, LBO "
        f"{_lbo(found)}, SBO {found.sbo:,}, {found.mode.title}, {fault_count(found.findings)}",
        caption=f"It is drawn {found.major}-major. {_strides_sentence(found)} {found.evidence}",
        grids=(tile, memory),
        data=_data(tile, layout),
        legend=(
            *_chunk_legend(colour, "the contiguous side"),
            *mark_legend((tile, memory), {Mark.FAULT: "fault"}),
        ),
        notes=notes(found.findings),
        tables=(TextTable("Each step along K", ("k", "value"), steps),) if len(steps) > 1 else (),
    )

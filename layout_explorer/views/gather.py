"""A block gather: the source, the offsets and the destination by block, and one register."""

import numpy as np

from layout_explorer.analysis.gather import BLOCK_BYTES, BLOCKS_PER_REGISTER, EVIDENCE, Gather
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.arrays import Ints
from layout_explorer.core.wording import count, times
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
    Scene,
    Tooltip,
)
from layout_explorer.scene.table import Derived, Table
from layout_explorer.views.legends import fault_count, mark_legend, notes

_HUES = palette.HUES[:-1]  # without grey, which here means unused
_COLOURS = np.vstack([_HUES, palette.lightened(_HUES, [0.45]), palette.FADED])
_FILL = Fill("colour", _COLOURS)
_LINKS = (Link("block", "block"), Link("place", "place"))
_OFFSETS = 1


def register_count(gather: Gather) -> int:
    rows, blocks = gather.offsets_needed
    return rows * -(-blocks // BLOCKS_PER_REGISTER)


def gather_scene(gather: Gather, *, step: int = 0) -> Scene:
    """`step` picks the 256-byte register to show, counting along each row in turn."""
    steps = register_count(gather)
    row, first = divmod(whole_number(step, "step", 0, steps - 1), steps // gather.offsets_needed[0])
    first *= BLOCKS_PER_REGISTER
    offsets = _offsets(gather, row, first)
    grids = (
        _source(gather),
        offsets,
        _destination(gather, offsets.table),
        _register(gather, row, first),
    )
    rows, columns = np.nonzero(gather.origin >= 0)
    element = gather.origin[rows, columns]
    size = gather.src.itemsize
    return Scene(
        summary=f"{times(gather.valid_shape)} {gather.src.dtype} from a source of "
        f"{times(gather.src.shape)}, in "
        f"{count(steps, 'register')}: {fault_count(gather.findings)}",
        caption=f"One offset fetches {BLOCK_BYTES} bytes, or {gather.block_elements} elements. "
        f"{EVIDENCE}",
        grids=grids,
        data=Table(
            {
                "row": rows,
                "column": columns,
                "source_element": element,
                "source_byte": element * size,
                "block_offset": element * size // BLOCK_BYTES * BLOCK_BYTES,
            }
        ),
        legend=(
            LegendItem("source block", tuple(map(palette.code_of, _HUES))),
            LegendItem("unused or undefined", (palette.code_of(palette.FADED),)),
            LegendItem("masked or unwritten", mark=Mark.EMPTY),
            *mark_legend(grids, {Mark.HIGHLIGHT: "in this register", Mark.FAULT: "fault"}),
        ),
        notes=notes(gather.findings, lambda finding: [Cell(_OFFSETS, *at) for at in finding.cells]),
        arrangement=((0,), (1, 2), (3,)) if offsets.columns.size <= 8 else ((0,), (1,), (2,), (3,)),
    )


def _colour(block: Ints) -> Ints:
    return np.where(block >= 0, block % (len(_COLOURS) - 1), len(_COLOURS) - 1)


def _source(gather: Gather) -> Grid:
    blocks = -(-gather.src.nbytes // BLOCK_BYTES)
    per = gather.block_elements
    width = gather.src.shape[-1] // per if gather.src.shape[-1] % per == 0 else BLOCKS_PER_REGISTER
    block = np.arange(blocks)
    read = np.isin(block * BLOCK_BYTES, gather.active_offsets)
    table = Table(
        {
            "block": block,
            "colour": _colour(np.where(read, block, -1)),
            "byte": block * BLOCK_BYTES,
            "first": block * per,
            "last": np.minimum((block + 1) * per, gather.src.size) - 1,
            "row": Derived.digit("block", width),
            "column": Derived.digit("block", 1, width),
        }
    )
    return Grid(
        "Source elements",
        table,
        Axis("row", -(-blocks // width), "byte", step=width * BLOCK_BYTES),
        Axis("column", width, step=BLOCK_BYTES, prefix="+"),
        _FILL,
        Label("{first}–{last}"),
        Tooltip("the block at byte {byte}", footer="elements {first} to {last}"),
        links=_LINKS[:1],
    )


def _offsets(gather: Gather, row: int, first: int) -> Grid:
    offsets = gather.offsets
    (rows, columns) = gather.active_offsets.shape
    active = np.zeros(offsets.shape, bool)
    active[:rows, :columns] = True
    good = active & gather.readable(offsets)
    place = np.arange(offsets.size)
    marks = (active & ~good).astype(np.uint8) * np.uint8(Mark.FAULT)
    marks[row : row + 1, first : min(first + BLOCKS_PER_REGISTER, columns)] |= np.uint8(
        Mark.HIGHLIGHT
    )
    block = np.where(good.ravel(), offsets.ravel() // BLOCK_BYTES, -1 - place)
    shown, text = np.unique(offsets.ravel(), return_inverse=True)  # as words: they may pass 2**31
    table = Table(
        {
            "place": place,
            "block": block,
            "colour": _colour(block),
            "offset": text,
            "active": active.ravel().astype(int),
            "row": Derived.digit("place", offsets.shape[1]),
            "column": Derived.digit("place", 1, offsets.shape[1]),
        },
        {"offset": list(map(str, shown.tolist())), "active": ("not used", "bytes into the source")},
    )
    axes = Axis("row", offsets.shape[0], "row"), Axis("column", offsets.shape[1], "block")
    tooltip = Tooltip("offsets[{row}, {column}] = {offset}", footer="{active}")
    return Grid("Offsets", table, *axes, _FILL, Label("{offset}"), tooltip, _LINKS, marks)


def _destination(gather: Gather, offsets: Table) -> Grid:
    table = offsets.take(np.flatnonzero(offsets["active"]))
    per = gather.block_elements
    start = table["column"] * per
    first = table["block"] * per
    last = first + np.minimum(per, gather.valid_shape[1] - start) - 1
    labels = [
        f"{a}–{b}" if a >= 0 else "?" for a, b in zip(first.tolist(), last.tolist(), strict=True)
    ]
    words, text = np.unique(labels, return_inverse=True)
    return Grid(
        "Destination",
        Table(
            {**table.columns, "start": start, "text": text}, {**table.words, "text": words.tolist()}
        ),
        Axis("row", gather.dst_shape[0], "row"),
        Axis("column", -(-gather.dst_shape[1] // per), "column", step=per),
        _FILL,
        Label("{text}"),
        Tooltip(
            "row {row}, from column {start}",
            footer="source elements {text}, from byte {offset}",
            empty="left unchanged",
        ),
        _LINKS,
    )


def _register(gather: Gather, row: int, first: int) -> Grid:
    per = gather.block_elements
    length = per * BLOCKS_PER_REGISTER
    origin = gather.origin[row, first * per : min(first * per + length, gather.valid_shape[1])]
    lane = np.arange(len(origin))
    place = row * gather.offsets.shape[1] + first + lane // per
    block = np.where(origin >= 0, origin // per, -1 - place)
    table = Table(
        {
            "lane": lane,
            "place": place,
            "block": block,
            "colour": _colour(block),
            "target": first * per + lane,
            "text": lane,
            "byte": lane,
            "row": Derived.digit("lane", BLOCK_BYTES),
            "column": Derived.digit("lane", 1, BLOCK_BYTES),
        },
        {
            "text": [str(element) if element >= 0 else "?" for element in origin.tolist()],
            "byte": [
                str(element * gather.src.itemsize) if element >= 0 else "?"
                for element in origin.tolist()
            ],
        },
    )
    return Grid(
        f"The register for row {row}, from column {first * per}: {len(lane)} of {length} active",
        table,
        Axis("row", length // BLOCK_BYTES, step=BLOCK_BYTES),
        Axis("column", BLOCK_BYTES, prefix="+", heavy_every=per),
        _FILL,
        Label("{text}"),
        Tooltip(
            "to column {target}",
            footer="source element {text}, at byte {byte}",
            empty="masked: not stored",
        ),
        _LINKS,
    )

"""Triton's tensor-memory encodings, as bases for each bit of the lane and of the place in it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np

from layout_explorer.core.arguments import one_of
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.formulas.digits import xor_span
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import (
    CELL_BITS,
    LANE_STEP,
    TENSOR,
    TENSOR_LANES,
    TensorCells,
)
from layout_explorer.core.layouts.tables import MemoryTable
from layout_explorer.core.wording import times
from layout_explorer.notations.found import Build, Hints, with_remarks
from layout_explorer.notations.triton import clusters
from layout_explorer.notations.triton.clusters import Vectors
from layout_explorer.notations.triton.syntax import Encoding, read_encoding

MATRIX, SCALES = KINDS = ("tensor_memory_encoding", "tensor_memory_scales_encoding")
_LANE_BITS = TENSOR_LANES.bit_length() - 1
_QUARTER_BITS = _LANE_BITS - 2  # the lanes that one warp reaches
_UNUSED = [0, 0]
_NO_TYPE = Finding(
    "element_size",
    "warning",
    "The encoding does not say how wide an element is, so 32 bits are assumed.",
    "Paste the type too, or give element_bytes: narrower elements share a column.",
)


class _Bases(NamedTuple):
    """A zero basis is unused space; but with `copied`, the top two lane bits are copies."""

    lanes: Vectors
    places: Vectors
    copied: bool = False


def _down(first: int, stop: int) -> Vectors:
    return [[1 << bit, 0] for bit in range(first.bit_length() - 1, stop.bit_length() - 1)]


def _across(first: int, stop: int) -> Vectors:
    return [basis[::-1] for basis in _down(first, stop)]


def _matrix(encoding: Encoding, rows: int, columns: int) -> _Bases:
    height = encoding.number("blockM", (64, 128))
    width = min(encoding.power("blockN"), columns)
    if rows < height:
        raise LayoutError(f"blockM is {height}, but a CTA has only {rows} rows of the tensor.")
    repeats = _down(height, rows) + _across(width, columns)
    if height == TENSOR_LANES:
        lanes = _down(1, height)
    elif encoding.flag("twoCTAs"):  # the right half of a block lies under the left
        width //= 2
        lanes = [*_down(1, height), [0, width]]
    else:  # each warp has 16 rows, and the next block fills its other 16 lanes
        lanes = [*_down(1, 16), repeats.pop(0) if repeats else _UNUSED, *_down(16, height)]
    stride = encoding.power("colStride") * (2 if encoding.flag("fp4Padded") else 1)
    return _Bases(lanes, [_UNUSED] * (stride.bit_length() - 1) + _across(1, width) + repeats)


def _scales(encoding: Encoding, rows: int, columns: int) -> _Bases:
    """A cell has four scales of one row, and every warp has a copy."""
    order = encoding.fields.get("blockRepOrder", "mnThenK")
    one_of(order, ("mnThenK", "kThenMn"), "blockRepOrder")
    block = _across(1, 4) + _down(32, min(max(rows, 64), TENSOR_LANES))
    repeats = [_down(TENSOR_LANES, rows), _across(4, columns)]
    first, second = repeats if order == "mnThenK" else reversed(repeats)

    def within(bases: Vectors) -> Vectors:
        return [[row % rows, column % columns] for row, column in bases]

    return _Bases(within(_down(1, 32)), within(block + first + second), copied=True)


def prepare(encoding: Encoding, shape: Sequence[int], hints: Hints) -> Build:
    if len(shape) != 2:
        raise LayoutError(f"Tensor memory holds a matrix, but the shape is {times(shape)}.")
    share, blocks = clusters.divided(clusters.cta_steps(encoding, 2), shape)
    if encoding.kind == SCALES:
        return _prepared(_scales(encoding, *share), blocks, shape, hints.element_bytes or 1)
    return _prepared(_matrix(encoding, *share), blocks, shape, hints.element_bytes)


def of_bases(
    lanes: Vectors, places: Vectors, blocks: Vectors, shape: Sequence[int], hints: Hints
) -> Build:
    """From a printed LinearLayout."""
    clusters.check_count(len(blocks))
    if len(shape) != 2 or len(lanes) != _LANE_BITS or not clusters.steps_of(blocks, shape):
        raise LayoutError("This is not a matrix over tensor memory's 128 lanes.")
    if any(map(any, lanes[_QUARTER_BITS:])):
        return _prepared(_Bases(lanes, places), blocks, shape, hints.element_bytes)
    scales = _Bases(lanes[:_QUARTER_BITS], places, copied=True)
    return _prepared(scales, blocks, shape, hints.element_bytes or 1)


def _prepared(bases: _Bases, blocks: Vectors, shape: Sequence[int], size: int | None) -> Build:
    bits = 8 * size if size else CELL_BITS
    copies = tuple(range(0, TENSOR_LANES, 1 << _QUARTER_BITS)) if bases.copied else (0,)
    cells = TensorCells.holding(bits, copies)
    if 2 ** len(bases.places) > cells.lane_stride:
        raise LayoutError(f"A tensor-memory address has room for {LANE_STEP:,} columns only.")
    divided = clusters.steps_of(blocks, shape)
    assert divided is not None
    share, _ = divided
    strides = [cells.lane_stride << bit for bit in range(len(bases.lanes))]
    strides += [1 << bit for bit in range(len(bases.places))]
    used = [pair for pair in zip(bases.lanes + bases.places, strides, strict=True) if any(pair[0])]
    numbers = [row * share[1] + column for (row, column), _ in used]
    if sorted(numbers) != [1 << bit for bit in range(math.prod(share).bit_length() - 1)]:
        raise LayoutError(f"The bases do not place each element of {times(share)} once.")

    def build() -> MemoryLayout:
        own = xor_span([stride for _, stride in used])[np.argsort(xor_span(numbers))]
        offsets, cluster = clusters.spread(own.reshape(share), blocks, shape)
        return MemoryLayout.of(
            MemoryTable(offsets, bits, space=TENSOR, cluster=cluster, cells=cells)
        )

    return build if size else with_remarks(build, _NO_TYPE)


def encoding_of(layout: MemoryLayout) -> str:
    cells = layout.table.cells
    assert cells is not None
    if len(layout.shape) == 2 and cells.per_cell <= 4:
        hints = Hints(element_bytes=4 // cells.per_cell)
        for text in _guesses(layout, cells):
            with suppress(LayoutError):
                if prepare(read_encoding(text), layout.shape, hints)() == layout:
                    return text
    raise LayoutError("It is not a matrix in blocks of 64 or 128 rows, nor a table of scales.")


def _guesses(layout: MemoryLayout, cells: TensorCells) -> Iterator[str]:
    blocks = clusters.blocks_of(layout.table.cluster, layout.offsets)
    share, steps = clusters.steps_of(blocks, layout.shape) or (layout.shape, [])
    split = [f"CGALayout = {steps}"] if steps else []
    if len(cells.lane_copies) > 1:
        for order in ([], ["blockRepOrder = kThenMn"]):
            yield f"#ttng.{SCALES}<{', '.join(split + order)}>"
        return
    widths = [1 << bit for bit in reversed(range(min(share[1], 512).bit_length()))]
    for height, pair, width, stride in product((128, 64), (False, True), widths, (1, 2, 4)):
        fields = [f"blockM = {height}, blockN = {width}, colStride = {stride}", *split]
        yield f"#ttng.{MATRIX}<{', '.join(fields + ['twoCTAs = true'] * pair)}>"

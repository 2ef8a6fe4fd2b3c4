"""CuTe's printouts that do not mean what they seem to, on Hopper and Blackwell.

In the atoms of TMA and tcgen05, a "thread" is a whole CTA. A stride of 65,536 steps to the next
lane of tensor memory, and a scale has a stride of 0 for the elements that share it.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import (
    CELL_BITS,
    TENSOR,
    TENSOR_COLUMNS,
    TENSOR_LANES,
    TensorCells,
)
from layout_explorer.core.target import NVIDIA
from layout_explorer.notations.cute.model import Printed, Strided, leaves

_MOST_CTAS = 16  # that one TMA copy can reach
_WIDEST_VECTOR = 64  # values that one thread's instruction can move: 256 bits of 4-bit ones
_FEWEST_ROWS = 32  # of a tcgen05 product
_WHERE = {
    "a": "A is read from shared or tensor memory",
    "b": "B is read from shared memory",
    "c": "C is in tensor memory",
}
_BULK_COPY = Finding(
    "by_cta",
    "note",
    'This is TMA, or another bulk copy: a "thread" of its printout is a CTA, and the data passes '
    "through no thread's registers.",
    "Its shared-memory layout, or lx.tma_box, shows where each element lands.",
)
_MULTICAST = Finding(
    "multicast",
    "note",
    "With multicast, each CTA of the cluster fetches the slice that is drawn for it, and receives "
    "the others' slices too.",
)
TENSOR_COPY = Finding(
    "tensor_memory",
    "note",
    "This is tcgen05.ld or tcgen05.st, between tensor memory and registers. The picture is of the "
    "registers. CuTe prints the other side as if each lane held all that its warp moves.",
)


def is_tcgen05(atom: Strided, rows: int) -> bool:
    return atom.sizes[0] <= 2 and rows >= _FEWEST_ROWS


def operand_by_cta(fragment: Fragment, operand: str) -> Fragment:
    message = (
        'This is an operand of tcgen05.mma: a "thread" of its printout is a CTA, and '
        f"{_WHERE[operand]}."
    )
    hint = "The accumulator's own layout has its lanes and columns." if operand == "c" else ""
    return _by_cta(fragment, Finding("by_cta", "note", message, hint))


def is_bulk(atom: Strided) -> bool:
    threads, values = atom.sizes
    return threads <= 2 and values > _WIDEST_VECTOR


def seems_bulk(tiled: Strided, tile_size: int) -> bool:
    """Without its atom: each of a few "threads" is said to copy the whole tile."""
    threads, values = tiled.sizes
    return threads <= _MOST_CTAS and _WIDEST_VECTOR < values == tile_size


def own_slices(index: Ints, box: int, tile_size: int) -> Ints:
    """Under multicast, each CTA's view starts at its own slice of a box and runs on past it."""
    slices = index.size // tile_size
    if slices <= 1 or len(np.unique(index[:, 0])) < len(index):
        return index
    own = index[:, np.arange(index.shape[1]) % box < box // slices]
    if not np.array_equal(np.sort(own, axis=None), np.arange(tile_size)):
        raise LayoutError("This is a multicast TMA copy, whose slices we cannot work out.")
    return own


def copy_by_cta(fragment: Fragment, is_sliced: bool = False) -> Fragment:
    return _by_cta(fragment, _BULK_COPY, *[_MULTICAST] * is_sliced)


def _by_cta(fragment: Fragment, *remarks: Finding) -> Fragment:
    table = replace(fragment.table, ctas=len(fragment.threads), by_cta=True)
    return Fragment.of(table, fragment.name, remarks)


def tensor_side(atom: dict[str, Strided]) -> str:
    """Of a tcgen05 load or store: the side that gives every lane of the warp the same values."""
    sides = [
        side
        for side in ("src", "dst")
        if side in atom and atom[side].sizes[0] == NVIDIA.warp_size and _is_uniform(atom[side])
    ]
    return sides[0] if len(sides) == 1 and atom.keys() >= {"src", "dst"} else ""


def _is_uniform(layout: Strided) -> bool:
    assert isinstance(layout.stride, tuple)
    return not any(leaves(layout.stride[0])) and layout.sizes[1] >= NVIDIA.warp_size


def in_its_memory(layout: MemoryLayout, printed: Printed) -> MemoryLayout:
    """With tensor memory's cells, and with the elements that share a place on purpose."""
    table = layout.table
    remarks: list[Finding] = []
    if printed.space == "tmem":
        cells = TensorCells.holding(table.element_bits or CELL_BITS)
        start = printed.address_bits * cells.per_cell // CELL_BITS
        table = replace(table, offsets=table.offsets + start, space=TENSOR, cells=cells)
        message = "This is in tensor memory, which has lanes and columns, and no banks."
        remarks.append(Finding("tensor_memory", "note", message))
    elif likely := next(_likely_cells(layout, printed), None):
        table = replace(table, cells=likely)
        message = (
            f"The text has no pointer, but a stride of {likely.lane_stride:,} is one lane of "
            "tensor memory, so it is drawn there."
        )
        remarks.append(Finding("assumed_tensor_memory", "note", message))
    steps = _steps(printed.layout)
    sharing = math.prod(size for size, stride in steps if not stride)
    has_bytes = table.cells is not None and table.cells.per_cell == CELL_BITS // 8  # as scales are
    if sharing > 1 and (has_bytes or _is_of_scales(steps)):
        table = replace(table, sharing=sharing)
        message = (
            f"A stride of 0 gives {sharing:,} elements one place, as it does for those that share "
            "a block scale. That is no collision."
        )
        remarks.append(Finding("shared_scale", "note", message))
    return layout.with_table(table).with_remarks(*remarks)


def _steps(layout: Strided) -> list[tuple[int, int]]:
    pairs = zip(leaves(layout.shape), leaves(layout.stride), strict=True)
    return [(size, stride) for size, stride in pairs if size > 1]


def _likely_cells(layout: MemoryLayout, printed: Printed) -> Iterator[TensorCells]:
    if printed != Printed(printed.layout) or layout.offsets.min() < 0:
        return
    strides = {stride for size, stride in _steps(printed.layout) if size >= 16}
    for bits in (32, 16, 8):
        cells = TensorCells.holding(bits)
        fits = layout.element_bits in (None, bits) and cells.lane_stride in strides
        fits = fits and cells.lanes(layout.offsets).max() < TENSOR_LANES
        if fits and cells.columns(layout.offsets).max() < TENSOR_COLUMNS:
            yield cells


def _is_of_scales(steps: list[tuple[int, int]]) -> bool:
    """Blackwell's blocks of scales have 32 rows 16 bytes apart, four times over."""
    return {(32, 16), (4, 4)} <= set(steps)

"""One execution of an access as a fragment and a memory layout, so that it can be drawn."""

import math
from collections.abc import Sequence

import numpy as np

from layout_explorer.analysis.access.ops import INACTIVE, MATRIX_ROWS, Op
from layout_explorer.core import limits
from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.arrays import Ints
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.target import LINE_BYTES, NVIDIA, REGISTER_BYTES
from layout_explorer.kernels.costs import op_of
from layout_explorer.kernels.trace import Array, Site, Tile

_SPARSEST = 16  # a tile is drawn with at most this many cells for each one that is used


def tile_of(site: Site, addresses: Ints, arch: str) -> Tile:
    """`addresses` are by instruction and thread."""
    op = op_of(site.instruction, site.space)
    array = site.array or Array("memory", 8 * min(op.width, REGISTER_BYTES))
    bits = piece_bits(array, op)
    lanes = warp_size_of(arch)
    addresses = _once_each(addresses)
    start = array.start if array.layout else array.start & -LINE_BYTES
    held = held_offsets(
        np.where(addresses < 0, INACTIVE, (addresses - start) * 8 // bits), op, bits
    )
    memory = array.layout if bits == array.element_bits else None
    fragment = None if memory is None else in_buffer(held, memory, lanes)
    if fragment is None or memory is None:
        strides = [stride * array.element_bits // bits for stride in array.strides]
        fragment, memory = in_tensor(held, strides, array.name or "memory", bits, lanes)
    fragment = fragment.with_element_bits(bits)
    if site.space == SHARED:
        fragment = fragment.with_arch(arch)
    return Tile(fragment, memory, bits // 8 or bits / 8, op.name)


def piece_bits(array: Array, op: Op) -> int:
    """An element, or as much of one as a lane gets whole."""
    return min(array.element_bits, 8 * (REGISTER_BYTES if op.matrices else op.width))


def _once_each(instructions: Ints) -> Ints:
    """A loop may repeat an instruction exactly, and so do those that are joined into one."""
    return instructions[np.sort(np.unique(instructions, axis=0, return_index=True)[1])]


def held_offsets(leading: Ints, op: Op, bits: int) -> Ints:
    """By thread and slot, from the offset that each instruction and thread gives."""
    runs: Ints = leading[..., None] + np.arange(max(8 * op.width // bits, 1))
    runs[leading < 0] = INACTIVE
    if op.matrices:
        runs = _from_matrix_rows(runs, op, 8 * REGISTER_BYTES // bits)
    return runs.transpose(1, 0, 2).reshape(leading.shape[1], -1)


def _from_matrix_rows(runs: Ints, op: Op, packed: int) -> Ints:
    """Lane 8m + r gives row r of matrix m. Four neighbouring lanes get a row, or a column."""
    instructions, threads, length = runs.shape
    by_warp = runs.reshape(-1, NVIDIA.warp_size // MATRIX_ROWS, MATRIX_ROWS, length)
    matrices = by_warp[:, : op.matrices]
    if op.transposed:
        matrices = matrices.swapaxes(2, 3)
    by_lane = matrices.reshape(-1, op.matrices, NVIDIA.warp_size, packed).swapaxes(1, 2)
    return by_lane.reshape(instructions, threads, -1)


def in_buffer(held: Ints, memory: MemoryLayout, lanes: int) -> Fragment | None:
    """None if the offsets are not those of one stage of the buffer."""
    offsets = memory.offsets.ravel()
    stage = max(memory.span, 1)
    within = held - held.max() // stage * stage
    order = np.argsort(offsets)
    elements = order[np.searchsorted(offsets, within, sorter=order) % len(order)]
    if ((offsets[elements] != within) & (held >= 0)).any():
        return None
    return _fragment(memory, np.where(held < 0, -1, elements), lanes)


def in_tensor(
    held: Ints, strides: Sequence[int], name: str, bits: int, lanes: int
) -> tuple[Fragment, MemoryLayout]:
    """The rows and columns that are used, counted from the line that the first is in."""
    used = held[held >= 0]
    steps = sorted({stride for stride in strides if stride > 1}, reverse=True)
    axes = _axes(used, [*steps, 1])
    if math.prod(len(places) for places, _ in axes) > _SPARSEST * len(used):
        axes = _axes(used, [1])
    shape = tuple(len(places) for places, _ in axes)
    limits.check_placements(math.prod(shape), "Its picture")
    elements = np.full(held.shape, -1)
    elements[held >= 0] = np.ravel_multi_index([numbers for _, numbers in axes], shape)
    line = max(8 * LINE_BYTES // bits, 1)
    offsets = sum(np.ix_(*(places for places, _ in axes))) - used.min() // line * line
    memory = MemoryLayout.from_offsets(np.atleast_1d(np.squeeze(offsets)), name=name)
    return _fragment(memory, elements, lanes), memory


def _axes(offsets: Ints, steps: Sequence[int]) -> list[tuple[Ints, Ints]]:
    """For each dimension: the offsets of its places, and the place of each of `offsets`."""
    axes: list[tuple[Ints, Ints]] = []
    for step in steps:
        coordinates, offsets = np.divmod(offsets, step)
        places, numbers = np.unique(coordinates, return_inverse=True)
        axes.append((places * step, numbers))
    return axes


def _fragment(memory: MemoryLayout, elements: Ints, lanes: int) -> Fragment:
    """Without the warps at either end that take no part."""
    warps = np.flatnonzero((elements >= 0).any(axis=1)) // lanes
    threads = range(warps[0] * lanes, (warps[-1] + 1) * lanes)
    return Fragment.from_table(
        memory.shape,
        elements[threads],
        first_thread=threads.start,
        name=memory.name,
        warp_size=lanes,
    )

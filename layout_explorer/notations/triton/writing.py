"""Write a layout as a Triton type, in the spelling of 3.9."""

import itertools
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from layout_explorer.core.arrays import Ints, coordinates_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.digits import axis_line, is_power_of_two, xor_bases, xor_span
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.tables import MemoryTable
from layout_explorer.core.target import REGISTER_BYTES
from layout_explorer.core.wording import cell, times
from layout_explorer.notations.full_table import full_table
from layout_explorer.notations.triton import clusters, tensor_memory
from layout_explorer.notations.triton import shared as triton_shared
from layout_explorer.notations.triton.clusters import BLOCK, Vectors
from layout_explorer.notations.triton.registers import LANE, LEVELS, REGISTER, WARP, bases_of
from layout_explorer.notations.triton.syntax import read_encoding

_ELEMENT_TYPES = {1: "i8", 2: "f16", 4: "f32", 8: "f64"}


def write(layout: Layout) -> str:
    encoding = encoding_of(layout)
    if isinstance(layout, Fragment):
        element = _ELEMENT_TYPES.get((layout.element_bits or 0) // 8, "f32")
        return f"tensor<{times(layout.shape)}x{element}, {encoding}>"
    element = _ELEMENT_TYPES.get(element_bytes(layout), "f16")
    space = "#ttng.tensor_memory" if layout.table.cells else "#ttg.shared_memory"
    return f"!ttg.memdesc<{times(layout.shape)}x{element}, {encoding}, {space}>"


def element_bytes(layout: Layout) -> int:
    if isinstance(layout, MemoryLayout) and layout.table.cells:
        return REGISTER_BYTES // layout.table.cells.per_cell
    return (layout.element_bits or 0) // 8 or 2


def encoding_of(layout: Layout) -> str:
    if not all(map(is_power_of_two, layout.shape)):
        raise LayoutError(f"The shape {times(layout.shape)} has a size that is not a power of two.")
    if isinstance(layout, Fragment):
        return _distributed(layout)
    return tensor_memory.encoding_of(layout) if layout.table.cells else _shared(layout)


def _vectors(elements: list[int], shape: tuple[int, ...]) -> list[list[int]]:
    return [list(coordinates_of(element, shape)) for element in elements]


def _distributed(fragment: Fragment) -> str:
    table = full_table(fragment, "Triton")
    shape = fragment.shape
    for noun, count in zip(("threads", "slots"), table.shape, strict=True):
        if not is_power_of_two(count):
            raise LayoutError(f"It has {count} {noun}, which is not a power of two.")
    if len(table) // fragment.ctas < fragment.warp_size or not is_power_of_two(fragment.warp_size):
        raise LayoutError(f"Triton needs whole warps, but it has {len(table)} threads.")
    if not fragment.ok:
        raise LayoutError(f"Triton's layouts have no faults. {fragment.findings[0].message}")
    threads = xor_bases(table[:, 0])
    slots = xor_bases(table[0])
    linear = xor_span(threads)[:, None] ^ xor_span(slots)
    if len(wrong := np.argwhere(linear != table)):
        thread, slot = wrong[0]
        has, needs = (
            cell(fragment.name, coordinates_of(t[thread, slot], shape)) for t in (table, linear)
        )
        raise LayoutError(
            f"It is not linear in the bits of thread and slot: thread {thread}, slot {slot} holds "
            f"{has}, but XOR-ing what its single bits hold gives {needs}."
        )
    lanes = fragment.warp_size.bit_length() - 1
    in_cta = fragment.table.cta_size.bit_length() - 1
    parts = (slots, threads[:lanes], threads[lanes:in_cta], threads[in_cta:])
    levels = (*LEVELS, BLOCK)
    bases = {level: _vectors(part, shape) for level, part in zip(levels, parts, strict=True)}
    divided = clusters.steps_of(bases[BLOCK], shape)
    for text in _blocked_guesses(bases, *divided) if divided else ():
        if bases_of(read_encoding(text), shape).of == bases:
            return text
    used = [basis for basis in threads + slots if basis]
    plain = all(map(is_power_of_two, used)) and len(set(used)) == len(used)
    fields = ", ".join(f"{level} = {vectors}" for level, vectors in bases.items())
    return f"#ttg.{'linear' if plain else 'generic_linear'}<{{{fields}}}>"


def _split(steps: Vectors) -> str:
    return f", CGALayout = {steps}" if steps else ""


def _blocked_guesses(
    bases: dict[str, Vectors], shape: tuple[int, ...], steps: Vectors
) -> Iterator[str]:
    """`shape` is one CTA's share."""
    axes = range(len(shape))
    lanes, warps = (
        [2 ** sum(b[n] > 0 for b in bases[level]) for n in axes] for level in (LANE, WARP)
    )
    spread = bases[LANE] + bases[WARP]
    size = [min((b[n] for b in spread if b[n]), default=shape[n]) for n in axes]
    if (
        len(shape) <= 4
        and all(map(is_power_of_two, size))
        and all(map(any, spread + bases[REGISTER]))
    ):
        for order in itertools.permutations(reversed(axes)):
            yield (
                f"#ttg.blocked<{{sizePerThread = {size}, threadsPerWarp = {lanes}, "
                f"warpsPerCTA = {warps}, order = {list(order)}{_split(steps)}}}>"
            )


def _shared(layout: MemoryLayout) -> str:
    if not layout.ok:
        raise LayoutError(f"Triton's layouts have no faults. {layout.findings[0].message}")
    for text in _shared_guesses(layout):
        with suppress(LayoutError):
            offsets, cluster = triton_shared.prepare(read_encoding(text), layout.shape)()
            if MemoryLayout.of(MemoryTable(offsets, cluster=cluster)) == layout:
                return text
    element = np.argsort(layout.table.places, axis=None)
    if len(wrong := np.flatnonzero(xor_span(xor_bases(element)) != element)):
        name = cell(layout.name, coordinates_of(element[wrong[0]], layout.shape))
        raise LayoutError(
            f"It is not linear: {name} comes at position {wrong[0]} in memory order, but XOR-ing "
            "the elements at that position's single bits gives another."
        )
    raise LayoutError(
        "Its gaps are not powers of two at power-of-two intervals, as padding must be."
    )


def _shared_guesses(layout: MemoryLayout) -> Iterator[str]:
    """The most familiar encodings first."""
    blocks = clusters.blocks_of(layout.table.cluster, layout.offsets)
    own = layout.size >> sum(map(any, blocks))
    element = np.argsort(layout.table.places, axis=None)[:own]
    bases = f"offset = {_vectors(xor_bases(element), layout.shape)}"
    divided = clusters.steps_of(blocks, layout.shape)
    padding = _padding(layout.offsets.ravel()[element])
    pairs = ", ".join(f"{every}:+{extra}" for every, extra in padding)
    if padding and not blocks:
        plain = f"order = {list(layout.table.order)}, shape = {list(layout.shape)}"
        yield f"#ttg.padded_shared<[{pairs}] {{{plain}}}>"
    if divided:
        share, steps = divided
        yield from _swizzle_guesses(layout.table.part(tuple(map(slice, share))), _split(steps))
    if padding:
        yield f"#ttg.padded_shared<[{pairs}] {{{bases}, block = {blocks}}}>"
    else:
        block = f", block = {blocks}" if blocks else ""
        yield f"#ttg.shared_linear<{{{bases}{block}}}, alignment = 16>"


def _swizzle_guesses(share: MemoryTable, split: str) -> Iterator[str]:
    shape = share.shape
    lines = [axis_line(share.offsets, axis) for axis in range(len(shape))]
    order = list(share.order)
    moves = [x % shape[order[0]] for x in xor_bases(lines[order[1]])] if len(shape) > 1 else []
    moving = [bit for bit, move in enumerate(moves) if move]
    vector, per_phase = (moves[moving[0]], 2 ** moving[0]) if moving else (1, 1)
    yield (
        f"#ttg.swizzled_shared<{{vec = {vector}, perPhase = {per_phase}, "
        f"maxPhase = {2 ** len(moving)}, order = {order}{split}}}>"
    )
    widths = (128, 64, 32) if len(shape) == 2 else ()
    for width, transposed in itertools.product(widths, ("false", "true")):
        yield (
            f"#ttg.nvmma_shared<{{swizzlingByteWidth = {width}, transposed = {transposed}, "
            f"elementBitWidth = {share.element_bits or 16}{split}}}>"
        )
    for transposed in ("false", "true") if share.element_bits == 8 else ():
        rank = "" if len(shape) == 2 or split else f", rank = {len(shape)}"
        yield (
            f"#ttg.nvmma_shared<{{swizzlingByteWidth = 128, transposed = {transposed}, "
            f"elementBitWidth = 8, fp4Padded = true{rank}{split}}}>"
        )


def _padding(ordered: Ints) -> list[tuple[int, int]]:
    """(interval, padding) pairs that would explain the gaps at positions 1, 2, 4, ..."""
    pairs: list[tuple[int, int]] = []
    for bit, offset in enumerate(xor_bases(ordered)):
        extra = offset - (1 << bit) - sum((1 << bit) // every * pad for every, pad in pairs)
        if extra > 0:
            pairs.append((1 << bit, extra))
    return pairs

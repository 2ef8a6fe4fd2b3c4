"""Work out the instructions that move a fragment to or from a memory layout."""

from typing import NamedTuple

import numpy as np

from layout_explorer.analysis.access import atoms, triton
from layout_explorer.analysis.access.ops import (
    COPY,
    FAMILIES,
    INACTIVE,
    MATRIX_ROWS,
    OPS,
    Op,
    bytes_at,
    elements_in,
    spelling,
)
from layout_explorer.core.arrays import Ints, coordinates_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.target import REGISTER_BYTES
from layout_explorer.core.wording import cell, count, listing

MOST_LANE_SLOTS = 2**25


class Plan(NamedTuple):
    """Instructions run warp by warp, in slot order."""

    op: Op
    first_warp: int
    per_warp: int
    leading: Ints  # by instruction and lane: the element at the lane's address, or INACTIVE

    def warp_of(self, instruction: int) -> int:
        return self.first_warp + instruction // self.per_warp

    def addresses(self, offsets: Ints, size: float, base: int = 0) -> Ints:
        # INACTIVE is -1, so it picks the entry that is added at the end.
        return np.append(base + bytes_at(offsets.ravel(), size), INACTIVE)[self.leading]


class Place(NamedTuple):
    """Where a tile lies: in which memory, and at which byte."""

    space: str = SHARED
    base: int = 0


_AT_BANK_0 = Place()


def plan(
    fragment: Fragment,
    memory: MemoryLayout,
    size: float,
    op: str,
    warp_size: int,
    place: Place = _AT_BANK_0,
) -> Plan:
    """`op` is an instruction, or a family, of which the widest legal one is taken.

    For one of Triton's layouts, "ld" and "st" are whatever Triton would choose.
    """
    name = spelling(op, place.space)
    reorders = place.space == SHARED and triton.chooses_freely(fragment, memory)
    if name in FAMILIES:
        members = [each for each in OPS.values() if each.family == name and each.width >= size]
    else:
        members = [Op.named(name, place.space)]
    is_by_atom = fragment.table.copy is not None and name in FAMILIES
    if is_by_atom:
        members = atoms.choices(fragment, size, name, members, place.space)
        atoms.check_static(fragment, memory, members[0], size, place.space)
    preferred = triton.matrix_choices(fragment, name) if reorders else []
    whole = in_whole_warps(fragment, warp_size)
    refusals = {}
    for member in (*preferred, *members):
        tv = whole
        if reorders and member.family != COPY:  # a copy's order is that of global memory
            tv = whole[..., triton.slot_order(fragment, memory, size, member)]
        try:
            runs = _matrix_rows(tv, size, member) if member.matrices else _vectors(tv, size, member)
            _check_runs(runs, fragment, memory, size, member, place.base)
        except LayoutError as error:
            refusals[member] = error
        else:
            return _planned(member, runs, fragment.threads.start // warp_size, warp_size)
    if size < 1 and name in ("ld", "st"):
        raise LayoutError(
            f"No instruction can move {fragment.name}, since the narrowest moves a whole byte. "
            "Give each thread both of the 4-bit elements that share a byte.",
            argument="op",
        )
    message = f"{members[0].name} cannot move {fragment.name}: {refusals[members[0]]}"
    if is_by_atom and isinstance(refusals[members[0]], atoms.GapError):
        raise atoms.rejection(message, members[0], place.space)
    raise LayoutError(message, argument="op")


def _planned(op: Op, runs: Ints, first_warp: int, warp_size: int) -> Plan:
    warps, per_warp, lanes, _ = runs.shape
    leading = np.full((warps * per_warp, warp_size), INACTIVE, np.int32)
    leading[:, :lanes] = runs[..., 0].reshape(-1, lanes)
    return Plan(op, first_warp, per_warp, leading)


def in_whole_warps(fragment: Fragment, warp_size: int) -> Ints:
    """Elements by warp, lane and slot. Lanes outside the fragment's threads hold nothing."""
    before = fragment.threads.start % warp_size
    after = -fragment.threads.stop % warp_size
    lanes = before + len(fragment.threads) + after
    if lanes * fragment.num_values > MOST_LANE_SLOTS:
        raise LayoutError(
            f"In whole warps, {fragment.name} has {lanes:,} lanes of {fragment.num_values:,} "
            f"slots; the limit is {MOST_LANE_SLOTS:,} in all. Look at one tile of it."
        )
    padded = np.pad(fragment.tv.astype(np.int32), ((before, after), (0, 0)), constant_values=-1)
    return padded.reshape(-1, warp_size, fragment.num_values)


def _vectors(tv: Ints, element_bytes: float, op: Op) -> Ints:
    """Elements by warp, instruction, lane and position in the vector."""
    length = elements_in(op.width, element_bytes)
    if not length:
        raise LayoutError(f"it is narrower than one {element_bytes}-byte element.")
    if tv.shape[2] % length:
        raise LayoutError(
            f"it takes {length} slots at a time, but a thread has {count(tv.shape[2], 'slot')}. "
            "Use a narrower instruction."
        )
    return tv.reshape(*tv.shape[:2], -1, length).transpose(0, 2, 1, 3)


def _matrix_rows(tv: Ints, element_bytes: float, op: Op) -> Ints:
    """Elements by warp, instruction, address lane and position in the 16-byte row.

    Each 32-bit register is one 8x8 matrix. Four neighbouring lanes hold a row of it, or a column
    if it is transposed.
    """
    packed = elements_in(REGISTER_BYTES, element_bytes)
    if not packed or (op.transposed and packed != 2):
        sizes = "2-byte elements" if op.transposed else "elements of up to 4 bytes"
        raise LayoutError(f"it moves {sizes}, not {element_bytes}-byte ones.")
    if tv.shape[2] % (packed * op.matrices):
        raise LayoutError(
            f"this is not its fragment pattern. It fills {packed * op.matrices} slots at a time, "
            f"but a thread has {count(tv.shape[2], 'slot')}."
        )
    quads = tv.reshape(len(tv), MATRIX_ROWS, tv.shape[1] // MATRIX_ROWS, -1, packed)
    rows = quads.transpose((0, 3, 2, 4, 1) if op.transposed else (0, 3, 1, 2, 4))
    runs = rows.reshape(
        len(tv), -1, op.matrices * MATRIX_ROWS, elements_in(op.width, element_bytes)
    )
    if ((runs < 0).any(axis=(2, 3)) & (runs >= 0).any(axis=(2, 3))).any():
        raise LayoutError(
            "this is not its fragment pattern. It needs whole warps with no empty slot."
        )
    return runs


def _check_runs(
    runs: Ints, fragment: Fragment, memory: MemoryLayout, size: float, op: Op, base: int
) -> None:
    """Each run of elements must be contiguous in memory, and aligned."""
    runs = runs.reshape(-1, runs.shape[-1])
    runs = runs[(runs >= 0).any(axis=1)]

    def described(element: int) -> str:
        return cell(fragment.name, coordinates_of(element, fragment.shape))

    if (ragged := (runs < 0).any(axis=1)).any():
        held = runs[np.argmax(ragged)].max()
        raise LayoutError(
            f"the vector with {described(held)} has an empty slot. Use a narrower one."
        )
    offsets = memory.offsets.ravel()[runs]
    if len(breaks := np.argwhere(np.diff(offsets, axis=1) != 1)):
        run, place = breaks[0]
        steps = np.diff([coordinates_of(element, fragment.shape) for element in runs[run]], axis=0)
        if op.matrices and not ((steps == steps[0]).all() and abs(steps[0]).sum() == 1):
            raise LayoutError(
                "this is not its fragment pattern. One 16-byte row would have to hold "
                f"{listing([*map(described, runs[run])], most=8)}, which are not "
                "one run of the tile."
            )
        way_out = (
            "Try the other of plain and .trans" if op.matrices else "Use a narrower instruction"
        )
        raise atoms.GapError(
            f"{described(runs[run, place])} and {described(runs[run, place + 1])} "
            "move together, but "
            f"are not contiguous: they are at offsets {offsets[run, place]} and "
            f"{offsets[run, place + 1]}. {way_out}, or keep {op.width}-byte runs whole in memory."
        )
    starts = base + offsets[:, 0] * size
    if (astray := starts % op.width != 0).any():
        run = np.argmax(astray)
        culprit = "base" if base % op.width else "pitch"
        raise LayoutError(
            f"{described(runs[run, 0])} is misaligned: it starts an access at byte "
            f"{starts[run]:.15g}, which is not a multiple of {op.width}. "
            f"Make the {culprit} a multiple of {op.width} bytes."
        )

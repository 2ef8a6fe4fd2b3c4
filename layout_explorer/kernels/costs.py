"""What each of a batch of requests costs. `addresses` has a row for each, and a column a lane.

An atomic is named `atom.b32`, or `atom.cas.b32` if it compares, or `atom.loop.b32` if the card
makes it of a loop of those, or `atom.inc.b32` if it only adds 1.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from layout_explorer.analysis.access.ops import INACTIVE, Op
from layout_explorer.analysis.banks.model import NVIDIA_BANKS
from layout_explorer.analysis.banks.rules import model_for
from layout_explorer.analysis.coalescing.model import demand
from layout_explorer.core.arrays import Flags, Ints
from layout_explorer.core.layouts.spaces import GLOBAL, SHARED
from layout_explorer.core.target import LINE_BYTES, SECTOR_BYTES

SECTORS_IN_A_LINE = LINE_BYTES // SECTOR_BYTES
_TO_COMPARE = 2  # wavefronts, for each one of a plain atomic


class Costs(NamedTuple):
    """By request. `cost` is sectors or wavefronts, and `passes` are cycles of the L1 cache."""

    cost: Ints
    ideal: Ints
    lines: Ints
    passes: Ints


@cache
def op_of(instruction: str, space: str) -> Op:
    """An atomic has the lanes and the width of a store."""
    if instruction.startswith("atom."):
        instruction = f"st.{instruction.rpartition('.')[2]}"
    return Op.named(instruction, SHARED if space == SHARED else GLOBAL)


def costs_of(addresses: Ints, instruction: str, space: str, arch: str) -> Costs:
    op = op_of(instruction, space)
    if space != SHARED:
        return _in_sectors(addresses, op)
    by_group = model_for(arch, op).costs(op, addresses)
    cost, ideal = by_group.sum(axis=1), np.count_nonzero(by_group, axis=1)
    if instruction.startswith("atom.") and not instruction.startswith("atom.inc"):
        cost, ideal = _of_atomics(addresses, op, instruction.split(".")[1])
    return Costs(cost, ideal, np.zeros_like(cost), cost)


def _in_sectors(addresses: Ints, op: Op) -> Costs:
    """The cache has banks as shared memory does, and looks up four lines in three cycles."""
    asked = demand(addresses, op.width)
    lines = demand(np.where(addresses < 0, INACTIVE, addresses // SECTORS_IN_A_LINE), 1).sectors
    passes = -(-asked.ideal // SECTORS_IN_A_LINE)
    if (is_wasteful := asked.sectors > asked.ideal).any():
        narrowed = op._replace(width=min(op.width, 16))
        by_banks = NVIDIA_BANKS.costs(narrowed, addresses[is_wasteful]).sum(axis=1)
        passes[is_wasteful] = np.maximum(by_banks, -(-3 * lines[is_wasteful] // 4))
    return Costs(asked.sectors, asked.ideal, lines, passes)


def _of_atomics(addresses: Ints, op: Op, form: str) -> tuple[Ints, Ints]:
    """Lanes take turns even at one address. No layout can help that, so the ideal has it too."""
    piece = NVIDIA_BANKS.piece(op)
    places = NVIDIA_BANKS.row_bytes // piece
    groups = addresses.reshape(-1, places)
    words = np.where(groups < 0, INACTIVE, groups // piece)
    banks = np.where(groups < 0, INACTIVE, words % places)
    turn = _rank_among_equals(banks)
    cost, ideal = turn.max(axis=1), _rank_among_equals(words).max(axis=1)
    if form == "cas":
        cost, ideal = _TO_COMPARE * cost, _TO_COMPARE * ideal
    elif form == "loop":  # each round, the lanes that are left load again and compare again
        rounds = range(int(cost.max()))
        loads = np.sum([_most_words(words, banks, turn > done) for done in rounds], 0, np.int64)
        cost, ideal = _TO_COMPARE * cost + loads, (_TO_COMPARE + 1) * ideal
    return cost.reshape(len(addresses), -1).sum(axis=1), ideal.reshape(len(addresses), -1).sum(1)


def _rank_among_equals(keys: Ints) -> Ints:
    """From 1, in the order of the lanes. It is 0 for an idle one."""
    is_equal = (keys[:, :, None] == keys[:, None, :]) & np.tri(keys.shape[1], dtype=bool)
    return np.where(keys < 0, 0, is_equal.sum(axis=2))


def _most_words(words: Ints, banks: Ints, is_left: Flags) -> Ints:
    is_first = _rank_among_equals(np.where(is_left, words, INACTIVE)) == 1
    return np.asarray(_rank_among_equals(np.where(is_first, banks, INACTIVE)).max(axis=1))

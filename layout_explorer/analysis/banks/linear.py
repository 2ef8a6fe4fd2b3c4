"""Swizzles that may XOR any bits of an element's number, as Triton's `shared_linear` can.

Such a layout gives each bit of the offset a basis: the element that lies at 1, 2, 4 and so on.
The lowest bits are a vector, the next choose the bank, and the rest the row of banks. Lanes that
are served together conflict if two of their elements differ by row bases alone. So we choose row
bases that no XOR of the lanes' elements can make.
"""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from layout_explorer.analysis.access.ops import WIDEST, elements_in
from layout_explorer.analysis.banks.conflicts import BankConflicts, conflicts_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.digits import is_power_of_two, xor_bases, xor_span
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout

Accesses = Sequence[tuple[Fragment, str]]
_MOST_TERMS = 3  # in a row basis


def cheapest_linear(
    accesses: Accesses, memory: MemoryLayout, size: float
) -> tuple[BankConflicts, ...] | None:
    """The accesses on the best layout found; None if there is none that they can all use."""
    if not all(map(is_power_of_two, memory.shape)):
        return None
    bits = _bits_in_memory_order(memory)
    search = _Search(accesses, memory, size)
    found = []
    for vector in _vectors(accesses, bits, elements_in(WIDEST, size).bit_length() - 1):
        try:
            found.append(search.around(vector, [bit for bit in bits if bit not in vector]))
        except LayoutError:  # an instruction that was asked for needs another vector
            continue
    return min(found, key=_price, default=None)


def _price(results: Sequence[BankConflicts]) -> tuple[int, int]:
    return sum(r.wavefronts for r in results), sum(len(r.addresses) for r in results)


def _bits_in_memory_order(memory: MemoryLayout) -> list[int]:
    numbers = np.arange(memory.size).reshape(memory.shape)
    return xor_bases(numbers.transpose(memory.table.order[::-1]).ravel())


def _vectors(accesses: Accesses, bits: list[int], most: int) -> Iterable[tuple[int, ...]]:
    """Runs of the present order, of each access's registers, and of those that all share."""
    registers = [xor_bases(fragment.tv[0]) for fragment, _ in accesses]
    runs = [bits, *([bit for bit in bits if bit in own] for own in registers)]
    runs.append([bit for bit in bits if all(bit in own for own in registers)])
    return dict.fromkeys(tuple(run[:length]) for run in runs for length in range(most, -1, -1))


class _Search:
    def __init__(self, accesses: Accesses, memory: MemoryLayout, size: float) -> None:
        self.accesses = accesses
        self.memory = memory
        self.size = size

    def around(self, vector: Sequence[int], others: list[int]) -> tuple[BankConflicts, ...]:
        """Keep `vector` whole, and see on a first layout which lanes are served together."""
        # A lane's bit right after the vector keeps the compiler from making it longer.
        held = {bit for fragment, _ in self.accesses for bit in xor_bases(fragment.tv[0])}
        next_bit = [bit for bit in others if bit not in held][:1]
        order = [*vector, *next_bit, *(bit for bit in others if bit not in next_bit)]
        trials = self._costed(order)
        whole = max(self._bits_in(trial.model.piece(trial.plan.op)) for trial in trials)
        served = [self._served_together(trial, order) for trial in trials]
        row_bytes = max(trial.model.row_bytes for trial in trials)
        rows = _avoiding(served, order[whole:], len(order) - self._bits_in(row_bytes))
        banks = _completing(rows, order[whole:])
        return self._costed([*order[:whole], *banks, *reversed(rows)])

    def _bits_in(self, width: int) -> int:
        return elements_in(width, self.size).bit_length() - 1

    def _served_together(self, trial: BankConflicts, order: list[int]) -> list[int]:
        leading = trial.plan.leading[0, trial.groups(0) == 0]
        piece = order[: self._bits_in(trial.model.piece(trial.plan.op))]
        return [*piece, *xor_bases(np.where(leading < 0, 0, leading ^ leading[0]))]

    def _costed(self, bases: list[int]) -> tuple[BankConflicts, ...]:
        offsets = np.argsort(xor_span(bases)).reshape(self.memory.shape)
        layout = MemoryLayout.of(replace(self.memory.table, offsets=offsets, given=None))
        return tuple(
            conflicts_of(fragment, layout, self.size, op) for fragment, op in self.accesses
        )


def _avoiding(served: list[list[int]], bits: list[int], count: int) -> list[int]:
    """`count` independent XORs of `bits`, whose span meets as few of `served` as it can."""
    rows: list[int] = []
    for _ in range(count):
        taken = _reduced(rows)
        spans = [_reduced([*lanes, *rows]) for lanes in served]
        fresh = (row for row in _xors(bits) if _remainder(row, taken))
        rows.append(min(fresh, key=lambda row: sum(not _remainder(row, s) for s in spans)))
    return rows


def _xors(bits: list[int]) -> Iterator[int]:
    """The plainest first: one of the slowest bits."""
    for terms in range(1, _MOST_TERMS + 1):
        for chosen in itertools.combinations(reversed(bits), terms):
            yield reduce(operator.xor, chosen)


def _completing(rows: list[int], bits: list[int]) -> list[int]:
    banks: list[int] = []
    for bit in bits:
        if _remainder(bit, _reduced([*rows, *banks])):
            banks.append(bit)
    return banks


def _reduced(vectors: Iterable[int]) -> list[int]:
    """A basis of their span, each with a highest bit that no later one has."""
    basis: list[int] = []
    for vector in vectors:
        if rest := _remainder(vector, basis):
            basis.append(rest)
    return basis


def _remainder(vector: int, basis: list[int]) -> int:
    """0 if an XOR of the basis makes `vector`."""
    for other in basis:
        vector = min(vector, vector ^ other)
    return vector

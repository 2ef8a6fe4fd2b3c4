"""Search swizzles and paddings for the layout that serves several accesses at once."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from layout_explorer.analysis.access.ops import FAMILIES, Op, elements_in, spelling
from layout_explorer.analysis.access.pairs import checked_pair
from layout_explorer.analysis.banks.conflicts import BankConflicts, conflicts_of, plan_for_banks
from layout_explorer.analysis.banks.linear import cheapest_linear
from layout_explorer.analysis.banks.rules import (
    NoRuleError,
    check_vendor,
    common_arch,
    judged_as,
    model_for,
)
from layout_explorer.analysis.banks.storage import Storage, spellings
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief, count


@dataclass(frozen=True, eq=False)
class Option:
    """A candidate layout, with its analysis under each access."""

    layout: MemoryLayout
    """The layout itself."""
    description: str
    """The swizzle or the padding, in words."""
    accesses: tuple[BankConflicts, ...]
    """Each access, analysed on this layout."""
    storage: Storage | None  # None for a linear layout

    @property
    def wavefronts(self) -> int:
        """The cost of all the accesses."""
        return sum(access.wavefronts for access in self.accesses)

    @property
    def ways(self) -> int:
        """The worst conflict of any access. With 1 there is none."""
        return max(access.ways for access in self.accesses)

    @property
    def wasted_bytes(self) -> int:
        """What its padding takes."""
        return int((self.layout.span - self.layout.size) * self.accesses[0].element_bytes)

    @property
    def spellings(self) -> dict[str, str]:
        """The layout in each notation, or the reason why it has no form there."""
        return spellings(self.layout, self.accesses[0].element_bytes, self.storage)

    def __repr__(self) -> str:
        cost = f"{self.wavefronts:,} wavefronts, {self.wasted_bytes:,} bytes wasted"
        return f"{self.description}: {cost}"


@dataclass(frozen=True, eq=False, repr=False)
class Suggestion(Result):
    """The layouts that a search found for one buffer."""

    before: tuple[BankConflicts | None, ...]
    """Each access on the given layout, or None where it is impossible there."""
    options: tuple[Option, ...]
    """Ranked by wavefronts, and then by wasted bytes."""
    findings: tuple[Finding, ...]

    @property
    def best(self) -> Option:
        """The first option."""
        return self.options[0]

    @property
    def evidence(self) -> str:
        """Whose rule for banks was used, and how it is known."""
        return self.best.accesses[0].evidence

    def by_gain(self) -> list[tuple[BankConflicts | None, BankConflicts]]:
        """Each access before and after the best option. Those that were impossible come last."""

        def gain(pair: tuple[BankConflicts | None, BankConflicts]) -> float:
            before, after = pair
            return before.wavefronts - after.wavefronts if before else -math.inf

        return sorted(zip(self.before, self.best.accesses, strict=True), key=gain, reverse=True)


class Move(NamedTuple):
    """A fragment, and the instruction that candidate layouts are made for.

    `asked` is what is counted on each: that instruction, or a family if Triton is to choose.
    """

    fragment: Fragment
    op: Op
    asked: str

    @classmethod
    def of(cls, fragment: Fragment, memory: MemoryLayout, size: float, op: str) -> "Move":
        check_vendor(fragment.table.arch, op)
        instruction = _instruction(fragment, memory, size, op)
        is_chosen = fragment.table.compiler == "triton" and spelling(op) in ("ld", "st")
        return cls(fragment, instruction, spelling(op) if is_chosen else instruction.name)


class _Price(NamedTuple):
    """Compared in this order."""

    wavefronts: int
    last_offset: int
    swizzled_bits: int


def suggest_layout(
    accesses: Sequence[Any],
    memory: Any,
    element_bytes: float | None = None,
    arch: str | None = None,
) -> Suggestion:
    """The cheapest swizzle, and the cheapest padding, for all of `accesses` together.

    Each access is a fragment, or a (fragment, op) pair as for `bank_conflicts`. It keeps the
    instruction that it has on `memory`, whose order of dimensions is kept too. For Triton's
    layouts, Triton's choice on each candidate is counted, and linear swizzles are tried as well.
    `arch` is as for `bank_conflicts`.

    >>> rows, columns = Fragment((32, 32), "j, i"), Fragment((32, 32), "i, j")
    >>> suggest_layout([(rows, "st.b32"), (columns, "ld.b32")], "(32,32):(32,1)", 4).best
    swizzle Sw<5,0,5>: 64 wavefronts, 0 bytes wasted
    """
    if not isinstance(accesses, list | tuple) or not accesses:
        raise LayoutError(f"accesses needs a list of (fragment, op) pairs, not {brief(accesses)}.")
    pairs = []
    for access in accesses:
        is_pair = isinstance(access, list | tuple) and len(access) == 2
        source, op = access if is_pair else (access, None)
        fragment, stored, element_bytes = checked_pair(source, memory, element_bytes)
        pairs.append((fragment, "ld" if op is None else op))
    assert element_bytes is not None
    arch = arch or common_arch(fragment for fragment, _ in pairs)
    moves = [Move.of(judged_as(x, stored, arch), stored, element_bytes, op) for x, op in pairs]
    return search(moves, stored, element_bytes)


def _instruction(fragment: Fragment, memory: MemoryLayout, size: float, op: str) -> Op:
    """Of a family, the widest on `memory`; or on plain rows, if `memory` allows none."""
    if spelling(op) not in FAMILIES:
        return Op.named(op)
    try:
        return plan_for_banks(fragment, memory, size, op).op
    except LayoutError:
        plain = Storage(memory.shape, memory.table.order).layout(size)
        return plan_for_banks(fragment, plain, size, op).op


def search(
    moves: Sequence[Move], memory: MemoryLayout, size: float, kept_whole: int = 0
) -> Suggestion:
    """`kept_whole` is the bytes of a vector that some access which is not counted needs."""
    for move in moves:
        model_for(move.fragment.table.arch, move.op)
    before = tuple(_if_possible(move, memory, size) for move in moves)
    for_triton = all(move.fragment.table.compiler == "triton" for move in moves)
    options = []
    try:
        storages = _cheapest(moves, memory.table.order, size, kept_whole)
    except LayoutError:  # Triton may have found vectors that plain rows do not have
        if not (for_triton and all(before)):
            raise
        storages = []
    for storage in storages:
        layout = storage.layout(size)
        if all(before):  # otherwise the pointer may be what has to change
            layout = layout.with_table(replace(layout.table, start=memory.table.start))
        with suppress(NoRuleError):  # Triton would take an instruction there that has no rule
            results = [conflicts_of(move.fragment, layout, size, move.asked) for move in moves]
            options.append(Option(layout, str(storage), tuple(results), storage))
    is_solved = any(option.ways == 1 and not option.wasted_bytes for option in options)
    if for_triton and not is_solved and not kept_whole:
        options += _linear_option(moves, memory, size, options)
    if not options:
        raise LayoutError("No swizzle or padding keeps these accesses' vectors whole.")
    options.sort(key=lambda option: (option.wavefronts, option.wasted_bytes))
    return Suggestion(before, tuple(options), tuple(_findings(before, options[0])))


def _linear_option(
    moves: Sequence[Move], memory: MemoryLayout, size: float, rivals: list[Option]
) -> Iterator[Option]:
    """Only if it is cheaper than a plain swizzle, which is easier to read."""
    results = cheapest_linear([(move.fragment, move.asked) for move in moves], memory, size)
    if results:
        option = Option(results[0].memory, "a linear swizzle", results, None)
        if all(option.wavefronts < rival.wavefronts or rival.wasted_bytes for rival in rivals):
            yield option


def _if_possible(move: Move, memory: MemoryLayout, size: float) -> BankConflicts | None:
    try:
        return conflicts_of(move.fragment, memory, size, move.asked)
    except LayoutError:
        return None


def _cheapest(
    moves: Sequence[Move], order: tuple[int, ...], size: float, kept_whole: int
) -> list[Storage]:
    """The best swizzle and the best padding, of those that keep vectors whole and aligned."""
    shape = moves[0].fragment.shape
    has_rows = len(shape) > 1
    row = shape[order[0]]
    widest = max(kept_whole, *(move.op.width for move in moves))
    vector = max(elements_in(widest, size), 1)
    # Even the plainest candidate pads a row to whole vectors.
    dense = Storage(shape, order, padding=-row % vector if has_rows else 0)
    plain = dense.layout(size)
    plans = [plan_for_banks(move.fragment, plain, size, move.op.name) for move in moves]
    models = [model_for(move.fragment.table.arch, move.op) for move in moves]
    offsets = plain.offsets.ravel()
    row_number = offsets // (row + dense.padding)

    @cache
    def price(storage: Storage) -> _Price:
        padded = offsets + row_number * (storage.padding - dense.padding)
        moved = storage.swizzle(padded)
        cost = sum(
            model.costs(each.op, each.addresses(moved, size)).sum()
            for model, each in zip(models, plans, strict=True)
        )
        return _Price(int(cost), int(moved.max()), storage.swizzle.bits)

    across_banks = elements_in(max(model.row_bytes for model in models), size)
    swizzles = _swizzles(vector, across_banks, plain.span)
    paddings = range(vector, across_banks + 1, vector) if has_rows else ()
    swizzled = [replace(dense, swizzle=swizzle) for swizzle in swizzles]
    padded = [replace(dense, padding=dense.padding + extra) for extra in paddings]
    winners = {min([dense, *swizzled], key=price), min([dense, *padded], key=price)}
    return sorted(winners, key=price)


def _swizzles(vector: int, across_banks: int, span: int) -> Iterator[Swizzle]:
    """Those that move whole vectors, and change only bits that choose the bank.

    All three arguments count elements. With vectors of 8 and a row of banks of 16, only bit 3 can
    change. In a span of 64, it can be XORed with bit 4 or bit 5:

    >>> [str(swizzle) for swizzle in _swizzles(8, 16, 64)]
    ['Sw<1,3,1>', 'Sw<1,3,2>']
    """
    lowest = vector.bit_length() - 1
    past_highest = across_banks.bit_length() - 1
    offset_bits = (span - 1).bit_length()
    for base, end in itertools.combinations(range(lowest, past_highest + 1), 2):
        bits = end - base
        for source in range(end, offset_bits - bits + 1):
            yield Swizzle(bits, base, shift=source - base)


def _findings(before: Sequence[BankConflicts | None], best: Option) -> Iterator[Finding]:
    now = sum(access.wavefronts for access in before if access)
    if all(before) and now <= best.wavefronts:
        message = f"The given layout, at {count(now, 'wavefront')}, is as fast as any found."
        yield Finding("no_gain", "note", message)
    if best.ways > 1:
        yield Finding(
            "not_conflict_free",
            "warning",
            f"The search found nothing conflict-free: its best, {best.description}, is still "
            f"{best.ways}-way. It tries one XOR swizzle or one row padding, at "
            "these vector widths.",
            "Try narrower accesses, or deal the elements to the lanes differently.",
        )

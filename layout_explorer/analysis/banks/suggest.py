"""Search swizzles and paddings for the layout that serves several accesses at once."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from layout_explorer.analysis.access.plan import FAMILIES, plan
from layout_explorer.analysis.banks.conflicts import BankConflicts, bank_conflicts, checked_pair
from layout_explorer.analysis.banks.model import OPS, ROW_BYTES, Op, group_costs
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
    description: str
    accesses: tuple[BankConflicts, ...]
    _storage: Storage

    @property
    def wavefronts(self) -> int:
        return sum(access.wavefronts for access in self.accesses)

    @property
    def ways(self) -> int:
        return max(access.ways for access in self.accesses)

    @property
    def wasted_bytes(self) -> int:
        return (self.layout.span - self.layout.size) * self.accesses[0].element_bytes

    @property
    def spellings(self) -> dict[str, str]:
        """The layout in each notation, or the reason why it has no form there."""
        return spellings(self.layout, self.accesses[0].element_bytes, self._storage)

    def __repr__(self) -> str:
        cost = f"{self.wavefronts:,} wavefronts, {self.wasted_bytes:,} bytes wasted"
        return f"{self.description}: {cost}"


@dataclass(frozen=True, eq=False, repr=False)
class Suggestion(Result):
    """`options` are ranked by wavefronts, then by wasted bytes.

    `before` analyses the given layout, or is None for an access that is impossible on it.
    """

    before: tuple[BankConflicts | None, ...]
    options: tuple[Option, ...]
    findings: tuple[Finding, ...]

    @property
    def best(self) -> Option:
        return self.options[0]


def suggest_layout(accesses: Sequence[Any], memory: Any, element_bytes: int) -> Suggestion:
    """The cheapest swizzle, and the cheapest padding, for all of `accesses` together.

    Each access is a fragment, or a (fragment, op) pair as for `bank_conflicts`. It keeps the
    instruction that it has on `memory`, whose order of dimensions is kept too.

    >>> rows, columns = Fragment((32, 32), "j, i"), Fragment((32, 32), "i, j")
    >>> suggest_layout([(rows, "st.b32"), (columns, "ld.b32")], "(32,32):(32,1)", 4).best
    swizzle Sw<5,0,5>: 64 wavefronts, 0 bytes wasted
    """
    if not isinstance(accesses, list | tuple) or not accesses:
        raise LayoutError(f"accesses needs a list of (fragment, op) pairs, not {brief(accesses)}.")
    moves: list[tuple[Fragment, Op]] = []
    before: list[BankConflicts | None] = []
    for access in accesses:
        source, op = (
            access if isinstance(access, list | tuple) and len(access) == 2 else (access, None)
        )
        fragment, stored, size = checked_pair(source, memory, element_bytes)
        try:
            before.append(now := bank_conflicts(fragment, stored, size, op))
            op = now.op
        except LayoutError:
            before.append(None)
            op = (
                bank_conflicts(
                    fragment, Storage(stored.shape, stored._order).layout(size), size, op
                ).op
                if op in FAMILIES
                else Op.named(op).name
            )
        moves.append((fragment, OPS[op]))
    options = tuple(
        _analysed(storage, moves, size) for storage in _cheapest(stored._order, moves, size)
    )
    return Suggestion(tuple(before), options, tuple(_findings(before, options[0])))


def _cheapest(order: tuple[int, ...], moves: list[tuple[Fragment, Op]], size: int) -> list[Storage]:
    """The best swizzle and the best padding, of those that keep vectors whole and aligned."""
    shape = moves[0][0].shape
    vector = max(max(op.width // size for _, op in moves), 1)
    dense = Storage(shape, order, padding=-shape[order[0]] % vector * (len(shape) > 1))
    plain = dense.layout(size)
    plans = [plan(fragment, plain, size, op.name) for fragment, op in moves]
    offsets = plain.offsets.ravel()

    def price(storage: Storage) -> tuple[int, int, int]:
        rows = offsets // (shape[order[0]] + dense.padding)
        moved = storage.swizzle(offsets + rows * (storage.padding - dense.padding))
        cost = sum(int(group_costs(p.op, p.addresses(moved, size)).sum()) for p in plans)
        return cost, int(moved.max()), storage.swizzle.bits

    pads = range(vector, ROW_BYTES // size + 1, vector) if len(shape) > 1 else ()
    families = (
        [dense._replace(swizzle=swizzle) for swizzle in _swizzles(vector, size, plain.span)],
        [dense._replace(padding=dense.padding + pad) for pad in pads],
    )
    prices = {storage: price(storage) for storage in (dense, *families[0], *families[1])}
    winners = {min([dense, *family], key=prices.__getitem__) for family in families}
    return sorted(winners, key=prices.__getitem__)


def _swizzles(vector: int, size: int, span: int) -> Iterator[Swizzle]:
    """Those that move whole vectors, and change only bits that choose the bank."""
    low, top = vector.bit_length() - 1, (ROW_BYTES // size).bit_length() - 1
    for base, end in itertools.combinations(range(low, top + 1), 2):
        for source in range(end, (span - 1).bit_length() - (end - base) + 1):
            yield Swizzle(end - base, base, source - base)


def _analysed(storage: Storage, moves: list[tuple[Fragment, Op]], size: int) -> Option:
    layout = storage.layout(size)
    results = tuple(bank_conflicts(fragment, layout, size, op.name) for fragment, op in moves)
    return Option(layout, str(storage), results, storage)


def _findings(before: list[BankConflicts | None], best: Option) -> Iterator[Finding]:
    possible = [access for access in before if access]
    now = (
        sum(access.wavefronts for access in possible) if len(possible) == len(before) else math.inf
    )
    if now <= best.wavefronts:
        message = f"The given layout, at {count(int(now), 'wavefront')}, is as fast as any found."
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

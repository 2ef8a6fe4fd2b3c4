"""What the assembler does to accesses after PTX.

It drops a load of what the thread has just loaded or stored. And within one straight stretch, it
joins a thread's shared loads, or its stores, into 8 or 16 bytes where they lie side by side from an
address that it knows to be aligned.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from layout_explorer.kernels.front_ends.ptx import alignment
from layout_explorer.kernels.front_ends.ptx.flow import (
    Stretch,
    is_across_lanes,
    may_poll,
    written_by,
)
from layout_explorer.kernels.front_ends.ptx.origins import target_of
from layout_explorer.notations.ptx.model import (
    Address,
    Function,
    Instruction,
    Name,
    Operand,
    items_of,
)

_MOST_BEFORE = 400  # instructions that lead to a stretch, and are looked at
_JOINED = (16, 8)


class Issue(NamedTuple):
    """`offsets` are those of the accesses that it may be joined with, and its own.

    `widest` is the alignment that the code alone can show.
    """

    is_dropped: bool = False
    offsets: frozenset[int] = frozenset()
    widest: int = 0

    def width(self, offset: int, own: int, lowest: int, spread: int) -> int:
        """What is counted for it: 0 if another stands for it. `lowest` is its lowest address."""
        if self.is_dropped:
            return 0
        for width in _JOINED if len(self.offsets) > 1 else ():
            first = offset - lowest % width
            is_aligned = own < width <= self.widest and not spread % width
            if is_aligned and self.offsets.issuperset(range(first, first + width, own)):
                return width if first == offset else 0
        return own


def issues(stretch: Stretch, function: Function) -> dict[Instruction, Issue]:
    before: list[Instruction] = []
    earlier = stretch.only_way_in
    while earlier and len(before) + len(earlier.body) < _MOST_BEFORE:
        before[:0] = earlier.body
        earlier = earlier.only_way_in
    walk = _Walk()
    for each in before:
        walk.past(each)
    walk.groups.clear()
    found = {each: Issue(is_dropped=True) for each in stretch.body if walk.past(each)}
    for members in walk.groups.values():
        if len(members) > 1:
            widest = _known_alignment(next(iter(members)), function)
            found |= dict.fromkeys(members, Issue(False, frozenset(members.values()), widest))
    return found


def _known_alignment(access: Instruction, function: Function) -> int:
    base = next(x.base for x in access.operands if isinstance(x, Address))
    bits = alignment.known_low_bits(function).get(base.text if base else "", alignment.ALL)
    return 1 << bits


class _Walk:
    """Registers that are computed alike get one number, so equal addresses are seen to be equal."""

    def __init__(self) -> None:
        self.groups: dict[Hashable, dict[Instruction, int]] = defaultdict(dict)
        self._numbers: dict[Hashable, int] = {}
        self._registers: dict[str, int] = {}
        self._stores: Counter[str] = Counter()  # by space
        self._obstacles = 0  # shared loads, and stores elsewhere, which no shared store may pass
        self._last_stored: Hashable = None
        self._at_hand: set[Hashable] = set()

    def _number(self, operand: Operand | None) -> Hashable:
        if isinstance(operand, Name) and operand.text in self._registers:
            return "register", self._registers[operand.text], operand.is_negated
        return operand

    def past(self, each: Instruction) -> bool:
        """Whether it is dropped."""
        address = next((x for x in each.operands if isinstance(x, Address)), None)
        space = next((x for x in ("shared", "global", "local", "param") if x in each.opcode), "")
        if address and target_of(each):
            self._stores[space if each.stem != "cp" else ""] += 1
        elif each.opcode == "bar.warp.sync" or each.opcode.startswith("cp.async.wait"):
            self._stores[""] += 1
        is_dropped = False
        if address and each.stem in ("ld", "st", "ldmatrix") and not may_poll(each):
            is_dropped = self._access(each, address, space)
        self._obstacles += bool(address) and each.stem != "st" and space in ("shared", "")
        is_pure = not (address or each.guard or is_across_lanes(each))
        is_pure = is_pure and all(len(items_of(x)) == 1 for x in each.operands)
        for name in written_by(each):
            sources = tuple(map(self._number, each.operands[1:]))
            key = (each.opcode, sources) if is_pure else (each, name)
            self._registers[name.text] = self._numbers.setdefault(key, len(self._numbers))
        return is_dropped

    def _access(self, each: Instruction, address: Address, space: str) -> bool:
        where = (self._number(address.base), self._number(each.guard))
        stores = self._stores[space] + self._stores[""] if space else self._stores.total()
        value = (each.opcode.replace("st.", "ld.", 1), where, address.offset, stores)
        if each.stem != "st" and value in self._at_hand:
            return True
        self._at_hand.add(value)
        if space == "shared" and each.stem != "ldmatrix":
            if each.stem == "st" and where != self._last_stored:
                self._last_stored = where
                self._obstacles += 1
            since = self._obstacles if each.stem == "st" else stores
            self.groups[each.opcode, where, since][each] = address.offset
        return False

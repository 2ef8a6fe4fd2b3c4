"""The bank conflicts of moving a whole fragment, and an account of the worst."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from layout_explorer.analysis.access.plan import Plan, plan
from layout_explorer.analysis.banks.model import EVIDENCE, LANES, group_costs, group_sizes
from layout_explorer.core.arguments import one_of, whole_number
from layout_explorer.core.arrays import Flags, Ints, coordinates_of, read_only
from layout_explorer.core.finding import Finding, LayoutError, errors
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.result import Result
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import count, listing, named, times
from layout_explorer.notations.reading import as_fragment, parse

ELEMENT_SIZES = (1, 2, 4, 8, 16)


@dataclass(frozen=True, eq=False, repr=False)
class BankConflicts(Result):
    """`addresses` has the byte address of each instruction and lane, or -1 for none."""

    fragment: Fragment
    memory: MemoryLayout
    element_bytes: int
    addresses: Ints
    _plan: Plan
    _costs: Ints  # by instruction and group

    @property
    def op(self) -> str:
        return self._plan.op.name

    @property
    def wavefronts(self) -> int:
        return int(self._costs.sum())

    @property
    def ideal(self) -> int:
        """The cost without conflicts: one wavefront for each group."""
        return int(np.count_nonzero(self._costs))

    @property
    def ways(self) -> int:
        """The cost of the worst group; 1 is conflict-free."""
        return int(self._costs.max())

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(_findings(self))

    def _worst(self) -> tuple[int, int]:
        """The first instruction and group that cost the most."""
        return divmod(int(np.argmax(self._costs)), len(self._costs[0]))

    def _group_size(self, instruction: int) -> int:
        return int(group_sizes(self._plan.op, self.addresses[instruction : instruction + 1])[0])

    def _clashing(self, instruction: int) -> Flags:
        """By lane: whether another lane of its group wants another word of its bank."""
        addresses, piece = self.addresses[instruction], self._plan.op.piece
        word = addresses // piece * piece // NVIDIA.bank_bytes
        group, bank = np.arange(LANES) // self._group_size(instruction), word % NVIDIA.banks
        rivals = (group[:, None] == group) & (bank[:, None] == bank) & (word[:, None] != word)
        return np.asarray((rivals & (addresses >= 0)).any(axis=1) & (addresses >= 0))

    def _account(self, instruction: int, group: int) -> tuple[str, list[int]]:
        """What one group asks of its busiest bank, and the lanes that ask it."""
        size, cost = self._group_size(instruction), int(self._costs[instruction, group])
        lanes = np.arange(group * size, (group + 1) * size)
        lanes = lanes[self.addresses[instruction, lanes] >= 0]
        warp = self._plan.first_warp + instruction // self._plan.per_warp
        place = f"Instruction {instruction} (warp {warp})"
        if cost <= 1:
            served = "take 1 wavefront: no bank is asked for two words" if cost else "are inactive"
            return f"{place}: lanes {group * size} to {(group + 1) * size - 1} {served}.", []
        words = self.addresses[instruction, lanes] // NVIDIA.bank_bytes
        bank = int(np.argmax(np.bincount(np.unique(words) % NVIDIA.banks)))
        rivals = words % NVIDIA.banks == bank
        return (
            f"{place}: {named('lane', lanes[rivals].tolist(), 4)} want words "
            f"{listing(np.unique(words[rivals]).tolist(), 4)}, all in bank {bank}, so their group "
            f"takes {cost} wavefronts instead of 1."
        ), lanes[rivals].tolist()


def bank_conflicts(
    fragment: Any, memory: Any, element_bytes: int, op: str | None = None
) -> BankConflicts:
    """The cost of moving all of `fragment` to or from `memory`, which starts at bank 0.

    `op` is an instruction of `wavefronts`; or "ld" (the default), "st", "ldmatrix" or "stmatrix"
    for the widest legal one of that family.

    >>> column_reads = Fragment((32, 32), "i, j")
    >>> bank_conflicts(column_reads, "(32,32):(32,1)", 4, "ld.b32").ways
    32
    """
    fragment, memory, size = checked_pair(fragment, memory, element_bytes)
    instructions = plan(fragment, memory, size, "ld" if op is None else op)
    addresses = read_only(instructions.addresses(memory.offsets, size))
    costs = group_costs(instructions.op, addresses)
    return BankConflicts(fragment, memory, size, addresses, instructions, costs)


def checked_pair(
    fragment: Any, memory: Any, element_bytes: int
) -> tuple[Fragment, MemoryLayout, int]:
    size = whole_number(element_bytes, "element_bytes")
    one_of(size, ELEMENT_SIZES, "element_bytes")
    if not isinstance(stored := parse(memory, element_bytes=size), MemoryLayout):
        raise LayoutError(
            "memory must be a memory layout, but it is a fragment, which has threads."
        )
    held = as_fragment(fragment, "fragment", shape=stored.shape)
    if held.shape != stored.shape:
        raise LayoutError(
            f"The fragment is {times(held.shape)}, but the memory {times(stored.shape)}."
        )
    if faults := errors(held.findings):
        raise LayoutError(f"Repair the fragment first. {faults[0].message}")
    if stored.offsets.min() < 0:
        raise LayoutError("The memory layout has negative offsets, so its banks are unknown.")
    return held, stored, size


def _findings(result: BankConflicts) -> Iterator[Finding]:
    if result.ways > 1:
        instruction, group = result._worst()
        account, lanes = result._account(instruction, group)
        first = (result._plan.first_warp + instruction // result._plan.per_warp) * LANES
        leading = result._plan.leading[instruction, lanes]
        yield Finding(
            "bank_conflict",
            "error",
            f"{result.fragment.name}: {result.op} has {result.ways}-way conflicts. "
            f"{account} In all, "
            f"{count(result.wavefronts, 'wavefront')} against an ideal of {result.ideal:,}.",
            "Swizzle or pad the tile, so that these lanes land in different banks.",
            cells=tuple(coordinates_of(element, result.memory.shape) for element in leading),
            threads=tuple(first + lane for lane in lanes),
        )
    for finding in result.memory.findings:
        overwrites = finding.code == "collision" and not result._plan.op.loads
        if overwrites or finding.severity == "warning":
            yield finding
    if result.memory.element_bytes not in (None, result.element_bytes):
        message = (
            f"The memory layout was written for {result.memory.element_bytes}-byte elements, but "
            f"is used with {result.element_bytes}-byte ones."
        )
        yield Finding("element_size", "warning", message, "Check element_bytes.")
    if result.fragment.warp_size != LANES:
        message = f"The fragment has {result.fragment.warp_size}-lane warps, but this is {EVIDENCE}"
        yield Finding("other_vendor", "warning", message, "It says nothing about AMD's banks.")

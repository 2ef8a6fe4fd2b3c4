"""The bank conflicts of moving a whole fragment, and an account of the worst."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from layout_explorer.analysis.access.ops import OPS, spelling
from layout_explorer.analysis.access.pairs import FITTING, checked_pair
from layout_explorer.analysis.access.plan import Place, Plan, plan
from layout_explorer.analysis.banks.model import BankModel
from layout_explorer.analysis.banks.rules import check_known, check_vendor, judged_as, model_for
from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.arrays import Ints, coordinates_of, read_only
from layout_explorer.core.finding import Finding
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.result import Result
from layout_explorer.core.target import LINE_BYTES
from layout_explorer.core.wording import count, listing, named, span


@dataclass(frozen=True, eq=False, repr=False)
class BankConflicts(Result):
    """The cost in shared memory of moving a whole fragment."""

    fragment: Fragment
    """Who moves each element."""
    memory: MemoryLayout
    """Where each element lies."""
    element_bytes: float
    """The bytes in one element, which is 0.5 for 4 bits."""
    addresses: Ints
    """The byte address of each instruction and lane, or -1 for none."""
    plan: Plan
    costs: Ints  # by instruction and group
    model: BankModel

    @property
    def op(self) -> str:
        """The instruction that was counted, such as "ldmatrix.x4"."""
        return self.plan.op.name

    @property
    def evidence(self) -> str:
        """Whose rule this is, and how it is known."""
        return self.model.evidence

    @property
    def start(self) -> int:
        """The address of offset 0, from the start of its row of banks."""
        return _start_of(self.memory)

    @property
    def wavefronts(self) -> int:
        """The passes through the banks, over all instructions and warps."""
        return int(self.costs.sum())

    @property
    def ideal(self) -> int:
        """The cost without conflicts: one wavefront for each group."""
        return int(np.count_nonzero(self.costs))

    @property
    def ways(self) -> int:
        """The cost of the worst group; 1 is conflict-free."""
        return int(self.costs.max())

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(_findings(self))

    def worst(self) -> tuple[int, int]:
        """The first instruction and group that cost the most."""
        return divmod(int(np.argmax(self.costs)), len(self.costs[0]))

    def groups(self, instruction: int) -> Ints:
        """By lane: the group that it is served in."""
        return np.asarray(self.model.groups(self.plan.op, self.addresses[[instruction]])[0])

    def group_count(self, instruction: int) -> int:
        lanes = self.plan.op.addressing_lanes(self.model.lanes)
        return int(self.groups(instruction)[:lanes].max()) + 1

    def rivalry(self, instruction: int) -> Ints:
        """By lane: the words that its group wants from its bank. Above 1, that is a conflict."""
        return np.asarray(self.model.rivalry(self.plan.op, self.addresses[[instruction]])[0])

    def account(self, instruction: int, group: int) -> tuple[str, list[int]]:
        """What one group asks of its busiest bank, and the lanes that ask it."""
        in_group = self.groups(instruction) == group
        cost = int(self.costs[instruction, group])
        place = f"Instruction {instruction} (warp {self.plan.warp_of(instruction)})"
        if cost <= 1:
            served = "take 1 wavefront: no bank is asked for two words" if cost else "are inactive"
            return f"{place}: lanes {_runs(np.flatnonzero(in_group))} {served}.", []
        addresses = self.addresses[instruction]
        banks = self.model.bank_of(addresses)
        busiest = in_group & (self.rivalry(instruction) == cost)
        bank = banks[busiest].min()
        lanes = np.flatnonzero(busiest & (banks == bank)).tolist()
        words = np.unique(addresses[lanes] // self.model.bank_bytes).tolist()
        sentence = (
            f"{place}: {named('lane', lanes, 4)} want words {listing(words, 4)}, "
            f"all in bank {bank}, so their group takes {cost} wavefronts instead of 1."
        )
        return sentence, lanes


def bank_conflicts(
    fragment: Any,
    memory: Any,
    element_bytes: float | None = None,
    op: str | None = None,
    arch: str | None = None,
) -> BankConflicts:
    """The cost of moving all of `fragment` to or from `memory`.

    The memory starts at its own pointer, or else at bank 0.
    `element_bytes` may be left out if the memory layout knows it, or else the fragment.
    `op` is an instruction of `wavefronts`; or "ld" (the default), "st", "ldmatrix", "stmatrix"
    or "cp.async" for the widest legal one of that family. Triton's layouts are moved as Triton
    moves them. `arch`, such as "gfx942", says whose banks. It defaults to the layouts' own, or
    else to NVIDIA's.

    >>> column_reads = Fragment((32, 32), "i, j")
    >>> bank_conflicts(column_reads, "(32,32):(32,1)", 4, "ld.b32").ways
    32
    """
    fragment, memory, size = checked_pair(fragment, memory, element_bytes)
    return conflicts_of(judged_as(fragment, memory, arch), memory, size, "ld" if op is None else op)


def plan_for_banks(fragment: Fragment, memory: MemoryLayout, size: float, op: str) -> Plan:
    arch = fragment.table.arch
    check_known(arch)
    if "matrix" in spelling(op):  # says so if the card has none
        model_for(arch, OPS[f"{spelling(op).partition('.')[0]}.x4"])
    return plan(fragment, memory, size, op, warp_size_of(arch), Place(SHARED, _start_of(memory)))


def _start_of(memory: MemoryLayout) -> int:
    return memory.table.start % LINE_BYTES


def addresses_in_banks(
    fragment: Fragment, memory: MemoryLayout, size: float, op: str
) -> tuple[Plan, Ints]:
    """The instructions, and each one's addresses. It refuses one that the card has no rule for."""
    check_vendor(fragment.table.arch, op)
    instructions = plan_for_banks(fragment, memory, size, op)
    model_for(fragment.table.arch, instructions.op)
    return instructions, read_only(instructions.addresses(memory.offsets, size, _start_of(memory)))


def conflicts_of(fragment: Fragment, memory: MemoryLayout, size: float, op: str) -> BankConflicts:
    """By the rule of the fragment's architecture."""
    instructions, addresses = addresses_in_banks(fragment, memory, size, op)
    model = model_for(fragment.table.arch, instructions.op)
    costs = model.costs(instructions.op, addresses)
    return BankConflicts(fragment, memory, size, addresses, instructions, costs, model)


def _runs(lanes: Ints) -> str:
    runs = np.split(lanes, np.flatnonzero(np.diff(lanes) > 1) + 1)
    return listing([span(run[0], run[-1]) for run in runs])


def _findings(result: BankConflicts) -> Iterator[Finding]:
    if result.ways > 1:
        instruction, group = result.worst()
        account, lanes = result.account(instruction, group)
        first = result.plan.warp_of(instruction) * result.model.lanes
        leading = result.plan.leading[instruction, lanes]
        yield Finding.in_parts(
            "bank_conflict",
            "error",
            f"{result.fragment.name}: {result.op} has {result.ways}-way conflicts.",
            f"{account} In all, "
            f"{count(result.wavefronts, 'wavefront')} against an ideal of {result.ideal:,}.",
            "Swizzle or pad the tile, so that these lanes land in different banks.",
            cells=tuple(coordinates_of(element, result.memory.shape) for element in leading),
            threads=tuple(first + lane for lane in lanes),
        )
    if result.start:
        message = f"The pointer is {count(result.start, 'byte')} into a row of banks."
        yield Finding("pointer_offset", "note", f"{message} Addresses count from that row's start.")
    for finding in result.memory.findings:
        overwrites = finding.code == "collision" and not result.plan.op.loads
        if overwrites or finding.severity == "warning" or finding.code in FITTING:
            yield finding
    if result.fragment.warp_size != result.model.lanes:
        message = (
            f"The fragment has {result.fragment.warp_size}-lane warps, but is counted with "
            f"{result.model.lanes} lanes to a warp, by {result.model.evidence}"
        )
        yield Finding("other_vendor", "warning", message, "Check arch, and the warp size.")

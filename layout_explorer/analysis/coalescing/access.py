"""The sectors of moving a whole fragment to or from global memory."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from layout_explorer.analysis.access.ops import COPY, FAMILIES, WIDEST, bytes_at, spelling
from layout_explorer.analysis.access.pairs import FITTING, checked_pair
from layout_explorer.analysis.access.plan import Place, Plan, plan
from layout_explorer.analysis.coalescing import causes, dealing
from layout_explorer.analysis.coalescing.model import EVIDENCE, Demand, demand
from layout_explorer.core.arch import is_amd
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.arrays import Ints, coordinates_of, read_only
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import GLOBAL
from layout_explorer.core.result import Result
from layout_explorer.core.target import LINE_BYTES, NVIDIA, SECTOR_BYTES
from layout_explorer.core.wording import count
from layout_explorer.notations.writing import lines_to_copy

_WITHOUT_A_LAYOUT = {
    causes.STRIDE: "Store the tensor so that these elements are neighbours, or take a tile that "
    "is longer along memory.",
    causes.MISALIGNMENT: f"Make the base and the row pitch multiples of {SECTOR_BYTES} bytes.",
    causes.RAGGED: f"Deal each warp a multiple of {SECTOR_BYTES} bytes of a row at a time.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Coalescing(Result):
    """The cost in global memory of moving a whole fragment.

    Another thread layout may move `widest` bytes at a time.
    """

    fragment: Fragment
    """Who moves each element."""
    memory: MemoryLayout
    """Where each element lies, with the strides of its tensor."""
    element_bytes: float
    """The bytes in one element, which is 0.5 for 4 bits."""
    base: int
    """The bytes from the tile's pointer to its start, within a line."""
    start: int
    """The address of offset 0, counted as `addresses` are."""
    addresses: Ints
    """By instruction and lane: the bytes from the start of a 128-byte line, or -1 for none."""
    plan: Plan
    demand: Demand
    widest: int

    @property
    def op(self) -> str:
        """The instruction that was counted, such as "ld.b128"."""
        return self.plan.op.name

    @property
    def sectors(self) -> int:
        """The 32-byte sectors that all its requests touch."""
        return int(self.demand.sectors.sum())

    @property
    def ideal(self) -> int:
        """The cost if each request's bytes lay side by side, from the start of a sector."""
        return int(self.demand.ideal.sum())

    @property
    def requests(self) -> int:
        """The warp instructions that have an active lane."""
        return int(np.count_nonzero(self.demand.sectors))

    @property
    def unused_bytes(self) -> int:
        """What the requests fetch, and do not want."""
        return self.sectors * SECTOR_BYTES - int(self.demand.wanted_bytes.sum())

    @property
    def cause(self) -> str | None:
        """Of the worst request's waste: "stride", "misalignment", "ragged" or "narrow"."""
        return self.why(self.worst()).kind if self.sectors > self.ideal else None

    @cached_property
    def suggestion(self) -> "Coalescing | None":
        """The same move by a thread layout that takes fewer sectors, or else fewer requests."""
        wanted = self.fragment.table.copies > 0
        size = self.element_bytes
        best = None
        for dealt, width in dealing.along_memory(self.fragment, self.memory, size, self.widest):
            with suppress(LayoutError):  # memory does not allow this width
                op = f"{self.plan.op.family}.b{8 * width}"
                moved = coalescing_of(
                    dealing.masked(dealt, wanted), self.memory, size, op, self.base
                )
                if _price(moved) < _price(best or self):
                    best = replace(moved, fragment=dealt)
        return best

    @property
    def spellings(self) -> dict[str, str]:
        """The thread layout in each notation, or the reason why it has no form there."""
        return lines_to_copy(self.fragment)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(_findings(self))

    def worst(self) -> int:
        """The first instruction that wastes most; of those, one that is not idle."""
        waste = self.demand.sectors - self.demand.ideal
        return int(np.argmax(np.where(self.demand.sectors > 0, waste, -1)))

    def why(self, instruction: int) -> causes.Cause:
        first = instruction - instruction % self.plan.per_warp
        siblings = self.addresses[first : first + self.plan.per_warp]
        addresses = self.addresses[instruction]
        return causes.cause_of(addresses, siblings, self.plan.op.width, self._row_starts)

    @cached_property
    def _row_starts(self) -> Ints:
        """A gap begins a row too, since a tile's rows may have been flattened into one."""
        offsets = self.memory.offsets
        used = np.unique(offsets)
        after_gaps = used[np.diff(used, prepend=used[0]) != 1]
        firsts = np.union1d(after_gaps, offsets.min(axis=self.memory.table.order[0]))
        return self.start + bytes_at(firsts, self.element_bytes)

    def account(self, instruction: int) -> str:
        place = f"Instruction {instruction} (warp {self.plan.warp_of(instruction)})"
        touched = int(self.demand.sectors[instruction])
        ideal = self.demand.ideal[instruction]
        if not touched:
            return f"{place} has no active lane."
        wanted = count(int(self.demand.wanted_bytes[instruction]), "byte")
        cost = f"{place} wants {wanted} and touches {count(touched, 'sector')}"
        if touched == ideal:
            return f"{cost}, the fewest that could hold them."
        return f"{cost}, where {ideal} would do. {self.why(instruction).sentence}"


def coalescing(
    fragment: Any,
    memory: Any,
    element_bytes: float | None = None,
    op: str | None = None,
    base: int = 0,
) -> Coalescing:
    """The cost of moving all of `fragment` to or from global memory.

    `memory` is the tile, with the strides of the tensor that it lies in. It starts `base` bytes
    after its own pointer, or after an aligned address if it has none. `op` is an instruction of
    `sectors`; or "ld" (the default), "st" or "cp.async" for the widest legal one.

    >>> column_reads = coalescing(Fragment((32, 8), "i, j"), "(32,8):(129,1)", 4)
    >>> column_reads.sectors, column_reads.ideal
    (256, 32)
    """
    fragment, memory, size = checked_pair(fragment, memory, element_bytes, GLOBAL)
    base = whole_number(base, "base", 0, 2**62)
    if (base + memory.table.start) % size:
        raise LayoutError(
            f"The tile starts at byte {base + memory.table.start:,}, which is not a multiple of "
            f"an element's {size} bytes. The base is counted in bytes.",
            argument="base",
        )
    if fragment.warp_size != NVIDIA.warp_size or is_amd(fragment.table.arch):
        whose = (
            "is AMD's" if is_amd(fragment.table.arch) else f"has {fragment.warp_size}-lane warps"
        )
        raise LayoutError(
            f"The fragment {whose}, but sectors are {EVIDENCE} "
            "How other vendors' cards coalesce is not modelled.",
            argument="fragment",
        )
    return coalescing_of(fragment, memory, size, "ld" if op is None else op, base % LINE_BYTES)


def coalescing_of(
    fragment: Fragment, memory: MemoryLayout, size: float, op: str, base: int
) -> Coalescing:
    lowest = int(bytes_at(memory.offsets.min(keepdims=True), size).item())
    lines_before = -(min(lowest, 0) // LINE_BYTES)  # a negative stride reaches before the base
    start = (base + memory.table.start) % LINE_BYTES + lines_before * LINE_BYTES
    planned = plan(fragment, memory, size, op, NVIDIA.warp_size, Place(GLOBAL, start))
    addresses = read_only(planned.addresses(memory.offsets, size, start))
    widest = WIDEST if spelling(op, GLOBAL) in FAMILIES else planned.op.width
    cost = demand(addresses, planned.op.width)
    return Coalescing(fragment, memory, size, base, start, addresses, planned, cost, widest)


def in_runs_of(vector: int, result: Coalescing) -> Coalescing:
    """With no instruction over `vector` elements, even where a thread's next run is adjacent."""
    run_bytes = max(int(vector * result.element_bytes), 1)
    narrowest = 4 if result.plan.op.family == COPY else 1
    width = max(run_bytes & -run_bytes, narrowest)
    if width >= result.plan.op.width:
        return result
    return replace(_with_op(result, f"{result.plan.op.family}.b{8 * width}"), widest=result.widest)


def _with_op(result: Coalescing, op: str) -> Coalescing:
    return coalescing_of(result.fragment, result.memory, result.element_bytes, op, result.base)


def _price(result: Coalescing) -> tuple[int, int]:
    return result.sectors, result.requests


def _findings(result: Coalescing) -> Iterator[Finding]:
    if result.sectors > result.ideal:
        yield _waste(result)
    elif better := result.suggestion:
        message = (
            f"{result.op} wastes no sector, but takes "
            f"{count(result.requests, 'request')} for {count(result.sectors, 'sector')}."
        )
        yield Finding("more_requests", "note", message, offer(better))
    if left_out := int((result.fragment.table.copies == 0).sum()):
        message = f"No thread holds {count(left_out, 'element')}, so they are taken as masked off."
        yield Finding("masked", "note", message)
    for finding in result.memory.findings:
        overwrites = finding.code == "collision" and result.plan.op.family == "st"
        if overwrites or finding.severity == "warning" or finding.code in FITTING:
            yield finding


def _waste(result: Coalescing) -> Finding:
    instruction = result.worst()
    cause = result.why(instruction)
    first = result.plan.warp_of(instruction) * NVIDIA.warp_size
    leading = result.plan.leading[instruction, list(cause.lanes)]
    return Finding.in_parts(
        "uncoalesced",
        "error",
        f"{result.op} is not coalesced.",
        f"{result.account(instruction)} "
        f"In all, {count(result.sectors, 'sector')} against an ideal of {result.ideal:,}.",
        way_out(result),
        cells=tuple(coordinates_of(element, result.memory.shape) for element in leading),
        threads=tuple(first + lane for lane in cause.lanes),
    )


def way_out(result: Coalescing, obstacle: str = "") -> str:
    """For a result that wastes sectors. `obstacle` says why it is not wider, if a caller knows."""
    advice = [obstacle or _obstacle(result)] if result.cause == causes.NARROW else []
    better = result.suggestion
    if better and better.sectors < result.sectors:
        advice.append(offer(better))
        result = better
    else:
        advice.append("No other way of dealing the tile to the threads was found to help.")
    if result.cause in _WITHOUT_A_LAYOUT:
        advice.append(_WITHOUT_A_LAYOUT[result.cause])
    return " ".join(advice)


def _obstacle(result: Coalescing) -> str:
    """What stands in the way of an instruction that is twice as wide, if anything does."""
    family = result.plan.op.family
    try:
        _with_op(result, f"{family}.b{16 * result.plan.op.width}")
    except LayoutError as error:
        return str(error)
    return f"These addresses would allow {_with_op(result, family).op}."


def offer(better: Coalescing) -> str:
    return (
        f"With neighbouring lanes on neighbouring addresses, as suggested, {better.op} takes "
        f"{count(better.sectors, 'sector')} in {count(better.requests, 'request')}."
    )

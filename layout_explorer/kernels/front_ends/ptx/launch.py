"""What lasts for a whole launch: its sizes, its memory, and what it has to report."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding
from layout_explorer.core.target import NVIDIA
from layout_explorer.kernels.front_ends.ptx.memory import Memory, Region
from layout_explorer.kernels.trace import Emit, Hop, Position, Site

LANES = NVIDIA.warp_size
_MOST_REASONS = 255
_MOST_OF_A_CODE = 20


@dataclass(frozen=True, eq=False)
class Spot:
    """Where an instruction is. `line` and `where` are in the user's own source, if it is known."""

    opcode: str
    positions: tuple[Position, ...]
    ir_lines: tuple[int, ...]  # of all its copies at that position
    line: int
    where: str


class Moment(NamedTuple):
    """An access that the search for races has seen. A strong one is an atomic, or as good as."""

    spot: Spot
    verb: str
    is_strong: bool


@dataclass(eq=False)
class Launch:
    """Blocks have serial numbers, in the order in which they run. `numbers` gives their own."""

    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int
    memory: Memory
    emit: Emit
    has_fences: bool = False
    is_of_triton: bool = False
    checks_hazards: bool = True
    followed: int = 0  # the reason that marks the value whose `hops` are wanted
    hops: dict[tuple[str, str, str], Hop] = field(default_factory=dict)
    numbers: list[int] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)
    history: list[Moment | None] = field(default_factory=lambda: [None])
    reasons: list[str] = field(default_factory=lambda: [""])
    faults_if_stored: dict[int, Finding] = field(default_factory=dict)  # by a reason's number
    sites: dict[object, Site] = field(default_factory=dict)
    released: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # times, by block
    acquired: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    _told: dict[str, set[object]] = field(default_factory=dict)

    @property
    def threads(self) -> int:
        """Of a block, in whole warps."""
        return -(-math.prod(self.block) // LANES) * LANES

    def doubt(self, reason: str) -> int:
        """The number of a reason, which completes "It depends on ..."."""
        if reason not in self.reasons and len(self.reasons) >= _MOST_REASONS:
            reason = "a value that is not known"
        if reason not in self.reasons:
            self.reasons.append(reason)
        return self.reasons.index(reason)

    def is_new(self, code: str, key: object) -> bool:
        """Each fault is told once for each place."""
        told = self._told.setdefault(code, set())
        if key in told or len(told) >= _MOST_OF_A_CODE:
            return False
        told.add(key)
        return True

    def site(
        self, spot: Spot, kind: str, instruction: str, region: Region | None, size: int
    ) -> Site:
        """The copies of an unrolled line share one. `size` is the bytes of an element."""
        key = (spot, kind, instruction, region)
        if key not in self.sites:
            array = region.array(size) if region else None
            self.sites[key] = Site(
                kind, spot.positions, instruction, array, spot.opcode, spot.ir_lines
            )
        return self.sites[key]

    def uncounted(self, spot: Spot, kind: str, reason: str) -> Site:
        """With a `reason`, it moves data in a way that has no count."""
        if (spot, kind) not in self.sites:
            self.sites[spot, kind] = Site(
                kind,
                spot.positions,
                name=spot.opcode,
                ir_lines=spot.ir_lines,
                reason=reason,
                is_hidden=bool(reason),
            )
        return self.sites[spot, kind]

    def thread_name(self, serial: int, thread: int) -> str:
        name = f"thread {_coordinates(thread, self.block)}"
        if math.prod(self.grid) == 1:
            return name
        return f"{name} of block {_coordinates(self.numbers[serial], self.grid)}"


def _coordinates(number: int, sizes: tuple[int, ...]) -> str:
    x, y, z = number % sizes[0], number // sizes[0] % sizes[1], number // sizes[0] // sizes[1]
    return str((x, y, z) if sizes[2] > 1 else (x, y) if sizes[1] > 1 else x)

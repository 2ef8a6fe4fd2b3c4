"""The tables behind the two kinds of layout, and what is counted from them."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.arrays import Flags, Ints, read_only
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.digits import axis_line
from layout_explorer.core.formulas.formula import REPLICA, Formula, Formulas, coordinate_names
from layout_explorer.core.formulas.recover import recover_formula
from layout_explorer.core.layouts.inference import infer_slots
from layout_explorer.core.layouts.placements import Placements
from layout_explorer.core.layouts.spaces import MAX_CTAS, Cluster, CopyInstruction, TensorCells
from layout_explorer.core.target import NVIDIA, Target

EMPTY = -1  # in `tv`: a slot that holds nothing


@dataclass(frozen=True, eq=False)
class FragmentTable:
    """`rows` are as they were built, with any duplicate replicas. `given` are its formulas.

    `compiler` and `arch` are those that the source names. They decide how it is moved to memory.
    The threads are those of `ctas` equal CTAs. With `by_cta`, each "thread" is a whole CTA.
    """

    shape: tuple[int, ...]
    rows: Placements
    threads: range
    num_values: int
    replicate_size: int = 1
    given: Formulas = field(default_factory=Formulas)
    warp_size: int = NVIDIA.warp_size
    element_bits: int | None = None
    compiler: str = ""
    arch: str = ""
    ctas: int = 1
    by_cta: bool = False
    copy: CopyInstruction | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "ctas", whole_number(self.ctas, "ctas", most=MAX_CTAS))
        if self.ctas > 1 and (self.threads.start or len(self.threads) % self.ctas):
            raise LayoutError(
                f"Threads {self.threads[0]} to {self.threads[-1]} are not those of {self.ctas} "
                "equal CTAs, numbered from 0.",
                argument="ctas",
            )
        object.__setattr__(self, "warp_size", Target(self.warp_size).warp_size)
        limits.check_table(len(self.threads), self.num_values)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def cta_size(self) -> int:
        """What a thread's number is divided by to give its CTA."""
        return self.threads.stop // self.ctas

    @cached_property
    def placements(self) -> Placements:
        return self.rows.distinct()

    @cached_property
    def in_table(self) -> Flags:
        """Which placements have a thread and a slot that exist."""
        _, thread, slot = self.placements
        in_block = (thread >= self.threads.start) & (thread < self.threads.stop)
        return in_block & (slot >= 0) & (slot < self.num_values)

    @cached_property
    def held(self) -> tuple[Ints, Ints]:
        """For the placements in the table: the element, and its flat position in `tv`."""
        rows = self.placements if self.in_table.all() else self.placements.where(self.in_table)
        position = (rows.thread - self.threads.start) * self.num_values + rows.slot
        return rows.element, position

    @cached_property
    def occupancy(self) -> Ints:
        """Like `tv`, but the number of elements in each slot."""
        _, position = self.held
        return _counts(position, len(self.threads) * self.num_values).reshape(-1, self.num_values)

    @cached_property
    def copies(self) -> Ints:
        """The number of placements of each element of the tile."""
        element = self.placements.element
        has_strays = element.max(initial=0) >= self.size
        return _counts(element[element < self.size] if has_strays else element, self.size)

    @cached_property
    def tv(self) -> Ints:
        element, position = self.held
        table = np.full(len(self.threads) * self.num_values, EMPTY, np.int64)
        table[position] = element
        np.minimum.at(table, position, element.astype(np.int64))
        return read_only(table).reshape(-1, self.num_values)

    @cached_property
    def formulas(self) -> Formulas:
        """As given, or else recovered from the table."""
        if self.given.thread and self.given.slot:
            return self.given
        by_replica = self.by_replica()
        if by_replica is None:
            return self.given
        threads, slots = by_replica
        names = coordinate_names(len(self.shape))
        return Formulas(
            self.given.thread or recover_formula(threads - self.threads.start, (*names, REPLICA)),
            self.given.slot or recover_formula(slots, names),
        )

    @cached_property
    def slots_are_inferred(self) -> bool:
        """Whether leaving the slot formula out would give these slots."""
        by_replica = self.by_replica()
        if by_replica is None:
            return False
        threads, slots = by_replica
        return np.array_equal(infer_slots(threads[..., 0]), slots)

    def by_replica(self) -> tuple[Ints, Ints] | None:
        """Threads by (coordinates, replica) and slots by coordinates, if TileLang's form fits."""
        if len(self.rows.element) != self.size * self.replicate_size:
            return None
        element, thread, slot = (column.reshape(*self.shape, -1) for column in self.rows)
        numbers = np.arange(self.size).reshape(*self.shape, 1)
        if (element != numbers).any() or (slot != slot[..., :1]).any():
            return None
        return thread, slot[..., 0]


@dataclass(frozen=True, eq=False)
class MemoryTable:
    """`row_length` is the buffer's, if it was given as an array of several dimensions; else 0.

    `space` and `arch` are those that the source names, and `start` is its pointer's address.
    `sharing` elements have each offset on purpose, as those with one scale do. In the space of
    coordinates, an offset is a point's column-major number within `extents`.
    """

    offsets: Ints
    element_bits: int | None = None
    given: Formula | None = None
    row_length: int = 0
    space: str = ""
    start: int = 0
    arch: str = ""
    cluster: Cluster | None = None
    cells: TensorCells | None = None
    sharing: int = 1
    extents: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if max(int(self.offsets.max()), -int(self.offsets.min())) > limits.MAX_ID:
            raise LayoutError(f"Offsets are limited to {limits.MAX_ID:,}.")
        object.__setattr__(self, "offsets", read_only(self.offsets.astype(np.int64, order="C")))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.offsets.shape)

    @cached_property
    def span(self) -> int:
        return int(self.offsets.max()) + 1 - min(int(self.offsets.min()), 0)

    @cached_property
    def formula(self) -> Formula | None:
        """As given, or else recovered from the table."""
        return self.given or recover_formula(self.offsets, coordinate_names(len(self.shape)))

    @cached_property
    def order(self) -> tuple[int, ...]:
        """The dimensions by the size of their first step, fastest first."""
        return tuple(sorted(range(len(self.shape)), key=self._first_step))

    def _first_step(self, axis: int) -> float:
        """A dimension that does not move counts as the slowest."""
        line = axis_line(self.offsets, axis)
        if len(line) == 1 or line[1] == line[0]:
            return math.inf
        return abs(int(line[1] - line[0]))

    def part(self, index: Any) -> "MemoryTable":
        """The elements that a numpy index picks."""
        cluster = self.cluster and replace(self.cluster, homes=self.cluster.homes[index])
        return replace(self, offsets=self.offsets[index], given=None, cluster=cluster)

    @property
    def places(self) -> Ints:
        """The offsets, with each CTA's memory after the last one's."""
        return (
            self.offsets + self.cluster.homes * np.int64(self.span)
            if self.cluster
            else self.offsets
        )

    @cached_property
    def overlapping(self) -> Flags:
        """By element number: whether its place has more elements than are meant to share it."""
        ordered = np.sort(self.places, axis=None)
        later = ordered[self.sharing :]
        return np.isin(self.places.ravel(), later[later == ordered[: len(later)]])


def _counts(numbers: Ints, size: int) -> Ints:
    """How often each of 0 to `size` - 1 occurs. `np.bincount` would make two 64-bit copies."""
    counts = np.zeros(size, np.int32)
    np.add.at(counts, numbers, np.int32(1))
    return counts

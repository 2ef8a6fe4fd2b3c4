"""The state of one batch of blocks: registers, masks, and where each thread waits."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values
from layout_explorer.kernels.front_ends.ptx.launch import LANES, Launch
from layout_explorer.kernels.front_ends.ptx.memory import Region, Storage

Slot = int | str  # a number is for a register that lives within one stretch
Doubts = Values | None  # None if every value is known
Step = Callable[["Machine"], None]
_SPECIAL = ("tid", "ntid", "ctaid", "nctaid", "clusterid", "nclusterid")


class Machine:
    """`mask` has the threads that run now, or is None for all. A write keeps the old values outside
    `keep`, which is None while no other thread is alive. In a `guard`, short-lived ones do too.
    """

    def __init__(self, launch: Launch, numbers: Sequence[int]) -> None:
        self.launch = launch
        self.serials = np.arange(len(numbers), dtype=np.int64) + len(launch.numbers)
        launch.numbers += numbers
        self.shape = (len(numbers), launch.threads)
        self.values: dict[Slot, Values] = {}
        self.doubts: dict[Slot, Values] = {}
        self.alive: Values = np.arange(launch.threads)[None] < math.prod(launch.block)
        self.mask: Values | None = None
        self.keep: Values | None = None
        self.guard: Values | None = None
        self.guard_doubts: Doubts = None
        self.node: Any = None
        self.ready: dict[Any, Values] = {}
        self.deferred: dict[Any, Values] = {}  # these wait for memory to change
        self.parked: list[Any] = []  # at barriers
        self.arrivals: dict[int, Any] = {}
        self.changes = 0  # it grows whenever a waiting thread might get further
        self.spans: dict[int, Any] = {}
        self.notes: dict[object, Any] = {}  # what a step keeps from one turn to the next
        self.floor = len(launch.history) - 1  # all threads of a block have met since this time
        self.warp_floor = self.floor
        self._numbers = np.array(numbers, np.int64)[:, None]
        self._storages: dict[Region, Storage] = {}

    @property
    def time(self) -> int:
        return len(self.launch.history) - 1

    @cached_property
    def lanes(self) -> Ints:
        return np.arange(self.shape[1], dtype=np.int64)[None] % LANES

    @cached_property
    def thread_ids(self) -> Ints:
        """No two threads of a launch have the same."""
        return self.serials[:, None] * self.shape[1] + np.arange(self.shape[1])

    @cached_property
    def known(self) -> Ints:
        """By block, warp and other warp: up to which time the other's accesses come first."""
        warps = self.shape[1] // LANES
        return np.zeros((self.shape[0], warps, warps), np.int64)

    @cached_property
    def met_lanes(self) -> Ints:
        """By block, thread and other lane: as `known`, for a barrier of only some lanes."""
        return np.zeros((*self.shape, LANES), np.int64)

    @cached_property
    def converged(self) -> Ints:
        """By block and warp: when its lanes last exchanged values. Earlier loads are over."""
        return np.zeros((self.shape[0], self.shape[1] // LANES), np.int64)

    def enter(self, threads: Values) -> None:
        """These run now."""
        self.mask = None if threads.all() else threads
        self.keep = threads if self.ready or self.deferred or self.parked else None

    def storage(self, region: Region) -> Storage:
        if region.storage:
            return region.storage
        if region not in self._storages:
            shape = (self.shape[0], 1) if region.space == "shared" else self.shape
            rows = np.arange(math.prod(shape), dtype=np.int64).reshape(shape)
            unwritten = self.launch.doubt(f"a part of {region.name} that was never written")
            size = region.start - region.origin + region.size
            self._storages[region] = Storage(size, rows, unwritten)
        return self._storages[region]

    def first_value(self, slot: Slot) -> Values:
        """Of a special register, or of one that is read before it is written."""
        value = (
            self._special(slot[1:]) if str(slot).startswith("%") and isinstance(slot, str) else None
        )
        is_special = str(slot).startswith("%")
        # Triton leaves a register unset only where nothing depends on it, such as half of a pair.
        if value is None and (is_special or not self.launch.is_of_triton):
            reason = (
                f"{slot}, which only the card knows" if is_special else "a variable with no value"
            )
            self.doubts[slot] = np.full((1, 1), self.launch.doubt(reason), np.uint8)
        self.values[slot] = np.atleast_2d(0 if value is None else value).astype(np.uint32)
        return self.values[slot]

    def _special(self, name: str) -> Any:
        launch = self.launch
        stem, _, axis = name.partition(".")
        if stem in _SPECIAL and axis in ("x", "y", "z"):
            sizes, place = launch.block if "tid" in stem else launch.grid, "xyz".index(axis)
            if stem.startswith("n") or sizes[place] == 1:
                return sizes[place] if stem.startswith("n") else 0
            numbers = np.arange(self.shape[1]) if stem == "tid" else self._numbers
            return numbers // math.prod(sizes[:place]) % sizes[place]
        bit = 1 << self.lanes
        masks = {"eq": bit, "lt": bit - 1, "le": 2 * bit - 1, "ge": -bit, "gt": -2 * bit}
        return {
            "laneid": self.lanes,
            "dynamic_smem_size": launch.shared_bytes,
            **{f"lanemask_{test}": mask for test, mask in masks.items()},
            **dict.fromkeys(("cluster_ctarank", "cluster_ctaid", "is_explicit_cluster"), 0),
            **dict.fromkeys(("cluster_nctarank", "cluster_nctaid"), 1),
        }.get(stem)

    def doubts_of(self, slots: Iterable[Slot | None]) -> Doubts:
        """In the threads that run."""
        found = self.guard_doubts
        for slot in slots if self.doubts else ():
            found = either(found, self.doubts.get(slot))  # type: ignore[arg-type]
        if found is not None and self.mask is not None:
            found = found * self.mask
        return found if found is not None and found.any() else None

    def put(self, slot: Slot, value: Values, doubts: Doubts = None) -> None:
        keep = self.guard if type(slot) is int else self.keep
        if keep is not None and (self.guard is not None or slot in self.values):
            old = self.values[slot] if slot in self.values else self.first_value(slot)
            value = np.where(keep, value, as_type(old, value.dtype))
            if doubts is not None or slot in self.doubts:
                doubts = np.where(keep, doubts_or_zero(doubts), self.doubts.get(slot, _KNOWN))
                doubts = doubts if doubts.any() else None
        self.values[slot] = value
        if doubts is not None:
            self.doubts[slot] = doubts
        elif self.doubts:
            self.doubts.pop(slot, None)

    def full(self, values: Values) -> Values:
        return values if values.shape == self.shape else np.broadcast_to(values, self.shape)

    def by_warp(self, values: Values) -> Values:
        """By block, warp and lane."""
        return np.broadcast_to(values, (len(values), self.shape[1])).reshape(len(values), -1, LANES)

    @property
    def running(self) -> Values:
        return _EVERY if self.mask is None else self.mask

    def each_thread(self, *values: Values) -> Iterator[tuple[int, ...]]:
        """The block and the number of each thread that runs, and its own of these values."""
        place = np.nonzero(self.full(self.running))
        columns = (*place, *(self.full(each)[place] for each in values))
        return zip(*(column.tolist() for column in columns), strict=True)

    def name_of(self, block: int, thread: int) -> str:
        return self.launch.thread_name(int(self.serials[block]), int(thread))

    def first_of(self, threads: Values) -> tuple[int, int]:
        block, thread = divmod(int(self.full(threads).argmax()), self.shape[1])
        return block, thread


_EVERY = np.ones((1, 1), bool)
_KNOWN = np.zeros((1, 1), np.uint8)


def either(first: Doubts, second: Doubts) -> Doubts:
    if first is None or second is None:
        return second if first is None else first
    return np.asarray(np.maximum(first, second))


def doubts_or_zero(doubts: Doubts) -> Values:
    return _KNOWN if doubts is None else doubts


def as_type(values: Values, dtype: np.dtype[Any]) -> Values:
    """The same bits. A register that is wider than the type gives its low ones."""
    if values.dtype == dtype:
        return values
    if dtype.kind == "b":
        return values.astype(bool)
    if values.itemsize != dtype.itemsize:
        values = values.view(f"u{values.itemsize}").astype(f"u{dtype.itemsize}")
    return values.view(dtype)

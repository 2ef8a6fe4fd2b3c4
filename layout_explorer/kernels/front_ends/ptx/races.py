"""Find two accesses to one place, by different threads, with nothing that puts them in order.

Each cell remembers its last write and two of its reads, as a time and a thread in one number. Reads
wait in a list until a write comes, so the reads between two barriers usually cost nothing.
"""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values
from layout_explorer.kernels.front_ends.ptx.launch import LANES, Moment
from layout_explorer.kernels.front_ends.ptx.machine import Machine
from layout_explorer.kernels.front_ends.ptx.memory import MOST_WRITTEN_BYTES
from layout_explorer.kernels.front_ends.ptx.places import Place, Reach
from layout_explorer.kernels.trace import Hazard

_THREAD = 2**32 - 1  # the low bits of an entry
_MOST_WAITING = 128
_IN_BLOCK = "Put a __syncthreads() between them, where every thread of the block reaches it."
_IN_WARP = (
    "The lanes of a warp need not run in step. Put a __syncthreads() between them, or a "
    "__syncwarp() if no two warps share an element there."
)
_BETWEEN_BLOCKS = "Blocks run in any order. Give each its own elements, or use an atomic."
_AT_ONCE = "Give each thread its own element, let only one write, or use an atomic."
_IN_TRITON = "Put a tl.debug_barrier() between them, or give each value its own element."
_WAIT = "Wait for the copy's group, and then for the other threads, before the read."


class Watch:
    """Over one storage, in cells of the narrowest access that it has had."""

    def __init__(self, size: int, cell: int) -> None:
        self.cell = cell
        self.last_write = self.last_read = 0
        self.copies_in_flight = 0
        self.waiting: list[tuple[Place, int, int]] = []  # each read's width and time
        self._size = size
        self._entries: dict[str, Ints] = {}

    def entries(self, kind: str) -> Ints:
        if kind not in self._entries:
            self._entries[kind] = np.zeros(self._size // self.cell, np.int64)
        return self._entries[kind]

    def refine(self, width: int) -> None:
        self._entries = {k: x.repeat(self.cell // width) for k, x in self._entries.items()}
        self.cell = width

    def get(self, kind: str, place: Place, number: int) -> Ints:
        part = place.part(self.entries(kind), self.cell, number)
        return part.take(place.span.indices(place.storage, self.cell))

    def set(self, kind: str, place: Place, number: int, entries: Ints) -> None:
        place.scatter(self.entries(kind), entries, self.cell, number)


def _watch(machine: Machine, place: Place, reach: Reach, is_strong: bool) -> Watch | None:
    """It also gives the access its time."""
    region, launch = place.region, machine.launch
    # Triton puts in its own barriers, and the copies of a sum that it stores may round differently.
    is_exposed = not launch.is_of_triton if region.space == "shared" else region.space == "global"
    if not (is_exposed and region.is_writable and launch.checks_hazards):
        return None
    if region.size > MOST_WRITTEN_BYTES:
        if launch.is_new("hazards_unchecked", region):
            message = (
                f"{region.name} is over {MOST_WRITTEN_BYTES:,} bytes, so its races are not sought."
            )
            launch.emit(Finding("hazards_unchecked", "warning", message))
        return None
    if place.storage.watch is None:
        place.storage.watch = Watch(len(place.storage.data), reach.width)
    watch: Watch = place.storage.watch
    if reach.width < watch.cell:
        watch.refine(reach.width)
    launch.history.append(Moment(reach.spot, reach.verb, is_strong))
    return watch


def _floor(machine: Machine, place: Place) -> int:
    """Nothing up to this time can race. Other blocks see global memory, and meet at no barrier."""
    return machine.floor if place.region.space == "shared" else 0


def note_read(machine: Machine, place: Place, reach: Reach, is_strong: bool = False) -> None:
    if is_strong and machine.launch.has_fences:
        machine.launch.acquired[_blocks_in(machine, place)] = machine.time + 1
    if (watch := _watch(machine, place, reach, is_strong)) is None:
        return
    floor = _floor(machine, place)
    for number in range(reach.width // watch.cell):
        if watch.copies_in_flight:
            _check_flight(machine, place, watch.get("flight", place, number), number * watch.cell)
        if watch.last_write > floor:
            _check(machine, place, watch.get("write", place, number), number * watch.cell)
    watch.waiting.append((place, reach.width, machine.time))
    if len(watch.waiting) > _MOST_WAITING:
        enter_reads(machine, watch)


def enter_reads(machine: Machine, watch: Watch) -> None:
    waiting, watch.waiting = watch.waiting, []
    for place, width, time in waiting:
        if time <= _floor(machine, place):
            continue
        place = _without_copies(machine, place) if machine.launch.is_of_triton else place
        entries = machine.thread_ids | time << 32
        watch.last_read = time
        for number in range(width // watch.cell):
            before = watch.get("read", place, number)
            watch.set("read", place, number, entries)
            # Of all who read a cell, keep one that is not the last.
            last = watch.get("read", place, number)
            other = np.where(last != entries, entries, before)
            is_other = (other != 0) & ((other ^ last) & _THREAD != 0)
            is_other = is_other if place.span.mask is None else is_other & place.span.mask
            indices = machine.full(place.span.indices(place.storage, watch.cell))[is_other]
            place.part(watch.entries("other"), watch.cell, number)[indices] = other[is_other]


def _without_copies(machine: Machine, place: Place) -> Place:
    """Triton's spare threads load a small tile again, and store nothing."""
    addresses = machine.full(place.span.marked)
    order = addresses.argsort(axis=1, kind="stable")
    is_new = np.diff(np.take_along_axis(addresses, order, axis=1), prepend=-1) != 0
    is_first = np.empty_like(is_new)
    np.put_along_axis(is_first, order, is_new, axis=1)
    span = copy(place.span)
    span.mask = is_first & (addresses >= 0)
    return place._replace(span=span)


def note_write(
    machine: Machine,
    place: Place,
    reach: Reach,
    changes: Callable[[], Values],
    is_strong: bool = False,
) -> None:
    """Before it happens. Two writes race only where the later one `changes` the value."""
    if watch := _watch(machine, place, reach, is_strong):
        enter_reads(machine, watch)
        floor = _floor(machine, place)
        entries = machine.thread_ids | machine.time << 32
        numbers = range(reach.width // watch.cell)
        for number in numbers:
            for kind in ("read", "other") if watch.last_read > floor else ():
                reads = watch.get(kind, place, number)
                _check(machine, place, reads, number * watch.cell, was_read=True)
            if watch.last_write > floor:
                earlier = watch.get("write", place, number)
                _check(machine, place, earlier, number * watch.cell, changes)
            watch.set("write", place, number, entries)
        watch.last_write = machine.time
    if is_strong:
        note_handover(machine, place)


def note_handover(machine: Machine, place: Place) -> None:
    """With a fence, an atomic may hand a block's work to another thread, or take theirs."""
    if machine.launch.has_fences:
        blocks = _blocks_in(machine, place)
        machine.launch.released[blocks] = machine.time
        machine.launch.acquired[blocks] = machine.time + 1


def _blocks_in(machine: Machine, place: Place) -> Ints:
    mask = place.span.mask
    return machine.serials if mask is None else machine.serials[machine.full(mask).any(axis=1)]


def set_in_flight(machine: Machine, place: Place, width: int, time: int) -> None:
    """A time of 0 lands the copy, which is then a write by its thread, made now."""
    if (watch := place.storage.watch) is None or not machine.launch.checks_hazards:
        return
    for number in range(width // watch.cell):
        if not time:
            started = int(watch.get("flight", place, number).max()) >> 32
            machine.launch.history.append(machine.launch.history[started])
            watch.set("write", place, number, machine.thread_ids | machine.time << 32)
            watch.last_write = machine.time
        watch.set("flight", place, number, (machine.thread_ids | time << 32) * bool(time))


def _check(
    machine: Machine,
    place: Place,
    earlier: Ints,
    offset: int,
    only: Callable[[], Values] | None = None,
    was_read: bool = False,
) -> None:
    suspects = earlier > (_floor(machine, place) << 32 | _THREAD)
    if not suspects.any():
        return
    suspects = suspects & (earlier & _THREAD != machine.thread_ids)
    suspects = suspects if place.span.mask is None else suspects & place.span.mask
    blocks, threads = np.nonzero(suspects)
    if not len(blocks):
        return
    entries = machine.full(earlier)[blocks, threads]
    races = ~_are_ordered(machine, entries, blocks, threads, was_read)
    if only and races.any():
        races &= machine.full(only())[blocks, threads]
    for time in np.unique(entries[races] >> 32).tolist():
        first = int(np.argmax(races & (entries >> 32 == time)))
        block, thread = int(blocks[first]), int(threads[first])
        tell(machine, place, int(entries[first]), block, thread, offset)


def _are_ordered(
    machine: Machine, entries: Ints, blocks: Ints, threads: Ints, was_read: bool
) -> Values:
    launch = machine.launch
    times = entries >> 32
    serials, others = np.divmod(entries & _THREAD, machine.shape[1])
    warps, other_warps = threads // LANES, others // LANES
    met = np.maximum(machine.known[blocks, warps, other_warps], machine.floor)
    met = np.where(warps == other_warps, np.maximum(met, machine.warp_floor), met)
    if "met_lanes" in vars(machine):
        met_lane = machine.met_lanes[blocks, threads, others % LANES]
        met = np.where(warps == other_warps, np.maximum(met, met_lane), met)
    if was_read:
        met = np.where(warps == other_warps, np.maximum(met, machine.converged[blocks, warps]), met)
    ordered: Values = (serials == machine.serials[blocks]) & (times <= met)
    if launch.has_fences:  # a flag or a lock may order them
        acquired = launch.acquired[machine.serials[blocks]]
        ordered |= (launch.released[serials] >= times) & (acquired > times)
    now: Any = launch.history[-1]
    if now.is_strong:
        history: Any = launch.history
        ordered |= np.isin(times, [x for x in np.unique(times).tolist() if history[x].is_strong])
    return ordered


def _check_flight(machine: Machine, place: Place, copies: Ints, offset: int) -> None:
    early = copies != 0 if place.span.mask is None else (copies != 0) & place.span.mask
    if early.any():
        block, thread = machine.first_of(early)
        tell(machine, place, int(machine.full(copies)[block, thread]), block, thread, offset, _WAIT)


def check_one_writer(machine: Machine, place: Place, lost: Values, offset: int) -> None:
    """The threads that have `lost` find another's value where they have just written."""
    lost = lost if place.span.mask is None else lost & place.span.mask
    if not lost.any():
        return
    block, thread = machine.first_of(lost)
    watch = place.storage.watch
    winner = int(machine.full(watch.get("write", place, offset // watch.cell))[block, thread])
    tell(machine, place, winner, block, thread, offset, _AT_ONCE)


def tell(
    machine: Machine,
    place: Place,
    entry: int,
    block: int,
    thread: int,
    offset: int,
    advice: str = "",
) -> None:
    launch = machine.launch
    then, now = launch.history[entry >> 32], launch.history[-1]
    assert then
    assert now
    lines = tuple(sorted({then.spot.line, now.spot.line}))
    if not launch.is_new("race", (lines, place.region)):
        return
    serial, other = divmod(entry & _THREAD, machine.shape[1])
    address = place.address(machine, block, thread) + offset
    element = place.region.element_at(address)
    between = (
        "The copy has not been waited for." if advice == _WAIT else "Nothing puts them in order."
    )
    cause = (
        f"At {then.spot.where}, {launch.thread_name(serial, other)} {then.verb} it. At "
        f"{now.spot.where}, {machine.name_of(block, thread)} {now.verb} it. {between}"
    )
    if serial != machine.serials[block]:
        advice = _BETWEEN_BLOCKS
    elif launch.is_of_triton:
        advice = _IN_TRITON
    elif not advice:
        is_update = then.spot.line == now.spot.line and place.region.space == "global"
        advice = (
            _AT_ONCE if is_update else _IN_WARP if other // LANES == thread // LANES else _IN_BLOCK
        )
    finding = Finding.in_parts(
        "race",
        "error",
        f"{now.spot.where}: there is a race on {element}, in {place.region.space} memory.",
        cause,
        advice,
        cells=(place.region.coordinates(address),),
        threads=(other, thread),
        lines=lines,
    )
    launch.emit(Hazard(finding, place.region.name))

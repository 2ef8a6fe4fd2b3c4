"""From the addresses of an access to the bytes that they mean, or to a fault."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding
from layout_explorer.core.wording import count, times
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values
from layout_explorer.kernels.front_ends.ptx.launch import Spot
from layout_explorer.kernels.front_ends.ptx.machine import Doubts, Machine, doubts_or_zero
from layout_explorer.kernels.front_ends.ptx.memory import WINDOWS, Region, Storage, key_of
from layout_explorer.kernels.trace import Hazard

_IDLE = -(2**62)
_MOST_SPANS = 64
_OF_THE_HOST = range(2**46 + 2**40, 2**48)  # such as a tensor's `data_ptr()`, kept in a table


class Span:
    """The addresses in one register, for the threads that run. Most accesses add only a constant.

    They are `low` and what `relative` adds. `spread` has each bit that is set in any of that.
    """

    def __init__(self, base: Values, mask: Values | None) -> None:
        self.base, self.mask = base, mask
        addresses = base.view(f"i{base.itemsize}").astype(np.int64, copy=False)
        if mask is not None and addresses.size > 1:
            addresses, active = np.broadcast_arrays(addresses, mask)
            addresses = np.where(active, addresses, addresses.flat[active.argmax()])
        self.low = int(addresses.min())
        self.reach = int(addresses.max()) - self.low
        self.relative: Ints = addresses - self.low
        self.spread = int(np.bitwise_or.reduce(self.relative, axis=None))
        self._indices: dict[tuple[int, Storage | None], Ints] = {}

    @cached_property
    def marked(self) -> Ints:
        """As `relative`, but far below zero for a thread that does not run."""
        return self.relative if self.mask is None else np.where(self.mask, self.relative, _IDLE)

    def indices(self, storage: Storage, size: int) -> Ints:
        key = (size, None if storage.rows is None else storage)
        if key not in self._indices:
            starts = self.relative if storage.rows is None else self.relative + storage.rows
            self._indices[key] = (starts >> size.bit_length() - 1).astype(np.intp, copy=False)
        return self._indices[key]


class Place(NamedTuple):
    """An access within one region. `lowest` is the generic address of its span's `low`."""

    region: Region
    storage: Storage
    span: Span
    lowest: int

    def part(self, flat: Values, size: int, number: int) -> Values:
        """`flat` has an item for every `size` bytes. The indices count from this part of it."""
        return flat[(self.lowest - self.region.origin) // size + number :]

    def read(self, size: int, number: int = 0) -> Values:
        """Each thread's element of that number."""
        return self._taken(self.storage.data, size, number)

    def _taken(self, content: Values, size: int, number: int) -> Values:
        part = self.part(content.view(f"u{size}"), size, number)
        return part.take(self.span.indices(self.storage, size))

    def doubts(self, size: int, number: int = 0) -> Doubts:
        if not self.storage.has_doubts:
            return None
        assert self.storage.doubts is not None
        found = self._taken(self.storage.doubts, size, number)
        found = found if self.span.mask is None else found * self.span.mask
        return np.asarray(found[..., None].view(np.uint8).max(axis=-1)) if found.any() else None

    def write(self, values: Values, doubts: Doubts, number: int = 0) -> None:
        size = values.itemsize
        self.scatter(self.storage.data_to_change().view(values.dtype), values, size, number)
        if doubts is not None or self.storage.doubts is not None:
            in_each_byte = doubts_or_zero(doubts).astype(f"u{size}") * (256**size // 255)
            flat = self.storage.doubts_to_change().view(f"u{size}")
            self.scatter(flat, in_each_byte, size, number)

    def scatter(self, flat: Values, values: Values, size: int, number: int) -> None:
        indices, mask = self.span.indices(self.storage, size), self.span.mask
        if mask is not None:
            indices, values, mask = np.broadcast_arrays(indices, values, mask)
            indices, values = indices[mask], values[mask]
        elif values.shape != indices.shape and values.size > 1:
            indices, values = np.broadcast_arrays(indices, values)
        self.part(flat, size, number)[indices] = values

    def address(self, machine: Machine, block: int, thread: int) -> int:
        return self.lowest + int(machine.full(self.span.relative)[block, thread])


class Reach(NamedTuple):
    """What an instruction does to memory. `space` is empty for a generic address.

    If fewer bytes are `needed` than its width, only those must lie in the array.
    """

    spot: Spot
    verb: str
    space: str
    width: int
    needed: int = 0


def found(
    machine: Machine, reach: Reach, base: Values, offset: int, mask: Values | None
) -> tuple[list[Place], Doubts]:
    """With the doubts of the threads whose address is at fault."""
    span = machine.spans.get(id(base))
    if span is None or span.mask is not mask:
        if len(machine.spans) > _MOST_SPANS:
            machine.spans.clear()
        span = machine.spans[id(base)] = Span(base, mask)
    is_of_a_call = reach.space == "param" and span.low < 2**32
    lowest = WINDOWS.get("local" if is_of_a_call else reach.space, 0) + span.low + offset
    region = machine.launch.memory.regions.get(key_of(lowest))
    if (
        region
        and not (lowest | span.spread) % reach.width
        and _holds(region, reach, lowest, span.reach)
    ):
        return [Place(region, machine.storage(region), span, lowest)], None
    start = np.uint64(lowest % 2**64).view(np.int64)
    return _one_by_one(machine, reach, machine.full(span.relative + start), mask)


def _holds(region: Region, reach: Reach, lowest: int, further: int) -> bool:
    stop = lowest + further + (reach.needed or reach.width)
    return region.start <= lowest and stop <= region.start + region.size


def _one_by_one(
    machine: Machine, reach: Reach, addresses: Ints, mask: Values | None
) -> tuple[list[Place], Doubts]:
    regions = machine.launch.memory.regions
    left = np.ones(machine.shape, bool) if mask is None else machine.full(mask).copy()
    keys = key_of(addresses)
    places = []
    for key in regions.keys() & np.unique(keys[left]).tolist():
        region = regions[key]
        last = region.start + region.size - (reach.needed or reach.width)
        inside = (addresses >= region.start) & (addresses <= last)
        if (good := left & inside & (addresses % reach.width == 0)).any():
            span = Span(addresses, good)
            places.append(Place(region, machine.storage(region), span, span.low))
            left &= ~good
    if not left.any():
        return places, None
    block, thread = machine.first_of(left)
    _tell(machine, reach, int(addresses[block, thread]), block, thread)
    reason = machine.launch.doubt(f"the faulty access at {reach.spot.where}")
    return places, left * np.uint8(reason)


def _tell(machine: Machine, reach: Reach, address: int, block: int, thread: int) -> None:
    region = machine.launch.memory.regions.get(key_of(address))
    start = f"{reach.spot.where}: {machine.name_of(block, thread)} {reach.verb}"
    if region is None and address in _OF_THE_HOST:
        if machine.launch.is_new("unfinished", reach.spot.line):
            message = f"{start} through a pointer that is not an argument. Those are not followed."
            machine.launch.emit(Finding("unfinished", "warning", message, lines=(reach.spot.line,)))
        return
    if region and address % reach.width and _holds(region, reach, address, 0):
        code = "misaligned_address"
        summary = f"{start} {reach.width} bytes at once from {region.element_at(address)} on."
        past = count(address % reach.width, "byte")
        cause = f"That address is {past} past a multiple of {reach.width}."
        advice = f"Start the vector on a multiple of {reach.width} bytes, or move single elements."
    else:
        code = "out_of_bounds"
        summary, cause, advice = _outside(region, reach, address, start)
    if machine.launch.is_new(code, reach.spot.line):
        cells = (region.coordinates(address),) if region else ()
        witnesses: dict[str, Any] = {
            "cells": cells,
            "threads": (thread,),
            "lines": (reach.spot.line,),
        }
        finding = Finding.in_parts(code, "error", summary, cause, advice, **witnesses)
        machine.launch.emit(Hazard(finding, region.name if region else ""))


def _outside(region: Region | None, reach: Reach, address: int, start: str) -> tuple[str, str, str]:
    if region is None:
        what = "a null pointer" if 0 <= address < 2**24 else f"the address {address % 2**64:#x}"
        return (
            f"{start} through {what}.",
            "That is in no array.",
            "Check the index, and the arguments.",
        )
    extent = count(region.size, "byte")
    if region.shape and region.size:
        extent = f"{times(region.shape)} elements"
    vector = f"{reach.width} bytes from " * (reach.width > (region.element_bytes or reach.width))
    advice = "Guard the access, or make the array larger."
    if region.is_dynamic:
        advice = "Its size is the launch's shared_bytes. Give more, or guard the access."
    return (
        f"{start} {vector}{region.element_at(address)}.",
        f"{region.name} has only {extent}.",
        advice,
    )

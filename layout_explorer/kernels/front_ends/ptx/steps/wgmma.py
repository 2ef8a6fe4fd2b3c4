"""Hopper's product, whose operands a descriptor finds in shared memory. It happens at once."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from layout_explorer.analysis.tma.descriptors import descriptor
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels import remarks
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import NotModelledError, Values
from layout_explorer.kernels.front_ends.ptx.launch import LANES
from layout_explorer.kernels.front_ends.ptx.machine import Doubts, Machine, Step
from layout_explorer.kernels.front_ends.ptx.steps.fragments import (
    TYPES,
    bits_of,
    numbers_in,
    product,
    stored_as,
)
from layout_explorer.kernels.front_ends.ptx.steps.matrices import catalogued, held
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder, Source
from layout_explorer.kernels.trace import Visits
from layout_explorer.notations.ptx.model import Group

_WARPS, _ROWS, _K_BYTES = 4, 16, 32  # in a group; of D, for each warp; of one instruction


@lru_cache(maxsize=256)
def _bytes_of(value: int, rows: int, size: int, is_transposed: bool) -> Ints | None:
    """By row, and by byte along K."""
    try:
        found = descriptor(value, size, "wgmma", major="MN" if is_transposed else "K", rows=rows)
    except LayoutError:
        return None
    return (found.addresses[:, :, None] + np.arange(size)).reshape(rows, _K_BYTES)


def _in_shared(
    machine: Machine, source: Source, rows: int, type: str, is_transposed: bool
) -> tuple[Values, Doubts]:
    """By block, warp group, row and K."""
    group = _WARPS * LANES
    values = machine.full(source.read(machine))[:, ::group]
    running = machine.full(machine.running)[:, ::group]
    size = bits_of(type) // 8
    content = np.zeros((*values.shape, rows, _K_BYTES), np.uint8)
    outside = machine.launch.doubt("a descriptor that leads outside shared memory")
    doubts = np.where(running[:, :, None, None], np.uint8(outside), content)
    for value in np.unique(values[running]).tolist():
        if (addresses := _bytes_of(value, rows, size, is_transposed)) is None:
            continue
        blocks, groups = np.nonzero(running & (values == value))
        for region in machine.launch.memory.of_space("shared"):
            if (
                0
                <= addresses.min() - region.real_start
                <= addresses.max() - region.real_start
                < region.size
            ):
                storage = machine.storage(region)
                assert storage.rows is not None
                assert storage.doubts is not None
                first = storage.rows[blocks] + region.start - region.origin - region.real_start
                indices = first[:, :, None] + addresses
                content[blocks, groups] = storage.data[indices]
                doubts[blocks, groups] = storage.doubts[indices]
    own = machine.doubts_of([source.slot])
    by_element = doubts.reshape(*doubts.shape[:3], -1, size).max(axis=4)
    by_element = by_element if own is None else np.maximum(by_element, own.max())
    return numbers_in(content, type), by_element if by_element.any() else None


def multiplied(decoder: Decoder) -> Step:
    words = decoder.form.words
    types = [word for word in words if word in TYPES]
    shape = next(word for word in words if re.fullmatch(r"m64n\d+k\d+", word))
    if len(types) != 3 or decoder.form.has("sp"):
        raise NotModelledError
    entry = catalogued(f"wgmma.mma_async.sync.aligned.{shape}.{'.'.join(types)}")
    registers, a, b, keeps, *flags = decoder.operands
    a_scale, b_scale, *turns = flags or (1, 1)
    if not (isinstance(a_scale, int) and isinstance(b_scale, int)):
        raise NotModelledError
    result = held(entry.c, types[0])
    read_c, writers = result.reader(decoder, registers), decoder.writers(registers, "b32")
    read_a = held(entry.a, types[1]).reader(decoder, a) if isinstance(a, Group) else None
    a_source = decoder.source(0 if read_a else a, "b64")
    b_source, adds = decoder.source(b, "b64"), decoder.source(keeps, "pred")
    spot, saturates = decoder.spot, decoder.form.has("satfinite")

    def by_warp(values: Doubts, warps: int, is_split: bool) -> Doubts:
        """A's rows are split among a group's warps, and all of them have B."""
        if values is None:
            return None
        if is_split:
            return values.reshape(len(values), -1, _ROWS, values.shape[3])[:, :warps]
        return values.swapaxes(2, 3).repeat(_WARPS, axis=1)[:, :warps]

    def step(machine: Machine) -> None:
        warps = machine.shape[1] // LANES
        left: Any = read_a(machine) if read_a else None
        if left is None:
            stored = _in_shared(machine, a_source, _WARPS * _ROWS, types[1], turns[:1] == [1])
            left = [by_warp(each, warps, is_split=True) for each in stored]
        stored = _in_shared(machine, b_source, result.shape[1], types[2], turns[-1:] == [1])
        right: Any = [by_warp(each, warps, is_split=False) for each in stored]
        is_kept = machine.by_warp(adds.read(machine))[:, :, :1, None]
        old, doubts = read_c(machine)
        earlier = (np.where(is_kept, old, 0), None if doubts is None else doubts * is_kept)
        total, doubts = product((left[0] * a_scale * b_scale, left[1]), right, earlier)
        result.write(machine, writers, stored_as(total, result.type, saturates), doubts)
        site = machine.launch.uncounted(spot, "dot", remarks.BY_TENSOR_CORE)
        machine.launch.emit(Visits(site, machine.shape[0]))

    return step

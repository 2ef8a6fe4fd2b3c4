"""Memory as one thread sees it, for the few instructions that each thread runs on its own."""

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values
from layout_explorer.kernels.front_ends.ptx.machine import Machine
from layout_explorer.kernels.front_ends.ptx.memory import Storage, key_of


class OutsideError(Exception):
    """Some of the bytes are in no array."""


def located(machine: Machine, block: int, thread: int, addresses: Ints) -> tuple[Storage, Ints]:
    """`addresses` are generic ones, within one array."""
    first, last = int(addresses.min()), int(addresses.max())
    region = machine.launch.memory.regions.get(key_of(first))
    if region is None or first < region.start or last >= region.start + region.size:
        raise OutsideError(first if region is None or first < region.start else last)
    storage = machine.storage(region)
    row = 0 if storage.rows is None else machine.full(storage.rows)[block, thread]
    return storage, addresses - region.origin + row


def bytes_at(machine: Machine, block: int, thread: int, addresses: Ints) -> tuple[Values, Values]:
    """With their doubts."""
    storage, indices = located(machine, block, thread, addresses)
    content = storage.data[indices]
    return content, np.zeros_like(content) if storage.doubts is None else storage.doubts[indices]


def put_bytes(
    machine: Machine, block: int, thread: int, addresses: Ints, content: Values, doubts: Values
) -> None:
    storage, indices = located(machine, block, thread, addresses)
    storage.data_to_change()[indices] = content
    if storage.doubts is not None or doubts.any():
        storage.doubts_to_change()[indices] = doubts
    machine.changes += 1


def run_from(address: int, size: int) -> Ints:
    return np.arange(size, dtype=np.int64) + np.uint64(address % 2**64).view(np.int64)

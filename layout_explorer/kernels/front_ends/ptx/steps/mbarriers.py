"""Barriers in shared memory, which flip a phase when their arrivals and bytes are all there."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import NotModelledError, Values
from layout_explorer.kernels.front_ends.ptx.launch import LANES
from layout_explorer.kernels.front_ends.ptx.machine import Machine, Step
from layout_explorer.kernels.front_ends.ptx.steps import loads
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder, read_all
from layout_explorer.notations.ptx.model import Address

_IN_SHARED = 2**32
_ACTIONS = (
    *("init", "inval", "arrive", "arrive_drop", "expect_tx", "complete_tx"),
    *("try_wait", "test_wait", "copies"),
)


@dataclass
class Mbarrier:
    """`told` is what the warps that have arrived know, and `passed_on` that of finished phases."""

    expected: int
    pending: int
    told: Ints
    passed_on: Ints
    bytes_due: int = 0
    phase: int = 0

    def settle(self, machine: Machine) -> None:
        machine.changes += 1
        while self.pending <= 0 < self.expected and not self.bytes_due:
            self.pending += self.expected
            self.phase += 1
            self.passed_on = self.told.copy()


def mbarrier_at(machine: Machine, block: int, address: int) -> Mbarrier:
    """One that was never set up expects nobody, so a wait for it does not end."""
    key = ("mbarrier", block, address % _IN_SHARED)
    if key not in machine.notes:
        times = np.zeros(machine.shape[1] // LANES, np.int64)
        machine.notes[key] = Mbarrier(0, 0, times, times.copy())
    found: Mbarrier = machine.notes[key]
    return found


def _groups(machine: Machine, addresses: Values) -> Iterator[tuple[int, Values, Mbarrier]]:
    """Each block's running threads, by the barrier that they name."""
    running, addresses = machine.full(machine.running), machine.full(addresses)
    for block in np.flatnonzero(running.any(axis=1)).tolist():
        for address in np.unique(addresses[block, running[block]]).tolist():
            threads = running[block] & (addresses[block] == address)
            yield block, threads, mbarrier_at(machine, block, address)


def _arrive(machine: Machine, block: int, threads: Values, barrier: Mbarrier, count: int) -> None:
    warps = np.unique(np.flatnonzero(threads) // LANES)
    barrier.told = np.maximum(barrier.told, machine.known[block, warps].max(axis=0))
    barrier.told[warps] = machine.time
    barrier.pending -= count


def mbarrier(decoder: Decoder) -> Step:
    form, operands = decoder.form, decoder.operands
    action = form.words[0] if form.stem == "mbarrier" else "copies"
    place = next(number for number, each in enumerate(operands) if isinstance(each, Address))
    base, offset = decoder.address(operands[place])
    given = decoder.source(operands[place + 1] if operands[place + 1 :] else 1, "s64")
    type = "pred" if action.endswith("wait") else "b64"
    writers = decoder.writers(operands[0], type) if place else []
    by_parity, with_bytes, counts = form.has("parity"), form.has("expect_tx"), form.has("noinc")
    if action not in _ACTIONS:
        raise NotModelledError

    def act(
        machine: Machine, block: int, threads: Values, barrier: Mbarrier, values: Values
    ) -> Values | int:
        if action.endswith("wait"):
            is_done = values % 2 != barrier.phase % 2 if by_parity else values < barrier.phase
            warps = np.unique(np.flatnonzero(threads)[is_done] // LANES)
            machine.known[block, warps] = np.maximum(machine.known[block, warps], barrier.passed_on)
            return np.asarray(is_done)
        phase, total = barrier.phase, int(values.sum())
        if action == "init":
            barrier.expected = barrier.pending = int(values[0])
            barrier.phase = barrier.bytes_due = 0
        barrier.bytes_due += total * (with_bytes - (action == "complete_tx"))
        if action.startswith("arrive") or action == "copies":
            count = len(values) if with_bytes else total
            barrier.expected -= count * (action == "arrive_drop")
            _arrive(machine, block, threads, barrier, count * (action != "copies" or counts))
        barrier.settle(machine)
        return phase

    def step(machine: Machine) -> None:
        (addresses, values), doubts = read_all(machine, (base, given))
        if action == "copies":
            loads.land(machine, -1)
        results = np.zeros(machine.shape, bool if type == "pred" else np.int64)
        for block, threads, barrier in _groups(machine, addresses.astype(np.int64) + offset):
            own = machine.full(values)[block, threads]
            results[block, threads] = act(machine, block, threads, barrier, own)
        for write in writers:
            write(machine, results, doubts)

    return step

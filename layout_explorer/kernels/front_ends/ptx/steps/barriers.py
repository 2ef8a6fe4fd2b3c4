"""`bar` and `barrier`: threads wait until all of their block, or a number of them, have come."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from layout_explorer.core.finding import Finding
from layout_explorer.kernels.front_ends.ptx import meetings
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values
from layout_explorer.kernels.front_ends.ptx.launch import LANES, Spot
from layout_explorer.kernels.front_ends.ptx.machine import Machine, Step
from layout_explorer.kernels.front_ends.ptx.program import Node
from layout_explorer.kernels.front_ends.ptx.steps.absence import skippers
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder

_OF_THE_CLUSTER = 16  # one past the barriers that a block can name
_WAY_OUT = (
    "Move the barrier to where every thread of the block reaches it, and guard only the work."
)
Finish = Callable[[Machine, Values], None]


@dataclass(eq=False)
class Parked:
    """`finish` gives those that are let go their result, from the votes of all that came."""

    node: Node
    threads: Values
    barrier: int
    spot: Spot
    finish: Finish | None


@dataclass
class Arrivals:
    """`expected` is 0 for every thread that is alive."""

    threads: Values
    votes: Values
    expected: int


def send(machine: Machine, node: Node, threads: Values) -> None:
    machine.ready[node] = machine.ready[node] | threads if node in machine.ready else threads


def _skipped(machine: Machine, spot: Spot, block: int, thread: int, cause: str) -> None:
    if machine.launch.is_new("barrier_skipped", spot.line):
        summary = f"{spot.where}: not every thread reaches this barrier."
        cause = cause.format(machine.name_of(block, thread))
        witnesses: dict[str, Any] = {"threads": (thread,), "lines": (spot.line,)}
        finding = Finding.in_parts(
            "barrier_skipped", "error", summary, cause, _WAY_OUT, **witnesses
        )
        machine.launch.emit(finding)


def _finisher(decoder: Decoder) -> Finish:
    write = decoder.writer(decoder.operands[0], decoder.form.type)
    kind = decoder.form.pick(("popc", "and", "or"))

    def finish(machine: Machine, ayes_and_all: Values) -> None:
        ayes, voters, doubts = ayes_and_all[:, :, None]
        outcome = {"popc": ayes.astype(np.uint32), "and": ayes == voters, "or": ayes > 0}[kind]
        write(machine, outcome, doubts.astype(np.uint8) if doubts.any() else None)

    return finish


def barrier(decoder: Decoder) -> Step:
    form, operands, spot = decoder.form, list(decoder.operands), decoder.spot
    following = decoder.node.following
    assert following
    if form.has("cluster") and form.has("arrive"):
        return lambda machine: send(machine, following, machine.running)
    finish = _finisher(decoder) if form.has("red") else None
    vote = decoder.source(operands.pop() if finish else 0, "pred")
    given = operands[bool(finish) :] or [_OF_THE_CLUSTER]
    number, count = (decoder.source(each, "u32") for each in [*given, 0][:2])
    waits = not form.has("arrive")
    is_aligned = form.stem == "bar" or form.has("aligned")

    def step(machine: Machine) -> None:
        numbers, expected = number.read(machine), count.read(machine)
        is_of_all = expected.size == 1 and expected.item() in (0, machine.shape[1])
        if machine.keep is None and is_of_all and waits and not finish and numbers.size == 1:
            machine.floor = machine.time
            send(machine, following, machine.running)
            return
        if not expected.any():
            _check_all_come(machine, spot, form.stem)
        doubts = machine.doubts_of([vote.slot])
        votes = vote.read(machine) + (0 if doubts is None else 2 * doubts.astype(np.int32))
        numbers, running = np.broadcast_arrays(numbers, machine.full(machine.running))
        for each in np.unique(numbers[running]).tolist():
            threads = running & (numbers == each)
            empty = Arrivals(np.zeros(machine.shape, bool), np.zeros(machine.shape, np.int32), 0)
            arrivals = machine.arrivals.setdefault(each, empty)
            arrivals.threads |= threads
            arrivals.votes = np.where(threads, votes, arrivals.votes)
            arrivals.expected = int(machine.full(expected)[threads].max())
            if waits and is_aligned:
                _check_warps_are_whole(machine, spot, threads, each)
            if waits:
                machine.parked.append(Parked(following, threads, each, spot, finish))
        if not waits:
            send(machine, following, machine.running)
        release(machine)

    return step


def _check_all_come(machine: Machine, spot: Spot, stem: str) -> None:
    here = machine.running.any(axis=1, keepdims=True)
    for threads in skippers(machine, stem) if machine.launch.checks_hazards else ():
        if (absent := threads & here).any():
            cause = (
                "While others wait here, {} has taken another branch, and goes on with its work."
            )
            _skipped(machine, spot, *machine.first_of(absent), cause)


def _check_warps_are_whole(machine: Machine, spot: Spot, threads: Values, number: int) -> None:
    """The lanes of a warp must all wait at the same one."""
    here = machine.by_warp(threads).any(axis=2).repeat(LANES, axis=1)
    for parked in machine.parked if machine.launch.checks_hazards else ():
        is_other = parked.barrier == number and parked.spot.positions != spot.positions
        if is_other and (apart := parked.threads & here).any():
            cause = f"While lanes of its warp wait here, {{}} waits at line {parked.spot.line}."
            _skipped(machine, spot, *machine.first_of(apart), cause)


def release(machine: Machine) -> None:
    """Call it too when threads have left, since nobody waits for those."""
    for number, arrivals in list(machine.arrivals.items()):
        came: Values = np.any(machine.by_warp(arrivals.threads), axis=2)
        is_whole: Values = np.all(machine.by_warp(arrivals.threads | ~machine.alive), axis=2)
        if arrivals.expected:
            is_done = LANES * (came & is_whole).sum(axis=1) >= arrivals.expected
        else:
            is_done = is_whole.all(axis=1) & came.any(axis=1)
        if is_done.any():
            _let_go(machine, number, arrivals, (is_done[:, None] & is_whole).repeat(LANES, axis=1))


def _let_go(machine: Machine, number: int, arrivals: Arrivals, done: Values) -> None:
    came = arrivals.threads & done
    votes = arrivals.votes * came
    tally = np.array([(votes & 1).sum(axis=1), came.sum(axis=1), (votes >> 1).max(axis=1)])
    waiting = np.zeros(machine.shape, bool)
    for parked in machine.parked:
        if parked.barrier == number and (leaving := parked.threads & done).any():
            parked.threads = parked.threads & ~leaving
            waiting |= leaving
            if parked.finish:
                machine.keep = leaving
                parked.finish(machine, tally)
            send(machine, parked.node, leaving)
    machine.parked = [parked for parked in machine.parked if parked.threads.any()]
    by_warp: list[Any] = [machine.by_warp(threads).any(axis=2) for threads in (came, waiting)]
    if not arrivals.expected:  # what those that have left did comes first too
        by_warp[0] = machine.by_warp(done).any(axis=2)
    meetings.meet(machine, *by_warp)
    arrivals.threads = arrivals.threads & ~done
    if not arrivals.threads.any():
        del machine.arrivals[number]
    machine.changes += 1


def tell_of_deadlock(machine: Machine) -> None:
    parked = machine.parked[0]
    cause = "So {} waits there for ever."
    _skipped(machine, parked.spot, *machine.first_of(parked.threads), cause)

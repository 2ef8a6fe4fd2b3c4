"""Run one batch of blocks to its end."""

from collections.abc import Callable
from contextvars import ContextVar
from operator import attrgetter

import numpy as np

from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.kernels.front_ends.ptx import races
from layout_explorer.kernels.front_ends.ptx.flow import is_across_lanes
from layout_explorer.kernels.front_ends.ptx.machine import Machine
from layout_explorer.kernels.front_ends.ptx.program import Node, Program
from layout_explorer.kernels.front_ends.ptx.steps.absence import ahead_of
from layout_explorer.kernels.front_ends.ptx.steps.barriers import send, tell_of_deadlock
from layout_explorer.kernels.front_ends.ptx.steps.table import decoded
from layout_explorer.kernels.front_ends.ptx.steps.warps import ballot

# Instructions, for one batch. A puzzle's judge allows fewer.
steps_allowed = ContextVar("steps_allowed", default=1_000_000)
_IDLE_ROUNDS = 200
_STEPS_BETWEEN_NEWS = 2000
_ORDER = attrgetter("order")


class EndlessLoopError(LayoutError):
    pass


def run(machine: Machine, program: Program, most_steps: int, tell: Callable[[], object]) -> int:
    """Gives the steps that it took, and calls `tell` now and then."""
    send(machine, program.main.start, machine.alive)
    steps = told = idle_rounds = changes = 0
    loop = program.main.start
    with np.errstate(all="ignore"):
        while machine.ready or machine.deferred:
            if not machine.ready:
                idle_rounds = idle_rounds + 1 if changes == machine.changes else 0
                changes = machine.changes
                if idle_rounds > _IDLE_ROUNDS:
                    _tell_of_waiting(machine)
                    break
                machine.ready, machine.deferred = machine.deferred, {}
            node = machine.node = min(machine.ready, key=_ORDER)
            threads = machine.ready.pop(node)
            if machine.deferred and _lacks_a_lane(machine, node, threads):
                machine.deferred[node] = threads | machine.deferred.get(node, False)
                continue
            machine.enter(threads)
            node.steps = node.steps or decoded(node)
            for step in node.steps:
                step(machine)
            steps += len(node.steps)
            loop = node if node.stretch.loop else loop
            if steps > most_steps:
                raise EndlessLoopError(_endless(loop, most_steps))
            if steps - told > _STEPS_BETWEEN_NEWS:
                told = steps
                tell()
        if machine.parked and not machine.deferred:
            tell_of_deadlock(machine)
    for region in machine.launch.memory.of_space("global"):
        if region.storage and region.storage.watch:
            races.enter_reads(machine, region.storage.watch)
    return steps


def _lacks_a_lane(machine: Machine, node: Node, threads: np.ndarray) -> bool:
    """Whether it starts with an instruction that has to wait for a lane which still polls."""
    if not (node.stretch.body and is_across_lanes(node.stretch.body[0])):
        return False
    coming = (
        x
        for other, x in machine.deferred.items()
        if other is not node and node in ahead_of(machine, other)
    )
    return any((ballot(machine, others) * threads).any() for others in coming)


def _line_of(node: Node) -> tuple[str, int]:
    stretches = node.stretch.loop[::-1] or [node.stretch]
    last = next((each.instructions[-1] for each in stretches if each.instructions), None)
    spot = node.instance.spot(last or node.instance.function.body[0])
    return spot.where, spot.line


def _endless(loop: Node, most_steps: int) -> str:
    return (
        f"The loop at {_line_of(loop)[0]} has not ended after {most_steps:,} instructions, the "
        "limit for one thread. If it is meant to end, launch the kernel with smaller sizes."
    )


def _tell_of_waiting(machine: Machine) -> None:
    node, threads = min(machine.deferred.items(), key=lambda item: item[0].order)
    (where, line), (block, thread) = _line_of(node), machine.first_of(threads)
    summary = f"{where}: {machine.name_of(block, thread)} waits in this loop for ever."
    is_sure = len(machine.serials) == np.prod(machine.launch.grid, dtype=object)
    is_sure = is_sure or any("mbarrier" in each.opcode for each in node.stretch.body)
    cause = "No other thread changes what it waits for."
    if is_sure and not machine.notes.get("has_lost_bytes"):
        finding = Finding.in_parts(
            "deadlock", "error", summary, cause, threads=(thread,), lines=(line,)
        )
    else:
        message = (
            f"{where}: a wait could not be followed, since it is for something that was not run."
        )
        finding = Finding("unfinished", "warning", message, lines=(line,))
    if machine.launch.is_new(finding.code, line):
        machine.launch.emit(finding)

"""Threads that an instruction waits for, and that are somewhere else."""

from collections.abc import Iterator

from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values
from layout_explorer.kernels.front_ends.ptx.flow import is_across_lanes, is_barrier
from layout_explorer.kernels.front_ends.ptx.machine import Machine
from layout_explorer.kernels.front_ends.ptx.program import Node
from layout_explorer.notations.ptx.model import Address


def ahead_of(machine: Machine, node: Node) -> set[Node]:
    """With itself."""
    if ("ahead", node) not in machine.notes:
        seen, waiting = {node}, [node]
        while waiting:
            fresh = {each for each in waiting.pop().onward if each} - seen
            seen |= fresh
            waiting += fresh
        machine.notes["ahead", node] = seen
    ahead: set[Node] = machine.notes["ahead", node]
    return ahead


def _only_leaves(machine: Machine, node: Node) -> bool:
    """A thread that has nothing left to do is as good as gone, and nothing waits for it."""
    return not any(
        each.stretch.loop
        or any(
            is_barrier(x)
            or is_across_lanes(x)
            or x.stem == "call"
            or Address in map(type, x.operands)
            for x in each.stretch.instructions
        )
        for each in ahead_of(machine, node)
    )


def skippers(machine: Machine, stem: str) -> Iterator[Values]:
    """Those that have gone past the running node, or round it with none of its kind."""
    ours = ahead_of(machine, machine.node)
    for node, threads in machine.ready.items():
        if _only_leaves(machine, node):
            continue
        theirs = ahead_of(machine, node) - ours
        stems = {each.stem for other in theirs for each in other.stretch.instructions}
        if not stems & {stem, "call", stem.replace("barrier", "bar").replace("bar", "barrier")}:
            yield threads

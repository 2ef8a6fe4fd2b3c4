"""How a stretch ends: where each of its threads goes next."""

from collections.abc import Callable

import numpy as np

from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values
from layout_explorer.kernels.front_ends.ptx.flow import is_barrier
from layout_explorer.kernels.front_ends.ptx.machine import Machine, Step
from layout_explorer.kernels.front_ends.ptx.program import FUNCTIONS_START, Instance, Node
from layout_explorer.kernels.front_ends.ptx.steps import library
from layout_explorer.kernels.front_ends.ptx.steps.barriers import barrier, release, send
from layout_explorer.kernels.front_ends.ptx.steps.computing import not_modelled
from layout_explorer.kernels.front_ends.ptx.steps.guessing import skip_to_join
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder
from layout_explorer.notations.ptx.model import Group, Name, Operand, names_in

MOST_CALL_DEPTH = 40
_MOST_INSTANCES = 2000


def go(machine: Machine, node: Node | None, threads: Values) -> None:
    """To None, they leave the kernel."""
    if node:
        send(machine, node, threads)
    else:
        machine.alive = machine.alive & ~threads
        release(machine)


def ending(decoder: Decoder) -> Step:
    node = decoder.node
    last = node.stretch.last
    if node.stretch.polls:
        return _polling(node)
    if last is None:
        following = node.following or node.instance.way_back
        return lambda machine: go(machine, following, machine.running)
    decoder.turn_to(last)
    taken = _taken(decoder)
    if last.guard is None:
        return taken
    guard, spot = decoder.source(last.guard, "pred"), decoder.spot

    def step(machine: Machine) -> None:
        truth, threads = guard.read(machine), machine.running
        if (doubts := machine.doubts_of((guard.slot,))) is not None:
            go(machine, skip_to_join(machine, node, spot, doubts), doubts != 0)
            threads = threads & (doubts == 0)
        takers, others = threads & truth, threads & ~truth
        if others.any():
            go(machine, node.following, others)
        if takers.any():
            machine.enter(takers)
            taken(machine)

    return step


def _polling(node: Node) -> Step:
    """Threads whose last trip changed nothing let the others run first."""
    start = node.following
    assert start
    # Then each trip changes shared memory, as when a block of Triton's waits for a lock.
    has_barrier = any(each.last and is_barrier(each.last) for each in node.stretch.loop)

    def step(machine: Machine) -> None:
        if has_barrier or machine.notes.get(node) == machine.changes:
            machine.deferred[start] = machine.running | machine.deferred.get(start, False)
        else:
            send(machine, start, machine.running)
        machine.notes[node] = machine.changes

    return step


def _taken(decoder: Decoder) -> Step:
    node, stem, spot = decoder.node, decoder.form.stem, decoder.spot
    if is_barrier(decoder.instruction):
        return barrier(decoder)
    if stem == "call":
        return _call(decoder)
    if stem == "brx":
        return _by_value(
            decoder,
            decoder.operands[0],
            lambda _, number: node.targets[min(number, len(node.targets) - 1)],
        )
    target = node.targets[0] if stem == "bra" else node.instance.way_back if stem == "ret" else None

    def step(machine: Machine) -> None:
        if stem == "trap":
            library.failed_assertion(machine, spot, ())
        go(machine, target, machine.running)

    return step


def _by_value(
    decoder: Decoder, operand: Operand, target_for: Callable[[Machine, int], Node | None]
) -> Step:
    source, node, spot = decoder.source(operand, "u64"), decoder.node, decoder.spot

    def step(machine: Machine) -> None:
        values, threads = np.broadcast_arrays(source.read(machine), machine.running)
        if (doubts := machine.doubts_of((source.slot,))) is not None:
            go(machine, skip_to_join(machine, node, spot, doubts), doubts != 0)
            values, threads = np.broadcast_arrays(values, threads & (doubts == 0))
        for value in np.unique(values[threads]).tolist():
            machine.enter(threads & (values == value))
            go(machine, target_for(machine, value), machine.running)

    return step


def _call(decoder: Decoder) -> Step:
    node, caller, spot = decoder.node, decoder.instance, decoder.spot
    place = next(n for n, each in enumerate(decoder.operands) if isinstance(each, Name))
    callee = decoder.operands[place]
    assert isinstance(callee, Name)
    results, parameters = (
        [
            caller.region_of(name.text)
            for name in names_in(*(x for x in part if isinstance(x, Group)))
        ]
        for part in (decoder.operands[:place], decoder.operands[place + 1 :])
    )
    functions = list(caller.program.module.functions.values())
    unknown = not_modelled(
        decoder, "a call through a pointer" if callee.bits else f"{callee.text}()"
    )
    too_deep = not_modelled(
        decoder, f"a call that is over {MOST_CALL_DEPTH} deep, or made so often,"
    )

    def start_of(machine: Machine, address: int) -> Node | None:
        if not 0 <= address - FUNCTIONS_START < len(functions):
            unknown(machine)
            return node.following
        function = functions[address - FUNCTIONS_START]
        if (node, function.name) not in caller.callees:
            if caller.depth >= MOST_CALL_DEPTH or caller.program.instances >= _MOST_INSTANCES:
                too_deep(machine)
                return node.following
            names = [each.name for each in (*function.results, *function.parameters)]
            regions = dict(zip(names, (*results, *parameters), strict=False))
            caller.callees[node, function.name] = Instance(caller.program, function, regions, node)
        return caller.callees[node, function.name].start

    def step(machine: Machine) -> None:
        following = node.following
        if callee.text == "vprintf":
            library.printf(machine, spot, parameters)
        elif callee.text == "__assertfail":
            library.failed_assertion(machine, spot, parameters)
            following = None
        else:
            unknown(machine)
        go(machine, following, machine.running)

    is_ours = callee.bits or callee.text in caller.program.module.functions
    return _by_value(decoder, callee, start_of) if is_ours else step

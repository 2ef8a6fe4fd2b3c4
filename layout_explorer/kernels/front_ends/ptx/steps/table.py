"""Decode a node into its steps. An opcode goes to the longest start of it that is listed here."""

from collections.abc import Callable

from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import NotModelledError
from layout_explorer.kernels.front_ends.ptx.machine import Machine, Step
from layout_explorer.kernels.front_ends.ptx.program import Node
from layout_explorer.kernels.front_ends.ptx.steps import (
    atomics,
    bulk,
    computing,
    loads,
    matrices,
    mbarriers,
    warps,
    wgmma,
    wmma,
)
from layout_explorer.kernels.front_ends.ptx.steps.control import ending
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder, Source

_CHANGE_NO_VALUE = (
    *("membar", "fence", "prefetch", "prefetchu", "createpolicy", "nanosleep", "griddepcontrol"),
    *("setmaxnreg", "applypriority", "pmevent", "wgmma.fence", "wgmma.commit_group"),
    *("wgmma.wait_group", "cp.async.bulk.commit_group", "cp.async.bulk.wait_group"),
    "cp.async.bulk.prefetch",
)
STEPS: dict[str, Callable[[Decoder], Step]] = {
    "mov": computing.moved,
    **dict.fromkeys(("cvta", "mapa"), computing.converted_address),
    "isspacep": computing.tested_space,
    **dict.fromkeys(_CHANGE_NO_VALUE, computing.ignored),
    **dict.fromkeys(("ld", "ldu"), loads.load),
    "st": loads.store,
    **dict.fromkeys(("atom", "red"), atomics.atomic),
    "cp.async": loads.copy,
    "cp.async.commit_group": loads.commit,
    **dict.fromkeys(("cp.async.wait_group", "cp.async.wait_all"), loads.wait),
    "bar.warp.sync": warps.synced,
    "shfl": warps.shuffled,
    "vote": warps.voted,
    "match": warps.matched,
    "redux": warps.reduced,
    "elect": warps.elected,
    "activemask": warps.active_lanes,
    **dict.fromkeys(("ldmatrix", "stmatrix"), matrices.matrix_rows),
    "movmatrix": matrices.transposed,
    "mma": matrices.multiplied,
    **dict.fromkeys(("wmma.load", "wmma.store"), wmma.moved),
    "wmma.mma": wmma.multiplied,
    **dict.fromkeys(("mbarrier", "cp.async.mbarrier"), mbarriers.mbarrier),
    **dict.fromkeys(("cp.async.bulk", "cp.reduce.async.bulk"), bulk.bulk_copy),
    "tensormap": bulk.changed_map,
    "wgmma.mma_async": wgmma.multiplied,
}
# What taking apart an instruction raises, if its operands are not those of a form that we know.
_OF_ANOTHER_FORM = (NotModelledError, ValueError, IndexError, KeyError, StopIteration, TypeError)


def decoded(node: Node) -> list[Step]:
    decoder = Decoder(node)
    steps = []
    for instruction in node.stretch.body:
        decoder.turn_to(instruction)
        step = _step(decoder)
        steps.append(
            _guarded(step, decoder.source(instruction.guard, "pred")) if instruction.guard else step
        )
        decoder.finish()
    try:
        return [*steps, ending(decoder)]
    except _OF_ANOTHER_FORM:
        last = decoder.instruction
        raise LayoutError(
            f"Cannot follow the {last.opcode} at line {last.line} of the PTX."
        ) from None


def _step(decoder: Decoder) -> Step:
    words = decoder.instruction.opcode.split(".")
    starts = (".".join(words[:length]) for length in (4, 3, 2, 1))
    try:
        return next((STEPS[x] for x in starts if x in STEPS), computing.computed)(decoder)
    except LayoutError:
        raise
    except _OF_ANOTHER_FORM:
        return computing.not_modelled(decoder)


def _guarded(step: Step, guard: Source) -> Step:
    """Where the guard is not known, the step runs, and all that it gives is unknown."""

    def guarded(machine: Machine) -> None:
        truth = guard.read(machine)
        doubts = machine.doubts_of((guard.slot,))
        if doubts is None and truth.all():
            step(machine)
            return
        threads = truth if doubts is None else truth | (doubts != 0)
        threads = threads if machine.mask is None else threads & machine.mask
        if threads.any():
            outer = machine.mask, machine.keep
            machine.mask = machine.keep = machine.guard = threads
            machine.guard_doubts = doubts
            step(machine)
            machine.mask, machine.keep = outer
            machine.guard = machine.guard_doubts = None

    return guarded

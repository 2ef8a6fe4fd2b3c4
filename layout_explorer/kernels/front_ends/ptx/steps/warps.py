"""Steps in which the lanes of a warp work together."""

from collections.abc import Callable
from typing import Any

import numpy as np

from layout_explorer.core.finding import Finding
from layout_explorer.kernels.front_ends.ptx import meetings
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import NotModelledError, Values
from layout_explorer.kernels.front_ends.ptx.flow import ACROSS_LANES
from layout_explorer.kernels.front_ends.ptx.launch import LANES, Spot
from layout_explorer.kernels.front_ends.ptx.machine import (
    Doubts,
    Machine,
    Step,
    either,
)
from layout_explorer.kernels.front_ends.ptx.steps.absence import skippers
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder, Source
from layout_explorer.notations.ptx.model import Operand, items_of

_BITS = np.uint32(1) << np.arange(LANES, dtype=np.uint32)
_REDUCTIONS: dict[str, np.ufunc] = {
    **{"add": np.add, "min": np.minimum, "max": np.maximum},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
}
_WAY_OUT = (
    "Let every lane of the mask reach it, or make the mask with __ballot_sync before the branch."
)


def ballot(machine: Machine, truths: Values) -> Values:
    """For each thread: a bit for each lane of its warp."""
    bits = (machine.by_warp(truths) * _BITS).sum(axis=2, dtype=np.uint32)
    return np.asarray(bits.repeat(LANES, axis=1))


def _split(spot: Spot, machine: Machine, block: int, thread: int, cause: str) -> Finding:
    summary = f"{spot.where}: {spot.opcode} names a lane that does not take part."
    cause = f"For {machine.name_of(block, thread)}, {cause}"
    witnesses: dict[str, Any] = {"threads": (thread,), "lines": (spot.line,)}
    return Finding.in_parts("split_warp", "error", summary, cause, _WAY_OUT, **witnesses)


def gatherer(decoder: Decoder, mask: Operand = meetings.EVERY_LANE) -> Callable[[Machine], Values]:
    """Its function checks that the lanes of the mask are there, and gives those that are."""
    source, spot, stem = decoder.source(mask, "b32"), decoder.spot, decoder.form.stem

    def gathered(machine: Machine) -> Values:
        named = source.read(machine)
        if stem in ACROSS_LANES:
            meetings.converge(machine)
        else:
            meetings.meet_in_warps(machine, named)
        if machine.mask is None:
            return named
        for threads in skippers(machine, stem) if machine.launch.checks_hazards else ():
            absent = (named & ballot(machine, threads)) * machine.mask
            if absent.any() and machine.launch.is_new("split_warp", spot.line):
                block, thread = machine.first_of(absent != 0)
                lane = int(machine.full(absent)[block, thread]).bit_length() - 1
                cause = f"the mask has lane {lane}, which has taken another branch."
                machine.launch.emit(_split(spot, machine, block, thread, cause))
        return np.asarray(named & ballot(machine, machine.mask))

    return gathered


def synced(decoder: Decoder) -> Step:
    gather = gatherer(decoder, decoder.operands[0])

    def step(machine: Machine) -> None:
        gather(machine)

    return step


def _from_lanes(machine: Machine, values: Values, lanes: Values) -> Values:
    if values.shape[1] == 1:
        return values
    threads = np.arange(machine.shape[1]) - machine.lanes + lanes
    if len(threads) == 1:
        return np.asarray(values.take(threads[0], axis=1))
    return np.take_along_axis(machine.full(values), threads, axis=1)


def shuffled(decoder: Decoder) -> Step:
    results, value, offset, limits, *mask = decoder.operands
    mode = decoder.form.pick(("up", "down", "bfly", "idx"))
    source = decoder.source(value, "b32")
    choice = [decoder.source(operand, "s32") for operand in (offset, limits)]
    writers = [
        decoder.writer(x, type) for x, type in zip(items_of(results), ("b32", "pred"), strict=False)
    ]
    gather, spot = gatherer(decoder, *mask), decoder.spot

    def step(machine: Machine) -> None:
        present = gather(machine)
        lanes, is_inside = _partners(mode, machine.lanes, *(each.read(machine) for each in choice))
        values = _from_lanes(machine, source.read(machine), lanes)
        chosen = machine.doubts_of(each.slot for each in choice)
        theirs = machine.doubts_of((source.slot,))
        doubts = either(chosen, None if theirs is None else _from_lanes(machine, theirs, lanes))
        if present.size > 1 or present.item() != meetings.EVERY_LANE:
            doubts = either(doubts, _from_absent(machine, spot, present, lanes))
        for write, result in zip(writers, ((values, doubts), (is_inside, chosen)), strict=False):
            write(machine, *result)

    return step


def _partners(mode: str, own: Values, offset: Values, limits: Values) -> tuple[Values, Values]:
    """A lane whose partner is outside its segment reads itself."""
    offset, segment = offset & 31, limits >> 8 & 31
    bound = own & segment | limits & 31 & ~segment
    wanted = {
        "up": lambda: own - offset,
        "down": lambda: own + offset,
        "bfly": lambda: own ^ offset,
        "idx": lambda: own & segment | offset & ~segment,
    }[mode]()
    is_inside = wanted >= bound if mode == "up" else wanted <= bound
    return np.where(is_inside, wanted, own), is_inside


def _from_absent(machine: Machine, spot: Spot, present: Values, lanes: Values) -> Doubts:
    """Such a value is undefined. It is often dropped, so it is a fault only if it is stored."""
    is_absent = (present >> lanes & 1 == 0) & machine.running
    if not is_absent.any():
        return None
    launch = machine.launch
    reason = launch.doubt(f"a lane that takes no part in the shuffle at {spot.where}")
    if reason not in launch.faults_if_stored:
        block, thread = machine.first_of(is_absent)
        lane = machine.full(lanes)[block, thread]
        cause = f"it reads lane {lane}, which is not there. Such an undefined value reaches memory."
        launch.faults_if_stored[reason] = _split(spot, machine, block, thread, cause)
    return np.asarray(is_absent * np.uint8(reason))


def _doubts_in_warp(machine: Machine, source: Source) -> Doubts:
    doubts = machine.doubts_of((source.slot,))
    return None if doubts is None else machine.by_warp(doubts).max(axis=2).repeat(LANES, axis=1)


def voted(decoder: Decoder) -> Step:
    result, truth, *mask = decoder.operands
    mode = decoder.form.pick(("all", "any", "uni", "ballot"))
    source, write = decoder.source(truth, "pred"), decoder.writer(result, decoder.form.type)
    gather = gatherer(decoder, *mask)

    def step(machine: Machine) -> None:
        present = gather(machine)
        ayes = ballot(machine, source.read(machine)) & present
        outcomes = {"all": ayes == present, "any": ayes != 0, "ballot": ayes}
        outcome = outcomes.get(mode, outcomes["all"] | ~outcomes["any"])
        write(machine, outcome, _doubts_in_warp(machine, source))

    return step


def _by_pairs(machine: Machine, values: Values) -> Values:
    """By block, thread and other lane of its warp."""
    return machine.by_warp(values).repeat(LANES, axis=1)


def matched(decoder: Decoder) -> Step:
    results, value, mask = decoder.operands
    source, gather = decoder.source(value, decoder.form.type), gatherer(decoder, mask)
    writers = [
        decoder.writer(x, type) for x, type in zip(items_of(results), ("b32", "pred"), strict=False)
    ]
    needs_all = decoder.form.has("all")

    def step(machine: Machine) -> None:
        present, values = gather(machine), source.read(machine)
        is_equal = _by_pairs(machine, values) == values[..., None]
        equals = (is_equal * _BITS).sum(axis=2, dtype=np.uint32) & present
        outcomes = (equals * (equals == present), equals == present) if needs_all else (equals,)
        doubts = _doubts_in_warp(machine, source)
        for write, outcome in zip(writers, outcomes, strict=False):
            write(machine, outcome, doubts)

    return step


def reduced(decoder: Decoder) -> Step:
    result, value, mask = decoder.operands
    if decoder.form.is_real:
        raise NotModelledError
    reduction, type = _REDUCTIONS[decoder.form.pick(_REDUCTIONS)], decoder.form.type
    source, write = decoder.source(value, type), decoder.writer(result, type)
    gather = gatherer(decoder, mask)

    def step(machine: Machine) -> None:
        present, values = gather(machine), source.read(machine)
        limits = np.iinfo(values.dtype)
        neutral: dict[np.ufunc, int] = {
            np.minimum: limits.max,
            np.maximum: limits.min,
            np.bitwise_and: limits.max,
        }
        terms = np.where(
            present[..., None] & _BITS != 0, _by_pairs(machine, values), neutral.get(reduction, 0)
        )
        outcome = reduction.reduce(terms, axis=2, dtype=values.dtype)
        write(machine, outcome, _doubts_in_warp(machine, source))

    return step


def elected(decoder: Decoder) -> Step:
    """PTX does not say which lane. An H100 takes the lowest."""
    results, mask = decoder.operands
    lane, is_leader = (
        decoder.writer(*x) for x in zip(items_of(results), ("b32", "pred"), strict=True)
    )
    gather = gatherer(decoder, mask)

    def step(machine: Machine) -> None:
        present = gather(machine)
        lowest = np.bitwise_count(~present & present - np.uint32(1)).astype(np.uint32)
        lane(machine, lowest, machine.guard_doubts)
        is_leader(machine, lowest == machine.lanes, machine.guard_doubts)

    return step


def active_lanes(decoder: Decoder) -> Step:
    write = decoder.writer(decoder.operands[0], "b32")
    return lambda machine: write(machine, ballot(machine, machine.running), machine.guard_doubts)

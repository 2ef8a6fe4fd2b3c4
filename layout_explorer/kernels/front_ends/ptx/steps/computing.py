"""Steps that touch only registers."""

from collections.abc import Callable

import numpy as np

from layout_explorer.core.finding import Finding
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import DTYPES, NotModelledError, Values
from layout_explorer.kernels.front_ends.ptx.arithmetic.table import rule_for
from layout_explorer.kernels.front_ends.ptx.flow import written_by
from layout_explorer.kernels.front_ends.ptx.machine import (
    Doubts,
    Machine,
    Step,
    doubts_or_zero,
    either,
)
from layout_explorer.kernels.front_ends.ptx.memory import WINDOWS, key_of, lengthened
from layout_explorer.kernels.front_ends.ptx.origins import target_of
from layout_explorer.kernels.front_ends.ptx.steps.operands import CARRY, Decoder, Source, read_all
from layout_explorer.kernels.front_ends.ptx.steps.spoiling import spoiler
from layout_explorer.kernels.trace import Visits
from layout_explorer.notations.ptx.model import Address, Group, items_of

_NOT_MODELLED = "It is not modelled."


def computed(decoder: Decoder) -> Step:
    first, *others = decoder.operands
    rule = rule_for(decoder.instruction.opcode, len(items_of(first)) + len(others))
    read = decoder.padded if decoder.form.stem == "prmt" else decoder.source
    given = zip([*others, CARRY], rule.sources, strict=False)
    sources = [read(operand, type.replace("carry", "pred")) for operand, type in given]
    wanted = zip([*items_of(first), CARRY], rule.results, strict=False)
    writers = [decoder.writer(operand, type.replace("carry", "pred")) for operand, type in wanted]
    function, readers = rule.function, [source.read for source in sources]
    doubted = _DOUBTED.get(decoder.form.stem if "pred" in rule.sources else "", _any_doubt)
    write, *more = writers

    def step(machine: Machine) -> None:
        values = [each(machine) for each in readers]
        may_doubt = machine.doubts or machine.guard_doubts is not None
        doubts = doubted(machine, sources, values) if may_doubt else None
        if not more:
            write(machine, function(*values), doubts)
            return
        for each, result in zip(writers, function(*values), strict=True):
            each(machine, result, doubts)

    return step


def _any_doubt(machine: Machine, sources: list[Source], _: list[Values]) -> Doubts:
    return machine.doubts_of([source.slot for source in sources])


def _doubts_of_a_choice(machine: Machine, sources: list[Source], values: list[Values]) -> Doubts:
    """The value that is not taken does not matter."""
    first, second, condition = (machine.doubts_of([source.slot]) for source in sources)
    if first is None and second is None:
        return condition
    chosen = np.where(values[2], doubts_or_zero(first), doubts_or_zero(second))
    return either(chosen if chosen.any() else None, condition)


def _unless_settled(machine: Machine, sources: list[Source], truths: list[Values]) -> Doubts:
    """One side that is known to be true settles an `or`."""
    if (doubts := _any_doubt(machine, sources, truths)) is None:
        return None
    for source, truth in zip(sources, truths, strict=True):
        doubts = doubts * ~(truth & (doubts_or_zero(machine.doubts_of([source.slot])) == 0))
    return doubts if doubts.any() else None


_DOUBTED: dict[str, Callable[[Machine, list[Source], list[Values]], Doubts]] = {
    "selp": _doubts_of_a_choice,
    "or": _unless_settled,
    "and": lambda machine, sources, values: _unless_settled(machine, sources, [~x for x in values]),
}


def moved(decoder: Decoder) -> Step:
    """`mov` also packs several registers into one, and unpacks one."""
    target, given = decoder.operands
    type = decoder.form.type
    bits = decoder.form.bits // max(len(items_of(target)), len(items_of(given)))
    part = type if bits == decoder.form.bits else f"b{bits}"
    if part not in DTYPES or len(decoder.form.words) > 1:
        raise NotModelledError
    if isinstance(given, Group):
        sources = [decoder.padded(item, part) for item in given.items]
        write = decoder.writer(target, type)
        return lambda machine: write(
            machine, *_packed(machine, sources, f"u{bits * len(sources) // 8}")
        )
    source = decoder.source(given, type)
    writers = decoder.writers(target, part)

    def step(machine: Machine) -> None:
        value = source.read(machine)
        doubts = machine.doubts_of((source.slot,))
        if len(writers) == 1:
            writers[0](machine, value, doubts)
            return
        for number, each in enumerate(writers):
            each(
                machine,
                (value.view(f"u{value.itemsize}") >> bits * number).astype(DTYPES[part]),
                doubts,
            )

    return step


def _packed(machine: Machine, sources: list[Source], dtype: str) -> tuple[Values, Doubts]:
    (first, *others), doubts = read_all(machine, sources)
    whole = first.astype(dtype)
    for number, value in enumerate(others, 1):
        whole = whole | value.astype(dtype) << 8 * value.itemsize * number
    return whole, doubts


def converted_address(decoder: Decoder) -> Step:
    """`cvta`; and `mapa`, since a cluster here is one block."""
    type = decoder.form.type
    is_of_a_parameter = decoder.space == "param" and decoder.form.bits == 64
    window = WINDOWS.get(decoder.space, 0) * (decoder.form.stem == "cvta")
    shift = DTYPES[type].type(
        (-window if decoder.form.has("to") else window) % 2**decoder.form.bits
    )
    source, write = (
        decoder.source(decoder.operands[1], type),
        decoder.writer(decoder.operands[0], type),
    )

    def step(machine: Machine) -> None:
        value = lengthened(source.read(machine)) if is_of_a_parameter else source.read(machine)
        write(machine, value + shift if shift else value, machine.doubts_of((source.slot,)))

    return step


def tested_space(decoder: Decoder) -> Step:
    source = decoder.source(decoder.operands[1], "s64")
    write, space = decoder.writer(decoder.operands[0], "pred"), decoder.space

    def step(machine: Machine) -> None:
        keys = [key_of(region.start) for region in machine.launch.memory.of_space(space)]
        is_there = np.isin(key_of(source.read(machine)), keys)
        write(machine, is_there, machine.doubts_of((source.slot,)))

    return step


def ignored(decoder: Decoder) -> Step:
    """A hint or a fence. What it gives, such as a cache's policy, changes no value."""
    writers = [decoder.writer(name, "b64") for name in written_by(decoder.instruction)]

    def step(machine: Machine) -> None:
        for write in writers:
            write(machine, np.zeros((1, 1), np.uint64), None)

    return step


def not_modelled(decoder: Decoder, what: str = "") -> Step:
    """Its results are unknown, and so is whatever it may write."""
    instruction, spot = decoder.instruction, decoder.spot
    what = what or instruction.opcode
    slots = [decoder.slot(name) for name in written_by(instruction)]
    has_address = instruction.stem == "call" or any(
        isinstance(x, Address) for x in decoder.operands
    )
    spoil = spoiler(
        decoder.instance, [instruction] if target_of(instruction) or has_address else []
    )
    finding = Finding(
        "unknown_instruction",
        "warning",
        f"{spot.where}: {what} is not modelled, so all that follows from it is unknown.",
        lines=(spot.line,),
    )

    def step(machine: Machine) -> None:
        launch = machine.launch
        reason = launch.doubt(f"{what} at {spot.where}, which is not modelled")
        if launch.is_new(finding.code, (what, spot.line)):
            launch.emit(finding)
        if has_address:
            launch.emit(Visits(launch.uncounted(spot, "other", _NOT_MODELLED), machine.shape[0]))
        spoil(machine, reason)
        for slot in slots:
            machine.put(slot, np.zeros((1, 1), np.uint64), np.full((1, 1), reason, np.uint8))

    return step

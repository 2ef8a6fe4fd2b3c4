"""`ldmatrix`, `stmatrix`, `movmatrix` and `mma`. The fragments of `mma` are the catalogue's."""

import re
from functools import cache

import numpy as np

from layout_explorer.analysis.access.ops import MATRIX_ROWS
from layout_explorer.catalog.entry import Instruction
from layout_explorer.catalog.lookup import instruction
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import NotModelledError, Values
from layout_explorer.kernels.front_ends.ptx.launch import LANES
from layout_explorer.kernels.front_ends.ptx.machine import Doubts, Machine, Step, doubts_or_zero
from layout_explorer.kernels.front_ends.ptx.steps.access import Access
from layout_explorer.kernels.front_ends.ptx.steps.fragments import TYPES, Held, product, stored_as
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder
from layout_explorer.kernels.front_ends.ptx.steps.warps import gatherer
from layout_explorer.kernels.trace import Visits
from layout_explorer.notations.ptx.model import items_of

_ROW_BYTES, _WORDS = 16, 4


def _exchanged(words: Values, transposes: bool, to_rows: bool) -> Values:
    """Between four words of each lane: a row of one matrix, and a part of each of four."""
    blocks = len(words)
    if to_rows:
        words = words.reshape(blocks, -1, LANES, _WORDS).swapaxes(2, 3)
    matrices = np.ascontiguousarray(words).view(np.uint16).reshape(blocks, -1, _WORDS, 8, 8)
    matrices = np.ascontiguousarray(matrices.swapaxes(3, 4) if transposes else matrices)
    words = matrices.view(np.uint32).reshape(blocks, -1, _WORDS, LANES)
    return (words if to_rows else words.swapaxes(2, 3)).reshape(blocks, -1, _WORDS)


def _rearranged(
    machine: Machine, words: list[tuple[Values, Doubts]], transposes: bool, to_rows: bool
) -> list[tuple[Values, Doubts]]:
    def moved(arrays: list[Values]) -> Values:
        padded = [*arrays, *arrays[:1] * (_WORDS - len(arrays))]
        return _exchanged(np.stack([machine.full(x) for x in padded], -1), transposes, to_rows)

    values = moved([each for each, _ in words])
    if all(doubts is None for _, doubts in words):
        return [(np.ascontiguousarray(values[..., number]), None) for number in range(_WORDS)]
    halves = moved([doubts_or_zero(doubts).astype(np.uint32) * 0x10001 for _, doubts in words])
    doubts = np.maximum(halves >> 16, halves & 255).astype(np.uint8)
    return [(np.ascontiguousarray(values[..., n]), doubts[..., n]) for n in range(_WORDS)]


def matrix_rows(decoder: Decoder) -> Step:
    form = decoder.form
    loads, transposes = form.stem == "ldmatrix", form.has("trans")
    if not (form.has("m8n8") and form.has("b16")):
        raise NotModelledError
    registers, address = decoder.operands[:: 1 if loads else -1]
    matrices = len(items_of(registers))
    access = Access(decoder, address, "load" if loads else "store", 4, _ROW_BYTES, decoder.space)
    access.element_bytes = 2
    name = f"{form.stem}.x{matrices}{'.trans' * transposes}"
    writers = decoder.writers(registers, "b32") if loads else []
    sources = [] if loads else decoder.sources(registers, "b32")
    gather, is_dropped = gatherer(decoder), decoder.issue.is_dropped

    def step(machine: Machine) -> None:
        gather(machine)
        givers = machine.running & (machine.lanes < MATRIX_ROWS * matrices)
        places, doubts = access.places(machine, machine.mask if matrices == _WORDS else givers)
        for place in () if is_dropped else places:
            access.count(machine, place, name)
        if loads:
            parts = _rearranged(machine, access.loaded(machine, places, doubts), transposes, False)
            for write, part in zip(writers, parts, strict=False):
                write(machine, *part)
            return
        words = [(each.read(machine), machine.doubts_of([each.slot])) for each in sources]
        for place in places:
            access.store(machine, place, _rearranged(machine, words, transposes, True))

    return step


def transposed(decoder: Decoder) -> Step:
    write, source = (
        decoder.writer(decoder.operands[0], "b32"),
        decoder.source(decoder.operands[1], "b32"),
    )

    def step(machine: Machine) -> None:
        word = (source.read(machine), machine.doubts_of([source.slot]))
        rows = _rearranged(machine, [word], False, True)
        write(machine, *_rearranged(machine, rows, True, False)[0])

    return step


@cache
def catalogued(name: str) -> Instruction:
    try:
        return instruction(name)
    except LayoutError:
        raise NotModelledError from None


def held(operand: object, type: str) -> Held:
    """Of a warp group's, the first warp's part stands for each."""
    if not isinstance(operand, Fragment) or operand.replicate_size > 1:
        raise NotModelledError
    warps = len(operand.tv) // LANES
    return Held(operand.tv[:LANES], (operand.shape[0] // warps, operand.shape[1]), type)


def multiplied(decoder: Decoder) -> Step:
    words = decoder.form.words
    types = [word for word in words if word in TYPES]
    shape = next(word for word in words if re.fullmatch(r"m\d+n\d+k\d+", word))
    if len(types) != 4 or len(decoder.operands) != 4 or (shape, types[1]) == ("m8n8k4", "f16"):
        raise NotModelledError
    entry = catalogued(f"mma.sync.aligned.{shape}.row.col.{'.'.join([*types[:3], types[0]])}")
    operands = [
        held(*each) for each in zip((entry.c, entry.a, entry.b, entry.c), types, strict=True)
    ]
    return multiplication(decoder, operands)


def multiplication(decoder: Decoder, operands: list[Held]) -> Step:
    """Of D, A, B and C, in the order of its operands."""
    result, *given = operands
    readers = [x.reader(decoder, each) for x, each in zip(given, decoder.operands[1:], strict=True)]
    writers = decoder.writers(decoder.operands[0], result.register_type)
    gather, spot, saturates = gatherer(decoder), decoder.spot, decoder.form.has("satfinite")

    def step(machine: Machine) -> None:
        gather(machine)
        total, doubts = product(*(read(machine) for read in readers))
        result.write(machine, writers, stored_as(total, result.type, saturates), doubts)
        machine.launch.emit(Visits(machine.launch.uncounted(spot, "dot", ""), machine.shape[0]))

    return step

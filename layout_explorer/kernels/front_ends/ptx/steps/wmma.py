"""`wmma`. PTX hides its fragments, so these are tiles of the ones that `mma` has."""

import re

import numpy as np

from layout_explorer.analysis.access.ops import MATRIX_ROWS
from layout_explorer.core.arrays import Ints
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import NotModelledError, Values
from layout_explorer.kernels.front_ends.ptx.launch import LANES
from layout_explorer.kernels.front_ends.ptx.machine import Doubts, Machine, Step, doubts_or_zero
from layout_explorer.kernels.front_ends.ptx.steps.access import Access
from layout_explorer.kernels.front_ends.ptx.steps.fragments import (
    TYPES,
    Held,
    bits_of,
    in_tiles,
    put_slots,
)
from layout_explorer.kernels.front_ends.ptx.steps.matrices import multiplication
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder
from layout_explorer.kernels.front_ends.ptx.steps.warps import gatherer
from layout_explorer.notations.ptx.model import Operand, items_of


def _held(decoder: Decoder, operand: str, type: str, registers: Operand) -> Held:
    shape = re.search(r"m(\d{1,2})n(\d{1,2})k(\d{1,2})\b", decoder.instruction.opcode)
    if shape is None or bits_of(type) < 8:
        raise NotModelledError
    m, n, k = map(int, shape.groups())
    run = max(32 // bits_of(type), 1)
    if operand == "a":
        tv, sizes = in_tiles(m, k, run), (m, k)
    elif operand == "b":
        column, row = np.divmod(in_tiles(n, k, run, columns_first=True), k)
        tv, sizes = row * n + column, (k, n)
    else:
        tv, sizes = in_tiles(m, n, 2), (m, n)
    slots = len(items_of(registers)) * run  # a fragment of halves holds each several times
    return Held(np.tile(tv, max(slots // tv.shape[1], 1)), sizes, type)


def multiplied(decoder: Decoder) -> Step:
    types = [word for word in decoder.form.words if word in TYPES]
    types = [types[0], "f16", "f16", types[1]] if len(types) == 2 else types
    given = zip("dabc", types, decoder.operands, strict=True)
    return multiplication(decoder, [_held(decoder, *each) for each in given])


def _requests(held: Held, by_rows: bool, operand: str, space: str) -> tuple[str, Ints, Ints]:
    """What the card issues: an instruction; and by request and lane, a row and a column."""
    rows, columns = held.shape if by_rows else held.shape[::-1]
    bits, is_input = bits_of(held.type), operand in "ab"
    if bits == 16 and is_input and space == "shared":
        corners = in_tiles(rows, columns, 2, columns_first=not by_rows)[0, ::2]
        starts = (corners[:, None] + np.arange(MATRIX_ROWS) * columns).reshape(
            -1, min(len(corners), 4) * 8
        )
        padded = np.tile(starts, LANES // starts.shape[1])
        turn = ".trans" * (by_rows == (operand == "b"))
        return f"ldmatrix.x{min(len(corners), 4)}{turn}", *np.divmod(padded, columns)
    if bits == 16:  # the other way round, it is moved like this and then transposed in registers
        return "b32", *np.divmod(in_tiles(rows, columns, 2)[:, ::2].T, columns)
    row, column = np.divmod(held.tv.T, held.shape[1])[:: 1 if by_rows else -1]
    run = 1 if len(row) == 1 else max(32 // bits, 1) if is_input else 2
    run = run if run > 1 and (row[0] == row[1]).all() and (column[0] + 1 == column[1]).all() else 1
    return f"b{run * bits}", row[::run], column[::run]


def moved(decoder: Decoder) -> Step:
    form = decoder.form
    loads, operand, by_rows = form.has("load"), form.pick("abcd"), form.has("row")
    registers, address = decoder.operands[:2][:: 1 if loads else -1]
    held = _held(decoder, operand, form.pick(TYPES), registers)
    size = bits_of(held.type) // 8
    given = decoder.operands[2] if decoder.operands[2:] else held.shape[by_rows]
    pitch = decoder.source(given, "s32")
    access = Access(decoder, address, "load" if loads else "store", size, size, decoder.space)
    rows, columns = np.divmod(held.tv.T, held.shape[1])[:: 1 if by_rows else -1]
    writers = decoder.writers(registers, held.register_type) if loads else []
    sources = [] if loads else decoder.sources(registers, held.register_type)
    gather = gatherer(decoder)

    def shifts(machine: Machine, row: Ints, column: Ints) -> Ints:
        lanes = machine.lanes
        return size * (row[lanes].astype(np.int64) * pitch.read(machine) + column[lanes])

    def count(machine: Machine, space: str) -> None:
        name, *requests = _requests(held, by_rows, operand, space)
        name = name if "matrix" in name else f"{'ld' if loads else 'st'}.{name}"
        width = 16 if "matrix" in name else int(name.partition(".b")[2]) // 8
        for row, column in zip(*requests, strict=True):
            for place in access.places(
                machine, machine.mask, shifts(machine, row, column), width=width
            )[0]:
                access.count(machine, place, name)

    def step(machine: Machine) -> None:
        gather(machine)
        slots: list[tuple[Values, Doubts]] = []
        space = ""
        for number, (row, column) in enumerate(zip(rows, columns, strict=True)):
            places, doubts = access.places(machine, machine.mask, shifts(machine, row, column))
            space = places[0].region.space if places else space
            if loads:
                slots += access.loaded(machine, places, doubts)
                continue
            per_register = len(rows) // len(sources)
            source = sources[number // per_register]
            values = (source.read(machine) >> 8 * size * (number % per_register)).astype(f"u{size}")
            for place in places:
                access.store(machine, place, [(values, machine.doubts_of([source.slot]))])
        count(machine, space)
        if loads:
            values = np.stack([machine.full(each) for each, _ in slots], axis=-1)
            unknown = np.stack([machine.full(doubts_or_zero(each)) for _, each in slots], axis=-1)
            put_slots(machine, writers, values, unknown)

    return step

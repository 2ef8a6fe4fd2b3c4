"""Between a warp's registers and the matrices that they hold."""

from collections.abc import Callable, Sequence

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.kernels.front_ends.ptx.arithmetic import floats
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import DTYPES, NotModelledError, Values
from layout_explorer.kernels.front_ends.ptx.launch import LANES
from layout_explorer.kernels.front_ends.ptx.machine import Doubts, Machine, doubts_or_zero
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder, Write
from layout_explorer.notations.ptx.model import Operand

TYPES = ("f64", "f32", "tf32", "f16", "bf16", "e4m3", "e5m2", "s32", "s8", "u8", "s4", "u4")


def bits_of(type: str) -> int:
    return 8 * DTYPES[type].itemsize if type in DTYPES else 4


def numbers_in(stored: Values, type: str) -> Values:
    """The last axis has packed elements, and then one number for each."""
    stored = np.ascontiguousarray(stored)
    if type in ("s4", "u4"):
        pairs = stored.view(np.int8 if type == "s4" else np.uint8)
        return np.stack([pairs << 4 >> 4, pairs >> 4], -1).reshape(*pairs.shape[:-1], -1) * 1.0
    elements = stored.view(DTYPES[type])
    return (
        floats.decoded(elements, floats.FORMATS[type]) if type in floats.FORMATS else elements * 1.0
    )


def stored_as(numbers: Values, type: str, saturates: bool) -> Values:
    if type != "s32":
        format = floats.FORMATS[type]
        return floats.encoded(floats.rounded(numbers, format, "rn"), format)
    whole = np.clip(numbers, -(2**31), 2**31 - 1) if saturates else numbers
    return np.asarray(whole.astype(np.int64).astype(np.int32))


class Held:
    """A matrix in registers. `tv` has the number of each lane's element in each slot."""

    def __init__(self, tv: Ints, shape: tuple[int, ...], type: str) -> None:
        self.tv, self.shape, self.type = tv, shape, type
        self.register_type = "b64" if type == "f64" else "b32"
        self._slots = np.zeros(shape[0] * shape[1], np.intp)
        self._slots[tv.ravel()] = np.arange(tv.size)

    def reader(
        self, decoder: Decoder, operand: Operand
    ) -> Callable[[Machine], tuple[Values, Doubts]]:
        sources = decoder.sources(operand, self.register_type)

        def read(machine: Machine) -> tuple[Values, Doubts]:
            """By block, warp, row and column."""
            registers = np.stack([machine.full(each.read(machine)) for each in sources], axis=-1)
            matrix = self._arranged(numbers_in(registers, self.type))
            if machine.doubts_of(each.slot for each in sources) is None:
                return matrix, None
            doubts = [machine.full(doubts_or_zero(machine.doubts_of([x.slot]))) for x in sources]
            each_slot = np.stack(doubts, axis=-1).repeat(self.tv.shape[1] // len(sources), axis=-1)
            return matrix, self._arranged(each_slot)

        if self.tv.shape[1] * bits_of(self.type) != bits_of(self.register_type) * len(sources):
            raise NotModelledError
        return read

    def _arranged(self, by_slot: Values) -> Values:
        by_warp = by_slot.reshape(len(by_slot), -1, self.tv.size)
        return by_warp.take(self._slots, axis=2).reshape(*by_warp.shape[:2], *self.shape)

    def dealt(self, matrices: Values) -> Values:
        """By block, thread and slot."""
        flat = matrices.reshape(*matrices.shape[:2], -1)
        return flat.take(self.tv.ravel(), axis=2).reshape(len(flat), -1, self.tv.shape[1])

    def write(
        self, machine: Machine, writers: Sequence[Write], stored: Values, doubts: Doubts
    ) -> None:
        put_slots(
            machine, writers, self.dealt(stored), None if doubts is None else self.dealt(doubts)
        )


def put_slots(machine: Machine, writers: Sequence[Write], by_slot: Values, doubts: Doubts) -> None:
    size = by_slot.shape[2] * by_slot.itemsize // len(writers)
    registers = np.ascontiguousarray(
        np.moveaxis(np.ascontiguousarray(by_slot).view(f"u{size}"), 2, 0)
    )
    if doubts is not None:
        doubts = doubts.reshape(*doubts.shape[:2], len(writers), -1).max(axis=3)
    for number, write in enumerate(writers):
        own = None if doubts is None or not doubts[..., number].any() else doubts[..., number]
        write(machine, registers[number], own)


def product(
    a: tuple[Values, Doubts], b: tuple[Values, Doubts], c: tuple[Values, Doubts]
) -> tuple[Values, Doubts]:
    """In float64. A tensor core rounds as it adds, so its last bits may differ."""
    total = a[0] @ b[0] + c[0]
    if a[1] is None and b[1] is None and c[1] is None:
        return total, None
    by_row = doubts_or_zero(a[1]).max(axis=-1, keepdims=True)
    by_column = doubts_or_zero(b[1]).max(axis=-2, keepdims=True)
    doubts = np.maximum(np.maximum(by_row, by_column), doubts_or_zero(c[1]))
    return total, np.broadcast_to(doubts, total.shape)


def in_tiles(rows: int, columns: int, run: int, columns_first: bool = False) -> Ints:
    """Tiles of 8 rows, in which four lanes share a row and each has a `run` of it."""
    lanes, within = np.ogrid[:LANES, :run]
    tile = lanes // 4 * columns + lanes % 4 * run + within
    corners = np.arange(0, rows, 8)[:, None] * columns + np.arange(0, columns, 4 * run)
    return np.hstack([tile + corner for corner in corners.ravel("C" if columns_first else "F")])

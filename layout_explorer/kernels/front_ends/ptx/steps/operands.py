"""An instruction's operands, as functions that read and write the machine's registers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import (
    DTYPES,
    Form,
    NotModelledError,
    Values,
)
from layout_explorer.kernels.front_ends.ptx.assembler import Issue, issues
from layout_explorer.kernels.front_ends.ptx.flow import read_by, written_by
from layout_explorer.kernels.front_ends.ptx.launch import LANES, Spot
from layout_explorer.kernels.front_ends.ptx.machine import Doubts, Machine, Slot, as_type
from layout_explorer.kernels.front_ends.ptx.memory import shortened
from layout_explorer.kernels.front_ends.ptx.program import Node, constant
from layout_explorer.notations.ptx.model import Address, Instruction, Name, Operand, items_of

Write = Callable[[Machine, Values, Doubts], None]
CARRY = Name("carry", 1)
_SPACES = ("global", "shared", "local", "const", "param")


class Source(NamedTuple):
    read: Callable[[Machine], Values]
    slot: Slot | None = None


class Decoder:
    """For one node. `turn_to` sets the instruction that its other members are about.

    A short-lived register gets a numbered slot, which is used again after its last reader. So a
    long stretch keeps only the values that it still needs.
    """

    def __init__(self, node: Node) -> None:
        self.node = node
        self.instance = node.instance
        self._issues = issues(node.stretch, node.instance.function)
        self._slots: dict[str, int] = {}
        self._free: list[int] = []
        self._last_uses = {
            name.text: each
            for each in node.stretch.body
            for name in (*read_by(each), *written_by(each))
        }

    def turn_to(self, instruction: Instruction) -> None:
        self.instruction = instruction
        self.operands = instruction.operands
        self.form = Form(instruction.opcode)

    def finish(self) -> None:
        each = self.instruction
        for text in {name.text for name in (*read_by(each), *written_by(each))}:
            if self._last_uses.get(text) is each and text in self._slots:
                self._free.append(self._slots[text])

    @property
    def spot(self) -> Spot:
        return self.instance.spot(self.instruction)

    @property
    def issue(self) -> Issue:
        return self._issues.get(self.instruction, Issue())

    @property
    def spaces(self) -> list[str]:
        return [x for word in self.form.words if (x := word.partition("::")[0]) in _SPACES]

    @property
    def space(self) -> str:
        return next(iter(self.spaces), "")

    def slot(self, name: Name) -> Slot:
        if not name.bits:
            return name.text
        if name.text not in self.instance.flow.short_lived:
            return self.instance.slot_of(name)
        if name.text not in self._slots:
            self._slots[name.text] = self._free.pop() if self._free else len(self._slots)
        return self._slots[name.text]

    def source(self, operand: Operand, type: str) -> Source:
        if isinstance(operand, Name) and operand.text == "WARP_SZ":
            operand = LANES
        if isinstance(operand, Name) and not operand.bits and not operand.text.startswith("%"):
            operand = self.instance.address_of(operand)
            operand = shortened(operand) if DTYPES[type].itemsize == 4 else operand
        if not isinstance(operand, Name):
            value = constant(operand, type)
            return Source(lambda _: value)
        slot, dtype = self.slot(operand), DTYPES[type]

        def read(machine: Machine) -> Values:
            value = machine.values.get(slot)
            if value is None:
                value = machine.first_value(slot)
            return value if value.dtype == dtype else as_type(value, dtype)

        if operand.is_negated:
            return Source(lambda machine: ~read(machine), slot)
        return Source(read, slot)

    def sources(self, operand: Operand, type: str) -> list[Source]:
        return [self.source(item, type) for item in items_of(operand)]

    def padded(self, operand: Operand, type: str) -> Source:
        """Where values are packed, a register that nothing ever writes is only padding."""
        is_padding = isinstance(operand, Name) and operand.bits
        is_padding = is_padding and operand.text not in self.instance.flow.ever_written  # type: ignore[union-attr]
        return self.source(0 if is_padding else operand, type)

    def address(self, operand: Operand) -> tuple[Source, int]:
        """The register is read as it is, so that it stays one array from use to use."""
        if not isinstance(operand, Address):
            raise NotModelledError
        base = operand.base
        if base is None or not base.bits:
            return self.source(base or 0, "u64"), operand.offset
        slot = self.slot(base)

        def read(machine: Machine) -> Values:
            return machine.values[slot] if slot in machine.values else machine.first_value(slot)

        return Source(read, slot), operand.offset

    def writer(self, operand: Operand, type: str) -> Write:
        """A register that is wider than a signed type gets its sign."""
        if not isinstance(operand, Name) or not (operand.bits or operand.text == "_"):
            raise NotModelledError
        slot, dtype = self.slot(operand), DTYPES[type]
        if operand.bits <= 8 * dtype.itemsize or operand.bits > 64:
            return lambda machine, value, doubts: machine.put(slot, value, doubts)
        own = np.dtype(f"{'i' if dtype.kind == 'i' else 'u'}{dtype.itemsize}")
        wide = np.dtype(f"{own.kind}{operand.bits // 8}")
        return lambda machine, value, doubts: machine.put(
            slot, value.view(own).astype(wide), doubts
        )

    def writers(self, operand: Operand, type: str) -> list[Write]:
        return [self.writer(item, type) for item in items_of(operand)]


def read_all(machine: Machine, sources: Sequence[Source]) -> tuple[list[Values], Doubts]:
    values = [source.read(machine) for source in sources]
    return values, machine.doubts_of(source.slot for source in sources)

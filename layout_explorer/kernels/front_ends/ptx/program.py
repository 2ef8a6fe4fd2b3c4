"""A kernel with its variables in memory, and a copy of each function for each call of it."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import DTYPES, NotModelledError
from layout_explorer.kernels.front_ends.ptx.flow import Stretch, flow_of
from layout_explorer.kernels.front_ends.ptx.launch import Spot
from layout_explorer.kernels.front_ends.ptx.machine import Step
from layout_explorer.kernels.front_ends.ptx.memory import Memory, Region, Storage
from layout_explorer.kernels.front_ends.ptx.records import Declared
from layout_explorer.kernels.operation import place_of
from layout_explorer.kernels.trace import IR, Position
from layout_explorer.notations.ptx.mangling import variable_name
from layout_explorer.notations.ptx.model import (
    Function,
    Instruction,
    Module,
    Name,
    Operand,
    Real,
    Variable,
    names_in,
)

FUNCTIONS_START = 2**46  # their addresses, which only a call can use
_MOST_VARIABLE_BYTES = 2**28
_DYNAMIC_ALIGNMENT = 16


@dataclass(eq=False)
class Node:
    """A stretch of one instance. Its `steps` are decoded when it first runs."""

    instance: "Instance"
    stretch: Stretch
    order: tuple[float, ...]
    steps: list[Step] | None = None
    following: "Node | None" = None
    targets: list["Node"] = field(default_factory=list)

    @property
    def onward(self) -> list["Node | None"]:
        """Where its threads may go without going round a loop. None is the kernel's end."""
        last = self.stretch.last
        if self.stretch.loop:
            return []
        ways: list[Node | None] = [*self.targets, *([self.following] if self.following else [])]
        if not ways or (last and last.stem in ("ret", "exit", "trap")):
            ways.append(None if last and last.stem != "ret" else self.instance.way_back)
        return ways


class Program:
    """`parameters` has the region of each of the kernel's, by its name in the PTX."""

    def __init__(
        self,
        module: Module,
        entry: Function,
        memory: Memory,
        parameters: Mapping[str, Region],
        shared_bytes: int,
        declared: Sequence[Declared],
    ) -> None:
        self.module = module
        self.memory = memory
        self.functions = called_from(entry, module)
        self.instances = 0
        self._regions: dict[object, Region] = {}
        self._spots: dict[object, Spot] = {}
        self.file = file_of(module, entry)
        self._place_shared(shared_bytes, declared)
        self.main = Instance(self, entry, dict(parameters))

    def _place_shared(self, shared_bytes: int, declared: Sequence[Declared]) -> None:
        used = {x.text for f in self.functions for i in f.body for x in names_in(*i.operands)}
        scopes = [self.module.variables, *(function.variables for function in self.functions)]
        variables = [x for scope in scopes for x in scope.values() if x.space == "shared"]
        variables = [variable for variable in variables if variable.name in used]
        for variable in (each for each in variables if each.size):
            name = variable_name(variable.name)
            region = self.memory.add_shared(name, variable.size, variable.alignment)
            self._regions[variable] = region
            for own in declared:
                if own.name == name and own.element_bytes * math.prod(own.shape) == variable.size:
                    region.element_bytes, region.shape = own.element_bytes, own.shape
        if dynamic := [variable for variable in variables if not variable.size]:
            alignment = max(_DYNAMIC_ALIGNMENT, *(variable.alignment for variable in dynamic))
            region = self.memory.add_shared(variable_name(dynamic[0].name), shared_bytes, alignment)
            region.is_dynamic = True
            sizes = {x.element_bytes for x in declared if x.name == region.name and not x.shape}
            region.element_bytes = max(sizes) if max(sizes, default=1) > 1 else 0
            self._regions |= dict.fromkeys(dynamic, region)

    def region_of(self, variable: Variable) -> Region:
        """Of one that all threads share."""
        if variable not in self._regions:
            if variable.size > _MOST_VARIABLE_BYTES:
                raise LayoutError(
                    f"{variable.name} is over {_MOST_VARIABLE_BYTES:,} bytes, the limit."
                )
            storage = Storage(variable.size)
            name = variable_name(variable.name)
            region = self.memory.add_far(name, variable.space, storage, 0, variable.size)
            self._regions[variable] = region
            size = DTYPES[variable.type].itemsize if variable.type in DTYPES else 1
            content = b"".join(
                self._initial(each, variable.type, size) for each in variable.initial
            )
            storage.data[: min(len(content), variable.size)] = bytearray(content[: variable.size])
        return self._regions[variable]

    def _initial(self, value: Operand, type: str, size: int) -> bytes:
        if isinstance(value, Name):
            value = self.main.address_of(value)
        return constant(value, type).tobytes()[:size]

    def spot(self, opcode: str, positions: tuple[Position, ...], lines: tuple[int, ...]) -> Spot:
        key = (opcode, positions or lines)
        if key not in self._spots:
            own = [each for each in positions if each.file == self.file] or positions
            file, line, _ = own[0] if own else Position(IR, lines[0])
            self._spots[key] = Spot(opcode, positions, lines, line, place_of(file, line))
        return self._spots[key]


def constant(operand: Operand, type: str) -> np.ndarray:
    dtype = DTYPES[type]
    if isinstance(operand, Real) and operand.size != 8 * dtype.itemsize and dtype.kind == "f":
        written = np.array([[operand.bits]], f"u{operand.size // 8}")
        return written.view(f"f{operand.size // 8}").astype(dtype)
    if not isinstance(operand, int | Real):
        raise NotModelledError
    bits = operand if isinstance(operand, int) else operand.bits
    if dtype.kind == "b" or (dtype.kind == "f" and isinstance(operand, int)):
        return np.array([[float(bits)]]).astype(dtype)
    return np.array([[bits % 256**dtype.itemsize]], f"u{dtype.itemsize}").view(dtype)


def file_of(module: Module, entry: Function) -> str:
    first = next((each.places[-1] for each in entry.body if each.places), None)
    return module.files.get(first[0], "") if first else ""


def called_from(entry: Function, module: Module) -> list[Function]:
    """With the entry. A table of functions may lead to any."""
    tabled = {x.text for each in module.variables.values() for x in names_in(*each.initial)}
    reached = [entry]
    for function in reached:
        named = {name.text for each in function.body for name in names_in(*each.operands)} | tabled
        reached += [f for f in module.functions.values() if f.name in named and f not in reached]
    return reached


class Instance:
    """It has registers and local memory of its own, and returns to `way_back`."""

    def __init__(
        self,
        program: Program,
        function: Function,
        regions: dict[str, Region],
        call: Node | None = None,
    ) -> None:
        self.program = program
        self.function = function
        self.flow = flow_of(function)
        self.number = program.instances
        program.instances += 1
        self.way_back = call.following if call else None
        self.depth: int = call.instance.depth + 1 if call else 0
        self.callees: dict[tuple[Node, str], Instance] = {}
        self._regions = regions
        self._callers: tuple[Position, ...] = ()
        if call and call.stretch.last:
            self._callers = call.instance.spot(call.stretch.last).positions
        prefix = call.order if call else ()
        self.nodes = {x: Node(self, x, (*prefix, *x.order)) for x in self.flow.stretches}
        for stretch, node in self.nodes.items():
            node.following = self.nodes[stretch.following] if stretch.following else None
            node.targets = [self.nodes[target] for target in stretch.targets]
        self.start = self.nodes[self.flow.stretches[0]]

    @cached_property
    def _lines(self) -> dict[object, tuple[int, ...]]:
        lines = defaultdict(list)
        for each in self.function.body:
            lines[each.opcode, each.places].append(each.line)
        return {key: tuple(own) for key, own in lines.items()}

    def spot(self, instruction: Instruction) -> Spot:
        files = self.program.module.files
        own = tuple(
            Position(files.get(file, f"file {file}"), *x) for file, *x in instruction.places
        )
        lines = self._lines[instruction.opcode, instruction.places] if own else (instruction.line,)
        return self.program.spot(instruction.opcode, own and (*own, *self._callers), lines)

    def region_of(self, name: str) -> Region:
        if name not in self._regions:
            variable = self.function.variables.get(name) or self.program.module.variables.get(name)
            if variable is None:
                raise NotModelledError
            if variable.space in ("local", "param"):
                title = "local memory" if variable.space == "local" else "a call's parameter"
                self._regions[name] = self.program.memory.add_local(
                    title, variable.space, variable.size
                )
            else:
                self._regions[name] = self.program.region_of(variable)
        return self._regions[name]

    def slot_of(self, register: Name) -> str:
        return f"{self.number} {register.text}"

    def led_to_by(self, name: str) -> list[Region]:
        """A variable's own region, or those that a kernel's parameter points to."""
        if name not in (*self._regions, *self.function.variables, *self.program.module.variables):
            return []
        region = self.region_of(name)
        return [region, *region.points_to]

    def address_of(self, name: Name) -> int:
        """Within its own space."""
        if name.text in self.program.module.functions:
            return FUNCTIONS_START + list(self.program.module.functions).index(name.text)
        region = self.region_of(name.text)
        return region.start - region.window + name.offset

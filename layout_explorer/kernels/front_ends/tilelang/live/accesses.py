"""The loads, stores and hardware copies in one statement's lowered expressions."""

import re
from dataclasses import replace
from typing import NamedTuple, Protocol

from layout_explorer.analysis.access.ops import COPY, WIDEST
from layout_explorer.core.formulas.digits import is_power_of_two
from layout_explorer.kernels import remarks
from layout_explorer.kernels.front_ends.tilelang.capture import Access, Loop, Scope
from layout_explorer.kernels.front_ends.tilelang.live import nodes
from layout_explorer.kernels.front_ends.tilelang.live.expressions import OpaqueError
from layout_explorer.kernels.front_ends.tilelang.live.nodes import Node, called, kind_of
from layout_explorer.kernels.front_ends.tilelang.live.program import Program
from layout_explorer.kernels.front_ends.tilelang.live.statements import Statement

_SPACES = {"": "global", "global": "global", "shared": "shared", "shared.dyn": "shared"}
_OPERANDS = ("a", "b", "value", "base", "stride")
_WIDEST_GLOBAL = 32  # bytes; TileLang goes beyond 16 only for a card that can
_ATOMIC = re.compile(r"atomic_(?:add|max|min|or)(?:x(\d))?_")
_ATOMIC_BY_STEPS = re.compile(r"atomic_(?:max|min|addx4_ret)_")
_BY_DESCRIPTOR = ("descriptor", "wgmma", "tcgen05_mma")
_NO_DATA = ("barrier", "prefetch", "fence")


class Context(Protocol):
    """What the variables mean where the statement stands."""

    def formula(self, node: Node, lane: str = "0") -> str: ...
    def new_loop(self, trips: str) -> Loop: ...
    def under(self, scope: Scope, condition: Node, holds: bool = True) -> Scope: ...
    def bind(self, variable: Node, value: Node) -> None: ...


class _Pointer(NamedTuple):
    name: str
    space: str
    bits: int
    index: Node


class Accesses:
    def __init__(self, context: Context, program: Program, statement: Statement) -> None:
        self.uses_scratch = False
        self._context = context
        self._program = program
        self._statement = statement
        self._found: list[Access] = []

    def all(self) -> tuple[Access, ...]:
        if self._statement.role == "gemm" and not any(x.kind == "dot" for x in self._found):
            self._list("dot")
        return tuple(self._found)

    def scan(self, node: Node, scope: Scope) -> None:
        match kind_of(node):
            case "BufferLoad" | "BufferStore":
                self._element(node, scope)
            case "Call":
                self._call(node, scope)
            case "Select":
                self._choice(node.condition, node.true_value, node.false_value, scope)
            case "And" | "Or" if nodes.lanes_of(node.dtype) == 1:  # the right side may not run
                self.scan(node.a, scope)
                self.scan(node.b, self._context.under(scope, node.a, kind_of(node) == "And"))
            case "Let":
                self.scan(node.value, scope)
                self._context.bind(node.var, node.value)
                self.scan(node.body, scope)
            case "Shuffle":
                for vector in node.vectors:
                    self.scan(vector, scope)
            case "IntImm" | "FloatImm" | "StringImm" | "Var" | "SizeVar":
                pass
            case _:
                for name in _OPERANDS:
                    if (operand := getattr(node, name, None)) is not None:
                        self.scan(operand, scope)

    def _choice(self, condition: Node, chosen: Node, other: Node, scope: Scope) -> None:
        self.scan(condition, scope)
        self.scan(chosen, self._context.under(scope, condition))
        self.scan(other, self._context.under(scope, condition, holds=False))

    def _element(self, node: Node, scope: Scope) -> None:
        stores = kind_of(node) == "BufferStore"
        for part in (*node.indices, *([node.value] if stores else [])):
            self.scan(part, scope)
        if node.predicate is not None:
            scope = self._context.under(scope, node.predicate)
        if (pointer := _into(node)).space:
            self._vector(pointer, "store" if stores else "load", scope)

    def _vector(self, pointer: _Pointer, way: str, scope: Scope) -> None:
        """A run of neighbours is one instruction. Any other vector is moved piece by piece."""
        index = pointer.index
        lanes = nodes.lanes_of(index.dtype)
        is_run = kind_of(index) == "Ramp" and kind_of(index.stride) == "IntImm"
        together = lanes if is_run and index.stride.value == 1 and is_power_of_two(lanes) else 1
        widest = _WIDEST_GLOBAL if pointer.space == "global" else WIDEST
        together = max(min(together, 8 * widest // pointer.bits), 1)
        lane = "0"
        if together < lanes and kind_of(index) != "Broadcast":
            loop = self._context.new_loop(str(lanes // together))
            scope = replace(scope, loops=(*scope.loops, loop))
            lane = f"{loop.variable} * {together}"
        stem = "ld" if way == "load" else "st"
        self._add(pointer, way, f"{stem}.b{max(together * pointer.bits, 8)}", scope, lane)

    def _add(
        self, pointer: _Pointer, way: str, instruction: str, scope: Scope, lane: str = "0"
    ) -> None:
        access = Access(f"{pointer.space}_{way}", self._name(pointer), instruction, pointer.bits)
        try:
            offset = self._context.formula(pointer.index, lane)
        except OpaqueError as source:
            self._found.append(replace(access, reason=f"Its address depends on {source}."))
        else:
            self._found.append(replace(access, offset=offset, scope=scope))

    def _name(self, pointer: _Pointer) -> str:
        """Of two buffers with one name: the statement's own, or else the last allocated."""
        program = self._program
        namesakes = [name for name, own in program.buffers.items() if own.data.name == pointer.name]
        used = {} if self._statement.node is None else program.buffers_of(self._statement)

        def likelihood(name: str) -> tuple[bool, bool, int]:
            line = program.line_of(program.buffers[name])
            return name in used, line <= self._statement.line, line

        return max(namesakes, key=likelihood, default=pointer.name)

    def _list(self, kind: str, buffer: str = "", reason: str = "") -> None:
        if (access := Access(kind, buffer, reason=reason)) not in self._found:
            self._found.append(access)

    def _call(self, call: Node, scope: Scope) -> None:
        name = called(call).rpartition(".")[2]
        arguments = list(call.args)
        if name == "if_then_else":
            self._choice(arguments[0], arguments[1], arguments[2], scope)
            return
        pointers = [_pointer(argument) for argument in arguments]
        for argument, pointer in zip(arguments, pointers, strict=True):
            self.scan(pointer.index if pointer else argument, scope)
        if reaching := [pointer for pointer in pointers if pointer and pointer.space]:
            self._with_pointers(name, arguments, reaching, scope)
        if name.startswith(("tcgen05_ld", "tcgen05_st")):
            self._list("tensor_memory", reason=remarks.TENSOR_MEMORY)

    def _with_pointers(
        self, name: str, arguments: list[Node], pointers: list[_Pointer], scope: Scope
    ) -> None:
        first = pointers[0]
        if name == "call_extern":
            name = arguments[0].value
        if name == "ptx_cp_async" and len(pointers) == 2:
            instruction = f"{COPY}.b{int(arguments[2]) * first.bits}"
            # Where the condition fails, zeros are written and nothing is read.
            reads = self._context.under(scope, arguments[3]) if len(arguments) > 3 else scope
            self._add(pointers[1], "load", instruction, reads)
            self._add(first, "store", instruction, scope)
        elif name in ("ptx_ldmatrix", "ptx_stmatrix") and _is_8x8(arguments):
            turned = ".trans" if int(arguments[0]) else ""
            instruction = f"{name.removeprefix('ptx_')}.x{int(arguments[1])}{turned}"
            self._add(first, "load" if name == "ptx_ldmatrix" else "store", instruction, scope)
        elif _ATOMIC_BY_STEPS.match(name) and first.bits == 16:
            self._list("other", self._name(first), f"In 16 bits, {name} is several atomics.")
        elif (atomic := _ATOMIC.match(name)) and _is_one_atomic(atomic, first):
            bits = int(atomic[1] or 1) * first.bits
            self._add(first, "atomic", f"atom.b{bits}", scope)
            for source in pointers[1:]:
                self._add(source, "load", f"ld.b{bits}", scope)
        elif name.startswith("tma_"):
            shared = next((each for each in pointers if each.space == "shared"), first)
            kind = "tma_load" if "load" in name else "tma_store"
            self._list(kind, self._name(shared), remarks.NOT_BY_LANES)
        elif any(word in name for word in _NO_DATA) or name.startswith("create_tma"):
            pass
        elif any(word in name for word in _BY_DESCRIPTOR):
            self._list("dot", reason=remarks.BY_TENSOR_CORE)
        elif "AllReduce" in name:
            self.uses_scratch = True
        else:
            self._list("other", self._name(first), f"It calls {name}, which is not modelled.")


def _is_one_atomic(atomic: re.Match[str], target: _Pointer) -> bool:
    return target.space == "global" or (target.bits == 32 and not atomic[1])


def _is_8x8(arguments: list[Node]) -> bool:
    return kind_of(arguments[-1]) != "StringImm" or arguments[-1].value == "m8n8"


def _into(element: Node) -> _Pointer:
    buffer = element.buffer
    bits = nodes.bits_of(buffer.dtype) * nodes.lanes_of(buffer.dtype)
    return _Pointer(buffer.data.name, _SPACES.get(buffer.scope(), ""), bits, element.indices[0])


def _pointer(node: Node) -> _Pointer | None:
    if called(node) == "tirx.address_of" and kind_of(node.args[0]) == "BufferLoad":
        return _into(node.args[0])
    if called(node) == "tirx.tvm_access_ptr":
        element, data, index, *_ = node.args
        return _at(data, nodes.bits_of(element.dtype), index)
    if kind_of(node) == "Var" and kind_of(node.type_annotation) == "PointerType":
        return _at(node, 8, nodes.tirx.IntImm("int32", 0))
    return None


def _at(data: Node, bits: int, index: Node) -> _Pointer:
    scope = getattr(getattr(data, "type_annotation", None), "storage_scope", "global")
    return _Pointer(getattr(data, "name", "a pointer"), _SPACES.get(scope, ""), bits, index)

"""Read what each thread does from the lowered function: its loops, conditions and addresses."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from tilelang import ir as spans

from layout_explorer.kernels.front_ends.tilelang.capture import BLOCKS, THREADS, Loop, Run, Scope
from layout_explorer.kernels.front_ends.tilelang.live import nodes
from layout_explorer.kernels.front_ends.tilelang.live.accesses import Accesses, Context
from layout_explorer.kernels.front_ends.tilelang.live.compiler import MARK
from layout_explorer.kernels.front_ends.tilelang.live.expressions import OpaqueError, formula
from layout_explorer.kernels.front_ends.tilelang.live.nodes import Node, kind_of
from layout_explorer.kernels.front_ends.tilelang.live.program import Program, place_of
from layout_explorer.kernels.front_ends.tilelang.live.statements import Statement

_AXES = {
    f"{stem}.{axis}": name
    for stem, names in (("threadIdx", THREADS), ("blockIdx", BLOCKS))
    for axis, name in zip("xyz", names, strict=True)
}
_LEAVING = ("tl.loop_break", "tirx.break_loop", "tirx.continue_loop")
_RETURNING = ("tirx.thread_return", "tirx.ret")


class Lowered:
    """`scalars` are the variables that no statement binds: arguments, and dynamic sizes."""

    def __init__(self, function: Node, program: Program) -> None:
        self.runs: list[Run] = []
        self.scalars: dict[str, None] = {}
        self.scratch_lines: set[int] = set()
        self.grid = dict.fromkeys(BLOCKS, "1")
        self._program = program
        self._values: dict[Node, str | OpaqueError] = {}
        self._threads = dict.fromkeys(THREADS, 1)
        self._numbers = itertools.count()
        self._place = (program.file, program.line)
        self._returned = ""
        self._found: Accesses | None = None  # while inside a statement
        self._visit(function.body, Scope())

    def formula(self, node: Node, lane: str = "0") -> str:
        return formula(node, self._variable, lane)

    def _variable(self, variable: Node) -> str:
        value = self._values.get(variable)
        if isinstance(value, OpaqueError):
            raise value
        if value is None and not str(variable.dtype).startswith(("int", "uint", "bool")):
            raise OpaqueError(f"{variable.name}, which is not an integer")
        if value is None:
            self.scalars[variable.name] = None
        return value or str(variable.name)

    def new_loop(self, trips: str) -> Loop:
        return Loop(f"trip_{next(self._numbers)}", trips)

    def under(self, scope: Scope, condition: Node, holds: bool = True) -> Scope:
        try:
            text = self.formula(condition)
        except OpaqueError as source:
            return _doubting(scope, f"It is under a condition that depends on {source}.")
        return replace(scope, conditions=(*scope.conditions, text if holds else f"(not {text})"))

    def bind(self, variable: Node, value: Node) -> None:
        try:
            if nodes.lanes_of(value.dtype) > 1:
                raise OpaqueError(f"the vector {variable.name}")
            self._values[variable] = self.formula(value)
        except OpaqueError as error:
            self._values[variable] = error

    def _visit(self, node: Node, scope: Scope) -> None:
        match kind_of(node):
            case "SeqStmt":
                for child in node.seq:
                    self._visit(child, scope)
            case "AttrStmt" if node.attr_key == MARK:
                with self._statement(self._program.statements[int(node.value)], scope):
                    self._visit(node.body, Scope())
            case "AttrStmt" if node.attr_key == "thread_extent":
                self._visit(node.body, self._launched(node, scope))
            case "For":
                self._scan(node, scope, node.min, node.extent)
                self._visit(node.body, self._looping(node, scope))
            case "While":
                inside = _doubting(scope, "It is in a while loop, which is not followed.")
                self._scan(node, inside, node.condition)
                self._visit(node.body, inside)
            case "IfThenElse":
                self._scan(node, scope, node.condition)
                for branch, holds in ((node.then_case, True), (node.else_case, False)):
                    if branch is not None:
                        self._visit(branch, self.under(scope, node.condition, holds))
            case "Bind":
                self._scan(node, scope, node.value)
                self.bind(node.var, node.value)
            case "BufferStore":
                self._scan(node, scope, node)
            case "Evaluate" if nodes.called(node.value) in _RETURNING:
                self._returned = "A thread may have returned before it."
            case "Evaluate":
                self._scan(node, scope, node.value)
            case _:
                for child in nodes.children(node):
                    self._visit(child, scope)

    def _launched(self, node: Node, scope: Scope) -> Scope:
        name = self._values[node.node.var] = _AXES[node.node.thread_tag]
        if name in THREADS:
            self._threads[name] = int(node.value)
            return scope
        size = self.formula(node.value)
        # A function may launch several kernels, each with its own grid.
        self.grid[name] = size if self.grid[name] == "1" else f"max({self.grid[name]}, {size})"
        return replace(scope, conditions=(*scope.conditions, f"{name} < {size}"))

    def _looping(self, node: Node, scope: Scope) -> Scope:
        try:
            start = self.formula(node.min)
            step = "1" if node.step is None else self.formula(node.step)
        except OpaqueError as error:
            self._values[node.loop_var] = error
            return _doubting(scope, f"Its loop's bounds depend on {error}.")
        try:
            loop = self.new_loop(f"({self.formula(node.extent)} + {step} - 1) // {step}")
        except OpaqueError as source:
            loop = self.new_loop("1")
            scope = _doubting(scope, f"Its loop's length depends on {source}.")
        is_plain = (start, step) == ("0", "1")
        value = loop.variable if is_plain else f"({start} + {loop.variable} * {step})"
        self._values[node.loop_var] = value
        if _is_left_early(node):
            scope = _doubting(scope, "Its loop has a break or a continue, which is not followed.")
        return replace(scope, loops=(*scope.loops, loop))

    def _scan(self, node: Node, scope: Scope, *parts: Node) -> None:
        """Outside any tile operation or parallel loop, `node` is a statement of its own."""
        if self._found is not None:
            for part in parts:
                self._found.scan(part, scope)
            return
        self._place = place_of(spans.get_stmt_span(node)) or self._place
        with self._statement(Statement(-1, "a statement", "other", *self._place, None), scope):
            self._scan(node, Scope(), *parts)

    @contextmanager
    def _statement(self, statement: Statement, scope: Scope) -> Iterator[None]:
        context: Context = self
        found = self._found = Accesses(context, self._program, statement)
        yield
        self._found = None
        if found.uses_scratch:
            self.scratch_lines.add(statement.line)
        if accesses := found.all():
            threads = tuple(self._threads.values())
            scope = _doubting(scope, self._returned)
            self.runs.append(Run(statement.name, *statement.place, threads, scope, accesses))


def _doubting(scope: Scope, doubt: str) -> Scope:
    return replace(scope, doubt=scope.doubt or doubt)


def _is_left_early(node: Node) -> bool:
    """A break in an inner loop leaves only that."""
    if kind_of(node) == "Evaluate":
        return nodes.called(node.value) in _LEAVING
    inner = (child for child in nodes.children(node) if kind_of(child) not in ("For", "While"))
    return any(map(_is_left_early, inner))

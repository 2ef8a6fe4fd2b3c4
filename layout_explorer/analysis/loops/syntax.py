"""Read a T.Parallel loop into its buffer accesses. It is parsed, and never executed."""

import ast
import re
import textwrap
from collections.abc import Collection
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formula import Formula, check_size, python_tree
from layout_explorer.core.wording import brief, pointer
from layout_explorer.notations.found import symbolic
from layout_explorer.notations.pasted import indented_lines

_HEADER = re.compile(r"\bfor\b.{1,200}?\bin\s+T\.[Pp]arallel\s*\(")
_SERIAL = ("serial", "Serial", "range", "unroll", "Unroll", "vectorized", "Vectorized", "grid")
_STAND_IN = 4099  # for an unknown constant; large, in case it is a stride
_DECLARATIONS = ("Buffer", "decl_buffer", "alloc_buffer", "match_buffer", "reads", "writes")


class Access(NamedTuple):
    """`indices` is None for a global buffer indexed by something other than the loop."""

    buffer: str
    indices: tuple[Formula, ...] | None
    writes: bool
    serial: dict[str, range]  # the inner sequential loops that it sits in
    guards: tuple[Formula, ...]  # it happens only where all are true
    text: str
    quote: str  # its line, with carets under it


class Loop(NamedTuple):
    source: str
    extents: dict[str, int]
    accesses: tuple[Access, ...]


class _Scope(NamedTuple):
    names: dict[str, Formula]  # loop variables, and integers computed from them
    serial: dict[str, range]
    guards: tuple[Formula, ...]


def read_loop(text: str, fragments: Collection[str]) -> Loop:
    source = _loop_text(text)
    tree = python_tree(source, mode="exec")
    check_size(tree)
    tree = _PlainLogic().visit(tree)
    assert isinstance(tree, ast.Module)
    reader, body, extents = _Reader(source, tree, fragments), tree.body[:1], {}
    while len(code := [s for s in body if not _is_declaration(s)]) == 1 and _is_parallel(code[0]):
        assert isinstance(code[0], ast.For)
        for name, values in reader.ranges(code[0]).items():
            if values != range(len(values)) or name in extents:
                raise reader.refusal(
                    code[0].iter, "Parallel variables must be distinct, and start at 0."
                )
            extents[name] = len(values)
        body = code[0].body
    if not extents:
        raise LayoutError(f"Expected `for i in T.Parallel(n):`, but got {brief(source)}.")
    limits.checked_shape(extents.values())
    reader.block(
        body, _Scope({name: Formula(ast.Name(name, ast.Load())) for name in extents}, {}, ())
    )
    return Loop(source, extents, tuple(reader.accesses))


def _loop_text(text: str) -> str:
    """The loop alone, out of an error message or a kernel."""
    if not isinstance(text, str):
        raise LayoutError(f"The loop must be text, but it is {brief(text)}.")
    lines = [line for line in indented_lines(text) if not line.lstrip().startswith("#")]
    start = next((n for n, line in enumerate(lines) if _HEADER.search(line)), None)
    if start is None:
        raise LayoutError(
            "No loop was found. Expected `for i, j in T.Parallel(16, 16):` and a body."
        )

    def depth(line: str) -> int:
        return len(line) - len(line.lstrip())

    header = _HEADER.search(lines[start])
    assert header is not None
    outer, rest = depth(lines[start]), lines[start + 1 :]
    body = list(takewhile(lambda line: depth(line) > outer or line.lstrip()[0] == ")", rest))
    indented = textwrap.indent(textwrap.dedent("\n".join(body)), "    ")
    # An error message may end by quoting the same loop's header from the user's file.
    quoted = "Problematic loop" in text
    if not quoted and any(map(_HEADER.search, rest[len(body) :])):
        raise LayoutError("The text has several parallel loops. Check one at a time.")
    return f"{lines[start][header.start() :]}\n{indented}".rstrip()


def _called(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Attribute(attr=name) | ast.Name(id=name)):
            return name
    return ""


def _is_parallel(node: ast.stmt) -> bool:
    return isinstance(node, ast.For) and _called(node.iter).lower() == "parallel"


def _is_declaration(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign | ast.Expr) and _called(node.value) in _DECLARATIONS


class _PlainLogic(ast.NodeTransformer):
    """TileLang's logical calls as Python's operators."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name, parts = _called(node), node.args
        if name in ("And", "Or") and len(parts) > 1:
            return ast.copy_location(
                ast.BoolOp(ast.And() if name == "And" else ast.Or(), parts), node
            )
        if name == "Not" and len(parts) == 1:
            return ast.copy_location(ast.UnaryOp(ast.Not(), parts[0]), node)
        return parts[0] if name == "likely" and len(parts) == 1 else node


class _Reader:
    def __init__(self, source: str, tree: ast.AST, fragments: Collection[str]) -> None:
        names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
        self.assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        self.lines, self.fragments = source.splitlines(), fragments
        self.accesses: list[Access] = []

    def quote(self, node: ast.expr | ast.stmt) -> str:
        line = self.lines[node.lineno - 1]
        indent = len(line) - len(line.lstrip())
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        width = (end or len(line)) - node.col_offset
        return pointer(line[indent:], node.col_offset - indent, width)

    def refusal(self, node: ast.expr | ast.stmt, reason: str) -> LayoutError:
        return LayoutError(f"{reason}\n{self.quote(node)}")

    def ranges(self, loop: ast.For) -> dict[str, range]:
        targets = loop.target.elts if isinstance(loop.target, ast.Tuple) else [loop.target]
        names = [target.id for target in targets if isinstance(target, ast.Name)]
        assert isinstance(loop.iter, ast.Call)
        if any(keyword.arg == "loop_layout" for keyword in loop.iter.keywords):
            raise self.refusal(
                loop.iter,
                "loop_layout is not modelled. Leave it out to see which threads "
                "the fragments demand.",
            )
        numbers = []
        for argument in loop.iter.args:
            if any(isinstance(n, ast.Name) and n.id != "T" for n in ast.walk(argument)):
                raise symbolic(f"The extent {brief(ast.unparse(argument))}")
            numbers.append(int(Formula.of(argument, {})({})))
        if len(set(names)) == len(targets) == len(numbers):
            return {
                name: range(limits.whole_number(n, "An extent"))
                for name, n in zip(names, numbers, strict=True)
            }
        bounds = len(names) == len(targets) == 1 and _called(loop.iter) != "Parallel"
        if bounds and len(numbers) in (2, 3) and all(numbers[2:]) and (values := range(*numbers)):
            return {names[0]: values}
        raise self.refusal(loop.iter, "A loop needs one variable for each extent.")

    def integer(self, node: ast.expr, scope: _Scope) -> Formula:
        formula = Formula.of(node, {name: name for name in scope.names}).substitute(scope.names)
        check_size(formula.tree)
        return formula

    def branches(self, test: ast.expr, scope: _Scope) -> tuple[_Scope, _Scope]:
        """Where the test is true, and where false. A test on data could go either way."""
        self.reads(test, scope)
        return self.where(test, True, scope), self.where(test, False, scope)

    def where(self, test: ast.expr, outcome: bool, scope: _Scope) -> _Scope:
        """`scope`, narrowed by as much of the test as follows from the loop's variables."""
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                return self.where(operand, not outcome, scope)
            case ast.BoolOp(op, parts) if isinstance(op, ast.And) == outcome:
                for part in parts:
                    scope = self.where(part, outcome, scope)
                return scope
        with suppress(LayoutError):
            holds = self.integer(test, scope).tree
            guard = Formula(holds if outcome else ast.UnaryOp(ast.Not(), holds))
            return scope._replace(guards=(*scope.guards, guard))
        return scope

    def block(self, statements: list[ast.stmt], scope: _Scope) -> None:
        scope = scope._replace(names=dict(scope.names))
        for statement in statements:
            if not _is_declaration(statement):
                self.statement(statement, scope)

    def inner_block(self, statements: list[ast.stmt], inner: _Scope, outer: _Scope) -> None:
        """What a branch or a loop assigns has no one formula, inside a loop or after either."""
        for node in (node for statement in statements for node in ast.walk(statement)):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                outer.names.pop(node.id, None)
                if inner.serial != outer.serial:
                    inner.names.pop(node.id, None)
        self.block(statements, inner)

    def statement(self, node: ast.stmt, scope: _Scope) -> None:
        match node:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self.reads(value, scope)
                self.assign(target, value, scope)
            case ast.AugAssign(target, op, value):
                self.reads(target, scope)
                self.reads(value, scope)
                self.assign(target, ast.BinOp(target, op, value), scope)
            case ast.If(test, body, orelse):
                before = scope._replace(names=dict(scope.names))
                for statements, inner in zip(
                    (body, orelse), self.branches(test, before), strict=True
                ):
                    self.inner_block(statements, inner, scope)
            case ast.For(iter=call, body=body) if _called(call) in _SERIAL:
                ranges = self.ranges(node)
                # Numbered, so that an inner variable cannot be confused with one that it hides.
                fresh = {name: f"{name}__{len(scope.serial)}" for name in ranges}
                names = {name: Formula(ast.Name(fresh[name], ast.Load())) for name in ranges}
                serial = scope.serial | {fresh[name]: values for name, values in ranges.items()}
                self.inner_block(body, _Scope(scope.names | names, serial, scope.guards), scope)
            case ast.Expr(value):
                self.reads(value, scope)
            case ast.Pass():
                pass
            case _:
                raise self.refusal(
                    node,
                    "Only assignments, calls, `if` and inner serial loops can be "
                    "checked in the body.",
                )

    def assign(self, target: ast.expr, value: ast.expr, scope: _Scope) -> None:
        if isinstance(target, ast.Subscript):
            self.reads(target.slice, scope)
            self.access(target, scope, writes=True)
        elif isinstance(target, ast.Name) and target.id not in self.fragments:
            try:
                scope.names[target.id] = self.integer(value, scope)
            except LayoutError:  # data, which cannot be used as a fragment's index
                scope.names.pop(target.id, None)
        else:
            raise self.refusal(target, "Assign to one element, or to one scalar, at a time.")

    def reads(self, node: ast.AST, scope: _Scope) -> None:
        match node:
            case ast.IfExp(test, body, orelse) | ast.Call(
                ast.Attribute(attr="if_then_else"), [test, body, orelse]
            ):
                for part, inner in zip((body, orelse), self.branches(test, scope), strict=True):
                    self.reads(part, inner)
            case ast.Subscript(slice=index):
                self.reads(index, scope)
                self.access(node, scope, writes=False)
            case ast.BoolOp(op, parts):  # a later part is read only if the earlier ones allow
                for part in parts:
                    self.reads(part, scope)
                    scope = self.where(part, isinstance(op, ast.And), scope)
            case ast.Call(args=[ast.Subscript(ast.Name(id=name)) as target, *others]) if (
                _called(node).startswith("atomic_") and name in self.fragments
            ):
                for part in (target, *others):
                    self.reads(part, scope)
                self.access(target, scope, writes=True)
            case ast.Name(id=name) if name in self.fragments:
                raise self.refusal(node, f"{name} is a fragment, so it needs an index here.")
            case _:
                for child in ast.iter_child_nodes(node):
                    self.reads(child, scope)

    def access(self, node: ast.Subscript, scope: _Scope, writes: bool) -> None:
        if not isinstance(node.value, ast.Name):
            raise self.refusal(node, "Index a buffer by its name, once: A[i, j].")
        name, parts = (
            node.value.id,
            node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice],
        )
        if name not in self.fragments:
            # A name from outside the loop, such as a block index, is the same in every iteration.
            outside = {
                n.id for n in ast.walk(node.slice) if isinstance(n, ast.Name)
            } - self.assigned
            constants = {
                free: Formula(ast.Constant(_STAND_IN + 2 * sum(map(ord, free)))) for free in outside
            }
            scope = scope._replace(names=constants | scope.names)
        try:
            indices = tuple(self.integer(part, scope) for part in parts)
        except LayoutError as error:
            if name in self.fragments:
                reason = (
                    f"An index of the fragment {name} must follow from the loop's "
                    f"variables. {error}"
                )
                raise self.refusal(node, reason) from None
            indices = None
        self.accesses.append(
            Access(
                name,
                indices,
                writes,
                scope.serial,
                scope.guards,
                ast.unparse(node),
                self.quote(node),
            )
        )

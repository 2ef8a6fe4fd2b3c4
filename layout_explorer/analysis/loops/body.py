"""Walk a parallel loop's body, and list its buffer accesses. It is never executed."""

import ast
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from layout_explorer.analysis.loops.context import FRAGMENT, Context, is_declaration
from layout_explorer.analysis.loops.model import Access
from layout_explorer.analysis.loops.trees import called, is_parallel, stored_names
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import Formula
from layout_explorer.core.wording import brief, pointer

_SERIAL = ("serial", "range", "unroll", "vectorized", "pipelined")
_BOUNDS = ("start", "stop", "step")
# Keywords that change how a loop is compiled, and not which iterations it has.
_SCHEDULING = {"coalesced_width", "annotations", "explicit", "unroll_factor", "prefer_async"}
_PIPELINING = {"num_stages", "order", "stage", "sync", "group"}


class _Scope(NamedTuple):
    names: dict[str, Formula]  # loop variables, and integers computed from them
    serial: dict[str, range]
    guards: tuple[Formula, ...] = ()
    open_tests: tuple[str, ...] = ()


def _variable(name: str) -> Formula:
    return Formula(ast.Name(name, ast.Load()))


class BodyReader:
    """`fragments` are the buffers with a layout. Names with no value are gathered in `missing`."""

    def __init__(self, lines: list[str], context: Context, fragments: Collection[str]) -> None:
        self.fragments = fragments
        self.accesses: list[Access] = []
        self.missing: dict[str, None] = {}
        self.assumed: dict[str, int] = {}
        self.extent_names: dict[str, str] = {}  # by variable, where its extent is a bare name
        self.calls: dict[str, None] = {}  # that are not followed
        self._lines = lines
        self._context = context
        self._assigned: set[str] = set()

    def read(self, loop: ast.For) -> tuple[dict[str, int], list[ast.stmt]]:
        """The extents of the nest of parallel loops, and its innermost body."""
        self._assigned = stored_names(loop)
        extents: dict[str, int] = {}
        body: list[ast.stmt] = [loop]
        while len(body) == 1 and isinstance(inner := body[0], ast.For) and is_parallel(inner):
            if inner.orelse:
                raise self._refusal(inner.orelse[0], "A parallel loop has no `else`.")
            for name, values in self._ranges(inner, _Scope({}, {})).items():
                if values != range(len(values)) or name in extents:
                    reason = "Parallel variables must be distinct, and start at 0."
                    raise self._refusal(inner.iter, reason)
                extents[name] = len(values)
            body = [statement for statement in inner.body if not is_declaration(statement)]
        self._block(body, _Scope({name: _variable(name) for name in extents}, {}))
        return extents, body

    def is_fragment(self, name: str) -> bool:
        declared = self._context.buffers.get(name)
        return name in self.fragments or (declared is not None and declared.kind == FRAGMENT)

    def number_if_known(self, node: ast.expr) -> int | None:
        with suppress(LayoutError):
            formula = self._context.formula(node)
            if formula.variables <= self._context.defaults.keys():
                return int(formula.substitute(self._context.defaults)({}))
        return None

    def outer_range(self, name: str) -> range | None:
        """The values of an enclosing loop's variable, if the text gives them."""
        missing = dict(self.missing)
        values = None
        if loop := self._context.outer_loops.get(name):
            with suppress(LayoutError):
                values = self._ranges(loop, _Scope({}, {})).get(name)
        if self.missing == missing:
            return values
        self.missing = missing  # one value of the variable itself is less to ask for
        return None

    def outer_guards(self, outer: Collection[str]) -> tuple[Formula, ...]:
        """The tests around the loop that limit its `outer` variables."""
        scope = _Scope({}, {})
        for test, outcome in self._context.outer_tests if outer else ():
            scope = self._where(test, outcome, scope)
        return tuple(guard for guard in scope.guards if guard.variables & set(outer))

    def _quote(self, node: ast.expr | ast.stmt) -> str:
        line = self._lines[node.lineno - 1]
        indent = len(line) - len(line.lstrip())
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        width = (end or len(line)) - node.col_offset
        return pointer(line[indent:], node.col_offset - indent, width)

    def _refusal(self, node: ast.expr | ast.stmt, reason: str) -> LayoutError:
        return LayoutError(f"{reason}\n{self._quote(node)}")

    def _ranges(self, loop: ast.For, scope: _Scope) -> dict[str, range]:
        call = loop.iter
        targets = loop.target.elts if isinstance(loop.target, ast.Tuple) else [loop.target]
        names = [target.id for target in targets if isinstance(target, ast.Name)]
        if not isinstance(call, ast.Call) or len(set(names)) != len(targets):
            raise self._refusal(call, "A loop needs one variable for each extent.")
        keywords = {str(keyword.arg): keyword.value for keyword in call.keywords}
        if "loop_layout" in keywords:
            reason = "loop_layout is not modelled. Leave it out to see what the fragments demand."
            raise self._refusal(call, reason)
        has_bounds = called(call).lower() in _SERIAL or called(call) == "parallel"
        known = _SCHEDULING | _PIPELINING | set(_BOUNDS if has_bounds else ())
        if unknown := sorted(keywords.keys() - known):
            raise self._refusal(call, f"We do not know what {unknown[0]} does to this loop.")
        arguments = self._unpacked(call)
        if has_bounds and len(names) == 1:
            if called(call) == "Pipelined":
                arguments = arguments[:2]
            return {names[0]: self._bounded(call, arguments, keywords, scope)}
        if len(arguments) != len(names) or called(call).lower() not in ("parallel", "grid"):
            raise self._refusal(call, "A loop needs one variable for each extent.")
        ranges = {}
        for name, argument in zip(names, arguments, strict=True):
            if isinstance(argument, ast.Name):
                self.extent_names[name] = argument.id
            extent = self._bound(argument, call, scope)
            ranges[name] = range(whole_number(1 if extent is None else extent, "An extent"))
        return ranges

    def _unpacked(self, call: ast.Call) -> list[ast.expr]:
        arguments: list[ast.expr] = []
        for argument in call.args:
            if not isinstance(argument, ast.Starred):
                arguments.append(argument)
            elif sizes := self._context.shape(argument.value):
                arguments += sizes
            else:
                reason = f"{brief(ast.unparse(argument))} is symbolic. Write the extents out."
                raise self._refusal(call, reason)
        return arguments

    def _bounded(
        self,
        call: ast.Call,
        arguments: list[ast.expr],
        keywords: dict[str, ast.expr],
        scope: _Scope,
    ) -> range:
        """As in TileLang, a start with no stop is the stop."""
        nodes = dict(zip(_BOUNDS, arguments, strict=False))
        named = {name: keywords[name] for name in _BOUNDS if name in keywords}
        if len(arguments) > len(_BOUNDS) or nodes.keys() & named.keys() or not (nodes or named):
            raise self._refusal(call, "A serial loop takes a start, a stop and a step.")
        bounds = {
            name: self._bound(node, call, scope)
            for name, node in (nodes | named).items()
            if not (isinstance(node, ast.Constant) and node.value is None)
        }
        numbers = {name: number for name, number in bounds.items() if number is not None}
        if len(numbers) < len(bounds):
            return range(1)  # a name is missing, and will be asked for
        if "stop" not in numbers:
            numbers["stop"] = numbers.pop("start", 0)
        step = numbers.get("step", 1)
        if not step or not (values := range(numbers.get("start", 0), numbers["stop"], step)):
            raise self._refusal(call, "This loop has no iterations.")
        return values

    def _bound(self, node: ast.expr, call: ast.Call, scope: _Scope) -> int | None:
        """None if it needs a name that is missing."""
        try:
            formula = self._integer(node, scope)
        except LayoutError as error:
            raise self._refusal(call, f"A loop's bounds must be numbers. {error}") from None
        own = {name for local in scope.names.values() for name in local.variables}
        if formula.variables & own & (self._assigned | scope.serial.keys()):
            raise self._refusal(call, "An inner loop's bounds must be the same in every iteration.")
        self.missing |= dict.fromkeys(sorted(formula.variables))
        return None if formula.variables else int(formula({}))

    def _integer(self, node: ast.expr, scope: _Scope) -> Formula:
        """In the loop's variables, and in names that keep one value throughout the loop."""
        for name in ast.walk(node):
            if (
                isinstance(name, ast.Name)
                and name.id in self._assigned
                and name.id not in scope.names
            ):
                raise LayoutError(f"{name.id} depends on data, or on the path taken.")
        formula = self._context.formula(node, scope.names)
        defaults = self._context.defaults
        taken = {
            n: defaults[n] for n in sorted(formula.variables - self._assigned) if n in defaults
        }
        self.assumed |= taken
        return formula.substitute(taken)

    def _branches(self, test: ast.expr, scope: _Scope) -> tuple[_Scope, _Scope]:
        """Where the test is true, and where false. A test on data could go either way."""
        self._reads(test, scope)
        return self._where(test, True, scope), self._where(test, False, scope)

    def _where(self, test: ast.expr, outcome: bool, scope: _Scope) -> _Scope:
        """`scope`, narrowed by as much of the test as follows from the loop's variables."""
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                return self._where(operand, not outcome, scope)
            case ast.BoolOp(op, parts) if isinstance(op, ast.And) == outcome:
                for part in parts:
                    scope = self._where(part, outcome, scope)
                return scope
        try:
            holds = self._integer(test, scope).tree
        except LayoutError:
            return scope._replace(open_tests=(*scope.open_tests, ast.unparse(test)))
        guard = Formula(holds if outcome else ast.UnaryOp(ast.Not(), holds))
        return scope._replace(guards=(*scope.guards, guard))

    def _block(self, statements: list[ast.stmt], scope: _Scope) -> None:
        scope = scope._replace(names=dict(scope.names))
        for statement in statements:
            if not is_declaration(statement):
                self._statement(statement, scope)

    def _inner_block(self, statements: list[ast.stmt], inner: _Scope, outer: _Scope) -> None:
        """What a branch or a loop assigns has no one formula, inside a loop or after either."""
        for name in stored_names(*statements):
            outer.names.pop(name, None)
            if inner.serial != outer.serial:
                inner.names.pop(name, None)
        self._block(statements, inner)

    def _statement(self, node: ast.stmt, scope: _Scope) -> None:
        match node:
            case ast.Assign(targets, value):
                self._reads(value, scope)
                for target in targets:
                    self._assign(target, value, scope)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._reads(value, scope)
                self._assign(target, value, scope)
            case ast.AugAssign(target, op, value):
                self._reads(target, scope)
                self._reads(value, scope)
                self._assign(target, ast.BinOp(target, op, value), scope)
            case ast.If(test, body, orelse):
                true, false = self._branches(test, scope._replace(names=dict(scope.names)))
                self._inner_block(body, true, scope)
                self._inner_block(orelse, false, scope)
            case ast.For(orelse=[]) if called(node.iter).lower() in (*_SERIAL, "grid"):
                self._serial_loop(node, scope)
            case ast.Expr(value) | ast.Assert(value):
                if isinstance(value, ast.Call) and isinstance(value.func, ast.Name):
                    self.calls[value.func.id] = None
                self._reads(value, scope)
            case ast.Pass():
                pass
            case _:
                reason = "Only assignments, calls, `if` and inner serial loops can be checked."
                raise self._refusal(node, reason)

    def _serial_loop(self, loop: ast.For, scope: _Scope) -> None:
        ranges = self._ranges(loop, scope)
        # Numbered, so that an inner variable cannot be confused with one that it hides.
        fresh = {name: f"{name}__{len(scope.serial)}" for name in ranges}
        inner = scope._replace(
            names=scope.names | {name: _variable(fresh[name]) for name in ranges},
            serial=scope.serial | {fresh[name]: values for name, values in ranges.items()},
        )
        self._inner_block(loop.body, inner, scope)

    def _assign(self, target: ast.expr, value: ast.expr | None, scope: _Scope) -> None:
        """`value` is None where it is not known."""
        match target:
            case ast.Subscript(slice=index):
                self._reads(index, scope)
                self._access(target, scope, writes=True)
            case ast.Name(id=name) if not self.is_fragment(name):
                formula = None
                with suppress(LayoutError):  # data, which cannot be used as a fragment's index
                    formula = value and self._integer(value, scope)
                scope.names.pop(name, None)
                scope.names.update({name: formula} if formula else {})
            case ast.Tuple(targets):
                paired = isinstance(value, ast.Tuple) and len(value.elts) == len(targets)
                used = {n.id for n in ast.walk(value or target) if isinstance(n, ast.Name)}
                in_turn = paired and not used & stored_names(target)  # unlike a swap
                for place, part in enumerate(targets):
                    self._assign(part, value.elts[place] if in_turn else None, scope)  # type: ignore[union-attr]
            case _:
                raise self._refusal(target, "Assign to one element, or to one scalar, at a time.")

    def _reads(self, node: ast.AST, scope: _Scope) -> None:
        match node:
            case ast.IfExp(test, body, orelse) | ast.Call(
                ast.Attribute(attr="if_then_else"), [test, body, orelse]
            ):
                true, false = self._branches(test, scope)
                self._reads(body, true)
                self._reads(orelse, false)
            case ast.Subscript(slice=index):
                self._reads(index, scope)
                self._access(node, scope, writes=False)
            case ast.BoolOp(op, parts):  # a later part is read only if the earlier ones allow
                for part in parts:
                    self._reads(part, scope)
                    scope = self._where(part, isinstance(op, ast.And), scope)
            case ast.Call(args=[ast.Subscript(ast.Name(id=name)) as target, *others]) if called(
                node
            ).startswith("atomic_") and self.is_fragment(name):
                for part in (target, *others):
                    self._reads(part, scope)
                self._access(target, scope, writes=True)
            case ast.Call(ast.Name(id=name)) if name in self._context.functions:
                self._check_leaves_fragments_alone(node, self._context.functions[name])
                self.calls[name] = None
                for child in (*node.args, *node.keywords):
                    self._reads(child, scope)
            case ast.Lambda() | ast.ListComp() | ast.GeneratorExp():
                self._check_leaves_fragments_alone(node, node)
            case ast.Name(id=name):
                buffer, _, member = name.partition(".")
                if self.is_fragment(buffer) and not member.startswith(("dtype", "shape")):
                    raise self._refusal(node, f"{buffer} is a fragment, so it needs an index here.")
            case _:
                for child in ast.iter_child_nodes(node):
                    self._reads(child, scope)

    def _check_leaves_fragments_alone(self, use: ast.expr, code: ast.AST) -> None:
        for name in sorted(self._context.names_reached(code)):
            if self.is_fragment(name):
                reason = f"This uses the fragment {name}, and is not followed. Write it out here."
                raise self._refusal(use, reason)

    def _access(self, node: ast.Subscript, scope: _Scope, writes: bool) -> None:
        if not isinstance(node.value, ast.Name):
            raise self._refusal(node, "Index a buffer by its name, once: A[i, j].")
        name = node.value.id
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        try:
            indices = tuple(self._integer(part, scope) for part in parts)
        except LayoutError as error:
            if name in self.fragments:
                reason = f"An index of the fragment {name} must follow from the loop's variables."
                raise self._refusal(node, f"{reason} {error}") from None
            indices = None
        self.accesses.append(
            Access(
                buffer=name,
                indices=indices,
                writes=writes,
                serial=scope.serial,
                guards=scope.guards,
                open_tests=scope.open_tests,
                text=ast.unparse(node),
                quote=self._quote(node),
            )
        )

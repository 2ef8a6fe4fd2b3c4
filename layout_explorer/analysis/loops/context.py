"""What the lines around a loop say: the values of names, and which buffers are fragments."""

import ast
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from layout_explorer.analysis.loops.trees import blocks_of, called, stored_names
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.evaluate import FUNCTIONS
from layout_explorer.core.formulas.formula import Formula, check_size, constant

FRAGMENT = "fragment"
SHARED = "shared"
GLOBAL = "global"
PRIVATE = "private"
REDUCER = "reducer"
_KINDS = {
    "alloc_fragment": FRAGMENT,
    "FragmentBuffer": FRAGMENT,
    "alloc_shared": SHARED,
    "SharedBuffer": SHARED,
    "alloc_local": PRIVATE,
    "alloc_var": PRIVATE,
    "LocalBuffer": PRIVATE,
    "alloc_reducer": REDUCER,
    "alloc_global": GLOBAL,
    "Tensor": GLOBAL,
    "StridedTensor": GLOBAL,
    "make_tensor": GLOBAL,
    "empty": GLOBAL,
    "Buffer": GLOBAL,
    "decl_buffer": GLOBAL,
    "alloc_buffer": GLOBAL,
    "sblock_alloc_buffer": GLOBAL,
    "match_buffer": GLOBAL,
}
_SCOPES = {"local.fragment": FRAGMENT, "shared": SHARED, "local": PRIVATE}
_DEFAULT_THREADS = 128
_THREAD_IDS = ("get_thread_binding", "get_lane_idx", "get_warp", "shuffle_elect")
_VIEWS = ("view", "reshape")
Shape = tuple[ast.expr, ...]


class Buffer(NamedTuple):
    """`shape` is as the text writes it, and empty if the text does not."""

    kind: str
    shape: Shape = ()


def is_declaration(node: ast.stmt) -> bool:
    if not isinstance(node, ast.Assign | ast.Expr):
        return False
    return called(node.value) in (*_KINDS, "reads", "writes")


class Context:
    """What is known where the loop starts, at the end of `path`.

    `given` values come before the text's own. A name with no formula is a number that we do not
    know, the same in every iteration. `defaults` are those of the enclosing functions' arguments.
    `fragments` are the names that the text declares as fragments, wherever it does.
    """

    def __init__(
        self, path: Sequence[ast.AST], given: Mapping[str, int], fragments: Collection[str]
    ) -> None:
        self.formulas = {name: Formula(constant(value)) for name, value in given.items()}
        self.defaults: dict[str, int] = {}
        self.outer_loops: dict[str, ast.For] = {}
        self.outer_tests: list[tuple[ast.expr, bool]] = []
        self.threads: Shape = ()
        self.thread_limits: list[str] = []
        self.annotations: dict[str, ast.expr] = {}
        self.functions = {n.name: n for n in ast.walk(path[0]) if isinstance(n, ast.FunctionDef)}
        self._thread_ids: set[str] = set()
        self._given = given
        self._tuples: dict[str, Shape] = {}
        self.buffers = dict.fromkeys(fragments, Buffer(FRAGMENT))
        # A macro's argument is often declared only where the macro is called.
        for name, buffer in self._declared_in(path[0]):
            if buffer.kind == FRAGMENT:
                self.buffers[name] = Buffer(FRAGMENT)
        for node, inner in itertools.pairwise(path):
            block = next(block for block in blocks_of(node) if inner in block)
            self._enter(node, block)
            for statement in block[: block.index(inner)]:  # type: ignore[arg-type]
                self._pass(statement)
        for name, buffer in self._declared_in(path[-1]):
            self._declare(name, buffer)

    def formula(self, node: ast.expr, local: Mapping[str, Formula] = {}) -> Formula:
        """`node` with every name that has a formula written out."""
        names = {name.id: name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
        known = {
            name: formula
            for name in names.keys() - FUNCTIONS.keys()
            if (formula := local.get(name) or self.formulas.get(name))
        }
        written_out = Formula.of(node, names).substitute(known)
        check_size(written_out.tree)
        return written_out

    def number(self, node: ast.expr) -> int | None:
        with suppress(LayoutError):
            if not (formula := self.formula(node)).variables:
                return int(formula({}))
        return None

    def shape(self, node: ast.expr) -> Shape:
        if isinstance(node, ast.Tuple | ast.List):
            return tuple(node.elts)
        if isinstance(node, ast.Name) and node.id in self._tuples:
            return self._tuples[node.id]
        if isinstance(node, ast.Name) and node.id.endswith(".shape"):
            axes = (f"{node.id}[{axis}]" for axis in itertools.count())
            names = itertools.takewhile(self.formulas.__contains__, axes)
            return tuple(ast.Name(name, ast.Load()) for name in names)
        return (node,) if isinstance(node, ast.Constant) else ()

    def names_reached(self, code: ast.AST) -> set[str]:
        """Those in `code`, and in every function of the text that it leads to."""
        names: set[str] = set()
        waiting = [code]
        while waiting:
            new = {
                node.id for node in ast.walk(waiting.pop()) if isinstance(node, ast.Name)
            } - names
            names |= new
            waiting += [self.functions[name] for name in new & self.functions.keys()]
        return names

    def _enter(self, node: ast.AST, block: list[ast.stmt]) -> None:
        match node:
            case ast.FunctionDef(args=arguments):
                self._take_arguments(arguments)
            case ast.For(target):
                self._forget(stored_names(node))  # an earlier trip may have changed them
                self.outer_loops |= dict.fromkeys(stored_names(target), node)
            case ast.While():
                self._forget(stored_names(node))
            case ast.If(test, body):
                self.outer_tests.append((test, block is body))
                if self._depends_on_the_thread(test):
                    self.thread_limits.append(ast.unparse(test))
            case ast.With(items):
                self._forget(stored_names(*items))
                for call in (item.context_expr for item in items):
                    if isinstance(call, ast.Call) and called(call) == "Kernel":
                        threads = _keyword(call, "threads") or ast.Constant(_DEFAULT_THREADS)
                        self.threads = self.shape(threads) or (threads,)
                    elif called(call) == "ws":
                        self.thread_limits.append(ast.unparse(call))

    def _depends_on_the_thread(self, node: ast.expr) -> bool:
        return any(
            called(part).startswith(_THREAD_IDS) or getattr(part, "id", "") in self._thread_ids
            for part in ast.walk(node)
        )

    def _take_arguments(self, arguments: ast.arguments) -> None:
        positional = [*arguments.posonlyargs, *arguments.args]
        self._forget({argument.arg for argument in (*positional, *arguments.kwonlyargs)})
        with_defaults = [
            *zip(reversed(positional), reversed(arguments.defaults), strict=False),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        for argument, default in with_defaults:
            if default and (value := self.number(default)) is not None:
                self.defaults[argument.arg] = value
        for argument in (*positional, *arguments.kwonlyargs):
            if argument.annotation and (buffer := self._buffer(argument.annotation)):
                self._declare(argument.arg, buffer)

    def _pass(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets, value):
                if self._depends_on_the_thread(value):
                    self._thread_ids |= stored_names(*targets)
                for target in targets:
                    self._assign(target, value)
            case ast.Expr(ast.Call(_, [ast.Dict(keys, values)]) as call):
                if called(call) == "annotate_layout":
                    self._annotate(keys, values)
            case ast.AnnAssign(ast.Name(id=name), annotation, None):
                if buffer := self._buffer(annotation):
                    self._declare(name, buffer)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, value)
            case ast.AugAssign(ast.Name(id=name) as target, op, value):
                self._assign(target, ast.BinOp(ast.Name(name, ast.Load()), op, value))
            case ast.FunctionDef() | ast.ClassDef():
                pass
            case _:  # a branch or a loop, which may or may not have run
                self._forget(stored_names(statement))
                declared: dict[str, Buffer] = {}
                for name, buffer in self._declared_in(statement):
                    if name not in declared or buffer.kind == FRAGMENT:
                        declared[name] = Buffer(buffer.kind) if name in declared else buffer
                for name, buffer in declared.items():
                    self._declare(name, buffer)

    def _annotate(self, buffers: list[ast.expr | None], layouts: list[ast.expr]) -> None:
        for buffer, layout in zip(buffers, layouts, strict=True):
            if isinstance(buffer, ast.Name):
                self.annotations[buffer.id] = layout
                if called(layout) == "Fragment":
                    self.buffers.setdefault(buffer.id, Buffer(FRAGMENT))

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            values = [self._frozen(part) for part in self.shape(value)]
            self._forget(stored_names(target))
            if len(values) == len(target.elts):
                for name, part in zip(target.elts, values, strict=True):
                    self._assign(name, part)
        elif isinstance(target, ast.Name) and target.id not in self._given:
            formula = None
            with suppress(LayoutError):
                formula = self.formula(value)
            buffer = self._buffer(value)
            shape = self.shape(value)
            self._forget({target.id})
            if buffer:
                self._declare(target.id, buffer)
            elif isinstance(value, ast.Tuple | ast.List):
                self._tuples[target.id] = shape
            elif formula:
                self.formulas[target.id] = formula

    def _frozen(self, node: ast.expr) -> ast.expr:
        """Its value now, since `a, b = b, a` assigns both at once."""
        with suppress(LayoutError):
            return self.formula(node).tree
        return node

    def _forget(self, names: set[str]) -> None:
        for name in names - self._given.keys():
            for table in (self.formulas, self.defaults, self._tuples, self.outer_loops):
                table.pop(name, None)

    def _declare(self, name: str, buffer: Buffer) -> None:
        self.buffers[name] = buffer
        for axis, size in enumerate(buffer.shape):
            with suppress(LayoutError):
                for spelling in (
                    f"{name}.shape[{axis}]",
                    f"{name}.shape[{axis - len(buffer.shape)}]",
                ):
                    if spelling not in self._given:
                        self.formulas[spelling] = self.formula(size)

    def _declared_in(self, node: ast.AST) -> Iterator[tuple[str, Buffer]]:
        for statement in ast.walk(node):
            match statement:
                case ast.Assign([ast.Name(id=name)], ast.Call() as value):
                    if buffer := self._buffer(value):
                        yield name, buffer

    def _buffer(self, node: ast.expr) -> Buffer | None:
        """What a declaration, an annotation or another name for a buffer says."""
        match node:
            case ast.Name(id=name) if name in self.buffers:
                return self.buffers[name]
            case ast.Name(id=name) if name.rpartition(".")[2] in _KINDS and "." in name:
                return Buffer(_KINDS[name.rpartition(".")[2]])
            case ast.Subscript(ast.Name() as generic):  # T.Tensor[[M, N], dtype]
                return None if generic.id in self.buffers else self._buffer(generic)
            case ast.Call(_, [ast.Name(id=name), *_]) if called(node) in _VIEWS:
                return Buffer(self.buffers[name].kind) if name in self.buffers else None
            case ast.Call(_, arguments) if called(node) in _KINDS:
                shape = arguments[0] if arguments else _keyword(node, "shape")
                kind = _scope_of(node) or _KINDS[called(node)]
                return Buffer(kind, self.shape(shape) if shape and kind != PRIVATE else ())
        return None


def _scope_of(call: ast.Call) -> str:
    for argument in (_keyword(call, "scope"), *call.args[2:]):
        match argument:
            case ast.Constant(value=str(scope)):
                return next(
                    (kind for start, kind in _SCOPES.items() if scope.startswith(start)), ""
                )
    return ""


def _keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)

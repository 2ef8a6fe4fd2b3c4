"""Evaluate statements of algebra in turn, and keep each operation as a step."""

import ast
import difflib
from typing import Any, NamedTuple

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.core.wording import brief, listing
from layout_explorer.notations.cute import code
from layout_explorer.notations.cute.algebra import grammar, operations
from layout_explorer.notations.cute.algebra.calls import (
    FUNCTIONS,
    nest_of,
    plain,
    term_of,
)
from layout_explorer.notations.cute.algebra.operations import is_by_mode
from layout_explorer.notations.cute.algebra.queries import QUERIES, ceil_div, mode_at
from layout_explorer.notations.cute.algebra.terms import (
    Term,
    axes_in,
    basis_stride,
    text_of,
)
from layout_explorer.notations.cute.syntax import Printed, Strided, leaves, read_layout, strided
from layout_explorer.notations.found import UnderstoodError, unsupported
from layout_explorer.notations.grammar import MAX_NESTING
from layout_explorer.notations.python_calls import last_name, literal_integer, named_arguments

MOST_STEPS = 200
MOST_NUMBERS = 64
MOST_ELEMENTS = 4 * limits.MAX_PLACEMENTS
_ALIASES = {"compose": "composition", "slice_": "slice"}
_TILED_COPIES = ("make_tiled_copy", "make_tiled_copy_tv")
_TUPLES = ("Shape", "Stride", "Step", "Coord", "Tile", "tuple", "ArithTuple")
_AS_THEY_ARE = ("decltype", "tensor", "Tensor", "Int", "C", "Int32", "Int64", grammar.GROUP)
_BUILT = (*_AS_THEY_ARE, grammar.CHAIN, grammar.STAGE, grammar.SLICE, "ceil_div")
_EVERYTHING = ("_", "None", "X", "Underscore")
_ORIGINS = ("make_inttuple_iter", "ArithmeticTupleIterator")


class Step(NamedTuple):
    """`names` has, for each argument, the name that it was given by, or nothing."""

    function: str
    arguments: tuple[Any, ...]
    names: tuple[str, ...]
    result: Term

    def __str__(self) -> str:
        given = (name or text_of(x) for name, x in zip(self.names, self.arguments, strict=True))
        return f"{self.function}({', '.join(given)})"


class _Stage(NamedTuple):
    """A printed pointer, perhaps with its swizzle."""

    text: str


class Program:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.values: dict[str, Any] = {}
        self.used: set[str] = set()
        self._elements = 0

    def run(self, names: tuple[str, ...], tree: ast.expr) -> Any:
        try:
            value = self._value(tree)
        except LayoutError:
            for name in names:
                self.values.pop(name, None)
            raise
        if len(names) == 1:
            self.values[names[0]] = value
        elif names:
            self.values |= zip(names, self._unpacked(value, len(names)), strict=True)
        return value

    def _unpacked(self, value: Any, wanted: int) -> tuple[Any, ...]:
        parts = (tile, value) if (tile := self.tile_of(value)) else value
        if not is_by_mode(parts) or len(parts) != wanted:
            raise LayoutError(f"{brief(text_of(value))} is not {wanted} values.")
        return tuple(parts)

    def tile_of(self, value: Any) -> tuple[int, ...] | None:
        """If the value is a thread/value layout that was built here."""
        for step in self.steps:
            if step.result is value and step.function == "make_layout_tv":
                return tile_of(step)
        return None

    def steps_to(self, value: Any) -> list[Step]:
        """Those that it was made by."""
        wanted = [value]
        found = []
        for step in reversed(self.steps):
            if any(step.result is each for each in wanted):
                wanted += step.arguments
                found.append(step)
        return found[::-1]

    def _value(self, node: ast.expr) -> Any:
        value = self._unchecked_value(node)
        _check_nesting(value.strided.shape if isinstance(value, Term) else value)
        return value

    def _values(self, nodes: list[ast.expr]) -> list[Any]:
        """Not with `map`, which recurses in C, where a browser's stack is short."""
        return [self._value(node) for node in nodes]

    def _unchecked_value(self, node: ast.expr) -> Any:
        match node:
            case ast.Tuple(items):
                return tuple(self._values(items))
            case ast.Name(id=name):
                return self._named(name)
            case ast.Attribute(owner, member) if member in QUERIES:
                return QUERIES[member](self._value(owner))
            case ast.BinOp(left, operator, right):
                return literal_integer(ast.BinOp(self._number(left), operator, self._number(right)))
            case ast.UnaryOp(operator, operand):
                return literal_integer(ast.UnaryOp(operator, self._number(operand)))
            case ast.Constant(value):
                return value
            case ast.Call(ast.Attribute(owner, method)) if not self._is_module(owner):
                return self._method(owner, method, node)
            case ast.Call(ast.Call(ast.Name(id=name), path)) if name in QUERIES:
                return self._queried(name, node, [self._value(number) for number in path])
            case ast.Call(ast.Call(ast.Name(id="make_tensor"), [_]), arguments):  # with a type
                return self._layout_of_tensor(arguments)
            case ast.Call(ast.Call() as whole, coordinate):
                return self._sliced(self._value(whole), "", self._values(coordinate))
            case ast.Call(function) if last_name(function):
                return self._called(last_name(function), node)
        raise LayoutError(f"Cannot evaluate {brief(ast.unparse(node))}.")

    def _is_module(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Attribute):
            return self._is_module(node.value)
        return isinstance(node, ast.Name) and node.id not in self.values

    def _method(self, owner: ast.expr, method: str, call: ast.Call) -> Any:
        if method != "compose" or call.keywords:
            raise LayoutError(f"Cannot evaluate the method {brief(method)}. Call it as a function.")
        right = call.args[0] if len(call.args) == 1 else ast.Tuple(call.args, ast.Load())
        return self._operation("composition", ast.Call(call.func, [owner, right], []))

    def _queried(self, name: str, call: ast.Call, path: list[Any]) -> Any:
        given = named_arguments(call, ("a", "mode"))
        if not {"a"} <= given.keys() <= {"a", "mode"}:
            raise LayoutError(f"{name} takes one layout or shape, and perhaps a mode.")
        modes = self._value(given["mode"]) if "mode" in given else ()
        path = [*path, *(modes if is_by_mode(modes) else [modes])]
        return QUERIES[name](mode_at(self._value(given["a"]), path))

    def _number(self, node: ast.expr) -> ast.Constant:
        if type(value := self._value(node)) is not int or axes_in(value):
            raise LayoutError(f"Arithmetic is for whole numbers, not {brief(text_of(value))}.")
        return ast.Constant(value)

    def _named(self, name: str) -> Any:
        if name in self.values:
            self.used.add(name)
            return self.values[name]
        if name in _EVERYTHING:
            return None
        if name in code.ROW_MAJOR:
            return name
        raise UnderstoodError(f"{name} has no value. Give it one on an earlier line: {name} = ...")

    def _called(self, name: str, call: ast.Call) -> Any:
        name = _ALIASES.get(name, name)
        if name in self.values and not call.keywords:
            return self._sliced(self._named(name), name, self._values(call.args))
        if name in _TILED_COPIES:
            return self._tiled_copy(name, call)
        if name == "composition" and len(call.args) == 3:  # a swizzle, an offset and a layout
            return self._chain(self._values(call.args))
        if name in FUNCTIONS:
            return self._operation(name, call)
        if name in QUERIES:
            return self._queried(name, call, [])
        if name == "make_tensor" and len(call.args) > 1 and not call.keywords:
            return self._tensor(call.args[0], self._layout_of_tensor(call.args[1:]))
        if name in code.CONSTRUCTORS:
            return self._constructed(call)
        if name == grammar.PRINTED:
            return _checked(Term.of(*map(self._printed_nest, call.args)))
        if call.keywords or not (name in _BUILT or _is_tuple(name)):
            raise _unknown(name)
        return self._built(name, self._values(call.args))

    def _tiled_copy(self, name: str, call: ast.Call) -> Term:
        """Its atom moves no element, so that is not read."""
        if name == "make_tiled_copy" and isinstance(call.func, ast.Attribute):
            raise LayoutError(
                "The DSL's make_tiled_copy takes a finished thread/value layout. Read that with "
                "its tile as the shape, or use make_tiled_copy_tv(atom, threads, values)."
            )
        keywords = [each for each in call.keywords if each.arg != "atom"]
        return self._operation("make_layout_tv", ast.Call(call.func, call.args[1:], keywords))

    def _layout_of_tensor(self, arguments: list[ast.expr]) -> Term:
        """A layout, or a shape and perhaps its strides."""
        first = self._value(arguments[0])
        if isinstance(first, Term) and len(arguments) == 1:
            return term_of(QUERIES["layout"](first))
        name = ast.Name("make_layout", ast.Load())
        return term_of(self._constructed(ast.Call(name, arguments, [])))

    def _tensor(self, start: ast.expr, layout: Term) -> Term:
        """Offsets count from the pointer, unless that is another tensor's."""
        match start:
            case ast.Tuple():
                return self._chain([self._value(start), layout])
            case ast.Call(function, origin) if last_name(function) in _ORIGINS:
                numbers = tuple(map(self._value, origin))
                return self._chain([tuple(leaves(nest_of(numbers))), layout])
            case ast.Attribute(tensor, "data" | "iterator") if not self._is_module(tensor):
                other = term_of(self._value(tensor))
                plain(other)
                return layout._replace(base=other.base)
        names = (node.id for node in ast.walk(start) if isinstance(node, ast.Name))
        if any(isinstance(self.values.get(name), Term | Swizzle) for name in names):
            raise unsupported("a pointer that is worked out from a tensor or a swizzle.")
        return layout

    def _built(self, name: str, values: list[Any]) -> Any:
        if name == grammar.CHAIN:
            return self._chain(values)
        if name == grammar.STAGE:
            stage = read_layout(f"{values[0]} o 1:1")
            return _Stage(values[0]) if "ptr" in values[0] or "[" in values[0] else stage.swizzle
        if _is_tuple(name):
            return tuple(values)
        if name == grammar.SLICE:
            return self._indexed(*values)
        if name == "ceil_div" and len(values) == 2:
            return ceil_div(*values)
        if name in _AS_THEY_ARE and len(values) == 1:
            return values[0]
        raise LayoutError(f"Cannot evaluate {brief(name)} with {len(values)} arguments.")

    def _printed_nest(self, node: ast.expr) -> Any:
        if (
            isinstance(node, ast.Call)
            and last_name(node.func) == grammar.GROUP
            and not node.keywords
        ):
            return (self._printed_nest(node.args[0]),)
        if isinstance(node, ast.Tuple):
            return tuple(map(self._printed_nest, node.elts)) or nest_of(())
        return nest_of(self._value(node))

    def _constructed(self, call: ast.Call) -> Any:
        def given(node: ast.expr) -> ast.expr:
            value = self._value(node)
            if isinstance(value, Term) and value.axes:
                plain(value)
            return code.constant(value.printed if isinstance(value, Term) else value)

        keywords = [ast.keyword(each.arg, given(each.value)) for each in call.keywords]
        value = code.value_of(ast.Call(call.func, list(map(given, call.args)), keywords), {})
        if isinstance(value, Printed):
            return _checked(Term(value, axes=axes_in(value.layout.stride)))
        return value

    def _indexed(self, whole: Any, index: Any) -> Any:
        if is_by_mode(whole) and type(index) is int and -len(whole) <= index < len(whole):
            return whole[index]
        return self._sliced(whole, "", [index])

    def _sliced(self, whole: Any, name: str, coordinates: list[Any]) -> Term:
        coordinate = coordinates[0] if len(coordinates) == 1 else tuple(coordinates)
        return self._applied("slice", [whole, coordinate], (name, ""))

    def _chain(self, values: list[Any]) -> Term:
        """`swizzle o offset o layout` is one layout. Between layouts, `o` is a composition."""
        *stages, result = values
        while stages and isinstance(stages[-1], Term):
            result = self._applied("composition", [stages.pop(), result], ("", ""))
        if not stages:
            return term_of(result)
        if len(stages) == 1 and isinstance(origin := stages[0], tuple) and is_by_mode(origin):
            starts = list(enumerate(leaves(nest_of(origin))))
            if not term_of(result).axes or not all(0 <= x <= limits.MAX_ID for _, x in starts):
                raise LayoutError(
                    "An origin is not negative, and needs coordinate strides, as 1@0."
                )
            moved = term_of(result)._replace(axes=max(len(origin), result.axes))
            return moved.moved(sum(basis_stride(start, axis) for axis, start in starts))
        if not all(isinstance(stage, _Stage | Swizzle | int) for stage in stages):
            raise unsupported("a composition other than swizzle o offset o layout.")
        texts = (stage.text if isinstance(stage, _Stage) else text_of(stage) for stage in stages)
        printed = read_layout(f"{' o '.join(texts)} o 1:1")
        return Term(printed._replace(layout=plain(result)))

    def _operation(self, name: str, call: ast.Call) -> Term:
        parameters, _, optional = FUNCTIONS[name]
        given = named_arguments(call, parameters)
        used = parameters[: len(given)]
        if given.keys() != set(used) or len(used) < len(parameters) - optional:
            raise LayoutError(f"{name} takes {listing(parameters)}.")
        nodes = [given[parameter] for parameter in used]
        values = [self._value(node) for node in nodes]
        names = [last_name(x) if last_name(x) in self.values else "" for x in nodes]
        if name == "slice" and not isinstance(values[0], Term):  # C++ puts the coordinate first
            values.reverse()
            names.reverse()
        return self._applied(name, values, tuple(names))

    def _applied(self, name: str, values: list[Any], names: tuple[str, ...]) -> Term:
        if len(self.steps) == MOST_STEPS:
            raise LayoutError(f"An expression may have {MOST_STEPS} operations.")
        # A slice that is cut up stays a part of its tensor. Other operations take just its layout.
        kept = int(name == "coalesce" or is_selection(name))
        values = [
            *values[:kept],
            *(x.from_zero() if isinstance(x, Term) else x for x in values[kept:]),
        ]
        try:
            result = _checked(FUNCTIONS[name].evaluate(*values))
        except LayoutError as error:
            raise UnderstoodError(f"{name}: {error}") from None
        self._elements += result.size + sum(x.size for x in values if isinstance(x, Term))
        if self._elements > MOST_ELEMENTS:
            raise LayoutError(f"An expression's steps may have {MOST_ELEMENTS:,} elements in all.")
        self.steps.append(Step(name, tuple(values), names, result))
        return result


def is_selection(function: str) -> bool:
    """Whether each element of its result is one of its first argument's."""
    return (
        function in ("composition", "slice")
        or function.startswith("local_")
        or "divide" in function
    )


def tile_of(step: Step) -> tuple[int, ...]:
    """Of a `make_layout_tv`."""
    threads, values = (*map(plain, step.arguments), Strided(1, 0))[:2]
    return operations.thread_value(threads, values)[0]


def _is_tuple(name: str) -> bool:
    return name in _TUPLES or name.removeprefix("make_").capitalize() in _TUPLES


def _unknown(name: str) -> LayoutError:
    close = difflib.get_close_matches(name.lower(), [*FUNCTIONS, *QUERIES], 1, 0.8)
    hint = f"Did you mean {close[0]}?" if close else "Print its value, and write that in its place."
    return UnderstoodError(f"Cannot evaluate {brief(name)}. {hint}")


def _check_nesting(value: Any) -> None:
    """Names let a few lines double a tuple many times."""
    level = [value]
    for _ in range(MAX_NESTING):
        if not any(map(is_by_mode, level)):
            return
        level = [x for item in level for x in (item if is_by_mode(item) else [item])]
        if len(level) > MOST_NUMBERS:
            raise LayoutError(f"A shape or a tiler may have {MOST_NUMBERS} numbers in all.")
    raise LayoutError(f"A shape or a tiler may nest {MAX_NESTING} deep.")


def _checked(term: Term) -> Term:
    _check_nesting(term.strided.shape)
    _, stride = strided(*term.strided)
    strides = [step for step in leaves(stride) if step]
    if term.axes and not all(step > 0 and step % basis_stride(1, 0) == 0 for step in strides):
        raise unsupported("coordinate strides that are negative, or mixed with plain ones.")
    if not term.axes and max(map(abs, [*strides, term.printed.offset])) > limits.MAX_ID:
        raise LayoutError(f"A stride or an offset is limited to {limits.MAX_ID:,}.")
    return term

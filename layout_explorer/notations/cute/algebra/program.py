"""Evaluate statements of algebra in turn, and keep each operation as a step."""

import ast
import difflib
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.core.wording import brief, listing
from layout_explorer.notations.cute import code
from layout_explorer.notations.cute.algebra import grammar, library, operations
from layout_explorer.notations.cute.algebra.calls import (
    FUNCTIONS,
    nest_of,
    plain,
    shape_of,
    term_of,
)
from layout_explorer.notations.cute.algebra.operations import is_by_mode
from layout_explorer.notations.cute.algebra.terms import (
    Term,
    axes_in,
    basis_stride,
    identity_of,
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
_EVERYTHING = ("_", "None", "X", "Underscore")
_MEASURES: dict[str, Callable[[Any], Any]] = {
    "size": lambda value: math.prod(leaves(nest_of(value))),
    "cosize": lambda value: library.cosize_of(plain(value)),
    "shape": nest_of,
    "stride": lambda value: term_of(value).strided.stride,
    "layout": term_of,
    "product_each": lambda value: Strided(nest_of(value), 0).sizes,
    "make_identity_tensor": lambda value: identity_of(shape_of(value)),
    "make_identity_layout": lambda value: identity_of(shape_of(value)),
}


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
            self.values |= zip(names, self._unpacked(value), strict=True)
        return value

    def _unpacked(self, value: Any) -> tuple[Any, ...]:
        if tile := self.tile_of(value):
            return tile, value
        if not is_by_mode(value) or len(value) != 2:
            raise LayoutError(f"{brief(text_of(value))} is not two values.")
        return tuple(value)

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

    def _unchecked_value(self, node: ast.expr) -> Any:
        match node:
            case ast.Tuple(items):
                return tuple(map(self._value, items))
            case ast.Name(id=name):
                return self._named(name)
            case ast.Attribute(owner, member) if member in _MEASURES:
                return _MEASURES[member](self._value(owner))
            case ast.BinOp(left, operator, right):
                return literal_integer(ast.BinOp(self._number(left), operator, self._number(right)))
            case ast.UnaryOp(operator, operand):
                return literal_integer(ast.UnaryOp(operator, self._number(operand)))
            case ast.Constant(value):
                return value
            case ast.Call(function):
                return self._called(last_name(function), node)
        raise LayoutError(f"Cannot read {brief(last_name(node))}, which is not a call.")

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
        if name in _TILED_COPIES:  # its atom moves no element
            name = "make_layout_tv"
            call = ast.Call(call.func, call.args[1:], [x for x in call.keywords if x.arg != "atom"])
        if name in FUNCTIONS:
            return self._operation(name, call)
        if name == "make_tensor" and len(call.args) == 2:
            return self._tensor(call.args[1])
        if call.keywords or name in code.CONSTRUCTORS:
            return self._constructed(call)
        if name == grammar.PRINTED:
            return _checked(Term.of(*map(self._printed_nest, call.args)))
        values = [self._value(argument) for argument in call.args]
        if name in self.values or name == grammar.SLICE:
            return self._sliced(name, values)
        return self._built(name, values)

    def _tensor(self, layout: ast.expr) -> Term:
        value = self._value(layout)
        return (
            value if isinstance(value, Term) else self._constructed(_call_of("make_layout", value))
        )

    def _built(self, name: str, values: list[Any]) -> Any:
        if name == grammar.CHAIN:
            return self._chain(values)
        if name == grammar.STAGE:
            stage = read_layout(f"{values[0]} o 1:1")
            return _Stage(values[0]) if "ptr" in values[0] or "[" in values[0] else stage.swizzle
        if name in _TUPLES or name.removeprefix("make_").capitalize() in _TUPLES:
            return tuple(values)
        if name in _AS_THEY_ARE and len(values) == 1:
            return values[0]
        if name in _MEASURES and len(values) == 1:
            return _MEASURES[name](values[0])
        close = difflib.get_close_matches(name.lower(), [*FUNCTIONS, *_MEASURES], 1, 0.8)
        hint = f"Did you mean {close[0]}?" if close else f"We know {listing(list(FUNCTIONS), 30)}."
        raise LayoutError(f"Cannot evaluate {brief(name)} with these arguments. {hint}")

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

    def _sliced(self, name: str, values: list[Any]) -> Any:
        if name == grammar.SLICE:
            whole, index = values
            if is_by_mode(whole) and type(index) is int and -len(whole) <= index < len(whole):
                return whole[index]
            return self._applied("slice", values, ("", ""))
        coordinate = values[0] if len(values) == 1 else tuple(values)
        return self._applied("slice", [self._named(name), coordinate], (name, ""))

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
        values = [*values[:kept], *map(_from_zero, values[kept:])]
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


def _from_zero(value: Any) -> Any:
    return value._replace(base=0) if isinstance(value, Term) and value.base else value


def tile_of(step: Step) -> tuple[int, ...]:
    """Of a `make_layout_tv`."""
    threads, values = (*map(plain, step.arguments), Strided(1, 0))[:2]
    return operations.thread_value(threads, values)[0]


def _call_of(name: str, value: Any) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), [code.constant(value)], [])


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

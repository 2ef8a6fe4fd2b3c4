"""CuTe layouts as people write them: C++ types and calls, and the DSL's and pycute's calls.

C++ is turned into the syntax tree of the like Python call, so that one reader serves both.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import lark

from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import check_size, python_tree
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.core.nesting import check_depth_in_browser
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute.syntax import Nest, Printed, leaves, strided
from layout_explorer.notations.found import symbolic, unsupported
from layout_explorer.notations.grammar import integer, parsed
from layout_explorer.notations.python_calls import last_name, literal_integer, named_arguments
from layout_explorer.notations.surroundings import ALGEBRA, algebra_error

_GRAMMAR = r"""
?sum: product | sum PLUS product -> arithmetic
?product: term | product TIMES term -> arithmetic
?term: NUMBER -> number | NAME ["<" items ">"] [values] -> named | "(" sum ")"
?values: "(" items ")" | "{" items "}"
items: (sum ("," sum)*)?
NAME: /(::)?([A-Za-z_]\w*::)*[A-Za-z_]\w*/
NUMBER: /-?[0-9]+[uUlL]{0,3}/
PLUS: "+" | "-"
TIMES: "*" | "/"
%ignore " "
"""
_TERMINALS = {"NAME": "a name", "NUMBER": "a number", "PLUS": "an operator", "TIMES": "an operator"}
_OPERATORS = {"+": ast.Add, "-": ast.Sub, "*": ast.Mult, "/": ast.FloorDiv}
_TUPLES = ("Shape", "Stride", "Step", "tuple", "make_shape", "make_stride", "make_step")
_AS_THEY_ARE = ("Int", "C", "Int32", "Int64", "decltype")
CONSTRUCTORS = (
    *("Layout", "make_layout", "make_ordered_layout", "Swizzle", "make_swizzle"),
    *("ComposedLayout", "make_composed_layout", "smem_ptr_flag_bits"),
)
ROW_MAJOR = {"LayoutRight": True, "GenRowMajor": True, "LayoutLeft": False, "GenColMajor": False}


class _Pointer(NamedTuple):
    """`smem_ptr_flag_bits<16>`, which stands where a composed layout has its offset."""

    bits: int


Value = Nest | Printed | Swizzle | _Pointer | str
Definitions = Mapping[str, Value]


class _Known(ast.Constant):
    known: Value


def constant(value: Value) -> ast.expr:
    """A node for an argument that has been evaluated already."""
    node = _Known(value if isinstance(value, int) else str(value))
    node.known = value
    return node


class _Calls(lark.Transformer[lark.Token, Any]):
    items = list

    def number(self, tokens: list[str]) -> ast.expr:
        return ast.Constant(integer(tokens[0].rstrip("uUlL")))

    def arithmetic(self, parts: list[Any]) -> ast.expr:
        left, sign, right = parts
        if sign == "/" and min(literal_integer(left), literal_integer(right)) < 0:
            raise LayoutError(
                "C++ and Python divide negative numbers differently. Give the result."
            )
        return ast.BinOp(left, _OPERATORS[sign](), right)

    def named(self, parts: list[Any]) -> ast.expr:
        """`Shape<_4, _8>{}` and `make_shape(4, 8)` both become calls; `Tile{}` is a name."""
        qualified, template, values = parts
        name = ast.Name(str(qualified).rpartition("::")[2], ast.Load())
        if template and values:
            raise LayoutError(f"Cannot read {name.id}, with both a type and values. Print it.")
        return ast.Call(name, template or values, []) if template or values else name


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="sum", parser="lalr", transformer=_Calls())


def read_code(source: str) -> ast.expr:
    if re.search(r"[<{]|::", source):
        check_depth_in_browser(source)
        call: ast.expr = parsed(_parser, source, "CuTe", _TERMINALS)
    else:
        tree = python_tree(source)
        assert isinstance(tree, ast.Expression)
        call = tree.body
    check_size(call)
    return call


def value_of(node: ast.expr, definitions: Definitions) -> Value:
    """`definitions` are the names that the text gave to earlier layouts and swizzles."""
    name = last_name(node)
    match node:
        case _Known():
            return node.known
        case ast.Tuple(items):
            return tuple(_nest(item, definitions) for item in items)
        case ast.Name() if name in definitions:
            return definitions[name]
        case ast.Name() if re.fullmatch("_[0-9]+", name):
            return integer(name)
        case ast.Name() | ast.Attribute() if name in ROW_MAJOR:
            return name
        case ast.Call(function):
            return _called(last_name(function), node, definitions)
    return literal_integer(node)


def _called(function: str, call: ast.Call, definitions: Definitions) -> Value:
    if function in ("Layout", "make_layout"):
        return _layout(call, definitions)
    if function == "make_ordered_layout":
        given = _exactly(call, ("shape", "order"))
        return ordered(_nest(given["shape"], definitions), _nest(given["order"], definitions))
    if function in ("Swizzle", "make_swizzle"):
        given = _exactly(call, ("b", "m", "s"))
        return Swizzle(*(literal_integer(given[name]) for name in "bms")).checked()
    if function in ("composition", "ComposedLayout", "make_composed_layout"):
        names = ("inner", "outer") if len(call.args) == 2 and not call.keywords else None
        given = _exactly(call, names or ("inner", "offset", "outer"))
        return _composed(**{name: value_of(part, definitions) for name, part in given.items()})
    if call.keywords:
        raise LayoutError(f"Cannot read {brief(ast.unparse(call))}.")
    if function in _TUPLES:
        return tuple(_nest(item, definitions) for item in call.args)
    match function, call.args:
        case _, [only] if function in _AS_THEY_ARE:
            return value_of(only, definitions)
        case "constant" | "integral_constant", [_, number]:
            return literal_integer(number)
        case "smem_ptr_flag_bits", [bits]:
            return _Pointer(literal_integer(bits))
    if re.fullmatch(ALGEBRA, function):
        raise algebra_error(function)
    raise LayoutError(f"Cannot read {brief(ast.unparse(call.func))}. Paste the printed layout.")


def _exactly(call: ast.Call, names: tuple[str, ...]) -> dict[str, ast.expr]:
    given = named_arguments(call, names)
    if given.keys() != set(names):
        raise LayoutError(f"{last_name(call.func)} needs {', '.join(names)}, and nothing else.")
    return given


def _nest(node: ast.expr, definitions: Definitions) -> Nest:
    value = value_of(node, definitions)
    if not _is_nest(value):
        raise LayoutError(f"Expected numbers, but got {brief(ast.unparse(node))}.")
    assert isinstance(value, int | tuple)
    return value  # type: ignore[return-value]


def _is_nest(value: object) -> bool:
    if type(value) is tuple:
        return bool(value) and all(map(_is_nest, value))
    return type(value) is int


def _layout(call: ast.Call, definitions: Definitions) -> Printed:
    modes = [value_of(argument, definitions) for argument in call.args]
    if modes and not call.keywords and all(isinstance(mode, Printed) for mode in modes):
        return _side_by_side([mode for mode in modes if isinstance(mode, Printed)])
    given = named_arguments(call, ("shape", "stride"))
    if "shape" not in given or given.keys() - {"shape", "stride"}:
        raise LayoutError(f"{last_name(call.func)} takes a shape and a stride.")
    shape = _nest(given["shape"], definitions)
    order = value_of(given["stride"], definitions) if "stride" in given else "LayoutLeft"
    if not isinstance(order, str):
        return Printed(strided(shape, _nest(given["stride"], definitions)))
    ranks = range(len(list(leaves(shape))))
    return ordered(shape, shaped_like(shape, iter(ranks[::-1] if ROW_MAJOR[order] else ranks)))


def _side_by_side(modes: list[Printed]) -> Printed:
    if any(mode != Printed(mode.layout) for mode in modes):
        raise unsupported("a swizzled layout as one mode of another.")
    shapes, strides = zip(*(mode.layout for mode in modes), strict=True)
    return Printed(strided(shapes, strides))


def ordered(shape: Nest, order: Nest) -> Printed:
    """The compact layout in which the mode with the lowest `order` varies fastest.

    >>> ordered((4, 2, 5), (2, 0, 1)).layout.stride
    (10, 1, 2)
    """
    sizes = list(leaves(strided(shape, shape).shape))
    ranks = list(_rank_of_each_leaf(shape, order))
    if len(set(leaves(order))) != len(list(leaves(order))):
        raise LayoutError(f"The order {order} gives two modes the same place.")
    strides = [0] * len(sizes)
    step = 1
    for leaf in sorted(range(len(sizes)), key=ranks.__getitem__):
        strides[leaf] = step if sizes[leaf] > 1 else 0  # as in CuTe, where it shows past the edge
        step *= sizes[leaf]
    return Printed(strided(shape, shaped_like(shape, iter(strides))))


def _rank_of_each_leaf(shape: Nest, order: Nest) -> Iterator[int]:
    if isinstance(order, int):
        yield from (order for _ in leaves(shape))
    elif isinstance(shape, tuple) and len(shape) == len(order):
        for mode, rank in zip(shape, order, strict=True):
            yield from _rank_of_each_leaf(mode, rank)
    else:
        raise LayoutError(f"The shape {shape} and the order {order} are nested differently.")


def shaped_like(nest: Nest, numbers: Iterator[int]) -> Nest:
    if isinstance(nest, int):
        return next(numbers)
    return tuple(shaped_like(item, numbers) for item in nest)


def _composed(inner: Value, outer: Value, offset: Value = 0) -> Printed:
    if not isinstance(inner, Swizzle):
        raise algebra_error("composition")
    if not isinstance(outer, Printed) or outer != Printed(outer.layout):
        raise unsupported("a composition other than swizzle o offset o layout.")
    if isinstance(offset, _Pointer):
        bits = whole_number(offset.bits, "The element's width")
        return Printed(outer.layout, inner, element_bits=bits, on_pointer=True)
    if not isinstance(offset, int):
        raise symbolic("The composed layout's offset")
    return Printed(outer.layout, inner, offset)

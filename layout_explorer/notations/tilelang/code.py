"""TileLang layouts as Python source, `T.Fragment(...)` and `T.Layout(...)`: read and written.

The source is parsed and never executed.
"""

import ast
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from layout_explorer.core.arrays import Ints, coordinates_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formula import REPLICA, Formula, check_size, coordinate_names, python_tree
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.memory import MemoryLayout
from layout_explorer.core.recover import recover_formula
from layout_explorer.core.wording import brief, cell
from layout_explorer.notations.found import Build, Layout, symbolic

_CONSTRUCTORS: dict[str, Callable[..., Layout]] = {"Fragment": Fragment, "Layout": MemoryLayout}
_METHODS = ("repeat", "replicate", "condense_rep_var")


def prepare(source: str) -> Build:
    tree = python_tree(source)
    assert isinstance(tree, ast.Expression)
    check_size(tree)
    return _call(tree.body)


def _call(node: ast.expr) -> Build:
    match node:
        case ast.Call(ast.Name(id=name)) if name in _CONSTRUCTORS:
            arguments, keywords = _arguments(node, _CONSTRUCTORS[name])
            return partial(_CONSTRUCTORS[name], *arguments, **keywords)
        case ast.Call(ast.Attribute(inner, method)) if method in _METHODS:
            function, build = getattr(Fragment, method), _call(inner)
            arguments, keywords = _arguments(node, partial(function, None))
            if ast.unparse(inner).startswith("Fragment"):
                return lambda: function(build(), *arguments, **keywords)
    raise LayoutError(
        f"Cannot read {brief(ast.unparse(node))}. Expected T.Layout(...) or T.Fragment(...); only "
        "a fragment may be followed by repeat, replicate or condense_rep_var."
    )


def _arguments(call: ast.Call, function: Callable[..., Any]) -> tuple[list[Any], dict[str, Any]]:
    arguments = [_value(argument) for argument in call.args]
    keywords = {str(keyword.arg): _value(keyword.value) for keyword in call.keywords}
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        raise LayoutError(f"Cannot read {brief(ast.unparse(call))}: {error}.") from None
    return arguments, keywords


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Lambda():
            return ast.unparse(node)  # a formula string, which may be a whole lambda
        case ast.Tuple(items) | ast.List(items):
            return [_value(item) for item in items]
        case ast.Constant(value):
            return value
        case ast.Call(ast.Name(id="range"), [start, stop]):
            return range(_whole(start), _whole(stop))
    return _whole(node)


def _whole(node: ast.expr) -> int:
    if names := [part.id for part in ast.walk(node) if isinstance(part, ast.Name)]:
        raise symbolic(brief(names[0]))
    return int(Formula.of(node, {})({}))


def write(layout: Layout) -> str:
    names = coordinate_names(len(layout.shape))
    if isinstance(layout, MemoryLayout):
        offset = _spelt("offset", layout.offsets, names, layout._formula)
        return f"T.Layout({layout.shape}, lambda {', '.join(names)}: {offset})"
    if (tables := layout._by_replica()) is None:
        raise _irregular(layout)
    threads, slots = tables
    given = layout._formulas.thread
    if given and layout.threads.start:  # the constructor takes no thread range
        given = Formula(ast.BinOp(given.tree, ast.Add(), ast.Constant(layout.threads.start)))
    thread = _spelt("thread", threads, (*names, REPLICA), given)
    slot = _spelt("slot", slots, names, layout._formulas.slot)
    copies = layout.replicate_size
    parameters = ", ".join([*names, REPLICA] if copies > 1 else names)
    replicas = f", replicate={copies}" if copies > 1 else ""
    return (
        f"T.Fragment({layout.shape}, forward_fn=lambda {parameters}: ({thread}, {slot}){replicas})"
    )


def _irregular(fragment: Fragment) -> LayoutError:
    rows = fragment.placements
    if rows.element.max(initial=0) >= fragment.size:
        return LayoutError("Some slots point past the tile, which TileLang cannot say.")
    uneven = np.flatnonzero(fragment._copies != fragment.replicate_size)
    moving = rows.element[1:][(np.diff(rows.element) == 0) & (np.diff(rows.slot) != 0)]
    point = coordinates_of((uneven if len(uneven) else moving)[0], fragment.shape)
    rule = (
        f"the same number of copies ({fragment.replicate_size})"
        if len(uneven)
        else "one slot number"
    )
    return LayoutError(
        f"TileLang gives every element {rule}, but {cell(fragment.name, point)} has the "
        f"(thread, slot) pairs {brief(fragment.owners(*point))}."
    )


def _spelt(what: str, table: Ints, names: tuple[str, ...], given: Formula | None) -> str:
    if formula := recover_formula(table, names):
        return formula.text
    if given and (tree := _for_tilelang(given.tree)):
        return ast.unparse(tree)
    raise LayoutError(
        f"No short formula that TileLang can trace gives this {what}: it is not a sum of digits, "
        f"an XOR of bits or a skew. It begins {', '.join(map(str, table.ravel()[:16]))}."
    )


def _for_tilelang(node: ast.expr) -> ast.expr | None:
    """The formula with TileLang's functions for Python's, or None if it needs one that it lacks."""

    def call(name: str, *parts: ast.expr | None) -> ast.expr | None:
        function = ast.Attribute(ast.Name("T", ast.Load()), name, ast.Load())
        return ast.Call(function, [part for part in parts if part], []) if all(parts) else None

    match node:
        case ast.Name() | ast.Constant():
            return node
        case ast.BinOp(left, op, right) if not isinstance(op, ast.Pow):
            a, b = _for_tilelang(left), _for_tilelang(right)
            return a and b and ast.BinOp(a, op, b)
        case ast.UnaryOp(ast.USub() | ast.Invert() as sign, operand):
            return (inner := _for_tilelang(operand)) and ast.UnaryOp(sign, inner)
        case ast.Call(ast.Name(id=name), [left, right]):
            return call(name, _for_tilelang(left), _for_tilelang(right))
        case ast.IfExp(ast.Compare(left, [comparison], [right]), body, orelse):
            a, b = _for_tilelang(left), _for_tilelang(right)
            test = a and b and ast.Compare(a, [comparison], [b])
            return call("if_then_else", test, _for_tilelang(body), _for_tilelang(orelse))
    return None

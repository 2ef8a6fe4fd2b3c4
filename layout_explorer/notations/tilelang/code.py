"""TileLang layouts as Python source: `T.Fragment(...)`, its methods, and `T.Layout(...)`."""

import ast
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import check_size, formula_tree
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import brief
from layout_explorer.notations.found import Build, Hints
from layout_explorer.notations.python_calls import last_name, literal_integer

_CONSTRUCTORS: dict[str, Callable[..., Layout]] = {
    "Fragment": Fragment,
    "Layout": MemoryLayout,
    "MemoryLayout": MemoryLayout,
}
_METHODS = ("repeat", "replicate", "condense_rep_var")


def prepare(call: ast.expr, hints: Hints) -> Build:
    return _call(call)[1]


def called_on(chain: ast.expr, value: ast.expr) -> ast.expr:
    """`chain`, such as `base.repeat(...)`, with `value` in place of its first name."""
    method = chain
    while isinstance(method, ast.Call) and isinstance(method.func, ast.Attribute):
        if isinstance(method.func.value, ast.Name):
            method.func.value = value
            break
        method = method.func.value
    check_size(chain)
    return chain


def _call(node: ast.expr) -> tuple[Callable[..., Layout], Build]:
    """The class of the result, and what builds it."""
    match node:
        case ast.Call(function) if last_name(function) in _CONSTRUCTORS:
            constructor = _CONSTRUCTORS[last_name(function)]
            arguments, keywords = _arguments(node, constructor)
            return constructor, partial(constructor, *arguments, **keywords)
        case ast.Call(ast.Attribute(inner, name)) if name in _METHODS:
            constructor, build = _call(inner)
            method = getattr(Fragment, name)
            arguments, keywords = _arguments(node, partial(method, None))
            if constructor is Fragment:
                return constructor, lambda: method(build(), *arguments, **keywords)
    called = getattr(getattr(node, "func", None), "attr", None)
    raise LayoutError(
        f"Cannot read {brief(called or ast.unparse(node))}. Expected T.Layout(...) or "
        "T.Fragment(...); only a fragment may be followed by repeat, replicate or condense_rep_var."
    )


def _arguments(call: ast.Call, function: Callable[..., Any]) -> tuple[list[Any], dict[str, Any]]:
    arguments = [_value(argument) for argument in call.args]
    keywords = {str(keyword.arg): _value(keyword.value) for keyword in call.keywords}
    try:
        bound = inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        raise LayoutError(f"Cannot read {brief(ast.unparse(call))}: {error}.") from None
    for name, value in bound.arguments.items():
        if name.startswith("forward_") and isinstance(value, str):
            formula_tree(value)  # now, while a repair of the text can still be tried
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
            return range(literal_integer(start), literal_integer(stop))
    return literal_integer(node)

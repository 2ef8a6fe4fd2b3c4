"""Turn a Python function into formulas, by calling it once on symbols.

A symbol records arithmetic and refuses every question about its value. So a function that
branches or indexes cannot take a wrong turn: the trace is abandoned instead.
"""

import ast
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import Formula, constant, spellings
from layout_explorer.core.limits import MAX_FORMULA_NODES


class _NeedsValueError(Exception):
    pass


class _Symbol:
    __array_ufunc__ = None  # makes numpy's scalars defer to the reflected operators

    def __init__(self, tree: ast.expr, size: int, refusals: list[None]) -> None:
        self._tree = tree
        self._size = size
        self._refusals = refusals

    def _refuse(self, *_: object) -> NoReturn:
        self._refusals.append(None)  # remembered, since the function may catch the exception
        raise _NeedsValueError

    __bool__ = __index__ = __int__ = __float__ = __hash__ = __getattr__ = _refuse
    __repr__ = __format__ = __truediv__ = __rtruediv__ = __round__ = __getitem__ = _refuse
    __class__ = property(_refuse)  # isinstance asks for it

    def _combine(self, other: Any, build: Callable[[ast.expr, ast.expr], ast.expr]) -> "_Symbol":
        if type(other) in (int, bool, np.int64):
            other = _Symbol(constant(int(other)), 1, self._refusals)
        if type(other) is not _Symbol or self._size + other._size > MAX_FORMULA_NODES:
            self._refuse()
        return _Symbol(build(self._tree, other._tree), self._size + other._size + 1, self._refusals)

    def __neg__(self) -> "_Symbol":
        return self._combine(0, lambda tree, _: ast.UnaryOp(ast.USub(), tree))

    def __invert__(self) -> "_Symbol":
        return self._combine(0, lambda tree, _: ast.UnaryOp(ast.Invert(), tree))

    def __abs__(self) -> "_Symbol":
        return self._combine(0, lambda tree, _: ast.Call(ast.Name("abs", ast.Load()), [tree], []))

    def __pos__(self) -> "_Symbol":
        return self

    def __divmod__(self: Any, other: Any) -> Any:
        return self // other, self % other


def _add_operator(name: str, op: ast.operator | ast.cmpop) -> None:
    def build(left: ast.expr, right: ast.expr) -> ast.expr:
        if isinstance(op, ast.cmpop):
            return ast.Compare(left, [op], [right])
        return ast.BinOp(left, op, right)

    def reflected(right: ast.expr, left: ast.expr) -> ast.expr:
        return build(left, right)

    setattr(_Symbol, f"__{name}__", lambda self, other: self._combine(other, build))
    if isinstance(op, ast.operator):
        setattr(_Symbol, f"__r{name}__", lambda self, other: self._combine(other, reflected))


_OPERATORS: dict[str, ast.operator | ast.cmpop] = {
    "add": ast.Add(), "sub": ast.Sub(), "mul": ast.Mult(), "pow": ast.Pow(),
    "floordiv": ast.FloorDiv(), "mod": ast.Mod(), "lshift": ast.LShift(), "rshift": ast.RShift(),
    "and": ast.BitAnd(), "or": ast.BitOr(), "xor": ast.BitXor(),
    "eq": ast.Eq(), "ne": ast.NotEq(), "lt": ast.Lt(), "le": ast.LtE(), "gt": ast.Gt(),
    "ge": ast.GtE(),
}  # fmt: skip
for _name, _op in _OPERATORS.items():
    _add_operator(_name, _op)


def trace(
    function: Callable[..., Any], variables: Sequence[str], outputs: int
) -> list[Formula | None] | None:
    """A formula for each output (None where it returns None), or None if it cannot be traced."""
    refusals: list[None] = []
    try:
        result = function(*(_Symbol(ast.Name(name, ast.Load()), 1, refusals) for name in variables))
    except Exception:  # a real fault shows again when the function is called on numbers
        return None
    parts = result if type(result) in (tuple, list) else [result]
    if refusals or len(parts) != outputs:
        return None
    if not all(type(part) in (_Symbol, int, type(None)) for part in parts):
        return None
    try:
        return [
            None
            if part is None
            else Formula.of(
                constant(part) if type(part) is int else part._tree, spellings(variables)
            )
            for part in parts
        ]
    except LayoutError:  # too large for a formula, but it can still be called
        return None

"""Arithmetic on whole numbers, by the rules of the language that it is written in."""

import operator
from collections.abc import Callable
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.cute.algebra.calls import number_of
from layout_explorer.notations.cute.algebra.values import RunTime, is_tuple, static
from layout_explorer.notations.grammar import integer

BITWISE = ("&", "|", "^")
_LARGEST = 2**62
_EQUALITIES = {"==": True, "is": True, "!=": False, "is not": False}
_UNARY: dict[str, Callable[[int], int]] = {
    **{"-": operator.neg, "+": operator.pos, "~": operator.invert},
    **dict.fromkeys(("!", "not"), operator.not_),
}
_BINARY: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "**": operator.pow},
    **{"<<": operator.lshift, ">>": operator.rshift},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
_OF_FRACTIONS: dict[str, Callable[[Any, Any], Any]] = {
    "/": operator.truediv,
    **{sign: _BINARY[sign] for sign in ("+", "-", "*", "<", "<=", ">", ">=")},
}


def literal(token: str, in_cpp: bool) -> int:
    """`_4` is known to the compiler, and `4` is not. In C++, `010` is eight."""
    if token.startswith("?"):
        return RunTime(1)
    digits = token[0] + token[1:].rstrip("uUlL").replace("_", "")
    if digits.startswith("0x"):
        value = int(digits[:20], 16)
    elif in_cpp and digits.startswith("0") and not set(digits) & {"8", "9"}:
        value = int(digits[:24], 8)
    else:
        value = integer(digits)
    return RunTime(value) if in_cpp and not token.startswith("_") else value


def unary(sign: str, operand: Any) -> int:
    if sign not in _UNARY:
        raise LayoutError("Pointers are not followed.")
    value = int(_UNARY[sign](number_of(operand)))
    return RunTime(value) if isinstance(operand, RunTime) else value


def binary(sign: str, left: Any, right: Any, in_cpp: bool) -> int | float:
    if sign in ("in", "not in") and is_tuple(right):
        return int((static(left) in static(right)) == (sign == "in"))
    if sign in _EQUALITIES:
        return int((static(left) == static(right)) == _EQUALITIES[sign])
    is_true_division = sign == "/" and not in_cpp
    if (is_true_division or float in (type(left), type(right))) and sign in _OF_FRACTIONS:
        return _with_fractions(sign, real_of(left), real_of(right))
    a, b = number_of(left), number_of(right)
    if sign not in (*_BINARY, "/", "//", "%"):
        raise LayoutError(f"`{sign}` needs a tuple on its right.")
    if sign in ("<<", ">>", "**") and not 0 <= b < 64:
        raise LayoutError(f"In {a} {sign} {b}, the second number must be from 0 to 63.")
    value = int(_BINARY[sign](a, b)) if sign in _BINARY else _divided(sign, a, b, in_cpp)
    if abs(value) > _LARGEST:
        raise LayoutError(f"{a} {sign} {b} is too large.")
    return RunTime(value) if RunTime in (type(left), type(right)) else value


def real_of(value: Any) -> float:
    return value if isinstance(value, float) else number_of(value)


def _with_fractions(sign: str, a: float, b: float) -> int | float:
    """Python's `/` does not round. A result that is whole serves as a whole number."""
    if sign == "/" and b == 0:
        raise LayoutError(f"{a} / 0 divides by zero.")
    value = float(_OF_FRACTIONS[sign](a, b))
    if abs(value) > _LARGEST:
        raise LayoutError(f"{a} {sign} {b} is too large.")
    return int(value) if value.is_integer() else value


def _divided(sign: str, a: int, b: int, in_cpp: bool) -> int:
    """C++ rounds towards zero, and Python down.

    >>> _divided("/", -7, 2, in_cpp=True), _divided("//", -7, 2, in_cpp=False)
    (-3, -4)
    """
    if b == 0:
        raise LayoutError(f"{a} {sign} 0 divides by zero.")
    quotient = -(-a // b) if in_cpp and a * b < 0 else a // b
    return a - quotient * b if sign == "%" else quotient

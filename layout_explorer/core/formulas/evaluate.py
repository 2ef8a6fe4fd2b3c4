"""Evaluate a checked formula on arrays, with exactly the answers of Python's integers.

numpy differs from Python in three ways that would give a silently wrong table: it wraps at
64 bits, it divides by zero without an error, and it computes both sides of a conditional.
So each value carries a bound on its size, and each step knows which points really reach it.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.limits import MAX_FORMULA_NODES, MAX_ID, MAX_INTEGER_BITS
from layout_explorer.core.wording import brief

BINARY: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
# Each function, with the numbers of arguments that it takes.
FUNCTIONS = {
    "min": range(2, MAX_FORMULA_NODES),
    "max": range(2, MAX_FORMULA_NODES),
    "abs": range(1, 2),
    "truncdiv": range(2, 3),
    "truncmod": range(2, 3),
}
_MACHINE_BITS = 62


class _Value(NamedTuple):
    array: Any
    bits: int  # every magnitude is at most 2 ** bits


def evaluate(tree: ast.expr, variables: Mapping[str, Ints | int]) -> Ints:
    """An int64 array that broadcasts to the variables' shape."""
    result = _Evaluation(variables).value(tree, np.True_)
    if result.bits > 30 and (largest := _magnitude(result.array)) > MAX_ID:
        raise LayoutError(
            f"{brief(ast.unparse(tree))} reaches {brief(largest)} in size; "
            f"ids and offsets are limited to {MAX_ID:,}."
        )
    shape = np.broadcast_shapes(*map(np.shape, variables.values()))
    array: Ints = result.array.astype(np.int64, copy=False)
    return array if shape else array.reshape(())


def _magnitude(array: Any) -> int:
    return max(int(array.max()), -int(array.min()))


def _measured(values: Any) -> _Value:
    # At least 1-D, since numpy unwraps 0-D object arrays into bare Python ints.
    array = np.atleast_1d(values)
    bits = _magnitude(array).bit_length()
    return _Value(array.astype(np.int64 if bits <= _MACHINE_BITS else object, copy=False), bits)


def _truth(flags: Any) -> _Value:
    return _Value(flags.astype(np.int64), 0)


def _choose(test: Any, chosen: _Value, other: _Value) -> _Value:
    return _Value(np.where(test, chosen.array, other.array), max(chosen.bits, other.bits))


def _result_bits(op: type, left: _Value, right: _Value) -> int:
    if op is ast.Mult:
        return left.bits + right.bits
    if op is ast.LShift:
        return left.bits + _magnitude(right.array)
    if op is ast.Pow:
        return max(_magnitude(left.array) - 1, 0).bit_length() * _magnitude(right.array)
    if op is ast.Mod:
        return right.bits
    if op in (ast.FloorDiv, ast.RShift):
        return left.bits
    return max(left.bits, right.bits) + 1


class _Evaluation:
    def __init__(self, variables: Mapping[str, Ints | int]) -> None:
        self.variables = {name: _measured(values) for name, values in variables.items()}

    def value(self, node: ast.expr, reached: Any) -> _Value:
        match node:
            case ast.Constant(value=number):
                return _measured(np.array([number], object))
            case ast.Name(id=name):
                return self.variables[name]
            case ast.BinOp(left, op, right):
                operands = self.value(left, reached), self.value(right, reached)
                return self.binary(node, type(op), *operands, reached)
            case ast.UnaryOp(unary, operand):
                return self.unary(node, unary, self.value(operand, reached), reached)
            case ast.IfExp(test, body, orelse):
                true = self.value(test, reached).array != 0
                chosen = self.value(body, reached & true)
                return _choose(true, chosen, self.value(orelse, reached & ~true))
            case ast.BoolOp(logical, [first, *others]):
                result = self.value(first, reached)
                for other in others:
                    goes_on = (result.array != 0) == isinstance(logical, ast.And)
                    result = _choose(goes_on, self.value(other, reached & goes_on), result)
                return result
            case ast.Compare(first, ops, others):
                holds = np.True_
                previous = self.value(first, reached)
                for comparison, other in zip(ops, others, strict=True):
                    current = self.value(other, reached & holds)
                    holds = holds & COMPARISONS[type(comparison)](previous.array, current.array)
                    previous = current
                return _truth(holds)
            case ast.Call(ast.Name(id=name), arguments):
                return self.call(node, name, arguments, reached)
        raise AssertionError(f"unchecked formula: {ast.dump(node)}")

    def unary(self, node: ast.expr, op: ast.unaryop, operand: _Value, reached: Any) -> _Value:
        if isinstance(op, ast.Not):
            return _truth(operand.array == 0)
        if isinstance(op, ast.Invert):
            return self.binary(node, ast.Sub, _measured(-1), operand, reached)
        return _Value(-operand.array, operand.bits) if isinstance(op, ast.USub) else operand

    def call(self, node: ast.expr, name: str, arguments: list[ast.expr], reached: Any) -> _Value:
        values = (self.value(argument, reached) for argument in arguments)
        if name in ("min", "max"):
            keeps = operator.le if name == "min" else operator.ge
            return reduce(lambda a, b: _choose(keeps(a.array, b.array), a, b), values)
        left, *others = values
        size = _Value(abs(left.array), left.bits)
        if name == "abs":
            return size
        right = others[0]
        op = ast.FloorDiv if name == "truncdiv" else ast.Mod
        result = self.binary(node, op, size, _Value(abs(right.array), right.bits), reached)
        negative = (left.array < 0) ^ ((right.array < 0) & (name == "truncdiv"))
        return _choose(negative, _Value(-result.array, result.bits), result)

    def binary(self, node: ast.expr, op: type, left: _Value, right: _Value, reached: Any) -> _Value:
        if op in (ast.FloorDiv, ast.Mod):
            right = self.guarded(node, right, right.array == 0, reached, "divides by zero")
        elif op in (ast.LShift, ast.RShift, ast.Pow):
            fault = "has a negative exponent" if op is ast.Pow else "shifts by a negative amount"
            right = self.guarded(node, right, right.array < 0, reached, fault)
        bits = _result_bits(op, left, right)
        if max(bits, left.bits, right.bits) > _MACHINE_BITS:
            left, right = (_measured(np.where(reached, side.array, 1)) for side in (left, right))
            bits = _result_bits(op, left, right)
        if max(bits, left.bits, right.bits) <= _MACHINE_BITS:
            return _Value(BINARY[op](left.array, right.array), bits)
        if bits > MAX_INTEGER_BITS:
            raise LayoutError(
                f"{brief(ast.unparse(node))} can grow past {MAX_INTEGER_BITS} bits, the limit."
            )
        return _measured(BINARY[op](left.array.astype(object), right.array.astype(object)))

    def guarded(self, node: ast.expr, value: _Value, bad: Any, reached: Any, fault: str) -> _Value:
        """`value`, made harmless where it is bad but never reached."""
        if not bad.any():
            return value
        if (bad & reached).any():
            arrays = [variable.array for variable in self.variables.values()]
            failing, *arrays = np.broadcast_arrays(bad & reached, *arrays)
            point = np.unravel_index(np.argmax(failing), failing.shape)
            where = ", ".join(
                f"{name} = {array[point]}"
                for name, array in zip(self.variables, arrays, strict=True)
            )
            raise LayoutError(f"{brief(ast.unparse(node))} {fault}{where and ' at '}{where}.")
        return _Value(np.where(bad, 1, value.array), value.bits)

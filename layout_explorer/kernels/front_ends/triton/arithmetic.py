"""Triton's integer and pointer arithmetic, in numpy.

A value is an array that broadcasts to its tensor's shape, so a splat or a broadcast costs
nothing. Integers wrap at their own width, as on the card, and a pointer is a byte address.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.notations.triton.ir.model import Op, integers
from layout_explorer.notations.triton.ir.types import Type

Array = np.ndarray[Any, Any]


class Unknown(NamedTuple):
    """`source` completes the sentence "It depends on ..."."""

    source: str


Datum = Array | Unknown
Rule = Callable[..., Datum]
_TYPES = {"i1": np.bool_, "i8": np.int8, "i16": np.int16, "i32": np.int32}


def numpy_type(type: Type) -> Any:
    return _TYPES.get(type.element, np.int64)


def _unsigned(array: Array) -> Array:
    return array if array.dtype == bool else array.view(f"u{array.dtype.itemsize}")


def _signed(array: Array) -> Array:
    """A true i1 is -1."""
    return -array.astype(np.int8) if array.dtype == bool else array


def _truncating_quotient(a: Array, b: Array) -> Array:
    return np.asarray((a - np.fmod(a, b)) // b)


def _rounded_up_quotient(a: Array, b: Array) -> Array:
    return np.asarray(a // b + (a % b != 0))


_ANY_SIGN = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "shli": np.left_shift,
}
_BY_SIGN: dict[str, Callable[[Array, Array], Any]] = {
    "div": _truncating_quotient,
    "ceildiv": _rounded_up_quotient,
    "floordiv": np.floor_divide,
    "rem": np.fmod,
    "shr": np.right_shift,
    "min": np.minimum,
    "max": np.maximum,
}
_COMPARISONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_REDUCTIONS = {
    "arith.addi": np.add,
    "arith.maxsi": np.maximum,
    "arith.minsi": np.minimum,
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
}
_SAME_NUMBERS = ("ttg.convert_layout", "tt.splat", "tt.broadcast", "tt.ptr_to_int", "tt.int_to_ptr")
_SIGNED_CASTS = ("arith.extsi", "arith.index_cast", "tt.bitcast")


def rule_for(op: Op) -> Rule | None:
    """What gives the one result of `op` from known operands. None if we do not model it."""
    result = op.results[0].type if len(op.results) == 1 else None
    if op.name == "arith.constant" and op.words in (["true"], ["false"]):
        return _always(np.array(op.words == ["true"]))
    if result is None or not (result.is_integer or result.is_pointer):
        return None
    if any(
        each.type and not (each.type.is_integer or each.type.is_pointer) for each in op.operands
    ):
        return None
    if rule := _elementwise(op, result):
        shapes = [each.type.shape for each in op.operands if each.type and each.type.shape]
        if not all(_broadcasts(shape, result.shape) for shape in shapes):
            raise op.malformed("has operands whose shapes do not fit its result")
        return rule
    return _making(op, result) or _rearranging(op, result)


def _broadcasts(shape: Sequence[int], to: Sequence[int]) -> bool:
    return len(shape) == len(to) and all(a in (1, b) for a, b in zip(shape, to, strict=True))


def _always(value: Array) -> Rule:
    return lambda: value


def _elementwise(op: Op, result: Type) -> Rule | None:
    dtype = numpy_type(result)
    stem = op.name.removeprefix("arith.")
    if stem in _ANY_SIGN:
        plain = _ANY_SIGN[stem]
        if dtype is np.bool_:
            return lambda a, b: np.asarray(plain(_signed(a), _signed(b)) & 1, bool)
        return lambda a, b: np.asarray(plain(a, b))
    if stem[:-2] in _BY_SIGN and stem[-2:] in ("si", "ui"):
        return _by_sign(op, stem[:-2], _signed if stem.endswith("si") else _unsigned, dtype)
    if stem == "cmpi" and op.words and op.words[0][-2:] in _COMPARISONS:
        compare = _COMPARISONS[op.words[0][-2:]]
        read = _unsigned if op.words[0].startswith("u") else _signed
        return lambda a, b: np.asarray(compare(read(a), read(b)))
    if stem == "select":
        return np.where
    if op.name == "tt.addptr":
        step = result.pointee.bytes
        return lambda base, offsets: np.asarray(base + _signed(offsets).astype(np.int64) * step)
    if op.name in _SAME_NUMBERS:
        return lambda a: a
    if op.name in _SIGNED_CASTS:
        return lambda a: _signed(a).astype(dtype)
    if stem in ("extui", "index_castui"):
        return lambda a: _unsigned(a).astype(dtype)
    if stem == "trunci":
        return lambda a: np.asarray(a & 1 if dtype is np.bool_ else a).astype(dtype)
    if op.name == "math.absi":
        return lambda a: np.asarray(np.abs(a))
    return None


def _by_sign(op: Op, stem: str, read: Callable[[Array], Array], dtype: Any) -> Rule:
    divides = "div" in stem or stem == "rem"

    def rule(a: Array, b: Array) -> Datum:
        if divides and not b.all():
            return Unknown(f"a division by zero in line {op.line:,} of the IR")
        return np.asarray(_BY_SIGN[stem](read(a), read(b))).astype(dtype)

    return rule


def _making(op: Op, result: Type) -> Rule | None:
    if op.name == "tt.make_range" and len(result.shape) == 1:
        start = number_of(op, "start")
        return _always((start + np.arange(result.shape[0])).astype(numpy_type(result)))
    if op.name == "arith.constant" and (value := constant_of(op)) is not None:
        return _always(np.array(value % 2**64, np.uint64).astype(numpy_type(result)))
    return None


def constant_of(op: Op) -> int | None:
    """Of a constant whose elements are all the same integer."""
    literal = op.words[0].replace("true", "1").replace("false", "0") if op.words else ""
    numbers = integers(literal)
    return numbers[0] if len(numbers) == 1 else None


def number_of(op: Op, attribute: str) -> int:
    numbers = integers(op.attributes.get(attribute, ""))
    if len(numbers) != 1 or abs(numbers[0]) >= 2**31:
        raise op.malformed(f"lacks a sound `{attribute}`")
    return numbers[0]


def _rearranging(op: Op, result: Type) -> Rule | None:
    if not op.operands or op.operands[0].type is None:
        return None
    shape = op.operands[0].type.shape

    def checked(rearrange: Callable[..., Any]) -> Rule:
        def rule(*arrays: Array) -> Array:
            value = np.asarray(rearrange(*arrays))
            if value.ndim and not _broadcasts(value.shape, result.shape):
                raise op.malformed("does not give the shape that its type says")
            return value

        return rule

    match op.name:
        case "tt.expand_dims":
            axis = number_of(op, "axis")
            return checked(lambda a: np.expand_dims(a, axis) if a.ndim else a)
        case "tt.trans":
            order = integers(op.attributes.get("order", ""))
            return checked(lambda a: a.transpose(order) if a.ndim else a)
        case "tt.reshape" | "tt.unsplat" if not _may_reorder(op):
            return checked(lambda a: np.broadcast_to(a, shape).reshape(result.shape))
        case "tt.join":
            return checked(lambda *pair: np.stack([np.broadcast_to(a, shape) for a in pair], -1))
        case "tt.reduce" | "tt.scan" if combine := _combiner(op):
            axis = number_of(op, "axis")
            fold = combine.reduce if op.name == "tt.reduce" else combine.accumulate
            return checked(lambda a: fold(np.broadcast_to(a, shape), axis, dtype=a.dtype))
    return None


def _may_reorder(op: Op) -> bool:
    return "allow_reorder" in op.words or op.attributes.get("allow_reorder", "false") != "false"


def _combiner(op: Op) -> Any:
    """Of a sum, a maximum or the like, which has one operation and its return."""
    body = op.regions[0][0].ops if op.regions else []
    if len(body) != 2 or op.attributes.get("reverse") == "true":
        return None
    takes_both = set(body[0].operands) == set(op.regions[0][0].parameters)
    return _REDUCTIONS.get(body[0].name) if takes_both else None

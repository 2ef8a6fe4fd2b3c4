"""The functions and types that make layouts and tensors, with the DSL's names for parameters."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.notations.cute.algebra import library
from layout_explorer.notations.cute.algebra.calls import (
    nest_of,
    number_of,
    plain,
    shape_of,
    term_of,
)
from layout_explorer.notations.cute.algebra.queries import layout_of
from layout_explorer.notations.cute.algebra.terms import Term
from layout_explorer.notations.cute.algebra.values import (
    DslSwizzle,
    Element,
    Pointer,
    RunTime,
    is_tuple,
    static,
)
from layout_explorer.notations.cute.model import ROW_MAJOR, leaves, ordered, shaped_like, strided
from layout_explorer.notations.cute.reader.integers import real_of
from layout_explorer.notations.cute.reader.printed import chained
from layout_explorer.notations.found import UnderstoodError, unsupported


class DerivedPointerError(UnderstoodError):
    def __init__(self) -> None:
        super().__init__("Unsupported: a pointer that is worked out from a tensor or a swizzle.")


def make_layout(shape: Any, stride: Any = "LayoutLeft", *more: Any) -> Term:
    if isinstance(shape, Term):
        modes = (shape, *([] if stride == "LayoutLeft" else [stride]), *more)
        return Term.of(*library.joined([_mode(mode) for mode in modes]))
    if more:
        raise LayoutError("A layout takes a shape and a stride.")
    sizes = shape_of(shape)
    if isinstance(stride, str) and stride in ROW_MAJOR:
        ranks = range(len(list(leaves(sizes))))
        order = shaped_like(sizes, iter(ranks[::-1] if ROW_MAJOR[stride] else ranks))
        return Term.of(*ordered(sizes, order))
    term = Term.of(*strided(sizes, nest_of(stride)))
    units = [x for x, size in zip(leaves(stride), leaves(sizes), strict=True) if x == 1 < size]
    return term._replace(has_run_time_unit=bool(units) and RunTime in map(type, units))


def _mode(value: Any) -> Any:
    return term_of(value).strided if term_of(value).axes else plain(value)


def _ordered_layout(shape: Any, order: Any) -> Term:
    if isinstance(order, str):
        return make_layout(shape, order)
    return Term.of(*ordered(shape_of(shape), nest_of(order)))


def _composed(inner: Any, offset: Any, outer: Any = None) -> Term:
    if not isinstance(inner, Swizzle):
        raise unsupported("a composition other than swizzle o offset o layout.")
    return chained(inner, offset) if outer is None else chained(inner, offset, outer)


def _swizzle(b: Any, m: Any, s: Any = None) -> Swizzle:
    return Swizzle(*map(number_of, (b, m, b if s is None else s))).checked()


def make_tensor(iterator: Any, layout: Any = None, *more: Any) -> Term:
    return _tensor(iterator, layout, *more)._replace(is_tensor=True)


def _tensor(iterator: Any, layout: Any, *more: Any) -> Term:
    """Offsets count from the pointer, unless that is another tensor's."""
    given = [each for each in (iterator, layout, *more) if each is not None]
    if isinstance(given[-1], Element):  # it owns its data, as in `make_tensor<float>(shape)`
        given = [Pointer(given[-1].bits), *given[:-1]]
    start, *rest = given
    if not rest:
        raise LayoutError("make_tensor takes a pointer and a layout.")
    term = layout_of(rest[0]) if isinstance(rest[0], Term) and not rest[1:] else make_layout(*rest)
    if isinstance(start, Term):
        plain(start)
        return term._replace(base=start.base)
    if is_tuple(start):
        return chained(static(start), term)
    if not isinstance(start, Pointer) or term.axes:
        return term
    if term.printed.on_pointer:
        return term._replace(printed=term.printed._replace(space=start.space))
    return chained(start, term)


def _pointer_into(space: str) -> Callable[..., Any]:
    def made(start: Any, swizzle: Any = None) -> Any:
        if isinstance(start, Term):
            return start
        known = start if isinstance(start, Pointer) else Pointer()
        if isinstance(swizzle, Element):
            return replace(known, space=space, element_bits=swizzle.bits)
        if swizzle is not None:
            raise DerivedPointerError
        return replace(known, space=space)

    return made


def _cast(value: Any, to: Any) -> Any:
    if isinstance(value, int):
        return value
    if isinstance(value, Term):
        raise DerivedPointerError
    return Pointer(to.bits if isinstance(to, Element) else None)


def _log2(number: Any) -> int | float:
    if real_of(number) <= 0:
        raise LayoutError(f"{number} has no logarithm.")
    power = math.log2(number)
    return int(power) if power.is_integer() else power


def _tuple(*items: Any) -> tuple[Any, ...]:
    return items


_TUPLES = ("Shape", "Stride", "Step", "Coord", "Tile", "tuple", "ArithTuple", "seq", "GemmShape")
# These can do without the value of their first argument, which is an address.
TAKE_A_POINTER: dict[str, Callable[..., Any]] = {
    "make_tensor": make_tensor,
    **{f"make_{space}_ptr": _pointer_into(space) for space in ("gmem", "smem", "rmem")},
    "reinterpret_cast": _cast,
    "static_cast": _cast,
    "recast_ptr": _cast,
}
CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    **TAKE_A_POINTER,
    **dict.fromkeys(("Layout", "make_layout"), make_layout),
    "make_ordered_layout": _ordered_layout,
    **dict.fromkeys(("ComposedLayout", "make_composed_layout"), _composed),
    **dict.fromkeys(("Swizzle", "make_swizzle", "Sw"), _swizzle),
    "S": lambda b, m, s: DslSwizzle(*_swizzle(b, m, s)),
    "smem_ptr_flag_bits": lambda bits: Pointer(number_of(bits)),
    **dict.fromkeys((*_TUPLES, *(f"make_{name.lower()}" for name in _TUPLES)), _tuple),
    **dict.fromkeys(("make_inttuple_iter", "ArithmeticTupleIterator"), _tuple),
    **dict.fromkeys(("Int", "C", "Int32", "Int64", "counting_iter"), number_of),
    "int": lambda number: int(real_of(number)),
    "ceil": lambda number: math.ceil(real_of(number)),
    "floor": lambda number: math.floor(real_of(number)),
    "log2": _log2,
    **dict.fromkeys(("constant", "integral_constant"), lambda _, number: number_of(number)),
    **dict.fromkeys(("decltype", "Tensor", "const_expr", "remove_cvref_t"), lambda value: value),
}

"""What an expression may ask of a layout or a tuple, and how it may rearrange their modes.

None of these is a step of the picture. C++ gives modes as a template's arguments, and the DSL as
`mode`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute.algebra import library, operations
from layout_explorer.notations.cute.algebra.calls import (
    element_of,
    nest_of,
    number_of,
    plain,
    shape_of,
    term_of,
)
from layout_explorer.notations.cute.algebra.terms import Term, identity_of, text_of
from layout_explorer.notations.cute.algebra.values import is_tuple, static
from layout_explorer.notations.cute.model import Strided, leaves, ordered
from layout_explorer.notations.found import unsupported


def layout_of(value: Any) -> Term:
    """A tensor's, without where the tensor starts."""
    term = term_of(value)
    term = term._replace(is_tensor=False) if term.is_tensor else term
    return Term.of(*term.strided) if term.axes else term.from_zero()


def _modes(value: Any) -> list[Any]:
    if isinstance(value, Term):
        return [value.with_layout(mode) for mode in library.modes_of(value.strided)]
    return list(value) if is_tuple(value) else [value]


def _like(value: Any, modes: Sequence[Any]) -> Any:
    """A tuple or a layout, as `value` is."""
    if not modes:
        raise LayoutError(f"That leaves no mode of {brief(text_of(value))}.")
    if not isinstance(value, Term):
        return tuple(modes)
    return value.with_layout(library.joined([term_of(mode).strided for mode in modes]))


def _mode_at(value: Any, path: Sequence[Any]) -> Any:
    for number in path:
        if not isinstance(number, int) or not 0 <= number < len(_modes(value)):
            raise LayoutError(f"{brief(text_of(value))} has no mode {text_of(number)}.")
        value = _modes(value)[number]
    return value


def _of_a_mode(query: Callable[[Any], Any]) -> Callable[..., Any]:
    def asked(a: Any, *path: Any, mode: Any = ()) -> Any:
        return query(_mode_at(a, [x for each in (*path, mode) for x in _modes(each)]))

    return asked


def _size(value: Any) -> int:
    return getattr(value, "threads", None) or math.prod(leaves(nest_of(value)))


def _depth(value: Any) -> int:
    nest = nest_of(value)
    return 0 if isinstance(nest, int) else 1 + max(_depth(each) for each in nest)


def _select(a: Any, *numbers: Any, mode: Any = ()) -> Any:
    return _like(a, [_mode_at(a, [x]) for each in (*numbers, mode) for x in _modes(each)])


def _span(a: Any, begin: Any, end: Any) -> slice:
    rank = len(_modes(a))
    if not -rank <= number_of(begin) < rank or number_of(rank if end is None else end) > rank:
        raise LayoutError(f"{brief(text_of(a))} has no modes from {begin} up to {end}.")
    return slice(begin, end)


def _group(input: Any, begin: Any, end: Any = None) -> Any:
    modes = _modes(input)
    span = _span(input, begin, end)
    modes[span] = [_like(input, modes[span])]
    return _like(input, modes)


def _flatten(a: Any) -> Any:
    is_nested = is_tuple(a.strided.shape if isinstance(a, Term) else a)
    return _like(a, [x for mode in _modes(a) for x in _modes(_flatten(mode))]) if is_nested else a


def _extended(at_end: bool, input: Any, elem: Any, up_to_rank: Any = None) -> Any:
    modes = _modes(input)
    wanted = len(modes) + 1 if up_to_rank is None else min(number_of(up_to_rank), 64)
    more = [elem] * (wanted - len(modes))
    return _like(input, modes + more if at_end else more + modes)


def _upcast(value: Any, factor: Any) -> Term:
    """To elements that are `factor` times as wide."""
    printed = term_of(value).printed
    if value.axes or value.base or printed.offset or number_of(factor) < 1:
        raise unsupported("another element size for coordinates, or for a part of a tensor.")
    swizzle = printed.swizzle
    if swizzle and not printed.on_pointer:
        swizzle = swizzle._replace(base=swizzle.base - factor.bit_length() + 1).checked()
    bits = printed.element_bits and printed.element_bits * factor
    layout = operations.upcast(value.strided, factor)
    return Term(printed._replace(layout=layout, swizzle=swizzle, element_bits=bits))


def _recast(tensor: Any, dtype: Any) -> Term:
    old, new = term_of(tensor).printed.element_bits, element_of(dtype).bits
    if not old or new % old:
        raise unsupported("a recast from an unknown type, or to a narrower one.")
    return _upcast(tensor, new // old)


def _with_shape(layout: Any, *sizes: Any) -> Term:
    shape = shape_of(sizes if sizes[1:] else sizes[0] if sizes else ())
    return term_of(layout).with_layout(library.compose(layout.strided, ordered(shape, 0)))


def _divided(exactly: bool, dividend: Any, divisor: Any) -> Any:
    if is_tuple(dividend) and is_tuple(divisor) and len(dividend) == len(divisor):
        return tuple(_divided(exactly, a, b) for a, b in zip(dividend, divisor, strict=True))
    a, b = number_of(dividend), number_of(divisor)
    if b < 1 or (exactly and a % b and b % a):
        raise LayoutError(f"Cannot divide {a} by {b} here.")
    return -(-a // b)


def _of_numbers(function: Callable[..., int]) -> Callable[..., int]:
    return lambda first, second, *more: function(*map(number_of, (first, second, *more)))


_OF_A_MODE: dict[str, Callable[[Any], Any]] = {
    "size": _size,
    "cosize": lambda value: library.cosize_of(plain(Term.of(*term_of(value).strided))),
    "rank": lambda value: len(_modes(value)),
    "depth": _depth,
    "shape": nest_of,
    "stride": lambda value: term_of(value).strided.stride,
    "layout": layout_of,
    **dict.fromkeys(("get", "tensor"), lambda value: value),
}
GIVE_A_NUMBER = ("size", "cosize", "rank", "depth", "size_v", "cosize_v", "rank_v", "sizeof")
QUERIES: dict[str, Callable[..., Any]] = {
    **{name: _of_a_mode(query) for name, query in _OF_A_MODE.items()},
    **{f"{name}_v": _OF_A_MODE[name] for name in ("size", "cosize", "rank")},
    "product": _size,
    "product_each": lambda a: Strided(nest_of(a), 0).sizes,
    **dict.fromkeys(
        ("make_identity_tensor", "make_identity_layout"), lambda shape: identity_of(shape_of(shape))
    ),
    "select": _select,
    "take": lambda a, begin, end: _like(a, _modes(a)[_span(a, begin, end)]),
    **dict.fromkeys(("group_modes", "group"), _group),
    "flatten": _flatten,
    "append": lambda input, elem, up_to_rank=None: _extended(True, input, elem, up_to_rank),
    "prepend": lambda input, elem, up_to_rank=None: _extended(False, input, elem, up_to_rank),
    "upcast": _upcast,
    **dict.fromkeys(("recast", "recast_tensor"), _recast),
    "with_shape": _with_shape,
    "get_nonswizzle_portion": lambda a: Term.of(*term_of(a).strided),
    "as_position_independent_swizzle_tensor": term_of,
    "ceil_div": lambda input, tiler: _divided(False, input, tiler),
    "shape_div": lambda lhs, rhs: _divided(True, lhs, rhs),
    "round_up": lambda a, b: _divided(False, a, b) * static(b),
    **{function.__name__: _of_numbers(function) for function in (min, max, math.gcd, math.lcm)},
}

"""What an expression may ask of a layout or a shape. None of these is a step of the picture."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute.algebra import library
from layout_explorer.notations.cute.algebra.calls import nest_of, plain, shape_of, term_of
from layout_explorer.notations.cute.algebra.operations import is_by_mode
from layout_explorer.notations.cute.algebra.terms import Term, identity_of, text_of
from layout_explorer.notations.cute.syntax import Strided, leaves


def _cosize(value: Any) -> int:
    """CuTe leaves a swizzle out of it."""
    return library.cosize_of(plain(Term.of(*term_of(value).strided)))


def _layout(value: Any) -> Term:
    """A tensor's, without where the tensor starts."""
    term = term_of(value)
    if term.axes:
        return Term.of(*term.strided)
    return term.from_zero()


QUERIES: dict[str, Callable[[Any], Any]] = {
    "size": lambda value: math.prod(leaves(nest_of(value))),
    "cosize": _cosize,
    "shape": nest_of,
    "stride": lambda value: term_of(value).strided.stride,
    "layout": _layout,
    "get": lambda value: value,
    "product_each": lambda value: Strided(nest_of(value), 0).sizes,
    "make_identity_tensor": lambda value: identity_of(shape_of(value)),
    "make_identity_layout": lambda value: identity_of(shape_of(value)),
}


def mode_at(value: Any, path: Sequence[Any]) -> Any:
    """As in `size<0, 1>(A)` and `size(A, mode=[0, 1])`."""
    for number in path:
        if isinstance(value, Term):
            modes = [value.with_layout(mode) for mode in library.modes_of(value.strided)]
        else:
            modes = list(value) if is_by_mode(value) else [value]
        if type(number) is not int or not 0 <= number < len(modes):
            raise LayoutError(f"{brief(text_of(value))} has no mode {text_of(number)}.")
        value = modes[number]
    return value


def ceil_div(dividend: Any, divisor: Any) -> int:
    if type(dividend) is not int or type(divisor) is not int or divisor < 1:
        raise LayoutError("ceil_div takes two whole numbers, of which the second is positive.")
    return -(-dividend // divisor)

"""Arithmetic on whole numbers, which wraps round unless it says `.sat`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import (
    Form,
    Maker,
    Rule,
    Values,
    alike,
    unsigned,
)

_LOW_WORD = 2**32 - 1


def _widened(values: Values) -> Values:
    return values.astype(f"{values.dtype.kind}{2 * values.itemsize}")


def _saturated(values: Values) -> Values:
    return np.asarray(np.clip(values, -(2**31), 2**31 - 1).astype(np.int32))


def _with_carry(form: Form, term: Callable[..., Values], sources: int) -> Rule:
    """The last source is added to `term` of the others. A subtraction's carry is its borrow."""
    takes, gives = form.stem.endswith("c"), form.has("cc")
    subtracts = form.stem.startswith("sub")

    def total(*given: Values) -> Values | tuple[Values, Values]:
        a, b = unsigned(term(*given[: sources - 1])), unsigned(given[sources - 1])
        carry = given[-1] if takes else np.False_
        if subtracts:
            result, out = a - b - carry, (a < b) | ((a == b) & carry)
        else:
            result = a + b + carry
            out = (result < a) | ((result == a) & carry)
        return (result, out) if gives else result

    results = (form.type, "carry")[: 1 + gives]
    return Rule(total, results, (form.type,) * sources + ("carry",) * takes)


def _sum(form: Form) -> Rule:
    function = np.add if form.stem.startswith("add") else np.subtract
    if form.has("cc") or form.stem.endswith("c"):
        return _with_carry(form, lambda a: a, 2)
    if form.has("sat"):
        return alike(form, lambda a, b: _saturated(function(_widened(a), b)), 2)
    return alike(form, function, 2)


def _high_product(a: Values, b: Values) -> Values:
    if a.itemsize < 8:
        return np.asarray(_widened(a) * b >> 8 * a.itemsize).astype(a.dtype)
    x, y = unsigned(a), unsigned(b)
    middle = (x >> 32) * (y & _LOW_WORD) + ((x & _LOW_WORD) * (y & _LOW_WORD) >> 32)
    other = (x & _LOW_WORD) * (y >> 32) + (middle & _LOW_WORD)
    high = (x >> 32) * (y >> 32) + (middle >> 32) + (other >> 32)
    return np.asarray(high - y * (a < 0) - x * (b < 0)).view(a.dtype)


def _product_of_24_bits(a: Values, b: Values, shift: int) -> Values:
    return np.asarray(_widened(a << 8 >> 8) * (b << 8 >> 8) >> shift).astype(a.dtype)


def _product(form: Form) -> Rule:
    part = form.pick(("lo", "hi", "wide"))
    result = f"{form.type[0]}{2 * form.bits}" if part == "wide" else form.type
    product: Callable[[Values, Values], Values] = np.multiply
    if form.stem.endswith("24"):
        product = partial(_product_of_24_bits, shift=16 * (part == "hi"))
    elif part != "lo":
        product = _high_product if part == "hi" else lambda a, b: _widened(a) * b
    if form.stem.startswith("mul"):
        return Rule(product, (result,), (form.type,) * 2)
    if form.has("cc") or form.stem == "madc":
        return _with_carry(form, product, 3)
    if form.has("sat"):
        return alike(form, lambda a, b, c: _saturated(_widened(product(a, b)) + c), 3)
    return Rule(lambda a, b, c: product(a, b) + c, (result,), (form.type, form.type, result))


def _division(form: Form) -> Rule:
    """It rounds towards zero. By zero, PTX promises nothing, and an H100 sets every bit."""

    def divided(a: Values, b: Values) -> Values:
        remainder = np.fmod(a, b)
        result = remainder if form.stem == "rem" else (a - remainder) // b
        return np.where(b == 0, ~np.zeros_like(result), result)

    return alike(form, divided, 2)


def _extreme(form: Form) -> Rule:
    function = np.maximum if form.stem == "max" else np.minimum
    if form.has("relu"):
        return alike(form, lambda a, b: np.maximum(function(a, b), 0), 2)
    return alike(form, function, 2)


def _pieces(word: Values, type: str, size: int) -> Values:
    kind = "i" if type.startswith("s") else "u"
    return np.ascontiguousarray(word)[..., None].view(f"{kind}{size}").astype(np.int64)


def _dot_product(form: Form) -> Rule:
    first, second = form.types
    size = 1 if form.stem == "dp4a" else 2
    chosen = {"lo": slice(2), "hi": slice(2, 4), "": slice(4)}[form.pick(("lo", "hi"))]

    def dot(a: Values, b: Values, c: Values) -> Values:
        terms = _pieces(a, first, size) * _pieces(b, second, 1)[..., chosen]
        return np.asarray(terms.sum(axis=-1) + c).astype(np.uint32)

    return Rule(dot, ("u32",), ("u32",) * 3)


RULES: dict[str, Maker] = {
    **dict.fromkeys(("add", "sub", "addc", "subc"), _sum),
    **dict.fromkeys(("mul", "mad", "madc", "mul24", "mad24"), _product),
    **dict.fromkeys(("div", "rem"), _division),
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("dp4a", "dp2a"), _dot_product),
    "abs": partial(alike, function=np.abs, sources=1),
    "neg": partial(alike, function=np.negative, sources=1),
    "sad": partial(
        alike, function=lambda a, b, c: np.maximum(a, b) - np.minimum(a, b) + c, sources=3
    ),
}

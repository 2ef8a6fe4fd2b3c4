"""Arithmetic on floating-point numbers. What PTX only approximates is rounded correctly here."""

from collections.abc import Callable
from functools import partial

import numpy as np

from layout_explorer.kernels.front_ends.ptx.arithmetic import floats
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import (
    Form,
    Maker,
    Rule,
    Values,
    alike,
    unsigned,
)

_ONE = np.ones((1, 1))
_NATIVE: dict[str, Callable[..., Values]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "sqrt": np.sqrt,
    "rcp": np.reciprocal,
}
_UNARY: dict[str, Callable[[Values], Values]] = {
    "sqrt": np.sqrt,
    "rcp": np.reciprocal,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "sin": np.sin,
    "cos": np.cos,
    "ex2": np.exp2,
    "lg2": np.log2,
    "tanh": np.tanh,
}


def _wide(stem: str, mode: str) -> Callable[..., Values]:
    """On float64, so that one more rounding gives a shorter format's result."""
    match stem:
        case "add":
            return partial(floats.odd_sum, mode=mode)
        case "sub":
            return lambda a, b: floats.odd_sum(a, -b, mode)
        case "fma":
            return lambda a, b, c: floats.odd_sum(a * b, c, mode)
    return _NATIVE.get(stem) or _UNARY[stem]


def _double(stem: str, mode: str) -> Callable[..., Values]:
    if mode == "rn":
        return floats.double_fma if stem == "fma" else _NATIVE.get(stem) or _UNARY[stem]
    match stem:
        case "add":
            return lambda a, b: floats.exactly("fma", mode, a, _ONE, b)
        case "sub":
            return lambda a, b: floats.exactly("fma", mode, a, _ONE, -b)
        case "rcp":
            return partial(floats.exactly, "div", mode, _ONE)
    return partial(floats.exactly, stem, mode)


def finisher(form: Form, type: str, mode: str) -> Callable[[Values], Values]:
    """From float64 to the bits of `type`, with the form's `.ftz`, `.sat` and their like."""
    format = floats.format_of(type)
    flushes = form.has("ftz") and (form.stem != "cvt" or type == "f32")
    saturates, is_finite, is_relu = map(form.has, ("sat", "satfinite", "relu"))

    def finished(values: Values) -> Values:
        values = floats.rounded(values, format, mode)
        if flushes:
            values = floats.flushed(values, format)
        if is_finite:
            values = np.clip(values, -format.largest, format.largest)
        if is_relu:
            values = np.where(values <= 0, 0, values)
        if saturates:
            values = np.where(values > 0, np.minimum(values, 1), 0)
        return floats.encoded(values, format)

    return finished


def widener(form: Form, type: str) -> Callable[[Values], Values]:
    format = floats.format_of(type)
    if form.has("ftz") and (form.stem != "cvt" or type == "f32"):
        return lambda stored: floats.flushed(floats.decoded(stored, format), format)
    return partial(floats.decoded, format=format)


def _through_doubles(
    form: Form, function: Callable[..., Values], sources: int, mode: str = "rn"
) -> Rule:
    widened, finished = widener(form, form.type), finisher(form, form.type, mode)
    return alike(form, lambda *stored: finished(function(*map(widened, stored))), sources)


def _quick_quotient(a: Values, b: Values) -> Values:
    """PTX promises that the reciprocal of a very large divisor is taken for zero."""
    return np.where(np.abs(b) > 2.0**126, a * np.copysign(0, b), a / b)


def _arithmetic(form: Form, sources: int) -> Rule:
    stem = "fma" if form.stem == "mad" else form.stem
    mode = form.pick(floats.MODES, "rn")
    if form.pick(("approx", "full")) == "approx" and stem == "div":
        return _through_doubles(form, _quick_quotient, sources)
    is_plain = mode == "rn" and not {"ftz", "sat"} & {*form.words}
    if form.type == "f32" and is_plain and stem == "fma":
        return alike(form, floats.single_fma, sources)
    if form.type == "f32" and is_plain and (native := _NATIVE.get(stem)):
        return alike(form, lambda *given: floats.with_plain_nans(native(*given)), sources)
    function = _double(stem, mode) if form.type == "f64" else _wide(stem, mode)
    return _through_doubles(form, function, sources, mode)


def _extreme(form: Form) -> Rule:
    """A number beats a NaN, unless the form says `.NaN`. Of two zeros, +0 is the greater."""
    keeps_nans, by_size, takes_signs = map(form.has, ("NaN", "abs", "xorsign"))
    is_greatest = form.stem == "max"

    def extreme(a: Values, b: Values) -> Values:
        is_negative = np.signbit(a) ^ np.signbit(b)
        if by_size:
            a, b = np.abs(a), np.abs(b)
        is_less = (a < b) | ((a == b) & np.signbit(a))
        result = np.where(np.isnan(a) | ((is_less == is_greatest) & ~np.isnan(b)), b, a)
        if takes_signs:
            result = np.where(is_negative, -np.abs(result), np.abs(result))
        return np.where(np.isnan(a) | np.isnan(b), np.nan, result) if keeps_nans else result

    if form.type == "f32" and len(form.words) == 1:
        return alike(form, lambda a, b: floats.with_plain_nans(extreme(a, b)), 2)
    return _through_doubles(form, extreme, 2)


def _sign(form: Form) -> Rule:
    return _through_doubles(form, np.abs if form.stem == "abs" else np.negative, 1)


def _copy_sign(form: Form) -> Rule:
    sign = 1 << form.bits - 1
    return alike(form, lambda a, b: unsigned(a) & sign | unsigned(b) & sign - 1, 2)


RULES: dict[str, Maker] = {
    **dict.fromkeys(("add", "sub", "mul", "div"), partial(_arithmetic, sources=2)),
    **dict.fromkeys(("fma", "mad"), partial(_arithmetic, sources=3)),
    **dict.fromkeys(_UNARY, partial(_arithmetic, sources=1)),
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("abs", "neg"), _sign),
    "copysign": _copy_sign,
}

"""Rounding to each floating-point format, in each mode, by way of float64.

A sum that float64 cannot hold is first *rounded to odd*: its last bit is set if anything was lost.
Rounding that to a shorter format gives what rounding the exact sum would.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values

MODES = ("rn", "rz", "rm", "rp", "rna")
_TO_WHOLE: dict[str, Callable[[Values], Values]] = {
    "rn": np.rint,
    "rz": np.trunc,
    "rm": np.floor,
    "rp": np.ceil,
    "rna": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
}


class Format(NamedTuple):
    name: str
    mantissa: int
    least_exponent: int
    largest: float
    nan: int


FORMATS = {
    each.name: each
    for each in (
        Format("f64", 52, -1022, float(np.finfo(np.float64).max), 0xFFF8000000000000),
        Format("f32", 23, -126, (2 - 2**-23) * 2.0**127, 0x7FFFFFFF),
        Format("tf32", 10, -126, (2 - 2**-10) * 2.0**127, 0x7FFFE000),
        Format("bf16", 7, -126, (2 - 2**-7) * 2.0**127, 0x7FFF),
        Format("f16", 10, -14, 65504.0, 0x7FFF),
        Format("e5m2", 2, -14, 57344.0, 0x7F),
        Format("e4m3", 3, -6, 448.0, 0x7F),
    )
}


def format_of(type: str) -> Format:
    return FORMATS[type.removesuffix("x2")]


def to_whole(values: Values, mode: str) -> Values:
    return _TO_WHOLE[mode](values)


@cache
def _e4m3() -> Values:
    exponent, mantissa = np.divmod(np.arange(128), 8)
    sizes = np.ldexp(np.where(exponent, 8.0 + mantissa, 2.0 * mantissa), exponent - 10)
    sizes[-1] = np.nan
    return np.concatenate([sizes, -sizes])


def decoded(stored: Values, format: Format) -> Values:
    match format.name:
        case "f16":
            stored = stored.view(np.float16)
        case "bf16":
            stored = (stored.astype(np.uint32) << 16).view(np.float32)
        case "tf32":
            stored = (stored & 0xFFFFE000).view(np.float32)
        case "e5m2":
            stored = (stored.astype(np.uint16) << 8).view(np.float16)
        case "e4m3":
            stored = _e4m3()[stored]
    return stored.astype(np.float64, copy=False)


def encoded(values: Values, format: Format) -> Values:
    """They must have been rounded to it."""
    match format.name:
        case "f64":
            return values
        case "f32":
            return with_plain_nans(values.astype(np.float32))
        case "tf32":
            bits = values.astype(np.float32).view(np.uint32)
        case "bf16":
            bits = (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
        case "f16":
            bits = values.astype(np.float16).view(np.uint16)
        case "e5m2":
            bits = (values.astype(np.float16).view(np.uint16) >> 8).astype(np.uint8)
        case _:
            sizes = np.searchsorted(_e4m3()[:127], np.abs(values))
            bits = (sizes + 128 * np.signbit(values)).astype(np.uint8)
    return np.where(np.isnan(values), bits.dtype.type(format.nan), bits)


def with_plain_nans(values: Values) -> Values:
    """The card gives one NaN, whatever went in."""
    is_nan = np.isnan(values)
    if not is_nan.any():
        return values
    return np.where(is_nan, np.uint32(FORMATS["f32"].nan).view(np.float32), values)


def rounded(values: Values, format: Format, mode: str) -> Values:
    if format.name == "f64":
        return values
    exponent = np.maximum(np.frexp(values)[1] - 1, format.least_exponent) - format.mantissa
    result = np.ldexp(to_whole(np.ldexp(values, -exponent), mode), exponent)
    is_over = (np.abs(result) > format.largest) & np.isfinite(values)
    if not is_over.any():
        return np.asarray(result)
    stays = values > 0 if mode == "rm" else values < 0 if mode == "rp" else mode == "rz"
    return np.where(is_over, np.copysign(np.where(stays, format.largest, np.inf), values), result)


def flushed(values: Values, format: Format) -> Values:
    return np.where(np.abs(values) < 2.0**format.least_exponent, values * 0, values)


def two_sum(a: Values, b: Values) -> tuple[Values, Values]:
    """The sum, and what it lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def odd_sum(a: Values, b: Values, mode: str = "rn") -> Values:
    total, lost = two_sum(a, b)
    must_move = (lost != 0) & np.isfinite(total) & (total.view(np.int64) & 1 == 0)
    total = np.where(must_move, np.nextafter(total, np.copysign(np.inf, lost)), total)
    return np.where(total == 0, -(-a - b), total) if mode == "rm" else total


def single_fma(a: Values, b: Values, c: Values) -> Values:
    """Rounding twice goes wrong only where the first lands halfway between two float32s."""
    product = np.multiply(a, b, dtype=np.float64)
    total = product + c
    if ((total.view(np.int64) << 36 == 0) & (total != total.astype(np.float32))).any():
        total = odd_sum(product, c.astype(np.float64))
    return with_plain_nans(total.astype(np.float32))


def double_fma(a: Values, b: Values, c: Values) -> Values:
    """Boldo and Melquiond's way, where no part can overflow or underflow."""
    a, b, c = np.broadcast_arrays(a, b, c)
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    product = a * b
    lost = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    total, more = two_sum(c, product)
    rest = odd_sum(more, lost)
    result = np.where(rest == 0, total, total + rest)
    is_extreme = np.any([(abs(np.frexp(x)[1]) > 400) | ~np.isfinite(x) for x in (a, b, c)], axis=0)
    if is_extreme.any():
        result[is_extreme] = exactly("fma", "rn", a[is_extreme], b[is_extreme], c[is_extreme])
    return result


def _halves(values: Values) -> tuple[Values, Values]:
    scaled = values * (2**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


def exactly(operation: str, mode: str, *sources: Values) -> Values:
    """For float64, one number at a time. Few kernels round those any way but to the nearest."""

    def one(*numbers: float) -> float:
        return _exactly(operation, mode, *map(np.float64, numbers))

    return np.asarray(np.frompyfunc(one, len(sources), 1)(*sources), np.float64)


def _exactly(operation: str, mode: str, a: np.float64, *others: np.float64) -> float:
    if operation == "sqrt":
        root = float(np.sqrt(a))
        return _nudged(root, Fraction(a) - Fraction(root) ** 2, mode) if 0 < a < np.inf else root
    b, *addend = others
    if operation == "div":
        is_special = not (np.isfinite([a, b]).all() and a and b)
        return float(a / b) if is_special else _nearest(Fraction(a) / Fraction(b), mode)
    c = addend[0] if addend else np.copysign(0.0, a * b)
    if not np.isfinite([a, b, c]).all():
        return float(c if np.isfinite([a, b]).all() else a * b + c)
    if exact := Fraction(a) * Fraction(b) + Fraction(c):
        return _nearest(exact, mode)
    return float(-(-(a * b) - c) if mode == "rm" else a * b + c)


def _nearest(exact: Fraction, mode: str) -> float:
    largest = FORMATS["f64"].largest
    if abs(exact) >= 2**1024 - 2**970:
        sign = 1 if exact > 0 else -1
        return sign * (math.inf if mode in ("rn", "rp" if sign > 0 else "rm") else largest)
    return _nudged(float(exact), exact - Fraction(float(exact)), mode)


def _nudged(nearest: float, lost: Fraction, mode: str) -> float:
    goal = {"rz": math.copysign(0, nearest), "rm": -math.inf, "rp": math.inf}.get(mode, nearest)
    is_past = lost and goal != nearest and (goal > nearest) == (lost > 0)
    return math.nextafter(nearest, goal) if is_past else nearest

"""`cvt`, between any two types."""

from collections.abc import Callable

import numpy as np

from layout_explorer.kernels.front_ends.ptx.arithmetic import floats
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import (
    DTYPES,
    Form,
    NotModelledError,
    Rule,
    Values,
)
from layout_explorer.kernels.front_ends.ptx.arithmetic.reals import finisher, widener

_TO_WHOLE = ("rni", "rzi", "rmi", "rpi")
Convert = Callable[[Values], Values]


def conversion(form: Form) -> Rule:
    if form.has("pack"):
        return _packed_integers(form)
    target, source = form.types
    if source.endswith("x2"):
        return Rule(_pair_to_pair(form, target, source), (target,), (source,))
    convert = _converter(form, target.removesuffix("x2"), source)
    if target.endswith("x2"):  # the first source becomes the upper half
        return Rule(lambda a, b: _joined(convert(b), convert(a)), (target,), (source, source))
    return Rule(convert, (target,), (source,))


def _joined(low: Values, high: Values) -> Values:
    return np.asarray(high.astype(f"u{2 * high.itemsize}") << 8 * high.itemsize | low)


def _pair_to_pair(form: Form, target: str, source: str) -> Convert:
    convert = _converter(form, target.removesuffix("x2"), source.removesuffix("x2"))
    half = DTYPES[source.removesuffix("x2")]
    return lambda a: _joined(
        convert(a.astype(half)), convert((a >> 8 * half.itemsize).astype(half))
    )


def _converter(form: Form, target: str, source: str) -> Convert:
    is_real = [name in floats.FORMATS for name in (source, target)]
    if not any(is_real):
        return _between_integers(DTYPES[target], DTYPES[source], form.has("sat"))
    mode = form.pick(floats.MODES, "rn")
    whole = form.pick(_TO_WHOLE).removesuffix("i")
    if not is_real[0]:
        finished = finisher(form, target, mode)
        return lambda a: finished(_from_integers(a, target, mode))
    widened = widener(form, source)
    if not is_real[1]:
        form.has("sat")  # it always does
        return lambda a: _to_integers(floats.to_whole(widened(a), whole), DTYPES[target], source)
    finished = finisher(form, target, mode)
    if whole:
        return lambda a: finished(floats.to_whole(widened(a), whole))
    return lambda a: finished(widened(a))


def _between_integers(target: np.dtype, source: np.dtype, saturates: bool) -> Convert:
    if not saturates:
        return lambda a: a.astype(target)
    least = max(np.iinfo(target).min, np.iinfo(source).min)
    most = min(np.iinfo(target).max, np.iinfo(source).max)
    return lambda a: np.clip(a, least, most).astype(target)


def _from_integers(values: Values, target: str, mode: str) -> Values:
    if values.itemsize < 8 or (target, mode) == ("f64", "rn"):
        return values.astype(np.float64)
    high, low = (values >> 32).astype(np.float64) * 2**32, (values & 2**32 - 1).astype(np.float64)
    if target == "f64":
        return floats.exactly("fma", mode, high, np.ones((1, 1)), low)
    return floats.odd_sum(high, low)


def _to_integers(values: Values, target: np.dtype, source: str) -> Values:
    """A NaN becomes 0, or the top bit alone if either side has 64 bits."""
    limits = np.iinfo(target)
    is_over, is_nan = values >= float(limits.max), np.isnan(values)
    whole = np.where(is_over | is_nan, 0, np.maximum(values, limits.min)).astype(target)
    top = np.array(1 << limits.bits - 1, f"u{target.itemsize}").view(target)
    whole = np.where(is_nan & (source == "f64" or limits.bits == 64), top, whole)
    return np.where(is_over, target.type(limits.max), whole)


def _packed_integers(form: Form) -> Rule:
    names = [f"{kind}{bits}" for kind in "su" for bits in (2, 4, 8, 16)]
    target = form.pick(names)
    if not (target and form.has("sat")):
        raise NotModelledError
    bits = int(target[1:])
    least = -(2 ** (bits - 1)) if target[0] == "s" else 0

    def packed(a: Values, b: Values, *rest: Values) -> Values:
        high, low = (np.clip(x, least, least + 2**bits - 1) & 2**bits - 1 for x in (a, b))
        pair: Values = (high << bits | low).view(np.uint32)
        return pair | rest[0] << 2 * bits if rest else pair

    return Rule(packed, ("u32",), ("s32", "s32", "b32")[: 2 if bits == 16 else 3])

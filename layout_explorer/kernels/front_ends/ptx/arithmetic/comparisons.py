"""Comparisons, and choices between two values."""

from collections.abc import Callable

import numpy as np

from layout_explorer.kernels.front_ends.ptx.arithmetic import floats
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import (
    DTYPES,
    Form,
    Maker,
    Rule,
    Values,
    by_halves,
)
from layout_explorer.kernels.front_ends.ptx.arithmetic.reals import widener

Test = Callable[[Values, Values], Values]
_OF_INTEGERS: dict[str, Test] = {
    **{"eq": np.equal, "ne": np.not_equal},
    **dict.fromkeys(("lt", "lo"), np.less),
    **dict.fromkeys(("le", "ls"), np.less_equal),
    **dict.fromkeys(("gt", "hi"), np.greater),
    **dict.fromkeys(("ge", "hs"), np.greater_equal),
}
# One that ends in `u` also holds if a side is NaN.
_OF_REALS: dict[str, Test] = _OF_INTEGERS | {
    "ne": lambda a, b: (a < b) | (a > b),
    "equ": lambda a, b: ~((a < b) | (a > b)),
    "neu": np.not_equal,
    "ltu": lambda a, b: ~(a >= b),
    "leu": lambda a, b: ~(a > b),
    "gtu": lambda a, b: ~(a <= b),
    "geu": lambda a, b: ~(a < b),
    "num": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
    "nan": lambda a, b: np.isnan(a) | np.isnan(b),
}
_JOINS = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}


def _test_of(form: Form) -> Test:
    test = (_OF_REALS if form.is_real else _OF_INTEGERS)[form.pick(_OF_REALS)]
    if not form.is_real or (form.type in ("f32", "f64") and not form.has("ftz")):
        return test
    widened = widener(form, form.type)
    return lambda a, b: test(widened(a), widened(b))


def _sources(form: Form, join: str) -> tuple[str, ...]:
    return (form.type, form.type, "pred")[: 3 if join else 2]


def _set_predicate(form: Form) -> Rule:
    """A second result is the opposite; or of a pair of halves, that of the upper ones."""
    test, join = _test_of(form), form.pick(_JOINS)
    results = form.operands - len(_sources(form, join))
    if results == 1 and not join:
        return Rule(test, ("pred",), _sources(form, join))

    def tested(a: Values, b: Values, *other: Values) -> Values | tuple[Values, ...]:
        if form.type.endswith("x2"):
            truths = [test((a >> n).astype(np.uint16), (b >> n).astype(np.uint16)) for n in (0, 16)]
        else:
            truths = [test(a, b), ~test(a, b)]
        truths = [_JOINS[join](truth, *other) for truth in truths] if join else truths
        return truths[0] if results == 1 else tuple(truths)

    return Rule(tested, ("pred",) * results, _sources(form, join))


def _set(form: Form) -> Rule:
    result = form.types[0]
    test, join = _test_of(form), form.pick(_JOINS)
    is_pair = form.type.endswith("x2")
    if "f" in result:
        true = floats.encoded(np.ones((1, 1)), floats.format_of(result))
    else:
        true = ~np.zeros((1, 1), np.uint16 if is_pair else DTYPES[result])

    def tested(a: Values, b: Values, *other: Values) -> Values:
        def chosen(x: Values, y: Values) -> Values:
            flags = [each[..., None] if is_pair else each for each in other]
            return np.where(_JOINS[join](test(x, y), *flags) if join else test(x, y), true, 0)

        return by_halves(chosen, np.uint16)(a, b) if is_pair else chosen(a, b)

    return Rule(tested, (result,), _sources(form, join))


def _by_sign(form: Form) -> Rule:
    result = form.types[0]
    widened = widener(form, "f32") if form.is_real else np.asarray
    sources = (result, result, form.type)
    return Rule(lambda a, b, c: np.where(widened(c) >= 0, a, b), (result,), sources)


def _classified(form: Form) -> Rule:
    tiny = np.finfo(DTYPES[form.type]).tiny
    tests: dict[str, Callable[[Values], Values]] = {
        "finite": np.isfinite,
        "infinite": np.isinf,
        "number": lambda a: ~np.isnan(a),
        "notanumber": np.isnan,
        "normal": lambda a: np.isfinite(a) & ((abs(a) >= tiny) | (a == 0)),
        "subnormal": lambda a: (abs(a) < tiny) & (a != 0),
    }
    return Rule(tests[form.pick(tests)], ("pred",), (form.type,))


def selected(a: Values, b: Values, condition: Values) -> Values:
    return np.where(condition, a, b)


RULES: dict[str, Maker] = {
    "setp": _set_predicate,
    "set": _set,
    "selp": lambda form: Rule(selected, (form.type,), (form.type, form.type, "pred")),
    "slct": _by_sign,
    "testp": _classified,
}

"""Logic, shifts, fields of bits and permutations of bytes."""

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

_NO_BIT = np.uint32(0xFFFFFFFF)
_REVERSED = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)
# For each value of the selector's two low bits: the selector that the plain form would need.
_PERMUTATIONS = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


def _shifted(function: np.ufunc, values: Values, distance: Values) -> Values:
    """numpy shifts every bit out from the width on, as PTX does."""
    return np.asarray(function(values, np.minimum(distance, 64).astype(values.dtype)))


_left, _right = partial(_shifted, np.left_shift), partial(_shifted, np.right_shift)


def _shift(form: Form) -> Rule:
    return Rule(_left if form.stem == "shl" else _right, (form.type,), (form.type, "u32"))


def _funnel(form: Form) -> Rule:
    goes_left, clamps = form.pick("lr") == "l", form.pick(("clamp", "wrap")) == "clamp"

    def shifted(low: Values, high: Values, distance: Values) -> Values:
        distance = np.minimum(distance, 32) if clamps else distance & 31
        both = high.astype(np.uint64) << 32 | low
        return np.asarray(both >> (32 - distance if goes_left else distance)).astype(np.uint32)

    return alike(form, shifted, 3)


def _by_truth_table(a: Values, b: Values, c: Values, table: Values) -> Values:
    result = np.zeros((1, 1), np.uint32)
    for row in range(8):
        if table.flat[0] >> row & 1:
            result = result | (a if row & 4 else ~a) & (b if row & 2 else ~b) & (
                c if row & 1 else ~c
            )
    return result


def _length(values: Values) -> Values:
    """The place of the highest bit that is set, counted from 1."""
    for distance in (1, 2, 4, 8, 16, 32):
        values = values | values >> distance
    return np.asarray(np.bitwise_count(values).astype(np.uint32))


def _count(form: Form) -> Rule:
    def counted(a: Values) -> Values:
        return form.bits - _length(a) if form.stem == "clz" else np.bitwise_count(a).astype("u4")

    return Rule(counted, ("u32",), (form.type,))


def _find(form: Form) -> Rule:
    from_the_top = form.has("shiftamt")

    def found(a: Values) -> Values:
        length = _length(unsigned(np.where(a < 0, ~a, a)))
        return np.where(length == 0, _NO_BIT, form.bits - length if from_the_top else length - 1)

    return Rule(found, ("u32",), (form.type,))


def _reversed(a: Values) -> Values:
    return np.asarray(_REVERSED[np.ascontiguousarray(a).view(np.uint8)].view(a.dtype).byteswap())


def _ones(like: Values, length: Values) -> Values:
    return ~_left(~np.zeros_like(like[:1, :1]), length)


def _as_read(a: Values, *numbers: Values) -> list[Values]:
    """PTX takes only a low byte of each. For a field of 64 bits, an H100 takes them whole."""
    return [np.minimum(each, 255) if a.itemsize == 8 else each & 255 for each in numbers]


def _extracted(a: Values, place: Values, length: Values) -> Values:
    place, length = _as_read(a, place, length)
    field = _right(a, place)
    if a.dtype.kind == "u":
        return field & _ones(a, length)
    spare = 8 * a.itemsize - np.minimum(length, 8 * a.itemsize)
    return _right(_left(field, spare), spare)


def _inserted(a: Values, b: Values, place: Values, length: Values) -> Values:
    place, length = _as_read(a, place, length)
    field = _left(_ones(a, length), place)
    return np.asarray(b & ~field | _left(a, place) & field)


def _limit(form: Form) -> int:
    """A mask for a count of bits, which is a shift's whole range unless it wraps."""
    return 31 if form.pick(("clamp", "wrap")) == "wrap" else 0xFFFFFFFF


def _mask(form: Form) -> Rule:
    limit = _limit(form)
    return alike(form, lambda place, length: _left(_ones(place, length & limit), place & limit), 2)


def _extension(form: Form) -> Rule:
    limit = _limit(form)

    def extended(a: Values, length: Values) -> Values:
        return _extracted(a, np.zeros_like(length), np.minimum(length & limit, 32))

    return Rule(extended, (form.type,), (form.type, "u32"))


def _permutation(form: Form) -> Rule:
    mode = form.pick(_PERMUTATIONS)

    def permuted(a: Values, b: Values, selector: Values) -> Values:
        if mode:
            selector = np.array(_PERMUTATIONS[mode], np.uint32)[selector & 3]
        both = b.astype(np.uint64) << 32 | a
        result = np.zeros((1, 1), np.uint32)
        for place in range(4):
            choice = selector >> 4 * place
            byte = (both >> 8 * (choice & 7)).astype(np.uint32) & 255
            if (choice & 8).any():  # its sign fills the byte
                byte = np.where(choice & 8, (byte >> 7) * 255, byte)
            result = result | byte << 8 * place
        return result

    return alike(form, permuted, 3)


def _nth_set_bit(mask: Values, base: Values, offset: Values) -> Values:
    mask, base, offset = (x[..., None].astype(np.int64) for x in (mask, base, offset))
    places = base + np.sign(offset) * np.arange(32)
    is_set = (places >= 0) & (mask >> np.maximum(places, 0) & 1 == 1)
    is_found = is_set & (np.cumsum(is_set, axis=-1) == np.maximum(abs(offset), 1))
    return np.asarray(np.where(is_found, places, -1).max(axis=-1).astype(np.uint32))


RULES: dict[str, Maker] = {
    "and": partial(alike, function=np.bitwise_and, sources=2),
    "or": partial(alike, function=np.bitwise_or, sources=2),
    "xor": partial(alike, function=np.bitwise_xor, sources=2),
    "not": partial(alike, function=np.invert, sources=1),
    "cnot": partial(alike, function=lambda a: (a == 0).astype(a.dtype), sources=1),
    "lop3": partial(alike, function=_by_truth_table, sources=4),
    "brev": partial(alike, function=_reversed, sources=1),
    **dict.fromkeys(("shl", "shr"), _shift),
    **dict.fromkeys(("popc", "clz"), _count),
    "shf": _funnel,
    "bfind": _find,
    "bfe": lambda form: Rule(_extracted, (form.type,), (form.type, "u32", "u32")),
    "bfi": lambda form: Rule(_inserted, (form.type,), (form.type, form.type, "u32", "u32")),
    "bmsk": _mask,
    "szext": _extension,
    "prmt": _permutation,
    "fns": lambda form: Rule(_nth_set_bit, (form.type,), ("u32", "u32", "s32")),
}

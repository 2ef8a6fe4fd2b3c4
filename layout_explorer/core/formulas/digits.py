"""Find the structure in a table of numbers: mixed-radix digits, or XOR-linear bits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from layout_explorer.core.arrays import Ints


class Digit(NamedTuple):
    """The term `x // divisor % radix * stride`."""

    divisor: int
    radix: int
    stride: int


def digits_of(values: Ints) -> list[Digit] | None:
    """The fewest digits of x whose terms sum to `values[x] - values[0]`. The top may be ragged.

    >>> digits_of(np.array([0, 1, 8, 9, 2, 3, 10, 11]))[1]
    Digit(divisor=2, radix=2, stride=8)
    """
    rest = values.astype(np.int64) - int(values[0])
    digits = []
    divisor = 1
    while len(rest) > 1:
        position = np.arange(len(rest))
        departs = rest != position * rest[1]
        radix = int(np.argmax(departs)) if departs.any() else len(rest)
        if not np.array_equal(rest, rest[position - position % radix] + position % radix * rest[1]):
            return None
        digits.append(Digit(divisor, radix, int(rest[1])))
        divisor = divisor * radix
        rest = rest[::radix]
    return digits


def axis_line(table: Ints, axis: int) -> Ints:
    """The values along one axis, with every other coordinate 0."""
    return table[tuple(slice(None) if other == axis else 0 for other in range(table.ndim))]


def digits_by_axis(table: Ints) -> list[list[Digit]] | None:
    """The digits of each coordinate, if the table is its first value plus their terms."""
    found = []
    origin = int(table.flat[0])
    total = np.array(origin)
    for axis in range(table.ndim):
        line = axis_line(table, axis)
        if (digits := digits_of(line)) is None:
            return None
        found.append(digits)
        total = np.add.outer(total, line - origin)
    return found if np.array_equal(total, table) else None


def is_power_of_two(number: int) -> bool:
    return number > 0 and number & (number - 1) == 0


def xor_span(bases: Sequence[int]) -> Ints:
    """For each x, the XOR of the bases of its set bits."""
    values = np.zeros(1, np.int64)
    for basis in bases:
        values = np.concatenate([values, values ^ basis])
    return values


def xor_bases(values: Ints) -> list[int]:
    """The values at 1, 2, 4, ...: the only bases that could span them."""
    return [int(values[1 << bit]) for bit in range((len(values) - 1).bit_length())]

"""Recover a short formula from a table of numbers."""

import math
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.digits import (
    Digit,
    axis_line,
    digits_by_axis,
    digits_of,
    xor_bases,
)
from layout_explorer.core.formulas.formula import Formula
from layout_explorer.core.formulas.tabulate import grid_of


def recover_formula(table: Ints, variables: Sequence[str]) -> Formula | None:
    """A formula that gives `table`, checked at every point; None if no pattern fits.

    >>> recover_formula(np.array([[0, 0, 1, 1], [4, 4, 5, 5]]), "ij")
    i * 4 + j // 2
    """
    grid = grid_of(dict(zip(variables, table.shape, strict=True)))
    for text in _candidates(table, variables):
        formula = Formula.parse(text, variables)
        with suppress(LayoutError):  # a wrong guess may overflow
            if (formula(grid) == table).all():
                return formula
    return None


def _candidates(table: Ints, variables: Sequence[str]) -> Iterator[str]:
    origin = int(table.flat[0])
    if (by_axis := digits_by_axis(table)) is not None:
        yield sum_of_digits(list(zip(variables, table.shape, by_axis, strict=True)), origin)
        return
    for step in (1, -1):  # digits of the row-major number, then of the column-major one
        if table.ndim > 1 and (digits := digits_of(table.ravel("C" if step == 1 else "F"))):
            number = fused(variables[::step], table.shape[::step])
            yield sum_of_digits([(f"({number})", table.size, digits)], origin)
    if table.min() >= 0:
        yield _xor_of_bits(table, variables)
        modulus = int(table.max()) + 1  # a skew, such as (i + j) % 8
        steps = [
            (name, size, [Digit(1, size, (int(axis_line(table, axis)[1]) - origin) % modulus)])
            for axis, (name, size) in enumerate(zip(variables, table.shape, strict=True))
            if size > 1
        ]
        yield f"({sum_of_digits(steps, origin)}) % {modulus}"


def fused(variables: Sequence[str], shape: Sequence[int]) -> str:
    """The text of the row-major element number."""
    terms = [
        (name, size, [Digit(1, size, math.prod(shape[axis + 1 :]))] if size > 1 else [])
        for axis, (name, size) in enumerate(zip(variables, shape, strict=True))
    ]
    return sum_of_digits(terms)


def sum_of_digits(axes: Sequence[tuple[str, int, Sequence[Digit]]], origin: int = 0) -> str:
    """Terms by falling stride, as compilers print them. Each axis is (name, size, digits)."""
    terms = [
        (digit.stride, digit_text(name, size, digit._replace(stride=abs(digit.stride))))
        for name, size, digits in axes
        for digit in digits
        if digit.stride
    ]
    terms.sort(key=lambda term: (term[0] < 0, -abs(term[0])))
    added = [text for stride, text in terms if stride > 0] + ([str(origin)] if origin else [])
    return " - ".join([" + ".join(added) or "0", *(text for stride, text in terms if stride < 0)])


def digit_text(name: str, size: int, digit: Digit) -> str:
    text = name
    if digit.divisor > 1:
        text += f" // {digit.divisor}"
    if digit.divisor * digit.radix < size:
        text += f" % {digit.radix}"
    return text if digit.stride == 1 else f"{text} * {digit.stride}"


def _xor_of_bits(table: Ints, variables: Sequence[str]) -> str:
    """Runs of bits moved by a common shift. Runs that do not overlap are added, for legibility."""
    origin = int(table.flat[0])
    layers: list[tuple[int, list[tuple[str, int, list[Digit]]]]] = []
    for name, size, digit in sorted(_bit_runs(table, variables), key=lambda run: -run[2].radix):
        mask = _mask(digit)
        place = next((n for n, (used, _) in enumerate(layers) if not used & mask), len(layers))
        used, runs = layers[place] if place < len(layers) else (0, [])
        layers[place : place + 1] = [(used | mask, [*runs, (name, size, [digit])])]
    if not 0 < len(layers) <= 16 or sum(len(runs) for _, runs in layers) > 64:
        return "0"
    mixed = reduce(operator.or_, (used for used, _ in layers[1:]), origin)
    apart = [run for run in layers[0][1] if not _mask(run[2][0]) & mixed]
    xored = [[run for run in layers[0][1] if run not in apart], *(runs for _, runs in layers[1:])]
    parts = [f"({sum_of_digits(runs)})" for runs in xored if runs] + [str(origin)] * bool(origin)
    return " + ".join([sum_of_digits(apart)] * bool(apart) + [f"({' ^ '.join(parts) or 0})"])


def _mask(digit: Digit) -> int:
    return (digit.radix - 1) * digit.stride


def _bit_runs(table: Ints, variables: Sequence[str]) -> Iterator[tuple[str, int, Digit]]:
    for axis, name in enumerate(variables):
        sources_by_shift = defaultdict(set)
        for source, basis in enumerate(xor_bases(axis_line(table, axis) ^ table.flat[0])):
            for target in np.flatnonzero(basis >> np.arange(32) & 1).tolist():
                sources_by_shift[target - source].add(source)
        for shift, sources in sources_by_shift.items():
            for low in sorted(source for source in sources if source - 1 not in sources):
                length = next(n for n in range(1, 33) if low + n not in sources)
                yield name, table.shape[axis], Digit(1 << low, 1 << length, 1 << (low + shift))

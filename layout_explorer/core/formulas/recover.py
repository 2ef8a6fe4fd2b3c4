"""Recover a short formula from a table of numbers."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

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

_RESULT_BITS = 32
# Past these, a formula says less than the table does.
_MOST_XORS = 16
_MOST_RUNS = 64


class Term(NamedTuple):
    """One digit of a variable that runs from 0 to `size`."""

    variable: str
    size: int
    digit: Digit

    @property
    def text(self) -> str:
        """Without its sign, and without any step that would change nothing."""
        divisor, radix, stride = self.digit
        text = self.variable
        if divisor > 1:
            text += f" // {divisor}"
        if divisor * radix < self.size:
            text += f" % {radix}"
        if abs(stride) != 1:
            text += f" * {abs(stride)}"
        return text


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
    """Guesses, the most legible first."""
    origin = int(table.flat[0])
    by_axis = digits_by_axis(table)
    if by_axis is not None:
        axes = zip(variables, table.shape, by_axis, strict=True)
        terms = [Term(name, size, digit) for name, size, digits in axes for digit in digits]
        yield sum_of_terms(terms, origin)
        return
    if table.ndim > 1:
        yield from _digits_of_the_number(table, variables)
        yield from _digits_of_the_number(table.T, variables[::-1])
    if table.min() >= 0:
        yield _xor_of_bits(table, variables)
        yield _skew(table, variables)


def _digits_of_the_number(table: Ints, variables: Sequence[str]) -> Iterator[str]:
    """Digits of the row-major element number, as in `(i * 6 + j) % 4`."""
    if digits := digits_of(table.ravel()):
        number = f"({fused(variables, table.shape)})"
        terms = [Term(number, table.size, digit) for digit in digits]
        yield sum_of_terms(terms, int(table.flat[0]))


def _skew(table: Ints, variables: Sequence[str]) -> str:
    """One step for each coordinate, wrapped round, as in `(i + j) % 8`."""
    origin = int(table.flat[0])
    modulus = int(table.max()) + 1
    terms = []
    for axis, (name, size) in enumerate(zip(variables, table.shape, strict=True)):
        if size > 1:
            step = (int(axis_line(table, axis)[1]) - origin) % modulus
            terms.append(Term(name, size, Digit(1, size, step)))
    return f"({sum_of_terms(terms, origin)}) % {modulus}"


def fused(variables: Sequence[str], shape: Sequence[int]) -> str:
    """The text of the row-major element number.

    >>> fused("ijk", (2, 3, 4))
    'i * 12 + j * 4 + k'
    """
    terms = []
    for axis, (name, size) in enumerate(zip(variables, shape, strict=True)):
        if size > 1:
            stride = math.prod(shape[axis + 1 :])
            terms.append(Term(name, size, Digit(1, size, stride)))
    return sum_of_terms(terms)


def sum_of_terms(terms: Sequence[Term], origin: int = 0) -> str:
    """By falling stride, as compilers print them, and with whatever is subtracted last.

    >>> sum_of_terms([Term("j", 8, Digit(2, 4, -1)), Term("i", 16, Digit(1, 8, 4))], origin=3)
    'i % 8 * 4 + 3 - j // 2'
    """
    ordered = sorted(terms, key=lambda term: -abs(term.digit.stride))
    added = [term.text for term in ordered if term.digit.stride > 0]
    subtracted = [term.text for term in ordered if term.digit.stride < 0]
    if origin:
        added.append(str(origin))
    total = " + ".join(added) or "0"
    return " - ".join([total, *subtracted])


def _xor_of_bits(table: Ints, variables: Sequence[str]) -> str:
    """A swizzle: runs of bits, each moved by one shift, and XORed together.

    Runs that meet no other are added instead, which is easier to read. In this 4x4 table, i goes
    to bits 2 and 3, which nothing else touches, and also to bits 0 and 1, where it meets j:

    >>> i, j = np.indices((4, 4))
    >>> _xor_of_bits(i * 4 + (i ^ j), "ij")
    'i * 4 + ((i) ^ (j))'
    """
    runs = list(_bit_runs(table, variables))
    layers = _in_layers(runs)
    if not layers or len(layers) > _MOST_XORS or len(runs) > _MOST_RUNS:
        return "0"
    origin = int(table.flat[0])
    first, *others = layers
    contested = origin
    for layer in others:
        contested |= _bits_set_by(layer)
    apart = [run for run in first if not _bits_set_by([run]) & contested]
    meeting = [run for run in first if run not in apart]
    operands = [f"({sum_of_terms(layer)})" for layer in (meeting, *others) if layer]
    if origin:
        operands.append(str(origin))
    xored = f"({' ^ '.join(operands) or 0})"
    return f"{sum_of_terms(apart)} + {xored}" if apart else xored


def _in_layers(runs: Sequence[Term]) -> list[list[Term]]:
    """Longest first, each run joins the first layer in which its bits are still free."""
    layers: list[list[Term]] = []
    for run in sorted(runs, key=lambda run: -run.digit.radix):
        for layer in layers:
            if not _bits_set_by(layer) & _bits_set_by([run]):
                layer.append(run)
                break
        else:
            layers.append([run])
    return layers


def _bits_set_by(runs: Sequence[Term]) -> int:
    """A mask of the result's bits. `i % 4 * 8` can set bits 3 and 4, so it gives 24."""
    mask = 0
    for run in runs:
        mask |= (run.digit.radix - 1) * run.digit.stride
    return mask


def _bit_runs(table: Ints, variables: Sequence[str]) -> Iterator[Term]:
    """Neighbouring bits of one coordinate that all move by the same shift."""
    for axis, name in enumerate(variables):
        bases = xor_bases(axis_line(table, axis) ^ table.flat[0])
        for shift, sources in _sources_by_shift(bases).items():
            for low in sorted(sources):
                if low - 1 in sources:
                    continue
                length = 1
                while low + length in sources:
                    length += 1
                digit = Digit(divisor=2**low, radix=2**length, stride=2 ** (low + shift))
                yield Term(name, table.shape[axis], digit)


def _sources_by_shift(bases: Sequence[int]) -> dict[int, set[int]]:
    """For each distance that a bit moves, the bits of the coordinate that move by it.

    >>> _sources_by_shift([0b0101, 0b1010])
    {0: {0, 1}, 2: {0, 1}}
    """
    sources = defaultdict(set)
    for source, basis in enumerate(bases):
        for target in range(_RESULT_BITS):
            if basis >> target & 1:
                sources[target - source].add(source)
    return dict(sources)

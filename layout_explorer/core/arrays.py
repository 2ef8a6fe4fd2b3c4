"""Array types, and the few array idioms that several modules need."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np

# Spelt without numpy.typing, whose import is a noticeable part of ours.
Ints = np.ndarray[Any, np.dtype[np.integer[Any]]]
Flags = np.ndarray[Any, np.dtype[np.bool_]]
Array = TypeVar("Array", bound=np.ndarray[Any, Any])


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def coordinates_of(element: int | np.integer[Any], shape: Sequence[int]) -> tuple[int, ...]:
    """Row-major coordinates. A number past the tile overflows into the first coordinate."""
    rest = int(element)
    reversed_tail = []
    for size in reversed(shape[1:]):
        rest, digit = divmod(rest, size)
        reversed_tail.append(digit)
    return (rest, *reversed(reversed_tail))


def unravelled(numbers: Ints, shape: Sequence[int], order: Literal["C", "F"] = "C") -> list[Ints]:
    """`np.unravel_index`. In numpy 2.4, that errs past 8,192 numbers if their last axis is 1."""
    flat = np.unravel_index(numbers.ravel(), shape, order)
    return [axis.reshape(numbers.shape) for axis in flat]


def run_starts(*columns: Ints) -> Flags:
    """True at each row that differs from the row before it."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def rank_within_group(keys: Ints) -> Ints:
    """For each item, how many earlier items have the same key."""
    order = np.argsort(keys, kind="stable")
    position = np.arange(len(keys))
    ranks = np.empty(len(keys), np.int64)
    ranks[order] = position - np.maximum.accumulate(np.where(run_starts(keys[order]), position, 0))
    return ranks

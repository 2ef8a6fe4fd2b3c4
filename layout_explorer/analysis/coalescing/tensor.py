"""A tile of a tensor in global memory, from the tensor's strides."""

import math
from collections.abc import Sequence

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.limits import MAX_ID
from layout_explorer.core.wording import count, times
from layout_explorer.notations.assignments import numbers


def strided_tile(shape: Sequence[int], typed: str) -> MemoryLayout:
    """`typed` has a stride for each dimension, in elements. If it is empty, rows are dense."""
    strides: Sequence[int] = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    if typed.strip():
        given = numbers(typed.strip(), "Each stride", "strides")
        strides = given if isinstance(given, tuple) else (given,)
    if len(strides) != len(shape):
        raise LayoutError(
            f"A {times(shape)} tile needs {count(len(shape), 'stride')}, in elements, but there "
            f"{'is 1' if len(strides) == 1 else f'are {len(strides)}'}. Rows of 1024 are 1024, 1.",
            argument="strides",
        )
    reach = sum(abs(stride) * (size - 1) for stride, size in zip(strides, shape, strict=True))
    if max(reach, *map(abs, strides)) > MAX_ID:
        message = f"These strides reach over {MAX_ID:,} elements, the limit."
        raise LayoutError(message, argument="strides")
    terms = map(np.multiply, np.indices(shape, sparse=True), strides)
    return MemoryLayout.from_offsets(sum(terms))

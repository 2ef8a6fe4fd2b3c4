"""A CuTe layout: its shape and strides, and what may stand before them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from layout_explorer.core.arguments import checked_shape, whole_number
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.swizzle import Swizzle

ROW_MAJOR = {"LayoutRight": True, "GenRowMajor": True, "LayoutLeft": False, "GenColMajor": False}
Nest = int | tuple["Nest", ...]


class Strided(NamedTuple):
    """`shape:stride`. Within a mode, the first entry varies fastest."""

    shape: Nest
    stride: Nest

    @property
    def sizes(self) -> tuple[int, ...]:
        """One for each top-level mode."""
        modes = self.shape if isinstance(self.shape, tuple) else (self.shape,)
        return tuple(math.prod(leaves(mode)) for mode in modes)

    def values(self) -> Ints:
        """By top-level coordinates."""
        flat = np.zeros(1, np.int64)
        for size, stride in zip(leaves(self.shape), leaves(self.stride), strict=True):
            if size > 1:
                flat = np.add.outer(np.arange(size, dtype=np.int64) * stride, flat).ravel()
        return flat.reshape(self.sizes, order="F")


class Printed(NamedTuple):
    """`swizzle o offset o layout`. A swizzle that a pointer carries acts on bytes."""

    layout: Strided
    swizzle: Swizzle | None = None
    offset: int = 0
    element_bits: int | None = None
    on_pointer: bool = False
    address_bits: int = 0  # the pointer's address, in bits since it may point into a byte
    space: str = ""  # as CuTe spells it: gmem, smem or tmem
    from_dsl: bool = False  # whose swizzles have no mark of their unit


def leaves(nest: Nest) -> Iterator[int]:
    if isinstance(nest, int):
        yield nest
    else:
        for item in nest:
            yield from leaves(item)


def _congruent(a: Nest, b: Nest) -> bool:
    if isinstance(a, int) or isinstance(b, int):
        return isinstance(a, int) and isinstance(b, int)
    return len(a) == len(b) and all(map(_congruent, a, b))


def strided(shape: Nest, stride: Nest) -> Strided:
    """The layout, once its nesting and its size are checked."""
    if not _congruent(shape, stride):
        raise LayoutError(
            f"The shape {shape} and the stride {stride} are nested differently. "
            "Give each size one stride, in the same brackets."
        )
    for size in leaves(shape):
        whole_number(size, "A CuTe size")
    layout = Strided(shape, stride)
    checked_shape(layout.sizes)
    return layout


def ordered(shape: Nest, order: Nest) -> Strided:
    """The compact layout in which the mode with the lowest `order` varies fastest.

    >>> ordered((4, 2, 5), (2, 0, 1)).stride
    (10, 1, 2)
    """
    sizes = list(leaves(strided(shape, shape).shape))
    ranks = list(_rank_of_each_leaf(shape, order))
    if len(set(leaves(order))) != len(list(leaves(order))):
        raise LayoutError(f"The order {order} gives two modes the same place.")
    strides = [0] * len(sizes)
    step = 1
    for leaf in sorted(range(len(sizes)), key=ranks.__getitem__):
        strides[leaf] = step if sizes[leaf] > 1 else 0  # as in CuTe, where it shows past the edge
        step *= sizes[leaf]
    return strided(shape, shaped_like(shape, iter(strides)))


def _rank_of_each_leaf(shape: Nest, order: Nest) -> Iterator[int]:
    if isinstance(order, int):
        yield from (order for _ in leaves(shape))
    elif isinstance(shape, tuple) and len(shape) == len(order):
        for mode, rank in zip(shape, order, strict=True):
            yield from _rank_of_each_leaf(mode, rank)
    else:
        raise LayoutError(f"The shape {shape} and the order {order} are nested differently.")


def shaped_like(nest: Nest, numbers: Iterator[int]) -> Nest:
    if isinstance(nest, int):
        return next(numbers)
    return tuple(shaped_like(item, numbers) for item in nest)

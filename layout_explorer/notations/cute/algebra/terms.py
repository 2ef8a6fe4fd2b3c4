"""The values of the algebra, and how the DSL prints them.

A coordinate stride `n@k` travels as the number n * 2**(64 * (k + 1)). The algebra only multiplies
and adds strides, so it needs no rules of its own for them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.notations.cute.model import Nest, Printed, Strided, leaves

_DIGIT_BITS = 64
MOST_AXES = 10


class Term(NamedTuple):
    """A layout or a tensor. `base` is how far slicing has moved its start, which is not printed.

    A coordinate tensor has `axes`, and its origin is the offset of `printed`.
    """

    printed: Printed
    base: int = 0
    axes: int = 0
    tile: tuple[int, ...] | None = None  # if it is known to be a thread/value layout
    has_run_time_unit: bool = False  # its stride of 1 is a plain `int`
    is_tensor: bool = False  # it was made by `make_tensor`

    @classmethod
    def of(cls, shape: Nest, stride: Nest) -> "Term":
        return cls(Printed(Strided(shape, stride)), axes=axes_in(stride))

    @property
    def strided(self) -> Strided:
        return self.printed.layout

    @property
    def size(self) -> int:
        return math.prod(self.strided.sizes)

    @property
    def is_plain(self) -> bool:
        return not (self.printed.swizzle or self.printed.offset or self.axes)

    def with_layout(self, layout: Strided) -> "Term":
        return self._replace(printed=self.printed._replace(layout=layout), tile=None)

    def from_zero(self) -> "Term":
        """The same object if it starts there already, since steps are linked by identity."""
        return self._replace(base=0) if self.base else self

    def moved(self, offset: int) -> "Term":
        printed = self.printed
        if printed.on_pointer and printed.swizzle:
            address = printed.address_bits + offset * (printed.element_bits or 8)
            return self._replace(
                printed=printed._replace(address_bits=address), base=self.base + offset
            )
        if printed.swizzle or printed.offset or self.axes:
            return self._replace(printed=printed._replace(offset=printed.offset + offset))
        return self._replace(base=self.base + offset)

    def swizzled(self, swizzle: Swizzle) -> "Term":
        """It acts on the printed offsets, so an earlier slice's start is left behind."""
        return Term(self.printed._replace(swizzle=swizzle))

    def coordinates(self) -> list[Ints]:
        """Of a coordinate tensor: an array for each axis."""
        shape, stride = self.strided
        return [
            _digit(self.printed.offset, axis) + Strided(shape, _along(stride, axis)).values()
            for axis in range(self.axes)
        ]

    def flat_values(self) -> Ints:
        """By 1-D index: the offset within what it was cut from, or else the first coordinate."""
        if self.axes:
            return np.ravel(self.coordinates()[0], "F")
        printed = self.printed
        values = np.ravel(self.strided.values(), "F") + printed.offset + self.base
        if not printed.swizzle or not printed.on_pointer:
            return printed.swizzle(values) if printed.swizzle else values
        bits = printed.element_bits or 8
        start = printed.address_bits // bits - self.base
        return printed.swizzle.on_elements(bits)(values + start) - start


def basis_stride(scale: int, axis: int) -> int:
    return scale << _DIGIT_BITS * (axis + 1)


def axes_in(strides: Nest) -> int:
    return max(((abs(x).bit_length() - 1) // _DIGIT_BITS for x in leaves(strides) if x), default=0)


def _digit(number: int, axis: int) -> int:
    return (number >> _DIGIT_BITS * (axis + 1)) % (1 << _DIGIT_BITS)


def _along(strides: Nest, axis: int) -> Nest:
    if isinstance(strides, int):
        return _digit(strides, axis)
    return tuple(_along(item, axis) for item in strides)


def identity_of(shape: Nest) -> Term:
    if isinstance(shape, int):
        return Term.of(shape, basis_stride(1, 0))
    if len(shape) > MOST_AXES or not all(isinstance(side, int) for side in shape):
        raise LayoutError(f"An identity needs up to {MOST_AXES} sizes that are not nested.")
    return Term.of(shape, tuple(basis_stride(1, axis) for axis in range(len(shape))))


def text_of(value: Any) -> str:
    """
    >>> text_of((Term.of((4, 2), (1, 4)), None, 8)), text_of(identity_of((4, 8)))
    ('((4,2):(1,4),_,8)', 'tensor<(0,0) o (4,8):(1@0,1@1)>')
    """
    if isinstance(value, Term):
        return _term_text(value)
    if isinstance(value, Strided):
        return f"{text_of(value.shape)}:{text_of(value.stride)}"
    if isinstance(value, Swizzle):
        return "S<{},{},{}>".format(*value)
    if isinstance(value, tuple):
        return f"({','.join(map(text_of, value))})"
    if isinstance(value, int) and (axes := axes_in(value)):
        return f"{_digit(value, axes - 1)}@{axes - 1}"
    return "_" if value is None else str(value)


def _term_text(term: Term) -> str:
    printed = term.printed
    layout = text_of(term.strided)
    if term.axes:
        origin = tuple(_digit(printed.offset, axis) for axis in range(term.axes))
        return f"tensor<{text_of(origin)} o {layout}>"
    if printed.swizzle and printed.on_pointer:
        address = f"{printed.address_bits // 8:#x}" if printed.address_bits else "unset"
        return f"{printed.swizzle} o smem_ptr[{printed.element_bits}b]({address}) o {layout}"
    if printed.swizzle or printed.offset:
        return f"{text_of(printed.swizzle or Swizzle(0, 0, 0))} o {printed.offset} o {layout}"
    return layout

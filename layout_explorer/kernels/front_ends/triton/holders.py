"""Which threads and registers of a tensor take part in an access."""

from collections.abc import Sequence

import numpy as np

from layout_explorer.core.arrays import Ints, coordinates_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.digits import xor_bases, xor_span
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.target import NVIDIA
from layout_explorer.notations.triton.ir.types import Type


def fragment_of(type: Type) -> Fragment:
    layout = type.layout()
    if not isinstance(layout, Fragment):
        raise LayoutError("A tensor here has a layout of memory, and not one of threads.")
    return layout


def moving(type: Type, family: str) -> Ints:
    """Elements by thread and register. Each is loaded by every warp that holds it, but written
    by one, and no thread moves an element twice.
    """
    if not type.shape:
        return np.pad([[0]], ((0, NVIDIA.warp_size - 1), (0, 0)), constant_values=-1)
    tv = fragment_of(type).tv
    if len(tv) % NVIDIA.warp_size:
        raise LayoutError("Its layout does not have whole 32-lane warps.")
    registers = xor_span([1 << bit for bit, step in enumerate(xor_bases(tv[0])) if step])
    if family == "ld":
        return tv[:, registers]
    idle = sum(1 << bit for bit, step in enumerate(xor_bases(tv[:, 0])) if not step)
    is_copy = np.arange(len(tv)) & idle != 0
    return np.where(is_copy[:, None], -1, tv[:, registers])


def without_repeats(tv: Ints, shape: tuple[int, ...], constancies: Sequence[int]) -> Ints:
    """With no mask, the assembler loads once for registers that provably share an address.

    They are the same in runs of `constancies` along each dimension, as `i // 4` is in runs of 4.
    """
    if not shape:
        return tv
    steps = enumerate(coordinates_of(step, shape) for step in xor_bases(tv[0]))
    return tv[
        :, xor_span([1 << bit for bit, step in steps if any(np.greater_equal(step, constancies))])
    ]


def first_run(held: Ints, shape: tuple[int, ...]) -> tuple[int, int]:
    """The dimension that a thread's first registers run along, and how many of them do."""
    if len(held) == 1:
        return max(len(shape) - 1, 0), 1
    axis = int(np.argmax(coordinates_of(held[1], shape)))
    step = int(np.prod(shape[axis + 1 :]))
    run = 1
    while run < min(len(held), shape[axis]) and held[run] == run * step:
        run *= 2
    return axis, run


def spans_warps(fragment: Fragment, axis: int) -> bool:
    """Whether the elements along that dimension are in more than one warp."""
    firsts = fragment.tv[:: fragment.table.warp_size, 0]
    return bool(np.any(np.unravel_index(firsts, fragment.shape)[axis % len(fragment.shape)]))

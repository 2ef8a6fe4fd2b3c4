"""The calls into tensor-layouts, each with the reason when CuTe would not admit it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import lazy_loader

from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.cute.algebra.terms import text_of
from layout_explorer.notations.cute.model import Nest, Strided, leaves

# Printing any layout imports every view, and so this module.
tensor_layouts: Any = lazy_loader.load("tensor_layouts")


def theirs(layout: Strided) -> Any:
    return tensor_layouts.Layout(layout.shape, layout.stride)


def ours(layout: Any) -> Strided:
    return Strided(layout.shape, layout.stride)


def modes_of(layout: Strided) -> list[Strided]:
    if isinstance(layout.shape, int) or isinstance(layout.stride, int):
        return [layout]
    return list(map(Strided, layout.shape, layout.stride))


def joined(modes: Sequence[Strided]) -> Strided:
    return Strided(tuple(mode.shape for mode in modes), tuple(mode.stride for mode in modes))


def size_of(layout: Strided) -> int:
    return math.prod(layout.sizes)


def cosize_of(layout: Strided) -> int:
    return int(tensor_layouts.cosize(theirs(layout)))


def steps_of(layout: Strided) -> list[tuple[int, int]]:
    return list(zip(leaves(layout.shape), leaves(layout.stride), strict=True))


def coalesce(layout: Strided) -> Strided:
    return ours(tensor_layouts.coalesce(theirs(layout)))


def compose(a: Strided, b: Strided, names: tuple[str, str] = ("A", "B")) -> Strided:
    """Leaf by leaf, so that a refusal can say which."""

    def composed(part: Strided, path: tuple[int, ...]) -> Strided:
        if isinstance(part.shape, tuple):
            return joined([composed(x, (*path, n)) for n, x in enumerate(modes_of(part))])
        try:
            return ours(tensor_layouts.compose(theirs(_open_ended(a)), theirs(part)))
        except tensor_layouts.LayoutError:
            if part.shape == 1:  # which takes no step, so its stride need divide nothing
                return composed(Strided(1, 1), path)
            which = f"mode {'.'.join(map(str, path))} of {names[1]}" if path else names[1]
            raise LayoutError(_why_not(a, part, names[0], which)) from None

    return composed(b, ())


def _open_ended(layout: Strided) -> Strided:
    """An index past the end runs on along the last mode, even if that has a size of 1."""
    *others, (size, stride) = steps_of(layout)
    return joined([Strided(*step) for step in (*others, (max(size, 2), stride))])


def _why_not(a: Strided, leaf: Strided, name: str, which: str) -> str:
    """A's modes are used up in turn: first by the leaf's stride, and then by its size."""
    count, step = steps_of(leaf)[0]
    flat = coalesce(a)
    same = "" if flat == a else f", which is {text_of(flat)} when coalesced"
    start = (
        f"No layout takes {which}, {text_of(leaf)}, through {name} = {text_of(a)}{same}. "
        "At its mode"
    )
    for number, (size, _) in enumerate(steps_of(coalesce(_open_ended(a)))):
        if size % step and step % size:
            return (
                f"{start} {number}, a step of {step} is left, and neither of {step} and that "
                f"mode's size, {size}, divides the other. Choose a stride that does."
            )
        taken = min(-(-size // abs(step)), count)
        if count % taken:
            return (
                f"{start} {number}, {count} elements are left to place, and {count} is not "
                f"divisible by the {taken} that fit there. Choose a size that is."
            )
        count //= taken
        step = -(-abs(step) // size)
    return f"{start}s, the sizes and strides do not divide."


def complement(layout: Strided, bound: Nest, name: str = "the layout") -> Strided:
    reach = 1
    for size, stride, below in _by_stride(layout):
        if stride < reach:
            raise LayoutError(
                f"{text_of(layout)} has no complement: in {name}, {size}:{stride} starts inside "
                f"{below or 'a negative range'}, which reaches {reach}. Its stride must be a "
                "multiple of that."
            )
        reach = size * stride
    return ours(tensor_layouts.complement(theirs(layout), bound))


def _by_stride(layout: Strided) -> Iterator[tuple[int, int, str]]:
    """Each leaf that moves, with the one before it."""
    below = ""
    for size, stride in sorted(steps_of(layout), key=lambda step: step[1]):
        if size > 1 and stride:
            yield size, stride, below
            below = f"{size}:{stride}"


def right_inverse(layout: Strided) -> Strided:
    return ours(tensor_layouts.right_inverse(theirs(layout)))


def left_inverse(layout: Strided) -> Strided:
    last = 1
    for size, stride, below in _by_stride(coalesce(layout)):
        if stride % last or stride < 0:
            raise LayoutError(
                f"{text_of(layout)} has no left inverse that is a layout: the stride of "
                f"{size}:{stride} is not a positive multiple of that of {below or '1:1'}."
            )
        last = stride
    return ours(tensor_layouts.left_inverse(theirs(layout)))


def offset_of(layout: Strided, index: int) -> int:
    return int(theirs(layout)(index))

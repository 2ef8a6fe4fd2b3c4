"""Where each element of a step's result came from, and what is surprising about it.

All arrays are by 1-D index, in which a layout's first mode runs fastest.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.core.wording import count, times
from layout_explorer.notations.cute.algebra import library, operations, vectors
from layout_explorer.notations.cute.algebra.calls import (
    ARRANGEMENTS,
    FUNCTIONS,
    PARTS,
    shape_of,
    tiler_of,
)
from layout_explorer.notations.cute.algebra.operations import Tiler, is_by_mode
from layout_explorer.notations.cute.algebra.steps import Step, is_selection
from layout_explorer.notations.cute.algebra.terms import Term, basis_stride, text_of
from layout_explorer.notations.cute.algebra.tiled import TiledCopy
from layout_explorer.notations.cute.algebra.tiled_calls import PARTITIONS
from layout_explorer.notations.cute.model import Nest, Strided, leaves, shaped_like

OUTSIDE = -1


def sources(step: Step) -> Ints:
    """The index in the first argument, or OUTSIDE. The same step is taken on its coordinates."""
    if step.function in PARTS:
        divide, part = halves_of_local(step)
        return sources(divide)[sources(part)]
    layout, *others = step.arguments
    side = PARTITIONS.get(step.function)
    by_mode = side or is_by_mode(others[0])
    shapes = [mode.shape for mode in library.modes_of(layout.strided)]
    parts = [_counting(shape, axis) for axis, shape in enumerate(shapes)]
    identity = library.joined(parts) if by_mode else _counting(layout.strided.shape, 0)
    if side:
        points = others[0].share(Term.of(*identity), side).coordinates()
    else:
        points = FUNCTIONS[step.function].evaluate(Term.of(*identity), *others).coordinates()
    sizes = layout.strided.sizes if by_mode else (layout.size,)
    flat = [np.ravel(axis, "F") for axis in points]
    inside = np.all([axis < size for axis, size in zip(flat, sizes, strict=True)], axis=0)
    return np.where(inside, np.ravel_multi_index(flat, sizes, mode="clip", order="F"), OUTSIDE)


def halves_of_local(step: Step) -> tuple[Step, Step]:
    """Its divide, and its slice."""
    tiler, divided, coordinate = PARTS[step.function](*step.arguments)
    divide = Step("zipped_divide", (step.arguments[0], tiler), ("", ""), divided)
    return divide, Step("slice", (divided, coordinate), ("", ""), step.result)


def _counting(shape: Nest, axis: int) -> Strided:
    sizes = list(leaves(shape))
    strides = (basis_stride(math.prod(sizes[:n]), axis) for n in range(len(sizes)))
    return Strided(shape, shaped_like(shape, strides))


def halves(step: Step) -> tuple[Ints, Ints]:
    """Of a divide or a product: the index within a tile or block, and the tile or the copy."""
    arrangement, _, operation = step.function.partition("_")
    if arrangement in ("blocked", "raked", "tile"):
        return _interleaved_halves(step)
    tiler = tiler_of(step.arguments[1])
    split = operations.logical_divide if operation == "divide" else operations.logical_product
    logical = split(step.arguments[0].strided, tiler)
    counting, inner_size = _counting_when_zipped(logical.shape, tiler)
    zipped_index = np.ravel(ARRANGEMENTS[arrangement](counting, tiler).values(), "F")
    which, within = np.divmod(zipped_index, inner_size)
    return within, which


def _counting_when_zipped(shape: Nest, tiler: Tiler) -> tuple[Strided, int]:
    """A layout of `shape` that gives each element's 1-D index once zipped, and its tile's size."""
    sizes = list(leaves(shape))
    # Each leaf carries its own number as a stride, which shows where zipping puts it.
    numbered = Strided(shape, shaped_like(shape, iter(range(len(sizes)))))
    inner, outer = operations.unzipped(numbered, tiler, keeps_whole=True)
    strides = [0] * len(sizes)
    stride = 1
    for leaf in (*leaves(inner.stride), *leaves(outer.stride)):
        strides[leaf] = stride
        stride *= sizes[leaf]
    return Strided(shape, shaped_like(shape, iter(strides))), library.size_of(inner)


def _interleaved_halves(step: Step) -> tuple[Ints, Ints]:
    sizes = step.result.strided.sizes
    block = (*step.arguments[0].strided.sizes, *[1] * len(sizes))[: len(sizes)]
    counts = [size // side for size, side in zip(sizes, block, strict=True)]
    point = np.array(np.unravel_index(np.arange(step.result.size), sizes, order="F")).T
    if step.function == "raked_product":
        within, which = np.divmod(point, counts)
    else:
        which, within = np.divmod(point, block)
    return (
        np.asarray(np.ravel_multi_index(tuple(within.T), block, order="F")),
        np.asarray(np.ravel_multi_index(tuple(which.T), counts, order="F")),
    )


def findings_of(step: Step, in_cpp: bool) -> Iterator[Finding]:
    if step.function in PARTITIONS and in_cpp:
        tensor, thread = step.arguments
        yield from vectors.on_slicing(thread.whole, tensor, PARTITIONS[step.function])
    if step.function in PARTITIONS and isinstance(copy := step.arguments[1].whole, TiledCopy):
        side = PARTITIONS[step.function]
        yield from vectors.findings_on(copy, step.arguments[0], side, step.names[0] or "A")
    if is_selection(step.function) and not isinstance(step.arguments[0], Swizzle):
        yield from _on_selection(step)
    elif check := _CHECKS.get(step.function):
        yield from check(step, *step.arguments)


def _on_selection(step: Step) -> Iterator[Finding]:
    source = sources(step)
    layout = step.arguments[0]
    if beyond := np.count_nonzero(source == OUTSIDE):
        yield Finding(
            "past_the_edge",
            "warning",
            f"{step}: {beyond:,} of the result's {count(len(source), 'element')} lie past the "
            f"edge of the {times(layout.strided.sizes)} layout.",
            "CuTe allows that, and a kernel must mask them.",
        )
    reached = np.bincount(source[source != OUTSIDE], minlength=layout.size)
    if "divide" in step.function and (lost := np.count_nonzero(reached == 0)):
        message = f"{step}: no tile holds {lost:,} of the layout's {layout.size:,} elements."
        yield Finding("gaps_left", "warning", message, "Copies of the tile cannot fill its gaps.")
    wanted = layout.flat_values()[source]
    got = step.result.flat_values()
    if not layout.axes and len(wrong := np.flatnonzero((source != OUTSIDE) & (wanted != got))):
        index = wrong[0]
        yield Finding(
            "not_a_composition",
            "warning",
            f"{step}: the result has {got[index]} at index {index}, but the layout has "
            f"{wanted[index]} at index {source[index]}, where that should lead.",
            "CuTe composes each mode of the second layout alone, and here their steps carry into "
            "one another. Use modes that do not overlap.",
        )


def _on_complement(step: Step, layout: Term, *_: Any) -> Iterator[Finding]:
    reached = np.unique(layout.strided.values())
    filled = len(reached) * step.result.size
    if gaps := int(reached[-1]) + library.cosize_of(step.result.strided) - filled:
        message = f"{step}: {count(gaps, 'offset is', 'offsets are')} left that no copy covers."
        hint = "The layout's gaps are not a whole number of its own copies."
        yield Finding("gaps_left", "warning", message, hint)


def _on_right_inverse(step: Step, layout: Term) -> Iterator[Finding]:
    if (reached := step.result.size) < layout.size:
        message = (
            f"{step}: only offsets below {reached:,} are inverted, of {layout.size:,} elements."
        )
        yield Finding("partial_inverse", "note", message, "It stops at the first gap or overlap.")


def _on_left_inverse(step: Step, layout: Term) -> Iterator[Finding]:
    if len(np.unique(layout.flat_values())) < layout.size:
        message = f"{step}: several elements share an offset, so not all of them can be recovered."
        yield Finding("partial_inverse", "warning", message)


def _on_tile_to_shape(step: Step, _: Term, shape: Any, *__: Any) -> Iterator[Finding]:
    wanted = Strided(shape_of(shape), 0).sizes
    if (made := step.result.strided.sizes) != wanted:
        message = f"{step}: whole copies make {times(made)}, which is more than {text_of(wanted)}."
        yield Finding(
            "past_the_edge", "warning", message, "C++ refuses that, and the DSL does not."
        )


_CHECKS: dict[str, Any] = {
    "complement": _on_complement,
    "right_inverse": _on_right_inverse,
    "left_inverse": _on_left_inverse,
    "tile_to_shape": _on_tile_to_shape,
}

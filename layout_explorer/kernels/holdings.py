"""Which thread of one block touches which element of an array, at one site."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from layout_explorer.catalog.everyday_operands import operand_like
from layout_explorer.core import limits
from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.target import REGISTER_BYTES
from layout_explorer.core.wording import count
from layout_explorer.kernels.costs import op_of
from layout_explorer.kernels.tally import Count
from layout_explorer.kernels.tiles import held_offsets, piece_bits
from layout_explorer.kernels.trace import Array, Site

_SPARSEST = 16  # places along an axis, for each one that is used


def fragment_of(site: Site, counted: Count, arch: str) -> Fragment:
    op = op_of(site.instruction, site.space)
    array = site.array or Array("memory", 8 * min(op.width, REGISTER_BYTES))
    addresses = np.concatenate(list(counted.kept.values()))
    bits = piece_bits(array, op)
    offsets = held_offsets(
        np.where(addresses < 0, -1, (addresses - array.start) * 8 // bits), op, bits
    )
    offsets = _once_each(offsets // (array.element_bits // bits))
    used = offsets[offsets >= 0]
    coordinates = _coordinates(used, array)
    places = [_places(each, from_zero=array.layout is not None) for each in coordinates]
    shape = tuple(map(len, places))
    limits.check_placements(math.prod(shape), "Its layout")
    within = [np.searchsorted(*each) for each in zip(places, coordinates, strict=True)]
    elements = np.full(offsets.shape, -1)
    elements[offsets >= 0] = np.ravel_multi_index(within, shape)
    threads = int(np.flatnonzero((offsets >= 0).any(axis=1))[-1]) + 1
    lanes = warp_size_of(arch)
    name = array.name or "memory"
    fragment = Fragment.from_table(shape, elements[:threads], name=name, warp_size=lanes)
    fragment = fragment.with_element_bits(array.element_bits)
    return fragment.with_remarks(*_remarks(fragment, places, counted))


def _once_each(offsets: Ints) -> Ints:
    """Each thread's, in the order in which it first touches them."""
    order = np.argsort(offsets, axis=1, kind="stable")
    ordered = np.take_along_axis(offsets, order, axis=1)
    ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = -1
    np.put_along_axis(offsets, order, ordered, axis=1)
    packed = np.take_along_axis(offsets, np.argsort(offsets < 0, axis=1, kind="stable"), axis=1)
    return packed[:, : (packed >= 0).sum(axis=1).max()]


def _coordinates(offsets: Ints, array: Array) -> Sequence[Ints]:
    if array.layout is not None and array.layout.size == array.layout.span > offsets.max():
        elements = np.argsort(array.layout.offsets, axis=None)[offsets]
        return np.unravel_index(elements.astype(np.intp), array.layout.shape)
    strides = array.strides or (1,)
    found = [np.zeros_like(offsets)] * len(strides)
    rest = offsets
    for axis in sorted(range(len(strides)), key=lambda axis: -strides[axis]):
        if strides[axis]:
            found[axis], rest = np.divmod(rest, strides[axis])
    return [offsets] if rest.any() else found


def _places(coordinates: Ints, from_zero: bool) -> Ints:
    """Along one axis: every place from the first to the last, unless few of those are used."""
    used = np.unique(coordinates)
    first = 0 if from_zero else used[0]
    is_even = len(np.unique(np.diff(used))) == 1 and not from_zero
    if is_even or used[-1] - first >= _SPARSEST * len(used):
        return used
    return np.arange(first, used[-1] + 1, dtype=np.int64)


def _as_slice(places: Ints) -> str:
    steps = np.unique(np.diff(places)).tolist() or [1]
    if len(steps) > 1:
        return f"{len(places):,} places from {places[0]} to {places[-1]}"
    step = f":{steps[0]}" if steps[0] > 1 else ""
    return f"{places[0]}:{places[-1] + 1}{step}"


def _remarks(fragment: Fragment, places: Sequence[Ints], counted: Count) -> Iterator[Finding]:
    part = f"{fragment.name}[{', '.join(map(_as_slice, places))}]"
    when = f" in its first {count(len(counted.kept), 'execution')}" * counted.is_cut
    yield Finding("part_of_array", "note", f"This is {part}, which one block touches here{when}.")
    if operand := operand_like(fragment):
        yield Finding("tensor_core_layout", "note", f"Each warp holds it as {operand}.")

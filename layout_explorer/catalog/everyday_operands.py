"""Recognise a fragment whose warps hold tiles of one of NVIDIA's everyday tensor-core operands."""

from collections.abc import Iterator

import numpy as np

from layout_explorer.catalog.lookup import instruction
from layout_explorer.core.arrays import Ints
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import times

_HALVES = "m16n8k16.row.col.f32.f16.f16.f32"
# By the bits of an element, with the larger tiles first.
_OPERANDS = {
    8: [("m16n8k32.row.col.s32.s8.s8.s32", "ab")],
    16: [(_HALVES, "abc"), ("m16n8k8.row.col.f32.f16.f16.f32", "b")],
    32: [(_HALVES, "c"), ("m16n8k8.row.col.f32.tf32.tf32.f32", "ab")],
    64: [("m8n8k4.row.col.f64.f64.f64.f64", "cab")],
}


def operand_like(fragment: Fragment) -> str:
    """In words, or empty if it is like none. One with the same order of slots comes first."""
    lanes = NVIDIA.warp_size
    if fragment.warp_size != lanes or len(fragment.tv) % lanes:
        return ""
    by_warp = fragment.tv.reshape(-1, lanes, fragment.num_values)
    by_warp = by_warp[(by_warp >= 0).any(axis=(1, 2))]
    if (by_warp < 0).any():
        return ""
    matches = [
        (likeness, f"operand {letter.upper()} of mma.{name.partition('.')[0]}{way}", operand.shape)
        for name, letters in _OPERANDS.get(fragment.element_bits or 0, ())
        for letter in letters
        for operand in [getattr(instruction(name), letter)]
        for way, rows, columns in _readings(fragment, by_warp)
        if (likeness := _likeness(rows, columns, operand))
    ]
    if not matches:
        return ""
    _, title, shape = max(matches, key=lambda match: match[0])
    return f"{title}, in tiles of {times(shape)}"


def _readings(fragment: Fragment, by_warp: Ints) -> Iterator[tuple[str, Ints, Ints]]:
    """In a flat array, lane 4 is one row down; or if it is transposed, lane 1 is one or two."""
    steps = by_warp[0, :, 0] - by_warp[0, 0, 0]
    pitches = (
        {steps[4], steps[1], steps[1] // 2} if len(fragment.shape) == 1 else {fragment.shape[-1]}
    )
    for pitch in sorted(each for each in pitches if each > 1):
        rows, columns = np.divmod(by_warp, pitch)
        yield "", rows, columns
        yield ", transposed", columns, rows


def _likeness(rows: Ints, columns: Ints, operand: Fragment) -> int:
    """1 if each run of slots is one tile with the operand's lanes, and 2 if in its order too."""
    if rows.shape[2] % operand.num_values:
        return 0
    rows, columns = (x.reshape(*x.shape[:2], -1, operand.num_values) for x in (rows, columns))
    rows, columns = (x - x.min(axis=(1, 3), keepdims=True) for x in (rows, columns))
    elements, wanted = rows * operand.shape[1] + columns, operand.tv[:, None]
    if (columns >= operand.shape[1]).any() or (np.sort(elements) != np.sort(wanted)).any():
        return 0
    return 2 if (elements == wanted).all() else 1

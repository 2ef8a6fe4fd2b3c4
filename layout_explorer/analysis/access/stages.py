"""A buffer with one more dimension than the fragment that moves through it."""

from dataclasses import replace

import numpy as np

from layout_explorer.analysis.access.ops import WIDEST
from layout_explorer.core.finding import Finding
from layout_explorer.core.formulas.digits import axis_line
from layout_explorer.core.formulas.formula import Formulas
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import GLOBAL
from layout_explorer.core.target import SECTOR_BYTES
from layout_explorer.core.wording import times


def by_stages(
    fragment: Fragment, memory: MemoryLayout, size: float, space: str
) -> tuple[Fragment, MemoryLayout]:
    """Of one rank. One stage stands for the others only if it must cost what they do."""
    axis = _stage_axis(memory)
    taken = f"Dimension {axis} of the {times(memory.shape)} buffer is taken to number its stages."
    # Moving a tile by a multiple of this changes no vector, and no count.
    harmless = SECTOR_BYTES if space == GLOBAL else WIDEST
    if (odd := _first_odd_stage(memory, axis, size, harmless)) is None:
        table = memory.table.part((*[slice(None)] * axis, 0))
        remark = Finding("one_stage", "note", f"{taken} All cost the same, and one is counted.")
        return fragment, memory.with_table(table).with_remarks(remark)
    message = f"{taken} Stage {odd} is not laid out and aligned as stage 0 is, so all are counted."
    hint = f"Make the stages a multiple of {harmless} bytes apart, and of any swizzle's period."
    shape = (*fragment.shape[:axis], 1, *fragment.shape[axis:])
    staged = fragment.with_table(replace(fragment.table, shape=shape, given=Formulas()))
    return staged, memory.with_remarks(Finding("all_stages", "warning", message, hint))


def _stage_axis(memory: MemoryLayout) -> int:
    """CuTe puts the stages last, and TileLang first. They are furthest apart in memory."""

    def reach(axis: int) -> float:
        line = axis_line(memory.offsets, axis)
        return abs(int(line[1] - line[0])) if len(line) > 1 else np.inf

    return max((0, len(memory.shape) - 1), key=reach)


def _first_odd_stage(memory: MemoryLayout, axis: int, size: float, harmless: int) -> int | None:
    stages = np.moveaxis(memory.offsets, axis, 0).reshape(memory.shape[axis], -1)
    shifts = stages - stages[0]
    is_odd = (shifts != shifts[:, :1]).any(axis=1) | (shifts[:, 0] * size % harmless != 0)
    return int(np.argmax(is_odd)) if is_odd.any() else None

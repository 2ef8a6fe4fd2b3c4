"""What each mode of a partition stands for, under the names that CuTe's own comments use."""

from typing import NamedTuple

from layout_explorer.core.wording import count
from layout_explorer.notations.cute.algebra.library import modes_of, size_of
from layout_explorer.notations.cute.algebra.steps import Step
from layout_explorer.notations.cute.algebra.tiled import AXES, TiledMma
from layout_explorer.notations.cute.algebra.tiled_calls import PARTITIONS
from layout_explorer.notations.cute.model import Strided


class Mode(NamedTuple):
    name: str
    layout: Strided
    meaning: str


def modes_named(step: Step) -> list[Mode]:
    whole = step.arguments[1].whole
    side = PARTITIONS[step.function]
    first, *others = modes_of(step.result.strided)
    if isinstance(whole, TiledMma):
        stem, letters = "MMA", ["MNK"[axis] for axis in AXES[side]]
        reaches = [whole.atom.shape[axis] * whole.layout.sizes[axis + 1] for axis in AXES[side]]
        meaning = f"The thread's {count(size_of(first), 'value')} of {side} in one instruction"
    else:
        stem, letters, reaches = "CPY", list("MNKLOPQR"), list(whole.term.tile)
        values, instructions = first.sizes
        meaning = f"One copy: {count(instructions, 'instruction')} of {count(values, 'value')}"
    modes = [Mode(stem, first, meaning)]
    for number, mode in enumerate(others):
        if number < min(len(reaches), len(letters)):
            meaning = (
                f"The threads cover {reaches[number]:,} of the tensor's mode {number} at a time, "
                f"so that takes {count(size_of(mode), 'turn')}"
            )
            modes.append(Mode(f"{stem}_{letters[number]}", mode, meaning))
        else:
            meaning = f"The tensor's own mode {number}, such as a pipeline's stages, left whole"
            modes.append(Mode(f"mode {number}", mode, meaning))
    return modes

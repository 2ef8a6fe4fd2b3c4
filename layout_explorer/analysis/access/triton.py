"""How Triton moves its layouts through shared memory: in any order of registers that suits it."""

import numpy as np

from layout_explorer.analysis.access.ops import OPS, Op, elements_in
from layout_explorer.core.arch import compute_capability, is_amd
from layout_explorer.core.arrays import Ints
from layout_explorer.core.formulas.digits import is_power_of_two, xor_bases, xor_span
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.target import REGISTER_BYTES

_FIRST_WITH = {"ldmatrix": 75, "stmatrix": 90}


def chooses_freely(fragment: Fragment, memory: MemoryLayout) -> bool:
    """Triton reorders nothing, and takes no matrix instruction, for a padded buffer."""
    sizes = (fragment.num_values, memory.size)
    if fragment.table.compiler != "triton" or not all(map(is_power_of_two, sizes)):
        return False
    offsets = memory.offsets.ravel()
    return np.array_equal(xor_span(xor_bases(offsets)), offsets)


def matrix_choices(fragment: Fragment, family: str) -> list[Op]:
    """What Triton tries before a plain load or store."""
    stem = f"{family}matrix"
    capability = compute_capability(fragment.table.arch)
    if stem not in _FIRST_WITH or is_amd(fragment.table.arch) or 0 < capability < _FIRST_WITH[stem]:
        return []
    return [op for op in OPS.values() if op.family == stem]


def slot_order(fragment: Fragment, memory: MemoryLayout, size: float, op: Op) -> Ints:
    """The slots with those that move together side by side, and without repeated elements.

    Say that slot bits 0, 1 and 2 step by 64, 1 and 2 elements in memory. For vectors of four, bits
    1 and 2 come first, and the order is 0, 2, 4, 6, 1, 3, 5, 7.
    """
    offsets = memory.offsets.ravel()[fragment.tv[0]]
    steps = {1 << bit: step for bit, step in enumerate(xor_bases(offsets ^ offsets[0])) if step}
    if op.transposed:
        together = 1
    else:
        together = elements_in(REGISTER_BYTES if op.matrices else op.width, size)
    first = sorted((bit for bit, step in steps.items() if step < together), key=steps.__getitem__)
    return xor_span([*first, *(bit for bit in steps if bit not in first)])

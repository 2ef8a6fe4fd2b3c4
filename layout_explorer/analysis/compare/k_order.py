"""Operands whose order along K is a convention, so that two sources may rightly differ."""

import numpy as np

from layout_explorer.core.finding import Finding
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout

_K_AXIS = {"k_order_of_a": 1, "k_order_of_b": 0}  # by the code of a catalogue operand's remark


def on_k_order(a: Layout, b: Layout) -> list[Finding]:
    """For two layouts that differ."""
    axes = [_K_AXIS[x.code] for side in (a, b) for x in side.remarks if x.code in _K_AXIS]
    if not (axes and isinstance(a, Fragment) and isinstance(b, Fragment) and len(a.shape) == 2):
        return []
    only = _lines(a, axes[0]) == _lines(b, axes[0])
    message = (
        f"The two differ {'only in' if only else 'in more than'} the order of K, which is a "
        "convention for this instruction: A and B may take any order, if it is the same in both."
    )
    hint = "Check that the other operand has the same order." if only else ""
    return [Finding("k_order", "note", message, hint)]


def _lines(fragment: Fragment, k_axis: int) -> list[bytes]:
    """For each K, in no order: who holds which element of it."""
    element, thread, slot = fragment.placements
    point = np.divmod(element, fragment.shape[1])
    rows = np.column_stack([point[1 - k_axis], thread, slot])
    return sorted(rows[point[k_axis] == k].tobytes() for k in range(fragment.shape[k_axis]))

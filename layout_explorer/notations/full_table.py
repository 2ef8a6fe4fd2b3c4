"""What CuTe and Triton both require of a fragment: one element in every slot."""

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment


def full_table(fragment: Fragment, notation: str) -> Ints:
    """`tv` without trailing idle threads or slots, or the reason why it is not full."""
    if fragment.threads.start:
        raise LayoutError(
            f"{notation} numbers threads from 0, but this thread range starts at "
            f"{fragment.threads.start}."
        )
    for finding in fragment.findings:
        if finding.severity == "error" and finding.code != "unowned":
            raise LayoutError(f"{notation} cannot express this fault. {finding.message}")
    rows = fragment.placements
    table = fragment.tv[: rows.thread.max(initial=0) + 1, : rows.slot.max(initial=0) + 1]
    if len(holes := np.argwhere(table < 0)):
        raise LayoutError(
            f"{notation} fills every slot of every thread, but slot {holes[0, 1]} of thread "
            f"{holes[0, 0]} is empty."
        )
    return table

"""What one line asks of the fragments that it uses, in plain words."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.wording import count, listing, span, times
from layout_explorer.kernels.front_ends.tilelang.capture import Party


def demand_of(party: Party, alone: Mapping[str, Layout], is_only_line: bool) -> str:
    """`alone` are the layouts that the line gives by itself."""
    names = list(dict.fromkeys(touch.buffer for touch in party.touches))
    texts = [touch.text for touch in party.touches]
    if party.role in ("gemm", "annotation"):
        fixed = [_spread(name, alone[name]) for name in names if name in alone]
        if fixed and not is_only_line:
            return f"It fixes {', and '.join(fixed)}."
        if party.role == "gemm":
            return "It needs M, N and K that the block's warps can divide into whole instructions."
        return (
            f"It gives {listing(names)} a layout that must fit the buffer and the block's threads."
        )
    if party.role == "reduce" and len(names) == 2:
        return (
            f"It needs each element of {names[1]} on the threads that hold its part of {names[0]}."
        )
    uses = Counter(touch.buffer for touch in party.touches)
    if is_only_line and (twice := [name for name in names if uses[name] > 1]):
        indexed = [touch.text for touch in party.touches if touch.buffer == twice[0]]
        return f"It uses {listing(indexed)}, but a parallel loop must index a fragment in one way."
    if party.role == "copy" and len(names) == 2:
        return f"It needs each element of {names[0]} on the thread that holds it in {names[1]}."
    if len(texts) > 1:
        return f"It needs {listing(texts)} on one thread in each iteration."
    iterations = f"its {times(party.iterations)} iterations" if party.iterations else "its work"
    if texts:
        return f"It needs to deal {iterations} evenly to the threads that hold {texts[0]}."
    return f"It needs to deal {iterations} evenly to the block's threads."


def _spread(name: str, layout: Layout) -> str:
    if not isinstance(layout, Fragment):
        return f"the layout of {name} in shared memory"
    rows = layout.placements
    warps = rows.thread // layout.warp_size
    where = f"{name} on threads {span(rows.thread.min(), rows.thread.max())}"
    if len(layout.shape) < 2:
        return where
    sharing = len(np.unique(warps[rows.element < layout.shape[-1]]))
    copies = int(layout.table.copies.max())
    if copies == sharing > 1:
        return f"{where}, with each row held whole by each of {sharing} warps"
    if copies > 1:
        return f"{where}, with {copies} copies of each element"
    if sharing == 1:
        return f"{where}, with each row within one warp"
    return f"{where}, with each row split over {count(sharing, 'warp')}"

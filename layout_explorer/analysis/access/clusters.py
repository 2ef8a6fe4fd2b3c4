"""An access by a whole cluster, as the access of its first CTA."""

import math
from dataclasses import replace

import numpy as np

from layout_explorer.core.arrays import Ints, coordinates_of
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import cell, times


def within_one_cta(fragment: Fragment, memory: MemoryLayout) -> tuple[Fragment, MemoryLayout]:
    """Unchanged if the memory is not split. Both have one shape."""
    if (cluster := memory.table.cluster) is None:
        return fragment, memory
    element, thread, _ = fragment.placements
    cta = thread // fragment.table.cta_size
    is_remote = ~np.isin(cluster.homes.ravel().take(element, mode="clip") ^ cta, cluster.mirrors)
    if is_remote.any():
        first = int(np.argmax(is_remote))
        point = coordinates_of(element[first], memory.shape)
        raise LayoutError(
            f"CTA {cta[first]} holds {cell(fragment.name, point)}, which is in the memory of CTA "
            f"{cluster.homes[point]}. The cost of distributed shared memory is not modelled."
        )
    share = first_share(memory)
    numbers = np.full(memory.size + 1, -1)  # the last is for an empty slot
    numbers[np.flatnonzero(cluster.homes == 0)] = np.arange(share.size)
    own = Fragment.from_table(share.shape, numbers[fragment.tv[: fragment.table.cta_size]]).table
    table = replace(
        own,
        warp_size=fragment.warp_size,
        element_bits=fragment.element_bits,
        compiler=fragment.table.compiler,
        arch=fragment.table.arch,
    )
    return fragment.with_table(table), share


def first_share(memory: MemoryLayout) -> MemoryLayout:
    if (cluster := memory.table.cluster) is None:
        return memory
    lines: list[Ints] = [np.unique(axis) for axis in np.nonzero(cluster.homes == 0)]
    if math.prod(map(len, lines)) != np.count_nonzero(cluster.homes == 0):
        raise LayoutError("A CTA's share of this buffer is not a box, so it cannot be counted.")
    table = replace(memory.table.part(np.ix_(*lines)), cluster=None)
    share = times(table.shape)
    message = f"The buffer spans {cluster.ctas} CTAs. This counts CTA 0, on its {share} share."
    return memory.with_table(table).with_remarks(Finding("one_cta", "note", message))

"""Thread layouts that may coalesce: neighbouring lanes take neighbouring vectors of memory."""

from collections.abc import Iterator

import numpy as np

from layout_explorer.analysis.access.ops import elements_in
from layout_explorer.core.arrays import Flags
from layout_explorer.core.layouts.distribute import distribute
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout

_WIDTHS = (16, 8, 4, 2, 1)


def along_memory(
    like: Fragment, memory: MemoryLayout, size: float, widest: int
) -> Iterator[tuple[Fragment, int]]:
    """With as many threads as `like`; each with its vector's bytes, the widest first."""
    threads = len(like.threads)
    for width in _WIDTHS:
        vector = elements_in(width, size)
        idles_threads = vector * threads > like.size and width > max(size, 1)
        if vector and width <= max(widest, size) and not idles_threads:
            dealt = _dealt(like.shape, memory.table.order, threads, vector)
            yield dealt.with_name(like.name).with_element_bits(int(8 * size)), width


def _dealt(shape: tuple[int, ...], order: tuple[int, ...], threads: int, vector: int) -> Fragment:
    moving = [axis for axis in order if shape[axis] > 1]
    if moving == sorted(moving, reverse=True):
        return distribute(shape, threads, vector=vector)
    if moving == sorted(moving):
        return distribute(shape, threads, vector=vector, order="column")
    by_position = np.arange(np.prod(shape)).reshape(shape).transpose(order[::-1]).ravel()
    positions = distribute(len(by_position), threads, vector=vector).tv
    return Fragment.from_table(shape, np.where(positions < 0, -1, by_position[positions]))


def masked(fragment: Fragment, wanted: Flags) -> Fragment:
    """Without the elements that a mask leaves out. `wanted` is by element number."""
    if wanted.all():
        return fragment
    tv = np.where(wanted[fragment.tv], fragment.tv, -1)
    return Fragment.from_table(fragment.shape, tv, name=fragment.name)

"""The rows of a fragment's table."""

from typing import NamedTuple

import numpy as np

from layout_explorer.core.arrays import Flags, Ints, read_only, run_starts
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.limits import MAX_ID


class Placements(NamedTuple):
    """Row n says: element number `element[n]` is in slot `slot[n]` of thread `thread[n]`."""

    element: Ints
    thread: Ints
    slot: Ints

    @classmethod
    def of(cls, element: Ints, thread: Ints, slot: Ints) -> "Placements":
        """Broadcast the three together, and flatten them into private read-only copies."""
        if any(column.max(initial=0) > MAX_ID for column in (element, thread, slot)):
            raise LayoutError(f"Thread, slot and element numbers are limited to {MAX_ID:,}.")
        columns = np.broadcast_arrays(element, thread, slot)
        return cls(*(read_only(column.astype(np.int32, order="C").ravel()) for column in columns))

    def threads_used(self) -> range:
        """From thread 0 to the highest."""
        return range(int(self.thread.max(initial=0)) + 1)

    def slots_used(self) -> int:
        return int(self.slot.max(initial=0)) + 1

    def where(self, rows: Flags | Ints | slice) -> "Placements":
        return Placements(*(read_only(column[rows]) for column in self))

    def distinct(self) -> "Placements":
        """Sorted by element, thread and slot, with no row twice."""
        element, thread, _ = self
        same_element = element[1:] == element[:-1]
        if ((element[1:] > element[:-1]) | (same_element & (thread[1:] > thread[:-1]))).all():
            return self
        ordered = self.where(np.lexsort(self[::-1]))
        return ordered.where(run_starts(*ordered))

    def of_element(self, element: int) -> "Placements":
        """The rows of one element; the rows must be sorted."""
        bounds = np.searchsorted(self.element, np.array([element, element + 1], np.int32))
        return self.where(slice(*bounds))

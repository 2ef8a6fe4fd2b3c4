"""A fragment: which thread holds which element of a tile, and in which slot.

A tile that lives in registers is spread over the threads of a block. Each thread has a private
array, and a *slot* is a position in it. Take a 4x4 tile with thread `i % 2 * 2 + j // 2` and
slot `i // 2 * 2 + j % 2`. Element (3, 1) goes to thread 2, slot 3. All sixteen, seen both ways:

        who holds (i, j)?                    what does thread t hold?
          j=0    1      2      3                 slot 0  1      2      3
    i=0   T0 V0  T0 V1  T1 V0  T1 V1         T0  (0,0)   (0,1)  (2,0)  (2,1)
      1   T2 V0  T2 V1  T3 V0  T3 V1         T1  (0,2)   (0,3)  (2,2)  (2,3)
      2   T0 V2  T0 V3  T1 V2  T1 V3         T2  (1,0)   (1,1)  (3,0)  (3,1)
      3   T2 V2  T2 V3  T3 V2  T3 V3         T3  (1,2)   (1,3)  (3,2)  (3,3)

Both pictures show one table of *placements*: rows of (element, thread, slot). We keep that table
rather than an algebraic form. It needs no powers of two, every notation can be evaluated into
it, and it can hold a broken layout and name the broken cell.

The table is a relation, not a function. An element in several rows is *replicated*, which is
legal and common. A slot in no row is a hole, and a thread in no row is idle: waste, not faults.
The faults are a slot with two elements (a *collision*), an element in no row, and an id outside
the declared threads or slots.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape, whole_number
from layout_explorer.core.arrays import Ints, coordinates_of
from layout_explorer.core.finding import Coordinates, Finding, LayoutError
from layout_explorer.core.formulas.formula import REPLICA, Formulas, coordinate_names
from layout_explorer.core.formulas.tabulate import Rule, Tabulated, tabulate, tabulate_one
from layout_explorer.core.layouts import tiling
from layout_explorer.core.layouts.base import LayoutBase
from layout_explorer.core.layouts.faults import (
    fragment_findings,
    ignored_formulas_warning,
    inferred_slots_note,
)
from layout_explorer.core.layouts.inference import infer_slots, tilelang_infers_alike
from layout_explorer.core.layouts.placements import Placements
from layout_explorer.core.layouts.tables import FragmentTable
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import brief, cell, times


class Fragment(LayoutBase[FragmentTable]):
    """An immutable register layout, built as in TileLang.

    `forward_fn` returns (thread, slot); or give `forward_thread_fn` and `forward_index_fn`.
    Each is a pure function of the coordinates, or a formula string in i, j, k, ... With
    `replicate` above 1, the thread also gets `rep`, last. A missing slot is inferred.

    `threads` declares the block, as a count or a range; the formula counts from its start.
    `name` is used in messages. `warp_size` decides which moves `compare` counts as shuffles, and
    how `write` splits the threads into lanes and warps. With `ctas`, the threads are those of a
    cluster, CTA 0 first. None of the three affects equality.

    >>> mma = Fragment((16, 8), "i % 8 * 4 + j // 2, i // 8 * 2 + j % 2")
    >>> mma.owners(9, 5), mma.elements(6)
    ([(6, 3)], [(1, 4), (1, 5), (9, 4), (9, 5)])
    """

    def __init__(
        self,
        shape: Sequence[int] | int,
        forward_fn: Rule | None = None,
        forward_thread_fn: Rule | None = None,
        replicate: int = 1,
        forward_index_fn: Rule | None = None,
        *,
        threads: int | range | None = None,
        name: str = "A",
        warp_size: int = NVIDIA.warp_size,
        ctas: int = 1,
    ) -> None:
        copies = max(1, whole_number(replicate, "replicate", least=0))
        shape = checked_shape(shape, copies)
        block = _checked_threads(threads)
        thread, slot = _evaluate(shape, copies, forward_fn, forward_thread_fn, forward_index_fn)
        remarks: tuple[Finding, ...] = ()
        if forward_fn is not None and (forward_thread_fn, forward_index_fn) != (None, None):
            remarks += (ignored_formulas_warning(name, forward_thread_fn is not None),)
        if slot is None:
            slot = Tabulated(infer_slots(thread.values[..., 0]), None)
            if not tilelang_infers_alike(thread.values, thread.formula):
                remarks += (inferred_slots_note(name),)
        rows = Placements.of(
            np.arange(math.prod(shape)).reshape(*shape, 1),
            thread.values + block.start if block and block.start else thread.values,
            slot.values[..., None],
        )
        table = FragmentTable(
            shape,
            rows,
            threads=block or rows.threads_used(),
            num_values=rows.slots_used(),
            replicate_size=copies,
            given=Formulas(thread.formula, slot.formula),
            warp_size=warp_size,
            ctas=ctas,
        )
        super().__init__(table, name, remarks)

    @classmethod
    def from_table(
        cls,
        shape: Sequence[int],
        tv: Any,
        *,
        first_thread: int = 0,
        name: str = "A",
        warp_size: int = NVIDIA.warp_size,
        ctas: int = 1,
    ) -> "Fragment":
        """The fragment whose thread `first_thread + t` holds element `tv[t][v]` in slot v.

        Elements are numbered row-major, and -1 is an empty slot.
        """
        shape = checked_shape(shape)
        held = _checked_table(tv)
        first = whole_number(first_thread, "first_thread", least=0)
        thread, slot = np.nonzero(held >= 0)
        limits.check_placements(len(thread), "The table")
        rows = Placements.of(held[thread, slot], thread + first, slot).distinct()
        inside = rows.element[rows.element < math.prod(shape)]
        table = FragmentTable(
            shape,
            rows,
            threads=range(first, first + len(held)),
            num_values=held.shape[1],
            replicate_size=int(np.bincount(inside).max(initial=1)),
            warp_size=warp_size,
            ctas=ctas,
        )
        return cls.of(table, name)

    def with_warp_size(self, warp_size: int) -> "Fragment":
        return self.with_table(replace(self.table, warp_size=warp_size))

    def with_element_bits(self, element_bits: int | None) -> "Fragment":
        return self.with_table(replace(self.table, element_bits=element_bits))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Fragment):
            return NotImplemented
        pairs = zip(self.placements, other.placements, strict=True)
        return self.shape == other.shape and all(np.array_equal(*pair) for pair in pairs)

    def __hash__(self) -> int:
        return hash((self.shape, *(column.tobytes() for column in self.placements)))

    @property
    def threads(self) -> range:
        """The range of its threads' numbers."""
        return self.table.threads

    @property
    def num_values(self) -> int:
        """The number of slots in each thread."""
        return self.table.num_values

    @property
    def replicate_size(self) -> int:
        """How many copies of each element it declares."""
        return self.table.replicate_size

    @property
    def warp_size(self) -> int:
        """The lanes in a warp."""
        return self.table.warp_size

    @property
    def ctas(self) -> int:
        """The number of CTAs that the threads belong to."""
        return self.table.ctas

    @property
    def element_bits(self) -> int | None:
        """The element's width, where its source says, as an instruction does."""
        return self.table.element_bits

    @property
    def placements(self) -> Placements:
        """Arrays `element`, `thread` and `slot`: a row for each placement, in that sort order."""
        return self.table.placements

    @property
    def tv(self) -> Ints:
        """A row for each thread and a column for each slot: the element's number, or -1.

        A colliding slot holds its lowest element.
        """
        return self.table.tv

    @property
    def formulas(self) -> Formulas:
        """The `thread` and `slot` formulas: as given, or else recovered from the table."""
        return self.table.formulas

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return (*fragment_findings(self.table, self.name), *self.remarks)

    def owners(self, *coordinates: int) -> list[tuple[int, int]]:
        """The sorted (thread, slot) pairs that hold an element."""
        rows = self.placements.of_element(element_number(self.name, self.shape, coordinates))
        return list(zip(rows.thread.tolist(), rows.slot.tolist(), strict=True))

    def elements(self, thread: int) -> list[Coordinates]:
        """The coordinates of what a thread holds, in slot order."""
        number = whole_number(thread, "thread", least=-limits.MAX_ID)
        rows = self.placements.where(self.placements.thread == number)
        if number not in self.threads and not len(rows.element):
            raise LayoutError(
                f"{self.name} has threads {self.threads[0]} to {self.threads[-1]}, not {number}.",
                argument="thread",
            )
        in_slot_order = rows.element[np.argsort(rows.slot, kind="stable")]
        return [coordinates_of(element, self.shape) for element in in_slot_order]

    def repeat(
        self, repeats: Sequence[int], repeat_on_thread: bool = False, lower_dim_first: bool = True
    ) -> "Fragment":
        """Tile the fragment `repeats` times along each dimension, in new slots or new threads.

        Tiles are numbered row-major if `lower_dim_first`, and column-major otherwise.
        """
        table = tiling.repeat(self.table, self.name, repeats, repeat_on_thread, lower_dim_first)
        return self.with_table(table)

    def replicate(self, replicate: int) -> "Fragment":
        """Stack whole copies of the thread block, each holding every element."""
        return self.with_table(tiling.stack(self.table, replicate))

    def condense_rep_var(self) -> "Fragment":
        """Drop the replicas that only repeat another. The table stays the same."""
        return self.with_table(tiling.condense(self.table))


def element_number(name: str, shape: Sequence[int], coordinates: Sequence[Any]) -> int:
    """The row-major number of an element; a negative coordinate counts from the end."""
    if len(coordinates) == 1 and isinstance(coordinates[0], tuple | list):
        coordinates = coordinates[0]
    numbers = [whole_number(x, "A coordinate", least=-limits.MAX_ID) for x in coordinates]
    if len(numbers) != len(shape) or any(
        not -size <= x < size for x, size in zip(numbers, shape, strict=True)
    ):
        raise LayoutError(
            f"{cell(name, numbers)} is not in the {times(shape)} tile, which runs from "
            f"{cell(name, [0] * len(shape))} to {cell(name, [size - 1 for size in shape])}."
        )
    return int(np.ravel_multi_index(numbers, shape, mode="wrap"))


def _checked_threads(threads: int | range | None) -> range | None:
    if not isinstance(threads, range):
        return None if threads is None else range(whole_number(threads, "threads"))
    if threads.step != 1 or not 0 <= threads.start < threads.stop <= limits.MAX_ID:
        message = f"threads must be a count or a range such as range(128, 256), not {threads}."
        raise LayoutError(message, argument="threads")
    return threads


def _checked_table(tv: Any) -> Ints:
    try:
        table = np.asarray(tv)
    except ValueError:
        raise LayoutError("The rows of tv differ in length. Fill empty slots with -1.") from None
    if table.ndim != 2 or not table.size or table.dtype.kind not in "iu" or table.min() < -1:
        raise LayoutError(
            "tv must have a row of element numbers for each thread, with -1 for an empty slot, "
            f"but it is {brief(tv)}."
        )
    limits.check_table(*table.shape)
    return table


def _evaluate(
    shape: tuple[int, ...],
    copies: int,
    forward_fn: Rule | None,
    forward_thread_fn: Rule | None,
    forward_index_fn: Rule | None,
) -> tuple[Tabulated, Tabulated | None]:
    """Threads by (coordinates, replica), and slots by coordinates if they are given."""
    extents = dict(zip(coordinate_names(len(shape)), shape, strict=True))
    with_replica = extents | ({REPLICA: copies} if copies > 1 else {})
    slot = None
    if forward_fn is not None:
        thread, slot = tabulate(forward_fn, with_replica, "forward_fn", outputs=2)
        assert thread is not None
        if slot and copies > 1:
            if (slot.values != slot.values[..., :1]).any():
                raise LayoutError(
                    "The slot depends on rep, but all copies of an element share one slot "
                    "number. Move rep into the thread, or use Fragment.from_table.",
                    argument="forward_fn",
                )
            formula = slot.formula and slot.formula.substitute({REPLICA: 0})
            slot = Tabulated(slot.values[..., 0], formula)
    elif forward_thread_fn is not None:
        thread = tabulate_one(forward_thread_fn, with_replica, "forward_thread_fn")
        if forward_index_fn is not None:
            slot = tabulate_one(forward_index_fn, extents, "forward_index_fn")
    else:
        raise LayoutError("A Fragment needs forward_fn or forward_thread_fn, to name its threads.")
    return Tabulated(thread.values.reshape(*shape, copies), thread.formula), slot

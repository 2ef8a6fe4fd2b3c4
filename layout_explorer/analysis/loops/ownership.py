"""Sets of threads as bit masks, and which threads may run each iteration of a loop."""

import itertools
import math
import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from layout_explorer.analysis.loops.context import FRAGMENT, PRIVATE, REDUCER
from layout_explorer.analysis.loops.model import Access, Loop
from layout_explorer.core import limits
from layout_explorer.core.arrays import Flags, Ints, run_starts
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import Formula
from layout_explorer.core.formulas.tabulate import grid_of
from layout_explorer.core.layouts.fragment import Fragment

MOST_STEPS = 4096
# Tried for each name with no value, such as a stride. Two accesses meet only if they do for all.
_STAND_INS = ((1,), (3, 5, 7, 11, 13, 17, 19, 23), (101, 67, 83, 59, 97, 71, 89, 61))


def threads_in(mask: int) -> list[int]:
    return [thread for thread, bit in enumerate(bin(mask)[:1:-1]) if bit == "1"]


class Owners(NamedTuple):
    """Elements grouped by their set of owners, of which a layout has few."""

    group: Ints  # by element
    masks: list[int]  # by group

    @classmethod
    def of(cls, fragment: Fragment) -> "Owners":
        rows = fragment.placements.where(
            fragment.table.in_table & (fragment.placements.element < fragment.size)
        )
        rows = rows.where(run_starts(rows.element, rows.thread))
        # Equal sums of random 64-bit numbers mean equal sets, short of a one in 2**64 chance.
        weights = np.frombuffer(random.Random(0).randbytes(8 * len(fragment.threads)), np.uint64)
        sums = np.zeros(fragment.size, np.uint64)
        np.add.at(sums, rows.element, weights[rows.thread - fragment.threads.start])
        _, examples, group = np.unique(sums, return_index=True, return_inverse=True)
        return cls(
            group,
            [sum(1 << t for t in rows.of_element(e).thread.tolist()) for e in examples.tolist()],
        )


class Touches(NamedTuple):
    """What one access touches, by iteration and by step of its inner serial loops."""

    access: Access
    coordinates: list[Ints]
    happens: Flags

    @classmethod
    def of(cls, loop: Loop, access: Access) -> "Touches":
        extents = loop.extents | {name: len(values) for name, values in access.serial.items()}
        grid = grid_of(extents)
        shape = tuple(extents.values())
        for name, values in (loop.outer | access.serial).items():
            grid[name] = grid[name] * values.step + values.start
        happens = np.ones(shape, bool)

        def where_it_happens(formula: Formula) -> Ints:
            """Evaluated only there, since a guard may be what keeps a divisor from 0."""
            if happens.all():
                return np.broadcast_to(formula(grid), shape)
            values = np.zeros(shape, np.int64)
            if happens.any():
                values[happens] = formula(
                    {n: np.broadcast_to(x, shape)[happens] for n, x in grid.items()}
                )
            return values

        for guard in access.guards:
            happens &= where_it_happens(guard) != 0
        flat = (math.prod(loop.extents.values()), -1)
        coordinates = [where_it_happens(index).reshape(flat) for index in access.indices or ()]
        return cls(access, coordinates, happens.reshape(flat))

    def elements(self, shape: Sequence[int]) -> Ints:
        """Element numbers; -1 where the access does not happen or is out of range."""
        inside = self.happens.copy()
        for values, size in zip(self.coordinates, shape, strict=True):
            inside &= (values >= 0) & (values < size)
        return np.where(
            inside, np.ravel_multi_index(tuple(self.coordinates), shape, mode="clip"), -1
        )


def all_touches(loop: Loop, fragments: Mapping[str, Fragment]) -> list[Touches]:
    """Of the fragments, and of whatever else is written and so might be raced for."""
    written = {access.buffer for access in loop.accesses if access.writes}
    raced = {name for name in written if loop.kinds.get(name) not in (FRAGMENT, PRIVATE, REDUCER)}
    known = [
        a for a in loop.accesses if a.indices is not None and a.buffer in raced | fragments.keys()
    ]
    steps = sum(math.prod(map(len, access.serial.values())) for access in known)
    if steps > MOST_STEPS:
        raise LayoutError(f"An iteration makes {steps:,} accesses; the limit is {MOST_STEPS:,}.")
    limits.check_placements(
        steps * math.prod(loop.extents.values()), "The loop, with all its accesses,"
    )
    touches = []
    for access in known:
        if access.buffer in fragments:
            _check_rank(access, fragments[access.buffer])
            touches.append(Touches.of(loop, access))
            continue
        with suppress(LayoutError):  # an index may divide by zero on its stand-in values
            touches.append(Touches.of(loop, _with_stand_ins(loop, access)))
    return touches


def _check_rank(access: Access, fragment: Fragment) -> None:
    rank = len(fragment.shape)
    if len(access.indices or ()) != rank:
        raise LayoutError(
            f"{access.buffer} has rank {rank}, so it needs {rank} indices.\n{access.quote}"
        )


def _with_stand_ins(loop: Loop, access: Access) -> Access:
    """The access with its indices once for each set of stand-ins, if its buffer needs any."""
    names = {
        name
        for other in loop.accesses
        if other.buffer == access.buffer
        for index in other.indices or ()
        for name in index.variables - other.serial.keys() - loop.extents.keys()
    }
    if not names:
        return access
    choices = [dict(zip(sorted(names), itertools.cycle(values))) for values in _STAND_INS]
    indices = [index.substitute(choice) for choice in choices for index in access.indices or ()]
    return access._replace(indices=tuple(indices))


class Clash(NamedTuple):
    """The first access at which an iteration has no thread left to run it."""

    code: str
    touches: int
    step: int
    needed: int  # the threads that the earlier accesses ask for, as a mask
    held: int


class Demand(NamedTuple):
    """The threads of an iteration so far: exactly `mask` once it writes, and else any of `mask`."""

    mask: int
    writes: bool = False
    clash: Clash | None = None

    def after(self, held: int, writes: bool, place: tuple[int, int]) -> "Demand":
        """Writes must come first."""
        if self.clash:
            return self
        if writes and not self.writes:
            return Demand(held, writes=True)
        fits = (
            held == self.mask
            if writes
            else held & self.mask == self.mask
            if self.writes
            else held & self.mask
        )
        if fits:
            return self._replace(mask=self.mask & held)
        return self._replace(
            clash=Clash("writes_disagree" if writes else "read_not_local", *place, self.mask, held)
        )

    @property
    def threads(self) -> list[int]:
        return [] if self.clash else threads_in(self.mask)[: None if self.writes else 1]


def demands(
    touches: Sequence[Touches], fragments: Mapping[str, Fragment], iterations: int, block: range
) -> tuple[Ints, list[Demand]]:
    """For each iteration, an index into the distinct demands."""
    owners = {name: Owners.of(fragment) for name, fragment in fragments.items()}
    everyone = -1 if any(t.access.buffer in fragments for t in touches) else 1 << block.start
    state = np.zeros(iterations, np.int64)
    distinct = [Demand(everyone)]
    for number, touch in sorted(enumerate(touches), key=lambda pair: not pair[1].access.writes):
        if (name := touch.access.buffer) not in fragments:
            continue
        group, masks = owners[name]
        for step, elements in enumerate(touch.elements(fragments[name].shape).T):
            held = np.where(elements < 0, len(masks), group[elements])
            paired = state * np.int64(len(masks) + 1) + held
            pairs, state = np.unique(paired, return_inverse=True)
            distinct = [
                distinct[old]
                if new == len(masks)
                else distinct[old].after(masks[new], touch.access.writes, (number, step))
                for old, new in (divmod(pair, len(masks) + 1) for pair in pairs.tolist())
            ]
    return state, [Demand(1 << block.start) if demand.mask < 0 else demand for demand in distinct]

"""Every loop trip and thread at which an access happens, as axes that numpy broadcasts."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from layout_explorer.core.arguments import checked_shape, whole_number
from layout_explorer.core.arrays import Flags, Ints, unravelled
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import Formula, coordinate_names
from layout_explorer.core.target import NVIDIA
from layout_explorer.kernels.front_ends.tilelang.capture import THREADS, Loop, Scope, Touch

MAX_POINTS = 2**22  # for one access
FEW_POINTS = 2**15  # enough to show a pattern
_MOST_LOOPS = 24


@lru_cache(maxsize=1024)
def _formula(text: str, names: tuple[str, ...]) -> Formula:
    return Formula.parse(text, names)


def evaluated(text: str, values: Mapping[str, Ints | int]) -> Ints:
    return _formula(text, tuple(values))(values)


def index_of(touch: Touch, iterations: tuple[int, ...]) -> list[Ints]:
    """For each dimension of the fragment: the coordinate that each iteration uses."""
    shape = checked_shape(iterations)
    values = dict(zip(coordinate_names(len(shape)), np.indices(shape, sparse=True), strict=True))
    return [np.broadcast_to(evaluated(text, values), shape).ravel() for text in touch.index]


class Points:
    """There is an axis for each loop, the `outer` ones first, and the last is the threads.

    A loop that no formula depends on has an axis of one, and counts towards the `repeats`.
    """

    def __init__(
        self,
        outer: Scope,
        inner: Scope,
        offset: str,
        threads: Sequence[int],
        constants: Mapping[str, int],
        lanes: int,
        most: int = MAX_POINTS,
    ) -> None:
        self._most = most
        loops = (*outer.loops, *inner.loops)
        if len(loops) > _MOST_LOOPS:
            raise LayoutError(f"It is inside more than {_MOST_LOOPS} loops, the limit.")
        self.outer_axes = len(outer.loops)
        self.is_cut_short = False
        self._values: dict[str, Ints | int] = {**constants, **_thread_numbers(threads, lanes)}
        self._values |= dict.fromkeys((loop.variable for loop in loops), 0)
        self._varying = {*THREADS, *(loop.variable for loop in loops)}
        texts = [offset, *outer.conditions, *inner.conditions, *(loop.trips for loop in loops)]
        self._used = {name for text in texts if text for name in self._names(text)}
        self.shape = [1] * len(loops) + [len(np.atleast_1d(self._values[THREADS[0]]))]
        self._repeats = [1] * len(loops)
        within = [self._add(axis, loops) for axis in range(len(loops))]
        exists = np.arange(self.shape[-1]) < math.prod(threads)
        self.reached = self._where(exists, within[: self.outer_axes], outer.conditions)
        self.active = self._where(self.reached, within[self.outer_axes :], inner.conditions)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def repeats(self) -> int:
        return math.prod(self._repeats)

    @property
    def executions(self) -> int:
        """The trips of the outer loops on which any thread gets here."""
        inner_axes = len(self._repeats) - self.outer_axes
        shape = [*self.shape[: self.outer_axes], *[1] * inner_axes, self.shape[-1]]
        trips = int(np.broadcast_to(self.reached, shape).any(axis=-1).sum())
        return trips * math.prod(self._repeats[: self.outer_axes])

    def values(self, text: str) -> Ints:
        return evaluated(text, self._values)

    def _names(self, text: str) -> frozenset[str]:
        return _formula(text, tuple(self._values)).variables

    def _is_fixed(self, loop: Loop) -> bool:
        return not self._names(loop.trips) & self._varying

    def _add(self, axis: int, loops: Sequence[Loop]) -> Flags:
        """Gives where the loop's variable is within its trips."""
        loop = loops[axis]
        trips = self.values(loop.trips)
        most = max(int(trips.max()), 0)
        if loop.variable not in self._used and self._is_fixed(loop):
            self._repeats[axis] = most
            return np.array(most > 0)
        later = [x for x in loops[axis + 1 :] if x.variable in self._used and self._is_fixed(x)]
        reserved = math.prod(max(int(self.values(each.trips).max()), 1) for each in later)
        room = max(self._most // (self.size * reserved), 1)
        self.is_cut_short |= most > room
        self.shape[axis] = max(min(most, room), 1)
        counter = np.arange(self.shape[axis]).reshape(-1, *[1] * (len(loops) - axis))
        self._values[loop.variable] = counter
        return np.asarray(counter < trips)

    def _where(self, flags: Flags, within: Sequence[Flags], conditions: Sequence[str]) -> Flags:
        for holds in (*within, *(self.values(text) != 0 for text in conditions)):
            if not holds.all():
                flags = flags & holds
        return flags


def _thread_numbers(threads: Sequence[int], lanes: int) -> dict[str, Ints]:
    """In whole warps."""
    if len(threads) != len(THREADS) or min(threads) < 1:
        raise LayoutError("Its block does not have three sizes.")
    total = whole_number(math.prod(threads), "A block's size", 1, NVIDIA.max_block_threads)
    numbers = np.arange(total + -total % lanes) % total
    return dict(zip(THREADS, unravelled(numbers, threads, order="F"), strict=True))

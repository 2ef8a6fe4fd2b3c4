"""Tell the trace whenever a program reaches one operation."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from layout_explorer.core.arrays import Ints
from layout_explorer.kernels.front_ends.triton.arithmetic import Datum
from layout_explorer.kernels.front_ends.triton.global_access import GlobalAccess
from layout_explorer.kernels.front_ends.triton.running import Turn
from layout_explorer.kernels.trace import Doubt, Emit, Requests, Site, Tile, Visits
from layout_explorer.notations.triton.ir.model import Value


class Planned(NamedTuple):
    """A shared access has the same `addresses` every time, since they follow from its types."""

    site: Site
    access: GlobalAccess | None = None
    tile: Tile | None = None
    addresses: Ints | None = None


class Watcher:
    """For the sites of one operation, in one run."""

    def __init__(self, planned: Sequence[Planned], emit: Emit) -> None:
        self._planned = planned
        self._emit = emit
        self._times = 0
        self._doubt = ""
        self.watched: Sequence[Value] = [
            value for each in planned if each.access for value in each.access.watched
        ]

    def see(self, data: list[Datum], turn: Turn) -> int:
        self._doubt = self._doubt or turn.doubt
        self._times += 0 if turn.doubt else turn.times
        for each in self._planned:
            if each.access:
                return each.access.emit_requests(each.site, data, turn, self._emit)
        return 0

    def finish(self) -> None:
        for site, _, tile, addresses in self._planned:
            self._emit(Visits(site, self._times))
            if self._doubt:
                self._emit(Doubt(site, self._doubt, hides_visits=True))
            if tile and addresses is not None and (self._times or self._doubt):
                repeats = self._times or 1
                self._emit(Requests(site, addresses[None], repeats, 0, tile=_giving(tile)))


def _giving(tile: Tile) -> Callable[[], Tile]:
    return lambda: tile

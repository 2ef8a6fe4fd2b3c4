"""Follow one program of a capture, and give the addresses of each of its accesses."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from layout_explorer.analysis.access.ops import INACTIVE
from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.tilelang.capture import Access, Run, Scope
from layout_explorer.kernels.front_ends.tilelang.merging import MAY_MERGE, widened
from layout_explorer.kernels.front_ends.tilelang.points import MAX_POINTS, Points
from layout_explorer.kernels.front_ends.tilelang.sites import Planned
from layout_explorer.kernels.trace import Doubt, Emit, Requests, Site, Visits

_MOST_POINTS_IN_ALL = 2**27
_SUMMARISED = (
    f"Its loops have over {MAX_POINTS:,} trips of single threads, the limit, so only the first "
    "were followed."
)


class Follower:
    """`constants` has the scalars and the block's numbers. `most_points` is for each access."""

    def __init__(
        self, arch: str, constants: Mapping[str, int], most_points: int, emit: Emit
    ) -> None:
        self._lanes = warp_size_of(arch)
        self._constants = constants
        self._most_points = most_points
        self._emit = emit
        self._points_left = _MOST_POINTS_IN_ALL

    def follow(self, planned: Iterable[Planned]) -> None:
        for site, run, access in planned:
            try:
                self._follow(site, run, access)
            except LayoutError as error:
                self._emit(Doubt(site, str(error), hides_visits=True))

    def _points(self, run: Run, inner: Scope, offset: str) -> Points:
        if self._points_left < 0:
            raise LayoutError(
                f"The accesses before it took {_MOST_POINTS_IN_ALL:,} trips of single threads to "
                "follow, the limit."
            )
        points = Points(
            run.scope, inner, offset, run.threads, self._constants, self._lanes, self._most_points
        )
        self._points_left -= points.size
        return points

    def _follow(self, site: Site, run: Run, access: Access) -> None:
        is_followed = bool(access.offset) and not site.reason
        inner, offset = (access.scope, access.offset) if is_followed else (Scope(), "")
        points = self._points(run, inner, offset)
        self._emit(Visits(site, points.executions))
        if doubt := run.scope.doubt or (_SUMMARISED if points.is_cut_short else ""):
            self._emit(Doubt(site, doubt, hides_visits=True))
        if not is_followed:
            return
        try:
            self._emit(_requests(site, access, points))
            if site.joined and points.active.any():
                self._emit(_requests(site.joined, widened(access, site.parts), points))
                self._emit(Doubt(site, MAY_MERGE))
        except LayoutError as error:
            self._emit(Doubt(site, str(error)))


def _requests(site: Site, access: Access, points: Points) -> Requests:
    offsets = points.values(access.offset).astype(np.int64)
    if ((offsets < 0) & points.active).any():
        raise LayoutError(f"With these arguments it reaches before the start of {access.buffer}.")
    start = site.array.start if site.array else 0
    addresses = np.where(points.active, start + offsets * access.bits // 8, INACTIVE)
    executions = math.prod(points.shape[: points.outer_axes])
    by_execution = np.broadcast_to(addresses, points.shape).reshape(
        executions, -1, points.shape[-1]
    )
    return Requests(site, by_execution, points.repeats, executions=0)

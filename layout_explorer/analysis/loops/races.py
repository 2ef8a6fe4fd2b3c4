"""Elements that one iteration writes and another touches."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from layout_explorer.analysis.loops.model import Loop
from layout_explorer.analysis.loops.ownership import Touches
from layout_explorer.analysis.loops.rule import iteration_named
from layout_explorer.core.arrays import Ints, run_starts
from layout_explorer.core.finding import Finding
from layout_explorer.core.wording import cell


def race_findings(
    loop: Loop, touches: Sequence[Touches], fragments: Collection[str]
) -> Iterator[Finding]:
    for name in dict.fromkeys(touch.access.buffer for touch in touches if touch.access.writes):
        mine = [touch for touch in touches if touch.access.buffer == name]
        mine = [touch for touch in mine if len(touch.coordinates) == len(mine[0].coordinates)]
        visits = np.hstack([_visits(loop, touch, number) for number, touch in enumerate(mine)])
        trip, *point, iteration, source = visits[:, np.lexsort(visits[::-1])]
        element = np.cumsum(run_starts(trip, *point)) - 1
        writes = np.array([touch.access.writes for touch in mine])[source]
        visitors = np.bincount(element[run_starts(element, iteration)])
        shared = np.flatnonzero(writes & (visitors[element] > 1))
        if not len(shared):
            continue
        row = shared[0]
        other = np.argmax((element == element[row]) & (iteration != iteration[row]))
        first, first_point = iteration_named(loop, iteration[row])
        second, second_point = iteration_named(loop, iteration[other])
        what = (
            cell(name, [x[row] for x in point]) if name in fragments else f"one element of {name}"
        )
        yield Finding(
            "order_dependent",
            "warning",
            f"The result can depend on order: {what} is written at {first}, and "
            f"{'written' if writes[other] else 'read'} at {second}."
            f"\n{mine[source[row]].access.quote}\n",
            "Use a reduction, an inner serial loop, or a second buffer.",
            cells=(first_point, second_point),
        )


def _visits(loop: Loop, touch: Touches, number: int) -> Ints:
    """A column for each time the access happens. The trips of an outer loop do not race."""
    iteration = np.nonzero(touch.happens)[0]
    parallel = math.prod(size for name, size in loop.extents.items() if name not in loop.outer)
    coordinates = [values[touch.happens] for values in touch.coordinates]
    return np.stack(
        [iteration // parallel, *coordinates, iteration, np.full(len(iteration), number)]
    )

"""Which waste is worth mending: a small model of time, fitted to `benchmarks/waste.py`.

Three things work side by side in an SM, and the busiest sets the time. Take a copy whose threads
each read 8 neighbouring floats, one at a time. That is 8 times the ideal sectors, but for each
kilobyte it keeps the cache busy for 72 cycles, and memory for 180. So it costs nothing. Written
that way, the same kilobyte keeps the path of stores busy for 550 cycles, and triples the time.

Arithmetic and latency are not modelled. So this ranks waste and sets severities, and no more.
"""

from collections.abc import Iterable
from typing import NamedTuple

from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.target import SECTOR_BYTES
from layout_explorer.kernels.costs import SECTORS_IN_A_LINE
from layout_explorer.kernels.tally import Count
from layout_explorer.kernels.trace import Site

WORTH_MENDING = 1.2  # the model's time, over its time with no waste
# In cycles of one of an H100's SMs.
_SECTOR_FROM_MEMORY = 2.8
_SECTOR_STORED = 1.4
_LINE_STORED = 3.0
_PARTLY_WRITTEN = 2  # such a sector is read before it is written


class Cycles(NamedTuple):
    memory: float = 0
    cache: float = 0
    stores: float = 0

    @classmethod
    def total(cls, parts: Iterable["Cycles"]) -> "Cycles":
        return cls(*map(sum, zip(*parts, strict=True)))


class Load(NamedTuple):
    """What a site would take with no waste, and what its waste adds."""

    least: Cycles = Cycles()
    waste: Cycles = Cycles()

    @classmethod
    def total(cls, loads: Iterable["Load"]) -> "Load":
        return cls(*map(Cycles.total, zip(*loads, strict=True)))

    def slowdown(self, waste: Iterable[Cycles]) -> float:
        """Of a whole kernel, if it had only this waste."""
        return max(Cycles.total([self.least, *waste])) / (max(self.least) or 1)


def unused_sectors(count: Count) -> int:
    """Of those above the ideal, the ones that hold nothing which the block ever uses."""
    return min(count.cost - count.ideal, count.unused_bytes // SECTOR_BYTES)


def load_of(site: Site, count: Count) -> Load:
    excess = count.cost - count.ideal
    if site.space == SHARED:
        return Load(Cycles(cache=count.ideal), Cycles(cache=excess))
    unused = unused_sectors(count)
    lines = max(count.ideal / SECTORS_IN_A_LINE, count.requests) if excess else count.lines
    passes = min(lines, count.passes)
    least = Cycles(_SECTOR_FROM_MEMORY * (count.fetched - unused), passes)
    waste = Cycles(_SECTOR_FROM_MEMORY * unused, count.passes - passes)
    if site.kind.endswith("load"):
        return Load(least, waste)
    stores = _SECTOR_STORED * count.ideal + _LINE_STORED * lines
    more = _SECTOR_STORED * excess + _LINE_STORED * max(count.lines - lines, 0)
    return Load(
        least._replace(stores=stores),
        waste._replace(memory=_PARTLY_WRITTEN * waste.memory, stores=more),
    )

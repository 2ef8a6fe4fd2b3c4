"""Count a trace's events, site by site.

A shift by whole lines changes no cost. So most executions repeat a pattern that has been counted,
in another block or on another trip of a loop, and are only looked up.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from layout_explorer.analysis.access.ops import INACTIVE
from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.target import LINE_BYTES, SECTOR_BYTES
from layout_explorer.kernels.costs import costs_of, op_of
from layout_explorer.kernels.footprint import Footprint, used_sectors
from layout_explorer.kernels.trace import (
    BlocksEnd,
    Doubt,
    Event,
    Hazard,
    Requests,
    Results,
    Site,
    Tile,
    Visits,
)

_MOST_REMEMBERED = 2**25  # bytes of patterns
_MOST_KEPT_OF_A_SITE, _MOST_KEPT = 2**18, 2**23  # addresses
_IDLE = LINE_BYTES  # in a pattern, whose addresses are all below this


class Execution(NamedTuple):
    """`addresses` are by instruction and thread."""

    waste: int
    cost: int
    addresses: Ints
    tile: Callable[[], Tile] | None


@dataclass
class Count:
    """The totals of the executions that were known. With a `doubt`, there may be more.

    `fetched` are the sectors that it was the first of its block to touch. `kept` has the distinct
    executions of one `block`, the first that got there; and all of them, unless it `is_cut`.
    """

    number: int
    executions: int | None = 0
    requests: int = 0
    cost: int = 0
    ideal: int = 0
    lines: int = 0
    passes: int = 0
    fetched: int = 0
    unused_bytes: int = 0
    doubt: str = ""
    worst: Execution | None = None
    block: int | None = None
    kept: dict[bytes, Ints] = field(default_factory=dict)
    is_cut: bool = False

    def scale(self, factor: float) -> None:
        for name in ("requests", "cost", "ideal", "lines", "passes", "fetched", "unused_bytes"):
            setattr(self, name, round(getattr(self, name) * factor))
        self.executions = self.executions and round(self.executions * factor)


@dataclass
class _Pattern:
    requests: int
    cost: int
    ideal: int
    lines: int
    passes: int
    sectors: tuple[Ints, Ints] | None = None


class Tally:
    """Give `see` to a trace's `play`, and then call `finish`."""

    def __init__(self, arch: str, sites: Iterable[Site] = (), has_footprints: bool = True) -> None:
        self.counts = {site: Count(number) for number, site in enumerate(sites)}
        self.remarks: list[Finding] = []
        self.hazards: list[Hazard] = []
        self.results = Results()
        self._kept = 0
        self._arch = arch
        self._lanes = warp_size_of(arch)
        self._has_footprints = has_footprints
        self._footprints: dict[bool, Footprint] = defaultdict(Footprint)  # by whether it loads
        self._patterns: dict[tuple[str, str], dict[bytes, _Pattern]] = defaultdict(dict)
        self._remembered = 0

    def see(self, event: Event) -> None:
        if isinstance(event, Finding):
            self.remarks.append(event)
            return
        if isinstance(event, Hazard):
            self.hazards.append(event)
            self.remarks.append(event.finding)
            return
        if isinstance(event, Results):
            self.results = event
            return
        if isinstance(event, BlocksEnd):
            self._settle()
            return
        if event.site not in self.counts:
            self.counts[event.site] = Count(len(self.counts))
        count = self.counts[event.site]
        if isinstance(event, Doubt):
            is_first = not count.doubt or (event.hides_visits and count.executions is not None)
            count.doubt = event.reason if is_first else count.doubt
            count.executions = None if event.hides_visits else count.executions
        elif isinstance(event, Visits):
            _visit(count, event.times)
        else:
            each_once = len(event.addresses) * event.repeats
            _visit(count, each_once if event.executions is None else event.executions)
            try:
                self._count(event, count)
            except LayoutError as error:  # the card has no rule for it
                count.doubt = count.doubt or str(error)

    def finish(self) -> None:
        self._settle()
        for site, count in self.counts.items():
            footprint = self._footprints[site.kind.endswith("load")]
            count.fetched = footprint.fetched[count.number]
            count.unused_bytes = footprint.unused_bytes[count.number]
            if self.results.scale != 1:
                count.scale(self.results.scale)

    def _settle(self) -> None:
        for footprint in self._footprints.values():
            footprint.settle()

    def _count(self, event: Requests, count: Count) -> None:
        site = event.site
        addresses = self._in_whole_warps(event.addresses, site)
        flat = addresses.reshape(len(addresses), -1)
        shifts = flat.max(axis=1) & -LINE_BYTES
        relative = flat - shifts[:, None]
        relative[flat < 0] = _IDLE
        alike = defaultdict(list)
        for number, row in enumerate(relative):
            alike[row.tobytes()].append(number)
        patterns = self._known(site, {key: flat[numbers[0]] for key, numbers in alike.items()})
        if not (event.tile or count.is_cut):
            self._keep(event, addresses, count)
        for key, numbers in alike.items():
            pattern = patterns[key]
            if not pattern.cost:
                continue
            _add(count, pattern, len(numbers) * event.repeats)
            badness = (pattern.cost - pattern.ideal, pattern.cost)
            if count.worst is None or badness > count.worst[:2]:
                count.worst = Execution(
                    *badness, np.maximum(addresses[numbers[0]], INACTIVE), event.tile
                )
            if self._has_footprints and site.space != SHARED:
                if pattern.sectors is None:
                    row = relative[numbers[0]]
                    width = op_of(site.instruction, site.space).width
                    pattern.sectors = used_sectors(row[row != _IDLE], width)
                sectors, masks = pattern.sectors
                blocks = None if event.blocks is None else event.blocks[numbers]
                self._footprints[site.kind.endswith("load")].add(
                    count.number, sectors + shifts[numbers, None] // SECTOR_BYTES, masks, blocks
                )

    def _keep(self, event: Requests, addresses: Ints, count: Count) -> None:
        if event.blocks is not None:
            if count.block is None:
                count.block = int(event.blocks[(addresses >= 0).any(axis=(1, 2)).argmax()])
            if (
                not 0
                <= (place := count.block - int(event.blocks[0]))
                < len(addresses) * event.repeats
            ):
                return
            addresses = addresses[place % len(addresses), None]
        for execution in addresses:
            if len(count.kept) * execution.size >= _MOST_KEPT_OF_A_SITE or self._kept >= _MOST_KEPT:
                count.is_cut = True
                return
            if (key := np.maximum(execution, INACTIVE).tobytes()) not in count.kept:
                count.kept[key] = np.frombuffer(key, np.int64).reshape(execution.shape)
                self._kept += execution.size

    def _in_whole_warps(self, addresses: Ints, site: Site) -> Ints:
        """Lanes that give no address are idle."""
        addresses = addresses.astype(np.int64, copy=False)
        if missing := -addresses.shape[2] % self._lanes:
            addresses = np.pad(addresses, ((0, 0), (0, 0), (0, missing)), constant_values=INACTIVE)
        givers = op_of(site.instruction, site.space).addressing_lanes(self._lanes)
        if givers == self._lanes:
            return addresses
        return np.where(np.arange(addresses.shape[2]) % self._lanes < givers, addresses, INACTIVE)

    def _known(self, site: Site, examples: dict[bytes, Ints]) -> dict[bytes, _Pattern]:
        if self._remembered > _MOST_REMEMBERED:
            self._patterns.clear()
            self._remembered = 0
        known = self._patterns[site.instruction, site.space]
        if fresh := [key for key in examples if key not in known]:
            addresses = np.stack([examples[key] for key in fresh]).reshape(-1, self._lanes)
            addresses = np.maximum(addresses, INACTIVE)
            costs = costs_of(addresses, site.instruction, site.space, self._arch)
            by_request = np.stack([costs.cost > 0, *costs]).reshape(5, len(fresh), -1)
            for key, totals in zip(fresh, by_request.sum(axis=2).T.tolist(), strict=True):
                known[key] = _Pattern(*totals)
            self._remembered += addresses.nbytes
        return known


def _visit(count: Count, times: int) -> None:
    if count.executions is not None:
        count.executions += times


def _add(count: Count, pattern: _Pattern, times: int) -> None:
    count.requests += times * pattern.requests
    count.cost += times * pattern.cost
    count.ideal += times * pattern.ideal
    count.lines += times * pattern.lines
    count.passes += times * pattern.passes

"""The picture of each site's worst execution, and a better layout where there is one."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from layout_explorer.analysis.banks.conflicts import BankConflicts, conflicts_of
from layout_explorer.analysis.banks.suggest import Move, Option, search
from layout_explorer.analysis.coalescing.access import Coalescing, coalescing_of, way_out
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.wording import count
from layout_explorer.kernels.holdings import fragment_of
from layout_explorer.kernels.operation import Detail
from layout_explorer.kernels.tally import Count
from layout_explorer.kernels.tiles import tile_of
from layout_explorer.kernels.trace import Array, Site, Tile, Trace

_OTHERWISE = "Change which thread holds what instead."
_MOST_DRAWN = 32  # executions
_WIDEN = "Give each thread several neighbouring elements, and move them as one aligned vector."


class Adviser:
    """It sees all the sites at once, so that a fix can serve all those of one array."""

    def __init__(self, counts: Mapping[Site, Count], trace: Trace) -> None:
        self._counts = counts
        self._arch = trace.arch
        self._dialect = trace.dialect
        self._users: dict[Array | None, list[Site]] = defaultdict(list)
        for site in counts:
            self._users[site.array].append(site)
        self._tile = cache(self._uncached_tile)
        self._conflicts = cache(_conflicts)
        self._best = cache(self._uncached_best)

    def detail(self, site: Site) -> Detail:
        if site.exhibit:
            result, account = site.exhibit()
            return Detail(result, account=account)
        if self._counts[site].worst is None or site.space == "local":
            return Detail()
        try:
            return self._of_shared(site) if site.space == SHARED else self._of_global(site)
        except LayoutError as error:
            return Detail(account=f"{self._dialect.undrawable} {error}")

    def fragment(self, site: Site) -> Fragment | None:
        counted = self._counts[site]
        with suppress(LayoutError):
            if counted.worst and site.space != "local":
                is_known = counted.worst.tile or not counted.kept
                return (
                    self._tile(site).fragment
                    if is_known
                    else fragment_of(site, counted, self._arch)
                )
        return None

    def trips(self, site: Site) -> Coalescing | None:
        """Its detail has the worst execution alone."""
        counted = self._counts[site]
        if site.space != "global" or counted.worst is None or len(counted.kept) < 2:
            return None
        kept = [*list(counted.kept.values())[:_MOST_DRAWN], counted.worst.addresses]
        with suppress(LayoutError):
            tile = tile_of(site, np.concatenate(kept), self._arch)
            return coalescing_of(tile.fragment, tile.memory, tile.element_bytes, tile.op, 0)
        return None

    def _uncached_tile(self, site: Site) -> Tile:
        counted = self._counts[site]
        assert counted.worst is not None
        if counted.worst.tile:
            return counted.worst.tile()
        # A launch unrolls a tile into many executions, and a swizzle has to serve them all.
        is_of_a_launch = counted.block is not None and site.space == SHARED
        others = list(counted.kept.values())[:_MOST_DRAWN] if is_of_a_launch else []
        return tile_of(site, np.concatenate([*others, counted.worst.addresses]), self._arch)

    def _of_global(self, site: Site) -> Detail:
        tile = self._tile(site)
        result = coalescing_of(tile.fragment, tile.memory, tile.element_bytes, tile.op, 0)
        result = replace(result, widest=tile.widest or result.widest)
        account = result.account(result.worst())
        if result.sectors == result.ideal:
            return Detail(result, None, account, tile.obstacle or _WIDEN)
        advice = way_out(result, tile.obstacle)
        better = result.suggestion
        if better is None or better.sectors == result.sectors:
            return Detail(result, None, account, advice)
        words, code, spellings = self._dialect.for_threads(better.spellings)
        advice = f"{advice} {words}".strip()
        return Detail(result, better, account, advice, code, spellings)

    def _tiles_of(self, site: Site) -> list[Tile]:
        """Of each distinct access to its array."""
        users = self._users[site.array] if site.array else [site]
        return list(dict.fromkeys(self._tile(each) for each in users if self._counts[each].worst))

    def _of_shared(self, site: Site) -> Detail:
        tiles = self._tiles_of(site)
        place = tiles.index(self._tile(site))
        results = [self._conflicts(tile) for tile in tiles]
        result = results[place]
        account, _ = result.account(*result.worst())
        plain = Detail(result, account=account, partners=_without(results, place))
        if result.ways == 1:
            return plain
        plain = plain._replace(account=f"It has {result.ways}-way conflicts. {account}")
        if obstacle := self._obstacle(site, tiles):
            return plain._replace(advice=f"{obstacle}, so no swizzle is offered. {_OTHERWISE}")
        before, option = self._best(tuple(tiles))
        if option is None or option.accesses[place].wavefronts >= before[place].wavefronts:
            return plain._replace(advice=f"No swizzle was found that helps. {_OTHERWISE}")
        assert site.array is not None
        words, code, spellings = self._dialect.for_memory(
            site.array, option.layout, option.spellings
        )
        outcome = "no conflict" if option.ways == 1 else f"{option.ways}-way conflicts at worst"
        accesses = count(len(before), "access has", "accesses have")
        advice = f"With {option.description}, the buffer's {accesses} {outcome}. {words}".strip()
        fixed, partners = option.accesses[place], _without(before, place)
        return Detail(before[place], fixed, plain.account, advice, code, spellings, partners)

    def _obstacle(self, site: Site, tiles: list[Tile]) -> str:
        """Why no other layout can be offered for its array."""
        array = site.array
        if array is None:
            return "Its array is not known"
        name = array.name or "this buffer"
        if array.fixed_by:
            return array.fixed_by
        for user in self._users[array]:
            own = self._counts[user]
            if (user.reason or own.doubt) and own.executions != 0 and own.worst is None:
                return f"Another access to {name} is not counted"
        if any(tile.in_whole is None and tile.memory is not array.layout for tile in tiles):
            return f"{name} is used through a view or across stages"
        return ""

    def _uncached_best(self, tiles: tuple[Tile, ...]) -> tuple[list[BankConflicts], Option | None]:
        """Each access as one of the whole array, and the best layout for them all."""
        with suppress(LayoutError):
            wholes = [tile.in_whole() if tile.in_whole else tile for tile in tiles]
            before = [self._conflicts(tile) for tile in wholes]
            now = sum(each.wavefronts for each in before)
            best = self._better_than(now, wholes)
            if self._dialect.narrows and (best is None or best.ways > 1):
                narrowed = [_with_single_elements(tile) for tile in wholes]
                best = self._better_than(best.wavefronts if best else now, narrowed) or best
            return before, best
        return [], None

    def _better_than(self, wavefronts: int, tiles: list[Tile]) -> Option | None:
        memory, size = tiles[0].memory, tiles[0].element_bytes
        moves = [Move.of(tile.fragment, memory, size, tile.op) for tile in tiles]
        gains = (x for x in search(moves, memory, size).options if x.wavefronts < wavefronts)
        return next((x for x in gains if self._dialect.may_pad or not x.wasted_bytes), None)


def _with_single_elements(tile: Tile) -> Tile:
    verb = tile.op.partition(".")[0]
    is_plain = verb in ("ld", "st") and tile.element_bytes >= 1
    return replace(tile, op=f"{verb}.b{int(8 * tile.element_bytes)}") if is_plain else tile


def _conflicts(tile: Tile) -> BankConflicts:
    return conflicts_of(tile.fragment, tile.memory, tile.element_bytes, tile.op)


def _without(results: list[BankConflicts], place: int) -> tuple[BankConflicts, ...]:
    return (*results[:place], *results[place + 1 :])

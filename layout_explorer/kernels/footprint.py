"""The sectors that a block touches at all, and the bytes of them that it ever uses."""

from collections import Counter

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.target import SECTOR_BYTES

_BLOCK_SHIFT = 37  # bits of a sector's number
_MOST_WAITING = 2**20
_MOST_KEPT = 2**20  # sectors, which is far more than an SM's cache holds


def used_sectors(addresses: Ints, width: int) -> tuple[Ints, Ints]:
    """Each distinct sector, with a bit for each of its bytes that is used."""
    sectors, within = np.divmod(addresses, SECTOR_BYTES)
    order, starts = _runs(sectors)
    masks = (np.int64(2**width - 1) << within) & (2**SECTOR_BYTES - 1)
    return sectors[order[starts]], np.bitwise_or.reduceat(masks[order], starts)


def _runs(keys: Ints) -> tuple[Ints, Ints]:
    order = np.argsort(keys, kind="stable")
    return order, np.flatnonzero(np.diff(keys[order], prepend=keys.min() - 1))


class Footprint:
    """A sector is charged to the first site that touches it. Sites are numbers here."""

    def __init__(self) -> None:
        self.fetched: Counter[int] = Counter()
        self.unused_bytes: Counter[int] = Counter()
        self._parts: list[tuple[Ints, Ints, Ints]] = []
        self._waiting = 0

    def add(self, site: int, sectors: Ints, masks: Ints, blocks: Ints | None) -> None:
        """`sectors` has a row for each execution, and all rows have the same `masks`."""
        keys = (
            sectors
            if blocks is None
            else sectors + (blocks[:, None].astype(np.int64) << _BLOCK_SHIFT)
        )
        self._parts.append((keys.ravel(), np.tile(masks, len(keys)), np.full(keys.size, site)))
        self._waiting += keys.size
        if self._waiting > _MOST_WAITING and len(self._merged()[0]) > _MOST_KEPT:
            self.settle()

    def _merged(self) -> tuple[Ints, Ints, Ints]:
        keys, masks, sites = map(np.concatenate, zip(*self._parts, strict=True))
        order, starts = _runs(keys)
        firsts = order[starts]
        self._parts = [(keys[firsts], np.bitwise_or.reduceat(masks[order], starts), sites[firsts])]
        self._waiting = 0
        return self._parts[0]

    def settle(self) -> None:
        """Charge all that has been touched, and forget it."""
        if not self._parts:
            return
        _, masks, sites = self._merged()
        sites = sites.astype(np.intp)
        unused = np.bincount(sites, SECTOR_BYTES - np.bitwise_count(masks).astype(np.int32))
        self.fetched.update(dict(enumerate(np.bincount(sites).tolist())))
        self.unused_bytes.update(dict(enumerate(map(int, unused))))
        self._parts = []

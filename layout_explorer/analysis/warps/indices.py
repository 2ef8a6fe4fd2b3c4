"""The lane, warp and warp group of each thread of a block, as TileLang's `get_*_idx` give them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from layout_explorer.core.arguments import checked_sizes
from layout_explorer.core.arrays import Ints, read_only
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.result import Result
from layout_explorer.core.target import NVIDIA, Target
from layout_explorer.core.wording import count, times

INDEX_COLUMNS = ("lane_idx", "warp_idx", "warp_idx_sync", "warp_group_idx")


class Block(NamedTuple):
    """blockDim. Threads are numbered linearly, with x varying fastest."""

    x: int
    y: int = 1
    z: int = 1

    @classmethod
    def of(cls, block: int | Sequence[int] | str) -> "Block":
        sizes = checked_sizes(block, "block")
        if len(sizes) > len(cls._fields):
            message = f"A block has 1 to 3 dimensions, but {times(sizes)} has {len(sizes)}."
            raise LayoutError(message, argument="block")
        if math.prod(sizes) > NVIDIA.max_block_threads:
            raise LayoutError(
                f"Block {times(sizes)} has {math.prod(sizes):,} threads, but a GPU launches at "
                f"most {NVIDIA.max_block_threads:,} in a block.",
                argument="block",
            )
        return cls(*sizes)

    @property
    def size(self) -> int:
        return self.x * self.y * self.z

    def __str__(self) -> str:
        shown = self[:] if self.z > 1 else self[:2]
        return str(self.x) if self.x == self.size else str(shown)


@dataclass(frozen=True, eq=False, repr=False)
class WarpTable(Result):
    """One read-only array for each index function, by linear thread id."""

    block: Block
    """The block's sizes along x, y and z."""
    warp_size: int
    """The lanes in a warp."""
    warps_per_group: int
    """The warps in a group."""
    lane_idx: Ints
    """Each thread's place in its warp."""
    warp_idx: Ints
    """Each thread's warp."""
    warp_idx_sync: Ints
    """The same, as the warp's first lane hands it round."""
    warp_group_idx: Ints
    """Each thread's group of warps."""
    findings: tuple[Finding, ...]


def warp_table(
    block: int | Sequence[int],
    warp_size: int = NVIDIA.warp_size,
    warps_per_group: int = NVIDIA.warps_per_group,
) -> WarpTable:
    """The indices of every thread of a block, given as a thread count or as (x, y, z).

    >>> table = warp_table((32, 8))
    >>> int(table.lane_idx[133]), int(table.warp_idx[133]), int(table.warp_group_idx[133])
    (5, 4, 1)
    """
    shape = Block.of(block)
    target = Target(warp_size, warps_per_group)
    findings = []
    if lanes := shape.size % target.warp_size:
        findings.append(
            Finding(
                "partial_warp",
                "note",
                f"Warp {shape.size // target.warp_size} has only {count(lanes, 'thread')} of "
                f"{target.warp_size}.",
                "Its other lanes are inactive, so do not shuffle values from them.",
                threads=tuple(range(shape.size - lanes, shape.size)),
            )
        )
    columns = index_columns(np.arange(shape.size), target)
    return WarpTable(
        shape, target.warp_size, target.warps_per_group, **columns, findings=tuple(findings)
    )


def index_columns(thread: Ints, target: Target) -> dict[str, Ints]:
    warp, lane = np.divmod(thread, target.warp_size)
    columns = (lane, warp, warp, warp // target.warps_per_group)
    return dict(zip(INDEX_COLUMNS, map(read_only, columns), strict=True))

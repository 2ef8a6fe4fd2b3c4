"""The cost of one global-memory request: the distinct sectors of the whole warp's active lanes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from layout_explorer.analysis.access.ops import INACTIVE, Op, checked_addresses
from layout_explorer.core.arrays import Ints
from layout_explorer.core.layouts.spaces import GLOBAL
from layout_explorer.core.target import NVIDIA, SECTOR_BYTES

EVIDENCE = "NVIDIA's rule, as measured on an H100."


class Demand(NamedTuple):
    """By request: the sectors that it touches, and the distinct bytes that it wants of them."""

    sectors: Ints
    wanted_bytes: Ints

    @property
    def ideal(self) -> Ints:
        """The sectors that would hold those bytes, if they lay side by side."""
        return -(-self.wanted_bytes // SECTOR_BYTES)


def demand(addresses: Ints, width: int) -> Demand:
    """`addresses` has a row for each request. An aligned access never straddles two sectors."""
    ordered = np.sort(addresses, axis=1)
    return Demand(_distinct(ordered // SECTOR_BYTES), _distinct(ordered) * width)


def _distinct(ordered: Ints) -> Ints:
    changes = (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1)
    return np.asarray(changes + (ordered[:, 0] != INACTIVE))


def sectors(op: str, addresses: Iterable[int | None]) -> int:
    """The 32-byte sectors that one warp's global load or store touches.

    `addresses` holds a byte address for each of the 32 lanes, or None for an inactive one.

    >>> sectors("ld.b32", range(0, 128, 4)), sectors("ld.b32", range(4, 132, 4))
    (4, 5)
    """
    instruction = Op.named(op, GLOBAL)
    checked = checked_addresses(instruction, addresses, NVIDIA.warp_size)
    return int(demand(checked[None], instruction.width).sectors[0])

"""AMD's LDS banks. We have no such card: these are others' published measurements.

The reads were timed for AMD's kernel optimisation guide (amd-shark-ai), and HipKittens counted
CDNA 4's. What neither settles has no entry here, and gets no verdict.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from layout_explorer.analysis.access.ops import Op
from layout_explorer.analysis.banks.model import BankModel
from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.arrays import Ints

TITLES = {"cdna3": "CDNA 3", "cdna4": "CDNA 4", "rdna3": "RDNA 3", "rdna4": "RDNA 4"}
_BANK_BYTES = 4


def _bit(lane: Ints, number: int) -> Ints:
    return lane >> number & 1


def _runs_of(length: int) -> Callable[[Ints], Ints]:
    return lambda lane: lane // length


def _crossed_eights(lane: Ints) -> Ints:
    """Lanes 0-3 with 20-23, 4-7 with 16-19, 8-11 with 28-31, 12-15 with 24-27, and so on."""
    return 4 * _bit(lane, 5) + 2 * _bit(lane, 3) + (_bit(lane, 2) ^ _bit(lane, 4))


def _crossed_sixteens(lane: Ints) -> Ints:
    """Lanes 0-3, 12-15 and 20-27; the rest of the first 32; and so on."""
    return 2 * _bit(lane, 5) + (_bit(lane, 2) ^ _bit(lane, 3) ^ _bit(lane, 4))


class _Rule(NamedTuple):
    banks: int
    group_of: Callable[[Ints], Ints]

    def grouping(self, _: BankModel, __: Op, addresses: Ints) -> Ints:
        return np.broadcast_to(self.group_of(np.arange(addresses.shape[1])), addresses.shape)


_NARROW_READS = {"ld.b32": _Rule(32, _runs_of(32)), "ld.b64": _Rule(32, _runs_of(16))}
_RULES = {
    "cdna3": {
        **_NARROW_READS,
        "ld.b128": _Rule(32, _crossed_eights),
        "st.b32": _Rule(32, _runs_of(32)),
        "st.b64": _Rule(32, _runs_of(16)),
        "st.b128": _Rule(32, _runs_of(8)),
    },
    "cdna4": {
        "ld.b64": _Rule(64, _runs_of(32)),
        "ld.b128": _Rule(64, _crossed_sixteens),
        "st.b64": _Rule(32, _runs_of(16)),
    },
    "rdna3": {**_NARROW_READS, "ld.b128": _Rule(32, _crossed_eights)},
    "rdna4": {**_NARROW_READS, "ld.b128": _Rule(32, _runs_of(8))},
}
MODELS = {
    family: {
        op: BankModel(
            f"AMD's rule for {TITLES[family]}, from others' published measurements.",
            warp_size_of(family),
            rule.banks,
            _BANK_BYTES,
            rule.grouping,
            f"AMD's {TITLES[family]}",
        )
        for op, rule in rules.items()
    }
    for family, rules in _RULES.items()
}
DISPUTED = {("cdna4", "ld.b32"): "sources disagree on whether it has 32 banks or 64"}

"""How far an element may have to travel, from not at all to another CTA."""

from typing import NamedTuple


class Level(NamedTuple):
    distance: str  # its key in a comparison's counts
    verdict: str  # the comparison's, if nothing travels further
    move: str  # what such an element must do
    sign: str
    needs: str
    way_out: str


SAME = Level("same", "identical", "stay", "=", needs="", way_out="")
OTHER_SLOT = Level(
    "other_slot",
    "registers",
    "change slot",
    "S",
    needs="Needs only register moves",
    way_out="Each thread only has to reorder its own registers.",
)
OTHER_LANE = Level(
    "other_lane",
    "shuffle",
    "change lane",
    "L",
    needs="Needs warp shuffles",
    way_out="Warp shuffles can do it; or give both sides the same layout.",
)
OTHER_WARP = Level(
    "other_warp",
    "shared_memory",
    "change warp",
    "W",
    needs="Needs shared memory",
    way_out="Copy it through shared memory, or give both sides the same layout.",
)
OTHER_CTA = Level(
    "other_cta",
    "distributed_shared_memory",
    "change CTA",
    "C",
    needs="Needs distributed shared memory",
    way_out="Copy it through the cluster's shared memory, or split both sides alike among CTAs.",
)
LEVELS = (SAME, OTHER_SLOT, OTHER_LANE, OTHER_WARP, OTHER_CTA)


def rank_of(verdict: str) -> int:
    """A higher rank is further."""
    return [level.verdict for level in LEVELS].index(verdict)

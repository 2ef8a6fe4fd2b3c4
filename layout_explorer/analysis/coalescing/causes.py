"""Why one request touches more sectors than its bytes need."""

from typing import NamedTuple

import numpy as np

from layout_explorer.analysis.access.ops import WIDEST
from layout_explorer.analysis.coalescing.model import demand
from layout_explorer.core.arrays import Ints
from layout_explorer.core.target import SECTOR_BYTES
from layout_explorer.core.wording import count

STRIDE = "stride"
MISALIGNMENT = "misalignment"
NARROW = "narrow"


class Cause(NamedTuple):
    kind: str
    sentence: str
    lanes: tuple[int, ...]


def cause_of(addresses: Ints, siblings: Ints, width: int) -> Cause:
    """`addresses` are a wasteful request's, and `siblings` those of all its warp's requests."""
    active = np.flatnonzero(addresses >= 0)
    pieces, first_use = np.unique(addresses[active], return_index=True)
    lanes = active[first_use]
    starts = np.flatnonzero(np.diff(pieces, prepend=pieces[0]) != width)
    run_bytes = np.diff(starts, append=len(pieces)) * width
    if_aligned = -(-run_bytes // SECTOR_BYTES)
    cost = demand(addresses[None], width)
    lost_to_alignment = cost.sectors[0] - if_aligned.sum()
    lost_to_gaps = if_aligned.sum() - cost.ideal[0]
    if lost_to_alignment >= lost_to_gaps:
        offsets = pieces[starts] % SECTOR_BYTES
        run = np.argmax(-(-(offsets + run_bytes) // SECTOR_BYTES) > if_aligned)
        lane = int(lanes[starts[run]])
        sentence = (
            f"The cause is misalignment: a run of {run_bytes[run]:,} bytes, from lane {lane} on, "
            f"starts {count(int(offsets[run]), 'byte')} into a sector, and spills into one more."
        )
        return Cause(MISALIGNMENT, sentence, (lane,))
    pair = (int(lanes[0]), int(lanes[starts[1]]))
    apart = int(pieces[starts[1]] - pieces[0])
    holds_neighbour = (abs(siblings[:, pair[0]] - pieces[0]) == width).any()
    if run_bytes[0] == width and holds_neighbour and apart <= WIDEST:  # else no width closes it
        sentence = (
            f"The cause is a narrow access: lane {pair[0]} holds neighbouring elements, but moves "
            f"{count(width, 'byte')} of them at a time, while lane {pair[1]} is {apart:,} bytes on."
        )
        return Cause(NARROW, sentence, pair)
    sentence = (
        f"The cause is a stride: lanes {pair[0]} and {pair[1]} start {apart:,} bytes apart, and "
        f"the request wants only {run_bytes[0]:,} of those bytes."
    )
    return Cause(STRIDE, sentence, pair)

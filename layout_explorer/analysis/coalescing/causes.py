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
RAGGED = "ragged"


class Cause(NamedTuple):
    kind: str
    sentence: str
    lanes: tuple[int, ...]


def cause_of(addresses: Ints, siblings: Ints, width: int, row_starts: Ints) -> Cause:
    """`addresses` are a wasteful request's, and `siblings` those of all its warp's requests.

    `row_starts` are the sorted addresses at which the tile's rows begin.
    """
    active = np.flatnonzero(addresses >= 0)
    pieces, first_use = np.unique(addresses[active], return_index=True)
    lanes = active[first_use]
    starts = np.flatnonzero(np.diff(pieces, prepend=pieces[0]) != width)
    run_bytes = np.diff(starts, append=len(pieces)) * width

    def sectors_from(offsets: Ints | int) -> Ints:
        return np.asarray(-(-(offsets % SECTOR_BYTES + run_bytes) // SECTOR_BYTES))

    own_rows = row_starts[np.searchsorted(row_starts, pieces[starts], side="right") - 1]
    now = sectors_from(pieces[starts])
    with_aligned_rows = sectors_from(pieces[starts] - own_rows)
    cost = demand(addresses[None], width)
    lost_to_alignment = cost.sectors[0] - with_aligned_rows.sum()
    lost_to_gaps = sectors_from(0).sum() - cost.ideal[0]

    def spilling(kind: str, title: str, otherwise: Ints) -> Cause:
        run = np.argmax(now > otherwise)
        lane = int(lanes[starts[run]])
        inside = count(int(pieces[starts[run]] % SECTOR_BYTES), "byte")
        sentence = (
            f"The cause is {title}: a run of {run_bytes[run]:,} bytes, from lane {lane} on, "
            f"starts {inside} into a sector, and spills into one more."
        )
        return Cause(kind, sentence, (lane,))

    if lost_to_alignment >= max(lost_to_gaps, 1):
        return spilling(MISALIGNMENT, "misalignment", with_aligned_rows)
    if lost_to_gaps <= 0:
        return spilling(RAGGED, "a request that begins partway along a row", sectors_from(0))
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

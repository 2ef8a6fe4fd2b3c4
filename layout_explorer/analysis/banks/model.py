"""The cost of one shared-memory instruction.

Lanes are served in groups. A group costs the most distinct words that it wants from any one bank,
and the instruction costs the sum. Hardware differs in its banks and in who is grouped with whom.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from layout_explorer.analysis.access.ops import INACTIVE, Op
from layout_explorer.core.arrays import Flags, Ints
from layout_explorer.core.target import NVIDIA

_INSTRUCTIONS_AT_ONCE = 8192  # bounds the working memory


@dataclass(frozen=True)
class BankModel:
    """`addresses` always has a row for each instruction, and a byte address for each lane."""

    evidence: str
    lanes: int
    banks: int
    bank_bytes: int
    grouping: Callable[["BankModel", Op, Ints], Ints]
    card: str = ""  # for a headline, unless it is NVIDIA's

    @property
    def row_bytes(self) -> int:
        """One word from each bank."""
        return self.banks * self.bank_bytes

    def piece(self, op: Op) -> int:
        """The bytes that one lane occupies in the banks: whole words."""
        return max(op.width, self.bank_bytes)

    def bank_of(self, addresses: Ints) -> Ints:
        return addresses // self.bank_bytes % self.banks

    def groups(self, op: Op, addresses: Ints) -> Ints:
        """By instruction and lane: the group that the lane is served in, counted from 0."""
        return self.grouping(self, op, addresses)

    def demand(self, op: Op, addresses: Ints) -> Ints:
        """By instruction, group and place in a row: the distinct pieces that are wanted there.

        Aligned pieces share all of their banks or none, so counting pieces counts words. With 32
        banks, a row has eight places for 16 bytes. Lanes that ask for bytes 0, 128, 128 and 16
        want two pieces from place 0, and one from place 1.
        """
        places = self.row_bytes // self.piece(op)
        most_groups = self.lanes // places
        # Sorting these brings together the lanes of one group that want the same piece.
        requests = addresses // self.piece(op) * most_groups + self.groups(op, addresses)
        requests = np.sort(np.where(addresses < 0, INACTIVE, requests), axis=1)
        is_new = np.diff(requests, axis=1, prepend=INACTIVE) != 0
        piece, group = np.divmod(requests, most_groups)
        instruction = np.arange(len(addresses))[:, None]
        counter = (instruction * most_groups + group) * places + piece % places
        counts = np.bincount(counter[is_new], minlength=len(addresses) * most_groups * places)
        return counts.reshape(len(addresses), most_groups, places)

    def costs(self, op: Op, addresses: Ints) -> Ints:
        """Wavefronts by instruction and group; 0 for a group that is idle or does not exist."""
        starts = range(0, len(addresses), _INSTRUCTIONS_AT_ONCE)
        batches = (addresses[start : start + _INSTRUCTIONS_AT_ONCE] for start in starts)
        return np.concatenate([self.demand(op, batch).max(axis=2) for batch in batches])

    def rivalry(self, op: Op, addresses: Ints) -> Ints:
        """By instruction and lane: the pieces that its group wants from its banks; 0 if idle."""
        instruction = np.arange(len(addresses))[:, None]
        place = addresses % self.row_bytes // self.piece(op)
        wanted = self.demand(op, addresses)[instruction, self.groups(op, addresses), place]
        return np.where(addresses < 0, 0, wanted)


def _consecutive_lanes(model: BankModel, op: Op, addresses: Ints) -> Ints:
    """As many as ask for one row of the banks; or twice that, for a wide load that pairs up."""
    size = np.full((len(addresses), 1), model.row_bytes // model.piece(op))
    if op.loads and not op.matrices and op.width > model.bank_bytes:
        size[_pair_up(addresses, 1) | _pair_up(addresses, 2)] *= 2
    return np.asarray(np.arange(model.lanes) // size)


def _pair_up(addresses: Ints, distance: int) -> Flags:
    """By instruction: whether all active lanes `l` and `l ^ distance` have the same address."""
    partners = addresses[:, np.arange(addresses.shape[1]) ^ distance]
    agree = (addresses == partners) | (addresses < 0) | (partners < 0)
    return np.asarray(agree.all(axis=1))


NVIDIA_BANKS = BankModel(
    evidence="NVIDIA's rule, as measured on an H100.",
    lanes=NVIDIA.warp_size,
    banks=32,
    bank_bytes=4,
    grouping=_consecutive_lanes,
)

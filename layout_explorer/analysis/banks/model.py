"""The cost of one shared-memory instruction, by a rule that matches an H100's counters.

Lanes are served in groups that ask for up to one row of the banks. A group costs the most distinct
words that it wants from any one bank, and the instruction costs the sum.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core.arguments import whole_number
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import brief

LANES = NVIDIA.warp_size
ROW_BYTES = NVIDIA.banks * NVIDIA.bank_bytes
WIDEST = 16  # bytes: a 128-bit vector, or one row of an 8x8 matrix
MATRIX_ROWS = 8
INACTIVE = -1
EVIDENCE = "NVIDIA's rule, as measured on an H100."
_INSTRUCTIONS_AT_ONCE = 8192  # bounds the working memory


class Op(NamedTuple):
    name: str
    loads: bool
    width: int  # bytes at each lane's address
    matrices: int = 0
    transposed: bool = False

    @classmethod
    def named(cls, name: object) -> "Op":
        if (spelt := str(name).strip().lower()) not in OPS:
            raise LayoutError(
                f"Unknown instruction {brief(name)}. Use ld.b8 to ld.b128, st.b8 to st.b128, or "
                "ldmatrix or stmatrix with .x1, .x2 or .x4 and perhaps .trans.",
                argument="op",
            )
        return OPS[spelt]

    @property
    def lanes(self) -> int:
        """How many lanes give an address."""
        return self.matrices * MATRIX_ROWS or LANES

    @property
    def piece(self) -> int:
        """The bytes that one lane occupies in the banks: whole words."""
        return max(self.width, NVIDIA.bank_bytes)


def _all_ops() -> Iterable[Op]:
    for stem, loads in (("ld", True), ("st", False)):
        for width in (16, 8, 4, 2, 1):
            yield Op(f"{stem}.b{8 * width}", loads, width)
        for suffix in ("", ".trans"):
            for matrices in (4, 2, 1):
                yield Op(f"{stem}matrix.x{matrices}{suffix}", loads, WIDEST, matrices, bool(suffix))


OPS = {op.name: op for op in _all_ops()}  # the widest of each family first


def wavefronts(op: str, addresses: Iterable[int | None]) -> int:
    """The passes through the banks that one warp instruction takes.

    `addresses` holds a byte address for each of the 32 lanes, or None for an inactive one.

    >>> wavefronts("ld.b128", range(0, 512, 16)), wavefronts("ld.b32", range(0, 4096, 128))
    (4, 32)
    """
    instruction = Op.named(op)
    return int(group_costs(instruction, _checked_addresses(instruction, addresses)[None]).sum())


def _checked_addresses(op: Op, addresses: Any) -> Ints:
    given = (
        list(zip(addresses, range(LANES + 1), strict=False))
        if isinstance(addresses, Iterable)
        else []
    )
    if len(given) != LANES:
        raise LayoutError(
            f"addresses needs an entry for each of the {LANES} lanes, None if inactive."
        )
    result = np.full(LANES, INACTIVE)
    for address, lane in given[: op.lanes]:
        if address is None and op.matrices:
            raise LayoutError(
                f"{op.name} takes a row from lanes 0 to {op.lanes - 1}, but {lane} has None."
            )
        if address is not None:
            result[lane] = whole_number(address, f"The address of lane {lane}", 0, 2**62)
            if address % op.width:
                raise LayoutError(
                    f"Lane {lane}'s address {address} is misaligned: {op.name} needs a multiple of "
                    f"{op.width} bytes."
                )
    return result


def group_sizes(op: Op, addresses: Ints) -> Ints:
    """For each instruction (a row of addresses), the number of lanes served together."""
    size = ROW_BYTES // op.piece
    if op.matrices or not op.loads or size == LANES:
        return np.full(len(addresses), size)
    # A wide load serves twice as many lanes when they pair up on the same addresses.
    partners = (addresses[:, np.arange(LANES) ^ distance] for distance in (1, 2))
    paired = [
        ((addresses == other) | (np.minimum(addresses, other) < 0)).all(axis=1)
        for other in partners
    ]
    return np.where(paired[0] | paired[1], 2 * size, size)


def group_costs(op: Op, addresses: Ints) -> Ints:
    """Wavefronts by instruction and group; 0 for a group that is idle or does not exist."""
    starts = range(0, len(addresses), _INSTRUCTIONS_AT_ONCE)
    return np.concatenate([_costs(op, addresses[n : n + _INSTRUCTIONS_AT_ONCE]) for n in starts])


def _costs(op: Op, addresses: Ints) -> Ints:
    classes, sizes = ROW_BYTES // op.piece, group_sizes(op, addresses)
    costs = np.zeros((len(addresses), LANES // classes), np.int64)
    for size in np.unique(sizes).tolist():
        chosen = sizes == size
        # Aligned pieces share all of their banks or none, so counting pieces counts words.
        pieces = np.sort(addresses[chosen].reshape(-1, size) // op.piece, axis=1)
        new = np.diff(pieces, axis=1, prepend=INACTIVE) != 0
        slots = np.arange(len(pieces))[:, None] * classes + pieces % classes
        demand = np.bincount(slots[new], minlength=len(pieces) * classes)
        costs[chosen, : LANES // size] = demand.reshape(-1, LANES // size, classes).max(axis=2)
    return costs

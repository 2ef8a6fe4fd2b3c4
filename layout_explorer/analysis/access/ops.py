"""The instructions that load and store, and the addresses that a caller gives for one."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core.arguments import whole_number
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief

WIDEST = 16  # bytes: a 128-bit vector, or one row of an 8x8 matrix
MATRIX_ROWS = 8
INACTIVE = -1  # the address of a lane that takes no part
FAMILIES = ("ld", "st", "ldmatrix", "stmatrix")


class Op(NamedTuple):
    name: str
    loads: bool
    width: int  # bytes at each lane's address
    matrices: int = 0
    transposed: bool = False

    @classmethod
    def named(cls, name: object) -> "Op":
        spelt = str(name).strip().lower()
        if spelt not in OPS:
            raise LayoutError(
                f"Unknown instruction {brief(name)}. Use ld.b8 to ld.b128, st.b8 to st.b128, or "
                "ldmatrix or stmatrix with .x1, .x2 or .x4 and perhaps .trans.",
                argument="op",
            )
        return OPS[spelt]

    def addressing_lanes(self, warp_size: int) -> int:
        """How many lanes give an address."""
        return self.matrices * MATRIX_ROWS if self.matrices else warp_size


def _all_ops() -> Iterable[Op]:
    for stem, loads in (("ld", True), ("st", False)):
        for width in (16, 8, 4, 2, 1):
            yield Op(f"{stem}.b{8 * width}", loads, width)
        for suffix in ("", ".trans"):
            for matrices in (4, 2, 1):
                yield Op(f"{stem}matrix.x{matrices}{suffix}", loads, WIDEST, matrices, bool(suffix))


OPS = {op.name: op for op in _all_ops()}  # the widest of each family first


def checked_addresses(op: Op, addresses: Any, warp_size: int) -> Ints:
    """A byte address for each lane, with INACTIVE for None."""
    given = list(islice(addresses, warp_size + 1)) if isinstance(addresses, Iterable) else []
    if len(given) != warp_size:
        raise LayoutError(
            f"addresses needs an entry for each of the {warp_size} lanes, None if inactive."
        )
    lanes = op.addressing_lanes(warp_size)
    result = np.full(warp_size, INACTIVE)
    for lane, address in enumerate(given[:lanes]):
        if address is None and op.matrices:
            raise LayoutError(
                f"{op.name} takes a row from lanes 0 to {lanes - 1}, but {lane} has None."
            )
        if address is not None:
            result[lane] = whole_number(address, f"The address of lane {lane}", 0, 2**62)
            if address % op.width:
                raise LayoutError(
                    f"Lane {lane}'s address {address} is misaligned: {op.name} needs a multiple of "
                    f"{op.width} bytes."
                )
    return result

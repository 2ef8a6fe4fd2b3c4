"""The instructions that load and store, and the addresses that a caller gives for one."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.analysis.access.mnemonics import Mnemonic, shortened
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.spaces import GLOBAL, SHARED
from layout_explorer.core.wording import brief

WIDEST = 16  # bytes: a 128-bit vector, or one row of an 8x8 matrix
MATRIX_ROWS = 8
INACTIVE = -1  # the address of a lane that takes no part
COPY = "cp.async"
FAMILIES = ("ld", "st", "ldmatrix", "stmatrix", COPY)
_LONGEST_LINE = 1000
_WHERE_TO_ASK = {
    SHARED: "global memory, which has no banks. Use sectors or coalescing",
    GLOBAL: "shared memory, which has no sectors. Use wavefronts or bank_conflicts",
}


class Op(NamedTuple):
    name: str
    loads: bool
    width: int  # bytes at each lane's address
    matrices: int = 0
    transposed: bool = False

    @classmethod
    def named(cls, name: object, space: str = SHARED) -> "Op":
        spelt = spelling(name, space)
        if spelt in FAMILIES:
            message = f"{brief(name)} does not say its width. Name one, such as {spelt}"
            suffix = ".x4" if spelt.endswith("matrix") else ".b128"
            raise LayoutError(f"{message}{suffix}.", argument="op")
        return (OPS | _WIDE_GLOBAL)[spelt]

    @property
    def family(self) -> str:
        return next(family for family in FAMILIES if self.name.startswith(f"{family}."))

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
    for width in (16, 8, 4):
        yield Op(f"{COPY}.b{8 * width}", False, width)  # to the banks, it is a store


OPS = {op.name: op for op in _all_ops()}  # the widest of each family first
_WIDE_GLOBAL = {f"{stem}.b256": Op(f"{stem}.b256", stem == "ld", 32) for stem in ("ld", "st")}


def spelling(name: object, space: str = SHARED) -> str:
    """Our name of an instruction or a family, which must be one that `space` has."""
    plain = str(name).strip().lower()
    ours = (*OPS, *_WIDE_GLOBAL, *FAMILIES)
    mnemonic = Mnemonic(plain) if plain in ours else shortened(plain[:_LONGEST_LINE])
    if mnemonic is None and plain.startswith("ds_"):
        raise LayoutError(
            f"There is no verdict on {brief(name)}. Of AMD's instructions, only plain reads and "
            "writes such as ds_read_b128 are modelled: not paired, 96-bit or transposing ones.",
            argument="op",
        )
    if mnemonic is None or mnemonic.name not in ours:
        matrices = "ldmatrix or stmatrix with .x1, .x2 or .x4 and perhaps .trans, "
        raise LayoutError(
            f"Unknown instruction {brief(name)}. Use ld.b8 to ld.b128, st.b8 to st.b128, "
            f"{matrices if space == SHARED else 'which an atomic counts as, '}cp.async.b32 to "
            "cp.async.b128, or the PTX or SASS name of one of these.",
            argument="op",
        )
    implied = SHARED if "matrix" in mnemonic.name else ""
    if mnemonic.name in _WIDE_GLOBAL:
        implied = GLOBAL
    if {mnemonic.space, implied} - {"", space}:
        raise LayoutError(f"{brief(name)} works on {_WHERE_TO_ASK[space]}.", argument="op")
    return mnemonic.name


def elements_in(width: int, size: float) -> int:
    """How many elements of `size` bytes fit `width` bytes."""
    return int(width // size)


def bytes_at(offsets: Ints, size: float) -> Ints:
    """The byte that each element starts in."""
    return offsets * int(8 * size) // 8


def checked_addresses(op: Op, addresses: Any, warp_size: int) -> Ints:
    """A byte address for each lane, with INACTIVE for None."""
    given = list(islice(addresses, warp_size + 1)) if isinstance(addresses, Iterable) else []
    if len(given) != warp_size:
        raise LayoutError(
            f"addresses needs an entry for each of the {warp_size} lanes, None if inactive."
        )
    lanes = op.addressing_lanes(warp_size)
    result = np.full(warp_size, INACTIVE, np.int64)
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

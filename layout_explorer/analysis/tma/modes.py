"""The swizzle modes of TMA and of the tensor cores. Each acts on the absolute byte address."""

import re
from typing import NamedTuple

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.core.wording import brief, listing

CHUNK_BYTES = 16
ROW_BYTES = 128  # a swizzle moves chunks within these


class Mode(NamedTuple):
    """`width` is the bytes of a swizzled row, and `codes` are a descriptor's, by its kind."""

    name: str
    width: int
    swizzle: Swizzle
    codes: dict[str, int]

    @property
    def period(self) -> int:
        return ROW_BYTES << self.swizzle.bits

    @property
    def is_on_hopper(self) -> bool:
        return "wgmma" in self.codes

    @property
    def title(self) -> str:
        return f"the {self.name} swizzle" if self.width else "no swizzle"


MODES = {
    mode.name: mode
    for mode in (
        Mode("none", 0, Swizzle(0, 4, 3), {"wgmma": 0, "tcgen05": 0}),
        Mode("32B", 32, Swizzle(1, 4, 3), {"wgmma": 3, "tcgen05": 6}),
        Mode("64B", 64, Swizzle(2, 4, 3), {"wgmma": 2, "tcgen05": 4}),
        Mode("128B", 128, Swizzle(3, 4, 3), {"wgmma": 1, "tcgen05": 2}),
        Mode("128B_atom_32B", 128, Swizzle(2, 5, 2), {"tcgen05": 1}),
        Mode("128B_atom_64B", 128, Swizzle(1, 6, 1), {}),
    )
}


def mode_named(swizzle: object) -> Mode:
    """
    >>> [mode_named(x).name for x in (0, 128, "64-byte", "CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B")]
    ['none', '128B', '64B', '128B_atom_32B']
    """

    def plain(name: str) -> str:
        return re.sub(r"^(?:cu_tensor_map_)?swizzle|bytes?|b|[\s_-]", "", name.lower())

    wanted = "none" if swizzle is False else plain(str(swizzle) or "none")
    for mode in MODES.values():
        if wanted in (plain(mode.name), str(mode.width)):
            return mode
    choices = listing([repr(name) for name in MODES], last="or")
    raise LayoutError(f"swizzle must be {choices}, not {brief(swizzle)}.", argument="swizzle")

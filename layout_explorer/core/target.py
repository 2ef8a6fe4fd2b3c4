"""The hardware constants that the rest of the package reads."""

from dataclasses import dataclass

from layout_explorer.core.arguments import whole_number

REGISTER_BYTES = 4
SECTOR_BYTES = 32  # global memory is asked for in these
LINE_BYTES = 128


@dataclass(frozen=True)
class Target:
    warp_size: int = 32
    warps_per_group: int = 4
    max_block_threads: int = 1024

    def __post_init__(self) -> None:
        for name in ("warp_size", "warps_per_group"):
            value = whole_number(getattr(self, name), name, most=self.max_block_threads)
            object.__setattr__(self, name, value)


NVIDIA = Target()
AMD = Target(warp_size=64)
WARP_SIZES = (NVIDIA.warp_size, AMD.warp_size)

"""What a tensor map and one copy through it say."""

import math
from typing import NamedTuple

from layout_explorer.analysis.tma.modes import Mode


class Request(NamedTuple):
    """`size` is an element's bytes. The others count elements, but for the two addresses."""

    tensor: tuple[int, ...]
    box: tuple[int, ...]
    size: float
    mode: Mode
    strides: tuple[int, ...]
    at: tuple[int, ...]
    shared_address: int = 0
    global_address: int = 0
    padded: bool = False
    store: bool = False

    @property
    def inner_bytes(self) -> float:
        """Of the box's innermost side, in shared memory."""
        return self.box[-1] * self.size * (2 if self.padded else 1)

    @property
    def pitch(self) -> int:
        """A row that is narrower than its swizzle still takes the swizzle's whole width."""
        return max(math.ceil(self.inner_bytes), self.mode.width)

    @property
    def shared_bytes(self) -> int:
        return math.prod(self.box[:-1]) * self.pitch

"""The memory of one simulation. A kernel can reach nothing else.

Arrays lie far apart, so an address says which one it was meant for, even when it has left it. A
shared address has its real offset in its low bits, for the banks, and its array's number above.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import cell
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values
from layout_explorer.kernels.trace import Array

# What a generic address adds to one of that space.
WINDOWS = {"shared": 2**44, "local": 2**45}
FIRST_SHARED_BYTE = 1024  # the card keeps those before it
MOST_SHARED_BYTES = 227 * 1024
MOST_LOCAL_BYTES = 512 * 1024
WIDEST = 32
MOST_WRITTEN_BYTES = 2**26  # each of which the search for races has to remember
_NEAR_SHIFT, _FAR_SHIFT = 20, 33
_MOST_FAR = 500


class Storage:
    """Bytes, each with its doubt. `rows` has the start of each block's part, or each thread's."""

    def __init__(self, size: int, rows: Ints | None = None, doubt: int = 0) -> None:
        size += -size % WIDEST or WIDEST * (not size)
        self.rows = None if rows is None else rows * size
        self.data = np.zeros(size * (1 if rows is None else rows.size), np.uint8)
        self.doubts = np.full_like(self.data, doubt) if doubt else None
        self.watch: Any = None  # of `races.py`
        self.was_written = False
        self._has_doubts: bool | None = bool(doubt)

    @property
    def has_doubts(self) -> bool:
        if self._has_doubts is None:
            self._has_doubts = self.rows is None or bool(self.doubts_to_change().any())
        return self._has_doubts

    def borrow(self, content: Values) -> None:
        """In place of a copy, until something is written."""
        self.data = content.view()
        self.data.flags.writeable = False

    def data_to_change(self) -> Values:
        if not self.data.flags.writeable:
            self.data = self.data.copy()
        self.was_written = True
        return self.data

    def doubts_to_change(self) -> Values:
        if self.doubts is None:
            self.doubts = np.zeros(len(self.data), np.uint8)
        self._has_doubts = None
        return self.doubts


@dataclass(eq=False)
class Region:
    """One array. `start` is its generic address, and `origin` that of its storage's first byte.

    One with no `storage` gets a new one in each batch. `strides` count bytes.
    """

    name: str
    space: str
    start: int
    size: int
    origin: int
    storage: Storage | None = None
    element_bytes: int = 0
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    is_writable: bool = True
    is_given: bool = True  # its contents at the start
    is_dynamic: bool = False
    points_to: tuple["Region", ...] = ()  # of a parameter
    _array: Array | None = field(default=None, repr=False)

    @property
    def window(self) -> int:
        return max((base for base in WINDOWS.values() if base <= self.start), default=0)

    @property
    def real_start(self) -> int:
        """Of a shared one: where the card would have it."""
        return self.start % (1 << _NEAR_SHIFT)

    def array(self, element_bytes: int) -> Array:
        """If its type is not known, it is taken from the first access."""
        if self._array is None:
            size = self.element_bytes = self.element_bytes or element_bytes
            self.shape = self.shape or (max(self.size // size, 1),)
            layout = None
            if self.space == "shared":
                offsets = np.arange(np.prod(self.shape)).reshape(self.shape)
                layout = MemoryLayout.from_offsets(offsets, name=self.name, element_bytes=size)
            strides = tuple(abs(stride) // size for stride in self.strides)
            name = "" if self.space == "local" else self.name
            self._array = Array(name, 8 * size, self.start - self.window, strides, layout)
        return self._array

    def coordinates(self, address: int) -> tuple[int, ...]:
        """The outermost one may be out of range."""
        rest = address - self.start
        size = self.element_bytes or 1
        if len(self.shape) < 2 or min(self.strides, default=0) < 0:
            return (rest // size,)
        dense = [size * int(np.prod(self.shape[axis + 1 :])) for axis in range(len(self.shape))]
        found = [0] * len(self.shape)
        for stride, axis in sorted(zip(self.strides or dense, range(len(found)), strict=True))[
            ::-1
        ]:
            found[axis], rest = divmod(rest, stride) if stride else (0, rest)
        return tuple(found)

    def element_at(self, address: int) -> str:
        if not self.element_bytes:
            return f"byte {address - self.start:,} of {self.name}"
        return cell(self.name, self.coordinates(address))


def key_of(address: Any) -> Any:
    """Equal for all generic addresses near one region. It takes an array too."""
    near = address + 2 ** (_NEAR_SHIFT - 2) >> _NEAR_SHIFT
    far = address + 2 ** (_FAR_SHIFT - 1) >> _FAR_SHIFT
    return far + (near - far) * (address >= WINDOWS["shared"])


def shortened(address: int) -> int:
    """Triton keeps the address of a parameter in 32 bits."""
    far, within = divmod(address, 1 << _FAR_SHIFT)
    return (far << _NEAR_SHIFT) + within


def lengthened(addresses: Values) -> Values:
    far, within = np.divmod(addresses, 1 << _NEAR_SHIFT)
    return np.where(addresses >> 32, addresses, (far << _FAR_SHIFT) + within)


class Memory:
    def __init__(self) -> None:
        self.regions: dict[int, Region] = {}
        self.shared_end = FIRST_SHARED_BYTE
        self._counts = dict.fromkeys(("far", *WINDOWS), 0)

    def of_space(self, space: str) -> list[Region]:
        return [region for region in self.regions.values() if region.space == space]

    def add_far(self, name: str, space: str, storage: Storage, offset: int, size: int) -> Region:
        """In global or constant memory, or among the kernel's parameters."""
        self._counts["far"] += 1
        if self._counts["far"] > _MOST_FAR:
            raise LayoutError(f"A launch may have {_MOST_FAR} arrays and parameters, the limit.")
        origin = self._counts["far"] << _FAR_SHIFT
        return self._added(Region(name, space, origin + offset, size, origin, storage))

    def add_shared(self, name: str, size: int, alignment: int) -> Region:
        offset = self.shared_end + -self.shared_end % alignment
        self.shared_end = offset + size
        if self.shared_end - FIRST_SHARED_BYTE > MOST_SHARED_BYTES:
            raise LayoutError(
                f"With {name}, the block has {self.shared_end - FIRST_SHARED_BYTE:,} bytes of "
                f"shared memory. An H100 allows {MOST_SHARED_BYTES:,}.",
                argument="shared_bytes",
            )
        start = self._next_in("shared") + offset
        return self._added(Region(name, "shared", start, size, start & -WIDEST))

    def add_local(self, name: str, space: str, size: int) -> Region:
        """A call's parameters are kept like local memory, but in the `space` "param"."""
        if size > MOST_LOCAL_BYTES:
            raise LayoutError(
                f"{name} takes {size:,} bytes. A thread may have {MOST_LOCAL_BYTES:,}."
            )
        start = self._next_in("local")
        return self._added(Region(name, space, start, size, start))

    def _next_in(self, space: str) -> int:
        self._counts[space] += 1
        return WINDOWS[space] + (self._counts[space] << _NEAR_SHIFT)

    def _added(self, region: Region) -> Region:
        self.regions[key_of(region.start)] = region
        return region

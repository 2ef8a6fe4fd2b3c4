"""Where one TMA copy puts each element of a box. Sizes are listed outermost first, as in numpy."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from layout_explorer.analysis.access.pairs import HALF_BYTE, checked_size
from layout_explorer.analysis.tma import constraints
from layout_explorer.analysis.tma.modes import CHUNK_BYTES, mode_named
from layout_explorer.analysis.tma.request import Request
from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape, one_of, whole_number
from layout_explorer.core.arrays import Flags
from layout_explorer.core.finding import Finding, LayoutError, errors
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.layouts.tables import MemoryTable
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief, count, times
from layout_explorer.notations.tensor_map import is_tensor_map, read_tensor_map

_LARGEST = 2**50
_UNEXPLAINED = Finding(
    "error_unexplained",
    "error",
    "The driver refused this tensor map, but it breaks none of the rules that we know.",
    "The number at the end of the error is the driver's. If it is not 1, look for a missing or "
    "broken CUDA context. Check too that the map's own address is a multiple of 64.",
)


@dataclass(frozen=True, eq=False, repr=False)
class TmaBox(Result):
    """Each constraint that the copy breaks is an error among the findings."""

    request: Request
    was_refused: bool = False  # it comes from the text of the driver's refusal

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        found = tuple(constraints.findings(self.request))
        is_explained = any(fault.code not in constraints.OF_THE_COPY for fault in errors(found))
        return (_UNEXPLAINED, *found) if self.was_refused and not is_explained else found

    @property
    def evidence(self) -> str:
        """How its rules are known."""
        if self.request.mode.is_on_hopper and self.request.size >= 1:
            return "This rule was measured on an H100."
        return "This needs Blackwell. It is read from NVIDIA's manuals, and was not run on a card."

    @cached_property
    def layout(self) -> MemoryLayout:
        """Offsets from the box's shared address. An illegal box has none, and raises."""
        self.assert_ok()
        request = self.request
        bits = int(8 * request.size)
        *outer, inner = request.box
        place = np.arange(inner) * bits
        if request.padded:  # 8 bytes of values start each chunk
            place += place // 64 * 64
        start = 8 * request.shared_address
        rows = start + np.arange(math.prod(outer), dtype=np.int64) * 8 * request.pitch
        byte, bit = np.divmod(np.add.outer(rows, place), 8)
        offsets = (8 * request.mode.swizzle(byte) + bit - start) // bits
        table = MemoryTable(offsets.reshape(request.box), bits, space=SHARED, start=start // 8)
        return MemoryLayout.of(table, "box")

    @cached_property
    def in_bounds(self) -> Flags:
        """By element of the box: whether the tensor has it. A load fills the others."""
        request = self.request
        inside = np.ones(request.box, bool)
        places = np.indices(request.box, np.int64, sparse=True)
        for place, start, size in zip(places, request.at, request.tensor, strict=True):
            inside &= (start + place >= 0) & (start + place < size)
        return inside


def tma_box(
    tensor: Any,
    box: Any = None,
    element_bytes: float | None = None,
    swizzle: int | str | None = None,
    *,
    strides: Any = None,
    at: Any = None,
    shared_address: int = 0,
    global_address: int = 0,
    padded: bool = False,
    store: bool = False,
) -> TmaBox:
    """One tiled TMA copy of a `box` of a `tensor`, whose corner is `at`.

    `strides` are the tensor's, in elements, and dense by default. `swizzle` is 32, 64 or 128, or
    one of Blackwell's "128B_atom_32B" and "128B_atom_64B". With `padded`, each sixteen 4-bit
    elements take a whole 16-byte chunk. It is a load, unless `store` is set.
    `tensor` may also be the whole text of "Failed to initialize the TMA descriptor", alone.

    >>> int(tma_box((1024, 1024), (64, 64), 2, swizzle=128).layout.offsets[10, 9]) * 2
    1330
    """
    if box is None and is_tensor_map(str(tensor)):
        return replace(tma_box(**read_tensor_map(str(tensor))), was_refused=True)
    if box is None or element_bytes is None:
        raise LayoutError("Give a tensor, a box and element_bytes, or a tensor map's error alone.")
    sizes = _numbers(tensor, "tensor", least=1)
    try:
        sides = checked_shape(box)
    except LayoutError as error:
        raise LayoutError(str(error).replace("shape", "box", 1), argument="box") from None
    size = one_of(checked_size(element_bytes), (HALF_BYTE, 1, 2, 4, 8), "element_bytes")
    if padded and size != HALF_BYTE:
        raise LayoutError("padded is for 4-bit elements: element_bytes=0.5.", argument="padded")
    dense = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
    steps = tuple(dense) if strides is None else _numbers(strides, "strides", least=0)
    corner = (0,) * len(sizes) if at is None else _numbers(at, "at", least=-_LARGEST)
    for name, given in (("box", sides), ("strides", steps), ("at", corner)):
        if len(given) != len(sizes):
            raise LayoutError(
                f"The {times(sizes)} tensor has {count(len(sizes), 'dimension')}, but {name} has "
                f"{len(given)}.",
                argument=name,
            )
    return TmaBox(
        Request(
            sizes,
            sides,
            size,
            mode_named(swizzle),
            steps,
            corner,
            whole_number(shared_address, "shared_address", 0),
            whole_number(global_address, "global_address", 0, 2**64 - CHUNK_BYTES),
            bool(padded),
            bool(store),
        )
    )


def _numbers(given: Any, argument: str, least: int) -> tuple[int, ...]:
    """A tensor's sizes and strides may be far larger than any tile's."""
    items = given
    if isinstance(given, str):
        words = re.findall(r"[^\s,;x×*()\[\]]+", given[:1000].lower())
        items = [int(word) if re.fullmatch("-?[0-9]{1,20}", word) else word for word in words]
    elif not isinstance(given, list | tuple | np.ndarray):
        items = [given]
    if not 1 <= len(items) <= limits.MAX_RANK:
        message = f"{argument} needs a number for each dimension, but it is {brief(given)}."
        raise LayoutError(message, argument=argument)
    return tuple(whole_number(item, argument, least, _LARGEST) for item in items)

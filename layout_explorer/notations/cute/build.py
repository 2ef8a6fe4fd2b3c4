"""From a CuTe layout that has been read to its table: of offsets, or of threads and values."""

import math
from collections.abc import Iterator

import numpy as np

from layout_explorer.core.arrays import Ints, unravelled
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.formulas.digits import digits_by_axis
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.swizzle import UNIT_UNKNOWN, Swizzle
from layout_explorer.core.layouts.tables import MemoryTable
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import listing, times
from layout_explorer.notations.cute import hardware
from layout_explorer.notations.cute.model import Printed, leaves
from layout_explorer.notations.found import Build, Hints, UnderstoodError, with_remarks

_SPACES = {"gmem": "global", "smem": "shared"}
_HARDWARE_SWIZZLES = {
    **{Swizzle(n, 4, 3): f"the {16 << n}-byte swizzle of TMA and wgmma" for n in (1, 2, 3)},
    Swizzle(2, 5, 2): "the swizzle with 32-byte atoms of Blackwell's tcgen05",
}
_UNIT_UNKNOWN = Finding(
    UNIT_UNKNOWN,
    "note",
    "The DSL prints its hardware swizzles with no mark of their unit, so this gets no verdict on "
    "bank conflicts until one is given.",
)


def prepare(printed: Printed, hints: Hints) -> Build:
    sizes = printed.layout.sizes
    tile = None if hints.memory else hints.shape
    if tile and len(sizes) < 2:
        raise UnderstoodError(
            "A thread/value layout has a thread mode and a value mode, but this has one mode. "
            "Leave the shape out to read it as a memory layout.",
            argument="shape",
        )
    bits = printed.element_bits or 8 * (hints.element_bytes or 0)
    swizzle, remarks = _in_elements(printed, hints.swizzle_unit, bits)
    start = 0
    if swizzle and printed.on_pointer:  # it acts on the whole address, not on the offset
        period = 1 << (swizzle.bits + swizzle.base + abs(swizzle.shift))
        start = printed.address_bits // bits % period
    if start:
        message = (
            f"The pointer is {start} elements into the swizzle's period; offsets count from it."
        )
        remarks.append(Finding("unaligned_pointer", "note", message))

    def build() -> Layout:
        values = printed.layout.values() + printed.offset
        values = swizzle(values + start) - start if swizzle else values
        if tile is None:
            space = _SPACES.get(printed.space, "")
            address = printed.address_bits // 8 if space in ("global", "shared") else 0
            layout = MemoryLayout.of(MemoryTable(values, bits or None, space=space, start=address))
            layout = hardware.in_its_memory(layout, printed)
            return layout.with_remarks(*_thread_value_note(layout, printed))
        if values.min() < 0:
            raise LayoutError("A thread/value layout cannot give a negative index.")
        return thread_value_fragment(values.reshape(sizes[0], -1, order="F"), tile)

    return with_remarks(build, *remarks)


def thread_value_fragment(index: Ints, shape: tuple[int, ...]) -> Fragment:
    """From column-major indices by thread and value; -1 is an empty slot."""
    size = math.prod(shape)
    inside = (index >= 0) & (index < size)
    point = unravelled(np.where(inside, index, 0), shape, order="F")
    fragment = Fragment.from_table(
        shape, np.where(inside, np.ravel_multi_index(point, shape), index)
    )
    if len(index) > 1 and index.shape[1] == size and (index == index[0]).all():
        note = Finding(
            "shared_operand",
            "note",
            "Every thread seems to own the whole tile. That is how CuTe writes an operand in "
            "shared memory, such as wgmma's: no thread holds it in registers.",
            "Look at its shared-memory layout instead.",
        )
        return fragment.with_remarks(note)
    return fragment


def _in_elements(
    printed: Printed, unit: str | None, bits: int
) -> tuple[Swizzle | None, list[Finding]]:
    """The swizzle on element offsets, and a finding that says how it was read."""
    swizzle = printed.swizzle
    if swizzle is None or not swizzle.bits:
        return None, []
    if printed.on_pointer and unit == "element":
        message = f"The text puts {swizzle} on a pointer, so it acts on bytes, not elements."
        raise UnderstoodError(message, argument="swizzle_unit")
    if printed.on_pointer or unit == "byte":
        if not bits:
            message = f"Reading {swizzle} on bytes needs the element size: give element_bytes."
            raise UnderstoodError(message, argument="element_bytes")
        reading = swizzle.on_elements(bits)
        message = f"{swizzle} is read on bytes; on {bits}-bit elements that is {reading}."
        return reading, [Finding("swizzle_unit", "note", message)]
    message = f"{swizzle} is read on elements"
    message += f"; on bytes that is {swizzle.on_bytes(bits)}." if bits else "."
    mode = _HARDWARE_SWIZZLES.get(swizzle)
    if unit is not None or mode is None or bits == 8:
        return swizzle, [Finding("swizzle_unit", "note", message)]
    message += (
        f" The text does not say which unit is meant, and the two differ. On bytes it is {mode}."
    )
    hint = 'For the other, use swizzle_unit="byte" with element_bytes.'
    remarks = [Finding("swizzle_unit", "warning", message, hint)]
    return swizzle, [*remarks, _UNIT_UNKNOWN] if printed.from_dsl else remarks


def likely_shapes(layout: MemoryLayout) -> list[tuple[int, ...]]:
    """Tiles that this could be a thread/value layout of, the squarest first."""
    if len(layout.shape) != 2 or layout.offsets.min() != 0 or layout.span > layout.size:
        return []
    by_axis = digits_by_axis(layout.offsets) or []
    divisors = np.flatnonzero(layout.span % np.arange(1, min(layout.span, 1024) + 1) == 0) + 1
    strides = {digit.stride for digits in by_axis for digit in digits}
    rows = sorted(
        divisors.tolist(),
        key=lambda m: (m not in strides, abs(math.log2(m * m / layout.span / 1.1))),
    )
    shapes: list[tuple[int, ...]] = [(m, layout.span // m) for m in rows if 1 < m < layout.span]
    shapes = shapes or [(layout.span,)] * (layout.span < layout.size)
    return shapes[:4]


def _thread_value_note(layout: MemoryLayout, printed: Printed) -> Iterator[Finding]:
    shape = printed.layout.shape
    nested = isinstance(shape, tuple) and any(isinstance(mode, tuple) for mode in shape)
    whole_warps = layout.shape[0] % NVIDIA.warp_size == 0
    is_plain = not printed.swizzle and layout.table.sharing == 1
    is_replicated = 0 in leaves(printed.layout.stride) and layout.span < layout.size
    could_be = (nested and whole_warps) or (is_replicated and (nested or whole_warps))
    if could_be and is_plain and (shapes := likely_shapes(layout)):
        yield Finding(
            "may_be_thread_value",
            "note",
            "Read as a memory layout. If it is a thread/value layout, it needs its tile's shape, "
            "which the text does not hold.",
            f"Likely shapes: {listing([*map(times, shapes)], last='or')}.",
        )

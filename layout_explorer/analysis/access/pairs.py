"""The arguments of any question about an access: a fragment, a memory layout and a size."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from layout_explorer.analysis.access.clusters import within_one_cta
from layout_explorer.analysis.access.stages import by_stages
from layout_explorer.core.arguments import one_of, whole_number
from layout_explorer.core.finding import Finding, LayoutError, errors
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import COORDINATES, GLOBAL, SHARED, TENSOR, UNKNOWN_ATOM
from layout_explorer.core.layouts.swizzle import UNIT_UNKNOWN
from layout_explorer.core.wording import times
from layout_explorer.notations.reading import as_fragment, parse

HALF_BYTE = 0.5
ELEMENT_SIZES = (HALF_BYTE, 1, 2, 4, 8, 16)
# The remarks that `checked_pair` adds.
FITTING = ("repeated", "one_stage", "all_stages", "element_size", "one_cta", "unknown_atom")
_WRONG_SPACE = {
    GLOBAL: "is in global memory, which has no banks. Its cost is in sectors: use coalescing",
    SHARED: "is in shared memory, which has no sectors. Use bank_conflicts",
    TENSOR: "is in tensor memory, which has neither banks nor sectors",
    COORDINATES: "is a coordinate tensor, which is in no memory",
}


def checked_pair(
    fragment: Any, memory: Any, element_bytes: float | None, space: str = SHARED
) -> tuple[Fragment, MemoryLayout, float]:
    """Both with one shape. Without `element_bytes`, the memory's size is taken, or the other's."""
    given = None if element_bytes is None else checked_size(element_bytes)
    size = given or _size_known_to(fragment)
    stored = parse(memory, element_bytes=int(size or 0) or None)
    if not isinstance(stored, MemoryLayout):
        raise LayoutError(
            "memory must be a memory layout, but it is a fragment, which has threads."
        )
    check_space(stored, space)
    if stored.table.cells:  # it was only assumed to be in tensor memory
        remarks = tuple(x for x in stored.remarks if x.code != "assumed_tensor_memory")
        stored = MemoryLayout.of(replace(stored.table, cells=None), stored.name, remarks)
    held = _fragment_for(fragment, stored)
    if UNKNOWN_ATOM in held.remarks:
        stored = _remarked(stored, UNKNOWN_ATOM)
    whole = stored.shape
    if len(whole) == len(held.shape) + 1:
        held, stored = by_stages(held, stored, given or size_of(stored) or size or 1, space)
    held, stored = _fitted(held, stored, whole)
    if held.table.by_cta:
        raise LayoutError(
            f"No thread holds {held.name}: the hardware moves it for a whole CTA, and not lane by "
            "lane. So it has neither wavefronts nor sectors to count."
        )
    held, stored = within_one_cta(held, stored)
    faults = errors(held.findings)
    if space == GLOBAL:  # a mask leaves elements out
        faults = [fault for fault in faults if fault.code != "unowned"]
    if faults:
        raise LayoutError(f"Repair the fragment first. {faults[0].message}")
    if space == SHARED and stored.offsets.min() < 0:
        raise LayoutError("The memory layout has negative offsets, so its banks are unknown.")
    stored, size = with_size(stored, given, size)
    if space == SHARED:
        check_unit(stored, size)
    return held, stored, size


def check_unit(memory: MemoryLayout, size: float) -> None:
    if size != 1 and any(remark.code == UNIT_UNKNOWN for remark in memory.remarks):
        raise LayoutError(
            "There is no verdict until the swizzle's unit is known. The DSL prints it with no "
            "mark, and the two readings differ. The layouts of its TMA and MMA helpers are on "
            'bytes: read those with parse(text, swizzle_unit="byte", element_bytes=...), and one '
            'of your own with swizzle_unit="element".',
            argument="swizzle_unit",
        )


def checked_size(element_bytes: float) -> float:
    if isinstance(element_bytes, float) and element_bytes == HALF_BYTE:
        return HALF_BYTE
    whole = element_bytes
    if isinstance(element_bytes, float) and element_bytes.is_integer():
        whole = int(element_bytes)
    return one_of(whole_number(whole, "element_bytes"), ELEMENT_SIZES, "element_bytes")


def size_of(layout: Fragment | MemoryLayout) -> float | None:
    """In bytes, if the layout says."""
    if not (bits := layout.element_bits):
        return None
    if bits / 8 not in ELEMENT_SIZES:
        raise LayoutError(f"{layout.name} has {bits}-bit elements, which are not modelled.")
    return checked_size(bits / 8)


def check_space(memory: MemoryLayout, space: str) -> None:
    if memory.table.space not in ("", space):
        raise LayoutError(f"{memory.name} {_WRONG_SPACE[memory.table.space]}.", argument="memory")


def _size_known_to(fragment: Any) -> float | None:
    with suppress(LayoutError):  # text that needs the tile's shape has no type either
        return size_of(as_fragment(fragment, "fragment"))
    return None


def with_size(
    memory: MemoryLayout, given: float | None, guessed: float | None
) -> tuple[MemoryLayout, float]:
    """The size to count with, and the layout with a warning if it was written for another."""
    own = size_of(memory)
    size = HALF_BYTE if own == HALF_BYTE else given or own or guessed
    if size is None:
        message = "Give element_bytes, since neither layout says how large an element is."
        raise LayoutError(message, argument="element_bytes")
    if own is None or given in (None, own):
        return memory, size
    if own == HALF_BYTE:
        message = (
            f"The memory layout has 4-bit elements, so it is counted with those, and not with "
            f"{given}-byte ones."
        )
    else:
        message = (
            f"The memory layout was written for {own}-byte elements, but is used with "
            f"{given}-byte ones."
        )
    remark = Finding("element_size", "warning", message, "Check element_bytes.")
    return _remarked(memory, remark), size


def _remarked(memory: MemoryLayout, remark: Finding) -> MemoryLayout:
    return memory if remark in memory.remarks else memory.with_remarks(remark)


def _fragment_for(source: Any, memory: MemoryLayout) -> Fragment:
    """With its own shape, or with the memory's if it has none."""
    with suppress(LayoutError):
        return as_fragment(source, "fragment")
    return as_fragment(source, "fragment", shape=memory.shape)


def _fitted(
    fragment: Fragment, memory: MemoryLayout, whole: tuple[int, ...]
) -> tuple[Fragment, MemoryLayout]:
    if not _fills(fragment.shape, memory.shape):
        raise LayoutError(
            f"The fragment is {times(fragment.shape)}, but the memory {times(whole)}. The memory "
            "must be a whole number of such tiles, with at most one more dimension for stages."
        )
    if memory.shape == fragment.shape:
        return fragment, memory
    repeats = [side // part for side, part in zip(memory.shape, fragment.shape, strict=True)]
    message = (
        f"The {times(fragment.shape)} fragment is repeated {times(repeats)} times, to cover the "
        f"{times(memory.shape)} tile."
    )
    return fragment.repeat(repeats), _remarked(memory, Finding("repeated", "note", message))


def _fills(tile: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    if len(tile) != len(shape):
        return False
    return all(side % part == 0 for side, part in zip(shape, tile, strict=True))

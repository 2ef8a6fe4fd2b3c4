"""The arguments of any question about an access: a fragment, a memory layout and a size."""

from contextlib import suppress
from typing import Any

from layout_explorer.core.arguments import one_of, whole_number
from layout_explorer.core.finding import LayoutError, errors
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import times
from layout_explorer.notations.reading import as_fragment, parse

ELEMENT_SIZES = (1, 2, 4, 8, 16)


def checked_pair(
    fragment: Any, memory: Any, element_bytes: int | None
) -> tuple[Fragment, MemoryLayout, int]:
    """Without `element_bytes`, the memory layout's size is taken, or else the fragment's."""
    size = _size_known_to(fragment) if element_bytes is None else _checked_size(element_bytes)
    stored = parse(memory, element_bytes=size)
    if not isinstance(stored, MemoryLayout):
        raise LayoutError(
            "memory must be a memory layout, but it is a fragment, which has threads."
        )
    held = as_fragment(fragment, "fragment", shape=stored.shape)
    if held.shape != stored.shape:
        raise LayoutError(
            f"The fragment is {times(held.shape)}, but the memory {times(stored.shape)}."
        )
    if faults := errors(held.findings):
        raise LayoutError(f"Repair the fragment first. {faults[0].message}")
    if stored.offsets.min() < 0:
        raise LayoutError("The memory layout has negative offsets, so its banks are unknown.")
    if element_bytes is None:
        size = stored.element_bytes or size
    if size is None:
        message = "Give element_bytes, since neither layout says how large an element is."
        raise LayoutError(message, argument="element_bytes")
    return held, stored, _checked_size(size)


def _checked_size(element_bytes: int) -> int:
    size = whole_number(element_bytes, "element_bytes")
    return one_of(size, ELEMENT_SIZES, "element_bytes")


def _size_known_to(fragment: Any) -> int | None:
    with suppress(LayoutError):  # text that needs the tile's shape has no type either
        return (as_fragment(fragment, "fragment").element_bits or 0) // 8 or None
    return None

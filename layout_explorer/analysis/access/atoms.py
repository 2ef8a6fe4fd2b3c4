"""A fragment that was read from a CuTe copy is moved by its atom, and by no wider instruction."""

from collections.abc import Iterable

from layout_explorer.analysis.access.ops import COPY, OPS, Op
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import GLOBAL, NOT_VECTORISED, RUN_TIME_UNIT
from layout_explorer.core.target import REGISTER_BYTES

_AUTOMATIC = "automatic"


class GapError(LayoutError):
    """Elements that move together are not side by side."""


def choices(
    fragment: Fragment, size: float, family: str, members: Iterable[Op], space: str
) -> list[Op]:
    """Of a family that the caller named loosely, what the copy would issue."""
    copy = fragment.table.copy
    assert copy is not None
    if fragment.element_bits not in (None, 8 * size):
        message = f"{fragment.name}'s atom moves {fragment.element_bits}-bit elements"
        raise LayoutError(f"{message}, but the memory has {8 * size:g}-bit ones.")
    width = int(max(copy.values * size, 1))
    stem, turned, _ = copy.kind.partition(".trans")
    if "matrix" in stem and space != GLOBAL and family in ("ld", stem, stem[:2]):
        name = f"{stem}.x{width // REGISTER_BYTES}{turned}"
        return [_named(name, fragment, space)]
    if "matrix" in stem or "matrix" in family:
        return list(members)
    if copy.kind == _AUTOMATIC:
        return [each for each in members if each.width <= max(width, size)]
    return [_named(f"{COPY if copy.kind == COPY else family}.b{8 * width}", fragment, space)]


def _named(name: str, fragment: Fragment, space: str) -> Op:
    if name not in OPS and not (space == GLOBAL and name in ("ld.b256", "st.b256")):
        raise LayoutError(
            f"With this element size, {fragment.name}'s atom would be {name}, which does not exist."
        )
    return Op.named(name, space)


def check_static(fragment: Fragment, memory: MemoryLayout, op: Op, size: float, space: str) -> None:
    copy = fragment.table.copy
    is_fixed_vector = copy and copy.kind != _AUTOMATIC and op.width > size
    if is_fixed_vector and any(remark.code == RUN_TIME_UNIT.code for remark in memory.remarks):
        cause = f"{op.name} moves a vector. {RUN_TIME_UNIT.message} {RUN_TIME_UNIT.hint}"
        raise rejection(cause, op, space)


def rejection(cause: str, op: Op, space: str) -> LayoutError:
    is_source = op.loads or (op.family == COPY and space == GLOBAL)
    assertion = NOT_VECTORISED.format("src" if is_source else "dst")
    return LayoutError(f'{cause} CuTe stops at its static_assert "{assertion}"', argument="op")

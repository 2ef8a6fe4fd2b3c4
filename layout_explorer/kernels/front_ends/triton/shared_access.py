"""Loads and stores of shared memory. Their addresses follow from the types, so never change."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from layout_explorer.analysis.access.ops import COPY, WIDEST, Op, elements_in
from layout_explorer.analysis.access.pairs import checked_pair
from layout_explorer.analysis.banks.conflicts import addresses_in_banks
from layout_explorer.core.arch import is_amd
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.kernels.front_ends.triton.holders import fragment_of, moving
from layout_explorer.kernels.trace import Array, Tile
from layout_explorer.notations.triton.ir.model import Module, Value, integers
from layout_explorer.notations.triton.ir.types import Type

_TURNING = ("ttg.memdesc_trans", "tt.trans")
_SLICING = ("ttg.memdesc_index", "ttg.memdesc_subview", "ttg.memdesc_subslice", "arith.select")
_READ_BY_HARDWARE = ("tma", "warp_group_dot", "dot_async", "tc_gen5", "tmem_copy")


class _Origin(NamedTuple):
    """The allocation behind a view, and the orders of the transposes between, outermost first."""

    buffer: Value
    turns: tuple[tuple[int, ...], ...] = ()


def _memory_of(type: Type) -> MemoryLayout:
    layout = type.layout()
    if not isinstance(layout, MemoryLayout):
        raise LayoutError("A buffer here has a layout of threads, and not one of memory.")
    return layout


class Buffers:
    """A module's shared buffers, each as one array, whatever views there are of it."""

    def __init__(self, module: Module, sources: Mapping[Value, list[Value]], arch: str) -> None:
        self._module = module
        self._sources = sources
        self._arch = arch
        self._origins: dict[Value, _Origin] = {}
        self._array = cache(self._uncached_array)
        self._planned = cache(self._uncached_plan)
        self._tile = cache(self._uncached_tile)

    def array_of(self, view: Value) -> Array:
        return self._array(self._origin(view).buffer)

    def access(self, held: Type, view: Value, stored: Type, op: str) -> tuple[Tile, Ints]:
        """With its addresses, by request and lane."""
        origin = self._origin(view)
        whole = origin.buffer.type
        if whole and whole.is_buffer and not origin.turns and len(whole.shape) >= len(stored.shape):
            stored = stored.within(whole.shape[-len(stored.shape) :])
        tile, addresses = self._planned(held.holding(stored.element), stored, op)
        return self._tile(tile, origin), addresses

    def longest_copy(self, held: Type, stored: Type) -> int:
        """The elements that one lane's asynchronous copy can put side by side."""
        tile, _ = self._planned(held.holding(stored.element), stored, COPY)
        return Op.named(tile.op).width // stored.bytes

    def _uncached_array(self, buffer: Value) -> Array:
        user = self._dictated.get(buffer)
        return Array(fixed_by=f"{user} uses this buffer too and limits its layout" if user else "")

    def _uncached_plan(self, held: Type, stored: Type, op: str) -> tuple[Tile, Ints]:
        fragment = fragment_of(held)
        fragment = fragment.with_arch(self._arch).with_name("tile")
        if op.startswith(COPY):
            fragment = _holding(fragment, held.shape, moving(held, COPY))
        fragment, memory, size = checked_pair(fragment, _memory_of(stored), stored.bytes)
        plan, addresses = addresses_in_banks(fragment, memory, size, op)
        tile = Tile(fragment, memory, size, plan.op.name)
        if plan.op.family != COPY:
            _check_padding(tile, plan.op)
        return tile, addresses

    def _uncached_tile(self, tile: Tile, origin: _Origin) -> Tile:
        return replace(tile, in_whole=partial(_in_whole, tile, origin))

    def _origin(self, view: Value) -> _Origin:
        path = {}
        value = view
        while value not in self._origins and value not in path:
            path[value] = value.maker
            if earlier := self._sources.get(value):
                value = earlier[0]
            elif value.maker and value.maker.name in _TURNING + _SLICING and value.maker.operands:
                value = value.maker.operands[-1 if value.maker.name == "arith.select" else 0]
        origin = self._origins.get(value, _Origin(value))
        for value, maker in reversed(path.items()):
            if maker and maker.name in _TURNING:
                order = tuple(integers(maker.attributes.get("order", "")))
                origin = origin._replace(turns=(order, *origin.turns))
            self._origins[value] = origin
        return origin

    @cached_property
    def _dictated(self) -> dict[Value, str]:
        """The buffers whose layout something needs that we do not follow, and its name."""
        return {
            self._origin(operand).buffer: op.name
            for op in self._module.walk()
            if any(word in op.name for word in (*_READ_BY_HARDWARE, "memdesc_re"))
            for operand in (*op.operands, *op.results)
        }


def _in_whole(tile: Tile, origin: _Origin) -> Tile:
    """A copy's width is set by global memory. The others are Triton's to choose again."""
    if origin.buffer.type is None:
        raise LayoutError("The buffer's type is not known.")
    fragment = tile.fragment
    for order in origin.turns:
        fragment = _turned_back(fragment, order)
    op = Op.named(tile.op)
    asked = tile.op if op.family == COPY else "ld" if op.loads else "st"
    return Tile(*checked_pair(fragment, _memory_of(origin.buffer.type), tile.element_bytes), asked)


def _check_padding(tile: Tile, op: Op) -> None:
    """Triton sets a vector's width before it pads, and does not narrow one that is misaligned."""
    wider = 2 * op.width
    length = elements_in(wider, tile.element_bytes)
    is_padded = tile.memory.span > tile.memory.size
    if not is_padded or wider > WIDEST or tile.fragment.num_values % length:
        return
    offsets = tile.memory.offsets.ravel()[tile.fragment.tv]
    if (np.diff(offsets.reshape(-1, length)) == 1).all():
        on_amd = is_amd(tile.fragment.table.arch)
        effect = "we know no rule for their cost" if on_amd else "the kernel is likely to fault"
        raise LayoutError(
            f"The buffer's padding misaligns the vectors that Triton moves, so {effect}. "
            f"Pad by a multiple of {WIDEST} bytes."
        )
    runs = offsets[:, np.argsort(offsets[0])].reshape(-1, length)
    if (np.diff(runs) == 1).all() and not (runs[:, 0] % length).any():
        raise LayoutError(
            f"In a padded buffer Triton moves these values with {op.name}. But each thread's are "
            "adjacent in memory, so the backend may merge them into wider accesses. Which it does "
            "is not known."
        )


def _turned_back(fragment: Fragment, order: tuple[int, ...]) -> Fragment:
    if sorted(order) != list(range(len(fragment.shape))):
        raise LayoutError("A transpose does not fit its tile.")
    shape = tuple(fragment.shape[axis] for axis in np.argsort(order))
    numbers: Ints = np.arange(fragment.size).reshape(shape).transpose(order).ravel()
    return _holding(fragment, shape, np.where(fragment.tv < 0, -1, numbers[fragment.tv]))


def _holding(fragment: Fragment, shape: tuple[int, ...], tv: Ints) -> Fragment:
    """Another table, from the same compiler."""
    new = Fragment.from_table(shape, tv).table
    changes = {name: getattr(new, name) for name in ("rows", "num_values", "replicate_size")}
    return fragment.with_table(replace(fragment.table, shape=shape, **changes))

"""Each operation on shapes and strides, from the library's composition and complement.

The library has the divides and products too, but it nests some results otherwise than CuTe, takes
no `_` in a tiler, and assumes in `blocked_product` that the block has no gaps. So we arrange the
modes here, by CuTe's definitions.
"""

import math
from collections.abc import Callable
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.cute.algebra import library
from layout_explorer.notations.cute.algebra.library import joined, modes_of, size_of
from layout_explorer.notations.cute.algebra.terms import text_of
from layout_explorer.notations.cute.model import Nest, Strided, leaves, ordered

Tiler = Any  # a Strided, a size, None, or a tuple of tilers
Pairing = Callable[[Strided, Strided], Strided]
_UNIT = Strided(1, 0)


def is_by_mode(tiler: Tiler) -> bool:
    return type(tiler) is tuple


def _by_mode(operation: Pairing, layout: Strided, tiler: Tiler) -> Strided:
    """Modes beyond the tiler's stay as they are."""
    if tiler is None:
        return layout
    if not is_by_mode(tiler):
        return operation(
            layout, Strided(tiler, int(tiler > 1)) if isinstance(tiler, int) else tiler
        )
    modes = modes_of(layout)
    if len(tiler) > len(modes):
        raise LayoutError(
            f"The tiler {text_of(tiler)} has {len(tiler)} modes, but {text_of(layout)} has "
            f"{len(modes)}. Leave out the tiler's last modes, or give the layout more."
        )
    for number, part in enumerate(tiler):
        try:
            modes[number] = _by_mode(operation, modes[number], part)
        except LayoutError as error:
            raise LayoutError(f"In mode {number}: {error}") from None
    return joined(modes)


def coalesce(layout: Strided, profile: Any = 1) -> Strided:
    return _by_mode(lambda mode, _: library.coalesce(mode), layout, profile)


def composition(layout: Strided, tiler: Tiler) -> Strided:
    """Unlike the other operations, it drops the modes beyond the tiler's."""
    return _cut_to(_by_mode(library.compose, layout, tiler), tiler)


def _cut_to(layout: Strided, tiler: Tiler) -> Strided:
    return joined(list(map(_cut_to, modes_of(layout), tiler))) if is_by_mode(tiler) else layout


def _divide(layout: Strided, tile: Strided) -> Strided:
    rest = library.complement(tile, size_of(layout), "the tile")
    return library.compose(layout, joined([tile, rest]), ("A", "(the tile, its complement)"))


def logical_divide(layout: Strided, tiler: Tiler) -> Strided:
    return _by_mode(_divide, layout, tiler)


def _product(block: Strided, copies: Strided) -> Strided:
    gaps = library.complement(block, size_of(block) * library.cosize_of(copies), "the block")
    return joined([block, library.compose(gaps, copies, ("the block's complement", "B"))])


def logical_product(block: Strided, tiler: Tiler) -> Strided:
    return _by_mode(_product, block, tiler)


def unzipped(layout: Strided, tiler: Tiler, keeps_whole: bool = False) -> tuple[Strided, Strided]:
    """The first halves of the modes that the tiler split, and all else."""
    if tiler is None and keeps_whole:
        return layout, Strided((), ())
    if tiler is None:
        raise LayoutError("A tiler with `_` leaves a mode whole, which then cannot be zipped.")
    if not is_by_mode(tiler):
        first, second = modes_of(layout)
        return first, second
    modes = modes_of(layout)
    halves = [unzipped(mode, part, keeps_whole) for mode, part in zip(modes, tiler, strict=False)]
    rest = [second for _, second in halves] + modes[len(tiler) :]
    return joined([first for first, _ in halves]), joined(rest)


def zipped(logical: Strided, tiler: Tiler) -> Strided:
    return joined(unzipped(logical, tiler))


def tiled(logical: Strided, tiler: Tiler) -> Strided:
    first, second = unzipped(logical, tiler)
    return joined([first, *modes_of(second)])


def flat(logical: Strided, tiler: Tiler) -> Strided:
    first, second = unzipped(logical, tiler)
    return joined([*modes_of(first), *modes_of(second)])


def _padded(layout: Strided, rank: int) -> Strided:
    modes = modes_of(layout)
    return joined(modes + [_UNIT] * (rank - len(modes)))


def _paired(block: Strided, copies: Strided) -> list[tuple[Strided, Strided]]:
    """For each mode: the block's, and that of its copies."""
    rank = max(len(modes_of(block)), len(modes_of(copies)))
    first, second = modes_of(_product(_padded(block, rank), _padded(copies, rank)))
    return list(zip(modes_of(first), modes_of(second), strict=True))


def blocked_product(block: Strided, copies: Strided) -> Strided:
    return joined([joined(pair) for pair in _paired(block, copies)])


def raked_product(block: Strided, copies: Strided) -> Strided:
    """The DSL coalesces each mode of this one."""
    return joined([library.coalesce(joined(pair[::-1])) for pair in _paired(block, copies)])


def copies_to_fill(block: Strided, shape: Nest, order: Nest | None) -> Strided:
    sizes = Strided(shape, shape).sizes
    if len(block.sizes) > len(sizes):
        raise LayoutError(f"{text_of(block)} has more modes than the shape {text_of(shape)}.")
    sides = _padded(block, len(sizes)).sizes
    counts = tuple(-(-size // side) for size, side in zip(sizes, sides, strict=True))
    return ordered(counts, tuple(range(len(counts))) if order is None else order)


def slice_and_offset(layout: Strided, coordinate: Any) -> tuple[list[Strided], int]:
    """The modes that `_` keeps, and the offset of the others."""
    if coordinate is None:
        return [layout], 0
    if isinstance(coordinate, int):
        if not 0 <= coordinate < size_of(layout):
            raise LayoutError(
                f"The coordinate {coordinate} is outside the mode {text_of(layout)}, which runs "
                f"from 0 to {size_of(layout) - 1}."
            )
        return [], library.offset_of(layout, coordinate)
    modes = modes_of(layout)
    if not is_by_mode(coordinate) or len(coordinate) != len(modes):
        raise LayoutError(
            f"The coordinate {text_of(coordinate)} needs a number or `_` for each of the "
            f"{len(modes)} modes of {text_of(layout.shape)}."
        )
    parts = list(map(slice_and_offset, modes, coordinate))
    return [mode for kept, _ in parts for mode in kept], sum(offset for _, offset in parts)


def upcast(layout: Strided, factor: int) -> Strided:
    """In elements that are `factor` times as wide."""
    if isinstance(layout.shape, tuple):
        return joined([upcast(mode, factor) for mode in modes_of(layout)])
    ((size, stride),) = library.steps_of(layout)
    if stride < 0 or (stride % factor and factor % stride):
        raise LayoutError(
            f"Neither of the stride {stride} and the factor {factor} divides the other."
        )
    merged = -(-factor // stride) if stride else 1
    return Strided(-(-size // merged), -(-stride // factor))


def projected(items: Any, projection: Any) -> Any:
    """Without the modes that the projection marks with `_` or X."""
    if not is_by_mode(projection):
        return items
    modes = modes_of(items) if isinstance(items, Strided) else items
    if not isinstance(modes, list | tuple) or len(modes) != len(projection):
        raise LayoutError(f"The projection {text_of(projection)} does not fit {text_of(items)}.")
    kept = tuple(mode for mode, mark in zip(modes, projection, strict=True) if mark is not None)
    return joined(kept) if isinstance(items, Strided) else kept


def place_of_thread(threads: Strided, index: int) -> tuple[int, ...]:
    """Its coordinate in each mode of the thread layout."""
    place = tuple(
        sum(
            (index // stride % size if stride else 0) * math.prod(list(leaves(mode.shape))[:n])
            for n, (size, stride) in enumerate(library.steps_of(mode))
        )
        for mode in modes_of(threads)
    )
    if sum(map(library.offset_of, modes_of(threads), place)) != index:
        raise LayoutError(f"The thread layout {text_of(threads)} has no thread {index}.")
    return place


def thread_value(threads: Strided, values: Strided) -> tuple[tuple[int, ...], Strided]:
    """The tile that one copy covers, and the layout from (thread, value) to its elements."""
    by_element = raked_product(threads, values)
    sizes = (size_of(threads), size_of(values))
    inverse = library.right_inverse(by_element)
    if size_of(inverse) != math.prod(sizes):
        raise LayoutError(
            "The thread and value layouts must each give every number from 0 up exactly once."
        )
    strides = (int(sizes[0] > 1), sizes[0] * (sizes[1] > 1))
    return by_element.sizes, library.compose(inverse, Strided(sizes, strides))

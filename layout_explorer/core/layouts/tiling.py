"""TileLang's three operations on fragments. They work on the table and carry the formulas along."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape, checked_sizes, whole_number
from layout_explorer.core.arrays import unravelled
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import REPLICA, Formula, Formulas, coordinate_names
from layout_explorer.core.formulas.recover import fused
from layout_explorer.core.layouts.placements import Placements
from layout_explorer.core.layouts.tables import FragmentTable
from layout_explorer.core.wording import brief, times


class _Rewrite(NamedTuple):
    """How an old formula becomes the new one: its variables are replaced, and `added` is added."""

    replacements: Mapping[str, str]
    added: str = ""


def repeat(
    table: FragmentTable, name: str, repeats: Sequence[int], on_thread: bool, lower_dim_first: bool
) -> FragmentTable:
    """Lay copies of the tile side by side. Tile number n gets the nth block of threads or slots.

    Take 4 elements on 2 threads, with thread `i % 2` and slot `i // 2`, and repeat them twice.
    Element 5 is element 1 of tile 1. In new slots it goes to thread 1, slot 0 + 2. On new threads
    it goes to thread 1 + 2, slot 0.
    """
    counts = _checked_repeats(repeats, table.shape)
    tiles = math.prod(counts)
    limits.check_placements(len(table.rows.element) * tiles, f"Repeating {times(counts)} times")
    shape = checked_shape([size * count for size, count in zip(table.shape, counts, strict=True)])
    if table.rows.element.max(initial=0) >= table.size:
        raise LayoutError(f"{name} holds elements outside its tile, so it cannot repeat.")

    # Each array below has a row for each tile, and a column for each placement of the original.
    tile = np.arange(tiles, dtype=np.int64)[:, None]
    tile_position = unravelled(tile, counts, "C" if lower_dim_first else "F")
    within_tile = np.unravel_index(table.rows.element, table.shape)
    coordinates = [
        position * size + within
        for position, size, within in zip(tile_position, table.shape, within_tile, strict=True)
    ]
    element = np.asarray(np.ravel_multi_index(coordinates, shape))
    thread = table.rows.thread - table.threads.start
    slot = table.rows.slot

    names = coordinate_names(len(shape))
    tile_number = _tile_number(table.shape, counts, lower_dim_first)
    wrapped = {
        variable: f"{variable} % {size}"
        for variable, size, count in zip(names, table.shape, counts, strict=True)
        if count > 1
    }
    threads = len(table.threads)
    slots = table.num_values
    thread_rewrite = slot_rewrite = _Rewrite(wrapped)
    if on_thread:
        _check_one_cta(table, tiles)
        thread = thread + threads * tile
        thread_rewrite = _Rewrite(wrapped, f"({tile_number}) * {threads}")
        threads *= tiles
    else:
        slot = slot + slots * tile
        slot_rewrite = _Rewrite(wrapped, f"({tile_number}) * {slots}")
        slots *= tiles
    repeated = replace(
        table,
        shape=shape,
        rows=_by_element(Placements.of(element, thread, slot)),
        threads=range(threads),
        num_values=slots,
    )
    return _with_formulas(repeated, table, thread_rewrite, slot_rewrite)


def _check_one_cta(table: FragmentTable, blocks: int) -> None:
    if blocks > 1 and (table.ctas > 1 or table.by_cta):
        raise LayoutError("A layout over CTAs cannot take more threads: they would have no CTA.")


def _checked_repeats(repeats: Sequence[int], shape: tuple[int, ...]) -> tuple[int, ...]:
    if not isinstance(repeats, list | tuple | np.ndarray) or len(repeats) != len(shape):
        raise LayoutError(
            f"repeats needs a list with one count for each dimension of the "
            f"{times(shape)} tile, such as {[2] * len(shape)}, but it is {brief(repeats)}."
        )
    return checked_sizes(repeats, "repeats")


def _tile_number(tile: tuple[int, ...], counts: tuple[int, ...], row_major: bool) -> str:
    """The formula for the tile that an element lies in.

    >>> _tile_number((16, 8), (2, 4), row_major=True)
    '(i // 16) * 4 + (j // 8)'
    """
    names = coordinate_names(len(tile))
    positions = [f"({name} // {size})" for name, size in zip(names, tile, strict=True)]
    if row_major:
        return fused(positions, counts)
    return fused(positions[::-1], counts[::-1])


def stack(table: FragmentTable, replicate: int) -> FragmentTable:
    """Copy n of the block holds what the original does, on threads that are n blocks higher."""
    copies = whole_number(replicate, "replicate")
    _check_one_cta(table, copies)
    element, thread, slot = table.rows
    limits.check_placements(len(element) * copies, f"Replicating {copies:,} times")
    block = len(table.threads)
    thread = thread - table.threads.start + block * np.arange(copies, dtype=np.int64)[:, None]
    stacked = replace(
        table,
        rows=_by_element(Placements.of(element, thread, slot)),
        threads=range(block * copies),
        replicate_size=table.replicate_size * copies,
    )
    # The old replica number is the low digit of the new one, and the copy is the high digit.
    old_replica = {REPLICA: f"{REPLICA} % {table.replicate_size}"}
    first_thread = f"{REPLICA} // {table.replicate_size} * {block}" if copies > 1 else ""
    return _with_formulas(stacked, table, _Rewrite(old_replica, first_thread), _Rewrite({}))


def condense(table: FragmentTable) -> FragmentTable:
    """Keep the first of any replicas that put every element on the same thread."""
    element, thread, slot = table.rows
    copies = table.replicate_size
    given = table.given
    has_duplicates = len(element) > len(table.placements.element)
    if has_duplicates:
        kept = _distinct_replicas(table)
        element, thread, slot = (column.reshape(-1, copies)[:, kept] for column in table.rows)
        if len(kept) < copies:
            copies = len(kept)
            given = Formulas(None, given.slot)
    return replace(
        table,
        rows=Placements.of(element, thread - table.threads.start, slot),
        threads=range(len(table.threads)),
        replicate_size=copies,
        given=given,
    )


def _distinct_replicas(table: FragmentTable) -> list[int]:
    by_replica = np.ascontiguousarray(table.rows.thread.reshape(-1, table.replicate_size).T)
    # Each replica's threads as one opaque value, which sorts far faster than a row of numbers.
    as_one_value = by_replica.view(f"V{by_replica[0].nbytes}")
    _, first = np.unique(as_one_value, return_index=True)
    return sorted(first.tolist())


def _by_element(rows: Placements) -> Placements:
    return rows.where(np.argsort(rows.element, kind="stable"))


def _with_formulas(
    new: FragmentTable, old: FragmentTable, thread: _Rewrite, slot: _Rewrite
) -> FragmentTable:
    """Recovered formulas are the simplest. Where there is none, the old one is rewritten."""
    new = replace(new, given=Formulas())
    recovered = new.formulas
    if recovered.thread and recovered.slot:
        return new
    variables = (*coordinate_names(len(new.shape)), REPLICA)
    given = Formulas(
        recovered.thread or _rewritten(old.formulas.thread, variables, thread),
        recovered.slot or _rewritten(old.formulas.slot, variables, slot),
    )
    return replace(new, given=given)


def _rewritten(
    formula: Formula | None, variables: Sequence[str], rewrite: _Rewrite
) -> Formula | None:
    if formula is None:
        return None
    inner = {name: Formula.parse(text, variables) for name, text in rewrite.replacements.items()}
    text = formula.substitute(inner).text
    if rewrite.added:
        text = f"{rewrite.added} + ({text})"
    try:
        return Formula.parse(text, variables)
    except LayoutError:  # grew past the formula limits; the table stands without it
        return None

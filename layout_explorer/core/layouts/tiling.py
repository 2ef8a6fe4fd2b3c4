"""TileLang's three operations on fragments. They work on the table and carry the formulas along."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape, checked_sizes, whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import REPLICA, Formula, Formulas, coordinate_names
from layout_explorer.core.formulas.recover import fused
from layout_explorer.core.layouts.placements import Placements
from layout_explorer.core.wording import brief, times

if TYPE_CHECKING:
    from layout_explorer.core.layouts.fragment import Fragment


def repeat(
    fragment: Fragment, repeats: Sequence[int], on_thread: bool, lower_dim_first: bool
) -> Fragment:
    rank = len(fragment.shape)
    if not isinstance(repeats, list | tuple | np.ndarray) or len(repeats) != rank:
        raise LayoutError(
            f"repeats needs a list with one count for each dimension of the "
            f"{times(fragment.shape)} tile, such as {[2] * rank}, but it is {brief(repeats)}."
        )
    counts = checked_sizes(repeats, "repeats")
    tiles = math.prod(counts)
    element, thread, slot = fragment._rows
    limits.check_placements(len(element) * tiles, f"Repeating {times(counts)} times")
    shape = checked_shape([a * b for a, b in zip(fragment.shape, counts, strict=True)])
    if element.max(initial=0) >= fragment.size:
        raise LayoutError(f"{fragment.name} holds elements outside its tile, so it cannot repeat.")

    tile = np.arange(tiles)[:, None]
    position = np.unravel_index(tile, counts, "C" if lower_dim_first else "F")
    inner = np.unravel_index(element, fragment.shape)
    moved = [x + size * n for x, size, n in zip(inner, fragment.shape, position, strict=True)]
    thread_step = len(fragment.threads) if on_thread else 0
    slot_step = 0 if on_thread else fragment.num_values
    rows = Placements.of(
        np.asarray(np.ravel_multi_index(moved, shape)),
        thread - fragment.threads.start + thread_step * tile,
        slot + slot_step * tile,
    )

    names, step = coordinate_names(rank), 1 if lower_dim_first else -1
    axes = list(zip(names, fragment.shape, counts, strict=True))
    number = fused([f"({name} // {size})" for name, size, _ in axes][::step], counts[::step])
    wrapped = {name: f"{name} % {size}" for name, size, count in axes if count > 1}
    return _derived(
        fragment,
        rows,
        [(wrapped, shift and f"({number}) * {shift}") for shift in (thread_step, slot_step)],
        shape=shape,
        threads=range(len(fragment.threads) * (tiles if on_thread else 1)),
        num_values=fragment.num_values * (1 if on_thread else tiles),
    )


def stack(fragment: Fragment, replicate: int) -> Fragment:
    copies = whole_number(replicate, "replicate")
    element, thread, slot = fragment._rows
    limits.check_placements(len(element) * copies, f"Replicating {copies:,} times")
    block, before = len(fragment.threads), fragment.replicate_size
    shifted = thread - fragment.threads.start + block * np.arange(copies)[:, None]
    shift = copies > 1 and f"{REPLICA} // {before} * {block}"
    return _derived(
        fragment,
        Placements.of(element, shifted, slot),
        [({REPLICA: f"{REPLICA} % {before}"}, shift), ({}, 0)],
        threads=range(block * copies),
        replicate_size=before * copies,
    )


def condense(fragment: Fragment) -> Fragment:
    element, thread, slot = fragment._rows
    copies, formulas = fragment.replicate_size, fragment._formulas
    if len(element) > len(fragment.placements.element):
        columns = np.ascontiguousarray(thread.reshape(-1, copies).T)
        _, kept = np.unique(columns.view(f"V{columns[0].nbytes}"), return_index=True)
        kept.sort()
        element, thread, slot = (column.reshape(-1, copies)[:, kept] for column in fragment._rows)
        if len(kept) < copies:
            copies, formulas = len(kept), Formulas(None, formulas.slot)
    return fragment._replace(
        _rows=Placements.of(element, thread - fragment.threads.start, slot),
        _formulas=formulas,
        threads=range(len(fragment.threads)),
        replicate_size=copies,
    )


def _derived(
    source: Fragment,
    rows: Placements,
    rewrites: Sequence[tuple[Mapping[str, str], str | int]],
    **changes: Any,
) -> Fragment:
    """The new fragment, with recovered formulas where they exist: those are the simplest."""
    rows = rows.where(np.argsort(rows.element, kind="stable"))
    derived = source._replace(_rows=rows, _formulas=Formulas(), **changes)
    if all(derived.formulas):
        return derived
    variables = (*coordinate_names(len(source.shape)), REPLICA)
    formulas = [
        recovered or (old and _rewritten(old, variables, *rewrite))
        for recovered, old, rewrite in zip(derived.formulas, source.formulas, rewrites, strict=True)
    ]
    return derived._replace(_formulas=Formulas(*formulas))


def _rewritten(
    formula: Formula, variables: Sequence[str], replacements: Mapping[str, str], shift: str | int
) -> Formula | None:
    inner = {name: Formula.parse(text, variables) for name, text in replacements.items()}
    text = formula.substitute(inner).text
    try:
        return Formula.parse(f"{shift} + ({text})" if shift else text, variables)
    except LayoutError:  # grew past the formula limits; the table stands without it
        return None

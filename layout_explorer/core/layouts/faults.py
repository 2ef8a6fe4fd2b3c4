"""The findings of a layout, each with a witness and a way out."""

from collections.abc import Iterator

import numpy as np

from layout_explorer.core.arrays import Flags, Ints, coordinates_of, run_starts
from layout_explorer.core.finding import Coordinates, Finding
from layout_explorer.core.layouts.spaces import (
    COORDINATES,
    TENSOR_COLUMNS,
    TENSOR_LANES,
    TensorCells,
)
from layout_explorer.core.layouts.tables import FragmentTable, MemoryTable
from layout_explorer.core.wording import cell, count, named, span, times

MAX_WITNESSES = 256


def fragment_findings(table: FragmentTable, name: str) -> Iterator[Finding]:
    for check in (_collisions, _stray_ids, _stray_elements, _unowned, _waste, _duplicate_replicas):
        yield from check(table, name)


def inferred_slots_note(name: str) -> Finding:
    return Finding(
        "inferred_slots",
        "note",
        f"{name}: slots were inferred as each element's rank within its thread. The thread formula "
        "is not a plain sum of digits, so TileLang may number them differently, or refuse.",
        "Give a slot formula to pin them down.",
    )


def ignored_formulas_warning(name: str, has_thread_formula: bool) -> Finding:
    ignored = (
        "forward_thread_fn and any forward_index_fn are"
        if has_thread_formula
        else "forward_index_fn is"
    )
    return Finding(
        "ignored_formula",
        "warning",
        f"{name}: forward_fn is given, so {ignored} ignored, as in TileLang.",
        "Return (thread, slot) from forward_fn, or pass the thread as forward_thread_fn.",
    )


def witnesses(elements: Ints, shape: tuple[int, ...]) -> tuple[Coordinates, ...]:
    return tuple(coordinates_of(element, shape) for element in elements[:MAX_WITNESSES])


def _collisions(table: FragmentTable, name: str) -> Iterator[Finding]:
    crowded = table.occupancy > 1
    if not crowded.any():
        return
    element, position = table.held
    first = int(np.argmax(crowded))
    row, slot = divmod(first, table.num_values)
    thread = table.threads[row]
    cells = witnesses(element[position == first], table.shape)
    a, b = cells[:2]
    apart = [axis for axis in range(len(a)) if a[axis] != b[axis]]
    kind = ("rows", "columns")[apart[0]] if len(a) == 2 and len(apart) == 1 else "elements"
    formula = table.given.slot
    total = count(int(crowded.sum()), "slot collides", "slots collide")
    yield Finding(
        "collision",
        "error",
        f"{name}: thread {thread}, slot {slot} holds both {cell(name, a)} and "
        f"{cell(name, b)} ({total}).",
        f"The slot formula {formula} does not tell these {kind} apart. "
        "Add a term that does, or leave it out to have slots inferred."
        if formula
        else "Give the two different slots, or different threads.",
        cells=cells,
        slots=((thread, slot),),
    )


def _stray_ids(table: FragmentTable, name: str) -> Iterator[Finding]:
    if table.in_table.all():
        return
    rows = table.placements
    block = table.threads

    def report(kind: str, ids: Ints, stray: Flags, rule: str, hint: str) -> Iterator[Finding]:
        if stray.any():
            elements = np.unique(rows.element[stray])
            cells = witnesses(elements, table.shape)
            yield Finding(
                f"{kind}_out_of_range",
                "error",
                f"{name}: {cell(name, cells[0])} goes to {kind} {ids[stray][0]}, "
                f"but {rule} ({count(len(elements), 'element')} affected).",
                hint,
                cells=cells,
            )

    lowest = int(rows.thread.min())
    yield from report(
        "thread",
        rows.thread,
        (rows.thread < block.start) | (rows.thread >= block.stop),
        f"the threads are {span(block[0], block[-1])}",
        f"Add {block.start - lowest} to the thread formula, or wrap it with %."
        if lowest < block.start
        else f"Use {int(rows.thread.max()) + 1 - block.start:,} threads, or wrap the formula "
        f"with % {len(block)} and move the rest into the slot.",
    )
    yield from report(
        "slot",
        rows.slot,
        (rows.slot < 0) | (rows.slot >= table.num_values),
        f"the slots are {span(0, table.num_values - 1)}",
        f"Add {-int(rows.slot.min())} to the slot formula."
        if rows.slot.min() < 0
        else "The declared number of slots is too small for the slot formula.",
    )


def _stray_elements(table: FragmentTable, name: str) -> Iterator[Finding]:
    rows = table.placements.where(table.placements.element >= table.size)
    if len(rows.element):
        shown = rows.where(slice(MAX_WITNESSES))
        yield Finding(
            "element_out_of_range",
            "error",
            f"{name}: thread {rows.thread[0]}, slot {rows.slot[0]} points past the "
            f"{count(table.size, 'element')} of the {times(table.shape)} tile "
            f"({count(len(rows.element), 'slot')} affected).",
            "Check the tile shape, or mask these slots.",
            slots=tuple(zip(shown.thread.tolist(), shown.slot.tolist(), strict=True)),
        )


def _unowned(table: FragmentTable, name: str) -> Iterator[Finding]:
    missing = np.flatnonzero(table.copies == 0)
    if len(missing):
        cells = witnesses(missing, table.shape)
        yield Finding(
            "unowned",
            "error",
            f"{name}: no thread holds {cell(name, cells[0])} "
            f"({len(missing):,} of {count(table.size, 'element')} unowned).",
            "Check the tile shape, and the strides for a gap.",
            cells=cells,
        )


def _waste(table: FragmentTable, name: str) -> Iterator[Finding]:
    empty = table.occupancy == 0
    first = table.threads.start
    is_idle = empty.all(axis=1)
    if is_idle.any():
        idle = np.flatnonzero(is_idle) + first
        threads = idle[:MAX_WITNESSES].tolist()
        yield Finding(
            "idle_threads",
            "note",
            f"{name}: {len(idle):,} of {count(len(is_idle), 'thread')} "
            f"{'holds' if len(idle) == 1 else 'hold'} nothing "
            f"({named('thread', [*threads[:-1], int(idle[-1])])}).",
            "That is legal. Use fewer threads, or replicate, if they should take part.",
            threads=tuple(threads),
        )
    holes = np.flatnonzero(empty & ~is_idle[:, None])
    if len(holes):
        pairs = witnesses(holes, empty.shape)
        yield Finding(
            "holes",
            "note",
            f"{name}: {count(len(holes), 'slot is', 'slots are')} empty, the first being "
            f"slot {pairs[0][1]} of thread {pairs[0][0] + first}.",
            "That is legal, but every thread reserves all of its slots.",
            slots=tuple((row + first, slot) for row, slot in pairs),
        )


def _duplicate_replicas(table: FragmentTable, name: str) -> Iterator[Finding]:
    element, thread, _ = table.placements
    if len(table.rows.element) > len(element):
        repeated = np.flatnonzero(table.copies < table.replicate_size)
        how = "puts two replicas of {} in the same slot of the same thread"
        hint = "Use rep in the thread formula, or drop the repeats with condense_rep_var()."
    else:
        repeated = np.unique(element[~run_starts(element, thread)])
        how = "has one thread hold {} in two slots"
        hint = "That is legal, but spends registers."
    if len(repeated):
        cells = witnesses(repeated, table.shape)
        message = f"{name} {how.format(cell(name, cells[0]))}"
        affected = count(len(repeated), "element")
        yield Finding("duplicate_replicas", "note", f"{message} ({affected}).", hint, cells=cells)


def memory_findings(table: MemoryTable, name: str) -> Iterator[Finding]:
    yield from _overlaps(table, name)
    if table.cells:
        yield from _beyond_tensor_memory(table, table.cells, name)
    elif table.space != COORDINATES:
        yield from _unused_offsets(table, name)


def _overlaps(table: MemoryTable, name: str) -> Iterator[Finding]:
    places = table.places.ravel()
    shared = np.unique(places[table.overlapping])
    if len(shared):
        cells = witnesses(np.flatnonzero(places == shared[0]), table.shape)
        total = count(len(shared), "offset collides", "offsets collide")
        yield Finding(
            "collision",
            "error",
            f"{name}: {place_in(table, cells[0])} holds both {cell(name, cells[0])} and "
            f"{cell(name, cells[1])} ({total}).",
            "A store to one overwrites the other. That suits only a read-only broadcast.",
            cells=cells,
        )


def place_in(table: MemoryTable, point: Coordinates) -> str:
    """Where an element is, in the words of its memory."""
    offset = table.offsets[point]
    cta = f"CTA {table.cluster.homes[point]}, " if table.cluster else ""
    if table.cells:
        return f"{cta}lane {table.cells.lanes(offset)}, column {table.cells.columns(offset)}"
    if table.extents:
        return f"point {coordinates_of(offset, table.extents[::-1])[::-1]}"
    return f"{cta}offset {offset}"


def _beyond_tensor_memory(table: MemoryTable, cells: TensorCells, name: str) -> Iterator[Finding]:
    lanes = cells.lanes(table.offsets)
    outside = (lanes < 0) | (lanes >= TENSOR_LANES)
    outside |= cells.columns(table.offsets) >= TENSOR_COLUMNS
    if outside.any():
        points = witnesses(np.flatnonzero(outside), table.shape)
        yield Finding(
            "outside_tensor_memory",
            "error",
            f"{name}: {cell(name, points[0])} is at {place_in(table, points[0])}, but a CTA's "
            f"tensor memory has {TENSOR_LANES} lanes of {TENSOR_COLUMNS} columns "
            f"({count(int(outside.sum()), 'element')} affected).",
            "Use a smaller tile, or split it over a pair of CTAs.",
            cells=points,
        )


def _unused_offsets(table: MemoryTable, name: str) -> Iterator[Finding]:
    flat = table.offsets.ravel()
    if flat.min() < 0:
        point = coordinates_of(np.argmin(flat), table.shape)
        yield Finding(
            "negative_offset",
            "warning",
            f"{name}: {cell(name, point)} is at offset {flat.min()}.",
            f"The base pointer must be at least {-flat.min()} elements into the buffer.",
            cells=(point,),
        )
    used = int(run_starts(np.sort(flat)).sum())
    if unused := table.span - used:
        message = f"{name}: {unused:,} of the {table.span:,} positions it spans are unused."
        yield Finding("gaps", "note", message, "That is legal; padding does it on purpose.")

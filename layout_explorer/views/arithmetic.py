"""The arithmetic that puts one element in its place, written out with its numbers."""

import numpy as np

from layout_explorer.core.arrays import coordinates_of
from layout_explorer.core.formulas.formula import REPLICA, coordinate_names
from layout_explorer.core.layouts.faults import place_in
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import cell, listing, named


def explanation(layout: Fragment | MemoryLayout, element: int, thread: int | None = None) -> str:
    if isinstance(layout, Fragment):
        return arithmetic(layout, element, thread)
    return offset_arithmetic(layout, element)


def arithmetic(fragment: Fragment, element: int, thread: int | None = None) -> str:
    """How an element gets its thread and slot; for a replica, the one on `thread`."""
    point = coordinates_of(element, fragment.shape)
    rows = fragment.placements.of_element(element)
    name = cell(fragment.name, point)
    if element >= fragment.size or not len(rows.thread):
        return f"{name} lies outside the tile." if len(rows.thread) else f"No thread holds {name}."
    if fragment.table.by_cta:
        return f"{name} is in the share of {named('CTA', rows.thread.tolist())}."
    row = 0 if thread is None else int(np.argmax(rows.thread == thread))
    thread = int(rows.thread[row])
    slot = int(rows.slot[row])
    values = dict(zip(coordinate_names(len(point)), point, strict=True))
    formulas = fragment.formulas
    first = fragment.threads.start
    thread_text = str(thread)
    slot_text = str(slot)
    if formulas.thread:
        replicas = formulas.thread(values | {REPLICA: np.arange(fragment.replicate_size)})
        values[REPLICA] = int(np.argmax(replicas + first == thread))
        thread_text = formulas.thread.explain(values)
        thread_text += f", counted from {first}: {thread}" if first else ""
    if formulas.slot:
        slot_text = formulas.slot.explain(values)
    text = f"{name}:  thread = {thread_text};  slot = {slot_text}"
    if len(rows.thread) > 1:
        which = f"This is rep = {values[REPLICA]}. " if REPLICA in values else ""
        text += f"\n{which}Copies are on threads {listing(rows.thread.tolist(), 64)}."
    return text


def offset_arithmetic(layout: MemoryLayout, element: int) -> str:
    point = coordinates_of(element, layout.shape)
    if layout.table.cluster or layout.table.cells or layout.table.extents:
        return f"{cell(layout.name, point)}:  {place_in(layout.table, point)}"
    values = dict(zip(coordinate_names(len(point)), point, strict=True))
    offset = layout.formula.explain(values) if layout.formula else layout.offsets[point]
    return f"{cell(layout.name, point)}:  offset = {offset}"

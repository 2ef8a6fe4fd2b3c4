"""One value for each thread, from a list, an array, a dict of columns or pasted text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import count, listing, named, times
from layout_explorer.notations.tables.columns import (
    AXES,
    IDS,
    THREAD,
    chosen_columns,
    refusal,
    required,
    unchecked_columns,
    whole,
)
from layout_explorer.notations.tables.rows import Row, Rows
from layout_explorer.notations.tables.thread_text import MAX_CHARACTERS, rows_in


class ThreadValues(NamedTuple):
    """Each column to check, in thread order, and words for whatever was left out."""

    columns: dict[str, Ints]
    skipped: list[str]


def read_thread_values(table: Any, kind: str | None, block: Sequence[int]) -> ThreadValues:
    """`block` is (x, y, z)."""
    threads = int(np.prod(block))
    if isinstance(table, str):
        rows, skipped = rows_in(table, kind, threads)
    else:
        rows, skipped = _rows_of(table if isinstance(table, Mapping) else {required(kind): table})
    headings = list(dict.fromkeys(heading for row in rows for heading in row.cells))
    if not rows:
        raise _wrong_length(0, threads, [])
    chosen = chosen_columns(headings, kind)
    ids = [_thread_of(row, chosen, block) for row in rows] if chosen.keys() & set(IDS) else None
    columns = {
        name: _in_thread_order(rows, ids, heading, threads)
        for name, heading in chosen.items()
        if name not in IDS
    }
    unknown = unchecked_columns(headings, chosen)
    return ThreadValues(columns, [*([named("column", unknown, 20)] if unknown else []), *skipped])


def _rows_of(columns: Mapping[Any, Any]) -> Rows:
    rows: list[Row] = []
    for heading, values in columns.items():
        for position, value in enumerate(_flattened(values)):
            if position == len(rows):
                rows.append(Row(f"Value {position}", {}))
            rows[position].cells[str(heading)] = value
    return Rows(rows)


def _flattened(values: Any) -> list[object]:
    if np.ma.is_masked(values):
        place = int(np.ma.getmaskarray(values).argmax())
        raise LayoutError(f"Value {place} is not known, so it cannot be checked.", argument="table")
    size = np.prod(values.shape) if hasattr(values, "shape") else 0
    if max(size, len(values) if isinstance(values, Sequence) else 0) > MAX_CHARACTERS:
        raise refusal(f"The table has over {MAX_CHARACTERS:,} values, far more than any block.")
    try:  # tolist() also brings a tensor back from the GPU
        items = np.array(values.tolist() if hasattr(values, "tolist") else values, object)
    except ValueError:
        raise refusal("The rows of the table differ in shape. Give one flat list.") from None
    return list(items.ravel())


def _number(row: Row, heading: str) -> int:
    place = f"{row.place}, {heading}" if len(row.cells) > 1 else row.place
    return whole(row.cells.get(heading, ""), place)


def _thread_of(row: Row, chosen: Mapping[str, str], block: Sequence[int]) -> int:
    """The linear id. threadIdx.x alone is taken for it, and fails in a 2-D block."""
    given = {name: _number(row, chosen[name]) for name in IDS if name in chosen}
    if "y" not in given and "z" not in given:
        return given.get(THREAD, given.get("x", 0))
    point = [given.get(axis, 0 if axis != "x" else given.get(THREAD, 0)) for axis in AXES]
    if not all(0 <= x < size for x, size in zip(point, block, strict=True)):
        raise refusal(f"{row.place}: threadIdx {tuple(point)} is not in a block of {times(block)}.")
    linear = int(np.ravel_multi_index(point, block, order="F"))
    if "x" in given and given.get(THREAD, linear) != linear:
        raise refusal(
            f"{row.place}: threadIdx {tuple(point)} is thread {linear}, not {given[THREAD]}, in a "
            f"block of {times(block)}."
        )
    return linear


def _in_thread_order(rows: list[Row], ids: list[int] | None, heading: str, threads: int) -> Ints:
    having = [number for number, row in enumerate(rows) if heading in row.cells]
    values = [_number(rows[number], heading) for number in having]
    if ids is None:
        if len(values) != threads:
            raise _wrong_length(len(values), threads, [])
        return np.array(values)
    own = [ids[number] for number in having]
    missing = sorted(set(range(threads)) - set(own))
    if missing and len(own) == threads:
        raise refusal(
            f"The thread column must hold each linear id from 0 to {threads - 1} once, but it "
            f"lacks {listing(missing)}. In a 2-D or 3-D block, give threadIdx.y and .z too."
        )
    if missing or len(set(own)) != threads:
        raise _wrong_length(len(values), threads, missing)
    # Several blocks print the same threads, and must then agree.
    by_thread: dict[int, int] = {}
    for number, thread, value in zip(having, own, values, strict=True):
        if by_thread.setdefault(thread, value) != value:
            raise refusal(
                f"{rows[number].place} gives thread {thread} the {heading} {value}, but an earlier "
                f"line gave {by_thread[thread]}. Check one block, or one run, at a time."
            )
    return np.array([by_thread[thread] for thread in range(threads)])


def _wrong_length(values: int, threads: int, missing: list[int]) -> Exception:
    way_out = f"Missing: {named('thread', missing)}." if missing else "Give one for each thread."
    return refusal(
        f"The table has the wrong length: {count(values, 'value')}, but the block has "
        f"{count(threads, 'thread')}. {way_out}"
    )

"""The lines of a per-thread table, and the rows of cells that they become."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from layout_explorer.core.wording import brief, count
from layout_explorer.notations.tables.columns import (
    IDS,
    THREAD,
    column_named,
    is_value,
)

INDEX = ""  # the heading of a number that starts its line: a thread, or only a line number


class Line(NamedTuple):
    number: int
    text: str


class Row(NamedTuple):
    place: str
    cells: dict[str, object]


class Rows(NamedTuple):
    """`skipped` describes what the text has besides."""

    rows: list[Row]
    skipped: tuple[str, ...] = ()


def words_of(line: str) -> list[str]:
    return re.findall(r"""[^\s,;|\[\](){}"']+""", line)


def holds_values(line: str) -> bool:
    first = re.search(r"""[^\s,;|\[\](){}"']+""", line)
    return first is not None and is_value(first[0])


def described(lines: list[Line]) -> tuple[str, ...]:
    if not lines:
        return ()
    first = f"line {lines[0].number}, {brief(lines[0].text.strip())}"
    return (f"{first} and {count(len(lines) - 1, 'more line')}" if lines[1:] else first,)


def one_by_one(lines: list[Line], heading: str) -> Iterator[Row]:
    for number, line in lines:
        yield from (Row(f"Line {number}", {heading: word}) for word in words_of(line))


def names_a_column(line: Line) -> bool:
    """As in `warp: [0, 0, 1]`, which is no title."""
    label = re.match(r"\W*(\w+) *[:=][^a-z]*[0-9][^a-z]+[0-9]", line.text)
    return label is not None and column_named(label[1]) is not None


def with_index_as_thread(rows: list[Row]) -> list[Row]:
    """Leading numbers are the threads, unless they count lines or a column gives the threads."""
    numbers = [str(row.cells.pop(INDEX, "")) for row in rows]
    has_ids = any(column_named(heading) in IDS for row in rows[:1] for heading in row.cells)
    if has_ids or len(set(numbers)) < 2 or not all(map(str.isdecimal, numbers)):
        return rows
    if numbers == [str(line) for line in range(1, len(rows) + 1)]:
        return rows
    return [Row(row.place, row.cells | {THREAD: n}) for row, n in zip(rows, numbers, strict=True)]

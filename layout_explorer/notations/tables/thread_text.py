"""Text with a value for each thread, as rows of cells: printf lines, columns, or a bare list."""

import csv
import re
from collections import Counter

from layout_explorer.core import limits
from layout_explorer.core.wording import brief, count
from layout_explorer.notations.paste import plain_lines
from layout_explorer.notations.tables.bare_lists import bare_rows
from layout_explorer.notations.tables.columns import (
    column_named,
    refusal,
)
from layout_explorer.notations.tables.coordinates import with_a_column_for_each_axis
from layout_explorer.notations.tables.printf_lines import labelled_rows
from layout_explorer.notations.tables.rows import (
    INDEX,
    Line,
    Row,
    Rows,
    described,
    holds_values,
    names_a_column,
    one_by_one,
    with_index_as_thread,
)

MAX_CHARACTERS = 1_000_000
_TAGS = re.compile(r"^(?: *\[(?!true|false|np\.)[a-z][^\[\]]{0,120}\]:?)+")
_BOX_EDGES = dict.fromkeys(map(ord, "│┃║"), "|")
# What pandas and DuckDB print around a table, and a line of progress.
_ASIDES = re.compile(
    r"\[\d+ rows x \d+ columns\]|(?:name: .*)?dtype: \w+|(?:[| ]+u?int\d+)+[| ]*"
    r"|[a-z][^\[,]*\w(?:\.\.\.|…)"
)


def rows_in(text: str, kind: str | None, threads: int) -> Rows:
    limits.check_text(text, MAX_CHARACTERS)
    text = text.lower().translate(_BOX_EDGES)
    # Tabs part cells here, so they must outlast the cleaning.
    cleaned = plain_lines(text.replace("\t", "\0"))
    lines = [
        Line(number, line.replace("\0", "\t"))
        for number, line in enumerate(cleaned, 1)
        if re.search(r"[\w\[\].…]", line) and not _ASIDES.fullmatch(line)
    ]
    text = "\n".join(line.text for line in lines)
    if re.search(r"(?:[0-9\[\],]|true|false)\s{0,80}(?:\.\.\.|…)", text):
        raise refusal(
            "The printout was shortened with '...', so values are missing. "
            "Print all of them, for example with print(values.tolist())."
        )
    if not lines:
        raise refusal("The table is empty. Paste one value for each thread.")
    lines = with_a_column_for_each_axis(lines)
    if labelled := labelled_rows(lines):
        return labelled
    lines = [Line(number, _TAGS.sub("", line)) for number, line in lines]
    start = next((n for n, line in enumerate(lines) if holds_values(line.text)), len(lines))
    if table := _under_header(lines, start):
        return table
    if not re.search("[0-9]|true|false", text):
        raise refusal("The text has no values. Paste one for each thread.")
    return bare_rows(lines, start, kind, threads)


def _cells(lines: list[str], header: str) -> list[list[str]]:
    """Split by the separator that the header uses."""
    separator = next((mark for mark in "\t;|," if mark in header), None)
    if separator is None:
        return [[word.strip("\"'") for word in line.split()] for line in lines]
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in reader]
    except csv.Error as error:
        raise refusal(f"Cannot read the table: {error}.") from None


def _under_header(lines: list[Line], start: int) -> Rows | None:
    """`start` is the first line of values. The header is the last line before it that fits."""
    body = [line for line in lines[start:] if not line.text.startswith("# ")]
    while body and not re.search("[0-9]|true|false|yes|no", body[-1].text):
        body.pop()  # such as "done"
    if len(body) < 2 or any(line.text.lstrip().startswith("[") for line in body):
        return None
    for place in reversed(range(start)):
        header = lines[place].text.removeprefix("# ")
        header = re.sub(r"(?<=[a-z]) (?=(?:id|idx|index)\b)", "_", header)
        headings, first = _cells([header], header) + _cells([body[0].text], header)
        if any(map(column_named, headings)) and len(first) >= len(headings):
            between = [line for line in lines[place + 1 : start] if not line.text.startswith("# ")]
            rows = _table(header, headings, [*between, *body])
            return Rows(rows, described(list(filter(names_a_column, lines[:place]))))
    return None


def _table(header: str, headings: list[str], lines: list[Line]) -> list[Row]:
    if len(headings) == 1:
        return list(one_by_one(lines, headings[0]))
    if repeated := [name for name, uses in Counter(headings).items() if name and uses > 1]:
        raise refusal(f"The header has {brief(repeated[0])} twice.")
    spaced = headings == header.split()
    needed = max(place for place, heading in enumerate(headings) if column_named(heading))
    rows = []
    for line, cells in zip(lines, _cells([line.text for line in lines], header), strict=False):
        index = {}
        if spaced and len(cells) == len(headings) + 1:  # pandas prints its index with no heading
            index[INDEX] = cells.pop(0)
        if len(cells) <= needed or any(cells[len(headings) :]):
            counts = f"{count(len(cells), 'cell')}, but the header has {len(headings)}"
            raise refusal(f"Line {line.number} has {counts}: {brief(line.text)}.")
        named: dict[str, object] = {
            heading or (f"number {place + 1}" if place else INDEX): cell
            for place, (heading, cell) in enumerate(zip(headings, cells, strict=False))
            if heading or cell
        }
        rows.append(Row(f"Line {line.number}", named | index))
    return with_index_as_thread(rows)

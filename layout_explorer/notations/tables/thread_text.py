"""Text with a value for each thread, as rows of cells: printf lines, columns, or a bare list."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from layout_explorer.core import limits
from layout_explorer.core.wording import brief, count
from layout_explorer.notations.paste import plain_lines
from layout_explorer.notations.tables.columns import (
    AXES,
    IDS,
    THREAD,
    column_named,
    is_value,
    refusal,
    required,
)

MAX_CHARACTERS = 1_000_000
_KEY = r"\b([a-z][\w.]{0,30}(?: (?:id|idx|index|group|sync)\b){0,2})(?:\(\))?"
_PAIR = re.compile(
    rf"{_KEY}(?: *[=:] *([-+]?[\w.]+)(?![\w.]| *[=:] *[a-z])| +(-?[0-9]+|true|false)\b)"
)
_THREAD_TUPLE = re.compile(
    r"\b(?:thread(?:_?idx?)?|tid) *[=:]? *[(\[]((?: *\d+ *,){1,2} *\d+ *)[)\]]"
)
_UNLABELLED = re.compile(r"(?<=[0-9]) *(?::|=|->) *(?=(?:-?[0-9]+|true|false) *$)")
_ENTRY = re.compile(r"\b([a-z_]\w{0,60})\[ *(\d+) *\] *[=:] *([-+]?[\w.]+)")
_TAGS = re.compile(r"^(?: *\[(?!true|false|np\.)[a-z][^\[\]]{0,120}\]:?)+")
_TIME = re.compile(r"(?:\d{4}-\d\d-\d\d[ t])?\d\d:\d\d:\d\d[.,\d]{0,10}")
_STRAY = "a number with no label"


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


def rows_in(text: str, kind: str | None, threads: int) -> Rows:
    limits.check_text(text, MAX_CHARACTERS)
    text = text.lower()
    # Tabs part cells here, so they must outlast the cleaning.
    cleaned = plain_lines(text.replace("\t", "\0"))
    lines = [
        Line(number, line.replace("\0", "\t"))
        for number, line in enumerate(cleaned, 1)
        if re.search(r"[\w\[\].…]", line)
    ]
    if re.search(r"(?:[0-9\[\],]|true|false)\s{0,80}(?:\.\.\.|…)", text):
        raise refusal(
            "The printout was shortened with '...', so values are missing. "
            "Print all of them, for example with print(values.tolist())."
        )
    if not lines:
        raise refusal("The table is empty. Paste one value for each thread.")
    if labelled := _labelled(lines):
        return labelled
    lines = [Line(number, _TAGS.sub("", line)) for number, line in lines]
    start = next((n for n, line in enumerate(lines) if _holds_values(line.text)), len(lines))
    if table := _under_header(lines, start):
        return table
    if not re.search("[0-9]|true|false", text):
        raise refusal("The text has no values. Paste one for each thread.")
    titles = [*(line.text for line in reversed(lines[:start])), lines[0].text]
    named = (column_named(re.split(r"[:=\[]", title)[0]) for title in titles)
    kind = kind or next((name for name in named if name and name not in IDS), None)
    return _bare(lines, start, required(kind), threads)


def _words(line: str) -> list[str]:
    return re.findall(r"""[^\s,;|\[\](){}"']+""", line)


def _holds_values(line: str) -> bool:
    first = re.search(r"""[^\s,;|\[\](){}"']+""", line)
    return first is not None and is_value(first[0])


def _described(lines: list[Line]) -> tuple[str, ...]:
    if not lines:
        return ()
    first = f"line {lines[0].number}, {brief(lines[0].text.strip())}"
    return (f"{first} and {count(len(lines) - 1, 'more line')}" if lines[1:] else first,)


def _labelled(lines: list[Line]) -> Rows | None:
    """Lines such as `tid=3 lane=3 warp=0` or `out[3] = 0`, as a kernel's printf writes them."""
    records = {
        line: cells for line in lines if (cells := _records_of(line.text.replace("\t", " ")))
    }
    numeric = [line for line in lines if re.search("[0-9]", line.text)]
    has_ids = [line for line, found in records.items() if any(map(_is_id, found[0]))]
    if len(has_ids) >= 2 and len(has_ids) >= sum(
        _holds_values(line.text) for line in numeric if line not in records
    ):
        chosen = has_ids
    elif len(records) >= 2 and 2 * len(records) > len(numeric):
        usual, _ = Counter(tuple(found[0]) for found in records.values()).most_common(1)[0]
        chosen = [line for line, found in records.items() if tuple(found[0]) == usual]
    else:
        return None
    kept = set(chosen)
    skipped = [
        line
        for line in numeric
        if line not in kept
        and (line in records or chosen[0].number < line.number < chosen[-1].number)
    ]
    rows = [Row(f"Line {line.number}", cells) for line in chosen for cells in records[line]]
    return Rows(rows, _described(skipped))


def _is_id(heading: str) -> bool:
    return column_named(heading) in IDS


def _records_of(line: str) -> list[dict[str, object]]:
    if re.search(r"\w\[ *\d+ *(?:\]\[|,)[\d ]+\] *=", line):
        raise refusal(f"{brief(line)} has two indices. Print the linear thread id.")
    if entries := _ENTRY.findall(line):
        return [{THREAD: index, name: value} for name, index, value in entries]
    line = _THREAD_TUPLE.sub(_as_axes, _TIME.sub("", line))
    line = _UNLABELLED.sub(" value=", line)
    pairs, rest = _PAIR.findall(line), _PAIR.sub("", line)
    cells: dict[str, object] = {}
    for key, after_sign, after_space in pairs:
        name = key if key not in cells else f"{key} (again)"
        cells[name] = after_sign or after_space
    if not any(column_named(key) and is_value(str(value)) for key, value in cells.items()):
        return []
    if re.search(r"(?<![\w.])[0-9]", re.sub(r"^ *\d+:|\w+=\([\d, ]*\)", "", rest)):
        cells[_STRAY] = ""
    return [cells]


def _as_axes(found: re.Match[str]) -> str:
    return " ".join(
        f"{axis}={n.strip()}" for axis, n in zip(AXES, found[1].split(","), strict=False)
    )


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
    if len(body) < 2 or any(line.text.lstrip().startswith("[") for line in body):
        return None
    for place in reversed(range(start)):
        header = lines[place].text.removeprefix("# ")
        headings, first = _cells([header], header) + _cells([body[0].text], header)
        if any(map(column_named, headings)) and len(first) >= len(headings):
            between = [line for line in lines[place + 1 : start] if not line.text.startswith("# ")]
            return _table(header, headings, [*between, *body])
    return None


def _table(header: str, headings: list[str], lines: list[Line]) -> Rows:
    if len(headings) == 1:
        return Rows(list(_one_by_one(lines, headings[0])))
    if repeated := [name for name, uses in Counter(headings).items() if name and uses > 1]:
        raise refusal(f"The header has {brief(repeated[0])} twice.")
    spaced = headings == header.split()
    needed = max(place for place, heading in enumerate(headings) if column_named(heading))
    rows = []
    for line, cells in zip(lines, _cells([line.text for line in lines], header), strict=False):
        if spaced and len(cells) == len(headings) + 1:  # pandas prints its index with no heading
            cells = cells[1:]
        if len(cells) <= needed or any(cells[len(headings) :]):
            counts = f"{count(len(cells), 'cell')}, but the header has {len(headings)}"
            raise refusal(f"Line {line.number} has {counts}: {brief(line.text)}.")
        rows.append(Row(f"Line {line.number}", dict(zip(headings, cells, strict=False))))
    return Rows(rows)


def _one_by_one(lines: list[Line], heading: str) -> Iterator[Row]:
    for number, line in lines:
        yield from (Row(f"Line {number}", {heading: word}) for word in _words(line))


def _bracketed(text: str) -> Iterator[str]:
    """Each outermost [...] of the text."""
    depth = start = 0
    for bracket in re.finditer(r"[\[\]]", text):
        if bracket[0] == "[":
            start = start if depth else bracket.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield text[start : bracket.end()]
    if depth:
        raise refusal("A [ is never closed, so the printout looks cut short.")


def _bare(lines: list[Line], start: int, kind: str, threads: int) -> Rows:
    text = re.sub(r"\bnp\.\w+\(", "(", "\n".join(line.text for line in lines))
    lists = [words for part in _bracketed(text) if _holds_values(part) and (words := _words(part))]
    # A bracket around one number is a prompt or a shape, as in Out[3].
    if lists := [words for words in lists if len(words) > 1] or (
        lists[-1:] if threads == 1 else []
    ):
        return _from_lists(lists, kind, threads)
    body = lines[start:] or lines
    pairs = [_words(line.text) for line in body]
    if len(body) != threads or any(len(words) != 2 for words in pairs):
        return Rows(list(_one_by_one(body, kind)))
    if {words[0].rstrip(":") for words in pairs} != set(map(str, range(threads))):
        raise refusal("Each line has two values. Add a header row that says what they are.")
    return Rows(
        [
            Row(f"Line {line.number}", {THREAD: thread.rstrip(":"), kind: value})
            for line, (thread, value) in zip(body, pairs, strict=True)
        ]
    )


def _from_lists(lists: list[list[str]], kind: str, threads: int) -> Rows:
    whole = [words for words in lists if len(words) == threads]
    if len(whole) > 1:
        raise refusal(f"The text has {len(whole)} lists of {threads} values. Paste one.")
    values = [word for words in whole or lists for word in words]
    rows = [Row(f"Value {position}", {kind: word}) for position, word in enumerate(values)]
    others = len(lists) - 1 if whole else 0
    return Rows(rows, (f"{count(others, 'list')} of another length",) if others else ())

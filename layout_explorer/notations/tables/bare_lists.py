"""Values with no header: in brackets, or simply one after another."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from layout_explorer.core.wording import brief, count
from layout_explorer.notations.tables.columns import (
    IDS,
    THREAD,
    column_named,
    refusal,
    required,
)
from layout_explorer.notations.tables.rows import (
    Line,
    Row,
    Rows,
    holds_values,
    one_by_one,
    words_of,
)


class _List(NamedTuple):
    title: str | None  # the kind of values that the words before it name
    values: list[str]


def _bracketed(text: str) -> Iterator[tuple[str, str]]:
    """Each outermost [...] of the text, after what leads up to it. The last is empty."""
    depth = start = stop = 0
    for bracket in re.finditer(r"[\[\]]", text):
        if bracket[0] == "[":
            start = start if depth else bracket.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield text[stop:start], text[start : bracket.end()]
                stop = bracket.end()
    if depth:
        raise refusal("A [ is never closed, so the printout looks cut short.")
    yield text[stop:], ""


def _kind_named(title: str) -> str | None:
    """By its last line that names one."""
    named = (column_named(re.split(r"[:=\[]", line)[0]) for line in reversed(title.split("\n")))
    return next((name for name in named if name and name not in IDS), None)


def bare_rows(lines: list[Line], start: int, kind: str | None, threads: int) -> Rows:
    """`start` is the first line that begins with a value."""
    text = re.sub(r"\bnp\.\w+\(", "(", "\n".join(line.text for line in lines))
    parts = list(_bracketed(text))
    lists = [_List(_kind_named(lead), words_of(part)) for lead, part in parts if holds_values(part)]
    # A bracket around one number is a prompt or a shape, as in Out[3].
    lists = [one for one in lists if len(one.values) > 1] or (lists[-1:] if threads == 1 else [])
    if lists:
        rows, skipped = _from_lists(lists, kind, threads)
        if holds_values(rest := parts[-1][0]):
            skipped += (f"{brief(rest.strip())}, after the list",)
        return Rows(rows, skipped)
    titles = lines[:start]
    body = lines[start:]
    if not body:  # `lane: 0 1 2`
        titles = lines[:1]
        body = [Line(number, re.sub(r"^[a-z_ ]+[:=]", "", line)) for number, line in lines]
    kind = required(kind or _kind_named("\n".join(line.text for line in titles)))
    pairs = [words_of(line.text) for line in body]
    if len(body) != threads or any(len(words) != 2 for words in pairs):
        return Rows(list(one_by_one(body, kind)))
    if {words[0].rstrip(":") for words in pairs} != set(map(str, range(threads))):
        raise refusal("Each line has two values. Add a header row that says what they are.")
    return Rows(
        [
            Row(f"Line {line.number}", {THREAD: thread.rstrip(":"), kind: value})
            for line, (thread, value) in zip(body, pairs, strict=True)
        ]
    )


def _from_lists(lists: list[_List], kind: str | None, threads: int) -> Rows:
    whole = [one for one in lists if len(one.values) == threads]
    others = len(lists) - len(whole) if whole else 0
    whole = whole or [_List(lists[0].title, [value for one in lists for value in one.values])]
    titles = {one.title for one in whole} - {None}
    if len(whole) > max(len(titles), 1):
        raise refusal(f"The text has {len(whole)} lists of {threads} values. Paste one.")
    columns = {one.title or required(kind): one.values for one in whole}
    rows = [
        Row(f"Value {position}", dict(zip(columns, values, strict=True)))
        for position, values in enumerate(zip(*columns.values(), strict=True))
    ]
    return Rows(rows, (f"{count(others, 'list')} of another length",) if others else ())

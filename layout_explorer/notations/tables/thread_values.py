"""Read one value for each thread, from what people paste: lists, arrays, printf lines or CSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, count, listing, named

ELECTION = "shuffle_elect"
MAX_CHARACTERS = 1_000_000
_THREAD = "thread"
_SKIPPED = "skipped: "
_SPELLINGS = {
    _THREAD: "t tid tx thread threadx threadlinear linearthread",
    "lane_idx": "lane",
    "warp_idx": "warp",
    "warp_idx_sync": "warpsync syncedwarp syncwarp warpsynced",
    "warp_group_idx": "warpgroup group wg",
    ELECTION: "shuffleelect elect elected leader isleader",
}
_COLUMNS = {word: column for column, words in _SPELLINGS.items() for word in words.split()}
_TRUTH = {"true": 1, "false": 0}
_NUMBER = re.compile(r"[-+]?[0-9]{1,10}(\.[0-9]*)?(e[-+]?0?[0-9])?")
_PAIR = re.compile(r"\b([a-z][\w.]{0,30})(?: ?[=:] ?| )(-?[0-9]+|true|false)\b")

Line = tuple[int, str]


def read_thread_values(
    table: Any, kind: str | None, threads: int
) -> tuple[dict[str, Ints], list[str]]:
    """Each column to check, in thread order, and the headings of those that are left out."""
    if isinstance(table, str):
        columns = _from_text(table, kind, threads)
    elif isinstance(table, Mapping):
        chosen = _chosen(table, kind)
        columns = {name: _flattened(table[key]) for name, key in chosen.items()}
        columns |= _left_out(table, chosen.values())
    else:
        columns = {_required(kind): _flattened(table)}
    skipped = [name.removeprefix(_SKIPPED) for name in columns if name.startswith(_SKIPPED)]
    columns = {name: values for name, values in columns.items() if not name.startswith(_SKIPPED)}
    ids = columns.pop(_THREAD, None)
    for values in [*columns.values(), *([] if ids is None else [ids])]:
        _check_length(values, threads, ids)
    order = np.arange(threads) if ids is None else _thread_order(ids)
    return {name: np.array(values)[order] for name, values in columns.items()}, skipped


def _refusal(message: str) -> LayoutError:
    return LayoutError(message, argument="table")


def _required(kind: str | None) -> str:
    if kind is None:
        kinds = listing([name for name in _SPELLINGS if name != _THREAD], last="or")
        message = f"Say which kind of values these are, or add a header row: {kinds}."
        raise LayoutError(message, argument="kind")
    return kind


def _column_named(heading: object) -> str | None:
    letters = re.sub(r"\(.*|[^a-z]", "", str(heading).lower().removeprefix("t.get"))
    return _COLUMNS.get(re.sub(r"^(tl)?get|^tl|idx|index|id$", "", letters) or letters) or (
        _COLUMNS.get(letters)
    )


def _chosen(headings: Iterable[Any], kind: str | None) -> dict[str, Any]:
    """The heading that supplies each column to be read."""
    headings = list(headings)
    found: dict[str, Any] = {}
    for heading in headings:
        if (column := _column_named(heading)) in found:
            raise _refusal(f"{brief(found[column])} and {brief(heading)} both mean {column}.")
        if column:
            found[column] = heading
    ids = {_THREAD: found.pop(_THREAD)} if _THREAD in found else {}
    others = [heading for heading in headings if heading != "" and not _column_named(heading)]
    if not found and len(others) == 1:
        return ids | {_required(kind): others[0]}
    if kind in found or (found and kind is None):
        return ids | ({kind: found[kind]} if kind else found)
    raise _refusal(f"The header has {listing(headings)}, but no {_required(kind)} column.")


def _left_out(headings: Iterable[Any], used: Iterable[Any]) -> dict[str, list[int]]:
    read = {"", *used}
    return {f"{_SKIPPED}{heading}": [] for heading in headings if heading not in read}


def _whole(word: object, place: str) -> int:
    text = str(word).strip().lower()
    if text in _TRUTH:
        return _TRUTH[text]
    if _NUMBER.fullmatch(text) and float(text).is_integer() and abs(float(text)) < 2**32:
        return int(float(text))
    raise _refusal(f"{place}: {brief(word) if text else 'an empty cell'} is not a whole number.")


def _flattened(values: Any) -> list[int]:
    if np.prod(getattr(values, "shape", 0)) > MAX_CHARACTERS:
        raise _refusal(f"An array of shape {tuple(values.shape)} is far larger than any block.")
    # tolist() also brings a tensor back from the GPU.
    try:
        items = np.array(values.tolist() if hasattr(values, "tolist") else values, object).ravel()
    except ValueError:
        raise _refusal("The rows of the table differ in shape. Give one flat list.") from None
    return [_whole(item, f"Value {position}") for position, item in enumerate(items)]


def _check_length(values: list[int], threads: int, ids: list[int] | None) -> None:
    if len(values) == threads:
        return
    missing = sorted(set(range(threads)) - set(ids)) if ids else []
    raise _refusal(
        f"The table has the wrong length: {count(len(values), 'value')}, but the block has "
        f"{count(threads, 'thread')}. "
        + (
            f"Missing: {named('thread', missing)}."
            if missing
            else "Give one value for each thread."
        )
    )


def _thread_order(ids: list[int]) -> Ints:
    if missing := sorted(set(range(len(ids))) - set(ids)):
        raise _refusal(
            f"The thread column must hold each linear id from 0 to {len(ids) - 1} once, but it "
            f"lacks {listing(missing)}. In a 2-D or 3-D block, threadIdx.x is not the linear id."
        )
    return np.argsort(ids)


def _from_text(text: str, kind: str | None, threads: int) -> dict[str, list[int]]:
    limits.check_text(text, MAX_CHARACTERS)
    lines = [
        (number, line.replace("\N{NO-BREAK SPACE}", " "))
        for number, line in enumerate(text.lstrip("\ufeff").lower().splitlines(), 1)
        if re.search(r"[\w\[\].…]", line) and not line.lstrip().startswith("```")
    ]
    if re.search(r"(?:[0-9\[\],]|true|false)\s*(?:\.\.\.|…)", text.lower()):
        raise _refusal(
            "The printout was shortened with '...', so values are missing. "
            "Print all of them, for example with print(values.tolist())."
        )
    if not lines:
        raise _refusal("The table is empty. Paste one value for each thread.")
    if labelled := _labelled_lines(lines, kind):
        return labelled
    values_start = next((n for n, (_, line) in enumerate(lines) if _holds_values(line)), len(lines))
    for place in reversed(range(values_start)):
        if "[" not in lines[place][1] and any(map(_column_named, _cells(lines[place][1]))):
            rows = [line for line in lines[place + 1 :] if not line[1].startswith("# ")]
            if not any("[" in line for _, line in rows) and (
                len(rows) > 1 and len(_cells(rows[0][1])) >= len(_cells(lines[place][1]))
            ):
                return _under_header(lines[place][1], rows, kind)
            kind = kind or _column_named(lines[place][1])
    if not re.search("[0-9]|true|false", text.lower()):
        raise _refusal("The text has no values. Paste one for each thread.")
    kind = kind or _column_named(re.split(r"[:=\[]", lines[0][1])[0])
    return _bare_values(lines, values_start, _required(None if kind == _THREAD else kind), threads)


def _cells(line: str, like: str | None = None) -> list[str]:
    """The cells of a line, split by the separator that the line `like` uses."""
    separator = next((mark for mark in "\t;|," if mark in (like or line)), None)
    if separator is None:
        return [word.strip("\"'") for word in line.split()]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
    except csv.Error as error:
        raise _refusal(f"Cannot read {brief(line)}: {error}.") from None


def _words(line: str) -> list[str]:
    return re.findall(r"""[^\s,;|\[\](){}"']+""", line)


def _holds_values(line: str) -> bool:
    words = _words(line)
    return bool(words) and (words[0] in _TRUTH or _NUMBER.fullmatch(words[0]) is not None)


def _under_header(header: str, rows: list[Line], kind: str | None) -> dict[str, list[int]]:
    headings = _cells(header)
    chosen = {name: headings.index(heading) for name, heading in _chosen(headings, kind).items()}
    if len(headings) == 1:
        return {name: _all_values(rows) for name in chosen}
    columns: dict[str, list[int]] = {name: [] for name in chosen}
    spaced = headings == header.split()
    for number, line in rows:
        cells = _cells(line, like=header)
        if spaced and len(cells) == len(headings) + 1:  # pandas prints its index with no heading
            cells = cells[1:]
        if len(cells) <= max(chosen.values()) or any(cells[len(headings) :]):
            counts = f"{count(len(cells), 'cell')}, but the header has {len(headings)}"
            raise _refusal(f"Line {number} has {counts}: {brief(line)}.")
        for name, position in chosen.items():
            columns[name].append(_whole(cells[position], f"Line {number}, {name}"))
    return columns | _left_out(headings, [headings[position] for position in chosen.values()])


def _labelled_lines(lines: list[Line], kind: str | None) -> dict[str, list[int]] | None:
    """Lines such as `tid=3 lane=3 warp=0`, as a kernel's printf writes them."""
    records = [
        (
            number,
            dict(
                _PAIR.findall(
                    re.sub(r"(?<=[0-9]) ?(?::|=|->) ?(?=-?[0-9]|true|false)", " value=", line)
                )
            ),
        )
        for number, line in lines
        if "[" not in line
    ]
    records = [(n, record) for n, record in records if any(map(_column_named, record))]
    if len(records) < 2 or 2 * len(records) <= len(lines):
        return None
    return {
        name: [_whole(record.get(key, ""), f"Line {number}, {key}") for number, record in records]
        for name, key in _chosen(records[-1][1], kind).items()
    }


def _all_values(lines: Iterable[Line]) -> list[int]:
    return [_whole(word, f"Line {number}") for number, line in lines for word in _words(line)]


def _bracketed(text: str) -> Iterator[str]:
    """Each outermost [...] of the text."""
    depth = start = 0
    for bracket in re.finditer(r"[\[\]]", text):
        if bracket[0] == "[":
            start, depth = start if depth else bracket.start(), depth + 1
        elif depth and not (depth := depth - 1):
            yield text[start : bracket.end()]
    if depth:
        raise _refusal("A [ is never closed, so the printout looks cut short.")


def _bare_values(
    lines: list[Line], values_start: int, kind: str, threads: int
) -> dict[str, list[int]]:
    text = re.sub(r"\bnp\.\w+\(", "(", "\n".join(line for _, line in lines))
    # A bracket around one word, or around no number, is a prompt or a label: Out[3], [INFO].
    lists = [part for part in _bracketed(text) if _holds_values(part)]
    if lists := [part for part in lists if len(_words(part)) > 1] or lists[-1:] * (threads == 1):
        whole = [part for part in lists if len(_words(part)) == threads]
        if len(whole) > 1:
            raise _refusal(f"The text has {len(whole)} lists of {threads} values. Paste one.")
        words = _words(" ".join(whole or lists))
        return {kind: [_whole(word, f"Value {position}") for position, word in enumerate(words)]}
    rows = lines[values_start:] or lines
    values = _all_values(rows)
    if len(rows) == threads and all(len(_words(line)) == 2 for _, line in rows):
        if sorted(values[::2]) == list(range(threads)):
            return {_THREAD: values[::2], kind: values[1::2]}
        raise _refusal("Each line has two values. Add a header row that says what they are.")
    return {kind: values}

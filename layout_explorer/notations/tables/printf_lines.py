"""Lines that label their own values, as a kernel's printf writes them."""

import re
from collections import Counter

from layout_explorer.core.wording import brief
from layout_explorer.notations.tables.columns import (
    IDS,
    THREAD,
    column_named,
    is_value,
    refusal,
)
from layout_explorer.notations.tables.coordinates import with_a_label_for_each_axis
from layout_explorer.notations.tables.rows import (
    INDEX,
    Line,
    Row,
    Rows,
    described,
    holds_values,
    names_a_column,
    with_index_as_thread,
)

_KEY = r"\b([a-z][\w.]{0,30}(?: (?:id|idx|index|group|sync)\b){0,2})(?:\(\))?"
_NOT_THE_NEXT_KEY = r"(?![\w.]| *= *[a-z]|(?<![0-9]) *: *[a-z])"
_PAIR = re.compile(rf"{_KEY}(?: *[=:] *([-+]?[\w.]+){_NOT_THE_NEXT_KEY}| +(-?[0-9]+|true|false)\b)")
_UNLABELLED = re.compile(r"(?<=[0-9]) *(?::|=|->) *(?=(?:-?[0-9]+|true|false) *$)")
_ENTRY = re.compile(r"\b([a-z_]\w{0,60})\[ *(\d+) *\] *[=:] *([-+]?[\w.]+)")
_TIME = re.compile(r"(?:\d{4}-\d\d-\d\d[ t])?\d\d:\d\d:\d\d[.,\d]{0,10}")
_DEVICE = re.compile(r"^ *(?:gpu|block|cta|rank|device)\[\d+\]:")
_STRAY = "a number with no label"


def labelled_rows(lines: list[Line]) -> Rows | None:
    """Lines such as `tid=3 lane=3 warp=0` or `out[3] = 0`, as a kernel's printf writes them."""
    records = {
        line: cells for line in lines if (cells := _records_of(line.text.replace("\t", " ")))
    }
    numeric = [line for line in lines if re.search("[0-9]", line.text)]
    has_ids = [line for line, found in records.items() if any(map(_is_id, found[0]))]
    if len(has_ids) >= 2 and len(has_ids) >= sum(
        holds_values(line.text) for line in numeric if line not in records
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
        and (
            line in records
            or names_a_column(line)
            or chosen[0].number < line.number < chosen[-1].number
        )
    ]
    rows = [Row(f"Line {line.number}", cells) for line in chosen for cells in records[line]]
    return Rows(with_index_as_thread(rows), described(skipped))


def _is_id(heading: str) -> bool:
    return column_named(heading) in IDS


def _records_of(line: str) -> list[dict[str, object]]:
    if re.search(r"\w\[ *\d+ *(?:\]\[|,)[\d ]+\] *=", line):
        raise refusal(f"{brief(line)} has two indices. Print the linear thread id.")
    line = _DEVICE.sub("", line).replace('"', "")
    if entries := _ENTRY.findall(line):
        return _indexed(entries, _ENTRY.sub("", line))
    line = re.sub(r"\bt(\d+):", r"t=\1", line)
    line = with_a_label_for_each_axis(_TIME.sub("", line))
    line = _UNLABELLED.sub(" value=", line)
    pairs = _PAIR.findall(line)
    rest = _PAIR.sub("", line)
    cells: dict[str, object] = {}
    for key, after_sign, after_space in pairs:
        name = key if key not in cells else f"{key} (again)"
        cells[name] = after_sign or after_space
    if not any(column_named(key) and is_value(str(value)) for key, value in cells.items()):
        return []
    if index := re.match(r" *(\d+):", rest):
        cells[INDEX] = index[1]
        rest = rest[index.end() :]
    unread = re.findall(r"([a-z_]+)=?\(?\d", rest)
    unlabelled = re.search(r"(?<![\w.])[0-9]", re.sub(r"\w+=\([\d, ]*\)", "", rest))
    if unlabelled or any(map(column_named, unread)):
        cells[_STRAY] = ""
    return [cells]


def _indexed(entries: list[tuple[str, str, str]], rest: str) -> list[dict[str, object]]:
    """`name[index] = value`, with whatever else their line says. The index is the thread."""
    others = next(iter(_records_of(rest)), {})
    others.pop(INDEX, None)
    if others and len({index for _, index, _ in entries}) > 1:
        others = {_STRAY: ""}
    if any(map(_is_id, others)):
        return [others | {name: value for name, _, value in entries}]
    return [{THREAD: index, name: value} | others for name, index, value in entries]

"""Threads that a table labels by their coordinates, as `(3, 1)` or `(y, x) = (1, 3)`."""

import re

from layout_explorer.notations.tables.columns import AXES
from layout_explorer.notations.tables.rows import Line

_THREAD = r"\b(?:thread(?:_?idx?)?|tid)"
_AXES = r"[(\[] *(?P<axes>(?:\w{0,9}\.?[xyz] *, *){1,2}\w{0,9}\.?[xyz]) *[)\]]"
_NUMBERS = r"[(\[](?P<numbers>(?: *\d+ *,){1,2} *\d+ *)[)\]]"
_BEFORE_AXES = r"(?<!\w)(?=[(\[] *[a-z])"
_ARROW = r" *(?::|->|=)(?= *[a-z])(?! *(?:true|false))"
_OF_A_BLOCK = re.compile(rf"\b(?:block(?:_?idx?)?|cta) *+(?:{_AXES})? *+[=:]? *+{_NUMBERS}")
_OF_A_THREAD = re.compile(
    rf"(?:^|{_THREAD}|\bt|{_BEFORE_AXES}) *+(?:{_AXES})? *+[=:]? *+{_NUMBERS}(?:{_ARROW})?"
)
_HEADING = re.compile(rf'"?(?:{_THREAD}\b|{_BEFORE_AXES})(?: *{_AXES})?"?(?<=[\w)\]"])')
_CELL = re.compile(rf'"?{_NUMBERS}"?')


def with_a_label_for_each_axis(line: str) -> str:
    """
    >>> with_a_label_for_each_axis("block (0,1) thread (y, x) = (1, 3): warp 0").split()
    ['block_x=0', 'block_y=1', 'y=1', 'x=3', 'warp', '0']
    """
    line = _OF_A_BLOCK.sub(lambda found: _labelled(found, "block_"), line)
    return _OF_A_THREAD.sub(_labelled, line)


def with_a_column_for_each_axis(lines: list[Line]) -> list[Line]:
    """Under a heading such as `thread` or `(y, x)`, a cell may be a thread's coordinates."""
    first = next((row for row, line in enumerate(lines) if _CELL.search(line.text)), 0)
    heading = _HEADING.search(lines[first - 1].text) if first else None
    example = _CELL.search(lines[first].text)
    labels_itself = re.search("[a-z]", re.sub("true|false|yes|no", "", lines[first].text))
    if not (heading and example) or labels_itself:
        return lines
    before, _, after = lines[first - 1].text.partition(heading[0])
    separator = next((mark for mark in "\t;|," if mark in before + after), " ")

    def spread(cell: re.Match[str]) -> str:
        return separator.join(re.findall(r"\d+", cell[0]))

    axes = _order(heading)[: example["numbers"].count(",") + 1]
    header = lines[first - 1]._replace(text=before + separator.join(axes) + after)
    rows = [line._replace(text=_CELL.sub(spread, line.text, 1)) for line in lines[first:]]
    return [*lines[: first - 1], header, *rows]


def _order(found: re.Match[str]) -> list[str]:
    if not found["axes"]:
        return [*AXES]
    return [word.strip()[-1] for word in found["axes"].split(",")]


def _labelled(found: re.Match[str], prefix: str = "") -> str:
    pairs = zip(_order(found), found["numbers"].split(","), strict=False)
    return "".join(f" {prefix}{axis}={number.strip()}" for axis, number in pairs) + " "

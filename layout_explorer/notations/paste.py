"""Pasted text: as it stands, and with what logs and terminals did to it undone."""

import bisect
import itertools
import operator
import os
import re
from collections.abc import Iterator, Mapping, Sequence

from layout_explorer.core import limits

# Colour codes, as sent and as escaped in a log, and characters of no width.
_INVISIBLE = re.compile(
    r"(?:\x1b|\\x1b|\\033)(?:\[[0-9;?]{0,40}[A-Za-z]|\(B)|[\u200b-\u200d\u2060\ufeff]"
)
_LOOK_ALIKES = {
    "\N{MINUS SIGN}": "-",
    "\N{LEFT DOUBLE QUOTATION MARK}": '"',
    "\N{RIGHT DOUBLE QUOTATION MARK}": '"',
    "\N{LEFT SINGLE QUOTATION MARK}": "'",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{RING OPERATOR}": " o ",
}
_ODD_SPACE = re.compile(r"[^\S\r\n ]")
_FENCE = re.compile(r" *(?:```|~~~)[\w+]*")
_MAIL_QUOTE = re.compile(r" *>(?: |$)")
_LOG_PREFIX = re.compile(
    r"""[ ]{0,80}(?:
        \[?(?:\d{4}-)?(?:\d\d-\d\d[ T])?\d\d:\d\d:\d\d[.,\d]{0,10}Z?\]?:?(?:[ ]-(?=[ ]))?  # a time
      | \[[A-Za-z][^\[\]()]{0,120}\]:?               # [INFO], [rank0]:
      | [IWEF]\d{4}[ ][\d:.]{8,20}[ ]+\d+[ ][\w./-]{1,200}:\d+\]  # glog
      | \(\w{1,60}[ ]pid=\d+\)
      | (?:DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b(?::\w{1,40}(?=:))?:?(?:[ ]-(?=[ ]))?
      | [\w./-]{1,200}\.(?:py|cc|cpp|cu|h|hpp):\d+:
      | [\w./-]{0,60}\d:(?=[ ])                      # srun
      | [A-Za-z][\w.-]{0,60}[ ]{1,20}\|(?=[ ])       # docker compose
      | \w{1,40}[ ]-(?=[ ](?:DEBUG|INFO|WARNING|ERROR))  # a logger's name
      | E(?=[ ]{2})                                  # pytest
      | (?:>>>|\.\.\.)(?=[ ])                        # Python's prompts
    )""",
    re.VERBOSE,
)
_MAY_BE_DATA = re.compile(r"\.\.\.|\d+:|.*\||\[(?:nan|none|null|inf|np)\b.*|\[.*,.*", re.IGNORECASE)
_MOST_PREFIXES = 8
_LINE_NUMBER = re.compile(
    r" {0,12}(?:-{1,4}> {0,8})?(?P<number>[0-9]{1,7})(?: {0,3}[|│→]|[:.](?![0-9(])|\t|(?=\s|$))"
)
_CODE = re.compile(r"[A-Za-z_]\w{0,80}[(<]|\) ?: ?\(|#\w")
_COMMENT_MARK = re.compile(r" *(?:#|//)(?: |$)")
_ENDS_IN_COMMENT = re.compile(r"(?:^|\s)(?:# |// *[A-Za-z]{2})")  # `// 8` divides
_KEYWORDS = {"and", "or", "not", "if", "else", "lambda", "o"}
_NEARBY = 200


class Paste:
    """Lines as one text. If `joined`, a token may run on from one line into the next."""

    def __init__(self, lines: Sequence[str], joined: bool = False) -> None:
        pieces = [_rejoined(line) if joined else line + "\n" for line in lines]
        self.text = "".join(pieces)
        self._starts = [0, *itertools.accumulate(map(len, pieces))]

    def line_number(self, position: int) -> int:
        """Counted from 1, in the text as it was given."""
        return min(bisect.bisect_right(self._starts, position), len(self._starts) - 1)

    def line_start(self, position: int) -> int:
        return self._starts[self.line_number(position) - 1]

    def line_end(self, position: int) -> int:
        """Where the next line starts."""
        return self._starts[self.line_number(position)]

    def before(self, position: int) -> str:
        """What stands just before `position`, on its line."""
        return self.text[max(self.line_start(position), position - _NEARBY) : position]

    def after(self, position: int) -> str:
        """What follows the character before `position`, on that character's line."""
        return self.text[position : min(self.line_end(position - 1), position + _NEARBY)]


def plain_lines(text: str, unescape: bool = True) -> list[str]:
    """The lines, without what only dresses them: colours, odd spaces, fences and quote marks.

    With `unescape`, a line also ends at a written `\\n`, as in the repr of an error.
    """
    limits.check_text(text)
    text = _INVISIBLE.sub("", text)
    if unescape:
        text = text.replace("\\n", "\n")
    for fancy, plain in _LOOK_ALIKES.items():
        text = text.replace(fancy, plain)
    lines = without_line_numbers(text.splitlines())
    lines = [_ODD_SPACE.sub(" ", line.expandtabs(4)).rstrip() for line in lines]
    lines = ["" if _FENCE.fullmatch(line) else line for line in lines]
    unquoted = []
    for quoted, run in itertools.groupby(lines, lambda line: bool(_MAIL_QUOTE.match(line))):
        block = list(run)
        if quoted and sum(line.strip() != ">" for line in block) > 1:
            block = [line.lstrip()[2:] for line in block]
        unquoted += block
    return unquoted or [""]


def without_line_numbers(lines: list[str]) -> list[str]:
    """As an editor or `cat -n` puts them before code. A table of numbers keeps its own."""
    filled = (row for row, line in enumerate(lines) if line.strip() and not _FENCE.fullmatch(line))
    found = {row: _LINE_NUMBER.match(lines[row]) for row in filled}
    marks = {row: mark for row, mark in found.items() if mark}
    if len(marks) < max(len(found), 2):
        return lines
    numbers = [int(mark["number"]) for mark in marks.values()]
    rests = {row: lines[row][mark.end() :] for row, mark in marks.items()}
    is_code = any(map(_CODE.search, rests.values()))
    if not is_code or numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        return lines
    if _is_left_aligned(lines, marks):
        width = max(mark.end() for mark in marks.values())
        rests = {row: lines[row][width:] for row in marks}
    return [rests.get(row, "") for row in range(len(lines))]


def _is_left_aligned(lines: list[str], marks: Mapping[int, re.Match[str]]) -> bool:
    """Whether short numbers are padded on their right. It shows where they gain a digit."""
    rows = [row for row, mark in marks.items() if lines[row][mark.end() :].strip()]
    for above, below in itertools.pairwise(rows):
        if marks[below].end() > marks[above].end():
            gaps = (_indent(lines[row][marks[row].end() :]) for row in (above, below))
            return bool(operator.sub(*gaps) % 2)  # code is indented by even steps
    return False


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def repairs(lines: list[str]) -> Iterator[Paste]:
    """Other ways to read the lines, the mildest first."""
    bare = without_prefixes(lines)
    if bare != lines:
        yield Paste(bare)
    if len(lines) > 1:
        yield Paste(lines, joined=True)
        if bare != lines:
            yield Paste(bare, joined=True)


def without_prefixes(lines: list[str]) -> list[str]:
    """The lines, without the prefixes that a log gave to a block of them."""
    for _ in range(_MOST_PREFIXES):
        shorter = _without_one_prefix(lines)
        if shorter == lines:
            break
        lines = shorter
    return _without_common_start(lines)


def without_log_prefix(line: str) -> str:
    """For a line of numbers, which nothing but a log starts with a time, a level or a tag."""
    for _ in range(_MOST_PREFIXES):
        prefix = _LOG_PREFIX.match(line)
        if not prefix or _MAY_BE_DATA.fullmatch(prefix[0].strip()):
            break
        line = line[prefix.end() :]
    return line


def _without_one_prefix(lines: list[str]) -> list[str]:
    """`j | i` starts like a line of docker's log, so a prefix counts only if a neighbour has it."""
    prefixes = [found[0] if (found := _LOG_PREFIX.match(line)) else "" for line in lines]
    forms = [_digits_aside(prefix).replace("...", ">>>") for prefix in prefixes]
    padded = [None, *forms, None]
    return [
        line[len(prefix) :] if form in (padded[row], padded[row + 2]) else line
        for row, (line, prefix, form) in enumerate(zip(lines, prefixes, forms, strict=True))
    ]


def _without_common_start(lines: list[str]) -> list[str]:
    """Words that every line starts with, digits aside, are a log's and not the layout's."""
    filled = [line for line in lines if line.strip()]
    if all(map(_COMMENT_MARK.match, filled)):
        return [line.lstrip().partition(" ")[2] for line in lines]
    starts = [_digits_aside(line[:_NEARBY]) for line in filled]
    shared = re.match(r"[^=(\[<{#]*[^=(\[<{#\s] ", os.path.commonprefix(starts))  # noqa: RUF071
    if shared is None or len(filled) < 2:
        return lines
    return [line[shared.end() :] for line in lines]


def _digits_aside(text: str) -> str:
    return re.sub("[0-9]", "0", text) if text else ""


def _rejoined(line: str) -> str:
    """The line with no space around it, unless a word of the language would lose its edge."""
    line = line.strip()
    if _ENDS_IN_COMMENT.search(line):
        line += "\n"
    if line.startswith(("#", "//")):
        return "\n" + line
    first, _, rest = line.partition(" ")
    if first in _KEYWORDS and not rest.startswith("="):
        line = " " + line
    if line.rpartition(" ")[2] in _KEYWORDS:
        line += " "
    return line

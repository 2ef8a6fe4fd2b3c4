"""Undo what logs, terminals and chat windows do to text, and point at places in it."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import lark

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import listing, pointer

MAX_NESTING = 40
MAX_LAYOUT_CHARACTERS = limits.MAX_FORMULA_CHARACTERS

_NOISE = re.compile(
    r"(?:\x1b|\\x1b|\\033)\[[0-9;?]{0,40}[A-Za-z]|[\u200b-\u200d\u2060\ufeff]|```\w*$|`", re.M
)
_PREFIX = re.compile(
    r"""(?:[ ]{0,80}(?:
        \[?(?:\d{4}-)?(?:\d\d-\d\d[ T])?\d\d:\d\d:\d\d[.,\d]{0,10}Z?\]?:?(?:[ ]-(?=[ ]))?  # a time
      | \[[A-Za-z][^\[\]()]{0,120}\]:?               # [INFO], [rank0]:
      | \(\w{1,60}[ ]pid=\d+\)
      | (?:DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b(?::\w{1,40}(?=:))?:?(?:[ ]-(?=[ ]))?
      | [\w./-]{1,200}\.(?:py|cc|cpp|cu|h|hpp):\d+:
      | [A-Za-z][\w.-]{0,60}[ ]{1,20}\|(?=[ ])       # docker compose
      | \w{1,40}[ ]-(?=[ ](?:DEBUG|INFO|WARNING|ERROR))  # a logger's name
      | E(?=[ ]{2})                                  # pytest
    )){1,8}""",
    re.VERBOSE,
)
_QUOTE = re.compile(r" *(?:>|#|//)(?: |$)")
_KEYWORDS = {"and", "or", "not", "if", "else", "lambda"}
_OPENING = "([{<"


def clean_lines(text: str) -> list[str]:
    return [line.lstrip() for line in indented_lines(text)]


def indented_lines(text: str) -> list[str]:
    """The non-blank lines, without colour codes, fences, log prefixes or trailing spaces."""
    limits.check_text(text)
    text = re.sub(r"[^\S\r\n]", " ", _NOISE.sub("", text).expandtabs(4)).replace("\\n", "\n")
    lines = list(filter(None, map(str.rstrip, text.replace("\N{MINUS SIGN}", "-").splitlines())))
    bare = (line[found.end() :] if (found := _PREFIX.match(line)) else line for line in lines)
    return _without_common_prefix(list(filter(None, map(str.rstrip, bare))))


def _without_common_prefix(lines: list[str]) -> list[str]:
    """Words that every line starts with, digits aside, are a log's and not the layout's."""
    if all(map(_QUOTE.match, lines)):
        return [line.lstrip().partition(" ")[2] for line in lines]
    starts = [re.sub("[0-9]", "0", line[:200]) for line in lines]
    shared = re.match(r"[^=(\[<{#]*\S ", os.path.commonprefix(starts)) if len(lines) > 1 else None  # noqa: RUF071
    if shared is None or re.search(r"[=(\[<{#]", shared[0]):
        return lines
    return [line[shared.end() :] for line in lines]


def unwrapped(lines: list[str]) -> tuple[str, list[int]]:
    """The lines as one, with where each began. A terminal may have wrapped inside a word."""
    pieces, starts, length = [], [], 0
    for line in lines:
        word, _, rest = line.partition(" ")
        before = " " * (word in _KEYWORDS and not rest.startswith("="))
        pieces.append(before + line + " " * (line.rpartition(" ")[2] in _KEYWORDS))
        starts.append(length)
        length += len(pieces[-1])
    return "".join(pieces), starts


def closing(text: str, start: int, brackets: re.Pattern[str]) -> int:
    """Just past the bracket that closes the one at `start`, or where the search gave up.

    The search also stops at anything else that `brackets` matches.
    """
    depth, limit = 0, min(len(text), start + MAX_LAYOUT_CHARACTERS)
    for bracket in brackets.finditer(text, start, limit):
        if len(bracket[0]) > 1:
            return bracket.start()
        depth += 1 if bracket[0] in _OPENING else -1
        if depth == 0:
            return bracket.end()
    return limit


def syntax_error(notation: str, text: str, position: int, expected: str) -> LayoutError:
    ended = position >= len(text.rstrip())
    problem = "the text ends early, or is too long" if ended else f"found {text[position]!r}"
    return LayoutError(
        f"Cannot read this {notation} layout: expected {expected}, but {problem}.\n"
        + pointer(text, min(position, len(text)))
    )


def parsed(
    parser: Callable[[], lark.Lark], text: str, notation: str, names: Mapping[str, str]
) -> Any:
    """The parser's result. `names` words its terminals for an error message."""
    limits.check_text(text, MAX_LAYOUT_CHARACTERS + 100)
    depth = 0
    for bracket in re.findall(r"[(\[{<>}\])]", text):
        if (depth := depth + (1 if bracket in _OPENING else -1)) > MAX_NESTING:
            raise LayoutError(f"The {notation} layout nests over {MAX_NESTING} deep, the limit.")
    try:
        return parser().parse(text)
    except (lark.UnexpectedToken, lark.UnexpectedCharacters) as error:
        stopped: Any = error.interactive_parser
        terminals = stopped.accepts()
        spelt = {terminal.name: repr(terminal.pattern.value) for terminal in parser().terminals}
        words = {names.get(name) or spelt.get(name, "the end") for name in terminals}
        ended = isinstance(error, lark.UnexpectedToken) and error.token.type == "$END"
        position = len(text) if ended else error.pos_in_stream or 0
        expected = listing(sorted(words), most=8, last="or")
        raise syntax_error(notation, text, position, expected) from None


def integer(token: str) -> int:
    if len(token) > 12:
        raise LayoutError(f"The number {token[:12]}… is too large; the limit is {limits.MAX_ID:,}.")
    return int(token.lstrip("_"))

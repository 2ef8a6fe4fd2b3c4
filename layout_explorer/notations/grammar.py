"""Run a notation's grammar, and point at the place where it stops."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import lark

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import listing, pointer
from layout_explorer.notations.brackets import MAX_LAYOUT_CHARACTERS

MAX_NESTING = 40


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
    _check_nesting(text, notation)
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


def _check_nesting(text: str, notation: str) -> None:
    depth = 0
    for bracket in re.findall(r"[(\[{<>}\])]", text):
        depth += 1 if bracket in "([{<" else -1
        if depth > MAX_NESTING:
            raise LayoutError(f"The {notation} layout nests over {MAX_NESTING} deep, the limit.")


def integer(token: str) -> int:
    if len(token) > 12:
        raise LayoutError(f"The number {token[:12]}… is too large; the limit is {limits.MAX_ID:,}.")
    return int(token.lstrip("_"))

"""How far a bracketed expression reaches, given its language's comments and strings."""

import re

from layout_explorer.core import limits
from layout_explorer.notations.paste import Paste

MAX_LAYOUT_CHARACTERS = limits.MAX_FORMULA_CHARACTERS
BLOCK_COMMENT = r"/\*(?:(?!\*/|/\*)[\s\S]){0,4000}+\*/"
# What may stand between two tokens: white space, comments and continued lines.
GAP = rf"(?:\s|\\\n|{BLOCK_COMMENT}|(?://|\#(?=\s))[^\n]{{0,400}}\n){{0,400}}+"
_NEVER = "(?!)"


class Brackets:
    """Each argument is a regular expression.

    `comment` starts one that runs to the end of its line, and `inline_comment` is a whole one.
    Brackets inside `opaque` do not count. `stop` shows that a closing bracket was lost.
    """

    def __init__(
        self,
        opening: str,
        closing: str,
        *,
        comment: str = _NEVER,
        inline_comment: str = _NEVER,
        opaque: str = _NEVER,
        stop: str = _NEVER,
    ) -> None:
        self._marks = re.compile(
            f"(?P<open>{opening})|(?P<close>{closing})|(?P<stop>{stop})|(?P<opaque>{opaque})"
            f"|(?P<comment>{comment})|(?P<inline>{inline_comment})"
        )
        self._any_comment = re.compile(f"{comment}|{inline_comment}")

    def end(self, paste: Paste, opening: int) -> int:
        """Just past the bracket that closes the one at `opening`, or where the search gave up."""
        limit = min(len(paste.text), opening + MAX_LAYOUT_CHARACTERS)
        depth = 0
        position = opening
        while mark := self._marks.search(paste.text, position, limit):
            position = mark.end()
            match mark.lastgroup:
                case "open":
                    depth += 1
                case "close" if depth == 1:
                    return position
                case "close":
                    depth -= 1
                case "comment":
                    position = paste.line_end(mark.start())
                case "stop":
                    return mark.start()
        return limit

    def code(self, paste: Paste, start: int, stop: int) -> str:
        """That part of the text on one line, with a space for each character of a comment."""
        pieces = []
        kept = position = start
        if self._any_comment.search(paste.text, start, stop):
            while mark := self._marks.search(paste.text, position, stop):
                position = mark.end()
                if mark.lastgroup == "comment":
                    position = min(paste.line_end(mark.start()), stop)
                if mark.lastgroup in ("comment", "inline"):
                    pieces += [paste.text[kept : mark.start()], " " * (position - mark.start())]
                    kept = position
        pieces.append(paste.text[kept:stop])
        return "".join(pieces).replace("\\\n", "  ").replace("\n", " ")

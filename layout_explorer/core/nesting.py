"""How deep a text nests, found without recursion.

Python's own parsers recurse in C, and so does freeing a tree. In a browser that overflows
JavaScript's stack, which raises no RecursionError: it ends Python. So the depth must be known
before the text is parsed.
"""

import io
import keyword
import re
import tokenize
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError

# From the loosest to the tightest. Signs, powers, dots and calls come last, together.
_CHAINS = ("if", "not", "|", "^", "&", "<< >>", "+ -", "* / // % @")
_LEVEL = {sign: level for level, signs in enumerate(_CHAINS) for sign in signs.split()}
_TIGHTEST = len(_CHAINS)
_PREFIXES = ("+", "-", "~", "**", ".", "await", "(", "[", "{")
_ACROSS_COMMAS = ("lambda", "elif", "yield")
_PARTINGS = (",", ";", "and", "or")
_FOR_EACH_BRACKET = 5  # such as a tuple of slices, or an `or` of an `and` of comparisons
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.?)*+"?', re.DOTALL)


@dataclass
class _Bracket:
    """A run is the operators of one level that no looser one parts. Each deepens the tree by 1."""

    runs: list[int] = field(default_factory=lambda: [0] * (_TIGHTEST + 1))
    longest: list[int] = field(default_factory=lambda: [0] * (_TIGHTEST + 1))
    lasting: int = 0
    deepest_inside: int = 0

    def add(self, level: int) -> None:
        self.runs[level] += 1
        self.longest[level] = max(self.longest[level], self.runs[level])
        self.end_runs(level + 1)

    def end_runs(self, loosest: int) -> None:
        self.runs[loosest:] = [0] * (_TIGHTEST + 1 - loosest)

    @property
    def depth(self) -> int:
        return _FOR_EACH_BRACKET + sum(self.longest) + self.lasting + self.deepest_inside


def check_depth_in_browser(text: str) -> None:
    if limits.IN_BROWSER and python_depth(text) > limits.MAX_DEPTH_IN_BROWSER:
        raise LayoutError(
            f"The text nests too deep for a browser, where the limit is "
            f"{limits.MAX_DEPTH_IN_BROWSER} levels. An operator in a chain counts 1, and a bracket "
            f"{_FOR_EACH_BRACKET + 1}."
        )


def python_depth(text: str) -> int:
    """At least the depth of the expressions in Python's tree of `text`. Long is not deep:

    >>> python_depth("i * 2"), python_depth("i * 2, " * 1000), python_depth("not " * 1000 + "i")
    (6, 6, 1005)
    """
    brackets = [_Bracket()]
    after_operand = False
    with suppress(tokenize.TokenError, SyntaxError, ValueError):  # the parser stops there too
        for token in tokenize.generate_tokens(io.StringIO(text, newline=None).readline):
            if token.type not in (tokenize.NL, tokenize.COMMENT):
                _take(token, brackets, after_operand)
                after_operand = _is_operand(token)
    while len(brackets) > 1:
        _close(brackets)
    return brackets[0].depth


def _take(token: tokenize.TokenInfo, brackets: list[_Bracket], after_operand: bool) -> None:
    word = token.string if token.type in (tokenize.OP, tokenize.NAME) else ""
    bracket = brackets[-1]
    if word in _LEVEL and (after_operand or word not in _PREFIXES):
        bracket.add(_LEVEL[word])
    elif word in _PREFIXES:
        bracket.add(_TIGHTEST)
    elif word in _ACROSS_COMMAS:
        bracket.lasting += 1
    elif not bracket.lasting and (word in _PARTINGS or token.type == tokenize.NEWLINE):
        bracket.end_runs(_LEVEL["not"] if word.isalpha() else 0)
    if word in ("(", "[", "{"):
        brackets.append(_Bracket())
    elif word in (")", "]", "}") and len(brackets) > 1:
        _close(brackets)


def _close(brackets: list[_Bracket]) -> None:
    inner = brackets.pop()
    brackets[-1].deepest_inside = max(brackets[-1].deepest_inside, inner.depth)


def _is_operand(token: tokenize.TokenInfo) -> bool:
    if token.type == tokenize.OP:
        return token.string in (")", "]", "}", "...")
    return token.string in ("True", "False", "None") or not keyword.iskeyword(token.string)


def json_depth(text: str) -> int:
    """
    >>> json_depth('[[1], {"a": "[[[["}]')
    2
    """
    signs = np.frombuffer(_JSON_STRING.sub("", text).encode(errors="replace"), np.uint8)
    opens = (signs == ord("[")) | (signs == ord("{"))
    closes = (signs == ord("]")) | (signs == ord("}"))
    steps = np.where(opens[opens | closes], np.int8(1), np.int8(-1))
    return int(np.cumsum(steps, dtype=np.int32).max(initial=0))

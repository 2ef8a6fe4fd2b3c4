"""Whether a source is the one that a dump was compiled from.

A dump does not hold its source, but it gives a line and a column for every operation. In the true
source each of those is the start of a token, and a load's statement says `load`.
"""

import re
import tokenize
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from layout_explorer.kernels.front_ends.triton.functions import Function
from layout_explorer.notations.triton.ir.model import Module

# Triton folds a `where` into a masked load, and turns a descriptor's methods into these.
_WORDS = {
    "tt.load": ("load", "gather", "where"),
    "tt.store": ("store", "scatter"),
    "tt.atomic_rmw": ("atomic",),
    "tt.atomic_cas": ("atomic",),
}
_ALIAS = re.compile(
    r"(?<![\w.])(?<!\. )(?!range|if|in|and|or|not|return)\w+ \("
)  # imported under another name
# Releases count columns from 0 or 1, with or without the function's own indent.
_COLUMN_SHIFTS = range(-17, 17)


class Site(NamedTuple):
    """Its statement has one of the `words`, if there are any."""

    line: int
    column: int
    words: tuple[str, ...]


def sites_in(module: Module, file: str, shift: int) -> set[Site]:
    return {
        Site(frame.line + shift, frame.column, () if depth else _WORDS.get(op.name, ()))
        for op in module.walk()
        for depth, frame in enumerate(op.frames)
        if frame.file == file
    }


def first_misfit(functions: Sequence[Function], sites: set[Site]) -> int:
    """The number of a line that cannot be what was compiled, or 0."""
    return min((line for each in functions for line in _misfits(each, sites)), default=0)


def _misfits(function: Function, sites: set[Site]) -> Iterator[int]:
    statements = _statements(function)
    inside = [site for site in sites if site.line in function.span[1:]]
    for site in inside:
        statement = statements.get(site.line, "")
        is_named = any(word in statement for word in site.words)
        if site.words and not (is_named or _ALIAS.search(statement)):
            yield site.line
    code = (x for x in function.tokens if x.string.strip() and x.type != tokenize.COMMENT)
    starts = {_place(function, token) for token in code}

    def astray(shift: int) -> list[int]:
        return [site.line for site in inside if (site.line, site.column + shift) not in starts]

    yield from min(map(astray, _COLUMN_SHIFTS), key=len)


def _place(function: Function, token: tokenize.TokenInfo) -> tuple[int, int]:
    row, column = token.start
    return function.heading + row - 1, len(token.line[:column].encode())  # Python counts bytes


def _statements(function: Function) -> dict[int, str]:
    """For each line: the names, dots and calls of the statement that it is part of."""
    by_line: dict[int, str] = {}
    names: list[str] = []
    first = function.heading
    for token in function.tokens:
        if token.type == tokenize.NAME or token.string in (".", "("):
            names.append(token.string)
        elif token.type == tokenize.NEWLINE:
            following = function.heading + token.start[0]
            by_line |= dict.fromkeys(range(first, following), " ".join(names))
            names, first = [], following
    return by_line

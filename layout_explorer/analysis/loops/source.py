"""From pasted text to Python's syntax tree: a loop alone, in a kernel, or in an error message.

The text is parsed whole as it stands. It is repaired only if that fails, or leaves a piece of a
loop outside it.
"""

import ast
import itertools
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from layout_explorer.analysis.loops.repair import outside_the_loop, repaired
from layout_explorer.analysis.loops.trees import (
    blocks_of,
    is_half_a_line,
    is_parallel,
    stored_names,
)
from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formula import python_tree
from layout_explorer.core.wording import brief, named
from layout_explorer.notations.paste import plain_lines, without_prefixes
from layout_explorer.notations.tilelang.errors import QUOTED_LOOP

MAX_CHARACTERS = 1_000_000


class Source(NamedTuple):
    """`lines` are those that `tree` was parsed from, at the rows of the user's text."""

    lines: list[str]
    tree: ast.Module
    is_error: bool


def read_source(text: str) -> Source:
    if not isinstance(text, str):
        raise LayoutError(f"The loop must be text, but it is {brief(text)}.")
    limits.check_text(text, MAX_CHARACTERS)
    is_error = QUOTED_LOOP.search(text) is not None
    with suppress(LayoutError):
        code = textwrap.dedent("\n".join(plain_lines(text, unescape=False)))
        if (source := _parsed(code, is_error)).tree.body:
            return source
    is_repr = text.count("\\n") > text.count("\n")
    lines = without_prefixes(plain_lines(text.replace("`", ""), unescape=is_repr))
    return _parsed(repaired(lines, is_error), is_error)


def _parsed(code: str, is_error: bool) -> Source:
    tree = python_tree(code, "exec", 2 * MAX_CHARACTERS)
    assert isinstance(tree, ast.Module)
    lines = code.split("\n")
    if stray := next(_cut_off(tree), None):
        raise outside_the_loop(stray.lineno, lines[stray.lineno - 1])
    return Source(lines, tree, is_error)


def _cut_off(node: ast.AST, bound: frozenset[str] = frozenset()) -> Iterator[ast.stmt]:
    """Statements right after a parallel loop that only make sense inside it."""
    if isinstance(node, ast.For):
        bound |= stored_names(node.target)
    for block in blocks_of(node):
        for statement, following in itertools.zip_longest(block, block[1:]):
            yield from _cut_off(statement, bound)
            if following and isinstance(statement, ast.For) and is_parallel(statement):
                variables = stored_names(statement.target) - bound - stored_names(following)
                if is_half_a_line(following) or _indexes_by(following, variables):
                    yield following


def _indexes_by(statement: ast.stmt, variables: set[str]) -> bool:
    subscripts = (node for node in ast.walk(statement) if isinstance(node, ast.Subscript))
    names = (name for subscript in subscripts for name in ast.walk(subscript.slice))
    return any(isinstance(name, ast.Name) and name.id in variables for name in names)


def chosen_loop(source: Source, line: int | None) -> list[ast.AST]:
    """The loop at `line`, or the only one, after all the statements that it stands inside."""
    paths = {path[-1].lineno: path for path in _loops(source.tree)}  # type: ignore[attr-defined]
    if not paths:
        raise LayoutError(
            "No loop was found. Expected `for i, j in T.Parallel(16, 16):` and a body."
        )
    if line is None and len(paths) == 1:
        return next(iter(paths.values()))
    if line in paths:
        return paths[line]
    where = named("line", list(paths), most=20)
    if line is None:
        raise LayoutError(
            f"The text has several parallel loops, at {where}. Choose one by its line, or paste "
            "it alone.",
            argument="line",
        )
    raise LayoutError(f"No parallel loop starts at line {line}, only at {where}.", argument="line")


def _loops(node: ast.AST) -> Iterator[list[ast.AST]]:
    if is_parallel(node):
        yield [node]
        return
    for statement in itertools.chain(*blocks_of(node)):
        yield from ([node, *path] for path in _loops(statement))

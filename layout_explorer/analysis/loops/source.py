"""From pasted text to Python's syntax tree: a loop alone, in a kernel, or in an error message.

The text is parsed whole as it stands. It is repaired only if that fails, or leaves a piece of a
loop outside it.
"""

import ast
import itertools
import re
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
from layout_explorer.core.formulas.formula import python_tree
from layout_explorer.core.wording import brief, named
from layout_explorer.notations.paste import plain_lines, without_prefixes
from layout_explorer.notations.tilelang.errors import QUOTED_LOOP

MAX_CHARACTERS = 1_000_000
_ERROR = re.compile(r"^[^#\n'\"]{0,80}\b(?:InternalError|TVMError|Check failed): .*", re.MULTILINE)
_DECLARES_A_FRAGMENT = re.compile(r"\b(\w{1,80}) ?= ?[^=#\n]{0,200}?\balloc_fragment\(")


class Source(NamedTuple):
    """`lines` are those that `tree` was parsed from, at the rows of the user's text."""

    lines: list[str]
    tree: ast.Module
    error: str  # the first line of a compiler's error, if the text has one
    fragments: frozenset[str]  # declared anywhere, even on a line that is not Python


def read_source(text: str) -> Source:
    if not isinstance(text, str):
        raise LayoutError(f"The loop must be text, but it is {brief(text)}.")
    limits.check_text(text, MAX_CHARACTERS)
    quoted = QUOTED_LOOP.search(text)
    error = _ERROR.search(text) or quoted
    uncommented = re.sub(r"(?m)^ *#.*", "", text)
    facts = error[0].strip() if error else "", frozenset(_DECLARES_A_FRAGMENT.findall(uncommented))
    with suppress(LayoutError):
        lines, tree = _parsed(textwrap.dedent("\n".join(plain_lines(text, unescape=False))))
        if tree.body:
            return Source(lines, tree, *facts)
    if quoted:  # a traceback's frames quote single lines, which may be a loop's first
        frames = re.sub(r"(?m)^ *for .*Parallel\(.*", "", text[: quoted.start()])
        text = frames + text[quoted.start() :]
    is_repr = text.count("\\n") > text.count("\n")
    lines = without_prefixes(plain_lines(text.replace("`", ""), unescape=is_repr))
    return Source(*_parsed(repaired(lines, is_error=bool(quoted))), *facts)


def _parsed(code: str) -> tuple[list[str], ast.Module]:
    tree = python_tree(code, "exec", 2 * MAX_CHARACTERS)
    assert isinstance(tree, ast.Module)
    lines = code.split("\n")
    if stray := next(_cut_off(tree), None):
        raise outside_the_loop(stray.lineno, lines[stray.lineno - 1])
    return lines, tree


def _cut_off(node: ast.AST, bound: frozenset[str] = frozenset()) -> Iterator[ast.stmt]:
    """Statements after a parallel loop that only make sense inside it."""
    if isinstance(node, ast.For):
        bound |= stored_names(node.target)
    for block in blocks_of(node):
        ended: set[str] = set()  # the variables of the parallel loops so far
        for previous, statement in zip([None, *block], block, strict=False):
            yield from _cut_off(statement, bound)
            follows_loop = previous is not None and is_parallel(previous)
            if follows_loop and isinstance(previous, ast.For):
                ended |= stored_names(previous.target) - bound
            if ended and not isinstance(statement, ast.FunctionDef):
                ended -= stored_names(statement)
                if _indexes_by(statement, ended) or (follows_loop and is_half_a_line(statement)):
                    yield statement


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

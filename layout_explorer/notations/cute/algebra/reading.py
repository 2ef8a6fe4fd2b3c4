"""A text that is all algebra, as layouts that `parse` can give."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute import build, coordinates
from layout_explorer.notations.cute.algebra.grammar import (
    Statement,
    read_expressions,
    statements_in,
)
from layout_explorer.notations.cute.algebra.program import Program, Step
from layout_explorer.notations.cute.algebra.terms import Term, text_of
from layout_explorer.notations.cute.algebra.tracing import findings_of
from layout_explorer.notations.found import Build, Found, Hints, Span, UnderstoodError, refusing
from layout_explorer.notations.surroundings import ALGEBRA

_OPERATION = re.compile(rf"(?:cute(?:\.|::))?(?:{ALGEBRA})\(")


def statements_of(text: str) -> list[tuple[Statement, ast.expr]]:
    return [(each, tree) for each in statements_in(text) for tree in read_expressions(each.source)]


def is_one_operation(text: str) -> bool:
    """Whether it can be nothing but algebra, even with a slip in it."""
    first, *others = (each.source for each in statements_in(text))
    return not others and bool(_OPERATION.match(first))


def layouts_in(statements: Sequence[tuple[Statement, ast.expr]]) -> Iterator[Found]:
    """A layout that a later line uses is passed over."""
    program = Program()
    found: list[Found] = []
    for statement, tree in statements:
        label = statement.names[-1] if statement.names else ""
        name = label or brief(statement.source).strip("'")
        span = Span(statement.start, statement.stop, "code")
        try:
            value = program.run(statement.names, tree)
        except LayoutError as error:
            found.append(Found(name, "cute", span, (name, str(error)), refusing(error)))
            continue
        for number, earlier in enumerate(found):
            found[number] = earlier._replace(spare=earlier.spare or earlier.label in program.used)
        program.used.clear()
        if isinstance(value, Term):
            prepare = partial(prepared, value, program.tile_of(value), program.steps_to(value))
            found.append(Found(name, "cute", span, value, prepare, label))
    return iter(found)


def prepared(term: Term, tile: Any, steps: Sequence[Step], hints: Hints) -> Build:
    """`tile` is the shape that it is a thread/value layout of, if it is known to be one."""
    if tile and hints.shape not in (None, tile):
        raise UnderstoodError(f"The copy's own tile is {text_of(tile)}.", argument="shape")
    if term.axes:
        table = coordinates.prepare(text_of(term), hints)
    else:
        table = build.prepare(term.printed, hints._replace(shape=tile or hints.shape))

    def with_warnings() -> Layout:
        return table().with_remarks(*(each for step in steps for each in findings_of(step)))

    return with_warnings

"""Evaluate an expression of CuTe's algebra, and keep the steps that led to its result."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute import dynamic as unknowns
from layout_explorer.notations.cute.algebra.program import Program, Step
from layout_explorer.notations.cute.algebra.reading import prepared, statements_of
from layout_explorer.notations.cute.algebra.terms import Term, text_of
from layout_explorer.notations.cute.algebra.tracing import findings_of
from layout_explorer.notations.found import Hints
from layout_explorer.notations.paste import plain_lines


@dataclass(frozen=True, eq=False, repr=False)
class Algebra(Result):
    """The last line's value. `operations` are those of every line, the innermost first."""

    expression: str
    term: Term
    operations: tuple[Step, ...]
    tile: tuple[int, ...] | None  # if it is a thread/value layout

    @property
    def text(self) -> str:
        """As the DSL prints it, with its nesting."""
        return text_of(self.term)

    @property
    def offset(self) -> int:
        """How far a slice or a tile starts from the start of what it was cut from."""
        return self.term.base

    @property
    def steps(self) -> list[tuple[str, str]]:
        """Each operation with its arguments, and its result."""
        return [(str(step), text_of(step.result)) for step in self.operations]

    @cached_property
    def layout(self) -> Layout:
        return prepared(self.term, self.tile, (), Hints())().with_remarks(*self.findings)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(each for step in self.operations for each in findings_of(step))


def algebra(expression: str, dynamic: Any = None) -> Algebra:
    """Evaluate CuTe's algebra, spelt as it is printed, or as in the DSL or C++.

    Lines may name values for later ones. `dynamic` has a value for each `?`, in order.

    >>> algebra("zipped_divide((12,12):(12,1), (2,4))").text
    '((2,4),(6,3)):((12,1),(24,4))'
    """
    if not isinstance(expression, str):
        raise LayoutError(f"An expression is text, but this is {brief(expression)}.")
    text = unknowns.filled("\n".join(plain_lines(expression)), unknowns.checked_values(dynamic))
    if wanted := unknowns.unknowns_in(text):
        raise unknowns.NeedsValuesError(wanted)
    program = Program()
    value = None
    statements = statements_of(text)
    for statement, tree in statements:
        try:
            value = program.run(statement.names, tree)
        except LayoutError as error:
            line = text.count("\n", 0, statement.start) + 1
            raise LayoutError(f"Line {line}: {error}" if statements[1:] else str(error)) from None
    if not isinstance(value, Term):
        found = f"it is {brief(text_of(value))}" if statements else "there is none"
        raise LayoutError(
            f"The last line must give a layout, but {found}. Try zipped_divide((8,8):(8,1), (2,4))."
        )
    return Algebra(text, value, tuple(program.steps), program.tile_of(value))

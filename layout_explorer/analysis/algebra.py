"""Evaluate CuTe's algebra or a block of its source, and keep the steps that led to the result."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.limits import check_text
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute import dynamic as unknowns
from layout_explorer.notations.cute.algebra.meanings import modes_named
from layout_explorer.notations.cute.algebra.steps import Step
from layout_explorer.notations.cute.algebra.terms import Term, text_of
from layout_explorer.notations.cute.algebra.tiled_calls import PARTITIONS
from layout_explorer.notations.cute.algebra.values import Unknown, is_tuple
from layout_explorer.notations.cute.reader import results
from layout_explorer.notations.cute.reader.names import Outcome
from layout_explorer.notations.cute.reader.program import MOST_CHARACTERS, Program
from layout_explorer.notations.found import Hints
from layout_explorer.notations.paste import plain_lines


@dataclass(frozen=True, eq=False, repr=False)
class Algebra(Result):
    """The last line's value, or the named one's. `names` are all that could be asked for.

    `operations` are those that led to it, the innermost first.
    """

    expression: str
    dynamic: str
    """The values that were given for each `?` and each open name, as text."""
    name: str
    """The layout that was asked for. It is empty for the last line's."""
    names: tuple[str, ...]
    operations: tuple[Step, ...]
    _program: Program
    _outcome: Outcome

    @cached_property
    def term(self) -> Term | None:
        value = self._outcome.value
        return None if _is_numbers(value) else results.term_in(value)

    @property
    def text(self) -> str:
        """As the DSL prints it, with its nesting. It may be a size or a shape."""
        return text_of(self.term or self._outcome.value)

    @property
    def offset(self) -> int:
        """How far a slice or a tile starts from the start of what it was cut from."""
        return self.term.base if self.term else 0

    @property
    def steps(self) -> list[tuple[str, str]]:
        """Each operation with its arguments, and its result."""
        return [(str(step), text_of(step.result)) for step in self.operations]

    @property
    def modes(self) -> dict[str, str]:
        """For a partition: what each of its modes means, by its usual name."""
        made = (x for x in self.operations if x.result is self.term and x.function in PARTITIONS)
        return {mode.name: mode.meaning for step in made for mode in modes_named(step)}

    @cached_property
    def layout(self) -> Layout:
        """The result's table: a fragment if it has threads, and else a memory layout."""
        if self.term is None:
            raise LayoutError(f"The result is {brief(self.text)}, which is no layout.")
        return results.prepared(self._program, self._outcome, "", Hints())()

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        own = results.remarks_on(self._program, self._outcome, self.operations)
        return (*own, *results.unread(self._program))


def algebra(expression: str, dynamic: Any = None, *, name: str | None = None) -> Algebra:
    """Evaluate CuTe's algebra, spelt as it is printed, or as in the DSL or C++.

    Lines may name values for later ones. The result is the last, unless `name` picks another.
    `dynamic` has a value for each `?`, in order, or is a dict for the names that are left open.

    >>> algebra("zipped_divide((12,12):(12,1), (2,4))").text
    '((2,4),(6,3)):((12,1),(24,4))'
    """
    if not isinstance(expression, str):
        raise LayoutError(f"An expression is text, but this is {brief(expression)}.")
    check_text(expression, MOST_CHARACTERS)
    written = "\n".join(plain_lines(expression, unescape=False))
    numbers, given = unknowns.checked_values(dynamic), unknowns.checked_names(dynamic)
    text = unknowns.filled(written, numbers)
    if wanted := unknowns.unknowns_in(text):
        raise unknowns.NeedsValuesError(wanted)
    program = Program(text, dict(given))
    named = results.by_name(program)
    if name and name not in named:
        raise LayoutError(f"The text gives no layout called {brief(name)}.", argument="name")
    outcome = named[name] if name else results.last_of(program)
    if isinstance(outcome.value, Unknown):
        raise _with_line(outcome, program, text)
    if not (_is_numbers(outcome.value) or results.has_layout(outcome.value)):
        raise LayoutError(f"The last line gives {brief(text_of(outcome.value))}, {_NO_LAYOUT}")
    typed = ", ".join([*map(str, numbers), *(f"{key}={source}" for key, source in given)])
    steps = program.evaluator.steps.leading_to(outcome.value, *results.values_behind(outcome))
    return Algebra(written, typed, name or "", tuple(named), tuple(steps), program, outcome)


_NO_LAYOUT = "which is no layout, size or shape."


def _is_numbers(value: Any) -> bool:
    return all(map(_is_numbers, value)) if is_tuple(value) else isinstance(value, int)


def _with_line(outcome: Outcome, program: Program, text: str) -> LayoutError:
    """The line at which it first went wrong."""
    error: LayoutError = outcome.value.error
    if isinstance(error, unknowns.NeedsNamesError):
        return error
    if not program.outcomes[1:]:
        return LayoutError(str(error), argument=error.argument)
    first = next((x for x in program.outcomes if getattr(x.value, "error", 0) is error), outcome)
    line = text.count("\n", 0, first.statement.start) + 1
    return LayoutError(f"Line {line}: {error}")

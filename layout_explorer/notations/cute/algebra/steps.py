"""The operations that a text has gone through, which its pictures and its findings come from."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import listing
from layout_explorer.notations.cute.algebra.calls import FUNCTIONS
from layout_explorer.notations.cute.algebra.terms import Term, basis_stride, text_of
from layout_explorer.notations.cute.algebra.tiled import TiledCopy
from layout_explorer.notations.cute.algebra.tiled_calls import PARTITIONS
from layout_explorer.notations.cute.algebra.values import is_tuple
from layout_explorer.notations.cute.model import leaves, strided
from layout_explorer.notations.found import UnderstoodError, unsupported
from layout_explorer.notations.grammar import MAX_NESTING

MOST_STEPS = 200
MOST_NUMBERS = 64
MOST_ELEMENTS = 4 * limits.MAX_PLACEMENTS


class Step(NamedTuple):
    """`names` has, for each argument, the name that it was given by, or nothing."""

    function: str
    arguments: tuple[Any, ...]
    names: tuple[str, ...]
    result: Term

    def __str__(self) -> str:
        given = (name or text_of(x) for name, x in zip(self.names, self.arguments, strict=True))
        return f"{self.function}({', '.join(given)})"


class Steps:
    def __init__(self) -> None:
        self.all: list[Step] = []
        self._made: list[tuple[Any, Sequence[Any]]] = []  # each value, and what it was made from
        self._elements = 0

    def leading_to(self, *values: Any) -> list[Step]:
        wanted = set(map(id, values))
        for result, arguments in reversed(self._made):
            if id(result) in wanted:
                wanted.update(map(id, arguments))
        return [step for step in self.all if id(step.result) in wanted]

    def called(
        self, name: str, values: Sequence[Any], keywords: Mapping[str, Any], names: Sequence[str]
    ) -> Term:
        parameters, _, optional = FUNCTIONS[name]
        later = parameters[len(values) : len(values) + len(keywords)]
        total = len(values) + len(keywords)
        if keywords.keys() != set(later) or not 0 <= len(parameters) - total <= optional:
            raise LayoutError(
                f"{name} takes {listing(parameters)}. Write {name}({', '.join(parameters)})."
            )
        given = [*values, *(keywords[parameter] for parameter in later)]
        labels = [*names, *[""] * len(later)]
        if name == "slice" and not isinstance(given[0], Term):  # C++ puts the coordinate first
            given.reverse()
            labels.reverse()
        return self.applied(name, given, tuple(labels))

    def applied(self, name: str, values: list[Any], names: tuple[str, ...]) -> Term:
        # A slice that is cut up stays a part of its tensor. Other operations take just its layout.
        kept = int(name == "coalesce" or is_selection(name))
        given = [
            *values[:kept],
            *(x.from_zero() if isinstance(x, Term) else x for x in values[kept:]),
        ]
        try:
            result: Term = checked(FUNCTIONS[name].evaluate(*given))
        except LayoutError as error:
            raise UnderstoodError(f"{name}: {error}") from None
        self._add(Step(name, tuple(given), names, result), values)
        return result

    def noted(self, name: str, result: Any, values: list[Any], names: Sequence[str]) -> Any:
        """Of the other functions, only those that deal a tile to threads have a picture."""
        if name in PARTITIONS and len(values) == 2:
            self._add(Step(name, (values[1], values[0]), (names[1], ""), checked(result)), values)
        elif name in ("make_tiled_copy", "make_tiled_copy_tv") and values[1:]:
            layouts = tuple(each for each in values[1:] if each is not None)
            self._add(
                Step("make_layout_tv", layouts, tuple(names[1 : 1 + len(layouts)]), result.term),
                values,
            )
        if isinstance(result, TiledCopy):
            self._made.append((result, [result.term]))
        if not isinstance(result, int):
            self._made.append((result, values))
        return result

    def _add(self, step: Step, origins: Sequence[Any]) -> None:
        if len(self.all) == MOST_STEPS:
            raise LayoutError(f"An expression may have {MOST_STEPS} operations.")
        self._elements += sum(x.size for x in (step.result, *origins) if isinstance(x, Term))
        if self._elements > MOST_ELEMENTS:
            raise LayoutError(f"An expression's steps may have {MOST_ELEMENTS:,} elements in all.")
        self.all.append(step)
        self._made.append((step.result, origins))


def is_selection(function: str) -> bool:
    """Whether each element of its result is one of its first argument's."""
    is_part = function.startswith("local_") or function in PARTITIONS
    return is_part or function in ("composition", "slice") or "divide" in function


def checked(value: Any) -> Any:
    """Names let a few lines double a tuple many times."""
    level: list[Any] = [value.strided.shape if isinstance(value, Term) else value]
    for _ in range(MAX_NESTING):
        if not any(map(is_tuple, level)):
            return _checked_term(value) if isinstance(value, Term) else value
        level = [x for item in level for x in (item if is_tuple(item) else [item])]
        if len(level) > MOST_NUMBERS:
            raise LayoutError(f"A shape or a tiler may have {MOST_NUMBERS} numbers in all.")
    raise LayoutError(f"A shape or a tiler may nest {MAX_NESTING} deep.")


def _checked_term(term: Term) -> Term:
    _, stride = strided(*term.strided)
    strides = [step for step in leaves(stride) if step]
    if term.axes and not all(step > 0 and step % basis_stride(1, 0) == 0 for step in strides):
        raise unsupported("coordinate strides that are negative, or mixed with plain ones.")
    if not term.axes and max(map(abs, [*strides, term.printed.offset])) > limits.MAX_ID:
        raise LayoutError(f"A stride or an offset is limited to {limits.MAX_ID:,}.")
    return term

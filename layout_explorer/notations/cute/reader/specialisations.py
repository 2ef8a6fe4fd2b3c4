"""Choose which definition of a template its arguments get, as a C++ compiler does."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from layout_explorer.notations.cute.algebra.named import is_same
from layout_explorer.notations.cute.algebra.values import Unknown
from layout_explorer.notations.cute.reader.evaluator import all_known
from layout_explorer.notations.found import UnderstoodError


class Parameter(NamedTuple):
    """A place in a pattern that takes any argument, as `T` does in `Traits<T, 64>`."""

    name: str


class Match(NamedTuple):
    """`fixed` has the places of the arguments that had to equal something."""

    number: int
    arguments: dict[str, Any]
    fixed: set[int]


NOT_FOLLOWED = Unknown(
    UnderstoodError("Which specialisation of the template applies is not known. Paste it alone.")
)


def best_match(patterns: Sequence[Sequence[Any]], values: Sequence[Any]) -> Match | None:
    """None if the primary template applies."""
    tried = (_match(number, pattern, values) for number, pattern in enumerate(patterns))
    matches = [each for each in tried if each]
    if not matches:
        return None
    best, *others = sorted(matches, key=lambda each: len(each.fixed), reverse=True)
    if not all(each.fixed < best.fixed for each in others):
        raise NOT_FOLLOWED.error
    return best


def _match(number: int, pattern: Sequence[Any], values: Sequence[Any]) -> Match | None:
    match = Match(number, {}, set())
    doubts = []
    pairs = itertools.zip_longest(pattern, values, fillvalue=NOT_FOLLOWED)
    for place, (wanted, value) in enumerate(pairs):
        if isinstance(wanted, Parameter) and wanted.name not in match.arguments:
            match.arguments[wanted.name] = value
            continue
        if isinstance(wanted, Parameter):
            wanted = match.arguments[wanted.name]
        match.fixed.add(place)
        if isinstance(wanted, Unknown) or isinstance(value, Unknown):
            doubts += [wanted, value]
        elif not is_same(wanted, value):
            return None
    all_known(doubts)  # only now, since any sure difference settles it
    return match

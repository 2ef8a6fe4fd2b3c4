"""One printed layout or tiler, as it stands in a log or in a line of a printout."""

from collections.abc import Mapping
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.notations.cute.algebra.calls import nest_of, term_of
from layout_explorer.notations.cute.algebra.terms import Term
from layout_explorer.notations.cute.algebra.values import is_tuple
from layout_explorer.notations.cute.model import Printed, Strided, strided
from layout_explorer.notations.cute.reader.program import Program
from layout_explorer.notations.found import unsupported

SWIZZLE_ALONE = (
    "A swizzle alone is not a layout. Paste it with the layout that it is composed with."
)


def read_term(text: str, given: Mapping[str, str] = {}) -> Term:
    if isinstance(value := Program("", given).known(text), Swizzle):
        raise LayoutError(SWIZZLE_ALONE)
    return term_of(value)


def plain_layout(text: str) -> Strided:
    term = read_term(text)
    if term.axes or term.printed != Printed(term.strided):
        raise unsupported(f"a swizzle, offset or pointer inside a printout, as in {text[:60]}.")
    return term.strided


def read_tiler(text: str) -> list[Strided | None]:
    """A layout for each mode, or None for `_`."""
    value = Program("").known(text)
    return [
        None if mode is None else _mode(mode) for mode in (value if is_tuple(value) else [value])
    ]


def _mode(value: Any) -> Strided:
    if isinstance(value, Term):
        return value.strided
    return Strided(Term.of(*strided(nest_of(value), nest_of(value))).size, 1)

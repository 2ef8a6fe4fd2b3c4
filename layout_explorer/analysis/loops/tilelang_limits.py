"""Predict the valid loops that TileLang 0.1.16 rejects. These are patterns, not its algorithm.

TileLang takes the loop's thread formula from one fragment, splits the loop variables into digits,
and inverts the result symbolically. So that formula must use whole digits, once each, without gaps.
"""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from layout_explorer.analysis.loops.model import Access, Loop
from layout_explorer.analysis.loops.ownership import Touches
from layout_explorer.core.arrays import Ints
from layout_explorer.core.formulas.digits import Digit, digits_by_axis, digits_of
from layout_explorer.core.formulas.formula import REPLICA, coordinate_names
from layout_explorer.core.formulas.recover import Term, fused
from layout_explorer.core.formulas.tabulate import grid_of
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.limits import MAX_PLACEMENTS
from layout_explorer.core.wording import listing

_BIT_OPERATORS = ("^", "&", "|", "<<", ">>")


def two_indices(accesses: Sequence[Access]) -> str:
    """The one objection that holds whatever the layouts."""
    first: dict[str, Access] = {}
    for access in accesses:
        earlier = first.setdefault(access.buffer, access)
        if str(earlier.indices) != str(access.indices):
            return (
                "It allows one index expression for each fragment, but sees "
                f"{earlier.text} and {access.text}."
            )
    return ""


def objection(loop: Loop, layouts: Mapping[str, Fragment], touches: Sequence[Touches]) -> str:
    """Why TileLang will probably refuse a valid loop; empty if we know of no reason."""
    accesses = [touch.access for touch in touches if touch.access.buffer in layouts]
    if (reason := two_indices(accesses)) or loop.outer:  # the patterns are of one loop alone
        return reason
    for access in accesses:
        first = (access.indices or ())[0]
        if not first.variables and int(first({})) != 0:
            return f"In {access.text}, the first index is a constant other than 0."
    varying = [
        a
        for a in accesses
        if any(index.variables & loop.extents.keys() for index in a.indices or ())
    ]
    written = [access for access in varying if access.writes]
    sources = (
        written[-1:]
        or sorted(varying, key=lambda access: layouts[access.buffer].replicate_size)[:1]
    )
    for source in sources:
        if reason := _inversion_objection(loop, source, layouts[source.buffer]):
            return reason
        seen = {name for index in source.indices or () for name in index.variables}
        for other in varying if not written else ():
            if (
                any(index.variables - seen for index in other.indices or ())
                and layouts[source.buffer].replicate_size > 1
            ):
                return (
                    f"It takes the loop's threads from one fragment, and neither {source.text} "
                    f"nor {other.text} fixes them."
                )
    for access in accesses:
        if reason := _layout_objection(layouts[access.buffer]):
            return reason
    return ""


def _layout_objection(layout: Fragment) -> str:
    tables = layout.table.by_replica()
    for what, formula in zip(("thread", "slot"), layout.table.given, strict=True):
        if formula and any(operator in formula.text for operator in _BIT_OPERATORS):
            return (
                f"The {what} formula of {layout.name}, {formula}, uses xor or other bit operations."
            )
    for what, table in zip(("thread", "slot"), tables or (), strict=False):
        if digits_by_axis(table) is None and digits_of(table.ravel()) is None:
            return (
                f"The {what} formula of {layout.name} is not a sum of digits, so it "
                "cannot invert it."
            )
    if any(finding.code == "holes" for finding in layout.findings):
        return f"The layout of {layout.name} leaves slots empty, so it cannot invert it."
    return ""


def _inversion_objection(loop: Loop, access: Access, layout: Fragment) -> str:
    indices = access.indices or ()
    tables = layout.table.by_replica()
    if tables is None or (by_axis := digits_by_axis(tables[0])) is None:
        return _layout_objection(layout)
    for index, found in zip(indices, by_axis, strict=False):
        if any(d.stride for d in found) and any(op in index.text for op in _BIT_OPERATORS):
            return f"The index of {access.text} uses xor or other bit operations."
    shape = tuple(loop.extents.values())
    grid = grid_of(loop.extents) | {name: values[0] for name, values in access.serial.items()}
    values = [np.broadcast_to(index(grid), shape) for index in indices]
    terms: list[tuple[str, Ints]] = [
        (
            Term(f"({index})" if " " in index.text else index.text, size, digit).text,
            value // digit.divisor % digit.radix * digit.stride,
        )
        for index, value, size, digits in zip(indices, values, layout.shape, by_axis, strict=False)
        for digit in digits
        if digit.stride
    ]
    formula = (
        f"Through {access.text}, the loop's thread is {' + '.join(text for text, _ in terms) or 0}"
    )
    used: list[tuple[str, int, Digit]] = []
    for text, term in terms:
        digits = digits_by_axis(term)
        if _straddles(term):
            return (
                f"{formula}. An offset or a stride makes {text} straddle the digits of the "
                "loop's variables."
            )
        used += [
            (text, axis, d) for axis, found in enumerate(digits or ()) for d in found if d.stride
        ]
    for (a, axis, x), (b, other, y) in itertools.combinations(used, 2):
        if axis == other and x.divisor < y.divisor * y.radix and y.divisor < x.divisor * x.radix:
            name = list(loop.extents)[axis]
            return (
                f"{formula}, where {a} and {b} use overlapping digits of {name}. That is what "
                "'Cannot prove divisible' means."
            )
    if reversed_terms := [
        text for text, _, digit in used if digit.stride < 0 and re.search("//|%", text)
    ]:
        return f"{formula}. It cannot invert {reversed_terms[0]}, which counts downwards."
    own = np.unique(np.sum([term for _, term in terms], axis=0))
    threads = np.unique(np.add.outer(own, tables[0].reshape(-1, layout.replicate_size)[0]))
    names = [index.text for index in indices]
    if len(set(names)) == len(names) and set(names) <= loop.extents.keys():
        threads = np.unique(tables[0])  # a plain access reuses the layout, behind a guard
    if len(threads) != threads[-1] - threads[0] + 1:
        return f"{formula}, which leaves gaps: threads {listing(threads.tolist(), 5)}."
    return ""


def _straddles(term: Ints) -> bool:
    """Whether one digit of a layout fails to be one digit of each loop variable."""
    by_axis = digits_by_axis(term)
    if by_axis is None:
        return digits_of(term.ravel()) is None
    return any(sum(digit.stride != 0 for digit in digits) > 1 for digits in by_axis)


def alternatives(
    layouts: Mapping[str, Fragment], threads: int
) -> Iterator[tuple[str, dict[str, str]]]:
    """Simple layouts for all the fragments at once, as TileLang code, the cheapest first."""

    def along(axis: int, shape: tuple[int, ...]) -> str:
        names = list(coordinate_names(len(shape)))
        axis = axis % len(shape)
        rest = fused(names[:axis] + names[axis + 1 :], shape[:axis] + shape[axis + 1 :])
        return f"T.Fragment({shape}, forward_fn=lambda {', '.join(names)}: ({names[axis]}, {rest}))"

    def everywhere(shape: tuple[int, ...]) -> str:
        names = coordinate_names(len(shape))
        function = f"lambda {', '.join(names)}, {REPLICA}: ({REPLICA}, {fused(names, shape)})"
        return f"T.Fragment({shape}, forward_fn={function}, replicate={threads})"

    shapes = {name: layout.shape for name, layout in layouts.items()}
    for axis, title in ((0, "one row on each thread"), (-1, "one column on each thread")):
        if all(shape[axis] <= threads for shape in shapes.values()):
            yield title, {name: along(axis, shape) for name, shape in shapes.items()}
    if threads > 1 and all(
        math.prod(shape) * threads <= MAX_PLACEMENTS // 4 for shape in shapes.values()
    ):
        yield (
            "a whole copy on every thread",
            {name: everywhere(shape) for name, shape in shapes.items()},
        )

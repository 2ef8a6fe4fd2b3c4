"""`compare`: two layouts in any notation, or the two in a compiler's error."""

from dataclasses import replace
from typing import Any

from layout_explorer.analysis.compare.conflict import judge_conflict
from layout_explorer.analysis.compare.layouts import Comparison, compare_layouts
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.notations.found import Hints, NeedsShapeError
from layout_explorer.notations.reading import checked_hints, layouts_of, parse, read, with_lanes

_BACKWARDS = Finding(
    "direction",
    "warning",
    "These are the two layouts of a loop's conflict. A loop that reads needs the data to move "
    "the other way, from the fragment to the loop.",
    "Pass the whole error, as in compare(error), to have the direction chosen for you.",
)


def compare(a: Any, b: Any = None, *, warp_size: int | None = None) -> Comparison:
    """The part of the public `compare` that is for layouts."""
    lanes = checked_hints(warp_size=warp_size).warp_size
    if b is None:
        return compare_within(a, Hints(), lanes)
    try:
        a = parse(a)
        b = _in_shape_of(a, b)
    except NeedsShapeError:
        b = parse(b)
        a = _in_shape_of(b, a)
    comparison = compare_layouts(with_lanes(a, lanes), with_lanes(b, lanes))
    if comparison.sides == ("loop", "fragment"):
        return replace(comparison, findings=(*comparison.findings, _BACKWARDS))
    return comparison


def compare_within(text: Any, hints: Hints, warp_size: int | None) -> Comparison:
    reading = read(text, hints)
    if conflict := judge_conflict(reading, warp_size):
        return replace(conflict, error=str(text))
    layouts = layouts_of(reading)
    if len(layouts) != 2 or layouts.unsupported:
        raise LayoutError(f"Give a second source, or pick two layouts. The source has {layouts!r}")
    a, b = (with_lanes(layout, warp_size) for layout in layouts.values())
    return compare_layouts(a, b)


def _in_shape_of(other: Layout, source: Any) -> Layout:
    """A Triton encoding has no shape of its own, so it takes the other side's."""
    try:
        return parse(source)
    except NeedsShapeError:
        return parse(source, other.shape)

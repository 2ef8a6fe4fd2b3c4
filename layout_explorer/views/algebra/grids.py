"""A CuTe layout as a grid: its first mode down, its others across, and its nesting as rulers."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.notations.cute.algebra.library import modes_of
from layout_explorer.notations.cute.algebra.terms import Term, text_of
from layout_explorer.notations.cute.model import Nest, leaves
from layout_explorer.scene import palette
from layout_explorer.scene.model import Axis, Fill, Grid, Label, Link, Tooltip
from layout_explorer.scene.table import Derived, Table, literal

HUES = palette.HUES[:-1]  # the last is grey, which here means "not taken"
COLOURS = palette.distinct(HUES)
FADED = len(COLOURS)
FILL = Fill("colour", np.vstack([COLOURS, palette.FADED]))
_LONGEST_TITLE = 60
_LONGEST_ROW = 32


def coloured(numbers: Ints) -> Ints:
    """A negative number is faded."""
    return np.where(numbers < 0, FADED, numbers % len(COLOURS))


def in_runs(numbers: Ints, total: int) -> Ints:
    """A few numbers get a colour each. More go through the hues once, from first to last."""
    runs = numbers if total <= 2 * len(HUES) else numbers * len(HUES) // total
    return coloured(np.where(numbers < 0, -1, runs))


def with_indices(grid: Grid) -> Grid:
    """For a layout that others point into by 1-D index."""
    assert grid.label is not None
    return replace(grid, label=grid.label._replace(tail="#{index}", stacked=True))


def layout_grid(
    name: str,
    term: Term,
    colour: Ints,
    links: tuple[Link, ...] = (),
    *,
    remark: str = "",
    boundary: str = "",
    **keys: Ints,
) -> Grid:
    """`colour` and `keys` are by 1-D index. `remark` is a template for the tooltip."""
    modes = modes_of(term.strided)
    down = modes[0].shape if len(modes) > 1 else 1
    across = tuple(mode.shape for mode in modes[1:] or modes)
    height = math.prod(leaves(down))
    sizes = list(leaves(term.strided.shape))
    columns: dict[str, Ints | Derived] = {
        "index": np.arange(term.size),
        "row": Derived.digit("index", 1, height),
        "column": Derived.digit("index", height),
        "colour": colour,
        **{f"x{n}": Derived.digit("index", math.prod(sizes[:n]), x) for n, x in enumerate(sizes)},
        **keys,
    }
    if term.axes:
        points = {f"point{n}": np.ravel(x, "F") for n, x in enumerate(term.coordinates())}
        columns |= points
        value = f"({','.join(f'{{{axis}}}' for axis in points)})"
    else:
        columns["offset"] = term.flat_values()
        value = "{offset}"
    point = _template(term.strided.shape, itertools.count())
    point = point if isinstance(term.strided.shape, tuple) else f"({point})"
    title = f"{name} = {text_of(term)}"
    width = term.size // height
    return Grid(
        title if len(title) <= _LONGEST_TITLE else name,
        Table(columns),
        _axis("row", down, "mode 0") if len(modes) > 1 else Axis("row", 1, names=("",)),
        _axis("column", across, ("", "mode 1", "other modes")[min(len(modes) - 1, 2)]),
        fill=FILL,
        label=Label(value),
        tooltip=Tooltip(f"{literal(name)}{point} = {value}", "1-D index {index}", remark),
        links=links,
        boundary=boundary,
        strips=_strips(width) if height == 1 else 1,
    )


def _template(shape: Nest, numbers: Iterator[int]) -> str:
    if isinstance(shape, int):
        return f"{{x{next(numbers)}}}"
    return f"({','.join(_template(mode, numbers) for mode in shape)})"


def _axis(key: str, shape: Nest, title: str) -> Axis:
    sizes = [size for size in leaves(shape) if size > 1]
    return Axis(key, math.prod(sizes), title, rulers=tuple(sizes) if len(sizes) > 1 else ())


def _strips(length: int) -> int:
    return next((n for n in range(-(-length // _LONGEST_ROW), 9) if length % n == 0), 1)

"""What the pictures of all operations have in common."""

from typing import NamedTuple

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.notations.cute.algebra.steps import Step
from layout_explorer.scene.model import Grid, LegendItem, Link, TextTable
from layout_explorer.views.algebra.grids import layout_grid

RESULT = "Result"
SOURCE = Link("source", "source")


class Picture(NamedTuple):
    """The result's grid is the last."""

    grids: tuple[Grid, ...]
    caption: str
    legend: list[LegendItem]
    arrangement: tuple[tuple[int, ...], ...] = ()
    tables: tuple[TextTable, ...] = ()


def name_of(step: Step, argument: int) -> str:
    fallback = "AB"[argument] if "AB"[argument] not in step.names else "Operand"
    return step.names[argument] or fallback


def taken_by(source: Ints, values: Ints, size: int) -> Ints:
    """For each element of the operand: the value of a result's element that is it, or -1."""
    taken = np.full(size + 1, -1)  # the last is for those outside it
    taken[source[::-1]] = values[::-1]
    return taken[:-1]


def operand_grid(step: Step, colour: Ints, *links: Link, boundary: str = "", **keys: Ints) -> Grid:
    a = step.arguments[0]
    source = np.arange(a.size)
    name = name_of(step, 0)
    links = (SOURCE, *links)
    return layout_grid(name, a, colour, links, remark="", boundary=boundary, source=source, **keys)


def apart(source: Ints) -> Ints:
    """Those outside the operand must not light each other."""
    return np.where(source < 0, -1 - np.arange(len(source)), source)

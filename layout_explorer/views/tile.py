"""How a tile of any rank is laid flat, for every view that draws one."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Coordinates, LayoutError
from layout_explorer.core.formulas.formula import coordinate_names
from layout_explorer.core.layouts.fragment import element_number
from layout_explorer.core.wording import brief
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import Axis, Cell, Marks
from layout_explorer.scene.table import Derived, Table, Term, literal

_LONGEST_ROW = 16


@dataclass(frozen=True)
class Tile:
    """A long vector wraps. Above rank 2, slices over the last two dimensions sit side by side.

    `key` is the column that holds the element's number, and `titles` renames the axes.
    """

    shape: tuple[int, ...]
    key: str = "element"
    titles: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return coordinate_names(len(self.shape))

    @cached_property
    def _row_length(self) -> int:
        """For a tile drawn as wrapped element numbers; otherwise 0."""
        size = self.shape[0]
        is_padded_vector = len(self.shape) > 2 and size == math.prod(
            self.shape
        )  # as CuTe's (n,1,1)
        if len(self.shape) > 1 and not is_padded_vector:
            return 0
        return min(size, max(_LONGEST_ROW, 1 << (size.bit_length() // 2)))

    @cached_property
    def _sides(self) -> tuple[list[int], list[int]]:
        """The dimensions that run down, and those that run across."""
        *outer, down, across = range(len(self.shape))
        splits = [([*outer[:n], down], [*outer[n:], across]) for n in range(len(outer) + 1)]
        if len(outer) == 2:
            return splits[1]
        return min(splits, key=lambda sides: max(1.2 * self._span(sides[0]), self._span(sides[1])))

    def _span(self, dimensions: Iterable[int]) -> int:
        return math.prod(self.shape[axis] for axis in dimensions)

    def _term(self, axis: int, scale: int = 1) -> Term:
        # The first coordinate does not wrap, so an element past the tile is not drawn inside it.
        return Term(math.prod(self.shape[axis + 1 :]), self.shape[axis] if axis else 0, scale)

    @cached_property
    def columns(self) -> dict[str, Derived]:
        """The coordinates, and the position in the picture."""
        found = {name: Derived(self.key, (self._term(n),)) for n, name in enumerate(self.names)}
        if length := self._row_length:
            terms: list[tuple[Term, ...]] = [(Term(length),), (Term(1, length),)]
        else:
            terms = [
                tuple(self._term(axis, self._span(side[n + 1 :])) for n, axis in enumerate(side))
                for side in self._sides
            ]
        row, column = (Derived(self.key, side) for side in terms)
        return found | {"tile_row": row, "tile_column": column}

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        if length := self._row_length:
            rows = -(-math.prod(self.shape) // length)
            name, *_ = self.titles or self.names
            if rows == 1:
                return Axis("tile_row", 1, names=("",)), Axis("tile_column", length, name)
            return Axis("tile_row", rows, name, step=length), Axis(
                "tile_column", length, prefix="+"
            )
        down, across = (
            Axis(
                key,
                self._span(side),
                ", ".join((self.titles or self.names)[axis] for axis in side),
                radices=tuple(self.shape[axis] for axis in side) if len(side) > 1 else (),
            )
            for key, side in zip(("tile_row", "tile_column"), self._sides, strict=True)
        )
        return down, across

    def template(self, name: str) -> str:
        """Like `A[{i}, {j}]`."""
        return f"{literal(name)}[{', '.join(f'{{{axis}}}' for axis in self.names)}]"

    @property
    def short_template(self) -> str:
        """Like `({i},{j})`."""
        return f"({','.join(f'{{{axis}}}' for axis in self.names)})"

    def positions(self, elements: Ints) -> tuple[Ints, Ints]:
        table = Table({self.key: elements, **self.columns})
        return table["tile_row"], table["tile_column"]

    def numbers(self, cells: Sequence[Coordinates]) -> Ints:
        """The element numbers of those coordinates that lie in the tile."""
        points = np.array(cells, np.int64).reshape(-1, len(self.shape))
        inside = points[((points >= 0) & (points < self.shape)).all(axis=1)]
        return np.asarray(np.ravel_multi_index(tuple(inside.T), self.shape))

    def chosen(self, name: str, highlight: Sequence[Coordinates]) -> Ints:
        """The element numbers of a user's list of coordinates."""
        if not isinstance(highlight, list | tuple) or not all(
            isinstance(point, list | tuple) or len(self.shape) == 1 for point in highlight
        ):
            message = (
                f"highlight needs a list of coordinates, like [(9, 5)], not {brief(highlight)}."
            )
            raise LayoutError(message)
        return np.array([element_number(name, self.shape, [point]) for point in highlight], int)

    def cells(self, grid: int, elements: Ints) -> list[Cell]:
        rows, columns = self.positions(elements)
        return [Cell(grid, *place) for place in zip(rows.tolist(), columns.tolist(), strict=True)]

    def marks(self, marked: Mapping[Mark, np.ndarray[Any, Any]] | None = None) -> Marks | None:
        """Marks by position, from flags for each element or from element numbers."""
        size = math.prod(self.shape)
        (rows, columns) = self.axes
        result = np.zeros((rows.size, columns.size), np.uint8)
        result.flat[size:] = Mark.VOID
        for mark, chosen in (marked or {}).items():
            elements = np.flatnonzero(chosen) if chosen.dtype == bool else chosen[chosen < size]
            result[self.positions(elements)] |= np.uint8(mark)
        return result if result.any() else None

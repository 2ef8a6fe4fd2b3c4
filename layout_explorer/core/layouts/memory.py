"""A memory layout: where each element of a tile is stored."""

import ast
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape, whole_number
from layout_explorer.core.arrays import Flags, Ints, coordinates_of, read_only
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.formulas.digits import axis_line
from layout_explorer.core.formulas.formula import Formula, coordinate_names, read_formulas
from layout_explorer.core.formulas.recover import recover_formula
from layout_explorer.core.formulas.tabulate import Rule, Tabulated, tabulate
from layout_explorer.core.layouts.faults import witnesses
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief, cell, count


class MemoryLayout(Result):
    """An immutable map from element to offset, counted in elements.

    `forward_fn` is a function of the coordinates or a formula string. If it gives several
    indices, as TileLang's `Layout` may, they are flattened row-major.

    >>> MemoryLayout((2, 4), "i * 4 + (j ^ i)").offsets.tolist()
    [[0, 1, 2, 3], [5, 4, 7, 6]]
    """

    shape: tuple[int, ...]
    offsets: Ints
    name: str
    element_bytes: int | None
    _formula: Formula | None
    _remarks: tuple[Finding, ...]
    _row_length: int  # of the buffer, if it was given as an array of several dimensions; else 0

    def __init__(
        self,
        shape: Sequence[int] | int,
        forward_fn: Rule,
        *,
        name: str = "A",
        element_bytes: int | None = None,
    ) -> None:
        shape = checked_shape(shape)
        extents = dict(zip(coordinate_names(len(shape)), shape, strict=True))
        parts = tabulate(forward_fn, extents, "forward_fn", _outputs(forward_fn, list(extents)))
        if None in parts:
            raise LayoutError("forward_fn gave None for an index.", argument="forward_fn")
        indices = [part for part in parts if part]
        sizes = [int(index.values.max()) + 1 for index in indices]
        offsets, formula = flattened(indices, sizes)
        self._fill(
            offsets=offsets,
            name=name,
            element_bytes=element_bytes,
            _formula=formula,
            _row_length=sizes[-1] * (len(sizes) > 1),
        )

    @classmethod
    def from_offsets(
        cls, offsets: Any, *, name: str = "A", element_bytes: int | None = None
    ) -> "MemoryLayout":
        """The layout whose `.offsets` are this array of whole numbers."""
        table: Any = np.zeros(0)
        with suppress(ValueError):
            table = np.asarray(offsets)
        if table.dtype.kind not in "iu":
            raise LayoutError(f"offsets must be an array of whole numbers, not {brief(offsets)}.")
        checked_shape(table.shape)
        layout = cls.__new__(cls)
        layout._fill(offsets=table, name=name, element_bytes=element_bytes)
        return layout

    def _fill(self, offsets: Ints, name: str, element_bytes: int | None, **rest: Any) -> None:
        if max(int(offsets.max()), -int(offsets.min())) > limits.MAX_ID:
            raise LayoutError(f"Offsets are limited to {limits.MAX_ID:,}.")
        self.__dict__.update(
            {"_formula": None, "_remarks": (), "_row_length": 0} | rest,
            shape=offsets.shape,
            offsets=read_only(offsets.astype(np.int64, order="C")),
            name=str(name),
            element_bytes=element_bytes and whole_number(element_bytes, "element_bytes"),
        )

    def _replace(self, **changes: Any) -> "MemoryLayout":
        changed = MemoryLayout.__new__(MemoryLayout)
        changed._fill(
            **{name: getattr(self, name) for name in MemoryLayout.__annotations__} | changes
        )
        return changed

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A MemoryLayout is immutable, so {name} cannot be set.")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MemoryLayout):
            return NotImplemented
        return np.array_equal(self.offsets, other.offsets)

    def __hash__(self) -> int:
        return hash((self.shape, self.offsets.tobytes()))

    @property
    def size(self) -> int:
        """The number of elements."""
        return self.offsets.size

    @cached_property
    def span(self) -> int:
        """The elements' worth of memory that it reaches over, gaps included."""
        return int(self.offsets.max()) + 1 - min(int(self.offsets.min()), 0)

    @cached_property
    def formula(self) -> Formula | None:
        """The offset formula: as given, or else recovered from the table."""
        return self._formula or recover_formula(self.offsets, coordinate_names(len(self.shape)))

    @cached_property
    def _order(self) -> tuple[int, ...]:
        """The dimensions by the size of their first step, fastest first."""
        lines = [axis_line(self.offsets, axis) for axis in range(len(self.shape))]
        steps = [abs(int(line[:2][-1] - line[0])) or math.inf for line in lines]
        return tuple(sorted(range(len(steps)), key=steps.__getitem__))

    @cached_property
    def _overlapping(self) -> Flags:
        """By element number: whether another element has the same offset."""
        ordered = np.sort(self.offsets, axis=None)
        return np.isin(self.offsets.ravel(), ordered[1:][ordered[1:] == ordered[:-1]])

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return (*self._faults(), *self._remarks)

    def _faults(self) -> Iterator[Finding]:
        flat = self.offsets.ravel()
        shared = np.unique(flat[self._overlapping])
        if len(shared):
            cells = witnesses(np.flatnonzero(flat == shared[0]), self.shape)
            yield Finding(
                "collision",
                "error",
                f"{self.name}: offset {shared[0]} holds both {cell(self.name, cells[0])} and "
                f"{cell(self.name, cells[1])} "
                f"({count(len(shared), 'offset collides', 'offsets collide')}).",
                "A store to one overwrites the other. That suits only a read-only broadcast.",
                cells=cells,
            )
        if flat.min() < 0:
            point = coordinates_of(np.argmin(flat), self.shape)
            yield Finding(
                "negative_offset",
                "warning",
                f"{self.name}: {cell(self.name, point)} is at offset {flat.min()}.",
                f"The base pointer must be at least {-flat.min()} elements into the buffer.",
                cells=(point,),
            )
        if unused := self.span - (self.size - int(self._overlapping.sum()) + len(shared)):
            message = f"{self.name}: {unused:,} of the {self.span:,} positions it spans are unused."
            yield Finding("gaps", "note", message, "That is legal; padding does it on purpose.")


def flattened(indices: Sequence[Tabulated], sizes: Sequence[int]) -> Tabulated:
    """Several indices into an array of `sizes`, as one row-major index."""
    if len(indices) == 1:
        return indices[0]
    if math.prod(map(abs, sizes)) > limits.MAX_ID:
        raise LayoutError(f"Indices into {tuple(sizes)} pass {limits.MAX_ID:,}, the limit.")
    strides = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
    pairs = list(zip(indices, strides, strict=True))
    total = np.sum([index.values * stride for index, stride in pairs], axis=0)
    tree: ast.expr | None = None
    for index, stride in pairs:
        if index.formula is None:
            return Tabulated(total, None)
        if index.values.any():
            term = index.formula.tree
            term = term if stride == 1 else ast.BinOp(term, ast.Mult(), ast.Constant(stride))
            tree = term if tree is None else ast.BinOp(tree, ast.Add(), term)
    return Tabulated(total, Formula(tree or ast.Constant(0)))


def _outputs(rule: Rule, variables: Sequence[str]) -> int:
    with suppress(Exception):  # `tabulate` meets the same fault, and words it properly
        result = (
            read_formulas(rule, variables) if isinstance(rule, str) else rule(*[0] * len(variables))
        )
        if isinstance(result, list | tuple):
            return max(len(result), 1)
    return 1

"""A memory layout: where each element of a tile is stored."""

import ast
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape, whole_number
from layout_explorer.core.arrays import Ints, unravelled
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.formulas.formula import Formula, coordinate_names, read_formulas
from layout_explorer.core.formulas.tabulate import Rule, Tabulated, tabulate
from layout_explorer.core.layouts.base import LayoutBase
from layout_explorer.core.layouts.faults import memory_findings
from layout_explorer.core.layouts.fragment import element_number
from layout_explorer.core.layouts.spaces import TensorCells
from layout_explorer.core.layouts.tables import MemoryTable
from layout_explorer.core.wording import brief


class _NotHereError(LayoutError, AttributeError):
    """So that `hasattr` tells the kinds of memory apart."""


class MemoryLayout(LayoutBase[MemoryTable]):
    """An immutable map from element to offset, counted in elements.

    `forward_fn` is a function of the coordinates or a formula string. If it gives several
    indices, as TileLang's `Layout` may, they are flattened row-major.

    >>> MemoryLayout((2, 4), "i * 4 + (j ^ i)").offsets.tolist()
    [[0, 1, 2, 3], [5, 4, 7, 6]]
    """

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
        row_length = sizes[-1] if len(sizes) > 1 else 0
        super().__init__(MemoryTable(offsets, _bits(element_bytes), formula, row_length), name)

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
        return cls.of(MemoryTable(table, _bits(element_bytes)), name)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MemoryLayout):
            return NotImplemented
        same_offsets = np.array_equal(self.offsets, other.offsets)
        return same_offsets and np.array_equal(self.table.places, other.table.places)

    def __hash__(self) -> int:
        return hash((self.shape, self.offsets.tobytes()))

    @property
    def offsets(self) -> Ints:
        """A read-only array of the tile's shape."""
        return self.table.offsets

    @property
    def ctas(self) -> int:
        """The number of CTAs whose memories it is spread over. Offsets are within one."""
        return self.table.cluster.ctas if self.table.cluster else 1

    def holders(self, *coordinates: int) -> list[int]:
        """The sorted CTAs whose memory has an element."""
        element = element_number(self.name, self.shape, coordinates)
        if (cluster := self.table.cluster) is None:
            return [0]
        return sorted(int(cluster.homes.flat[element]) ^ mirror for mirror in cluster.mirrors)

    @property
    def lanes(self) -> Ints:
        """In tensor memory: each element's lane, or the lowest if it has copies."""
        return self._cells("lanes").lanes(self.offsets)

    @property
    def columns(self) -> Ints:
        """In tensor memory: each element's 32-bit column."""
        return self._cells("columns").columns(self.offsets)

    def _cells(self, wanted: str) -> TensorCells:
        if self.table.cells is None:
            raise _NotHereError(f"{self.name} is not in tensor memory, so it has no {wanted}.")
        return self.table.cells

    @property
    def points(self) -> Ints:
        """Of a CuTe coordinate tensor: each element's coordinates, along one more axis."""
        if not self.table.extents:
            raise _NotHereError(f"{self.name} gives offsets, and not points.")
        return np.stack(unravelled(self.offsets, self.table.extents, order="F"), axis=-1)

    @property
    def element_bytes(self) -> int | None:
        """None if it is not known, or less than a byte."""
        return (self.element_bits or 0) // 8 or None

    @property
    def element_bits(self) -> int | None:
        return self.table.element_bits

    @property
    def span(self) -> int:
        """The elements' worth of memory that it reaches over, gaps included."""
        return self.table.span

    @property
    def formula(self) -> Formula | None:
        """The offset formula: as given, or else recovered from the table."""
        return self.table.formula

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return (*memory_findings(self.table, self.name), *self.remarks)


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


def _bits(element_bytes: int | None) -> int | None:
    return 8 * whole_number(element_bytes, "element_bytes") if element_bytes else None


def _outputs(rule: Rule, variables: Sequence[str]) -> int:
    with suppress(Exception):  # `tabulate` meets the same fault, and words it properly
        result = (
            read_formulas(rule, variables) if isinstance(rule, str) else rule(*[0] * len(variables))
        )
        if isinstance(result, list | tuple):
            return max(len(result), 1)
    return 1

"""CuTe's coordinate tensors, such as `(0,0) o (128,64):(1@1,1@0)`.

A stride `n@k` adds n to coordinate k of a point. TMA is given such points in place of addresses,
and predicates compare them with a tensor's bounds.
"""

import math

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.finding import Finding
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import COORDINATES
from layout_explorer.core.layouts.tables import MemoryTable
from layout_explorer.notations.cute.algebra.terms import Term
from layout_explorer.notations.found import Build, Hints, UnderstoodError, unsupported

_REMARK = Finding(
    "coordinates",
    "note",
    "A stride such as 1@0 adds to one coordinate of a point, so this gives coordinates and not "
    "offsets. TMA takes them in place of addresses, the innermost first.",
)


def prepare(term: Term, hints: Hints) -> Build:
    if hints.shape and not hints.memory:
        message = "Strides such as 1@0 give coordinates, so this needs no shape. Leave it out."
        raise UnderstoodError(message, argument="shape")
    limits.check_placements(term.size * term.axes, "These coordinates")

    def build() -> MemoryLayout:
        points = term.coordinates()
        extents = tuple(int(axis.max()) + 1 for axis in points)
        if math.prod(extents) > limits.MAX_ID:
            raise unsupported(f"coordinates of over {limits.MAX_ID:,} points.")
        numbers = np.asarray(np.ravel_multi_index(points, extents, order="F"))
        table = MemoryTable(numbers, space=COORDINATES, extents=extents)
        return MemoryLayout.of(table, remarks=(_REMARK,))

    return build

"""CuTe's coordinate tensors, such as `(0,0) o (128,64):(1@1,1@0)`.

A stride `n@k` adds n to coordinate k of a point. TMA is given such points in place of addresses,
and predicates compare them with a tensor's bounds.
"""

import math
import re

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import COORDINATES
from layout_explorer.core.layouts.tables import MemoryTable
from layout_explorer.notations.cute.syntax import plain_layout
from layout_explorer.notations.found import Build, Hints, UnderstoodError, symbolic, unsupported

_TENSOR = re.compile(r"[tT]ensor ?<(.*)>")
_ORIGIN = re.compile(r"(?:ArithTuple ?)?\(([^()]*)\) ?o ?(.*)")
_STRIDE = re.compile(r"(_?-?[0-9]+)((?:@[0-9]+)*)")
_REMARK = Finding(
    "coordinates",
    "note",
    "A stride such as 1@0 adds to one coordinate of a point, so this gives coordinates and not "
    "offsets. TMA takes them in place of addresses, the innermost first.",
)


def has_basis(source: str) -> bool:
    return bool(re.search("[0-9]@[0-9]", source))


def prepare(source: str, hints: Hints) -> Build:
    if hints.shape and not hints.memory:
        message = "Strides such as 1@0 give coordinates, so this needs no shape. Leave it out."
        raise UnderstoodError(message, argument="shape")
    inside = tensor[1].strip() if (tensor := _TENSOR.fullmatch(source)) else source
    listed, layout = shifted.groups() if (shifted := _ORIGIN.fullmatch(inside)) else ("", inside)
    shape, _, strides = layout.partition(":")
    bases = [basis for number, basis in _STRIDE.findall(strides) if basis or number.strip("_0")]
    if not all(re.fullmatch("@[0-9]", basis) for basis in bases):
        raise unsupported("coordinates that are nested, or mixed with plain strides.")
    origin = [_coordinate(word) for word in listed.split(",") if listed]
    rank = 1 + max(int(basis[1:]) for basis in bases or ["@0"])
    if origin and len(origin) < rank:
        raise LayoutError(f"The origin has {len(origin)} coordinates, but a stride names {rank}.")
    origin = origin or [0] * rank
    parts = [plain_layout(f"{shape}:{_along(strides, axis)}") for axis in range(len(origin))]
    limits.check_placements(math.prod(parts[0].sizes) * len(parts), "These coordinates")

    def build() -> MemoryLayout:
        points = [start + part.values() for start, part in zip(origin, parts, strict=True)]
        extents = tuple(int(axis.max()) + 1 for axis in points)
        if min(axis.min() for axis in points) < 0 or math.prod(extents) > limits.MAX_ID:
            raise unsupported(f"coordinates below 0, or of over {limits.MAX_ID:,} points.")
        numbers = np.asarray(np.ravel_multi_index(points, extents, order="F"))
        table = MemoryTable(numbers, space=COORDINATES, extents=extents)
        return MemoryLayout.of(table, remarks=(_REMARK,))

    return build


def _coordinate(word: str) -> int:
    if not re.fullmatch(r" ?_?-?[0-9]{1,10} ?", word):
        raise symbolic(f"The coordinate `{word.strip()[:40]}`")
    return int(word.strip(" _"))


def _along(strides: str, axis: int) -> str:
    return _STRIDE.sub(lambda stride: stride[1] if stride[2] == f"@{axis}" else "0", strides)

"""A tile stored as rows, with padding and a swizzle, and how each notation spells it."""

import math
from typing import NamedTuple

from layout_explorer.core.formulas.digits import Digit
from layout_explorer.core.formulas.formula import coordinate_names
from layout_explorer.core.formulas.recover import recover_formula, sum_of_digits
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.notations.writing import in_every_notation, write

NO_SWIZZLE = Swizzle(0, 0, 0)


class Storage(NamedTuple):
    """Rows of a tile, each followed by `padding` elements, behind a swizzle on elements.

    `order` lists the dimensions, fastest first.
    """

    shape: tuple[int, ...]
    order: tuple[int, ...]
    padding: int = 0
    swizzle: Swizzle = NO_SWIZZLE

    @classmethod
    def row_major(
        cls, shape: tuple[int, ...], padding: int = 0, swizzle: Swizzle = NO_SWIZZLE
    ) -> "Storage":
        return cls(shape, tuple(reversed(range(len(shape)))), padding, swizzle)

    def layout(self, element_bytes: int) -> MemoryLayout:
        sizes = [self.shape[axis] + self.padding * (axis == self.order[0]) for axis in self.order]
        names = coordinate_names(len(self.shape))
        formula = sum_of_digits(
            [
                (names[axis], self.shape[axis], [Digit(1, self.shape[axis], math.prod(sizes[:n]))])
                for n, axis in enumerate(self.order)
            ]
        )
        bits, base, shift = self.swizzle
        if bits:
            source, target = 2 ** (base + max(shift, 0)), 2 ** (base - min(shift, 0))
            formula = f"({formula}) ^ (({formula}) // {source} % {2**bits} * {target})"
        layout = MemoryLayout(self.shape, formula, element_bytes=element_bytes)
        return layout._replace(_formula=recover_formula(layout.offsets, names) or layout._formula)

    def __str__(self) -> str:
        parts = [f"swizzle {self.swizzle}"] * bool(self.swizzle.bits)
        parts += [f"pad rows by {self.padding}"] * bool(self.padding)
        return ", ".join(parts) or "no swizzle or padding"


def spellings(layout: MemoryLayout, size: int, storage: Storage | None) -> dict[str, str]:
    """With its `storage`, CuTe's swizzle is given both on elements and on bytes."""
    texts = in_every_notation(layout, ("tilelang", "cute", "triton"))
    cute = {"CuTe": texts.pop("CuTe")}
    if storage and storage.swizzle.bits:
        plain = write(storage._replace(swizzle=NO_SWIZZLE).layout(size), "cute")
        pointer = f"smem_ptr[{8 * size}b](unset)"
        cute = {
            "CuTe, on elements": f"{storage.swizzle} o 0 o {plain}",
            "CuTe, on bytes": f"{storage.swizzle.on_bytes(8 * size)} o {pointer} o {plain}",
        }
    in_c = {"C": layout.formula.text.replace("//", "/")} if layout.formula else {}
    return cute | texts | in_c

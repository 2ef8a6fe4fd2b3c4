"""A tile stored as rows, with padding and a swizzle, and how each notation spells it."""

from dataclasses import dataclass, replace

from layout_explorer.core.formulas.digits import Digit
from layout_explorer.core.formulas.formula import coordinate_names
from layout_explorer.core.formulas.recover import Term, recover_formula, sum_of_terms
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.notations.writing import in_every_notation, write

NO_SWIZZLE = Swizzle(0, 0, 0)


@dataclass(frozen=True)
class Storage:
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

    def layout(self, element_bytes: float) -> MemoryLayout:
        formula = self._unswizzled()
        if self.swizzle.bits:
            formula = self.swizzle.applied_to(formula)
        table = MemoryLayout(self.shape, formula).table
        simplest = recover_formula(table.offsets, coordinate_names(len(self.shape)))
        bits = int(8 * element_bytes)
        return MemoryLayout.of(replace(table, given=simplest or table.given, element_bits=bits))

    def _unswizzled(self) -> str:
        names = coordinate_names(len(self.shape))
        terms = []
        stride = 1
        for axis in self.order:
            size = self.shape[axis]
            terms.append(Term(names[axis], size, Digit(1, size, stride)))
            stride *= size + self.padding if axis == self.order[0] else size
        return sum_of_terms(terms)

    def __str__(self) -> str:
        parts = []
        if self.swizzle.bits:
            parts.append(f"swizzle {self.swizzle}")
        if self.padding:
            parts.append(f"pad rows by {self.padding}")
        return ", ".join(parts) or "no swizzle or padding"


def spellings(layout: MemoryLayout, size: float, storage: Storage | None) -> dict[str, str]:
    """With its `storage`, CuTe's swizzle is given both on elements and on bytes."""
    texts = in_every_notation(layout, ("tilelang", "cute", "triton"))
    cute = {"CuTe": texts.pop("CuTe")}
    if storage and storage.swizzle.bits:
        plain = write(replace(storage, swizzle=NO_SWIZZLE).layout(size), "cute")
        bits = int(8 * size)
        pointer = f"smem_ptr[{bits}b](unset)"
        cute = {
            "CuTe, on elements": f"{storage.swizzle} o 0 o {plain}",
            "CuTe, on bytes": f"{storage.swizzle.on_bytes(bits)} o {pointer} o {plain}",
        }
    in_c = {"C": layout.formula.text.replace("//", "/")} if layout.formula else {}
    return cute | texts | in_c

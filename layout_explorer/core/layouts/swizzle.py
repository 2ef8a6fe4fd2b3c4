"""CuTe's XOR swizzle, in elements or in bytes."""

from typing import NamedTuple

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.digits import is_power_of_two

UNITS = ("element", "byte")
UNIT_UNKNOWN = "unit_unknown"  # the code of a remark that rules out a verdict on banks


class Swizzle(NamedTuple):
    """XOR the `bits` bits at `base + shift` into those at `base`; a negative shift goes upwards."""

    bits: int
    base: int
    shift: int

    def __str__(self) -> str:
        return f"Sw<{self.bits},{self.base},{self.shift}>"

    @property
    def source(self) -> int:
        """The lowest of the bits that are read."""
        return self.base + max(self.shift, 0)

    @property
    def target(self) -> int:
        """The lowest of the bits that are changed."""
        return self.base - min(self.shift, 0)

    def __call__(self, offsets: Ints) -> Ints:
        return offsets ^ ((offsets >> self.source) % (1 << self.bits) << self.target)

    def applied_to(self, formula: str) -> str:
        moved = f"({formula}) // {2**self.source} % {2**self.bits} * {2**self.target}"
        return f"({formula}) ^ ({moved})"

    def checked(self) -> "Swizzle":
        if min(self.bits, self.base) < 0 or self.bits + self.base + abs(self.shift) > 31:
            raise LayoutError(f"{self} needs B and M of 0 or more, and must stay within 31 bits.")
        if abs(self.shift) < self.bits:
            raise LayoutError(f"{self} overlaps its own bits: CuTe requires |S| >= B.")
        return self

    def on_elements(self, element_bits: int) -> "Swizzle":
        """The same permutation, given that this one acts on byte addresses."""
        base = self.base - _doublings(element_bits)
        if base < 0 and self.bits:
            raise LayoutError(
                f"{self} on bytes moves {1 << self.base}-byte pieces, which would split a "
                f"{element_bits}-bit element. Raise M, or read it in elements."
            )
        return self._replace(base=max(base, 0))

    def on_bytes(self, element_bits: int) -> "Swizzle":
        """The same permutation, given that this one acts on element offsets."""
        return self._replace(base=self.base + _doublings(element_bits))


def _doublings(element_bits: int) -> int:
    if not is_power_of_two(element_bits):
        raise LayoutError(
            f"A byte swizzle needs a power-of-two element size, not {element_bits} bits."
        )
    return element_bits.bit_length() - 4

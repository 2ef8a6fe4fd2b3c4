"""One instruction: the layouts of its operands, tiled or alone, and what it computes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_sizes, one_of, whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.result import Result
from layout_explorer.core.wording import count

REGISTER_BITS = 32
TYPE_BITS = {
    "b1": 1,
    **dict.fromkeys(("s4", "u4", "iu4"), 4),
    **dict.fromkeys(("s8", "u8", "i8", "iu8", "e4m3", "e5m2", "fp8", "bf8"), 8),
    **dict.fromkeys(("f16", "bf16", "b16"), 16),
    **dict.fromkeys(("f32", "tf32", "xf32", "s32", "i32"), 32),
    "f64": 64,
}
Numbers = np.ndarray[Any, np.dtype[np.float64]]


class Operand(NamedTuple):
    """`rule` is "thread, slot", or empty for an operand in shared memory."""

    type: str
    shape: tuple[int, int]
    rule: str
    copies: int = 1
    padded: bool = False  # each element has a whole register, however narrow it is


@dataclass(frozen=True, repr=False)
class Instruction(Result):
    """D = A x B + C, where D has C's layout. A load or store has only `c`, its registers.

    `evidence` says how the layouts are known.
    """

    name: str
    vendor: str
    archs: tuple[str, ...]
    warp_size: int
    evidence: str
    unit_threads: int  # that run it once: a warp, or a warp group
    operands: tuple[Operand | None, Operand | None, Operand]
    findings: tuple[Finding, ...] = ()
    warps: tuple[int, int] = (1, 1)
    repeats: tuple[int, int, int] = (1, 1, 1)

    @property
    def types(self) -> tuple[str, ...]:
        """The element types of A, B and C."""
        return tuple(operand.type for operand in self.operands if operand)

    @property
    def shape(self) -> tuple[int, ...]:
        """(M, N, K), tiling included; for a load or store, its rows and columns."""
        a, _, c = self.operands
        m, n = (side * w * r for side, w, r in zip(c.shape, self.warps, self.repeats, strict=False))
        return (m, n, a.shape[1] * self.repeats[2]) if a else (m, n)

    def _alone(self, index: int) -> Fragment | None:
        operand = self.operands[index]
        if operand is None or not operand.rule:
            return None
        return Fragment(
            operand.shape,
            operand.rule,
            replicate=operand.copies,
            threads=self.unit_threads,
            name="ABC"[index],
            warp_size=self.warp_size,
        ).with_element_bits(TYPE_BITS.get(operand.type))

    # Warps and repeats run along M first, as in CuTe's TiledMMA.

    @cached_property
    def a(self) -> Fragment | None:
        """M x K. The warps along N each hold a copy."""
        alone = self._alone(0)
        if alone is None:
            return None
        down, across = self.warps
        m, _, k = self.repeats
        over_warps = alone.repeat([down, 1], repeat_on_thread=True).replicate(across)
        return over_warps.repeat([m, k], lower_dim_first=False)

    @cached_property
    def b(self) -> Fragment | None:
        """K x N, or None if it is read from shared memory. The warps along M each hold a copy."""
        alone = self._alone(1)
        if alone is None:
            return None
        down, across = self.warps
        _, n, k = self.repeats
        over_warps = alone.replicate(down).repeat([1, across], repeat_on_thread=True)
        return over_warps.repeat([k, n])

    @cached_property
    def c(self) -> Fragment:
        """M x N."""
        alone = self._alone(2)
        assert alone is not None
        over_warps = alone.repeat(self.warps, repeat_on_thread=True, lower_dim_first=False)
        return over_warps.repeat(self.repeats[:2], lower_dim_first=False)

    def tiled(
        self, warps: Sequence[int] | str = (1, 1), repeats: Sequence[int] | str = (1, 1, 1)
    ) -> "Instruction":
        """The instruction on (M, N) `warps`, each running it (M, N, K) `repeats` times.

        For wgmma, `warps` counts warp groups.
        """
        grid = checked_sizes(warps, "warps")
        times = checked_sizes(repeats, "repeats")
        if len(grid) != 2:
            raise LayoutError(
                "warps needs two counts, along M and N, such as 2x2.", argument="warps"
            )
        if len(times) not in (2, 3):
            raise LayoutError(
                "repeats needs counts along M, N and K, such as 4x8x1.", argument="repeats"
            )
        whole_number(self.unit_threads * grid[0] * grid[1], "The block's thread count", most=1024)
        m, n, k = (*times, 1)[:3]
        tiled = replace(self, warps=(grid[0], grid[1]), repeats=(m, n, k))
        rows, columns, depth = (*tiled.shape, 1)[:3]
        largest = max(rows * columns, rows * depth * grid[1], depth * columns * grid[0])
        limits.check_placements(largest, "That tiling", "repeats")
        return tiled

    def register(self, operand: str, slot: int) -> str:
        """The register and bits of a slot of "a", "b" or "c", counted from the operand's first."""
        name = one_of(operand.lower(), tuple("abc"), "operand")
        described = self.operands["abc".index(name)]
        if described is None or not described.rule:
            raise LayoutError(f"Operand {operand.upper()} of {self.name} is not in registers.")
        bits = TYPE_BITS[described.type]
        letter = "v" if self.vendor == "AMD" else "r"
        stride = REGISTER_BITS if described.padded else bits
        last = getattr(self, name).num_values - 1
        number, low = divmod(whole_number(slot, "slot", 0, last) * stride, REGISTER_BITS)
        if bits > REGISTER_BITS:
            return f"{letter}[{number + 1}:{number}]"
        if bits < REGISTER_BITS:
            return f"{letter}{number}.[{low + bits - 1}:{low}]"
        return f"{letter}{number}"

    def simulate(self, a: Any, b: Any, c: Any = 0) -> Numbers:
        """D's values by thread and slot, from those of A, B and C. One row serves every thread.

        A B in shared memory is given as a K x N matrix. The arithmetic is float64.
        """
        if self.a is None:
            raise LayoutError(f"{self.name} moves data; it computes nothing to simulate.")
        left = _gathered(self.a, a)
        right = _gathered(self.b, b) if self.b else _numbers(b, "B", (self.shape[2], self.shape[1]))
        product = left @ right
        if ".xor" in self.name:  # counts the differing bits
            product = left.sum(axis=1, keepdims=True) + right.sum(axis=0) - 2 * product
        total = (product + _gathered(self.c, c)).ravel()
        return np.where(self.c.tv < 0, 0, total[self.c.tv])


def _numbers(values: Any, name: str, shape: tuple[int, ...]) -> Numbers:
    try:
        return np.broadcast_to(np.asarray(values, np.float64), shape)
    except (ValueError, TypeError):
        raise LayoutError(
            f"{name} needs {shape[0]} rows of {count(shape[1], 'number')}, or one row for all."
        ) from None


def _gathered(fragment: Fragment, values: Any) -> Numbers:
    held = fragment.tv >= 0
    registers = _numbers(values, fragment.name, fragment.tv.shape)[held]
    elements = fragment.tv[held]
    matrix = np.zeros(fragment.size)
    matrix[elements] = registers
    if not np.array_equal(matrix[elements], registers, equal_nan=True):
        raise LayoutError(f"Lanes that hold copies of one element of {fragment.name} must agree.")
    return matrix.reshape(fragment.shape)

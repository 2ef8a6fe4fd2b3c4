"""One instruction: the layouts of its operands, tiled or alone, and what it computes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_sizes, one_of, whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import CELL_BITS, LANE_STEP, TENSOR, Cluster, TensorCells
from layout_explorer.core.result import Result
from layout_explorer.core.wording import count, listing

REGISTER_BITS = 32
K_ORDER = "k_order"  # the code of the note that an instruction's order of K is a convention
TYPE_BITS = {
    "b1": 1,
    **dict.fromkeys(("s4", "u4", "iu4", "e2m1", "fp4", "nibble"), 4),
    **dict.fromkeys(("e3m2", "e2m3"), 6),
    **dict.fromkeys(("s8", "u8", "i8", "iu8", "e4m3", "e5m2", "fp8", "bf8", "ue8m0", "ue4m3"), 8),
    **dict.fromkeys(("f16", "bf16", "b16"), 16),
    **dict.fromkeys(("f32", "tf32", "xf32", "s32", "i32", "b32"), 32),
    "f64": 64,
}
Numbers = np.ndarray[Any, np.dtype[np.float64]]


class Operand(NamedTuple):
    """`rule` is "thread, slot", or empty for an operand that no thread holds."""

    type: str
    shape: tuple[int, int]
    rule: str
    copies: int = 1
    room: int = 0  # the bits that each element takes up, if more than its type's
    low: int = 0  # the first of those that it uses


@dataclass(frozen=True, repr=False)
class Instruction(Result):
    """D = A x B + C, where D has C's layout. A load or store has only `c`, its registers.

    `evidence` says how the layouts are known.
    """

    name: str
    """Its mnemonic."""
    vendor: str
    """"NVIDIA" or "AMD"."""
    archs: tuple[str, ...]
    """The architectures that have it."""
    warp_size: int
    """The lanes in a warp."""
    evidence: str
    """How its layouts are known."""
    unit_threads: int  # that run it once: a warp, or a warp group
    operands: tuple[Operand | None, Operand | None, Operand]
    findings: tuple[Finding, ...] = ()
    warps: tuple[int, int] = (1, 1)
    """The warps that it is tiled over, along M and N."""
    repeats: tuple[int, int, int] = (1, 1, 1)
    """How often each warp repeats it along M, N and K."""
    extras: tuple[tuple[str, Operand], ...] = ()  # metadata, or scales
    selectors: int = 1
    selector: int = 0  # which lanes of each four supply the metadata
    tensor_rule: str = ""  # "lane, column" of each element of C
    ctas: int = 0
    """The CTAs that share C, if no thread holds it."""
    is_specialised: bool = False  # a name that fits a plain instruction too means that one
    arch: str = field(default="", compare=False)
    """The architecture that it was looked up for, if that is not its first."""

    @property
    def types(self) -> tuple[str, ...]:
        """The element types of A, B and C."""
        return tuple(operand.type for operand in self.operands if operand)

    @property
    def shape(self) -> tuple[int, ...]:
        """(M, N, K), tiling included; for a load or store, its rows and columns."""
        _, b, c = self.operands
        m, n = (side * w * r for side, w, r in zip(c.shape, self.warps, self.repeats, strict=False))
        return (m, n, b.shape[0] * self.repeats[2]) if b else (m, n)

    @cached_property
    def _described(self) -> dict[str, Operand]:
        """Those that have a fragment, by name."""
        everything = (*zip("abc", self.operands, strict=True), *self.extras)
        return {name: operand for name, operand in everything if operand and operand.rule}

    def _alone(self, name: str) -> Fragment:
        operand = self._described[name]
        fragment = Fragment(
            operand.shape,
            operand.rule.format(selector=self.selector),
            replicate=operand.copies,
            threads=self.ctas or self.unit_threads,
            name=name.upper() if len(name) == 1 else name,
            warp_size=self.warp_size,
        )
        table = replace(
            fragment.table,
            element_bits=8 if operand.room == 8 else TYPE_BITS[operand.type],
            arch=(self.arch or self.archs[0]) if self.vendor == "AMD" else "",
            ctas=self.ctas or 1,
            by_cta=bool(self.ctas),
        )
        conventions = [each for each in self.findings if each.code == K_ORDER and name in "ab"]
        remarks = [replace(each, code=f"{K_ORDER}_of_{name}") for each in conventions]
        return fragment.with_table(table).with_remarks(*remarks)

    # Warps and repeats run along M first, as in CuTe's TiledMMA.

    def _tiled_as_a(self, name: str) -> Fragment | None:
        if name not in self._described:
            return None
        down, across = self.warps
        m, _, k = self.repeats
        over_warps = self._alone(name).repeat([down, 1], repeat_on_thread=True).replicate(across)
        return over_warps.repeat([m, k], lower_dim_first=False)

    def _tiled_as_b(self, name: str) -> Fragment | None:
        if name not in self._described:
            return None
        down, across = self.warps
        _, n, k = self.repeats
        over_warps = self._alone(name).replicate(down).repeat([1, across], repeat_on_thread=True)
        return over_warps.repeat([k, n])

    @cached_property
    def a(self) -> Fragment | None:
        """M x K, or the kept M x K/2 if it is sparse. The warps along N each hold a copy."""
        return self._tiled_as_a("a")

    @cached_property
    def b(self) -> Fragment | None:
        """K x N, or None if it is read from shared memory. The warps along M each hold a copy."""
        return self._tiled_as_b("b")

    @cached_property
    def c(self) -> Fragment:
        """M x N. For tcgen05.mma it gives each element's CTA, and `tensor_memory` the rest."""
        over_warps = self._alone("c").repeat(self.warps, True, lower_dim_first=False)
        return over_warps.repeat(self.repeats[:2], lower_dim_first=False)

    @cached_property
    def metadata(self) -> Fragment | None:
        """Of a sparse A: a nibble for each row and each chunk of K."""
        return self._tiled_as_a("metadata")

    @cached_property
    def scale_a(self) -> Fragment | None:
        """Of a block-scaled product: a scale for each row of A and each block of K."""
        return self._tiled_as_a("scale_a")

    @cached_property
    def scale_b(self) -> Fragment | None:
        """A scale for each block of K and each column of B."""
        return self._tiled_as_b("scale_b")

    @cached_property
    def tensor_memory(self) -> MemoryLayout | None:
        """Of a tcgen05 instruction: the lane and column of each element of `c`."""
        if not self.tensor_rule:
            return None
        lane, column = self.tensor_rule.split(", ")
        plain = MemoryLayout(self.c.shape, f"({lane}) * {LANE_STEP} + {column}").table
        homes = self.c.placements.thread.reshape(self.c.shape).astype(np.int64)
        cluster = Cluster(self.ctas, homes) if self.ctas > 1 else None
        table = replace(plain, element_bits=CELL_BITS, space=TENSOR, cells=TensorCells())
        return MemoryLayout.of(replace(table, cluster=cluster), "D")

    def with_selector(self, selector: int) -> "Instruction":
        """A sparse instruction with other lanes supplying its metadata."""
        return replace(self, selector=whole_number(selector, "selector", 0, self.selectors - 1))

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
        if self.tensor_rule and max(*grid, *times) > 1:
            message = "A tcgen05 instruction is not tiled over warps here. Choose a larger one."
            raise LayoutError(message, argument="warps" if max(grid) > 1 else "repeats")
        tiled = replace(self, warps=(grid[0], grid[1]), repeats=(m, n, k))
        rows, columns, depth = (*tiled.shape, 1)[:3]
        largest = max(rows * columns, rows * depth * grid[1], depth * columns * grid[0])
        limits.check_placements(largest, "That tiling", "repeats")
        return tiled

    def register(self, operand: str, slot: int) -> str:
        """The register and bits of a slot of an operand such as "a", counted from its first."""
        name = one_of(operand.lower(), (*"abc", *dict(self.extras)), "operand")
        described = self._described.get(name)
        if described is None or self.ctas:
            raise LayoutError(f"Operand {operand.upper()} of {self.name} is not in registers.")
        bits = TYPE_BITS[described.type]
        letter = "v" if self.vendor == "AMD" else "r"
        stride = described.room or bits
        last = getattr(self, name).num_values - 1
        number, low = divmod(whole_number(slot, "slot", 0, last) * stride, REGISTER_BITS)
        low += described.low
        if bits > REGISTER_BITS:
            return f"{letter}[{number + 1}:{number}]"
        if bits < REGISTER_BITS:
            return f"{letter}{number}.[{low + bits - 1}:{low}]"
        return f"{letter}{number}"

    def simulate(self, a: Any, b: Any, c: Any = 0, metadata: Any = None) -> Numbers:
        """D's values by thread and slot, from those of A, B and C. One row serves every thread.

        A B in shared memory is given as a K x N matrix. The arithmetic is float64, and
        any scales are 1. A sparse instruction also takes the nibbles of its `metadata`.
        """
        if self.a is None:
            does = "has no operand in registers" if self.ctas else "moves data; it computes nothing"
            raise LayoutError(f"{self.name} {does} to simulate.")
        left = _gathered(self.a, a)
        if (metadata is None) != (self.metadata is None):
            raise LayoutError("A sparse instruction needs metadata, and no other takes any.")
        if self.metadata:
            left = _expanded(left, _gathered(self.metadata, metadata))
        right = _gathered(self.b, b) if self.b else _numbers(b, "B", (self.shape[2], self.shape[1]))
        product = left @ right
        if ".xor" in self.name:  # counts the differing bits
            product = left.sum(axis=1, keepdims=True) + right.sum(axis=0) - 2 * product
        total = (product + _gathered(self.c, c)).ravel()
        return np.where(self.c.tv < 0, 0, total[self.c.tv])


def _expanded(kept: Numbers, nibbles: Numbers) -> Numbers:
    """A with its zeros. A nibble names two quarters of its chunk, which hold the kept values."""
    rows, chunks = nibbles.shape
    values = kept.reshape(rows, chunks, -1)
    allowed = (4, 14) if values.shape[2] == 1 else (4, 8, 9, 12, 13, 14)
    if not np.isin(nibbles, allowed).all():
        raise LayoutError(f"Each nibble of metadata must be {listing(allowed, last='or')}.")
    quarters = np.stack([nibbles % 4, nibbles // 4], axis=2).astype(int)
    if values.shape[2] == 1:  # a tf32 takes two quarters
        places = quarters[..., :1] // 2
    else:
        run = values.shape[2] // 2
        places = np.add.outer(quarters * run, np.arange(run)).reshape(values.shape)
    whole = np.zeros((rows, chunks, 2 * values.shape[2]))
    np.put_along_axis(whole, places, values, axis=2)
    return whole.reshape(rows, -1)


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

"""What a memory layout may have beyond its offsets: several CTAs, or tensor memory's cells."""

from dataclasses import dataclass
from typing import NamedTuple

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding, LayoutError

GLOBAL = "global"
SHARED = "shared"
TENSOR = "tensor"
COORDINATES = "coordinates"  # no memory at all: each offset stands for a point of another tensor
MAX_CTAS = 256
TENSOR_LANES = 128
TENSOR_COLUMNS = 512
CELL_BITS = 32
LANE_STEP = 2**16  # in a tensor-memory address


@dataclass(frozen=True, eq=False)
class Cluster:
    """`homes` has each element's lowest CTA. XOR with each of `mirrors` gives all that have it."""

    ctas: int
    homes: Ints
    mirrors: tuple[int, ...] = (0,)


@dataclass(frozen=True)
class TensorCells:
    """Tensor memory is lanes by columns of 32-bit cells, with `per_cell` elements in each.

    An offset is the hardware's address times `per_cell`, as in CuTe. An element is also stored
    each of `lane_copies` lanes further on.
    """

    per_cell: int = 1
    lane_copies: tuple[int, ...] = (0,)

    @classmethod
    def holding(cls, bits: int, lane_copies: tuple[int, ...] = (0,)) -> "TensorCells":
        if bits not in (4, 8, 16, 32):
            raise LayoutError(f"Tensor memory holds elements of 4 to 32 bits, not {bits}.")
        return cls(CELL_BITS // bits, lane_copies)

    @property
    def lane_stride(self) -> int:
        return LANE_STEP * self.per_cell

    def lanes(self, offsets: Ints) -> Ints:
        return offsets // self.lane_stride

    def columns(self, offsets: Ints) -> Ints:
        return offsets % self.lane_stride // self.per_cell


class CopyInstruction(NamedTuple):
    """What a CuTe copy's atom issues, for `values` of a thread's values at a time.

    `kind` is "vector", "cp.async", "ldmatrix" or "stmatrix", the last two perhaps with ".trans".
    An "automatic" one takes as many, up to `values`, as the layouts allow.
    """

    kind: str
    values: int


NOT_VECTORISED = (
    "Copy_Traits: {} failed to vectorize into registers. Layout is incompatible with this CopyOp."
)
RUN_TIME_UNIT = Finding(
    "run_time_stride",
    "note",
    "The stride of 1 is known only at run time, so CuTe cannot count on values being adjacent.",
    "Write it as _1{} or Int<1>{}.",
)
UNKNOWN_ATOM = Finding(
    "unknown_atom",
    "warning",
    "The text does not say which instruction this copy's atom issues.",
    "Paste its definition, as in Copy_Atom<UniversalCopy<uint128_t>, half_t>, or name the op.",
)

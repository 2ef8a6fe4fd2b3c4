"""Triton's distributed encodings, as bases: each bit of the register, lane and warp number has a
coordinate vector, and an element's coordinate is the XOR of those of the set bits.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.digits import xor_span
from layout_explorer.core.wording import times
from layout_explorer.notations.found import unsupported
from layout_explorer.notations.triton.clusters import BLOCK, cta_steps, divided
from layout_explorer.notations.triton.syntax import Encoding

REGISTER, LANE, WARP = LEVELS = ("register", "lane", "warp")  # within a CTA
Shape = Sequence[int]


class Bases:
    """Built by doubling a running extent along each dimension. A zero basis means copies."""

    def __init__(self, shape: Shape) -> None:
        self.shape = list(shape)
        self.extent = [1] * len(shape)
        self.of: dict[str, list[list[int]]] = {level: [] for level in (*LEVELS, BLOCK)}

    def add(self, level: str, count: int, axis: int | None) -> None:
        """`count` more registers, lanes or warps along `axis`, or copies if that is None."""
        for _ in range(count.bit_length() - 1):
            self.of[level].append([0] * len(self.shape))
            if axis is not None:
                self.of[level][-1][axis] = self.extent[axis]
                self.extent[axis] *= 2

    def add_given(self, level: str, bases: Iterable[list[int]], unit: Shape) -> None:
        for basis in bases:
            self.of[level].append([x * step for x, step in zip(basis, unit, strict=True)])
            reach = [1 << x.bit_length() for x in self.of[level][-1]]
            self.extent = list(map(max, self.extent, reach))

    def fill(self, *axes: int) -> None:
        for axis in axes:
            self.add(REGISTER, max(1, self.shape[axis] // self.extent[axis]), axis)

    def clipped(self) -> "Bases":
        """What reaches past the tensor wraps round to copies."""
        for level, bases in self.of.items():
            self.of[level] = [[x % n for x, n in zip(b, self.shape, strict=True)] for b in bases]
        return self

    def without_spare_registers(self) -> "Bases":
        self.of[REGISTER] = [basis for basis in self.clipped().of[REGISTER] if any(basis)]
        return self

    def table(self) -> Ints:
        thread, slot = (
            xor_span([int(np.ravel_multi_index(basis, self.shape)) for basis in bases])
            for bases in (self.of[LANE] + self.of[WARP] + self.of[BLOCK], self.of[REGISTER])
        )
        return thread[:, None] ^ slot


def bases_of(encoding: Encoding, shape: Shape) -> Bases:
    """A cluster's layout is the one-CTA layout of a CTA's share, and then the CTAs."""
    if encoding.kind not in KINDS:
        raise unsupported(f"{encoding.kind} is not a register encoding that we know.")
    share, blocks = divided(_steps_of_ctas(encoding, shape), shape)
    bases = KINDS[encoding.kind](encoding, share).clipped()
    bases.shape = list(shape)
    bases.of[BLOCK] += blocks
    return bases


def _steps_of_ctas(encoding: Encoding, shape: Shape) -> list[list[int]]:
    """An operand is not split along K: the CTAs that would split it hold copies."""
    if encoding.kind != "dot_op":
        return cta_steps(encoding, len(shape))
    _, rows, columns = _matrix_axes(encoding, shape)
    k = columns if encoding.number("opIdx", (0, 1)) == 0 else rows
    steps = cta_steps(encoding.parent(), len(shape))
    return [[0 if axis == k else x for axis, x in enumerate(step)] for step in steps]


def _blocked(encoding: Encoding, shape: Shape, whole_axis: int | None = None) -> Bases:
    bases = Bases(shape)
    for level, name in zip(LEVELS, ("sizePerThread", "threadsPerWarp", "warpsPerCTA"), strict=True):
        counts = encoding.powers(name, len(shape))
        if level == REGISTER and whole_axis is not None:
            counts[whole_axis] = shape[whole_axis]
        for axis in encoding.order(len(shape)):
            bases.add(level, counts[axis], axis)
    bases.fill(*encoding.order(len(shape)))
    return bases.without_spare_registers() if whole_axis is None else bases


def _slice(encoding: Encoding, shape: Shape) -> Bases:
    axis = encoding.number("dim", range(len(shape) + 1))
    parent = bases_of(encoding.parent(), [*shape[:axis], 1, *shape[axis:]])
    bases = Bases(shape)
    bases.of = {level: [b[:axis] + b[axis + 1 :] for b in own] for level, own in parent.of.items()}
    return bases.without_spare_registers()


def _linear(encoding: Encoding, shape: Shape) -> Bases:
    bases = Bases(shape)
    rank = len(shape)
    for level in (*LEVELS, BLOCK):
        bases.add_given(level, encoding.bases(level, rank), [1] * rank)
    registers = bases.of[REGISTER]
    first_used = [axis for basis in registers for axis in range(rank) if basis[axis]]
    # A register that the tensor is too small for goes, but one written as a copy stays.
    bases.of[REGISTER] = [
        b for b in registers if not any(b) or any(x % n for x, n in zip(b, shape, strict=True))
    ]
    bases.fill(*first_used, *reversed(range(rank)))
    return bases


def _matrix_axes(encoding: Encoding, shape: Shape) -> tuple[list[int], int, int]:
    """The batch axis if there is one, then the row and column axes."""
    if len(shape) not in (2, 3):
        raise LayoutError(f"{encoding.kind} needs a tensor of rank 2 or 3, not {times(shape)}.")
    *batch, rows, columns = range(len(shape))
    return batch, rows, columns


def _nvidia_warp_order(mma: Encoding, shape: Shape) -> list[int]:
    batch, m, n = _matrix_axes(mma, shape)
    return [n, m, *batch] if mma.number("versionMajor", (2, 3)) == 2 else [*batch, m, n]


def _nvidia_instruction(mma: Encoding, shape: Shape) -> tuple[int, int]:
    """The rows and columns of one warp's instruction. An f64 product has 8 rows, not 16."""
    if mma.number("versionMajor", (2, 3)) == 2:
        rows, columns = mma.powers("instrShape", range(2, 4), [16, 8])[-2:]
    else:
        rows, columns, _ = mma.powers("instrShape", 3)
    if min(rows, columns) < 8:
        raise LayoutError(f"nvidia_mma has no instruction {rows}x{columns}.")
    return rows, columns


def _nvidia_mma(encoding: Encoding, shape: Shape) -> Bases:
    batch, m, n = _matrix_axes(encoding, shape)
    rows, columns = _nvidia_instruction(encoding, shape)
    bases = Bases(shape)
    bases.add(REGISTER, 2, n)
    bases.add(LANE, 4, n)
    bases.add(LANE, 8, m)
    bases.add(REGISTER, rows // 8, m)
    bases.add(REGISTER, columns // 8, n)
    warps = encoding.powers("warpsPerCTA", len(shape))
    for axis in _nvidia_warp_order(encoding, shape):
        bases.add(WARP, warps[axis], axis)
    bases.fill(n, m, *batch)
    return bases


def _mfma(encoding: Encoding, shape: Shape) -> Bases:
    (batch, m, n) = _matrix_axes(encoding, shape)
    bases = Bases(shape)
    sides = dict(zip((m, n), encoding.powers("instrShape", range(2, 4)), strict=False))
    down, across = (n, m) if encoding.flag("isTransposed") else (m, n)
    if sides[across] > 64:
        raise LayoutError(f"amd_mfma has no instruction {sides[m]}x{sides[n]}.")
    bases.add(REGISTER, 1 if encoding.number("elementBitWidth", (32, 64), 32) == 64 else 4, down)
    bases.add(LANE, sides[across], across)
    bases.add(LANE, 64 // sides[across], down)
    bases.add(REGISTER, sides[down] // bases.extent[down], down)
    return _tiled_by_counts(bases, encoding, (n, m, *batch))


def _tiled_by_counts(bases: Bases, encoding: Encoding, axes: Iterable[int]) -> Bases:
    """One instruction, repeated along each axis in turn: in a warp, over warps, and to the edge."""
    rank = len(bases.shape)
    tiles = encoding.powers("tilesPerWarp", rank, [1] * rank)
    warps = encoding.powers("warpsPerCTA", rank)
    for axis in axes:
        bases.add(REGISTER, tiles[axis], axis)
        bases.add(WARP, warps[axis], axis)
        bases.fill(axis)
    return bases


def _wmma_tiles(wmma: Encoding, shape: Shape) -> dict[str, list[list[int]]]:
    """How registers and warps step over whole instructions."""
    rank = len(shape)
    if "ctaLayout" in wmma.fields:
        return {level: wmma.part("ctaLayout").bases(level, rank) for level in (REGISTER, WARP)}
    tiles = wmma.powers("tilesPerWarp", rank, [1] * rank)
    warps = wmma.powers("warpsPerCTA", rank)
    older = Bases(shape)
    for axis in reversed(range(rank)):
        older.add(REGISTER, tiles[axis], axis)
        older.add(WARP, warps[axis], axis)
    return {level: older.of[level] for level in (REGISTER, WARP)}


def _wmma_instruction(wmma: Encoding) -> tuple[int, int, int]:
    """The version, the longer side of the product, and K."""
    version = wmma.number("version", (1, 2, 3), 1)
    side, other, depth = wmma.powers("instrShape", 3, [16, 16, 16])
    if other != 16 or side not in ((16, 32) if version == 3 else (16,)):
        raise LayoutError(f"amd_wmma version {version} has no instruction {side}x{other}.")
    return version, side, depth


def _wmma(encoding: Encoding, shape: Shape) -> Bases:
    batch, m, n = _matrix_axes(encoding, shape)
    version, side, _ = _wmma_instruction(encoding)
    down, across = (n, m) if encoding.flag("isTranspose") else (m, n)
    bases = Bases(shape)
    bases.add(LANE, 16, across)
    if version == 1:
        bases.add(LANE, 2, down)
        bases.add(REGISTER, 8, down)
    else:
        bases.add(REGISTER, 8, down)
        bases.add(LANE, 2, down)
    bases.add(REGISTER, side // 16, down)
    if "ctaLayout" not in encoding.fields:
        return _tiled_by_counts(bases, encoding, (n, m, *batch))
    unit = list(bases.extent)
    for level, steps in _wmma_tiles(encoding, shape).items():
        bases.add_given(level, steps, unit)
    bases.fill(n, m, *batch)
    return bases


def _dot_operand(encoding: Encoding, shape: Shape) -> Bases:
    (batch, rows, columns) = _matrix_axes(encoding, shape)
    parent = encoding.parent()
    is_a = encoding.number("opIdx", (0, 1)) == 0
    k, outer = (columns, rows) if is_a else (rows, columns)
    if parent.kind == "blocked":
        return _blocked(parent, shape, whole_axis=k)
    bases = Bases(shape)
    bases.add(REGISTER, encoding.power("kWidth"), k)

    def add_warps(order: Iterable[int]) -> None:
        for axis in order:
            bases.add(
                WARP, parent.powers("warpsPerCTA", len(shape))[axis], None if axis == k else axis
            )

    if parent.kind == "nvidia_mma":
        instruction_rows, _ = _nvidia_instruction(parent, shape)
        bases.add(LANE, 4, k)
        bases.add(LANE, 8, outer)
        if is_a:
            bases.add(REGISTER, instruction_rows // 8, outer)
        if instruction_rows > 8:
            bases.add(REGISTER, 2, k)
        add_warps(_nvidia_warp_order(parent, shape))
    elif parent.kind == "amd_mfma":
        side = min(64, parent.powers("instrShape", range(2, 4))[0 if is_a else 1])
        bases.add(LANE, side, outer)
        bases.add(LANE, 64 // side, k)
        if side == 64:  # no lanes are left for K, so each holds 16 vectors of it
            bases.add(REGISTER, 16, k)
        bases.fill(k)
        bases.add(
            REGISTER, parent.powers("tilesPerWarp", len(shape), [1] * len(shape))[outer], outer
        )
        add_warps((columns, rows, *batch))
    elif parent.kind == "amd_wmma":
        version, side, depth = _wmma_instruction(parent)
        bases.add(LANE, 16, outer)
        bases.add(LANE, 2, None if version == 1 else k)
        bases.add(REGISTER, depth // bases.extent[k], k)
        if "ctaLayout" not in parent.fields:
            # Up to 3.6, K comes before a warp's further tiles: all of it, or half in version 1.
            covered = shape[k] // 2 if version == 1 else shape[k]
            bases.add(REGISTER, max(covered // bases.extent[k], 1), k)
        if is_a != parent.flag("isTranspose"):
            bases.add(REGISTER, side // 16, outer)
        unit = [0 if axis == k else extent for axis, extent in enumerate(bases.extent)]
        for level, steps in _wmma_tiles(parent, shape).items():
            kept = [step for step in steps if level == WARP or np.dot(step, unit)]
            bases.add_given(level, kept, unit)
    else:
        raise unsupported(f"a dot_op whose parent is {parent.kind}.")
    bases.fill(k, outer, *batch)
    return bases


KINDS: dict[str, Callable[[Encoding, Shape], Bases]] = {
    "blocked": _blocked,
    "slice": _slice,
    "linear": _linear,
    "generic_linear": _linear,
    "nvidia_mma": _nvidia_mma,
    "amd_mfma": _mfma,
    "amd_wmma": _wmma,
    "dot_op": _dot_operand,
}

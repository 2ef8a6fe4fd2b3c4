"""NVIDIA's dense mma.sync and wgmma, ldmatrix and stmatrix.

All but Volta's share one pattern: four neighbouring lanes hold a row, a register's worth each, and
eight such quads hold eight rows. Further rows and columns take further registers.
"""

import itertools
from collections.abc import Iterator

from layout_explorer.catalog.entry import REGISTER_BITS, TYPE_BITS, Instruction, Operand
from layout_explorer.core.finding import Finding
from layout_explorer.core.target import NVIDIA

ARCHS = ("sm70", "sm75", "sm80", "sm86", "sm89", "sm90", "sm100", "sm120")
ON_HARDWARE = "checked on hardware (an H100)"
LANES = NVIDIA.warp_size
FP8 = ("e4m3", "e5m2")
INT8 = ("s8", "u8")
INT4 = ("s4", "u4")

# Input types (in every pairing), accumulator types, and the first arch of each (M, K).
_MMA: tuple[tuple[tuple[str, ...], tuple[str, ...], dict[tuple[int, int], str]], ...] = (
    (("f16",), ("f32", "f16"), {(16, 16): "sm80", (16, 8): "sm75"}),
    (("bf16",), ("f32",), {(16, 16): "sm80", (16, 8): "sm80"}),
    (("tf32",), ("f32",), {(16, 8): "sm80", (16, 4): "sm80"}),
    (("f64",), ("f64",), {(8, 4): "sm80", (16, 4): "sm90", (16, 8): "sm90", (16, 16): "sm90"}),
    (FP8, ("f32", "f16"), {(16, 32): "sm89", (16, 16): "sm89"}),
    (INT8, ("s32",), {(8, 16): "sm75", (16, 16): "sm80", (16, 32): "sm80"}),
    (INT4, ("s32",), {(8, 32): "sm75", (16, 32): "sm80", (16, 64): "sm80"}),
    (("b1",), ("s32",), {(8, 128): "sm75", (16, 128): "sm80", (16, 256): "sm80"}),
)
_WGMMA_ROW_BITS = 256


def entries() -> Iterator[Instruction]:
    yield from _mma()
    yield from _volta()
    yield from _wgmma()
    yield from _matrix_moves()


def archs_from(since: str) -> tuple[str, ...]:
    return ARCHS[ARCHS.index(since) :]


def _entry(
    name: str,
    since: str,
    operands: tuple[Operand | None, Operand | None, Operand],
    threads: int = LANES,
    note: str = "",
) -> Instruction:
    notes = (Finding("remark", "note", note),) if note else ()
    archs = ("sm90",) if name.startswith("wgmma") else archs_from(since)
    return Instruction(name, "NVIDIA", archs, LANES, ON_HARDWARE, threads, operands, notes)


def a_of(kind: str, m: int, k: int) -> Operand:
    p = max(REGISTER_BITS // TYPE_BITS[kind], 1)
    halves = min(m // 8, 2)
    thread = f"i // 16 * 32 + i % 8 * 4 + j // {p} % 4"
    return Operand(
        kind, (m, k), f"{thread}, (j // {4 * p} * {halves} + i // 8 % 2) * {p} + j % {p}"
    )


def b_of(kind: str, k: int) -> Operand:
    p = max(REGISTER_BITS // TYPE_BITS[kind], 1)
    return Operand(kind, (k, 8), f"j * 4 + i // {p} % 4, i // {4 * p} * {p} + i % {p}")


def c_of(kind: str, m: int, n: int) -> Operand:
    rule = "i // 16 * 32 + i % 8 * 4 + j // 2 % 4, j // 8 * 4 + i // 8 % 2 * 2 + j % 2"
    return Operand(kind, (m, n), rule)


def _mma() -> Iterator[Instruction]:
    for inputs, accumulators, shapes in _MMA:
        endings = (".xor.popc", ".and.popc") if inputs == ("b1",) else ("",)
        for (m, k), c, a, b, ending in itertools.product(
            shapes, accumulators, inputs, inputs, endings
        ):
            name = f"mma.sync.aligned.m{m}n8k{k}.row.col.{c}.{a}.{b}.{c}{ending}"
            since = "sm80" if ".and" in ending else shapes[m, k]
            yield _entry(name, since, (a_of(a, m, k), b_of(b, k), c_of(c, m, 8)))


def _volta() -> Iterator[Instruction]:
    by_row = "i // 4 * 16 + i % 4, j"
    a = {"row": by_row, "col": "i // 4 * 16 + j, i % 4"}
    b = {"col": "j // 4 * 16 + j % 4, i", "row": "j // 4 * 16 + i, j % 4"}
    c = {
        "f16": by_row,
        "f32": "i // 4 * 16 + j // 2 % 2 * 2 + i % 2, j // 4 * 4 + i // 2 % 2 * 2 + j % 2",
    }
    note = "A warp runs four at once. This is the first; the others add 4, 8 or 12 to each lane."
    for kind, left, right in itertools.product(c, a, b):
        operands = (
            Operand("f16", (8, 4), a[left]),
            Operand("f16", (4, 8), b[right]),
            Operand(kind, (8, 8), c[kind]),
        )
        name = f"mma.sync.aligned.m8n8k4.{left}.{right}.{kind}.f16.f16.{kind}"
        yield _entry(name, "sm70", operands, note=note)


def _wgmma() -> Iterator[Instruction]:
    note = (
        "B is read from shared memory. A may be too; this is its layout when it is in registers. "
        "wgmma needs the target sm_90a, and no later card has it."
    )
    for inputs, accumulators, _ in _MMA:
        if inputs in (("f64",), INT4):
            continue
        k = _WGMMA_ROW_BITS // TYPE_BITS[inputs[0]]
        ending = ".and.popc" if inputs == ("b1",) else ""
        widths = [8, 16, 24, *range(32, 257, 16)] if accumulators == ("s32",) else range(8, 257, 8)
        for c, a, b, n in itertools.product(accumulators, inputs, inputs, widths):
            name = f"wgmma.mma_async.sync.aligned.m64n{n}k{k}.{c}.{a}.{b}{ending}"
            operands = a_of(a, 64, k), Operand(b, (k, n), ""), c_of(c, 64, n)
            yield _entry(name, "sm90", operands, LANES * NVIDIA.warps_per_group, note)


def _matrix_moves() -> Iterator[Instruction]:
    rules = {
        "": "i % 8 * 4 + j // 2, i // 8 * 2 + j % 2",
        ".trans": "j * 4 + i % 8 // 2, i // 8 * 2 + i % 2",
    }
    note = "Row i is 16 bytes of shared memory, at the address that lane i gives."
    for (stem, since), matrices, form in itertools.product(
        (("ld", "sm75"), ("st", "sm90")), (1, 2, 4), rules
    ):
        name = f"{stem}matrix.sync.aligned.m8n8.x{matrices}{form}.shared.b16"
        yield _entry(
            name, since, (None, None, Operand("b16", (8 * matrices, 8), rules[form])), note=note
        )

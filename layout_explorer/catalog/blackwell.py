"""Blackwell: sm100's tcgen05, which works in tensor memory, and sm120's block-scaled mma."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from layout_explorer.catalog import nvidia
from layout_explorer.catalog.entry import Instruction, Operand
from layout_explorer.core.finding import Finding

_BY_CUTE = "checked against CuTe's headers, and not run on a card"
# By shape: its lanes, its columns for .x1, its largest .x, and the rule of cell (i, j).
_MOVES = {
    "32x32b": (32, 1, 128, "i, {j}"),
    "16x64b": (16, 2, 128, "i % 8 * 4 + {j} % 2 * 2 + i // 8, {j} // 2"),
    "16x128b": (16, 4, 64, "i % 8 * 4 + {j} % 4, {j} // 4 * 2 + i // 8"),
    "16x256b": (16, 8, 32, "i % 8 * 4 + {j} // 2 % 4, {j} // 8 * 4 + i // 8 * 2 + {j} % 2"),
    "16x32bx2": (16, 2, 128, "{j} // {x} * 16 + i, {j} % {x}"),
}
# By M, the CTAs and .ws: PTX's letter for the layout, and the lane and column of D[i, j].
_ACCUMULATORS = {
    (128, 1, False): ("D", "i, j"),
    (64, 1, False): ("F", "i // 16 * 32 + i % 16, j"),
    (256, 2, False): ("A", "i % 128, j"),
    (128, 2, False): ("B", "i % 64 + j // {half} * 64, j % {half}"),
    (128, 1, True): ("D", "i, j"),
    (64, 1, True): ("E", "i + j // {half} * 64, j % {half}"),
    (32, 1, True): ("G", "i + j // {quarter} * 32, j % {quarter}"),
}
# By kind: an input type that stands for the others, the accumulator's, and K.
_KINDS = {
    "f16": ("f16", "f32", 16),
    "tf32": ("tf32", "f32", 8),
    "f8f6f4": ("e4m3", "f32", 32),
    "i8": ("s8", "s32", 32),
    "mxf8f6f4.block_scale": ("e4m3", "f32", 32),
    "mxf4.block_scale": ("e2m1", "f32", 64),
    "mxf4nvf4.block_scale": ("e2m1", "f32", 64),
}
_IN_A_BYTE = ("e4m3", "e5m2", "e3m2", "e2m3", "e2m1")
# Kind, K, input types (in every pairing), scales in a row, and their type.
_SCALED = (
    ("mxf8f6f4", 32, _IN_A_BYTE, 1, "ue8m0"),
    ("mxf4", 64, ("e2m1",), 2, "ue8m0"),
    ("mxf4nvf4", 64, ("e2m1",), 2, "ue8m0"),
    ("mxf4nvf4", 64, ("e2m1",), 4, "ue4m3"),
    ("mxf4nvf4", 64, ("e2m1",), 4, "ue8m0"),
)


def entries() -> Iterator[Instruction]:
    yield from _moves()
    yield from _products()
    yield from _block_scaled()


def _entry(
    name: str,
    arch: str,
    evidence: str,
    operands: tuple[Operand | None, Operand | None, Operand],
    *notes: str,
) -> Instruction:
    if name.startswith("tcgen05"):
        targets = (
            "sm_100a or sm_110a" if "kind::i8" in name else "a target such as sm_100a or sm_100f"
        )
        notes = (*notes, f"It needs {targets}.")
    findings = tuple(Finding("remark", "note", note) for note in notes if note)
    lanes = nvidia.LANES
    return Instruction(
        name, "NVIDIA", (arch,), lanes, evidence, lanes, operands, findings, is_specialised=True
    )


def _moves() -> Iterator[Instruction]:
    packings = {"ld": ".pack::16b", "st": ".unpack::16b"}
    for stem, shape, packed in itertools.product(packings, _MOVES, (False, True)):
        lanes, columns, most, rule = _MOVES[shape]
        for x in (1 << bit for bit in range(most.bit_length())):
            if packed:
                thread, slot = rule.format(j="(j // 2)", x=x).split(", ")
                held = Operand("b16", (lanes, 2 * columns * x), f"{thread}, ({slot}) * 2 + j % 2")
            else:
                held = Operand("b32", (lanes, columns * x), rule.format(j="j", x=x))
            entry = _entry(
                f"tcgen05.{stem}.sync.aligned.{shape}.x{x}{packings[stem] * packed}.b32",
                "sm100",
                _BY_CUTE,
                (None, None, held),
                "Lanes and columns count from the address that the warp gives. Warp w may reach "
                "only lanes 32 * (w % 4) to 32 * (w % 4) + 31.",
                "A register has the low halves of two neighbouring cells." * packed,
                f"The second half starts {held.shape[1] // 2} columns on, as in CuTe. That "
                "distance is an operand." * shape.endswith("x2"),
            )
            yield replace(entry, tensor_rule="i, j")


def _widths(kind: str, ctas: int, weight_stationary: bool) -> list[int]:
    if weight_stationary:
        return [64, 128, 256]
    if kind == "i8":
        return [8, 16, 24, *range(32, 257, 16)] if ctas == 1 else [*range(32, 257, 32)]
    return [*range(8 * ctas, 257, 8 * ctas)]


def _products() -> Iterator[Instruction]:
    for kind, (m, ctas, stationary) in itertools.product(_KINDS, _ACCUMULATORS):
        if "block_scale" in kind and (stationary or m == 64):
            continue
        inputs, c, k = _KINDS[kind]
        letter, rule = _ACCUMULATORS[m, ctas, stationary]
        rows = m // ctas
        for n in _widths(kind, ctas, stationary):
            by_cta = Operand(c, (m, n), f"i // {rows}, j * {rows} + i % {rows}")
            entry = _entry(
                f"tcgen05.mma{'.ws' * stationary}.cta_group::{ctas}.kind::{kind}.m{m}n{n}k{k}",
                "sm100",
                _BY_CUTE,
                (Operand(inputs, (m, k), ""), Operand(inputs, (k, n), ""), by_cta),
                f"D is in tensor memory, in PTX's layout {letter}; a 16-bit D takes the low half "
                "of each cell. No thread holds A or B. The shape is not part of the mnemonic: "
                "the instruction descriptor gives it.",
                "Each CTA supplies half of A's rows and half of B's columns." * (ctas == 2),
                "It may start 16 lanes further on, in the lanes left free." * (letter == "F"),
            )
            yield replace(entry, ctas=ctas, tensor_rule=rule.format(half=n // 2, quarter=n // 4))


def _block_scaled() -> Iterator[Instruction]:
    for kind, k, inputs, scales, scale in _SCALED:
        bits = 8 if kind == "mxf8f6f4" else 4
        for a, b in itertools.product(inputs, inputs):
            entry = _entry(
                f"mma.sync.aligned.m16n8k{k}.row.col.kind::{kind}.block_scale"
                f".scale_vec::{scales}X.f32.{a}.{b}.f32.{scale}",
                "sm120",
                _BY_CUTE,
                (
                    _holding(nvidia.a_of(f"s{bits}", 16, k), a, bits),
                    _holding(nvidia.b_of(f"s{bits}", k), b, bits),
                    nvidia.c_of("f32", 16, 8),
                ),
                f"It needs sm_120a or sm_121a. One scale serves {k // scales} elements along K. "
                "The scales are drawn with their thread and byte selectors at 0.",
            )
            extras = (
                ("scale_a", Operand(scale, (16, scales), "i % 8 * 4 + i // 8, j")),
                ("scale_b", Operand(scale, (scales, 8), "j * 4, i")),
            )
            yield replace(entry, extras=extras)


def _holding(operand: Operand, kind: str, bits: int) -> Operand:
    """In a byte of its own, e2m1 has bits 2 to 5."""
    return operand._replace(type=kind, room=bits, low=2 if (kind, bits) == ("e2m1", 8) else 0)

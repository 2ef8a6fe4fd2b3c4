"""What CDNA 4 adds to MFMA, and gfx1250's WMMA. AMD's calculator knows neither."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from layout_explorer.catalog.amd import FP8_PAIRS, K_IS_A_CONVENTION, cyclic
from layout_explorer.catalog.entry import Instruction, Operand
from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.finding import Finding

_BY_TRITON = "checked against what Triton 3.9 compiles, and not run on a card"
_READ_FROM_TRITON = "read from Triton 3.9's encoding for it, and not run on a card"
_SCALED_RUNS = {"fp8": 16, "fp4": 32}  # neighbours along K that one lane has
_SCALED_K = 32  # elements that share a scale
_FORMAT = Finding(
    "remark",
    "note",
    "The name ends in the formats of A and B, which the mnemonic takes as modifiers. Their 6-bit "
    "formats are not known to us.",
)


def entries() -> Iterator[Instruction]:
    for side in (16, 32):
        for c, inputs, run in (("f32", "f16", 8), ("f32", "bf16", 8), ("i32", "i8", 16)):
            shape = (side, side, run * warp_size_of("cdna4") // side)
            yield _plain("v_mfma", "cdna4", c, inputs, shape, run)
        yield from _scaled("v_mfma", "cdna4", (side, side, 2048 // side), "f8f6f4")
    yield _plain("v_wmma", "gfx1250", "f32", "f32", (16, 16, 4), 2)
    for inputs in ("f16", "bf16"):
        yield _plain("v_wmma", "gfx1250", "f32", inputs, (16, 16, 32), 8)
    for c, inputs in (*(("f32", pair) for pair in FP8_PAIRS), ("i32", "iu8")):
        yield _plain("v_wmma", "gfx1250", c, inputs, (16, 16, 64), 8)
    yield from _scaled("v_wmma", "gfx1250", (16, 16, 128), "f8f6f4")
    yield from _scaled("v_wmma", "gfx1250", (32, 16, 128), "f4")


def _entry(
    name: str, arch: str, shape: tuple[int, int, int], types: list[str], runs: list[int]
) -> Instruction:
    """`types` are those of A, B and C, and `runs` those of A and B."""
    m, n, k = shape
    lanes = warp_size_of(arch)
    groups = lanes // n
    a = cyclic(runs[0], groups).operand(types[0], (n, k), "j")
    b = cyclic(runs[1], groups).operand(types[1], (k, n), "i")
    c = cyclic(4 if arch == "cdna4" else 8, groups).operand(types[2], (m, n), "i")
    if m > n:  # the lower rows of A take further slots
        thread, slot = a.rule.replace("+ i,", f"+ i % {n},").split(", ")
        a = Operand(a.type, (m, k), f"{thread}, i // {n} * {k // groups} + {slot}")
    return Instruction(
        name, "AMD", (arch,), lanes, _BY_TRITON, lanes, (a, b, c), is_specialised=True
    )


def _plain(
    stem: str, arch: str, c: str, inputs: str, shape: tuple[int, int, int], run: int
) -> Instruction:
    name = "{}_{}_{}x{}x{}_{}".format(stem, c, *shape, inputs)
    types = inputs.split("_")
    entry = _entry(name, arch, shape, [types[0], types[-1], c], [run, run])
    return replace(entry, findings=(K_IS_A_CONVENTION,))


def _scaled(
    stem: str, arch: str, shape: tuple[int, int, int], ending: str
) -> Iterator[Instruction]:
    m, n, k = shape
    formats = ["fp4"] if ending == "f4" else list(_SCALED_RUNS)
    rules = {"cdna4": (f"j * {m} + i, 0", f"i * {n} + j, 0"), "gfx1250": ("i, j", "j, i")}[arch]
    extras = (
        ("scale_a", Operand("ue8m0", (m, k // _SCALED_K), rules[0])),
        ("scale_b", Operand("ue8m0", (k // _SCALED_K, n), rules[1])),
    )
    for a, b in itertools.product(formats, formats):
        name = f"{stem}_scale_f32_{m}x{n}x{k}_{ending}"
        entry = _entry(name, arch, shape, [a, b, "f32"], [_SCALED_RUNS[a], _SCALED_RUNS[b]])
        if len(formats) > 1:
            entry = replace(entry, name=f"{name}.{a}.{b}", findings=(_FORMAT,))
        else:  # which its compiler never chooses
            entry = replace(entry, evidence=_READ_FROM_TRITON)
        yield replace(entry, extras=extras)

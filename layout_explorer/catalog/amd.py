"""AMD's dense single-block MFMA (from CDNA 1 to 3) and WMMA (RDNA 3 and 4).

Consecutive lanes always hold consecutive rows of A, and columns of B and C. The families differ in
how the other index is dealt to the remaining lanes and to the slots.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from layout_explorer.catalog.entry import K_ORDER, REGISTER_BITS, TYPE_BITS, Instruction, Operand
from layout_explorer.core.finding import Finding
from layout_explorer.core.target import AMD, WARP_SIZES

ARCHS = ("cdna1", "cdna2", "cdna3", "cdna4", "rdna3", "rdna4", "gfx1250")
BY_VENDOR_TOOL = "checked against the vendor's tool (AMD's Matrix Instruction Calculator 1.3.2)"
FP8_PAIRS = [f"{a}_{b}" for a in ("fp8", "bf8") for b in ("fp8", "bf8")]
K_IS_A_CONVENTION = Finding(
    K_ORDER,
    "note",
    "The order of K is a convention here, on which AMD's tools and compilers differ. Any order "
    "gives the same product, if A and B have the same.",
)
_OLDER = ("cdna1", "cdna2")
_NEWER = ("cdna3", "cdna4")

# Archs, accumulator, the name's ending, and K of the 16x16 form. The 32x32 form has half that K.
_MFMA = (
    *(
        (_OLDER, c, end, k)
        for c, end, k in (
            ("f32", "f32", 4),
            ("f32", "f16", 16),
            ("i32", "i8", 16),
            ("f32", "bf16", 8),
        )
    ),
    (("cdna2",), "f32", "bf16_1k", 16),
    (("cdna2",), "f64", "f64", 4),
    (_NEWER, "f32", "_f32", 4),
    (("cdna3",), "f32", "_xf32", 8),
    *((_NEWER, "f32", f"_{end}", 16) for end in ("f16", "bf16")),
    *((_NEWER, "f32", f"_{pair}", 32) for pair in FP8_PAIRS),
    (_NEWER, "i32", "_i8", 32),
    (_NEWER, "f64", "_f64", 4),
)
_WMMA = (
    ("f32", "f16"),
    ("f32", "bf16"),
    ("f16", "f16"),
    ("bf16", "bf16"),
    ("i32", "iu8"),
    ("i32", "iu4"),
)


class Deal(NamedTuple):
    """Formulas of the dealt index, written as {x}: which run of lanes, and which slot."""

    lanes: str
    slot: str
    copies: int = 1

    def operand(self, kind: str, shape: tuple[int, int], dealt: str, room: int = 0) -> Operand:
        other, side = ("j", shape[1]) if dealt == "i" else ("i", shape[0])
        rule = f"({self.lanes}) * {side} + {other}, {self.slot}".format(x=dealt)
        return Operand(kind, shape, rule, self.copies, room)


def cyclic(run: int, groups: int) -> Deal:
    """Runs of `run` go to each of `groups` runs of lanes in turn."""
    return Deal(f"{{x}} // {run} % {groups}", f"{{x}} // {run * groups} * {run} + {{x}} % {run}")


def _halved(run: int) -> Deal:
    """RDNA 4 with 64 lanes: the upper 32 take the second half of what 32 lanes would hold."""
    return Deal(f"{{x}} // {run} % 2 * 2 + {{x}} // {2 * run}", f"{{x}} % {run}")


def _entry(
    name: str,
    archs: tuple[str, ...],
    lanes: int,
    types: list[str],
    side: int,
    k: int,
    deals: tuple[Deal, Deal],
) -> Instruction:
    (c, *inputs) = types
    (along_k, along_m) = deals
    operands = (
        along_k.operand(inputs[0], (side, k), "j"),
        along_k.operand(inputs[-1], (k, side), "i"),
        along_m.operand(c, (side, side), "i", room=REGISTER_BITS if archs == ("rdna3",) else 0),
    )
    findings = (K_IS_A_CONVENTION,) if archs == ("rdna4",) else ()
    return Instruction(name, "AMD", archs, lanes, BY_VENDOR_TOOL, lanes, operands, findings)


def entries() -> Iterator[Instruction]:
    for (archs, c, ending, depth), side in itertools.product(_MFMA, (16, 32)):
        if side == 16 or c != "f64":
            k = depth * 16 // side
            groups = AMD.warp_size // side
            types = [c, *(part for part in ending.split("_") if part in TYPE_BITS)]
            deals = cyclic(k // groups, groups), cyclic(1 if c == "f64" else 4, groups)
            yield _entry(
                f"v_mfma_{c}_{side}x{side}x{k}{ending}", archs, AMD.warp_size, types, side, k, deals
            )
    older = [(c, inputs, 16) for c, inputs in _WMMA]
    newer = [*older, ("i32", "iu4", 32), *(("f32", pair, 16) for pair in FP8_PAIRS)]
    for arch, forms in (("rdna3", older), ("rdna4", newer)):
        for (c, inputs, k), lanes in itertools.product(forms, WARP_SIZES):
            types = [c, *inputs.split("_")]
            deals = _wmma_deals(arch, TYPE_BITS[types[1]], k, lanes // 16)
            yield _entry(f"v_wmma_{c}_16x16x{k}_{inputs}", (arch,), lanes, types, 16, k, deals)


def _wmma_deals(arch: str, bits: int, k: int, groups: int) -> tuple[Deal, Deal]:
    if arch == "rdna3":  # every 16 lanes hold all of A and B
        return Deal("rep", "{x}", copies=groups), cyclic(1, groups)
    rows = cyclic(8, 2) if groups == 2 else _halved(4)
    if bits == 16:
        return cyclic(4, groups), rows
    one_register = (
        k // 2 * bits <= REGISTER_BITS
    )  # too little to halve, so the upper lanes are idle
    return cyclic(k // 2, 2) if groups == 2 or one_register else _halved(k // 4), rows

"""NVIDIA's 2:4 sparse mma.sp.

K is cut into chunks, and A keeps half of each. The kept half is laid out as a dense A of half the
K. A nibble of metadata says which half: its low two bits name a quarter of the chunk, and its high
two another. So [0, 7, 0, 3] is kept as [7, 3], with the nibble 0b1101.
"""

import itertools
from collections.abc import Iterator

from layout_explorer.catalog import nvidia
from layout_explorer.catalog.entry import TYPE_BITS, Instruction, Operand
from layout_explorer.core.finding import Finding

_ROWS = 16
# Input types (in every pairing), accumulator types, each K, and the first arch.
_FORMS = (
    (("f16",), ("f32", "f16"), (16, 32), "sm80"),
    (("bf16",), ("f32",), (16, 32), "sm80"),
    (("tf32",), ("f32",), (8, 16), "sm80"),
    (nvidia.FP8, ("f32",), (64,), "sm89"),
    (nvidia.INT8, ("s32",), (32, 64), "sm80"),
    (nvidia.INT4, ("s32",), (64, 128), "sm80"),
)
_CHUNK = {32: 2, 16: 4, 8: 4, 4: 8}  # elements, by their bits
# By whether elements are of 16 bits or more, and the chunks in a row: the rule, and its selectors.
_METADATA = {
    (True, 4): ("i % 8 * 4 + {selector}, i // 8 * 4 + j", 4),
    (True, 8): ("i % 8 * 4 + {selector} * 2 + j // 4, i // 8 * 4 + j % 4", 2),
    (False, 8): ("i % 8 * 4 + {selector} * 2 + i // 8, j", 2),
    (False, 16): ("i % 8 * 4 + j // 8 * 2 + i // 8, j % 8", 1),
}


def entries() -> Iterator[Instruction]:
    for stem, (inputs, accumulators, depths, since) in itertools.product(
        ("mma.sp", "mma.sp::ordered_metadata"), _FORMS
    ):
        for k, c, a, b in itertools.product(depths, accumulators, inputs, inputs):
            chunk = _CHUNK[TYPE_BITS[a]]
            rule, selectors = _METADATA[TYPE_BITS[a] >= 16, k // chunk]
            message = (
                f"A holds the kept half of each {chunk} elements along K. A nibble of metadata "
                "says which half that is."
            )
            yield Instruction(
                f"{stem}.sync.aligned.m{_ROWS}n8k{k}.row.col.{c}.{a}.{b}.{c}",
                "NVIDIA",
                nvidia.archs_from(since),
                nvidia.LANES,
                nvidia.ON_HARDWARE,
                nvidia.LANES,
                (nvidia.a_of(a, _ROWS, k // 2), nvidia.b_of(b, k), nvidia.c_of(c, _ROWS, 8)),
                (Finding("remark", "note", message),),
                extras=(("metadata", Operand("nibble", (_ROWS, k // chunk), rule)),),
                selectors=selectors,
                is_specialised=True,
            )

"""Common ways for a block to move a tile, for those who have no fragment of their own to hand."""

import math

from layout_explorer.analysis.access.ops import WIDEST, elements_in
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.distribute import distribute
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.target import NVIDIA, REGISTER_BYTES
from layout_explorer.core.wording import times

_OPERAND_ROWS = 16
PATTERNS = {
    "rows": "rows, 16-byte vectors",
    "scalar-rows": "rows, one element a lane",
    "columns": "columns, one element a lane",
    "ldmatrix": "matrix.x4",
    "ldmatrix-trans": "matrix.x4.trans",
    "operand": "16 rows at a time, as MFMA and WMMA",
}


def pattern(
    name: str,
    shape: tuple[int, ...],
    element_bytes: float,
    loads: bool,
    lanes: int = NVIDIA.warp_size,
) -> tuple[Fragment, str]:
    """One warp's fragment for a tile, and the instruction that moves it."""
    stem = "ld" if loads else "st"
    if name == "rows":
        return distribute(shape, lanes, vector=elements_in(WIDEST, element_bytes)), stem
    if name == "operand":
        return _operand(shape, elements_in(WIDEST, element_bytes), lanes), stem
    if name in ("scalar-rows", "columns"):
        order = "column" if name == "columns" else "row"
        width = math.ceil(element_bytes)  # nothing moves less than a byte
        vector = elements_in(width, element_bytes)
        fragment = distribute(shape, lanes, vector=vector, order=order)
        return fragment, f"{stem}.b{8 * width}"
    packed = max(elements_in(REGISTER_BYTES, element_bytes), 1)
    row = 4 * packed
    if len(shape) != 2 or shape[0] % 16 or shape[1] % (2 * row):
        raise LayoutError(
            f"{stem}matrix.x4 moves blocks of 16x{2 * row}, which do not fill a "
            f"{times(shape)} tile."
        )
    if name == "ldmatrix":  # mma's A operand
        block = Fragment(
            (16, 2 * row),
            f"i % 8 * 4 + j % {row} // {packed}, (j // {row} * 2 + i // 8) * "
            f"{packed} + j % {packed}",
        )
    else:  # two of its B operands, K x N
        block = Fragment((16, 16), "j % 8 * 4 + i % 8 // 2, j // 8 * 4 + i // 8 * 2 + i % 2")
    repeats = [max(side // part, 1) for side, part in zip(shape, block.shape, strict=True)]
    return block.repeat(repeats), stem + PATTERNS[name]


def _operand(shape: tuple[int, ...], vector: int, lanes: int) -> Fragment:
    """Sixteen lanes go down the rows, and each further sixteen take the next 16 bytes."""
    block = (_OPERAND_ROWS, vector * lanes // _OPERAND_ROWS)
    if len(shape) != 2 or shape[0] % block[0] or shape[1] % block[1]:
        raise LayoutError(
            f"An operand is read in blocks of {times(block)}, which do not fill a "
            f"{times(shape)} tile."
        )
    first = Fragment(block, f"j // {vector} * {_OPERAND_ROWS} + i, j % {vector}")
    return first.repeat([shape[0] // block[0], shape[1] // block[1]])

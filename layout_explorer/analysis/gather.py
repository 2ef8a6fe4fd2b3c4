"""PTO's block gather, `tgatherb`: each byte offset selects one 32-byte block of the source.

This follows the published A5 implementation. It was not run on that hardware.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape, checked_sizes
from layout_explorer.core.arrays import Flags, Ints, read_only
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.faults import witnesses
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief, cell, count, span, times
from layout_explorer.notations.tables.offsets import read_matrix

BLOCK_BYTES = 32
BLOCKS_PER_REGISTER = 8
ELEMENT_TYPES = ("int8", "int16", "int32")
EVIDENCE = "This follows the published implementation, and was not run on that hardware."


@dataclass(frozen=True, eq=False, repr=False)
class Gather(Result):
    """A finding's `cells` are positions in `offsets`."""

    src: np.ndarray[Any, Any]
    """The source's values."""
    offsets: Ints
    """The byte offset in the source of each block to gather."""
    dst_shape: tuple[int, ...]
    """The destination's rows and columns."""
    valid_shape: tuple[int, ...]
    """The part of the destination that is written."""

    @property
    def block_elements(self) -> int:
        """Elements in a block."""
        return BLOCK_BYTES // self.src.itemsize

    @property
    def offsets_needed(self) -> tuple[int, int]:
        return self.valid_shape[0], -(-self.valid_shape[1] // self.block_elements)

    @cached_property
    def active_offsets(self) -> Ints:
        return self.offsets[: self.offsets_needed[0], : self.offsets_needed[1]]

    def readable(self, offsets: Ints) -> Flags:
        return np.asarray(
            (offsets >= 0)
            & (offsets % BLOCK_BYTES == 0)
            & (offsets + BLOCK_BYTES <= self.src.nbytes)
        )

    @cached_property
    def origin(self) -> Ints:
        """For each element of the destination, the number of its source element, or -1."""
        starts = self.active_offsets[..., None] // self.src.itemsize + np.arange(
            self.block_elements
        )
        found = np.where(self.readable(self.active_offsets)[..., None], starts, -1).reshape(
            len(starts), -1
        )
        found = found[:, : self.valid_shape[1]]
        origin = np.full(self.dst_shape, -1)
        origin[: found.shape[0], : found.shape[1]] = found
        return origin

    @cached_property
    def values(self) -> "np.ma.MaskedArray[Any, Any]":
        """The destination, masked where it is left unwritten or is undefined."""
        return np.ma.MaskedArray(self.src.ravel()[self.origin], mask=self.origin < 0)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return (*_shape_findings(self), *_offset_findings(self), *_tail_findings(self))


def gather_blocks(
    src: Any, offsets: Any, dst_shape: Sequence[int], valid_shape: Sequence[int] | None = None
) -> Gather:
    """Gather 32-byte blocks of `src`, an array of a 1-, 2- or 4-byte type.

    `offsets` counts bytes from the start of `src`: an array or text, with a row for each row of
    the destination and a column for each block. Only `valid_shape` of the destination is written.

    >>> gather_blocks(np.arange(16, dtype=np.int32), [[32, 0]], (1, 16), (1, 10)).values.tolist()
    [[8, 9, 10, 11, 12, 13, 14, 15, 0, 1, None, None, None, None, None, None]]
    """
    if getattr(getattr(src, "dtype", None), "itemsize", None) not in (1, 2, 4):
        kind = getattr(src, "dtype", type(src).__name__)
        raise LayoutError(
            f"src must be an array of a 1-, 2- or 4-byte type, not {kind}. Try astype(np.int32)."
        )
    checked_shape(src.shape)
    allocated = _rows_and_columns(dst_shape, "dst_shape")
    valid = allocated if valid_shape is None else _rows_and_columns(valid_shape, "valid_shape")
    if valid[0] > allocated[0] or valid[1] > allocated[1]:
        message = (
            f"The valid shape {times(valid)} does not fit the destination, {times(allocated)}."
        )
        raise LayoutError(message, argument="valid_shape")
    source = read_only(np.asarray(src).copy())
    table = _offset_table(offsets)
    if table.ndim == 1:  # one flat list is shared out among the rows, if it divides
        table = table.reshape(valid[0] if table.size % valid[0] == 0 else 1, -1)
    return Gather(source, read_only(table), allocated, valid)


def numbered_source(shape: str, element_type: str) -> np.ndarray[Any, Any]:
    """A source that holds its own element numbers, as far as its type can count."""
    sizes = checked_shape(shape)
    return np.arange(math.prod(sizes)).astype(element_type).reshape(sizes)


def _rows_and_columns(shape: Any, argument: str) -> tuple[int, ...]:
    if len(sizes := checked_sizes(shape, argument)) != 2:
        raise LayoutError(f"{argument} needs rows and columns, such as 2x64.", argument=argument)
    limits.check_placements(sizes[0] * sizes[1], f"A destination of {times(sizes)}", argument)
    return sizes


def _offset_table(offsets: Any) -> Ints:
    if isinstance(offsets, Sequence) and not isinstance(offsets, str):
        limits.check_placements(len(offsets), "The offset table", "offsets")
    try:
        table = np.asarray(
            read_matrix(offsets, BLOCK_BYTES) if isinstance(offsets, str) else offsets
        )
    except LayoutError as error:
        raise LayoutError(str(error), argument="offsets") from None
    except ValueError:
        raise LayoutError("The rows of offsets differ in length.", argument="offsets") from None
    if table.dtype.kind not in "iu" or table.ndim not in (1, 2) or not table.size:
        message = f"offsets must be rows of whole numbers, but it is {brief(offsets)}."
        raise LayoutError(message, argument="offsets")
    limits.check_placements(table.size, "The offset table", "offsets")
    if max(int(table.max()), -int(table.min())) >= 2**32:
        raise LayoutError("An offset does not fit in 32 bits.", argument="offsets")
    return table.astype(np.int64)


def _shape_findings(gather: Gather) -> Iterator[Finding]:
    (rows, columns) = gather.offsets.shape
    needed = gather.offsets_needed
    block = gather.block_elements
    # The offset tile's own rows are padded to whole blocks, which is eight offsets.
    roomiest = -(-gather.dst_shape[1] // (block * BLOCKS_PER_REGISTER)) * BLOCKS_PER_REGISTER
    if not (needed[0] <= rows <= gather.dst_shape[0] and needed[1] <= columns <= roomiest):
        per_element = columns in (gather.dst_shape[1], gather.valid_shape[1])
        yield Finding(
            "offset_shape",
            "error",
            f"offsets is {rows}x{columns}, but {times(gather.valid_shape)} valid elements need "
            f"{times(needed)}: one offset for each block of {block} elements.",
            "This has one for each element, as some manuals say, but every "
            "implementation reads blocks."
            if per_element
            else "Give a row for each destination row, and a column for each block.",
        )
    if gather.dst_shape[1] % block:
        message = (
            f"A destination row has {gather.dst_shape[1] * gather.src.itemsize} bytes, not a "
            f"multiple of {BLOCK_BYTES}."
        )
        yield Finding(
            "row_bytes", "warning", message, "Allocate whole blocks, and set the valid shape."
        )


def _offset_findings(gather: Gather) -> Iterator[Finding]:
    offsets = gather.active_offsets
    size = gather.src.nbytes
    last = size // BLOCK_BYTES * BLOCK_BYTES - BLOCK_BYTES
    misaligned = (offsets >= 0) & (offsets % BLOCK_BYTES != 0)
    rules = (
        (
            "negative_offset",
            offsets < 0,
            "offsets are uint32",
            "Count from the start of the source.",
        ),
        (
            "misaligned",
            misaligned,
            f"an offset must be a multiple of {BLOCK_BYTES}",
            "Only whole, aligned blocks can be gathered.",
        ),
        (
            "out_of_range",
            offsets + BLOCK_BYTES > size,
            f"its block ends past the source's {size:,} bytes",
            f"The last legal offset is {last:,}."
            if last >= 0
            else "The source is under one block.",
        ),
    )
    for code, wrong, rule, hint in rules:
        if wrong.any():
            cells = witnesses(np.flatnonzero(wrong), offsets.shape)
            message = (
                f"{cell('offsets', cells[0])} is {offsets[cells[0]]}, but {rule} "
                f"({count(int(wrong.sum()), 'offset')}). What it gathers is undefined."
            )
            yield Finding(code, "error", message, hint, cells=cells)
    for unit, factor in (("element", gather.src.itemsize), ("block", BLOCK_BYTES)):
        if misaligned.any() and gather.readable(offsets * factor).all():
            message = f"The offsets look like {unit} indices: times {factor}, all are legal."
            yield Finding(
                f"{unit}_indices",
                "warning",
                message,
                f"Offsets count bytes. Multiply them by {factor}.",
            )
            break


def _tail_findings(gather: Gather) -> Iterator[Finding]:
    width = gather.valid_shape[1]
    allocated = gather.dst_shape[1]
    block = gather.block_elements
    if width % block:
        yield Finding(
            "partial_block",
            "warning",
            f"The valid width, {width}, ends inside a block. A5 writes columns "
            f"{span(width - width % block, width - 1)}, but the CPU implementation drops them.",
            f"For portable code, make it a multiple of {block}.",
        )
    if tail := -width % (block * BLOCKS_PER_REGISTER):
        overwritten = []
        if width < allocated:
            overwritten.append(f"columns {span(width, min(width + tail, allocated) - 1)}")
        if width + tail > allocated:
            overwritten.append(f"{count(width + tail - allocated, 'element')} past the end")
        yield Finding(
            "tail",
            "note",
            f"The last register of each row masks off {count(tail, 'element')}. Unmasked, it would "
            f"overwrite {' and '.join(overwritten)} of that row.",
            "A5 masks it. The A2/A3 source appears not to.",
        )

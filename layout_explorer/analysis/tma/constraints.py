"""The rules of `cuTensorMapEncodeTiled` and of the copy, each with its numbers and a way out."""

import math
from collections.abc import Iterator

from layout_explorer.analysis.tma.modes import CHUNK_BYTES, ROW_BYTES
from layout_explorer.analysis.tma.request import Request
from layout_explorer.core.finding import Finding
from layout_explorer.core.wording import count, listing, times

MOST_DIMENSIONS = 5
LONGEST_SIDE = 256
MOST_SHARED_BYTES = 228 * 1024
MOST_BLOCK_BYTES = 227 * 1024  # the system keeps 1 KB for each block
_PADDED_INNER = 128
_PADDED_MODES = ("none", "128B", "128B_atom_32B")
# The driver sees only the tensor map, and so none of these.
OF_THE_COPY = (
    *("shared_alignment", "shared_end", "block_bytes"),
    *("corner_alignment", "coordinate", "load_only"),
)


def findings(request: Request) -> Iterator[Finding]:
    for check in (_sizes, _inner_side, _four_bits, _global_memory, _shared_memory, _corner):
        yield from check(request)
    yield from _direction(request)


def _fault(code: str, message: str, hint: str) -> Finding:
    return Finding(code, "error", message, hint)


def _sizes(request: Request) -> Iterator[Finding]:
    if (rank := len(request.box)) > MOST_DIMENSIONS:
        message = f"A tensor map has at most {MOST_DIMENSIONS} dimensions, but this has {rank}."
        yield _fault("rank", message, "Merge dimensions that are contiguous.")
    if (side := max(request.box)) > LONGEST_SIDE:
        message = f"A side of a box has at most {LONGEST_SIDE} elements, but one has {side:,}."
        hint = f"Copy it as {math.ceil(side / LONGEST_SIDE):,} boxes along that side."
        yield _fault("box_side", message, hint)
    if (size := max(request.tensor)) > 2**32:
        message = f"A side of a tensor has at most 2**32 elements, but one has {size:,}."
        yield _fault("tensor_side", message, "Split it into two dimensions.")


def _inner_side(request: Request) -> Iterator[Finding]:
    inner = request.box[-1]
    width = request.mode.width
    per_element = request.inner_bytes / inner
    has = f"{count(inner, 'element')} make {request.inner_bytes:g} bytes"
    if request.padded and inner != _PADDED_INNER:
        message = f"With padding, the inner side must be {_PADDED_INNER} elements, not {inner}."
        yield _fault("padded_inner", message, "Use several boxes, or packed elements.")
    elif request.inner_bytes % CHUNK_BYTES:
        message = f"The box's inner side must be a multiple of {CHUNK_BYTES} bytes, but {has}."
        hint = f"Make it a multiple of {CHUNK_BYTES / per_element:g} elements."
        yield _fault("inner_bytes", message, hint)
    if 0 < width < request.inner_bytes:
        message = f"With {request.mode.title}, the inner side is at most {width} bytes, but {has}."
        hint = (
            f"Copy the tile as {math.ceil(request.inner_bytes / width)} boxes, each "
            f"{width / per_element:g} elements wide."
        )
        yield _fault("wider_than_swizzle", message, hint)
    elif request.inner_bytes < width:
        yield Finding(
            "narrower_than_swizzle",
            "warning",
            f"The inner side's {has}, but with {request.mode.title} each row takes {width}.",
            f"Allocate {request.shared_bytes:,} bytes, or choose a narrower swizzle.",
        )


def _four_bits(request: Request) -> Iterator[Finding]:
    unit = _PADDED_INNER if request.padded else 2
    if request.size < 1 and (inner := request.tensor[-1]) % unit:
        message = f"The tensor's inner side must be a multiple of {unit} elements, not {inner:,}."
        yield _fault("tensor_inner", message, f"Pad it to {inner + -inner % unit:,}.")
    if request.padded and request.mode.name not in _PADDED_MODES:
        message = f"Padded 4-bit elements cannot have {request.mode.title}."
        yield _fault("padded_swizzle", message, f"Use {listing(_PADDED_MODES, last='or')}.")


def _global_memory(request: Request) -> Iterator[Finding]:
    unit = 2 * CHUNK_BYTES if request.padded else CHUNK_BYTES
    *outer, inner = request.strides
    if inner != 1:
        message = f"The innermost dimension must be contiguous, but its stride is {inner:,}."
        yield _fault("inner_stride", message, "List the contiguous dimension last.")
    for axis, stride in enumerate(outer):
        pitch = stride * request.size
        has = f"that of dimension {axis} is {count(stride, 'element')}, or {pitch:,.15g} bytes"
        if pitch % unit:
            step = int(unit / request.size)
            hint = f"Pad it to {stride + -stride % step:,} elements."
            yield _fault("stride", f"A stride must be a multiple of {unit} bytes, but {has}.", hint)
        elif pitch >= 2**40:
            yield _fault("stride", f"A stride must be below 2**40 bytes, but {has}.", "")
    if astray := request.global_address % unit:
        message = f"The tensor must start on a multiple of {unit} bytes, but is {astray} past one."
        yield _fault("global_alignment", message, "Start it earlier, and move the box with `at`.")
    elif request.mode.width and request.global_address % ROW_BYTES:
        yield Finding(
            "global_alignment",
            "note",
            f"CUDA's guide asks that a swizzled tensor start on a multiple of {ROW_BYTES} bytes. "
            "The driver does not, and an H100 copies it correctly.",
        )


def _shared_memory(request: Request) -> Iterator[Finding]:
    mode = request.mode
    if astray := request.shared_address % ROW_BYTES:
        message = f"The shared address must be a multiple of {ROW_BYTES}, but is {astray} past one."
        yield _fault("shared_alignment", message, f"Align the buffer to {mode.period:,} bytes.")
    elif astray := request.shared_address % mode.period:
        yield Finding(
            "off_period",
            "warning",
            f"The box starts {astray} bytes into the swizzle's period of {mode.period:,}. The "
            "swizzle acts on the address, so row 0 is swizzled too.",
            f"Align the buffer to {mode.period:,} bytes, unless its readers expect this.",
        )
    if (filled := math.prod(request.box[:-1]) * request.inner_bytes) > MOST_SHARED_BYTES:
        message = f"The box has {filled:,.0f} bytes, but shared memory has {MOST_SHARED_BYTES:,}."
        yield _fault("box_bytes", message, "Use a smaller box.")
    elif (end := request.shared_address + request.shared_bytes) > MOST_SHARED_BYTES:
        message = f"The box would end at byte {end:,}, but shared memory has {MOST_SHARED_BYTES:,}."
        yield _fault("shared_end", message, "Use a smaller box, or start it earlier.")
    elif request.shared_bytes > MOST_BLOCK_BYTES:
        message = (
            f"The box takes {request.shared_bytes:,} bytes. A tensor map may describe that many, "
            f"but a block can have only {MOST_BLOCK_BYTES:,}."
        )
        yield _fault("block_bytes", message, "Use a smaller box.")


def _corner(request: Request) -> Iterator[Finding]:
    if beyond := [at for at in request.at if not -(2**31) <= at < 2**31]:
        message = f"A coordinate is a signed 32-bit number, which {beyond[0]:,} is not."
        yield _fault("coordinate", message, "Split that dimension in two, or move the base.")
    if request.padded and request.at[-1] % _PADDED_INNER:
        yield _fault(
            "corner_alignment",
            f"A padded box must start on a multiple of {_PADDED_INNER} elements along the "
            f"innermost dimension, but starts at {request.at[-1]:,}.",
            "Start it earlier, and skip those elements in shared memory.",
        )
    elif (start := request.at[-1] * request.size) % CHUNK_BYTES:
        yield _fault(
            "corner_alignment",
            f"A box must start on a multiple of {CHUNK_BYTES} bytes along the innermost "
            f"dimension, but element {request.at[-1]:,} is byte {start:,.15g}.",
            "Start it earlier, and skip those elements in shared memory.",
        )
    spans = zip(request.at, request.box, request.tensor, strict=True)
    if axes := [n for n, (at, side, size) in enumerate(spans) if at < 0 or at + side > size]:
        fate = "A load fills that part with zeros"
        fate += "." if any(_bars_to_storing(request)) else ", and a store skips it."
        yield Finding(
            "out_of_bounds",
            "note",
            f"The box reaches outside the {times(request.tensor)} tensor along dimension "
            f"{listing(axes)}. {fate}",
        )


def _bars_to_storing(request: Request) -> Iterator[tuple[str, str]]:
    """Each with its way out."""
    if min(request.at) < 0:
        rule = f"A store cannot start at a negative coordinate, such as {min(request.at):,}."
        yield rule, "Start the box at 0, and shift the data in shared memory."
    if request.padded:
        yield "A store cannot take padded 4-bit elements.", "Pack them, two to a byte."


def _direction(request: Request) -> Iterator[Finding]:
    for rule, hint in _bars_to_storing(request):
        if request.store:
            yield _fault("load_only", rule, hint)
        else:
            yield Finding("load_only", "note", f"This box can only be loaded. {rule}")

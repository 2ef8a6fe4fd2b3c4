"""From an encoding and a shape to a table."""

from contextlib import suppress
from dataclasses import replace

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape, whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.formulas.digits import is_power_of_two
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import times
from layout_explorer.notations.found import Build, Hints, NeedsShapeError
from layout_explorer.notations.triton import shared
from layout_explorer.notations.triton.fields import in_current_spelling
from layout_explorer.notations.triton.registers import LANE, REGISTER, WARP, Bases, bases_of
from layout_explorer.notations.triton.syntax import Encoding


def alone(encoding: Encoding, hints: Hints) -> Build:
    """An encoding with no type around it, whose shape must come from itself or the caller."""
    encoding = in_current_spelling(encoding, 8 * (hints.element_bytes or 0))
    if shape := hints.shape or _own_shape(encoding):
        return with_shape(encoding, shape, shape, hints)
    likely = _natural_shapes(encoding)
    example = f", such as shape={likely[0]}" if likely else ""
    raise NeedsShapeError(
        f"A {encoding.kind} encoding does not fix the tensor's shape. Give one{example}, or paste "
        "the type too, as in tensor<64x64xf16, #blocked>.",
        likely,
    )


def _own_shape(encoding: Encoding) -> tuple[int, ...] | None:
    if "shape" in encoding.fields:
        return tuple(encoding.powers("shape", range(1, 9)))
    return None


def _natural_shapes(encoding: Encoding) -> list[tuple[int, ...]]:
    """The smallest tile that the encoding covers without copies, and a common larger one."""
    if encoding.kind in shared.KINDS:
        return [(64,) * min(shared.rank_of(encoding) or 2, 3)]
    for rank in range(1, 6):
        with suppress(LayoutError):
            sliced = encoding.kind == "slice"
            natural = (64,) * rank if sliced else tuple(bases_of(encoding, [1] * rank).extent)
            bases_of(encoding, natural)
            return list(dict.fromkeys([natural, (64,) * min(rank, 2) if rank < 3 else natural]))
    return []


def with_shape(
    encoding: Encoding, shape: tuple[int, ...], allocation: tuple[int, ...], hints: Hints
) -> Build:
    if not all(map(is_power_of_two, checked_shape(allocation))):
        raise LayoutError(
            f"Triton's sizes are powers of two, but the shape is {times(allocation)}."
        )
    if encoding.kind in shared.KINDS:
        return _shared(encoding, checked_shape(shape), allocation, hints)
    bases = bases_of(encoding, checked_shape(shape))
    bits = sum(len(bases.of[level]) for level in (REGISTER, LANE, WARP))
    limits.check_placements(2 ** min(bits, 64), f"This {encoding.kind} layout")
    lanes = whole_number(2 ** len(bases.of[LANE]), "The number of lanes", most=1024)
    element_bits = 8 * hints.element_bytes if hints.element_bytes else None

    def build() -> Fragment:
        return fragment_of(bases, lanes).with_element_bits(element_bits)

    return build


def fragment_of(bases: Bases, lanes: int) -> Fragment:
    fragment = Fragment.from_table(bases.shape, bases.table(), warp_size=lanes)
    return fragment.with_table(replace(fragment.table, compiler="triton"))


def _shared(
    encoding: Encoding, shape: tuple[int, ...], allocation: tuple[int, ...], hints: Hints
) -> Build:
    encoding.check_single_cta()
    if len(shape) != len(allocation) or any(map(int.__gt__, shape, allocation)):
        raise LayoutError(
            f"A view of {times(shape)} does not fit an allocation of {times(allocation)}."
        )
    offsets = shared.KINDS[encoding.kind](encoding, allocation)
    size = hints.element_bytes
    if encoding.kind == "nvmma_shared":
        size = encoding.power("elementBitWidth") // 8
    message = f"This is a {times(shape)} view into {times(allocation)}, shown at its start."
    view = Finding("view", "note", message, "The type does not say where the view begins.")

    def build() -> MemoryLayout:
        layout = MemoryLayout.from_offsets(offsets()[tuple(map(slice, shape))], element_bytes=size)
        layout = layout.with_table(replace(layout.table, space="shared"))
        return layout if shape == allocation else layout.with_remarks(view)

    return build

"""From an encoding and a shape to a table."""

from contextlib import suppress
from dataclasses import replace

from layout_explorer.core import limits
from layout_explorer.core.arch import SOME_AMD
from layout_explorer.core.arguments import checked_shape, whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.formulas.digits import is_power_of_two
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.layouts.tables import MemoryTable
from layout_explorer.core.wording import times
from layout_explorer.notations.found import Build, Hints, NeedsShapeError, with_remarks
from layout_explorer.notations.triton import shared, tensor_memory
from layout_explorer.notations.triton.clusters import BLOCK, cta_steps
from layout_explorer.notations.triton.fields import in_current_spelling
from layout_explorer.notations.triton.registers import LANE, Bases, bases_of
from layout_explorer.notations.triton.syntax import Encoding

_GENERATIONS = {
    "amd_mfma": {str(version): f"cdna{version}" for version in range(1, 5)},
    "amd_wmma": {"1": "rdna3", "2": "rdna4", "3": "gfx1250"},
    "amd_rotating_shared": {},
}
_FP4_PADDED = Finding(
    "fp4_padded",
    "note",
    "Each element here is a byte with two 4-bit values. Eight such bytes are followed by eight "
    "of padding, which is how the tensor core reads FP4 beside a wider type.",
)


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
    if encoding.kind in tensor_memory.KINDS:
        return [(128, 4)] if encoding.kind == tensor_memory.SCALES else [(128, 128), (256, 128)]
    for rank in range(1, 6):
        with suppress(LayoutError):
            sliced = encoding.kind == "slice"
            natural = (64,) * rank if sliced else _covered(encoding, rank)
            bases_of(encoding, natural)
            return list(dict.fromkeys([natural, (64,) * min(rank, 2) if rank < 3 else natural]))
    return []


def _covered(encoding: Encoding, rank: int) -> tuple[int, ...]:
    steps = cta_steps(encoding, rank)
    extents = enumerate(bases_of(encoding, [1] * rank).extent)
    return tuple(side << sum(step[axis] > 0 for step in steps) for axis, side in extents)


def with_shape(
    encoding: Encoding, shape: tuple[int, ...], allocation: tuple[int, ...], hints: Hints
) -> Build:
    if not all(map(is_power_of_two, checked_shape(allocation))):
        raise LayoutError(
            f"Triton's sizes are powers of two, but the shape is {times(allocation)}."
        )
    if encoding.kind in shared.KINDS:
        return _view(_shared(encoding, allocation, hints), checked_shape(shape), allocation)
    if encoding.kind in tensor_memory.KINDS:
        whole = tensor_memory.prepare(encoding, allocation, hints)
        return _view(whole, checked_shape(shape), allocation)
    bases = bases_of(encoding, checked_shape(shape))
    bits = sum(map(len, bases.of.values()))
    limits.check_placements(2 ** min(bits, 64), f"This {encoding.kind} layout")
    lanes = whole_number(2 ** len(bases.of[LANE]), "The number of lanes", most=1024)
    element_bits = 8 * hints.element_bytes if hints.element_bytes else None

    def build() -> Fragment:
        return fragment_of(bases, lanes, _arch_of(encoding)).with_element_bits(element_bits)

    return build


def fragment_of(bases: Bases, lanes: int, arch: str = "") -> Fragment:
    ctas = 2 ** len(bases.of[BLOCK])
    fragment = Fragment.from_table(bases.shape, bases.table(), warp_size=lanes, ctas=ctas)
    return fragment.with_table(replace(fragment.table, compiler="triton", arch=arch))


def _arch_of(encoding: Encoding) -> str:
    """The generation that one of AMD's encodings names."""
    if "parent" in encoding.fields:
        return _arch_of(encoding.parent())
    if encoding.kind not in _GENERATIONS:
        return ""
    return _GENERATIONS[encoding.kind].get(str(encoding.fields.get("version")), SOME_AMD)


def _shared(encoding: Encoding, shape: tuple[int, ...], hints: Hints) -> Build:
    placed = shared.prepare(encoding, shape)
    bits = 8 * (hints.element_bytes or 0)
    if encoding.kind == "nvmma_shared":
        bits = encoding.power("elementBitWidth")

    def build() -> MemoryLayout:
        offsets, cluster = placed()
        arch = _arch_of(encoding)
        return MemoryLayout.of(
            MemoryTable(offsets, bits or None, space=SHARED, arch=arch, cluster=cluster)
        )

    return with_remarks(build, _FP4_PADDED) if encoding.flag("fp4Padded") else build


def _view(whole: Build, shape: tuple[int, ...], allocation: tuple[int, ...]) -> Build:
    if len(shape) != len(allocation) or any(map(int.__gt__, shape, allocation)):
        raise LayoutError(
            f"A view of {times(shape)} does not fit an allocation of {times(allocation)}."
        )
    message = f"This is a {times(shape)} view into {times(allocation)}, shown at its start."
    view = Finding("view", "note", message, "The type does not say where the view begins.")

    def build() -> Layout:
        layout = whole()
        assert isinstance(layout, MemoryLayout)
        return layout.with_table(layout.table.part(tuple(map(slice, shape)))).with_remarks(view)

    return whole if shape == allocation else build

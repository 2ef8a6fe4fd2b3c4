"""Triton's shared-memory encodings. Each is checked at once, and gives its offsets on demand."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.digits import is_power_of_two, xor_span
from layout_explorer.core.layouts.spaces import Cluster
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.core.wording import times
from layout_explorer.notations.found import unsupported
from layout_explorer.notations.triton import clusters
from layout_explorer.notations.triton.clusters import BLOCK
from layout_explorer.notations.triton.syntax import Encoding

Shape = Sequence[int]
Offsets = Callable[[], Ints]
_BOX_SIDE = 256  # the longest side that one TMA copy can have


def prepare(encoding: Encoding, shape: Shape) -> Callable[[], tuple[Ints, Cluster | None]]:
    """Gives each element's offset within its CTA, and its CTA."""
    if encoding.powers("shape", range(1, 9), list(shape)) != list(shape):
        stated = times(encoding.fields["shape"])
        raise LayoutError(f"This {encoding.kind} is for a {stated} tile, not {times(shape)}.")
    share, blocks = clusters.divided(clusters.cta_steps(encoding, len(shape)), shape)
    positions = KINDS[encoding.kind](encoding, share)

    def offsets() -> tuple[Ints, Cluster | None]:
        if given := encoding.bases(BLOCK, len(shape)):
            numbers, own = np.divmod(positions(), 2 ** len(encoding.bases("offset", len(shape))))
            return _with_padding(encoding, own), clusters.cluster_of(given, numbers)
        return clusters.spread(_with_padding(encoding, positions()), blocks, shape)

    return offsets


def rank_of(encoding: Encoding) -> int | None:
    """The dimensions that the encoding lays out. A type may have more: pipeline buffers."""
    if encoding.kind == "nvmma_shared":
        return encoding.number("rank", range(1, 9), 2)
    vector = encoding.fields.get("order") or encoding.fields.get("offset")
    if "order" not in encoding.fields and isinstance(vector, list):
        vector = vector[0]
    return len(vector) if isinstance(vector, list) and vector else None


def _dense(coordinates: Sequence[Ints], shape: Shape, order: Sequence[int]) -> Ints:
    """The position in a dense array whose fastest dimension is `order[0]`."""
    position = np.zeros((), np.int64)
    for axis in reversed(order):
        position = position * shape[axis] + coordinates[axis]
    return position


def _swizzled(encoding: Encoding, shape: Shape) -> Offsets:
    order = encoding.order(len(shape))
    vector, per_phase, phases = map(encoding.power, ("vec", "perPhase", "maxPhase"))
    if encoding.flag("hasLeadingOffset"):  # how 3.1 and 3.2 spell nvmma_shared
        width = 16 * phases if phases > 1 else 0
        fields = {
            "swizzlingByteWidth": width,
            "elementBitWidth": 128 // vector,
            "transposed": order[0] == 0,
        }
        return _nvmma(Encoding("shared", fields), shape)

    def offsets() -> Ints:
        coordinates = list(np.indices(shape, sparse=True))
        if len(shape) > 1:
            row = coordinates[order[1]]
            phase = row // per_phase % phases
            if encoding.kind == "amd_rotating_shared":
                phase = phase ^ row // (per_phase * phases) % phases
            coordinates[order[0]] = coordinates[order[0]] ^ phase * vector % shape[order[0]]
        return _dense(coordinates, shape, order)

    return offsets


def _nvmma(encoding: Encoding, shape: Shape) -> Offsets:
    if encoding.flag("fp4Padded"):
        return _fp4_padded(encoding, shape)
    width = encoding.number("swizzlingByteWidth", (0, 32, 64, 128))
    bits = encoding.number("elementBitWidth", (8, 16, 32, 64))
    box = [min(side, _BOX_SIDE) for side in shape]
    order = list(reversed(range(len(shape))))
    if encoding.flag("transposed"):
        if len(shape) > 2:
            raise unsupported("a transposed nvmma_shared above rank 2.")
        order.reverse()
    if width:
        box[order[0]] = width * 8 // bits
        if shape[order[0]] < box[order[0]]:
            raise LayoutError(
                f"A {width}-byte swizzle needs {box[order[0]]} elements of {bits} bits along "
                f"dimension {order[0]}, but the shape is {times(shape)}."
            )
    # Swizzled boxes follow one another along the first dimension, and plain ones along the last.
    box_order = list(range(len(shape))) if width else list(reversed(range(len(shape))))
    swizzle = Swizzle(max(width // 16, 1).bit_length() - 1, 4, 3).on_elements(bits)

    def offsets() -> Ints:
        pairs = map(np.divmod, np.indices(shape, sparse=True), box)
        which, inside = zip(*pairs, strict=True)
        boxes = [side // part for side, part in zip(shape, box, strict=True)]
        start = _dense(which, boxes, box_order) * math.prod(box)
        return start + swizzle(_dense(inside, box, order))

    return offsets


def _fp4_padded(encoding: Encoding, shape: Shape) -> Offsets:
    """Each 8 bytes of packed pairs start a 16-byte chunk, which doubles the inner side."""
    encoding.number("elementBitWidth", (8,))
    encoding.number("swizzlingByteWidth", (128,))
    inner = 0 if encoding.flag("transposed") else len(shape) - 1
    if shape[inner] < 64:
        raise LayoutError(
            f"FP4 padding needs 64 bytes along dimension {inner}, but the shape is {times(shape)}."
        )
    doubled = [2 * side if axis == inner else side for axis, side in enumerate(shape)]
    plain = _nvmma(Encoding(encoding.kind, encoding.fields | {"fp4Padded": False}), doubled)
    used = np.flatnonzero(np.arange(doubled[inner]) % 16 < 8)
    return lambda: plain().take(used, axis=inner)


def _linear(encoding: Encoding, shape: Shape) -> Offsets:
    """With CTAs, an element's place counts on through their memories, one after another."""
    own = encoding.bases("offset", len(shape))
    bases = own + [basis for basis in encoding.bases(BLOCK, len(shape)) if any(basis)]
    misfit = LayoutError(
        f"The bases of this {encoding.kind} do not place each element of {times(shape)} once."
    )
    if 2 ** len(bases) != math.prod(shape) or (np.reshape(bases, (-1, len(shape))) >= shape).any():
        raise misfit

    def offsets() -> Ints:
        element = xor_span([int(np.ravel_multi_index(basis, shape)) for basis in bases])
        if np.bincount(element).max() > 1:
            raise misfit
        return np.argsort(element).reshape(shape)

    return offsets


def _padded(encoding: Encoding, shape: Shape) -> Offsets:
    pairs = encoding.fields.get("padding")
    if not isinstance(pairs, list) or not all(
        type(pair) is tuple and all(map(is_power_of_two, pair)) for pair in pairs
    ):
        raise LayoutError("padded_shared needs pairs of powers of two, such as [32:+4].")
    if "offset" in encoding.fields:
        return _linear(encoding, shape)
    if encoding.fields.get(BLOCK):
        raise LayoutError("A padded_shared with block bases needs its offset bases too.")
    plain = {"order": encoding.order(len(shape)), "vec": 1, "perPhase": 1, "maxPhase": 1}
    return _swizzled(Encoding(encoding.kind, plain), shape)


def _with_padding(encoding: Encoding, position: Ints) -> Ints:
    pairs = encoding.fields.get("padding", [])
    position = position.astype(np.int64, copy=False)
    return np.asarray(position + sum(position // every * extra for every, extra in pairs))


KINDS: dict[str, Callable[[Encoding, Shape], Offsets]] = {
    "shared": _swizzled,
    "swizzled_shared": _swizzled,
    "amd_rotating_shared": _swizzled,
    "nvmma_shared": _nvmma,
    "padded_shared": _padded,
    "shared_linear": _linear,
}

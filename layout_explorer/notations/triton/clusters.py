"""How a tensor is divided among the CTAs of a cluster.

Each bit of a CTA's number has a *step*, counted in shares of one CTA. A 16x64 tensor with steps
[0, 1] and [1, 0] has shares of 8x32, and CTA 3 has the one that starts at [8, 32]. A step of zero
means that the two CTAs hold copies.
"""

from collections.abc import Sequence

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.digits import xor_span
from layout_explorer.core.layouts.spaces import MAX_CTAS, Cluster
from layout_explorer.notations.found import unsupported
from layout_explorer.notations.triton.syntax import Encoding

BLOCK = "block"  # the bases of a CTA's number, in elements
Vectors = list[list[int]]
_OLDER_FIELDS = ("CTAsPerCGA", "CTASplitNum", "CTAOrder")


def cta_steps(encoding: Encoding, rank: int) -> Vectors:
    steps = encoding.bases("CGALayout", rank)
    older = _older_steps(encoding, rank)
    if sum(map(bool, (steps, older, encoding.fields.get(BLOCK)))) > 1:
        raise LayoutError(f"The {encoding.kind} encoding describes its CTAs in two ways.")
    if encoding.kind == "amd_mfma" and (steps or older):
        raise unsupported("an amd_mfma layout over several CTAs. No card with MFMA has clusters.")
    check_count(len(steps or older or encoding.bases(BLOCK, rank)))
    for axis in range(rank):
        moves = sorted(step[axis] for step in steps if step[axis])
        if moves != [1 << bit for bit in range(len(moves))]:
            raise LayoutError(f"CGALayout must step by 1, 2, 4, ... along dimension {axis}.")
    if any(np.count_nonzero(step) > 1 for step in steps):
        raise LayoutError("Each basis of a CGALayout may move along one dimension only.")
    return steps or older


def check_count(bits: int) -> None:
    if bits >= MAX_CTAS.bit_length():
        raise LayoutError(f"A cluster is limited to {MAX_CTAS} CTAs, but this has 2**{bits}.")


def _older_steps(encoding: Encoding, rank: int) -> Vectors:
    """Up to Triton 3.5: how many CTAs lie along each dimension, and how many of those differ."""
    if all(max(encoding.powers(name, range(1, 9), [1])) == 1 for name in _OLDER_FIELDS[:2]):
        return []
    ctas, splits = (encoding.powers(name, rank) for name in _OLDER_FIELDS[:2])
    steps = []
    for axis in encoding.order(rank, "CTAOrder"):
        if splits[axis] > ctas[axis]:
            raise LayoutError(f"CTASplitNum {splits} must not exceed CTAsPerCGA {ctas}.")
        for bit in range(ctas[axis].bit_length() - 1):
            steps.append([0] * rank)
            steps[-1][axis] = (1 << bit) % splits[axis]
    return steps


def divided(steps: Vectors, shape: Sequence[int]) -> tuple[tuple[int, ...], Vectors]:
    """A CTA's share of the shape, and the steps in elements.

    >>> divided([[0, 1], [1, 0]], (16, 64))
    ((8, 32), [[0, 32], [8, 0]])
    """
    splits = [sum(step[axis] > 0 for step in steps) for axis in range(len(shape))]
    share = tuple(max(side >> bits, 1) for side, bits in zip(shape, splits, strict=True))
    return share, [(np.multiply(step, share) % shape).tolist() for step in steps]


def steps_of(blocks: Vectors, shape: Sequence[int]) -> tuple[tuple[int, ...], Vectors] | None:
    """The inverse of `divided`; None if the CTAs' shares are not boxes."""
    share = tuple(
        min((block[axis] for block in blocks if block[axis]), default=side)
        for axis, side in enumerate(shape)
    )
    steps = [np.floor_divide(block, share).tolist() for block in blocks]
    try:
        cta_steps(Encoding("", {"CGALayout": steps}), len(shape))
    except LayoutError:
        return None
    return (share, steps) if divided(steps, shape) == (share, blocks) else None


def cluster_of(blocks: Vectors, numbers: Ints) -> Cluster | None:
    """`numbers` counts, for each element, through the CTAs that hold no copies."""
    if not blocks:
        return None
    distinct = xor_span([1 << bit for bit, block in enumerate(blocks) if any(block)])
    mirrors = xor_span([1 << bit for bit, block in enumerate(blocks) if not any(block)])
    return Cluster(2 ** len(blocks), distinct[numbers], tuple(mirrors.tolist()))


def spread(share: Ints, blocks: Vectors, shape: Sequence[int]) -> tuple[Ints, Cluster | None]:
    """One CTA's offsets, repeated over the whole tensor, and which CTA has each element."""
    if not blocks:
        return share, None
    coordinates = np.indices(shape, sparse=True)
    numbers = np.zeros(shape, np.int64)
    for bit, block in enumerate(filter(any, blocks)):
        axis = int(np.argmax(block))
        numbers += coordinates[axis] // block[axis] % 2 << bit
    return np.tile(share, np.floor_divide(shape, share.shape)), cluster_of(blocks, numbers)


def blocks_of(cluster: Cluster | None, offsets: Ints) -> Vectors:
    """The element that each bit of the CTA's number puts in the place of element 0."""
    if cluster is None:
        return []
    first = offsets == offsets.flat[0]
    bits = range(cluster.ctas.bit_length() - 1)
    places = (np.argmax(first & (cluster.homes == 1 << bit)) for bit in bits)
    return [list(map(int, np.unravel_index(place, offsets.shape))) for place in places]

"""The sectors or wavefronts of one access, over all its trips and threads."""

import math
from typing import NamedTuple

import numpy as np

from layout_explorer.analysis.access.ops import INACTIVE, Op
from layout_explorer.analysis.banks.rules import model_for
from layout_explorer.analysis.coalescing.model import demand
from layout_explorer.analysis.kernel.capture import Access
from layout_explorer.analysis.kernel.operation import Sample
from layout_explorer.analysis.kernel.tilelang.points import Points
from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.spaces import GLOBAL, SHARED
from layout_explorer.core.target import LINE_BYTES


class Count(NamedTuple):
    """`worst` has one execution's offsets, by instruction and thread, or INACTIVE."""

    sample: Sample
    requests: int
    worst: Ints


def instruction_of(access: Access) -> Op:
    space = GLOBAL if access.kind.startswith(GLOBAL) else SHARED
    return Op.named(access.instruction.replace("atom.", "st."), space)


def count_of(access: Access, points: Points, arch: str) -> Count:
    op = instruction_of(access)
    offsets = points.values(access.offset)
    if ((offsets < 0) & points.active).any():
        raise LayoutError(f"With these arguments it reaches before the start of {access.buffer}.")
    warp_size = warp_size_of(arch)
    gives_address = np.arange(points.shape[-1]) % warp_size < op.addressing_lanes(warp_size)
    offsets = np.broadcast_to(
        np.where(points.active & gives_address, offsets, INACTIVE), points.shape
    )
    executions = offsets.reshape(math.prod(points.shape[: points.outer_axes]), -1)
    distinct, times = _distinct(executions, max(8 * LINE_BYTES // access.bits, 1))
    lanes = executions[distinct].reshape(-1, warp_size)
    addresses = np.where(lanes < 0, INACTIVE, lanes * access.bits // 8)
    if access.kind.startswith(GLOBAL):
        asked = demand(addresses, op.width)
        costs, ideals = asked.sectors, asked.ideal
    else:
        by_group = model_for(arch, op).costs(op, addresses)
        costs, ideals = by_group.sum(axis=1), np.count_nonzero(by_group, axis=1)
    cost, ideal, requests = (
        x.reshape(len(times), -1).sum(axis=1) for x in (costs, ideals, costs > 0)
    )
    worst = distinct[np.lexsort((-cost, ideal - cost))[0]]
    totals = [int(each @ times) * points.repeats for each in (cost, ideal, requests)]
    return Count(Sample(*totals[:2]), totals[2], executions[worst].reshape(-1, points.shape[-1]))


def _distinct(executions: Ints, line: int) -> tuple[Ints, Ints]:
    """One of each kind, and how many there are. A shift by whole lines changes no cost."""
    shift = executions.max(axis=1, keepdims=True) // line * line
    patterns = np.where(executions < 0, line, executions - shift).astype(np.int32)
    kinds: dict[bytes, list[int]] = {}
    for number, pattern in enumerate(patterns):
        kinds.setdefault(pattern.tobytes(), []).append(number)
    return np.array([x[0] for x in kinds.values()]), np.array([len(x) for x in kinds.values()])

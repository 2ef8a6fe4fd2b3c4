"""Which accesses to shared memory the CUDA compiler may join, after TileLang has finished.

A thread that reads `S[4 * t + k]` for k from 0 to 3 usually gets one `ld.shared.v4`. The
compiler needs to know where each element lies in an aligned run, and to see the whole run used.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from layout_explorer.analysis.access.ops import WIDEST
from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.tilelang.atomics import instruction_of
from layout_explorer.kernels.front_ends.tilelang.capture import Access, Capture, Run
from layout_explorer.kernels.front_ends.tilelang.points import FEW_POINTS, Points

MAY_MERGE = (
    "Each thread uses neighbouring elements, which the compiler often joins into one wider "
    "instruction, but not always."
)
Place = tuple[Run, Access]


def merge_factors(capture: Capture, constants: Mapping[str, int]) -> dict[Place, int]:
    """For each access that may be joined: the most instructions that may become one."""
    alike: dict[Hashable, list[tuple[Place, Ints, int]]] = defaultdict(list)
    for run, access in _narrow_accesses(capture):
        with suppress(LayoutError):  # counting it says why
            pieces = _pieces(run, access, constants, warp_size_of(capture.arch))
            by_thread = (pieces[0] - pieces[0, 0]).tobytes()
            key = (access.buffer, access.instruction, run.scope, by_thread)
            alike[key].append(((run, access), pieces[:, 0], _longest_aligned(access, pieces)))
    factors = {}
    for members in alike.values():
        used = np.unique(np.concatenate([own for _, own, _ in members]))
        whole_runs = {length: _whole_runs(used, length) for length in (16, 8, 4, 2)}
        for site, own, longest in members:
            lengths = (n for n, runs in whole_runs.items() if np.isin(own // n, runs).any())
            if factor := next((n for n in lengths if n <= longest), 0):
                factors[site] = factor
    return factors


def widened(access: Access, factor: int) -> Access:
    """Each of the `factor` instructions becomes the whole of the joined one."""
    op = instruction_of(access)
    bits = 8 * op.width * factor
    elements = bits // access.bits
    offset = f"({access.offset}) // {elements} * {elements}"
    return replace(access, instruction=f"{op.family}.b{bits}", offset=offset)


def _narrow_accesses(capture: Capture) -> Iterator[Place]:
    for run in capture.runs:
        for access in run.accesses:
            is_plain = access.instruction.startswith(("ld.", "st.")) and access.offset
            is_narrow = not access.instruction.endswith(f".b{8 * WIDEST}")
            if access.kind.startswith("shared") and is_plain and is_narrow:
                yield run, access


def _pieces(run: Run, access: Access, constants: Mapping[str, int], lanes: int) -> Ints:
    """By trip and thread: the address, in units of the instruction's width."""
    points = Points(
        run.scope, access.scope, access.offset, run.threads, constants, lanes, FEW_POINTS
    )
    offsets = np.broadcast_to(points.values(access.offset), points.shape)
    pieces: Ints = offsets * access.bits // (8 * instruction_of(access).width)
    return pieces.reshape(-1, points.shape[-1])


def _longest_aligned(access: Access, pieces: Ints) -> int:
    """The longest run in which all threads are at the same place."""
    length = WIDEST // instruction_of(access).width
    while length > 1 and ((pieces - pieces[:, :1]) % length).any():
        length //= 2
    return length


def _whole_runs(used: Ints, length: int) -> Ints:
    runs, sizes = np.unique(used // length, return_counts=True)
    whole: Ints = runs[sizes == length]
    return whole

"""Ask the hardware which lane and warp each thread is in, and whom elect.sync picks."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from layout_explorer.analysis.warps.election import shuffle_elect
from layout_explorer.analysis.warps.indices import Block, warp_table
from layout_explorer.core.target import NVIDIA
from layout_explorer.probes.device import Check, Launch

_BLOCKS = [
    Block(*sizes)
    for sizes in ((16,), (100,), (192,), (1024,), (32, 4), (48, 4), (16, 8), (8, 8, 3), (96, 2, 2))
]
_EXTENTS = (0, 16, 32, 48, 64, 128)
_LINEAR = "int t = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);"

# A warp is named by the thread in its lane 0, which a shuffle fetches.
_INDICES = f"""extern "C" __global__ void probe(int* lane, int* first) {{
  {_LINEAR}
  asm("mov.u32 %0, %%laneid;" : "=r"(lane[t]));
  first[t] = __shfl_sync(__activemask(), t, 0);
}}"""
# The test on the warp is TileLang's current one, restated; the election is the hardware's.
_ELECTION = f"""extern "C" __global__ void probe(const int* extent, int* leads) {{
  {_LINEAR}
  int chosen, warp = threadIdx.x / warpSize, apart = (*extent + warpSize - 1) / warpSize;
  asm volatile("{{ .reg .pred p; elect.sync _|p, %1; selp.s32 %0, 1, 0, p; }}"
               : "=r"(chosen) : "r"(__activemask()));
  leads[t] = chosen && (apart ? warp % apart : warp) == 0;
}}"""


def checks() -> Iterator[Check]:
    for block in _BLOCKS:
        observe = partial(_observed_warps, block)
        expect = partial(_expected_warps, block)
        yield Check("warp indices", f"block {block}", 70, _INDICES, observe, expect)
    for block, extent in itertools.product(_BLOCKS, _EXTENTS):
        name = f"block {block}, extent {extent}"
        leaders = partial(_observed_leaders, block, extent)
        yield Check(
            "elect.sync", name, 90, _ELECTION, leaders, partial(_expected_leaders, block, extent)
        )


def _runs(lane: list[int], warp: list[int]) -> list[list[int]]:
    """Compactly: [thread, lane, warp] wherever a thread does not just follow the one before."""
    rows = list(zip(itertools.count(), lane, warp))
    return [[t, n, w] for t, n, w in rows if t == 0 or rows[t - 1][1:] != (n - 1, w)]


def _observed_warps(block: Block, launch: Launch) -> list[list[int]]:
    lane, first = launch(block, *np.zeros((2, block.size), np.int32))
    return _runs(lane.tolist(), (first // NVIDIA.warp_size).tolist())


def _expected_warps(block: Block) -> list[list[int]]:
    table = warp_table(block)
    return _runs(table.lane_idx.tolist(), table.warp_idx.tolist())


def _observed_leaders(block: Block, extent: int, launch: Launch) -> list[int]:
    _, leads = launch(block, np.array([extent], np.int32), np.zeros(block.size, np.int32))
    return [int(thread) for thread in np.flatnonzero(leads)]


def _expected_leaders(block: Block, extent: int) -> list[int]:
    return shuffle_elect(block, extent).elected

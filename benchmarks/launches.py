"""The PTX engine against Numba's simulator, and how it grows with the launch."""

import os
import tracemalloc
from functools import partial

import numpy as np

import layout_explorer as lx
from benchmarks.timing import median_seconds

TILE = 16
SOURCE = f"""
#define TILE {TILE}
__global__ void matmul(const float* a, const float* b, float* c, int n) {{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, col = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {{
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + col];
        __syncthreads();
        for (int k = 0; k < TILE; ++k) sum += left[y][k] * right[k][x];
        __syncthreads();
    }}
    c[row * n + col] = sum;
}}
"""


def matrices(rows, n):
    chance = np.random.default_rng(0)
    return chance.random((rows, n), "f4"), chance.random((n, n), "f4"), np.zeros((rows, n), "f4")


def ours(a, b, c):
    """With counts and hazard checks. The compiler's output is cached after the first call."""
    grid = (len(b) // TILE, len(a) // TILE)
    report = lx.inspect_kernel(SOURCE, [a, b, c, len(b)], grid=grid, block=(TILE, TILE))
    assert report.ok
    return report


def simulated(a, b, c):
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    global cuda  # the simulator replaces it among the kernel's globals
    from numba import cuda, float32

    @cuda.jit
    def matmul(a, b, c, n):
        left = cuda.shared.array((TILE, TILE), float32)
        right = cuda.shared.array((TILE, TILE), float32)
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        row, col = cuda.blockIdx.y * TILE + y, cuda.blockIdx.x * TILE + x
        total = float32(0)
        for start in range(0, n, TILE):
            left[y, x] = a[row, start + x]
            right[y, x] = b[start + y, col]
            cuda.syncthreads()
            for k in range(TILE):
                total += left[y, k] * right[k, x]
            cuda.syncthreads()
        c[row, col] = total

    matmul[(len(b) // TILE,) * 2, (TILE, TILE)](a, b, c, len(b))
    assert np.allclose(c, a @ b, rtol=1e-4)


def run():
    a, b, c = matrices(64, 64)
    assert np.allclose(ours(a, b, c).outputs[2], a @ b, rtol=1e-4)
    own, theirs = (median_seconds(partial(x, a, b, c), n) for x, n in ((ours, 15), (simulated, 3)))
    yield f"64x64: {own * 1000:.0f} ms, Numba's simulator {theirs:.1f} s ({theirs / own:.0f} times)"
    for rows in (640, 6400, 64000):
        given = matrices(rows, 64)
        seconds = median_seconds(partial(ours, *given), 3)
        tracemalloc.start()
        scope = "" if ours(*given).complete else ", sampled"
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        yield f"{rows * 64:,} threads: {seconds:.2f} s, {peak:.0f} MB{scope}"

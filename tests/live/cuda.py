"""Small kernels for the tests. A line that a test points to ends in a comment."""

import numpy as np

import layout_explorer as lx

TRANSPOSE = """\
#define TILE 32
__global__ void transpose(const float* in, float* out, int n) {
    __shared__ float tile[TILE][TILE];
    int x = blockIdx.x * TILE, y = blockIdx.y * TILE;
    for (int j = threadIdx.y; j < TILE; j += 8)
        tile[j][threadIdx.x] = in[(y + j) * n + x + threadIdx.x];  // fill
    __syncthreads();
    for (int j = threadIdx.y; j < TILE; j += 8)
        out[(x + j) * n + y + threadIdx.x] = tile[threadIdx.x][j];  // drain
}
"""


def matrix(rows, columns, dtype="f4"):
    return (np.arange(rows * columns) % 251).astype(dtype).reshape(rows, columns)


def transposing(source=TRANSPOSE, n=64, **options):
    args = [matrix(n, n), np.zeros((n, n), "f4"), n]
    return lx.inspect_kernel(source, args, grid=(n // 32, n // 32), block=(32, 8), **options)


def run(body, block=32, grid=1, before="", size=None, dtype="int", **options):
    """A kernel of `in`, which counts from 0, and `out`. Its body starts on line 2."""
    head = f"__global__ void k(const {dtype}* in, {dtype}* out) {{ int t = threadIdx.x;"
    source = f"{before}{head}\n{body}\n}}"
    own = {"int": "i4", "float": "f4", "double": "f8"}[dtype]
    size = size or block * grid
    args = {"in": np.arange(size, dtype=own), "out": np.zeros(size, own)}
    return lx.inspect_kernel(source, args, grid=grid, block=block, **options)


def hazards(report):
    return [(finding.code, finding.lines) for finding in report.hazards]


def row(report, kind, line=None):
    (found,) = [each for each in report.rows if each.kind == kind and line in (None, each.line)]
    return found

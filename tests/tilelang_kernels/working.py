"""Kernels that TileLang compiles. Each takes only tensors, and can be launched with no TMA."""

import tilelang.language as T

HALF = "float16"
FLOAT = "float32"


def matmul(depth=256, stages=2, layout=None):
    """Its result goes out through a plain shared tile, unless that is given a `layout`."""

    @T.prim_func
    def kernel(
        a: T.Tensor((256, depth), HALF),
        b: T.Tensor((depth, 256), HALF),
        c: T.Tensor((256, 256), HALF),
    ):
        with T.Kernel(2, 2, threads=128) as (column, row):
            left = T.alloc_shared((128, 32), HALF)
            right = T.alloc_shared((32, 128), HALF)
            total = T.alloc_fragment((128, 128), FLOAT)
            result = T.alloc_shared((128, 128), HALF)
            if layout is not None:
                T.annotate_layout({result: layout})
            T.clear(total)
            for step in T.Pipelined(depth // 32, num_stages=stages):
                T.copy(a[row * 128, step * 32], left)
                T.copy(b[step * 32, column * 128], right)
                T.gemm(left, right, total)
            T.copy(total, result)
            T.copy(result, c[row * 128, column * 128])

    return kernel


def transpose(dtype=FLOAT, layout=None):
    @T.prim_func
    def kernel(x: T.Tensor((128, 128), dtype), y: T.Tensor((128, 128), dtype)):
        with T.Kernel(2, 2, threads=128) as (column, row):
            tile = T.alloc_shared((64, 64), dtype)
            if layout is not None:
                T.annotate_layout({tile: layout})
            T.copy(x[row * 64, column * 64], tile)
            for i, j in T.Parallel(64, 64):
                y[column * 64 + i, row * 64 + j] = tile[j, i]

    return kernel


def direct_transpose():
    @T.prim_func
    def kernel(x: T.Tensor((64, 64), FLOAT), y: T.Tensor((64, 64), FLOAT)):
        with T.Kernel(1, threads=128):
            for i, j in T.Parallel(64, 64):
                y[i, j] = x[j, i]

    return kernel


def softmax(width=1024):
    @T.prim_func
    def kernel(x: T.Tensor((8, width), FLOAT), y: T.Tensor((8, width), FLOAT)):
        with T.Kernel(2, threads=128) as block:
            rows = T.alloc_fragment((4, width), FLOAT)
            top = T.alloc_fragment((4,), FLOAT)
            sums = T.alloc_fragment((4,), FLOAT)
            T.copy(x[block * 4, 0], rows)
            T.reduce_max(rows, top, dim=1)
            for i, j in T.Parallel(4, width):
                rows[i, j] = T.exp(rows[i, j] - top[i])
            T.reduce_sum(rows, sums, dim=1)
            for i, j in T.Parallel(4, width):
                y[block * 4 + i, j] = rows[i, j] / sums[i]

    return kernel


def ragged_copy(rows=50, columns=101):
    @T.prim_func
    def kernel(x: T.Tensor((rows, columns), HALF), y: T.Tensor((rows, columns), HALF)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 128), HALF)
            T.copy(x[0, 0], tile)
            T.copy(tile, y[0, 0])

    return kernel


def scale(length=None):
    length = length or T.dynamic("length")

    @T.prim_func
    def kernel(x: T.Tensor((length,), FLOAT), y: T.Tensor((length,), FLOAT)):
        with T.Kernel(T.ceildiv(length, 512), threads=128) as block:
            for i in T.Parallel(512):
                y[block * 512 + i] = x[block * 512 + i] * 2

    return kernel


def lookup():
    @T.prim_func
    def kernel(
        table: T.Tensor((100, 128), FLOAT),
        ids: T.Tensor((8,), "int32"),
        y: T.Tensor((8, 128), FLOAT),
    ):
        with T.Kernel(1, threads=128):
            for i, j in T.Parallel(8, 128):
                y[i, j] = table[ids[i], j]

    return kernel


def column_sums():
    @T.prim_func
    def kernel(x: T.Tensor((64, 128), FLOAT), y: T.Tensor((256,), FLOAT)):
        with T.Kernel(1, threads=128):
            for i, j in T.Parallel(64, 128):
                T.atomic_add(y[j * 2], x[i, j])

    return kernel


def by_thread(stride=2):
    """Plain CUDA style, on a block of 16x4 threads, with a triangular loop."""

    @T.prim_func
    def kernel(x: T.Tensor((4096,), FLOAT), y: T.Tensor((4096,), FLOAT)):
        with T.Kernel(1, threads=(16, 4)):
            thread = T.get_thread_binding(1) * 16 + T.get_thread_binding(0)
            line = T.alloc_shared((2048,), FLOAT)
            line[thread * stride] = x[thread]
            for step in T.serial(thread // 8):
                y[step * 64 + thread] = x[step * 512 + thread * 3]
            if thread < 40:
                y[2048 + thread] = line[(63 - thread) * stride]

    return kernel


def causal_scores():
    """A later block makes more trips."""

    @T.prim_func
    def kernel(q: T.Tensor((256, 64), HALF), y: T.Tensor((256, 64), HALF)):
        with T.Kernel(4, threads=128) as block:
            own = T.alloc_shared((64, 64), HALF)
            other = T.alloc_shared((64, 64), HALF)
            scores = T.alloc_fragment((64, 64), FLOAT)
            T.copy(q[block * 64, 0], own)
            T.clear(scores)
            for step in T.Pipelined(block + 1, num_stages=2):
                T.copy(q[step * 64, 0], other)
                T.gemm(own, other, scores, transpose_B=True, policy=T.GemmWarpPolicy.FullRow)
            T.copy(scores, y[block * 64, 0])

    return kernel


def bytes_product():
    @T.prim_func
    def kernel(a: T.Tensor((64, 128), "int8"), y: T.Tensor((64, 64), "int32")):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 128), "int8")
            total = T.alloc_fragment((64, 64), "int32")
            result = T.alloc_shared((64, 64), "int32")
            T.copy(a, tile)
            T.gemm(tile, tile, total, transpose_B=True, clear_accum=True)
            T.copy(total, result)
            T.copy(result, y)

    return kernel


def running_sums():
    @T.prim_func
    def kernel(x: T.Tensor((32, 64), FLOAT), y: T.Tensor((32, 64), FLOAT)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((32, 64), FLOAT)
            T.copy(x, tile)
            T.cumsum(tile, dim=1)
            T.copy(tile, y)

    return kernel


def neighbours(pitch=4):
    """Each thread adds up four neighbours in shared memory, one statement at a time."""

    @T.prim_func
    def kernel(x: T.Tensor((128 * pitch,), FLOAT), y: T.Tensor((128,), FLOAT)):
        with T.Kernel(1, threads=128):
            thread = T.get_thread_binding()
            staged = T.alloc_shared((128 * pitch,), FLOAT)
            total = T.alloc_local((1,), FLOAT)
            T.copy(x, staged)
            total[0] = 0
            for k in T.unroll(4):
                total[0] += staged[(127 - thread) * pitch + k]
            y[thread] = total[0]

    return kernel


def vector_atomic(dtype=FLOAT):
    @T.prim_func
    def kernel(x: T.Tensor((512,), dtype), y: T.Tensor((512,), dtype)):
        with T.Kernel(1, threads=128):
            thread = T.get_thread_binding()
            T.atomic_addx4(y[thread * 4], x[thread * 4])

    return kernel

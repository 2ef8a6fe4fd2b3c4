"""Kernels that TileLang rejects. A comment marks each line that we expect to be named."""

import tilelang.language as T

HALF = "float16"
FLOAT = "float32"
ROWS = T.GemmWarpPolicy.FullRow
COLUMNS = T.GemmWarpPolicy.FullCol


def Tile(dtype=HALF, rows=64, columns=64):
    return T.Tensor((rows, columns), dtype)


def chained_products(threads=128):
    """The default policy splits the scores by columns, and the second product wants whole rows."""

    @T.prim_func
    def kernel(x: Tile(rows=512), y: Tile(FLOAT)):
        with T.Kernel(1, threads=threads):
            keys = T.alloc_shared((64, 64), HALF)
            scores = T.alloc_fragment((64, 64), FLOAT)
            weights = T.alloc_fragment((64, 64), HALF)
            total = T.alloc_fragment((64, 64), FLOAT)
            T.clear(total)
            for step in T.Pipelined(8, num_stages=2):
                T.copy(x[step * 64, 0], keys)
                T.gemm(keys, keys, scores, transpose_B=True, clear_accum=True)  # conflict
                T.copy(scores, weights)  # conflict
                T.gemm(weights, keys, total)  # conflict
            T.copy(total, y)

    return kernel


def too_many_warps():
    """On sm90, eight warps cannot all take rows of 64."""

    @T.prim_func
    def kernel(x: Tile(rows=512), y: Tile(FLOAT)):
        with T.Kernel(1, threads=256):
            keys = T.alloc_shared((64, 64), HALF)
            scores = T.alloc_fragment((64, 64), FLOAT)
            weights = T.alloc_fragment((64, 64), HALF)
            total = T.alloc_fragment((64, 64), FLOAT)
            T.clear(total)
            for step in T.Pipelined(8, num_stages=2):
                T.copy(x[step * 64, 0], keys)
                T.gemm(keys, keys, scores, clear_accum=True, policy=ROWS)  # conflict
                T.copy(scores, weights)  # conflict
                T.gemm(weights, keys, total, policy=ROWS)  # conflict
            T.copy(total, y)

    return kernel


def transposed_sum():
    @T.prim_func
    def kernel(x: Tile(), y: Tile(FLOAT)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), HALF)
            left = T.alloc_fragment((64, 64), FLOAT)
            right = T.alloc_fragment((64, 64), FLOAT)
            T.copy(x, tile)
            T.gemm(tile, tile, left, clear_accum=True)  # conflict
            T.gemm(tile, tile, right, transpose_B=True, clear_accum=True)  # conflict
            for i, j in T.Parallel(64, 64):  # conflict
                left[i, j] += right[j, i]
            T.copy(left, y)

    return kernel


def gated_halves():
    @T.prim_func
    def kernel(x: Tile(), y: Tile(FLOAT, columns=32)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), HALF)
            both = T.alloc_fragment((64, 64), FLOAT)
            T.copy(x, tile)
            T.gemm(tile, tile, both, clear_accum=True)
            for i, j in T.Parallel(64, 32):  # conflict
                y[i, j] = both[i, j] * T.sigmoid(both[i, j + 32])

    return kernel


def trace():
    @T.prim_func
    def kernel(x: Tile(), y: T.Tensor((64,), FLOAT)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), HALF)
            square = T.alloc_fragment((64, 64), FLOAT)
            T.copy(x, tile)
            T.gemm(tile, tile, square, clear_accum=True)  # conflict
            for i in T.Parallel(64):  # conflict
                y[i] = square[i, i]

    return kernel


def two_policies_one_accumulator():
    @T.prim_func
    def kernel(x: Tile(), y: Tile(FLOAT)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), HALF)
            total = T.alloc_fragment((64, 64), FLOAT)
            T.copy(x, tile)
            T.gemm(tile, tile, total, clear_accum=True, policy=ROWS)  # conflict
            T.gemm(  # conflict
                tile,
                tile,
                total,
                policy=COLUMNS,
            )
            T.copy(total, y)

    return kernel


def two_policies_added():
    @T.prim_func
    def kernel(x: Tile(), y: Tile(FLOAT)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), HALF)
            gate = T.alloc_fragment((64, 64), FLOAT)
            up = T.alloc_fragment((64, 64), FLOAT)
            T.copy(x, tile)
            T.gemm(tile, tile, gate, clear_accum=True, policy=ROWS)  # conflict
            T.gemm(tile, tile, up, clear_accum=True)  # conflict
            for i, j in T.Parallel(64, 64):  # conflict
                up[i, j] *= gate[i, j]
            T.copy(up, y)

    return kernel


def rows_and_columns_into_one():
    """One vector takes the maximum of the rows, and then that of the columns."""

    @T.prim_func
    def kernel(x: Tile(), y: T.Tensor((64,), FLOAT)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), HALF)
            scores = T.alloc_fragment((64, 64), FLOAT)
            top = T.alloc_fragment((64,), FLOAT)
            T.copy(x, tile)
            T.gemm(tile, tile, scores, clear_accum=True)  # conflict
            T.reduce_max(scores, top, dim=1)  # conflict
            T.reduce_max(scores, top, dim=0, clear=False)  # conflict
            T.copy(top, y)

    return kernel


def broadcast_along_the_wrong_axis():
    @T.prim_func
    def kernel(x: Tile(), y: Tile(FLOAT)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), HALF)
            scores = T.alloc_fragment((64, 64), FLOAT)
            sums = T.alloc_fragment((64,), FLOAT)
            T.copy(x, tile)
            T.gemm(tile, tile, scores, clear_accum=True)  # conflict
            T.reduce_sum(scores, sums, dim=1)  # conflict
            for i, j in T.Parallel(64, 64):  # conflict
                scores[i, j] /= sums[j]
            T.copy(scores, y)

    return kernel


def scale_from_another_policy():
    @T.prim_func
    def kernel(x: Tile(), y: Tile(FLOAT)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), HALF)
            scores = T.alloc_fragment((64, 64), FLOAT)
            output = T.alloc_fragment((64, 64), FLOAT)
            top = T.alloc_fragment((64,), FLOAT)
            T.copy(x, tile)
            T.gemm(tile, tile, scores, clear_accum=True, policy=ROWS)  # conflict
            T.reduce_max(scores, top, dim=1)  # conflict
            T.gemm(tile, tile, output, clear_accum=True, policy=COLUMNS)  # conflict
            for i, j in T.Parallel(64, 64):  # conflict
                output[i, j] *= top[i]
            T.copy(output, y)

    return kernel


def neighbours_difference():
    @T.prim_func
    def kernel(x: Tile(FLOAT), y: Tile(FLOAT, columns=63)):
        with T.Kernel(1, threads=128):
            values = T.alloc_fragment((64, 64), FLOAT)
            T.copy(x, values)
            for i, j in T.Parallel(64, 63):  # conflict
                y[i, j] = values[i, j + 1] - values[i, j]

    return kernel


def ragged_product():
    """No way of placing four warps covers 48x24 in whole instructions."""

    @T.prim_func
    def kernel(x: Tile(rows=48), w: Tile(columns=24), y: Tile(FLOAT, 48, 24)):
        with T.Kernel(1, threads=128):
            left = T.alloc_shared((48, 64), HALF)
            right = T.alloc_shared((64, 24), HALF)
            total = T.alloc_fragment((48, 24), FLOAT)
            T.copy(x, left)
            T.copy(w, right)
            T.gemm(left, right, total, clear_accum=True)  # conflict
            T.copy(total, y)

    return kernel


def ragged_softmax():
    @T.prim_func
    def kernel(x: Tile(FLOAT, 12, 100), y: Tile(FLOAT, 12, 100)):
        with T.Kernel(1, threads=128):
            values = T.alloc_fragment((12, 100), FLOAT)
            top = T.alloc_fragment((12,), FLOAT)
            T.copy(x, values)
            T.reduce_max(values, top, dim=1)  # conflict
            for i, j in T.Parallel(12, 100):
                y[i, j] = values[i, j] - top[i]

    return kernel


def ragged_slice():
    @T.prim_func
    def kernel(x: Tile(), y: Tile(FLOAT, columns=20)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), HALF)
            total = T.alloc_fragment((64, 64), FLOAT)
            T.copy(x, tile)
            T.gemm(tile, tile, total, clear_accum=True)  # conflict
            for i, j in T.Parallel(64, 20):  # conflict
                y[i, j] = total[i, j * 3]

    return kernel


def too_few_rows():
    @T.prim_func
    def kernel(x: Tile(rows=16, columns=16), y: Tile(FLOAT, 16, 16)):
        with T.Kernel(1, threads=256):
            tile = T.alloc_shared((16, 16), HALF)
            total = T.alloc_fragment((16, 16), FLOAT)
            T.copy(x, tile)
            T.gemm(tile, tile, total, clear_accum=True)  # conflict
            T.copy(total, y)

    return kernel


def annotated_accumulator():
    by_rows = T.Fragment((64, 64), forward_fn=lambda i, j: (i * 2 + j // 32, j % 32))

    @T.prim_func
    def kernel(x: Tile(), y: Tile(FLOAT)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), HALF)
            total = T.alloc_fragment((64, 64), FLOAT)
            T.annotate_layout({total: by_rows})  # conflict
            T.copy(x, tile)
            T.gemm(tile, tile, total, clear_accum=True)  # conflict
            T.copy(total, y)

    return kernel


def across_thread_ranges():
    """One warp group starts a sum, and the whole block adds to it."""

    @T.prim_func
    def kernel(x: Tile(), y: Tile(FLOAT)):
        with T.Kernel(1, threads=256):
            tile = T.alloc_shared((64, 64), HALF)
            total = T.alloc_fragment((64, 64), FLOAT)
            T.copy(x, tile)
            with T.ws(0):
                T.gemm(tile, tile, total, clear_accum=True)  # conflict
            T.gemm(tile, tile, total)  # conflict
            T.copy(total, y)

    return kernel


def accumulator_as_operand():
    """A product's result is used at once as the next one's right-hand side."""

    @T.prim_func
    def kernel(x: Tile(), y: Tile(FLOAT)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), HALF)
            inner = T.alloc_fragment((64, 64), HALF)
            outer = T.alloc_fragment((64, 64), FLOAT)
            T.copy(x, tile)
            T.gemm(tile, tile, inner, clear_accum=True)  # conflict
            T.gemm(tile, inner, outer, clear_accum=True)  # conflict
            T.copy(outer, y)

    return kernel


def inside_a_macro():
    @T.macro
    def normalise(values, sums):
        T.reduce_sum(values, sums, dim=0)  # conflict
        for i, j in T.Parallel(64, 64):  # conflict
            values[i, j] /= sums[i]

    @T.prim_func
    def kernel(x: Tile(), y: Tile(FLOAT)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), HALF)
            scores = T.alloc_fragment((64, 64), FLOAT)
            totals = T.alloc_fragment((64,), FLOAT)
            T.copy(x, tile)
            T.gemm(tile, tile, scores, clear_accum=True)  # conflict
            normalise(scores, totals)
            T.copy(scores, y)

    return kernel

import tilelang
import tilelang.language as T


@tilelang.jit
def transpose(n):
    @T.prim_func
    def main(x: T.Tensor((n, n), "float32"), out: T.Tensor((n, n), "float32")):
        with T.Kernel(n // 32, n // 32, threads=256) as (r, c):
            tile = T.alloc_shared((32, 32), "float32")
            T.copy(x[r * 32, c * 32], tile)
            for i, j in T.Parallel(32, 32):
                out[c * 32 + i, r * 32 + j] = tile[j, i]

    return main

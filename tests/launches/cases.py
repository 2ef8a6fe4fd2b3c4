"""Launches of the kernels in `classics/`, which are of the kinds that courses and blogs use."""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

import layout_explorer as lx

FOLDER = Path(__file__).parent / "classics"


class Data(NamedTuple):
    """Whole numbers below `most`, so that sums are exact. With a `box`, it is a tensor map."""

    dtype: str
    shape: tuple | int
    least: int = -4
    most: int = 5
    box: tuple = ()

    def array(self, seed):
        n = np.arange(np.prod(self.shape), dtype=np.uint64) + np.uint64(zlib.crc32(seed.encode()))
        mixed = (n * n * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)).astype(np.int64)
        return (
            (mixed % (self.most - self.least) + self.least).astype(self.dtype).reshape(self.shape)
        )


class Case(NamedTuple):
    """`error` is what its floats may differ by, beside the largest of them."""

    file: str
    args: tuple
    grid: tuple | int
    block: tuple | int
    shared_bytes: int = 0
    error: float = 0


def zeros(dtype, shape):
    return Data(dtype, shape, 0, 1)


def product(n):
    return Data("f4", (n, n)), Data("f4", (n, n)), Data("f4", (n, n)), n


def attention(dtype):
    return *[Data(dtype, (64, 32))] * 3, zeros("f4", (64, 32)), 64


CASES = {
    "sum_divergent": Case("reductions", (Data("i4", 1000), zeros("i4", 4), 1000), 4, 256, 1024),
    "sum_strided": Case("reductions", (Data("f8", 512), zeros("f8", 2)), 2, 256),
    "sum_two_loads": Case("reductions", (Data("f4", 768), zeros("f4", 3)), 3, 128),
    "sum_lockstep": Case("reductions", (Data("i4", 256), zeros("i4", 2)), 2, 128),
    "sum_shuffles<256>": Case("reductions", (Data("f4", (1500, 4)), zeros("f4", 1), 1500), 3, 256),
    "sum_groups": Case("reductions", (Data("i4", 256), zeros("i4", 8)), 2, 128),
    "scan_doubling": Case("reductions", (Data("i4", 512), zeros("i4", 512)), 2, 256),
    "scan_in_place": Case("reductions", (Data("i4", 128), zeros("i4", 128)), 1, 128),
    "compact": Case("reductions", (Data("i4", 512), zeros("i4", 512), zeros("i4", 2)), 2, 256),
    "bitonic": Case("reductions", (Data("i4", 512, -999, 999),), 2, 256),
    "radix_sort": Case("reductions", (Data("i4", 256, -99999, 99999),), 1, 64),
    "gemm_naive": Case("products", product(50), (2, 4), (32, 16)),
    "gemm_shared": Case("products", product(70), (5, 5), (16, 16)),
    "gemm_columns": Case("products", product(128), (2, 2), 512),
    "gemm_vectors<128, 8, 8>": Case("products", product(128), 1, 256),
    "gemm_pipelined": Case("products", product(96), (3, 3), 256),
    "gemv_packed": Case(
        "products",
        (Data("i4", (16, 80), 0, 2**24), Data("i4", 80, 0, 2**24), zeros("i4", 16), 80),
        4,
        (32, 4),
    ),
    "convolve": Case(
        "images", (Data("f4", (40, 50)), zeros("f4", (40, 50)), 50, 40), (4, 3), (16, 16)
    ),
    "grey": Case(
        "images", (Data("u1", (30, 75, 3), 0, 256), zeros("u1", (30, 75)), 75, 30), (5, 2), (16, 16)
    ),
    "heat": Case(
        "images",
        (Data("f8", (16,) * 3), zeros("f8", (16,) * 3), 16),
        (2, 4, 4),
        (8, 4, 4),
        error=1e-14,
    ),
    "short_halo": Case("images", (Data("i4", 256), zeros("i4", 256)), 1, 256, 1024),
    "private_histogram": Case("images", (Data("u1", 3000, 0, 256), zeros("u4", 64), 3000), 3, 128),
    "bodies": Case("images", (Data("f4", (128, 4)), zeros("f4", (128, 4)), 128), 2, 64, 1024, 1e-5),
    "mandelbrot": Case("images", (zeros("i2", (48, 48)), 48), (3, 6), (16, 8)),
    "norm_and_quantise": Case(
        "images", (Data("f2", (6, 200)), zeros("u2", (6, 100)), zeros("f4", 6), 100), 6, 32
    ),
    "flash_plain": Case("attention", attention("f4"), 2, 32, error=1e-5),
    "flash_tensor": Case("attention", attention("f2"), 2, 64, error=1e-3),
    "cute_transpose": Case(
        "cute_copy", (Data("f4", (64, 64), 0, 999), zeros("f4", (64, 64)), 64), (2, 2), 128
    ),
    "hopper_gemm": Case(
        "hopper",
        (
            Data("f2", (128, 256), box=(64, 64)),
            Data("f2", (32, 256), box=(16, 64)),
            zeros("f4", (128, 32)),
            32,
            256,
        ),
        (2, 2),
        160,
    ),
    "pascal": Case("images", (zeros("u8", (40, 64)), 40), 1, 64),
}


def arrays_of(name):
    given = enumerate(CASES[name].args)
    return {place: x.array(f"{name} {place}") for place, x in given if isinstance(x, Data)}


def launched(name, source):
    case, arrays = CASES[name], arrays_of(name)
    args = [arrays.get(place, value) for place, value in enumerate(case.args)]
    for place in (place for place in arrays if case.args[place].box):
        args[place] = lx.tensor_map(arrays[place], case.args[place].box, swizzle=128)
    return lx.inspect_kernel(
        source, args, grid=case.grid, block=case.block, shared_bytes=case.shared_bytes
    )

"""What each kind of waste costs in time. It needs an NVIDIA GPU, CuPy, PyTorch and Triton.

`python -m benchmarks.waste > tests/recordings/h100_times.json` records it again.
"""

import json
import statistics

import cupy
import torch
import triton
import triton.language as tl

from benchmarks.waste_cases import STAGED, THREADS, Copy, wasteful_copies

BYTES = 256 * 2**20
RUNS = 21
SIDE = 4096
TYPES = {1: "char", 2: "short", 4: "float", 16: "float4"}


def median_time(launch):
    def once():
        start, stop = cupy.cuda.Event(), cupy.cuda.Event()
        launch()  # so that the card is busy when the clock starts
        start.record()
        launch()
        stop.record()
        stop.synchronize()
        return cupy.cuda.get_elapsed_time(start, stop)

    return statistics.median(once() for _ in range(RUNS))


def source_of(copy):
    each = f'_Pragma("unroll") for (unsigned k = 0; k < {copy.values}; ++k)'
    staging = f"""
      volatile __shared__ float tile[{STAGED + copy.rereads}];
      {each} tile[{copy.in_shared}] = held[k];
      __syncthreads();
      for (unsigned r = 0; r < {copy.rereads}; ++r) {{ {each} held[k] += tile[{copy.in_shared} + r]; }}
    """  # noqa: E501
    element = TYPES[copy.size]
    return f"""
    extern "C" __global__ void copy(const {element}* from, {element}* to) {{
      unsigned t = threadIdx.x;
      from += size_t(blockIdx.x) * {copy.span(copy.load)};
      to += size_t(blockIdx.x) * {copy.span(copy.store)};
      {element} held[{copy.values}];
      {each} held[k] = from[{copy.load}];
      {staging if copy.ways else ""}
      {each} to[{copy.store}] = held[k];
    }}""".replace("//", "/")


def time_of(copy, arrays):
    kernel = cupy.RawKernel(source_of(copy), "copy")
    blocks = BYTES // (copy.size * copy.values * THREADS)
    return median_time(lambda: kernel((blocks,), (THREADS,), arrays))


def product(a, b, c, pitch, SIDE: tl.constexpr):
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)
    columns = tl.program_id(1) * 128 + tl.arange(0, 128)
    depth = tl.arange(0, 32)
    total = tl.zeros((128, 128), tl.float32)
    for k in range(0, SIDE, 32):
        left = tl.load(a + rows[:, None] * pitch + (k + depth)[None, :])
        right = tl.load(b + (k + depth)[:, None] * pitch + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * SIDE + columns[None, :], total.to(tl.float16))


def narrow_product():
    """The data is the same. Triton only cannot prove that its rows are aligned."""
    a, b, c = torch.randn(3, SIDE, SIDE, device="cuda", dtype=torch.float16)
    grid = (SIDE // 128, SIDE // 128)
    narrow, wide = triton.jit(product, do_not_specialize=["pitch"]), triton.jit(product)
    slow = median_time(lambda: narrow[grid](a, b, c, SIDE, SIDE))
    return slow / median_time(lambda: wide[grid](a, b, c, SIDE, SIDE))


def main():
    arrays = tuple(cupy.zeros(9 * BYTES, cupy.uint8) for _ in range(2))
    best = time_of(Copy(2, 16), arrays)
    waste = {
        name: time_of(copy, arrays) / time_of(copy.mended, arrays)
        for name, copy in wasteful_copies().items()
    }
    narrow = {
        f"copy, {values} of {size} bytes for each thread": time_of(Copy(values, size), arrays)
        / best
        for values, size in ((1, 4), (4, 4), (1, 2), (4, 2), (16, 2), (4, 1), (16, 1))
    }
    narrow["matrix product, 2 bytes at a time"] = narrow_product()
    recording = {
        "card": torch.cuda.get_device_name(),
        "terabytes_per_second": round(2 * BYTES / best / 1e9, 2),
        "waste": {name: round(ratio, 2) for name, ratio in waste.items()},
        "narrow": {name: round(ratio, 2) for name, ratio in narrow.items()},
    }
    print(json.dumps(recording, indent=1))


if __name__ == "__main__":
    main()

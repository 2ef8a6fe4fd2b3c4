"""Ten kernels, each with a planted slip. The first fix is applied as a user would, and timed.

`python -m benchmarks.slips`. The fix is found on a small launch. With a GPU, a large one is timed.
"""

import importlib.util
import sys
import tempfile
from pathlib import Path

import torch
import triton
import triton.language as tl

import layout_explorer as lx
from tests.live import triton_kernels as kernels

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SMALL, LARGE = 32, 32768  # rows


@triton.jit
def gated_kernel(x, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    gate = tl.load(x + 2 * at)
    value = tl.load(x + 2 * at + 1)
    tl.store(out + at, value * tl.sigmoid(gate.to(tl.float32)))


@triton.jit
def embedding_kernel(table, words, out, width, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(table + tl.load(words + tl.program_id(0)) * width + at, mask=at < width)
    tl.store(out + tl.program_id(0) * width + at, row, mask=at < width)


@triton.jit
def product_kernel(a, b, c, pitch, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    at = tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, 512, TILE):
        right = tl.load(b + (start + at[:, None]) * TILE + at[None, :])
        total = tl.dot(tl.load(a + rows * pitch + start + at[None, :]), right, total)
    tl.store(c + rows * TILE + at[None, :], total)


def halves(*shape):
    return torch.randn(*shape, device=DEVICE).half()


def slips(rows):
    """Each is its kernel, its grid, its arguments and its settings."""

    def over(n):
        return lambda meta: (triton.cdiv(n, meta["BLOCK"]),)

    n, wide = rows * 1024, {"BLOCK": 1024}
    x, y, out, padded = halves(n), halves(n), halves(n), halves(rows, 1032)
    starts = 1032 * torch.arange(rows, device=DEVICE, dtype=torch.int32)
    words, side = torch.randperm(rows, device=DEVICE), max(rows // 4, 64)
    square = torch.randn(side, side, device=DEVICE)
    return {
        "interleaved floats, in and out": (
            kernels.rotate_kernel,
            over(n // 2),
            (x.float(), out.float(), n // 2),
            wide,
        ),
        "interleaved halves, in": (gated_kernel, over(n // 2), (x, out), wide),
        "a pitch of 1,032": (kernels.rows_kernel, (rows,), (padded, padded.clone(), 1032), wide),
        "starts from a table": (
            kernels.segments_kernel,
            (rows,),
            (padded, starts, padded.clone()),
            wide,
        ),
        "a block of 128": (kernels.add_kernel, over(n), (x, y, out, n), {"BLOCK": 128}),
        "a length of 16n + 8": (kernels.add_kernel, over(n), (x, y, out, n - 8), wide),
        "a softmax on 32 warps": (
            kernels.softmax_kernel,
            (rows,),
            (x, out, 1024),
            wide | {"num_warps": 32},
        ),
        "embeddings of 1,000": (embedding_kernel, (rows,), (x, words, out, 1000), wide),
        "a product's pitch": (
            product_kernel,
            (rows // 32,),
            (padded, halves(512, 32), out, 1032),
            {"TILE": 32},
        ),
        "a Gluon tile with no swizzle": (
            kernels.staged_transpose_kernel,
            (side // 32,) * 2,
            (square, square.clone(), side),
            {"TILE": 32},
        ),
    }


def edited(kernel, fix, file):
    file.write_text(fix.source)
    spec = importlib.util.spec_from_file_location(file.stem, file)
    module = sys.modules[file.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, kernel.fn.__name__)


def microseconds(kernel, grid, args, settings):
    timed = triton.testing.do_bench(lambda: kernel[grid](*args, **settings), return_mode="median")
    return 1000 * timed


def run():
    large = slips(LARGE) if DEVICE == "cuda" else {}
    for number, (name, (kernel, grid, args, settings)) in enumerate(slips(SMALL).items()):
        with lx.capture() as launches:
            kernel[grid](*args, **settings)
        fix = next(iter(launches[0].fixes), None)
        yield f"{name}: {fix.description if fix else 'No fix.'}"
        if fix and large:
            _, grid, args, _ = large[name]
            pairs = (each.split("=") for each in fix.settings.split(", ") if each)
            changed = settings | {key: int(value) for key, value in pairs}
            with tempfile.TemporaryDirectory() as folder:
                mended = edited(kernel, fix, Path(folder, f"mended_{number}.py"))
                after = microseconds(mended, grid, args, changed)
            yield f"  from {microseconds(kernel, grid, args, settings):.0f} to {after:.0f} µs"


if __name__ == "__main__":
    for line in run():
        print(line, flush=True)

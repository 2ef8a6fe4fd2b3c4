"""Compile each example, try its fixes, and keep its state. It needs the `dev` extra."""

import json
import re
import zlib
from pathlib import Path

import torch

import layout_explorer as lx
from gallery import in_tilelang, in_triton, puzzles
from layout_explorer.course.puzzles import versions
from layout_explorer.panels import launches, stored
from layout_explorer.panels.states import ExplorerState, KernelState, Panels

HERE = Path(__file__).parent
PACKED = HERE.parent / "layout_explorer" / "panels" / "examples" / "gallery.bin"
SQUARES = "in=f32[64,64], out=f32[64,64], n=64"
SUMS = "in=f32[1024], out=f32[4]"


def of_cuda(name, args, grid, block, old="", new=""):
    texts = (HERE / "kernels.cu").read_text().split("\n\n")
    text = next(each for each in texts if f" {name}(" in each).replace(old, new).strip() + "\n"
    state = launches.run(KernelState(text, args=args, program="", grid=grid, block=block), None)
    return stored.as_json(ExplorerState("kernel", (), Panels(kernel=state)))


def before_and_after(call):
    """Its arrays become recipes, so that they have values in any Python."""
    with lx.capture("sm80") as found:
        call()
    for report in (found[0], found[0].fixes[0].after):
        state = lx.explore(report).state
        own = state["panels"]["kernel"]
        own["args"] = re.sub(r" #\w+", "", own["args"])
        yield state


def examples():
    tiled = ("transpose", SQUARES, "2, 2", "32, 8")
    yield "CUDA: a direct transpose", of_cuda("transpose_direct", *tiled[1:])
    yield "CUDA: a tile with a conflict", of_cuda(*tiled)
    yield "CUDA: a padded tile", of_cuda(*tiled, "[32][32]", "[32][33]")
    yield "CUDA: a missing barrier", of_cuda(*tiled, "  __syncthreads();\n", "")
    yield "CUDA: a strided sum", of_cuda("sum_strided", SUMS, "4", "256")
    yield "CUDA: a halving sum", of_cuda("sum_halving", SUMS, "4", "256")
    yield "CUDA: x and y mixed up", of_cuda("scale", "a=f32[64,64], n=64", "2, 2", "32, 32")
    factors = "a=f32[64,64], b=f32[64,64], c=f32[64,64], n=64"
    yield "CUDA: a tiled product", of_cuda("matmul", factors, "4, 4", "16, 16")
    x, out = torch.rand(2, 64, 64).unbind()
    x, out = x.clone(), out.clone()
    pairs = before_and_after(lambda: in_triton.butterfly[(4,)](x.ravel(), out.ravel(), 512))
    yield from zip(("Triton: interleaved pairs", "Triton: pairs at once"), pairs, strict=True)
    tiles = before_and_after(lambda: in_tilelang.transpose(64)(x, out))
    yield from zip(("TileLang: a plain tile", "TileLang: a swizzled tile"), tiles, strict=True)


if __name__ == "__main__":
    states = {
        title: state | {"panels": {"kernel": state["panels"]["kernel"]}}
        for title, state in examples()
    }
    PACKED.write_bytes(zlib.compress(json.dumps(states).encode(), 9))
    versions.PACKED.write_bytes(zlib.compress(json.dumps(puzzles.states()).encode(), 9))

"""Compile one product for each of AMD's newer instructions, and print the operands that differ.

Triton chooses the instruction and the layouts. It runs in a process of its own.
"""

import json
import os
import re

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import layout_explorer as lx

TYPES = {"f16": "fp16", "f32": "fp32", "iu8": "i8", "fp8": "fp8e4nv", "bf8": "fp8e5", "fp4": "u8"}
FORMATS = {"fp8": "e4m3", "fp4": "e2m1"}


@triton.jit
def plain(a, b, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
    left = tl.load(a + m[:, None] * K + k[None, :])
    right = tl.load(b + n[None, :] * K + k[:, None])
    tl.store(c + m[:, None] * N + n[None, :], tl.dot(left, right, input_precision="ieee"))


@triton.jit
def scaled(a, b, c, scales, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr,
           A: tl.constexpr, B: tl.constexpr):  # fmt: skip
    m, n, block = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K // 32)
    left = tl.load(a + m[:, None] * K + tl.arange(0, K // 2 if A == "e2m1" else K)[None, :])
    right = tl.load(b + n[None, :] * K + tl.arange(0, K // 2 if B == "e2m1" else K)[:, None])
    of_a = tl.load(scales + m[:, None] * 4 + block[None, :])
    of_b = tl.load(scales + n[:, None] * 8 + block[None, :])
    tl.store(c + m[:, None] * N + n[None, :], tl.dot_scaled(left, of_a, A, right, of_b, B))


def compiled(entry):
    """Two warps, since Triton does not use a scaled MFMA with one."""
    m, n, k = entry.shape
    signature = {
        name: "*" + TYPES.get(kind, kind) for name, kind in zip("abc", entry.types, strict=True)
    }
    constants = {"M": 2 * m, "N": n, "K": k}
    if entry.scale_a:
        signature["scales"] = "*u8"
        constants["A"], constants["B"] = (FORMATS[kind] for kind in entry.types[:2])
    signature |= dict.fromkeys(constants, "constexpr")
    is_mfma = entry.warp_size == 64
    return triton.compile(
        ASTSource(scaled if entry.scale_a else plain, signature, constants),
        target=GPUTarget("hip", "gfx950" if is_mfma else "gfx1250", entry.warp_size),
        options={"num_warps": 2} | ({"matrix_instr_nonkdim": m} if is_mfma else {}),
    )


def first_warp(fragment, turned=False):
    """By lane and slot: the row and the column."""
    point = np.unravel_index(fragment.tv[: fragment.warp_size].clip(0), fragment.shape)
    return np.stack(point[::-1] if turned else point, axis=-1)


def differing(entry, ttgir):
    aliases = "\n".join(line for line in ttgir.splitlines() if re.match("#(mma|linear)", line))
    dot = next(line for line in ttgir.splitlines() if "= tt.dot" in line)
    types = re.findall(r"tensor<\w+, (?:#ttg[^>]*>|#\w+)>", dot)
    names = ["a", "scale_a", "b", "scale_b", "c"] if entry.scale_a else "abc"
    for name, text in zip(names, types, strict=True):
        # Triton computes the transposed product, and keeps B's scales as N x blocks.
        theirs = first_warp(lx.parse(f"{aliases}\n{text}"), turned=name in ("c", "scale_b"))
        held = getattr(entry, name)
        ours = first_warp(held)
        if name in "ab" and held.element_bits == 4:  # Triton counts bytes of two
            ours = ours[:, ::2] // ([1, 2] if name == "a" else [2, 1])
        used = (held.tv >= 0).all(axis=1)
        if ours.shape != theirs.shape or not np.array_equal(ours[used], theirs[used]):
            yield name


if __name__ == "__main__":
    for entry in lx.instructions():
        if "Triton 3.9 compiles" in entry.evidence:
            kernel = compiled(entry)
            turned = re.sub(r"(.f8|fp8)_(.f8|fp8)$", r"\2_\1", entry.name.partition(".")[0])
            is_used = turned in kernel.asm["amdgcn"]
            wrong = list(differing(entry, kernel.asm["ttgir"])) if is_used else ["not used"]
            print(json.dumps({"name": entry.name, "wrong": wrong}), flush=True)
    os._exit(0)  # Triton's bindings complain at length of objects that are alive at exit

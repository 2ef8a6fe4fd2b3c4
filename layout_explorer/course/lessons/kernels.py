"""Lessons 15 to 19: the launches that judge each kernel puzzle. The first is the stated one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from layout_explorer.catalog.lookup import instruction
from layout_explorer.course.judges import Exercise, all_of
from layout_explorer.course.puzzles.judging import kernel_judge
from layout_explorer.kernels.report import KernelReport

_SUMS = "x=f32[4,256] 1..2, out=f32[4] ?"


def _one_element_each(report: KernelReport) -> str | None:
    warps = math.prod(report.grid or ()) * math.prod(report.block or ()) // 32
    stores = [row for row in report.rows if row.kind == "global_store"]
    is_shared_out = sum(row.requests or 0 for row in stores) <= warps
    return None if is_shared_out else "a thread adds more than one element."


def _through_shared_memory(report: KernelReport) -> str | None:
    is_used = any(row.kind == "shared_load" for row in report.rows)
    return None if is_used else "it does not go by way of shared memory."


def _added(size: int, grid: int, block: int, more: str = "") -> Callable[[Any], Any]:
    args = f"a=f32[{size}], b=f32[{size}], out=f32[{size}] ?{more}"
    return kernel_judge(lambda a, b: {"out": a + b}, args, grid, block, check=_one_element_each)


def _introduced(width: int, height: int) -> Callable[[Any], Any]:
    warps, lanes = np.divmod(np.arange(width * height), 32)
    args = f"warps=i32[{height},{width}] ?, lanes=i32[{height},{width}] ?"
    return kernel_judge(lambda: {"warps": warps, "lanes": lanes}, args, 1, (width, height))


def threads() -> list[Exercise]:
    return [
        Exercise(
            all_of(_added(128, 4, 32), _added(192, 3, 64)),
            "How many threads are in the blocks that come before this one?",
        ),
        Exercise(
            all_of(_added(100, 4, 32, ", n=100"), _added(33, 2, 32, ", n=33")),
            "An array of n elements has the indices 0 to n - 1.",
        ),
        Exercise(
            all_of(_introduced(12, 8), _introduced(32, 2), _introduced(20, 3)),
            "First give each thread one number, counting along the rows of the block.",
        ),
        Exercise(
            kernel_judge(lambda x: {"out": x}, "x=f32[1024], out=f32[1024] ?", 1, 128, sectors=256),
            "Hold k still. Thread t + 1 should then have the element next to thread t's.",
        ),
    ]


def _transposed(rows: int, columns: int, **budget: Any) -> Callable[[Any], Any]:
    args = f"x=f32[{rows},{columns}], out=f32[{columns},{rows}] ?, rows={rows}, columns={columns}"
    grid = (columns // 32, rows // 32)
    return kernel_judge(lambda x: {"out": x.T}, args, grid, (32, 32), **budget)


def shared_memory() -> list[Exercise]:
    other_sizes = _transposed(32, 64)
    return [
        Exercise(
            kernel_judge(
                lambda x: {"out": x[::-1]},
                "x=f32[64], out=f32[64] ?",
                1,
                64,
                check=_through_shared_memory,
            ),
            "Every thread of the block must have written before any thread reads.",
        ),
        Exercise(
            all_of(_transposed(64, 96), other_sizes),
            "In out, the element is in row j and column i. How long is a row of out?",
        ),
        Exercise(
            all_of(_transposed(64, 96, sectors=1536), other_sizes),
            "In both global accesses, tx must be the part of the address that is not multiplied.",
        ),
        Exercise(
            all_of(_transposed(64, 96, sectors=1536, wavefronts=384), other_sizes),
            "Make each row of the tile start one bank later than the row above it.",
        ),
    ]


def _totalled(grid: int, width: int, height: int) -> Callable[[Any], Any]:
    args = f"x=f32[{grid * width * height}] 1..2, out=f32[1] zeros"
    return kernel_judge(lambda x: {"out": x.sum()}, args, grid, (width, height))


def _row_sums(x: Any) -> dict[str, Any]:
    return {"out": x.sum(axis=1)}


def reductions() -> list[Exercise]:
    warps = "x=f32[4,32] 1..2, out=f32[4] ?"
    return [
        Exercise(
            kernel_judge(_row_sums, _SUMS, 4, 256),
            "In a round, the threads that add are the multiples of 2 * gap. All the threads wait.",
        ),
        Exercise(
            kernel_judge(_row_sums, _SUMS, 4, 256, sectors=132, wavefronts=200),
            "Let the first half of what is left take in the second half.",
        ),
        Exercise(
            kernel_judge(_row_sums, warps, 2, 64, sectors=20, wavefronts=0),
            "Halve the gap, as in the last puzzle. All 32 lanes make each shuffle.",
        ),
        Exercise(
            all_of(_totalled(2, 16, 8), _totalled(3, 64, 2)),
            "A warp is 32 threads of the block's one numbering, whatever the length of a row.",
        ),
    ]


def _multiplied(n: int, **budget: Any) -> Callable[[Any], Any]:
    args = f"a=f32[{n},{n}], b=f32[{n},{n}], out=f32[{n},{n}] ?, n={n}"
    return kernel_judge(lambda a, b: {"out": a @ b}, args, (n // 16, n // 16), (16, 16), **budget)


def _on_tensor_cores(depth: int, **budget: Any) -> Callable[[Any], Any]:
    def product(a: Any, b: Any) -> dict[str, Any]:
        return {"out": a.astype(np.float64) @ b.astype(np.float64).T}

    args = f"a=f16[16,{depth}], b=f16[8,{depth}], out=f32[16,8] ?"
    return kernel_judge(product, args, 1, 32, uses=("ldmatrix", "mma"), **budget)


def products() -> list[Exercise]:
    accumulator = instruction("m16n8k16.row.col.f32.f16").c
    held = tuple(np.array([accumulator.elements(lane) for lane in range(32)]).transpose(2, 0, 1))
    return [
        Exercise(
            all_of(_multiplied(64, sectors=4608), _multiplied(48)),
            "For each 16 values of k: load both tiles, wait, multiply, and wait again.",
        ),
        Exercise(
            kernel_judge(
                lambda tile: {"out": tile[held]}, "tile=f32[16,8], out=f32[32,4] ?", 1, 32
            ),
            "Each of lane / 4, lane % 4, slot / 2 and slot % 2 moves the row or the column.",
        ),
        Exercise(
            _on_tensor_cores(16),
            "List what lanes 0, 7, 8, 15, 16 and 24 must point to, and look for the rule.",
        ),
        Exercise(
            _on_tensor_cores(64, wavefronts=32),
            "Eight rows in a run must put one chunk in eight places, each within its own row.",
        ),
    ]


def _softmax(x: Any) -> dict[str, Any]:
    return {"out": np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)}


def _butterflies(x: Any) -> dict[str, Any]:
    return {"out": np.stack([x[::2] + x[1::2], x[::2] - x[1::2]], axis=1)}


def in_triton() -> list[Exercise]:
    columns = "x=f32[64,256] 1..2, out=f32[256] ?, ROWS=64, COLUMNS=256, BLOCK=128"
    rows = "x=f32[16,200], out=f32[16,200] ?, COLUMNS=200, BLOCK=256"
    return [
        Exercise(
            kernel_judge(lambda x: {"out": x.sum(axis=0)}, columns, 2, sectors=2080),
            "Keep a vector of BLOCK sums, add a piece of each row to it, and store it once.",
        ),
        Exercise(
            kernel_judge(_softmax, rows, 16, sectors=800),
            "Load once and store once. What must a spare place hold, so that it adds 0 to the sum?",
        ),
        Exercise(
            kernel_judge(_butterflies, "x=f32[2048], out=f32[2048] ?, PAIRS=512", 2, sectors=512),
            "One load and one store, each of a PAIRS x 2 block.",
        ),
    ]

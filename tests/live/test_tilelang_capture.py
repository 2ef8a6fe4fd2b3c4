"""TileLang as its users call it, with no GPU. PyTorch gives the results that are expected."""

import pytest
import tilelang
import tilelang.language as T
import torch

import layout_explorer as lx
from tests.tilelang_kernels import working


@tilelang.jit(out_idx=[-1])
def product(n):
    m = T.dynamic("m")

    @T.prim_func
    def main(
        a: T.Tensor((m, n), "float16"),
        b: T.Tensor((n, n), "float16"),
        by: T.float32,
        c: T.Tensor((m, n), "float32"),
    ):
        with T.Kernel(T.ceildiv(m, 64), n // 64, threads=128) as (row, column):
            left = T.alloc_shared((64, 64), "float16")
            right = T.alloc_shared((64, 64), "float16")
            total = T.alloc_fragment((64, 64), "float32")
            T.clear(total)
            for step in T.Pipelined(n // 64, num_stages=2):
                T.copy(a[row * 64, step * 64], left)
                T.copy(b[step * 64, column * 64], right)
                T.gemm(left, right, total)
            for i, j in T.Parallel(64, 64):
                total[i, j] *= by
            T.copy(total, c[row * 64, column * 64])

    return main


@tilelang.jit
def halvings(x):
    n = T.const("n")
    x: T.Tensor((n,), "int32")
    out = T.empty((n,), "int32")
    with T.Kernel(n // 32, threads=32) as block:
        at = block * 32 + T.get_thread_binding()
        rest, steps = T.alloc_var("int32", x[at]), T.alloc_var("int32", 0)
        while rest > 1:
            rest = rest // 2
            steps = steps + 1
        out[at] = steps
    return out


@tilelang.jit(out_idx=[1])
def transpose(n):
    @T.prim_func
    def main(x: T.Tensor((n, n), "float32"), out: T.Tensor((n, n), "float32")):
        with T.Kernel(n // 32, n // 32, threads=256) as (row, column):
            tile = T.alloc_shared((32, 32), "float32")
            T.copy(x[row * 32, column * 32], tile)
            for i, j in T.Parallel(32, 32):
                out[column * 32 + i, row * 32 + j] = tile[j, i]

    return main


@pytest.mark.parametrize("arch", ["sm80", "sm90"])
def test_a_pipelined_product_of_a_size_that_is_known_only_at_the_call(arch):
    a, b = torch.randn(100, 128).half(), torch.randn(128, 128).half()
    with lx.capture(arch) as launches:
        result = product(128)(a, b, 0.5)
        with pytest.raises(ValueError, match="b must be float16 of"):
            product(128)(a, a, 0.5)
    assert torch.allclose(result, a.float() @ b.float() / 2, atol=1e-3)
    (report,) = launches
    assert (report.name, report.hazards, report.complete) == ("product", (), arch == "sm80")
    assert sum(row.ideal for row in report.rows if row.buffer == "c") == 100 * 128 // 8
    lines = report.trace.sources[report.listed_file]
    (multiplying,) = {row.line for row in report.rows if row.kind == "dot"}
    assert "T.gemm" in lines[multiplying]
    assert all("T.copy" in lines[row.line] for row in report.rows if row.kind == "tma_load")


def test_an_eager_kernel_with_variables_and_a_while():
    x = torch.arange(1, 65, dtype=torch.int32)
    with lx.capture() as launches:
        result = halvings(x)
    assert result.tolist() == [number.bit_length() - 1 for number in range(1, 65)]
    assert (launches[0].sectors, launches.complete) == (16, True)


def test_a_transpose_gets_a_swizzle_that_leaves_no_conflict():
    x = torch.randn(64, 64)
    with lx.capture() as launches:
        assert torch.equal(transpose(64)(x), x.T)
    worst = launches[0].rows[0]
    assert (worst.label, worst.ratio) == ("shared load of tile", 32)
    fix = launches[0].fixes[0]
    assert "T.annotate_layout({tile: " in fix.edits[0].text
    assert all(row.standing == "fine" for row in fix.after.rows)


def test_the_swizzle_that_is_offered_with_no_launch_leaves_no_conflict_either():
    report = lx.inspect_kernel(working.transpose, {}, arch="sm_80")
    fix = report.fixes[0]
    assert fix.edits[0].text.endswith("T.Layout(tile.shape, lambda i, j: (i, j ^ i % 32))})")
    assert (report.rows[0].ratio, {row.ratio for row in fix.after.rows}) == (32, {1})


def test_an_autotuned_kernel_takes_its_first_configuration():
    @tilelang.autotune(configs=[{"part": 256}, {"part": 512}])
    @tilelang.jit(out_idx=[1])
    def doubling(n, part=128):
        @T.prim_func
        def main(x: T.Tensor((n,), "float32"), out: T.Tensor((n,), "float32")):
            with T.Kernel(n // part, threads=128) as block:
                for i in T.Parallel(part):
                    out[block * part + i] = 2 * x[block * part + i]

        return main

    with lx.capture() as launches:
        assert doubling(1024)(torch.ones(1024)).tolist() == [2] * 1024
    assert launches[0].grid == (4, 1, 1)

"""Live TileLang kernels on which a count or a fix could easily be wrong."""

import linecache
import re
import subprocess
from pathlib import Path

import nvidia.cu13
import pytest
import tilelang
import tilelang.language as T

import layout_explorer as lx
from tests.helpers import codes
from tests.tilelang_kernels import mistakes, record, working

NVCC = Path(next(iter(nvidia.cu13.__path__))) / "bin" / "nvcc"


def load_through(index):
    @T.prim_func
    def kernel(x: T.Tensor((4096,), "float32"), y: T.Tensor((32,), "float32")):
        with T.Kernel(1, threads=32):
            thread = T.get_thread_binding()
            y[thread] = x[index(thread)]

    return kernel


def load_of(kernel):
    report = lx.inspect_kernel(kernel, arch="sm_80")
    return next(row for row in report.rows if row.kind == "global_load")


@pytest.mark.parametrize(
    "index",
    [
        lambda thread: (T.Cast("uint32", thread) * T.uint32(2654435761)) >> 27,
        lambda thread: T.Cast("uint8", thread * 64),
    ],
)
def test_unsigned_arithmetic_wraps(index):
    assert load_of(load_through(index)).sectors == 4


def test_the_right_side_of_an_and_runs_only_if_the_left_holds():
    @T.prim_func
    def kernel(x: T.Tensor((128, 64), "float32"), y: T.Tensor((128,), "float32")):
        with T.Kernel(1, threads=128):
            for i in T.Parallel(128):
                if i < 4 and x[i, 0] > 0:
                    y[i] = 1

    assert load_of(kernel).sectors == 4


def test_a_break_inside_a_parallel_loop_gets_no_count():
    @T.prim_func
    def kernel(x: T.Tensor((128, 64), "float32"), y: T.Tensor((128, 64), "float32")):
        with T.Kernel(1, threads=128):
            for i in T.Parallel(128):
                for k in T.serial(64):
                    if k >= 2:
                        T.loop_break()
                    y[i, k] = x[i, k]

    assert (load_of(kernel).sectors, "break" in load_of(kernel).reason) == (None, True)


def test_an_access_that_block_0_skips_is_followed_in_another():
    @T.prim_func
    def kernel(x: T.Tensor((32,), "float32")):
        with T.Kernel(2, threads=32) as block:
            if block == 1:
                T.fill(x, 0)

    report = lx.inspect_kernel(kernel, arch="sm_80")
    assert ("not_reached" in codes(report), report.complete) == (True, True)
    assert [trial.sample for trial in report.rows[0].trials] == [(4, 4)]


def test_a_sum_is_not_staged_into_a_race():
    @T.prim_func
    def kernel(x: T.Tensor((64, 64), "float32"), y: T.Tensor((64,), "float32")):
        with T.Kernel(1, threads=128):
            sums = T.alloc_fragment((64,), "float32")
            T.clear(sums)
            for i, j in T.Parallel(64, 64):
                sums[i] += x[i, j]
                sums[j] += x[i, j]
            T.copy(sums, y)

    report = lx.inspect_kernel(kernel, arch="sm_80")
    assert (len(report.conflict_lines), report.fixes) == (1, ())


def symmetrised(side, threads):
    @T.prim_func
    def kernel(x: T.Tensor((side, 32), "float16"), y: T.Tensor((side, side), "float32")):
        with T.Kernel(1, threads=threads):
            tile = T.alloc_shared((side, 32), "float16")
            total = T.alloc_fragment((side, side), "float32")
            T.copy(x, tile)
            T.gemm(tile, tile, total, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(side, side):
                y[i, j] = total[i, j] + total[j, i]

    return kernel


def test_a_fix_must_fit_in_shared_memory():
    assert lx.inspect_kernel(symmetrised(64, 128), arch="sm_80").fixes
    assert not lx.inspect_kernel(symmetrised(256, 512), arch="sm_80").fixes


@pytest.mark.parametrize("synchronises", [False, True])
def test_the_threads_of_a_partial_barrier_are_left_alone(synchronises):
    @T.prim_func
    def kernel(x: T.Tensor((16, 16), "float16"), y: T.Tensor((16, 16), "float32")):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((16, 16), "float16")
            total = T.alloc_fragment((16, 16), "float32")
            T.copy(x, tile)
            if synchronises:
                T.sync_threads(1, 128)
            T.gemm(tile, tile, total, clear_accum=True)
            T.copy(total, y)

    fixes = lx.inspect_kernel(kernel, arch="sm_80").fixes
    assert any("threads=" in fix.description for fix in fixes) != synchronises


def test_an_unsupported_type_is_no_layout_conflict():
    @T.prim_func
    def kernel(y: T.Tensor((64, 64), "float32")):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((64, 64), "int16")
            total = T.alloc_fragment((64, 64), "float32")
            T.gemm(tile, tile, total, clear_accum=True)
            T.copy(total, y)

    with pytest.raises(Exception, match="dtype configuration is not supported"):
        lx.inspect_kernel(kernel, arch="sm_80")


def test_a_kernels_own_target_is_never_replaced():
    on_hopper = tilelang.jit(target='{"kind":"cuda","arch":"sm_90a"}')(working.scale)
    assert lx.inspect_kernel(on_hopper).arch == "sm90"
    with pytest.raises(lx.LayoutError, match="'metal', names no NVIDIA or AMD"):
        lx.inspect_kernel(tilelang.jit(target="metal")(working.scale))


def test_an_eager_kernel_refuses_a_misspelt_argument():
    @tilelang.jit
    def eager(x, width: int = 128):
        n = T.const("n")
        x: T.Tensor((n,), T.float32)
        with T.Kernel(1, threads=32):
            T.fill(x[:width], 0)

    with pytest.raises(lx.LayoutError, match="no parameter or size called 'widht'"):
        lx.inspect_kernel(eager, {"n": 1024, "widht": 256})


CELL = """
def build(total_shared=2.0):
    @T.prim_func
    def kernel(y: T.Tensor((16, 16), "float32")):
        with T.Kernel(1, threads=32):
            total = T.alloc_fragment((16, 16), "float32")
            T.clear(total)
            for i, j in T.Parallel(16, 16):
                y[i, j] = (total[i, j] + total[j, i]) * total_shared
    return kernel
"""


def test_a_cell_gets_edits_whose_names_are_new(monkeypatch):
    name = "<ipython-input-1-abc>"
    monkeypatch.setitem(linecache.cache, name, (len(CELL), None, CELL.splitlines(True), name))
    scope = {"T": T}
    exec(compile(CELL, name, "exec"), scope)  # noqa: S102 - our own text
    (edit,) = lx.inspect_kernel(scope["build"], arch="sm_80").fixes[-1].edits
    assert "total_shared2 = T.alloc_shared(total.shape, total.dtype)" in edit.text


def ptx_of(kernel, arch, folder):
    source = folder / "kernel.cu"
    source.write_text(record.lowered(kernel, arch).kernel_source)
    includes = [f"-I{tilelang.env.TILELANG_TEMPLATE_PATH}", f"-I{tilelang.env.CUTLASS_INCLUDE_DIR}"]
    command = [NVCC, "-std=c++20", f"-arch={arch}", "-ptx", *includes, source, "-o", "-"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_vector_atomic_is_as_many_instructions_as_in_the_ptx(dtype, arch, tmp_path):
    kernel = working.vector_atomic(dtype)
    (atomic,) = [x for x in lx.inspect_kernel(kernel, arch=arch).rows if x.kind == "global_atomic"]
    issued = re.findall(r"\b(?:atom|red)\.\S*add", ptx_of(kernel, arch, tmp_path))
    assert atomic.requests == 4 * len(issued)


@pytest.mark.parametrize("pitch", [4, 5, 6, 33, 36])
def test_a_count_is_withheld_just_where_nvcc_merges_loads(pitch, tmp_path):
    kernel = working.neighbours(pitch)
    (load,) = [x for x in lx.inspect_kernel(kernel, arch="sm_80").rows if x.kind == "shared_load"]
    issued = re.findall(r"ld\.shared", ptx_of(kernel, "sm_80", tmp_path))
    assert (load.wavefronts is None, load.width) == (len(issued) < 4, 16 // len(issued))


def test_a_conflict_refuses_an_argument_that_names_nothing():
    with pytest.raises(lx.LayoutError, match="no parameter or size called 'block_m'"):
        lx.inspect_kernel(mistakes.too_many_warps, {"block_m": 64}, arch="sm_90a", seconds=0)

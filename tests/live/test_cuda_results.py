"""What kernels compute, against numpy; and what they cost, against counts made by hand."""

import numpy as np
import pytest

import layout_explorer as lx
from tests.helpers import codes
from tests.live.cuda import matrix, row, run, transposing

T = np.arange(32)
RESULTS = {
    "out[t] = __shfl_down_sync(~0u, t, 3, 8);": np.where(T % 8 < 5, T + 3, T),
    "out[t] = __shfl_up_sync(~0u, t, 2);": np.where(T < 2, T, T - 2),
    "out[t] = __shfl_sync(~0u, t, 5, 16);": T // 16 * 16 + 5,
    "out[t] = __ballot_sync(~0u, t % 8 == 1);": [0x02020202] * 32,
    "out[t] = __all_sync(~0u, t < 31) + 2 * __any_sync(~0u, t == 31);": [2] * 32,
    "out[t] = __popc(__match_any_sync(~0u, t / 5));": [5] * 30 + [2] * 2,
    "out[t] = __reduce_add_sync(~0u, t) - __reduce_min_sync(~0u, t - 4);": [500] * 32,
    "if (t % 4 == 0) out[t] = __popc(__activemask());": (T % 4 == 0) * 8,
    "out[t] = __syncthreads_count(t < 9) + __syncthreads_or(t == 3);": [10] * 32,
    "int n = 0; for (int x = t + 1; x > 1; x = x % 2 ? x - 1 : x / 2) ++n; out[t] = n;": [
        (x + 1).bit_length() + (x + 1).bit_count() - 2 for x in range(32)
    ],
    "int a[8]; for (int i = 0; i < 8; ++i) a[i] = in[i] * t; out[t] = a[in[t] % 8];": T % 8 * T,
    "switch (in[t] % 4) { case 0: out[t] = 9; break; case 2: out[t] = -t; }": np.choose(
        T % 4, [9, 0, -T, 0]
    ),
    "atomicMax(out + t % 2, t);": [30, 31] + [0] * 30,
    "__shared__ int n; n = 0; __syncwarp(); out[atomicAdd(&n, 1)] = 1;": [1] * 32,
    "__shared__ int s[32]; s[t] = -t; const int* p = in[t] % 2 ? s : in; out[t] = p[t];": T
    * (1 - T % 2 * 2),
}


@pytest.mark.parametrize("body", RESULTS)
def test_integers(body):
    report = run(body)
    assert (report.outputs["out"].tolist(), report.hazards) == (list(RESULTS[body]), ())


def test_calls_recursion_and_constants():
    before = """__constant__ int table[3] = {5, 6, 7};
    __device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    __device__ __noinline__ int twice(int n) { return 2 * n; }
    """
    body = "int (*f)(int) = in[t] % 2 ? fib : twice; out[t] = f(t % 8) + table[t % 3];"
    wanted = [[0, 1, 4, 2, 8, 5, 12, 13][t % 8] + 5 + t % 3 for t in range(32)]
    assert run(body, before=before).outputs["out"].tolist() == wanted


@pytest.mark.parametrize(("dtype", "error"), [("float", 1e-5), ("double", 1e-13)])
def test_the_maths_library(dtype, error):
    body = """auto x = in[t] + 1;
    out[t] = sin(x * 1e6f) + exp(-x) + log(x) + pow(x, x / 9) + tanh(x / 20);"""
    x = T + 1.0
    wanted = np.sin(x * 1e6) + np.exp(-x) + np.log(x) + x ** (x / 9) + np.tanh(x / 20)
    assert np.allclose(run(body, dtype=dtype).outputs["out"].filled(np.nan), wanted, rtol=error)


def test_printf_is_kept_in_the_order_of_the_threads():
    report = run('if (t < 2) printf("%s %03d %.1f %lld%%\\n", "lane", t, t + .5, -1LL << 40);')
    assert report.printed == "lane 000 0.5 -1099511627776%\nlane 001 1.5 -1099511627776%\n"


def test_counts_are_for_the_grid_unless_a_program_is_named():
    whole, one = transposing(), transposing(program=(1, 1))
    assert np.array_equal(whole.outputs[1], matrix(64, 64).T)
    assert (whole.sectors, whole.wavefronts, whole.grid) == (1024, 128 + 4096, (2, 2, 1))
    assert (one.sectors, one.wavefronts, one.grid) == (256, 32 + 1024, None)
    assert (one.outputs[1].count(), one.outputs[0].count()) == (0, 4096)


def test_a_grid_over_the_budget_is_an_estimate(monkeypatch):
    monkeypatch.setattr("layout_explorer.kernels.front_ends.ptx.batches.MOST_WORK", 10**6)
    report = transposing(n=512)
    assert (report.sectors, report.complete, report.outputs[1].count()) == (65536, False, 0)
    assert ("estimated" in codes(report), "an estimate" in str(report)) == (True, True)


def test_a_view_keeps_its_offset_and_the_callers_array_is_never_written():
    source = "__global__ void k(float* x) { x[threadIdx.x] += 1; }"
    storage = np.zeros(64, "f4")
    report = lx.inspect_kernel(source, [storage[3:35]], grid=1, block=32)
    assert (row(report, "global_load").sectors, report.outputs[0].sum()) == (5, 32)
    assert not storage.any()


def test_tensors_of_pytorch_and_structs():
    import torch

    source = """struct Scale { int by; float* to; };
    __global__ void k(__nv_bfloat16* x, Scale s, half h) {
        x[threadIdx.x] *= s.by; s.to[threadIdx.x] = h; }"""
    x = torch.arange(32, dtype=torch.bfloat16)
    report = lx.inspect_kernel(source, [x, (3, np.zeros(32, "f4")), 0.5], grid=1, block=32)
    assert report.outputs[0].tolist() == (3 * x).tolist()


def test_the_assembler_joins_shared_loads_and_drops_a_load_of_what_was_just_stored():
    body = """__shared__ __align__(16) int s[128]; for (int i = t; i < 128; i += 32) s[i] = i;
    __syncwarp(); out[t] = s[4 * t] ^ s[4 * t + 1] ^ s[4 * t + 2] ^ s[4 * t + 3];"""
    load = row(run(body), "shared_load")
    assert (load.instruction, load.wavefronts) == ("ld.b128", 4)


def test_it_does_not_join_loads_that_are_aligned_only_for_the_threads_that_run():
    body = """__shared__ __align__(16) int s[64]; s[t] = t; __syncwarp();
    if (t % 2 == 0) out[t] = s[t] + s[t + 1] * 3;"""
    load = row(run(body), "shared_load")
    assert load.instruction == "ld.b32"


def test_a_layout_is_recovered_with_its_arrays_name_and_shape():
    report = transposing()
    drain = row(report, "shared_load").fragment
    assert (drain.name, drain) == ("tile", lx.Fragment((32, 32), "j % 8 * 32 + i, j // 8"))
    assert row(report, "global_load").fragment == lx.Fragment((32, 32), "i % 8 * 32 + j, i // 8")


def test_the_fragments_of_wmma_are_named():
    source = """#include <mma.h>
    using namespace nvcuda::wmma;
    __global__ void k(const half* a, const half* b, float* c) {
        __shared__ __align__(32) half left[16][16], right[16][16];
        for (int i = threadIdx.x; i < 256; i += 32) left[0][i] = a[i], right[0][i] = b[i];
        __syncwarp();
        fragment<matrix_a, 16, 16, 16, half, row_major> x; load_matrix_sync(x, left[0], 16);
        fragment<matrix_b, 16, 16, 16, half, row_major> y; load_matrix_sync(y, right[0], 16);
        fragment<accumulator, 16, 16, 16, float> z; fill_fragment(z, 0);
        mma_sync(z, x, y, z);
        store_matrix_sync(c, z, 16, mem_row_major);
    }"""
    a, b = matrix(16, 16, "f2") % 7, matrix(16, 16, "f2") % 5
    report = lx.inspect_kernel(source, [a, b, np.zeros((16, 16), "f4")], grid=1, block=32)
    assert np.array_equal(report.outputs[2], a.astype("f4") @ b)
    accesses = (
        row(report, "shared_load", 7),
        row(report, "shared_load", 8),
        row(report, "global_store"),
    )
    assert [each.fragment.remarks[-1].message for each in accesses] == [
        f"Each warp holds it as operand {name} of mma.m16n8k16, in tiles of {shape}."
        for name, shape in (("A", "16x16"), ("B", "16x8"), ("C", "16x8"))
    ]


def test_an_output_is_a_warp_table():
    report = run("out[t] = t % 32;\nif (t == 40) out[t] = 0;", block=64)
    assert lx.validate_table(report.outputs["out"], 64, "lane_idx").mismatches == [40]
    unknown = run("out[t] = t < 63 ? t % 32 : clock();", block=64)
    with pytest.raises(lx.LayoutError, match="not known"):
        lx.validate_table(unknown.outputs["out"], 64, "lane_idx")


def test_what_the_host_sets_is_given_by_name_or_else_unknown():
    source = """__constant__ float weights[4]; __device__ int shift; __device__ int tickets;
    __global__ void k(float* out) { out[atomicAdd(&tickets, 1)] = weights[threadIdx.x] + shift; }"""
    args = {"out": np.zeros(4, "f4"), "weights": np.arange(4, dtype="f4"), "shift": 10}
    assert lx.inspect_kernel(source, args, grid=1, block=4).outputs["out"].tolist() == [
        *(10, 11, 12, 13)
    ]
    del args["shift"]
    report = lx.inspect_kernel(source, args, grid=1, block=4)
    assert report.outputs["out"].mask.all()
    assert "shift (the host sets it" in str(report)


@pytest.mark.parametrize(("element", "given"), [("float", "f8"), ("int", "i8"), ("float", "i4")])
def test_an_array_of_another_type_is_refused(element, given):
    source = f"__global__ void k({element}* a) {{ a[0] = 1; }}"
    with pytest.raises(lx.LayoutError, match=f"a points to {element}32, but .* {np.dtype(given)}"):
        lx.inspect_kernel(source, [np.zeros(4, given)], grid=1, block=1)
    assert lx.inspect_kernel(source, [np.zeros(4, given).view("u1")], grid=1, block=1).ok


def test_printf_takes_a_width_from_its_arguments():
    assert run('printf("%*d|%.*f|%d", 4, 7, 2, 1.5, 9);', block=1).printed == "   7|1.50|9"

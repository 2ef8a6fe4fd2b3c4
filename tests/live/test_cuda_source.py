"""CUDA C++ as people post it, the fixes that are tried on it, and the ways of handing it over."""

import json
import re

import numpy as np
import pytest

import layout_explorer as lx
from layout_explorer.kernels.front_ends.cuda import compilers
from layout_explorer.panels import stored
from tests.helpers import codes
from tests.live.cuda import TRANSPOSE, matrix, row, run, transposing
from tests.test_cli import run as command

WHOLE_FILE = """\
#include <cstdio>
#include <iostream>
#include <vector>
#include <cuda_runtime.h>
#define CHECK(call) do { if (call) { exit(1); } } while (0)
#define API_KEY "secret in a macro"
const char* token = "secret {{ at file scope";  // a secret comment

namespace demo {
template <typename T> __device__ T twice(T x) { return x + x; }

template <typename T, int N>
__global__ void __launch_bounds__(64) reverse(const T* __restrict__ in, T* out, T shift) {
    __shared__ T part[N / 8][8];
    part[threadIdx.x / 8][threadIdx.x % 8] = twice(in[threadIdx.x]);
    __syncthreads();
    out[threadIdx.x] = part[0][N - 1 - threadIdx.x] + shift;
}
}
__global__ void secret_kernel(int* x) { *x = 1; }

int main() {
    std::vector<float> secret(64);
    fclose(fopen("@", "w"));
    demo::reverse<float, 64><<<1, 64>>>(nullptr, nullptr, 0);
}
"""
X = np.arange(64, dtype="f4")
ARGS = "in=f32[64,64], out=f32[64,64] zeros, n=64"


def reversing(source=WHOLE_FILE, kernel="demo::reverse"):
    return lx.inspect_kernel(
        source, {"in": X, "out": 0 * X, "shift": 1}, grid=1, block=64, kernel=kernel
    )


def test_a_whole_file_runs_its_kernel_and_never_its_main(tmp_path):
    report = reversing(WHOLE_FILE.replace("@", str(tmp_path / "ran")))
    assert report.outputs["out"].tolist() == (2 * X[::-1] + 1).tolist()
    assert (report.name, row(report, "shared_store").fragment.shape) == (
        "demo::reverse<float, 64>",
        (8, 8),
    )
    assert not (tmp_path / "ran").exists()


def test_only_the_kernel_is_shared(tmp_path):
    (tmp_path / "mine.cu").write_text(WHOLE_FILE)
    report = reversing(tmp_path / "mine.cu")
    explorer = lx.explore(report)
    page = lx.save(report, tmp_path / "report.html").read_text()
    for text in (json.dumps(explorer.state), page[page.index("<body") :]):
        assert ("twice" in text, "secret" in text, tmp_path.name in text) == (True, False, False)
    assert lx.explore(state=explorer.state).result.sectors == report.sectors == 16


@pytest.mark.parametrize(
    ("source", "kernel", "cause"),
    [
        (WHOLE_FILE, None, "several kernels. Give kernel as 'reverse' or 'secret_kernel'"),
        (WHOLE_FILE, "revers", "no kernel 'revers'"),
        (WHOLE_FILE.partition("int main")[0], "reverse", "template of typename T, int N"),
        (WHOLE_FILE, "x; #include", "must be a name"),
        (TRANSPOSE.replace("= in[", "= inn["), None, r"kernel.cu\(6\): error: .*inn"),
    ],
    ids=range(5),
)
def test_a_refusal_names_its_cause(source, kernel, cause):
    with pytest.raises(lx.LayoutError, match=cause):
        reversing(source, kernel)


@pytest.mark.parametrize(
    ("args", "launch", "cause"),
    [
        ([X, X], {}, "takes 3 arguments: in, out and n"),
        ([X, X, 1.5], {}, "n is a whole number"),
        ([X, 4, 1], {}, "out is a pointer"),
        ([X, X, X], {}, "n is a number"),
        ([X, X, 1], {"block": (64, 32)}, "1,024 threads"),
        ([X, X, 1], {"grid": None}, "Give grid"),
        ([X, X, 1], {"program": 1}, "not in a grid"),
        ([X, X, 1], {"arch": "gfx942"}, "sm75 to sm90"),
    ],
)
def test_a_bad_launch_is_refused(args, launch, cause):
    with pytest.raises(lx.LayoutError, match=cause):
        lx.inspect_kernel(TRANSPOSE, args, **({"grid": 1, "block": 32} | launch))


def test_text_from_a_chat_and_a_header_beside_the_file(tmp_path):
    pasted = (
        "\ufeff```cuda\r\n" + TRANSPOSE.replace("\n", "\r\n").replace("    ", "\u00a0 ") + "```"
    )
    assert transposing(pasted).rows[0].line == 10
    (tmp_path / "own.cuh").write_text("__device__ int get(const int* p) { return *p; }")
    (tmp_path / "k.cu").write_text(
        '#include "own.cuh"\n__global__ void k(int* x) { x[1] = get(x); }'
    )
    load = row(
        lx.inspect_kernel(tmp_path / "k.cu", [np.ones(2, "i4")], grid=1, block=1), "global_load"
    )
    assert (load.file, load.line, load.positions[0].file) == ("k.cu", 2, "own.cuh")


def test_what_needs_the_standard_library_goes_to_nvcc():
    before = "#include <algorithm>\n#include <limits>\n"
    report = run("out[t] = std::min(t, +std::numeric_limits<char>::digits);", before=before)
    assert report.outputs["out"][:9].tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 7]


def test_without_the_compiler_the_refusal_names_the_command(monkeypatch):
    monkeypatch.setattr(compilers, "_toolkit", lambda: None)
    with pytest.raises(lx.LayoutError, match=r"pip install .*\[cuda\]"):
        run("out[t] = 12345;")


def test_a_conflict_is_padded_or_swizzled():
    report = transposing()
    padded, swizzled = report.fixes
    assert [edit.text.strip() for edit in padded.edits] == [
        "__shared__ float tile[TILE][TILE + 1];"
    ]
    assert "tile[threadIdx.x][j ^ threadIdx.x]" in swizzled.source
    for fix in report.fixes:
        assert fix.applied_to(TRANSPOSE) == fix.source
        assert (fix.after.wavefronts, fix.after.ok) == (256, True)
        assert np.array_equal(fix.after.outputs[1], matrix(64, 64).T)
        assert "wavefronts go from 4,224 to 256" in fix.description


def test_an_edit_that_changes_the_outputs_is_not_offered_even_if_the_data_hides_it():
    source = TRANSPOSE.replace("tile[j][threadIdx.x] =", "(&tile[0][0])[j * 32 + threadIdx.x] =")
    zeros = [np.zeros((64, 64), "f4"), np.zeros((64, 64), "f4"), 64]
    report = lx.inspect_kernel(source, zeros, grid=(2, 2), block=(32, 8))
    assert (report.ok, report.fixes) == (False, ())


def test_threads_are_exchanged_a_struct_is_aligned_and_a_flat_array_is_swizzled():
    copy = """__global__ void k(const float* a, float* b) {
        int at = threadIdx.x * 32 + threadIdx.y; b[at] = a[at]; }"""
    (fix,) = lx.inspect_kernel(copy, [matrix(8, 32), matrix(8, 32)], grid=1, block=(8, 32)).fixes
    assert (fix.settings, fix.after.sectors, fix.after.block) == ("block=32x8", 64, (32, 8, 1))
    move = """struct P { float x, y, z, w; };
    __global__ void k(const P* a, P* b) { b[threadIdx.x] = a[threadIdx.x]; }"""
    (fix,) = lx.inspect_kernel(move, [matrix(64, 4), matrix(64, 4) + 1], grid=1, block=64).fixes
    assert (fix.edits[0].text[:24], fix.after.sectors) == ("struct __align__(16) P {", 64)
    flat = """__shared__ int s[1024]; s[t] = in[t]; __syncthreads();
    out[t] = s[t % 32 * 32 + t / 32];"""
    assert run(flat, block=1024).fixes[0].after.wavefronts == 64


@pytest.fixture
def session():
    opened = lx.explore(TRANSPOSE)._session
    assert (
        "the blocks in its grid and its arguments, such as in=f32[1024]" in opened.outcome().problem
    )
    for key, value in {"args": ARGS, "grid": "2, 2", "block": "32x8"}.items():
        opened.edit("kernel", key, value)
    return opened


def test_the_panel_compiles_only_on_run_and_a_link_needs_no_compiler(session, monkeypatch):
    assert session.outcome().problem == "Press Run to compile it."
    session.edit("kernel", "run")
    link = stored.as_link(session.shared_state)
    session.edit("kernel", "apply")
    assert (session.outcome().result.ok, "[TILE + 1]" in session.state.panels.kernel.dump) == (
        True,
        True,
    )
    session.edit("kernel", "dump", TRANSPOSE.replace("8)", "4)"))
    assert session.outcome().result is None

    monkeypatch.setattr(compilers, "by_nvrtc", None)
    reopened = lx.explore(state=link)._session
    assert len(reopened.outcome().result.fixes) == 2
    reopened.edit("kernel", "grid", "1")
    assert (reopened.outcome().result.wavefronts, reopened.outcome().result.fixes) == (1056, ())
    reopened.edit("kernel", "send.fragment")
    assert reopened.outcome().result.name == "tile"


def test_a_served_app_compiles_only_if_its_operator_says_so(session, monkeypatch):
    monkeypatch.setenv("SERVER_SOFTWARE", "voila/0.5")
    with pytest.raises(lx.LayoutError, match="--allow-compiling"):
        session.edit("kernel", "run")
    monkeypatch.setenv("LAYOUT_EXPLORER_COMPILES", "1")
    session.edit("kernel", "run")
    assert session.outcome().result.wavefronts == 4224


def test_an_output_is_sent_to_the_warps_panel():
    source = "__global__ void k(int* warp) { warp[threadIdx.x] = threadIdx.x / 16; }"
    session = lx.explore(lx.inspect_kernel(source, [np.zeros(64, "i4")], grid=1, block=64))._session
    session.edit("kernel", "send.warps")
    assert session.outcome().result.mismatches == list(range(16, 64))


def test_the_command(tmp_path):
    (tmp_path / "t.cu").write_text(TRANSPOSE)
    np.save(tmp_path / "in.npy", matrix(64, 64))
    args = f"--arg in={tmp_path}/in.npy --arg out=f32[64,64] --arg n=64"
    done = command(f"kernel {tmp_path}/t.cu --grid=2,2 --block=32,8 {args} --json")
    facts = json.loads(done.stdout)
    assert (done.exit_code, facts["operations"][0]["wavefronts"], len(facts["fixes"])) == (
        1,
        4096,
        2,
    )


def test_the_magic_takes_the_notebooks_arrays(capsys):
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell(user_ns={"a": matrix(64, 64), "out": matrix(64, 64), "n": 64})
    lx.load_ipython_extension(shell)
    shell.run_cell(f"%%cuda_kernel a, grid=(n // 32, 2), block=(32, 8)\n{TRANSPOSE}").raise_error()
    assert shell.user_ns["report"].rows[0].place == "cell.cu:10"
    shell.run_cell(f"%%cuda_kernel open('x')\n{TRANSPOSE}")
    assert "may have names, numbers" in capsys.readouterr().err


@pytest.mark.parametrize("pointer", ["((float*)tile)", "(&tile[0][0])"])
def test_an_array_that_is_reached_through_a_pointer_in_any_branch_is_left_as_it_is(pointer):
    source = TRANSPOSE.replace(
        "__syncthreads();", f"if (n < 0) {pointer}[40] = 0; __syncthreads();"
    )
    assert transposing(source).fixes == ()


def test_the_hosts_methods_and_variables_are_not_shared():
    source = """struct Cell { float x; public: void save() { puts("secret method"); }
        __device__ void set(int n) { x = n; } };
    const char* n = "secret namesake"; long cells = 0x5ec2e7;
    __global__ void k(Cell* cells, int n) { cells[threadIdx.x].set(n); }"""
    report = lx.inspect_kernel(source, [np.zeros(32, "f4"), 3], grid=1, block=32)
    assert report.outputs[0].tolist() == [3] * 32
    assert not re.search("secret|5ec2e7", json.dumps(lx.explore(report).state))


def test_a_template_that_main_launches_with_its_own_constant_is_asked_about():
    source = """template <int N> __global__ void k(int* out) { *out = N; }
    int main() { constexpr int size = 7; k<size><<<1, 1>>>(0); }"""
    with pytest.raises(lx.LayoutError, match=r"template of int N\. Give kernel as 'k<…>'"):
        lx.inspect_kernel(source, [np.zeros(1, "i4")], grid=1, block=1)


@pytest.mark.parametrize(
    ("array", "is_remarked_on"),
    [
        (np.ones((4, 8), np.float32), False),
        (np.ones((4, 8), np.float32).T, True),
        (np.broadcast_to(np.float32(1), (4, 8)), False),
    ],
)
def test_an_array_whose_order_the_kernel_cannot_see_is_remarked_on(array, is_remarked_on):
    source = "__global__ void k(const float* x, float* y) { y[0] = x[0]; }"
    report = lx.inspect_kernel(source, [array, np.zeros(1, np.float32)], grid=1, block=1)
    assert ("not_contiguous" in codes(report)) == is_remarked_on

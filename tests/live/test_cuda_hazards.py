"""A faulty kernel gets its hazard, with its lines, and its corrected twin gets none."""

from contextvars import ContextVar
from pathlib import Path

import numpy as np
import pytest

import layout_explorer as lx
from tests.helpers import codes
from tests.live.cuda import TRANSPOSE, hazards, row, run, transposing

SHARED = "__shared__ int s[128];"
COPY = (
    'asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" '
    ':: "r"((int)__cvta_generic_to_shared(s + t)), "l"(in + t));'
)
WAIT = 'asm volatile("cp.async.wait_all;" ::: "memory");'
# A body with a gap, what may fill the gap, the block, and the hazard if nothing does.
TWINS = {
    "read after write": (
        f"{SHARED} s[t] = in[t];\n@\nout[t] = s[63 - t];",
        "__syncthreads();",
        64,
        ("race", (2, 4)),
    ),
    "write after read": (
        f"{SHARED} s[t] = t; __syncthreads();\nout[t] = s[63 - t];\n@ s[t] = in[t];\n"
        "__syncthreads(); out[t] += s[0];",
        "__syncthreads();",
        64,
        ("race", (3, 4)),
    ),
    "within a warp": (
        f"volatile {SHARED} s[t] = in[t];\n@\nout[t] = s[t ^ 1];",
        "__syncwarp();",
        32,
        ("race", (2, 4)),
    ),
    "a warp's barrier is not the block's": (
        f"{SHARED} s[t] = in[t];\n__syncwarp(); @\nout[t] = s[t ^ 32];",
        "__syncthreads();",
        64,
        ("race", (2, 4)),
    ),
    "before the wait": (
        f"{SHARED} {COPY}\n@ __syncthreads();\nout[t] = s[t];",
        WAIT,
        32,
        ("race", (2, 4)),
    ),
    "after the wait, before the barrier": (
        f"{SHARED} {COPY}\n{WAIT} @\nout[t] = s[t ^ 32];",
        "__syncthreads();",
        64,
        ("race", (2, 4)),
    ),
    "half a warp's barrier": (
        f"{SHARED} s[t] = in[t];\n__syncwarp(0xffff << (t & 16)); @\nout[t] = s[31 - t];",
        "__syncwarp(0x00ff00ff << (t & 8)); __syncwarp(0xffff << (t & 16));",
        32,
        ("race", (2, 4)),
    ),
    "a shuffle is no barrier": (
        f"{SHARED} s[t] = t;\nint v = __shfl_xor_sync(~0u, in[t], 1); @\nout[t] = v + s[31 - t];",
        "__syncwarp();",
        32,
        ("race", (2, 4)),
    ),
    "a warp at two barriers": (
        'if (in[t] % 2 @) { asm volatile("bar.sync 0; // one"); out[t] = 1; }\n'
        'else { out[t] = in[t ^ 1]; asm volatile("bar.sync 0; // another"); }',
        "* in[0] + t / 32",
        64,
        ("barrier_skipped", (3,)),
    ),
    "many writers": ("@ out[0] = in[t];", "if (t == 5)", 32, ("race", (2,))),
    "in global memory": (
        "out[t] = in[t];\n@\nif (t == 0) out[0] = out[40];",
        "__syncthreads();",
        64,
        ("race", (2, 4)),
    ),
    "past an array": ("@ out[t] = in[t + 1];", "if (t < 31)", 32, ("out_of_bounds", (2,))),
    "before an array": ("@ out[t - 1] = 1;", "if (t)", 32, ("out_of_bounds", (2,))),
    "into the next shared array": (
        "__shared__ int a[32], b[32]; b[t] = 1;\n@ a[t + in[1]] = t;\n"
        "__syncthreads(); out[t] = a[1] + b[t];",
        "if (t < 31)",
        32,
        ("out_of_bounds", (3,)),
    ),
    "a misaligned vector": (
        "if (t == 0) { const int* p = in + 1; @\n"
        "int4 v = __ldg((const int4*)p); out[0] = v.x + v.y + v.z + v.w; }",
        "p += 3;",
        32,
        ("misaligned_address", (3,)),
    ),
    "a barrier in a branch": (
        "if (t < 32 @) {\nout[t] = 1; __syncthreads(); }\nout[t] += in[t];",
        "|| in[0] == 0",
        64,
        ("barrier_skipped", (3,)),
    ),
    "a full mask on half a warp": (
        "int v = in[t]; unsigned m = ~0u; @\n"
        "if (t < 16) v += __shfl_xor_sync(m, v, 1);\nout[t] = v;",
        "m = __ballot_sync(~0u, t < 16);",
        32,
        ("split_warp", (3,)),
    ),
    "an assertion": ("@ assert(in[t] < 20);", "if (t < 20)", 32, ("assertion_failed", (2,))),
    "a wait for nobody": (
        "@\nwhile (((volatile int*)out)[0] == 0) {}",
        "if (t == 40) ((volatile int*)out)[0] = 1;",
        64,
        ("deadlock", (3,)),
    ),
}
CORRECT = {
    "equal values from all": "out[0] = 7;",
    "atomics": "atomicAdd(out, in[t]);",
    "threads that leave early": f"{SHARED} if (t >= 40) return;"
    "s[t] = t; __syncthreads(); out[t] = s[39 - t];",
    "a lock": """if (t % 32 == 0) { while (atomicCAS(out, 0, 1)) {} __threadfence();
        ((volatile int*)out)[1] += 1; __threadfence(); atomicExch(out, 0); }""",
    "the last block sums": """__shared__ bool is_last;
        if (t == 0) { out[8 + blockIdx.x] = 5; __threadfence(); is_last = atomicAdd(out, 1) == 1; }
        __syncthreads(); if (is_last && t == 0) out[1] = out[8] + out[9];""",
    "named barriers": f"""{SHARED}
        if (t < 32) {{ s[t] = t; asm volatile("bar.arrive 1, 64;" ::: "memory"); }}
        else {{ asm volatile("bar.sync 1, 64;" ::: "memory");
        out[blockIdx.x * 64 + t] = s[t - 32]; }}""",
    "a store of what a shuffle has brought": f"{SHARED} s[t] = in[t]; __syncwarp();"
    "s[t] = __shfl_xor_sync(~0u, s[t ^ 1], 2); __syncwarp(); out[blockIdx.x * 64 + t] = s[t];",
    "bytes of one word": "((char*)out)[blockIdx.x * 64 + t] = t;",
}


@pytest.mark.parametrize("name", TWINS)
def test_the_fault_is_found_and_its_cure_passes(name):
    body, cure, block, hazard = TWINS[name]
    faulty = run(body.replace("@", ""), block)
    assert (hazards(faulty), faulty.ok) == ([hazard], False)
    assert hazards(run(body.replace("@", cure), block)) == []


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_kernel_has_no_hazard(name):
    report = run(CORRECT[name], block=64, grid=2)
    assert (hazards(report), report.complete) == ([], True)


def test_blocks_race_with_each_other_also_in_different_batches():
    report = run("if (t == 0 && blockIdx.x % 199 == 0) out[0] += 1;", block=256, grid=200, size=1)
    assert hazards(report) == [("race", (2,))]
    assert "Blocks run in any order" in report.hazards[0].hint


def test_a_race_names_its_threads_and_its_element_and_marks_only_its_own_array():
    report = transposing(TRANSPOSE.replace("__syncthreads();", ""))
    (race,) = report.hazards
    assert (race.lines, race.cells, race.threads) == ((6, 9), ((1, 0),), (32, 1))
    assert "thread (0, 1) of block (0, 0) writes it" in race.message
    assert {each.buffer for each in report.rows if each.hazards} == {"tile"}
    assert "a race at lines 6 and 9" in str(report)
    assert report.fixes == ()


def test_what_a_fault_touches_is_unknown_and_not_zero():
    report = run("out[t] = in[t + 1];")
    assert report.outputs["out"].tolist() == [*range(1, 32), None]
    assert (
        "thread 31 reads in[32]. in has only 32 elements"
        in row(report, "global_load").hazards[0].message
    )


def test_memory_that_was_never_written_is_unknown():
    report = run(f"{SHARED} if (t < 30) s[t] = t; __syncthreads(); out[t] = s[t];")
    assert report.outputs["out"].tolist() == [*range(30), None, None]
    assert "never written" in report.findings[0].message


def test_an_unknown_address_or_branch_leaves_the_count_open():
    for body in ("out[clock() % 32] = t;", "if (clock() % 2) out[t] = t;"):
        report = run(body)
        assert (report.complete, report.outputs["out"].count()) == (False, 0)
        assert "%clock" in row(report, "global_store").reason


def test_an_unknown_instruction_is_named_and_spreads():
    body = """int a = t; unsigned long long m = 0;
    asm("vabsdiff4.u32.u32.u32.add %0, %1, %1, %1;" : "=r"(a) : "r"(t));
    out[t] = t < 16 ? a + 1 : t;"""
    report = run(body)
    assert report.outputs["out"].tolist() == [None] * 16 + list(range(16, 32))
    assert "kernel.cu:3: vabsdiff4" in report.findings[0].message
    assert ("unknown_instruction" in codes(report), report.complete) == (True, False)


def test_an_endless_loop_ends_with_its_line(monkeypatch):
    few = ContextVar("few", default=3000)
    monkeypatch.setattr("layout_explorer.kernels.front_ends.ptx.scheduler.steps_allowed", few)
    with pytest.raises(lx.LayoutError, match=r"loop at kernel\.cu:3 has not ended after 3,000"):
        run("int i = in[0];\nwhile (i != 1) { out[t] = i; i += 2; }")


# The lines of each race. But for the last three, compute-sanitizer blames the same on an H200.
WARP_ORDERS = {
    "store_then_ldmatrix": [(8, 36)],
    "store_then_syncwarp_then_ldmatrix": [],
    "ldmatrix_then_store": [(8, 50)],
    "load_then_stmatrix": [],
    "store_then_mma_then_load": [(73, 75)],
    "store_then_wmma_load": [(86, 88)],
    "wmma_store_then_load": [(96, 97)],
    # It warns of this, though every lane's load has ended before the product starts.
    "load_then_mma_then_store": [],
    # It is silent on these. PTX makes `stmatrix` a weak store, like any other.
    "stmatrix_then_load": [(15, 56)],
    "stmatrix_then_ldmatrix": [(8, 15)],
}


@pytest.mark.parametrize("kernel", WARP_ORDERS)
def test_a_step_of_the_tensor_cores_is_no_barrier_in_a_kernel_that_a_macro_names(kernel):
    source = Path(__file__).with_name("warp_orders.cu").read_text()
    report = lx.inspect_kernel(source, [np.zeros(32, "u4")], kernel=kernel, grid=1, block=32)
    assert hazards(report) == [("race", lines) for lines in WARP_ORDERS[kernel]]

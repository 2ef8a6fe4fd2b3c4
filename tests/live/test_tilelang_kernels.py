"""`inspect_kernel` on live TileLang kernels. Each fix is made in the source, and compiled."""

import inspect
import json
import os
import runpy
from pathlib import Path

import pytest
import tilelang
import tilelang.language as T

import layout_explorer as lx
from layout_explorer.kernels.front_ends.tilelang.live import compiler, program
from tests.helpers import codes
from tests.test_cli import run
from tests.tilelang_kernels import captured, mistakes, record, working

MISTAKES = record.all_mistakes()
# The copy and the loop fail without the reduction, which is the line that we had expected.
OTHER_LINES = {"ragged_softmax": ["T.copy(x, values)", "for i, j in T.Parallel(12, 100):"]}
WITHOUT_A_FIX = {"ragged_softmax", "across_thread_ranges"}


def expected_lines(name):
    lines, first = inspect.getsourcelines(MISTAKES[name])
    marks = OTHER_LINES.get(name, ["# conflict"])
    return [n for n, line in enumerate(lines, first) if any(mark in line for mark in marks)]


def edited(name, fix, folder):
    lines = Path(mistakes.__file__).read_text().splitlines()
    for edit in sorted(fix.edits, key=lambda edit: -edit.first):
        lines[edit.first - 1 : edit.last] = edit.text.splitlines()
    path = folder / f"fixed_{len(list(folder.iterdir()))}.py"
    path.write_text("\n".join(lines) + "\n")
    return runpy.run_path(str(path))[name]()


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_gets_its_lines_and_fixes_that_compile(name, tmp_path):
    arch = record.arch_of(name)
    report = lx.inspect_kernel(MISTAKES[name], arch=arch, seconds=600)
    assert report.conflict_lines == expected_lines(name)
    assert bool(report.fixes) == (name not in WITHOUT_A_FIX)
    assert record.state_of(report) == record.state_of(None, captured.state(name))
    for fix in report.fixes:
        assert fix.edits or name == "inside_a_macro"  # its buffers have other names there
        if fix.edits:
            assert record.lowered(edited(name, fix, tmp_path), arch).kernel_source


@pytest.mark.parametrize(("name", "build", "args", "block"), record.LAUNCHES)
def test_the_profiled_kernels_are_still_captured_so(name, build, args, block):
    report = lx.inspect_kernel(record.built(name, build, args), program=block, arch="sm_80")
    assert record.state_of(report) == record.state_of(None, captured.state(name))


@pytest.mark.parametrize("arch", ["sm80", "sm90"])
@pytest.mark.parametrize("build", [working.matmul, working.softmax, working.causal_scores])
def test_our_marks_do_not_change_the_code(build, arch, monkeypatch):
    plain = record.lowered(build(), {"sm80": "sm_80", "sm90": "sm_90a"}[arch]).kernel_source
    lower = tilelang.lower
    sources = []
    monkeypatch.setattr(
        tilelang, "lower", lambda *a, **k: sources.append(lower(*a, **k).kernel_source)
    )
    compiler.Compiler(arch, {}).lower(program.Program(build()).function, marks=True)
    assert sources == [plain]


def test_the_offered_layout_removes_the_conflict_and_keeps_the_vectors():
    before = lx.inspect_kernel(working.matmul, arch="sm_80")
    after = lx.inspect_kernel(working.matmul(layout=record.offered_layout(before)), arch="sm_80")
    assert (before.rows[0].buffer, before.rows[0].result.ways) == ("result", 8)
    assert after.ok
    assert sorted(x.instruction for x in after.rows) == sorted(x.instruction for x in before.rows)


def test_warp_specialisation_and_stages():
    report = lx.inspect_kernel(working.matmul, arch="sm_90a")
    assert report.layouts["total"].threads == range(128, 256)
    assert report.layouts["left"].shape == (128, 32)
    loads = {
        row.buffer: (row.line, row.executions) for row in report.rows if row.kind == "tma_load"
    }
    assert loads == {"left": (27, 8), "right": (28, 8)}


def test_amds_layouts_come_with_64_lanes():
    assert lx.inspect_kernel(working.matmul, arch="gfx942").layouts["total"].warp_size == 64


def sectors_loaded(report):
    return sum(row.sectors for row in report.rows if row.kind == "global_load")


def test_each_way_of_handing_over_a_kernel():
    lazy = tilelang.jit(working.scale)

    @tilelang.jit
    def eager(x, block: int = 128):
        n = T.const("n")
        x: T.Tensor((n,), T.float32)
        y = T.empty((n,), T.float32)
        with T.Kernel(n // block, threads=32) as b:
            T.copy(x[b * block : (b + 1) * block], y[b * block : (b + 1) * block])
        return y

    assert sectors_loaded(lx.inspect_kernel(lazy, {"length": 256})) == 32
    assert sectors_loaded(lx.inspect_kernel(lazy, [256])) == 32
    assert sectors_loaded(lx.inspect_kernel(eager, {"n": 1024, "block": 256})) == 32
    assert sectors_loaded(lx.inspect_kernel(working.scale(), {"length": 8})) == 4
    assert lx.explore(lazy, args={"length": 256}, arch="sm_90a").result.arch == "sm90"
    assert "assumed_arch" in codes(lx.explore(working.scale(256)).result)
    with pytest.raises(lx.LayoutError, match="width"):
        lx.inspect_kernel(lazy, {"width": 256})


def test_a_compiled_kernel_brings_its_target_and_settings():
    kernel = tilelang.JITKernel(
        working.matmul(),
        target={"kind": "cuda", "arch": "sm_90a"},
        pass_configs={tilelang.PassConfigKey.TL_DISABLE_WARP_SPECIALIZED: True},
        from_database=True,  # so that nothing is built
    )
    report = lx.inspect_kernel(kernel)
    assert (report.arch, report.layouts["total"].threads) == ("sm90", range(128))


def test_nothing_is_left_behind(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = mistakes.gated_halves().with_attr(
        "tilelang_pass_configs", {"tl.enable_dump_ir": True}
    )

    def traces():
        stderr = os.fstat(2)
        context = tilelang.tvm.transform.PassContext.current()
        body = tilelang.tvm.ir.structural_hash(function)
        return body, tilelang.is_cache_enabled(), stderr.st_ino, str(context)

    before = traces()
    assert lx.inspect_kernel(function).fixes
    assert traces() == before
    assert tuple(capfd.readouterr()) == ("", "")
    assert not list(tmp_path.iterdir())


def test_another_error_is_passed_on_as_it_is():
    @T.prim_func
    def kernel(x: T.Tensor((64,), "float32")):
        with T.Kernel(1, threads=64):
            barrier = T.alloc_barrier(64)
            T.barrier_arrive(barrier)
            T.fill(x, 0)

    with pytest.raises(ValueError, match=r"^T\.alloc_barrier\(\) requires sm_90"):
        lx.inspect_kernel(kernel, arch="sm_80")


def test_with_no_time_it_says_so():
    report = lx.inspect_kernel(mistakes.gated_halves, seconds=0)
    assert "out_of_time" in codes(report)
    assert set(report.conflict_lines) > set(expected_lines("gated_halves"))


def test_other_passes_are_reported(monkeypatch):
    monkeypatch.setattr(compiler, "INFERENCE", "tl.Renamed")
    with pytest.raises(lx.LayoutError, match=r"differs from .* paste"):
        lx.inspect_kernel(working.direct_transpose)


def test_the_command(tmp_path):
    failing = run(f"kernel {mistakes.__file__}:gated_halves --arch sm_80 --json")
    facts = json.loads(failing.stdout)
    assert (failing.exit_code, facts["conflict_lines"]) == (1, expected_lines("gated_halves"))
    assert "both_shared" in facts["fixes"][0]["edits"][0]["text"]
    halves = run(f"kernel {working.__file__}:transpose --arg dtype=float16 -o {tmp_path}/a.html")
    assert "st.b16" in halves.stdout
    assert "It has matmul" in run(f"kernel {working.__file__}:nothing").stderr

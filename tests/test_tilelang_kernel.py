"""Reports on captured TileLang kernels. TileLang itself is met in tests/oracles."""

import importlib.util
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from layout_explorer.kernels.front_ends.tilelang.capture import Access, Capture, Loop, Run, Scope
from tests.helpers import codes, finding
from tests.test_cli import run
from tests.tilelang_kernels import captured
from tests.tilelang_kernels.captured import report_on_capture

COPIES = "cp.async wavefronts"
# Each is explained in docs/measurements.md.
MISSES = {
    "lookup": {"sectors loaded"},
    "ragged copy": {"shared loads"},
    "ragged copy, even": {"shared loads"},
    "running sums": {"shared loads", "shared stores"},
}


@pytest.mark.parametrize("name", captured.profiled())
def test_the_counts_are_the_h100s(name):
    pairs = captured.pairs(name)
    copies = pairs.pop(COPIES, None)
    assert not copies or copies.ours <= copies.measured
    differing = {measure for measure, pair in pairs.items() if pair.ours != pair.measured}
    assert differing == MISSES.get(name, set())


def test_the_epilogues_conflict_and_its_fix():
    worst = captured.report("matmul").rows[0]
    assert (worst.kind, worst.buffer, worst.line) == ("shared_store", "result", 30)
    assert (worst.wavefronts, worst.result.ways, worst.fixed.ways) == (2048, 8, 1)
    assert "(j // 8 ^ i % 8)) * 8 + j % 8" in captured.report("matmul").findings[0].hint
    assert captured.pairs("matmul, swizzled")["shared stores"] == (256, 256)


@pytest.mark.parametrize("name", ["matmul", "bytes product", "transpose", "ragged copy"])
def test_a_picture_costs_what_its_execution_was_counted_at(name):
    for each in captured.report(name).operations:
        if each.cost:
            assert getattr(each.result, f"{each.unit}s") * each.executions == each.cost


def test_layouts_have_their_names_and_lines():
    report = captured.report("softmax")
    assert report.layout_lines == {
        **{"rows": 64, "top": 65, "sums": 66},
        **{"loop at line 69": 69, "loop at line 72": 72},
    }
    assert report.layouts["rows"].shape == (4, 1024)
    assert sorted(row.line for row in report.rows if row.is_unknown) == [68, 71]
    assert not report.complete
    assert "2 stages" in finding(captured.report("matmul").layouts["left"], "one_stage").message


def test_one_unknown_does_not_spoil_the_rest():
    rows = {row.buffer: row for row in captured.report("lookup").rows}
    assert (rows["table"].sectors, rows["y"].sectors) == (None, 128)
    assert "contents of ids" in rows["table"].reason
    assert not captured.report("running sums").complete


def test_a_dynamic_size_is_assumed_and_can_be_changed():
    explorer = lx.explore(state=captured.state("scale, dynamic"))
    assert "length = 1024" in finding(explorer.result, "assumed_arguments").message
    capture = explorer.result.trace.boxes["capture"]
    assert report_on_capture(capture, {"length": 520}, 1, 1.5).rows[0].sectors == 4
    with pytest.raises(lx.LayoutError, match="grid"):
        report_on_capture(capture, {"length": 512}, 1, 1.5)
    with pytest.raises(lx.LayoutError, match="Only length"):
        report_on_capture(capture, {"n": 1}, 0, 1.5)


def one_load(offset, trips="1", condition="1", threads=48):
    scope = Scope((Loop("k", trips),), (condition,))
    access = Access("global_load", "x", "ld.b32", 32, offset)
    runs = (Run("T.copy", "a.py", 1, (threads, 1, 1), scope, (access,)),)
    return report_on_capture(Capture(arch="sm90", runs=runs), {}, 0, 1.5).rows[0]


@given(st.integers(0, 40), st.integers(0, 70), st.integers(0, 9), st.integers(1, 5))
def test_counts_are_those_of_each_warp_and_trip_in_turn(stride, step, trips, every):
    offset = f"thread_x * {stride} + k * {step}"
    row = one_load(offset, f"{trips} + thread_x // 40", f"(thread_x + k) % {every} == 0")
    expected = 0
    for k in range(trips + 1):
        for warp in (range(32), range(32, 64)):
            takes_part = [t < 48 and k < trips + t // 40 and (t + k) % every == 0 for t in warp]
            addresses = [4 * (t * stride + k * step) for t in warp]
            lanes = [a if on else None for a, on in zip(addresses, takes_part, strict=True)]
            expected += lx.sectors("ld.b32", lanes)
    assert row.sectors == expected


def test_a_billion_trips():
    assert one_load("thread_x", "10**9", threads=32).sectors == 4 * 10**9
    moving = one_load("thread_x * 8 + k", "10**9")
    assert (moving.sectors, moving.ratio) == (None, 8)
    assert "limit" in moving.reason


def test_a_conflict_is_explained_drawn_and_fixed():
    report = captured.report("chained_products")
    assert (report.conflict_lines, report.ok) == ([28, 29, 30], False)
    error = finding(report, "layout_conflict")
    assert (
        "Line 28, T.gemm: It fixes scores on threads 0 to 127, with each row split" in error.message
    )
    assert "weights is on threads 0 and 64, but scores is on thread 0" in error.message
    assert "T.gemm(weights, keys, total, policy=T.GemmWarpPolicy.FullRow)" in error.hint
    assert report.layouts["scores"].owners(0, 32) == [(64, 0)]
    assert report.rows[0].result.verdict == "shared_memory"


def test_a_loops_own_index_is_followed():
    comparison = captured.report("transposed_sum").rows[0].result
    assert (comparison.first_difference, comparison.sides) == (
        (0, 1),
        ("right[j, i]", "left[i, j]"),
    )


@pytest.mark.parametrize("name", captured.conflicts())
def test_every_conflict_is_saved_and_reopened(name, tmp_path):
    report = captured.report(name)
    assert "does not compile" in lx.save(report, tmp_path / "report.txt").read_text()
    assert lx.explore(state=lx.explore(report).state).result.findings == report.findings


@pytest.mark.native
def test_a_report_opens_without_importing_tilelang():
    code = (
        "import sys; sys.modules['tilelang'] = None\n"
        "from tests.tilelang_kernels import captured\n"
        "print(captured.report('trace').conflict_lines)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[95, 96]\n"


def test_a_formula_in_a_state_is_never_run():
    row = one_load("__import__('os').getpid()")
    assert row.sectors is None
    assert "not allowed" in row.reason


def test_other_vendors_get_no_count():
    capture = replace(captured.report("transpose").trace.boxes["capture"], arch="metal")
    assert "not_counted" in codes(report_on_capture(capture, {}, 0, 1.5))


def test_without_tilelang_the_message_points_to_pasting(monkeypatch, tmp_path):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(lx.LayoutError, match=r"not installed.*paste"):
        lx.inspect_kernel(lambda: None)
    (tmp_path / "mine.py").write_text("raise SystemExit(7)")
    refused = run(f"kernel {tmp_path}/mine.py:main")
    assert (refused.exit_code, "not installed" in refused.stderr) == (2, True)


def test_pasted_text_is_never_run(tmp_path):
    (tmp_path / "mine.py").write_text(f"open('{tmp_path}/ran', 'w')")
    assert run("kernel -", f"{tmp_path}/mine.py:main").exit_code == 2
    with pytest.raises(lx.LayoutError):
        lx.inspect_kernel(f"{tmp_path}/mine.py:main")
    assert not (tmp_path / "ran").exists()

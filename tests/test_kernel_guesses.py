"""A guess is never a verdict, and what was not counted is never a pass."""

import functools
import re
from dataclasses import replace

import pytest

import layout_explorer as lx
from layout_explorer.kernels.front_ends.tilelang.capture import (
    Access,
    Buffer,
    Capture,
    Loop,
    Run,
    Scope,
)
from tests.helpers import codes, finding
from tests.kernels import ir
from tests.kernels.agreement import records
from tests.tilelang_kernels import captured
from tests.tilelang_kernels.captured import report_on_capture

PROGRAM = "%pid = tt.get_program_id x : i32\n"
COPY = ir.load("%lane", 2) + ir.store("%lane", 4, "%value2")


def headline(report):
    return repr(report).splitlines()[0]


def recorded(name, release):
    return next(x for x in records() if x["name"] == name and x["triton"].startswith(release))


def test_a_guessed_stride_is_a_question_with_both_answers():
    report = lx.inspect_kernel(ir.STRIDED_COPY)
    assert (report.ok, report.complete) == (True, False)
    assert headline(report) == (
        "copy on sm90, program 0, a partial count: 1 counted access is not costly; "
        "1 depends on n, which was not given"
    )
    asked = finding(report, "depends_on_guess")
    assert "32 sectors for every 4" in asked.message
    assert "With n = 1, it takes its ideal" in asked.message
    assert lx.inspect_kernel(ir.STRIDED_COPY, {"n": 1}).complete
    assert not lx.inspect_kernel(ir.STRIDED_COPY, {"n": 1000}).ok


def test_a_guess_that_decides_why_an_access_is_costly_is_a_question_too():
    two_each = ir.STRIDED_COPY.replace("<32x", "<64x").replace("end = 32", "end = 64")
    two_each = two_each.replace("sizePerThread = [1]", "sizePerThread = [2]")
    assert not lx.inspect_kernel(two_each, {"n": 1}, threshold=1.5).ok
    report = lx.inspect_kernel(two_each)
    assert report.ok
    assert (
        "With n = 1, it takes 16 sectors for every 8" in finding(report, "depends_on_guess").message
    )


def test_a_guessed_pitch_is_tried_in_a_program_that_shows_it():
    row = "%start = arith.muli %pid, %n : i32\n"
    row += f"%starts = tt.splat %start : i32 -> {ir.INTEGERS}\n"
    row += f"%in_row = arith.addi %lane, %starts : {ir.INTEGERS}\n"
    report = lx.inspect_kernel(ir.kernel(PROGRAM + row + ir.load("%in_row", 2)), threshold=1.2)
    assert "With n = 1001 in program 37" in finding(report, "depends_on_guess").message


def test_the_panel_does_not_pass_a_guess_off_as_the_users_value():
    explorer = lx.explore(ir.STRIDED_COPY)
    assert explorer._session.outcome().shown["args"] == "n=?"
    state = explorer.state
    state["panels"]["kernel"]["args"] = "n=?"
    assert "depends_on_guess" in codes(lx.explore(state=state).result)


def test_what_is_costly_whatever_the_guess_stays_an_error():
    stride = f"%by = arith.constant dense<32> : {ir.INTEGERS}\n"
    stride += f"%far = arith.muli %lane, %by : {ir.INTEGERS}\n"
    stride += f"%moved = arith.addi %far, %ns : {ir.INTEGERS}\n"
    report = lx.inspect_kernel(ir.kernel(stride + ir.load("%moved", 2)))
    assert (report.ok, report.complete) == (False, True)


@pytest.mark.parametrize(("n", "complete"), [(4096, False), (1, True)])
def test_an_access_that_program_0_skips_is_followed_in_another(n, complete):
    loop = f"scf.for %k = %zero to %pid step %one : i32 {{\n{ir.load('%strided', 3)}}}\n"
    report = lx.inspect_kernel(ir.kernel(PROGRAM + ir.STRIDED + COPY + loop), {"n": n})
    assert report.complete == complete
    assert ("Give program=1" in repr(report)) != complete


def test_an_access_that_no_tried_program_reaches_is_open():
    branch = "%late = arith.constant 500 : i32\n%is = arith.cmpi eq, %pid, %late : i32\n"
    text = ir.kernel(PROGRAM + COPY + branch + f"scf.if %is {{\n{ir.load('%lane', 3)}}}\n")
    assert "other_program" in codes(lx.inspect_kernel(text))
    assert lx.inspect_kernel(text, {"num_programs": 501}).complete


def test_a_grid_of_one_is_a_guess_too():
    grid = "%grid = tt.get_num_programs x : i32\n"
    grid += f"%grids = tt.splat %grid : i32 -> {ir.INTEGERS}\n"
    grid += f"%cyclic = arith.muli %lane, %grids : {ir.INTEGERS}\n"
    report = lx.inspect_kernel(ir.kernel(grid + ir.load("%cyclic", 2)))
    assert headline(report).endswith("depends on num_programs, which was not given")


def test_a_step_that_is_negative_only_at_run_time_makes_no_trips():
    loop = f"scf.for %k = %one to %zero step %n : i32 {{\n{ir.load('%lane', 3)}}}\n"
    assert lx.inspect_kernel(ir.kernel(loop), {"n": -1}).rows[0].executions == 0


@pytest.mark.native
def test_no_report_is_complete_where_the_h100_saw_shared_traffic_that_it_did_not_count():
    def is_unearned(record):
        opcodes = {name for line in record["lines"].values() for name in line}
        if not any(name.startswith(("LDS", "STS")) for name in opcodes):
            return False
        report = lx.inspect_kernel(record["ttgir"], record["args"], record["program"], "sm90")
        return report.complete and not any(row.wavefronts for row in report.rows)

    chosen = [each for each in records() if each["triton"].startswith(("3.1.", "3.9."))]
    chosen = [each for each in chosen if not each["name"].startswith("random")]
    assert [each["name"] for each in chosen if is_unearned(each)] == []


@pytest.mark.parametrize(
    ("code", "complete"), [("ld.b32 $0, [$1];", False), ("neg.f32 $0, $1;", True)]
)
def test_assembly_that_uses_memory_makes_the_count_partial(code, complete):
    floats = "tensor<32xf32, #blocked>"
    assembly = (
        f'%made = tt.elementwise_inline_asm "{code}" {{constraints = "=r,r", packed_element = 1 '
        f": i32, pure = true}} %value2 : {floats} -> {floats}\n"
    )
    report = lx.inspect_kernel(ir.kernel(COPY + assembly))
    assert (report.complete, "a partial count" in headline(report)) == (complete, not complete)


def test_a_layout_for_another_number_of_warps_is_refused():
    with pytest.raises(lx.LayoutError, match="warp"):
        lx.inspect_kernel(ir.STRIDED_COPY.replace('num-warps" = 1', 'num-warps" = 4'))


@pytest.mark.parametrize("release", ["3.1.", "3.4."])
def test_an_old_dump_takes_its_arguments_by_name(release):
    old, new = (recorded("cube, odd strides", each) for each in (release, "3.9."))
    loads = [
        lx.inspect_kernel(each["ttgir"], new["args"], new["program"]).rows for each in (old, new)
    ]
    assert "%arg0" in old["ttgir"]
    assert (
        sum(row.sectors or 0 for row in loads[0] if row.kind == "global_load")
        == (old["totals"]["load_sectors"])
    )


def eight_in_a_row(target, attributes="", offsets="%lane", more=""):
    text = ir.kernel(more + ir.load(offsets, 2), target=target)
    text = text.replace("<32x", "<256x").replace("end = 32", "end = 256")
    text = text.replace("sizePerThread = [1]", "sizePerThread = [8]")
    text = text.replace("divisibility = 16", "divisibility = 32")
    return text.replace('warp" = 32 : i32', f'warp" = 32 : i32{attributes}')


@pytest.mark.parametrize(
    ("target", "attributes", "width", "sectors"),
    [
        ("cuda:100", ', "ttng.two-ctas" = false', 32, 32),
        ("cuda:120", ', "ttng.two-ctas" = false', 32, 32),
        ("cuda:90", ', "ttng.two-ctas" = false', 16, 64),
        ("cuda:100", "", 16, 64),  # Triton 3.8 and older
    ],
)
def test_blackwell_moves_32_bytes_from_triton_3_9(target, attributes, width, sectors):
    (load,) = lx.inspect_kernel(eight_in_a_row(target, attributes)).rows
    assert (load.width, load.sectors, load.result.op) == (width, sectors, f"ld.b{8 * width}")


def test_older_releases_know_less_of_a_quotient():
    half = "%two = arith.constant 2 : i32\n%half = arith.divsi %n, %two : i32\n"
    half += f"%halves = tt.splat %half : i32 -> {ir.INTEGERS}\n"
    half += f"%moved = arith.addi %lane, %halves : {ir.INTEGERS}\n"
    named = eight_in_a_row("cuda:90", offsets="%moved", more=half)
    named = named.replace("%n: i32", "%n: i32 {tt.divisibility = 16 : i32}")
    unnamed = re.sub(r"%([xyn])\b", lambda x: f"%arg{'xyn'.index(x[1])}", named)
    oldest = re.sub(r"\bttg\.target", "triton_gpu.target", unnamed).replace("ttg.", "triton_gpu.")
    rows = [lx.inspect_kernel(text, {"n": 16}).rows[0] for text in (named, unnamed, oldest)]
    assert [(row.width, row.sectors) for row in rows] == [(16, 64), (16, None), (4, 256)]
    assert "3.4 moves 16 bytes at a time here, and 3.3 moves 4" in rows[1].reason


def report_of(access, arch="sm80", dtype="float32", trips="1", **scalars):
    """A TileLang kernel of 128 threads with one statement, which is inside a loop over `k`."""
    run = Run("a statement", "k.py", 2, (128, 1, 1), Scope((Loop("k", trips),)), (access,))
    capture = Capture("k", "k.py", arch, grid=("1", "1", "1"), runs=(run,))
    capture = replace(capture, buffers=(Buffer("B", dtype=dtype),), scalars=tuple(scalars))
    return report_on_capture(capture, {n: x for n, x in scalars.items() if x}, 0, 1.5)


@pytest.mark.parametrize(
    ("arch", "dtype", "bits", "instruction", "sectors"),
    [
        ("sm80", "float32", 32, "atom.b32", 256),
        ("sm90", "float32", 32, "atom.b128", 64),
        ("sm80", "float16", 16, "atom.b32", 64),
        ("sm80", "bfloat16", 16, "atom.b64", None),
    ],
)
def test_a_vector_atomic_is_several_before_sm_90(arch, dtype, bits, instruction, sectors):
    access = Access("global_atomic", "B", f"atom.b{4 * bits}", bits, "thread_x * 4")
    (row,) = report_of(access, arch, dtype).rows
    assert (row.instruction, row.sectors) == (instruction, sectors)


@pytest.mark.parametrize(
    ("pitch", "wavefronts", "ok"),
    [(4, None, True), (36, None, True), (32, None, False), (33, 16, True), (5, 16, True)],
)
def test_loads_that_nvcc_may_merge_are_a_fault_only_if_costly_either_way(pitch, wavefronts, ok):
    access = Access("shared_load", "S", "ld.b32", 32, f"thread_x * {pitch} + k")
    report = report_of(access, trips="4")
    assert (report.rows[0].wavefronts, report.ok) == (wavefronts, ok)


def test_a_tilelang_kernels_dynamic_stride_is_a_question():
    access = Access("global_load", "B", "ld.b32", 32, "thread_x * pitch")
    verdicts = [report_of(access, pitch=pitch) for pitch in (None, 1, 64)]
    assert [(x.ok, x.complete) for x in verdicts] == [(True, False), (True, True), (False, True)]


def test_a_conflict_says_that_it_takes_no_arguments():
    state = captured.state(next(iter(captured.conflicts())))
    assert "args" in lx.explore(state=state)._session.outcome().disabled
    state["panels"]["kernel"]["args"] = "block_M=64"
    outcome = lx.explore(state=state)._session.outcome()
    assert (outcome.result, outcome.culprit) == (None, "args")


@pytest.mark.parametrize(
    ("module", "library"), [("cutlass.dsl", "CuTe"), ("torch._dynamo", "PyTorch")]
)
def test_a_function_that_would_run_is_not_called(module, library):
    calls = []
    decorators = {"__name__": module, "calls": calls}
    exec("def wrapper(): calls.append(1)", decorators)  # noqa: S102
    inner = decorators["wrapper"]

    @functools.wraps(inner)
    def timed():
        return inner()

    for function in (inner, timed):
        with pytest.raises(lx.LayoutError, match=library):
            lx.inspect_kernel(function)
    assert calls == []

"""`inspect_kernel` on kernels that are small enough to count by hand."""

import json
import re
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from layout_explorer.kernels.front_ends.triton import running
from layout_explorer.notations.triton.ir import reading
from tests.helpers import codes, each_line, finding, listed_lines
from tests.kernels import ir
from tests.kernels.ir import INTEGERS, STRIDED_COPY

TRANSPOSE = (files("layout_explorer.panels") / "examples" / "transpose.ttgir").read_text()
SHIFTED = f"%shifted = arith.addi %lane, %trips : {INTEGERS}\n"
LOOP = ir.kernel(ir.loop(ir.load("%lane", 2) + SHIFTED + ir.load("%shifted", 3)))


def by_line(text, **options):
    return {row.line: row for row in lx.inspect_kernel(text, **options).rows}


def costs(text, **options):
    return {line: row.cost for line, row in by_line(text, **options).items()}


@pytest.mark.parametrize(
    ("stride", "sectors"), [(0, 1), (1, 4), (2, 8), (3, 12), (-1, 5), (99, 32)]
)
def test_a_stride(stride, sectors):
    assert costs(STRIDED_COPY, args={"n": stride}) == {2: sectors, 3: 4}


def test_the_worst_comes_first_with_its_cause():
    report = lx.inspect_kernel(STRIDED_COPY, {"n": 2})
    worst = report.operations[0]
    assert (worst.kind, worst.file, worst.line, worst.width) == ("global_load", "copy.py", 2, 4)
    assert (worst.executions, worst.sectors, worst.ideal, worst.result.cause) == (1, 8, 4, "stride")
    assert "copy.py:2" in finding(report, "uncoalesced").message
    assert lx.inspect_kernel(STRIDED_COPY, {"n": 2}, threshold=2).ok


def test_what_is_not_given_is_assumed_and_said():
    report = lx.inspect_kernel(STRIDED_COPY, {"x": 4})
    assert "n = 1000; that y starts on" in finding(report, "assumed_arguments").message
    assert "x being a multiple of 16" in finding(report, "other_specialisation").message


def test_a_loop_is_counted_trip_by_trip():
    rows = by_line(LOOP, args={"n": 10})
    assert (rows[3].executions, rows[3].sectors, rows[3].ideal) == (10, 2 * 4 + 8 * 5, 40)
    assert costs(LOOP, args={"n": 0}) == {2: 0, 3: 0}


def test_a_billion_trips_are_summarised():
    report = lx.inspect_kernel(LOOP, {"n": 10**9})
    assert {row.line: row.sectors for row in report.rows} == {2: 4 * 10**9, 3: None}
    assert "1,000,000,000 trips" in finding(report, "summarised").message
    assert not report.complete


def test_a_loop_that_never_ends_is_cut_short(monkeypatch):
    monkeypatch.setattr(running, "MAX_STEPS", 2000)
    forever = (
        "%true = arith.constant true\n"
        "scf.while : () -> () {\n  scf.condition(%true)\n} do {\n"
        f"{ir.load('%lane', 2)}  scf.yield\n}}\n"
    )
    report = lx.inspect_kernel(ir.kernel(forever))
    assert (report.rows[0].executions, report.rows[0].ratio) == (None, 1)
    assert "summarised" in codes(report)


@pytest.mark.parametrize(("limit", "sectors"), [(0, 0), (8, 1), (9, 2), (500, 4)])
def test_a_mask(limit, sectors):
    mask = f"%inside = arith.cmpi slt, %lane, %ns : {INTEGERS}\n"
    assert costs(ir.kernel(mask + ir.load("%lane", 2, "%inside")), args={"n": limit}) == {
        2: sectors
    }


@pytest.mark.parametrize(("program", "expected"), [(0, {2: 4, 3: 0}), ((0, 5), {2: 0, 3: 4})])
def test_a_branch_on_the_program(program, expected):
    branch = (
        "%row = tt.get_program_id y : i32\n"
        "%first = arith.cmpi eq, %row, %zero : i32\n"
        f"scf.if %first {{\n{ir.load('%lane', 2)}}} else {{\n{ir.load('%lane', 3)}}}\n"
    )
    assert costs(ir.kernel(branch), program=program) == expected


def wrapped(number):
    return (number + 2**31) % 2**32 - 2**31


ARITHMETIC = {
    "muli": lambda a, b: a * b,
    "divsi": lambda a, b: int(a / b),
    "remsi": lambda a, b: a - int(a / b) * b,
    "divui": lambda a, b: a % 2**32 // b,
    "remui": lambda a, b: a % 2**32 % b,
    "shrsi": lambda a, b: a >> b,
    "shrui": lambda a, b: a % 2**32 >> b,
    "minui": lambda a, b: min(a % 2**32, b),
    "maxsi": max,
    "xori": lambda a, b: a ^ b,
}


@given(st.sampled_from(list(ARITHMETIC)), st.integers(-(2**31), 2**31 - 1), st.integers(1, 31))
def test_integers_behave_as_on_the_card(name, stride, operand):
    body = (
        f"{ir.STRIDED}%operand = arith.constant dense<{operand}> : {INTEGERS}\n"
        f"%offsets = arith.{name} %strided, %operand : {INTEGERS}\n{ir.load('%offsets', 2)}"
    )
    offsets = [wrapped(ARITHMETIC[name](wrapped(lane * stride), operand)) for lane in range(32)]
    assert costs(ir.kernel(body), args={"n": stride}) == {2: len({x // 8 for x in offsets})}


def four_to_a_lane(body):
    text = ir.kernel(body).replace("<32x", "<128x").replace("end = 32", "end = 128")
    return text.replace("sizePerThread = [1]", "sizePerThread = [4]")


def test_a_multiple_of_an_unknown_number_keeps_a_vector_whole():
    body = (
        f"%eight = arith.constant dense<8> : {INTEGERS}\n"
        f"%start = arith.muli %ns, %eight : {INTEGERS}\n"
        f"%moved = arith.addi %start, %lane : {INTEGERS}\n{ir.load('%moved', 2)}"
    )
    assert by_line(four_to_a_lane(body), args={"n": 3})[2].width == 16


def test_the_width_is_what_triton_can_prove_and_not_what_is_given():
    vectors = four_to_a_lane(f"%moved = arith.addi %lane, %ns : {INTEGERS}\n{ir.load('%moved', 2)}")
    promised = vectors.replace("%n: i32", "%n: i32 {tt.divisibility = 16 : i32}")
    narrow, wide = (by_line(text, args={"n": 64})[2] for text in (vectors, promised))
    assert (narrow.width, narrow.sectors, wide.width, wide.sectors) == (4, 64, 16, 16)
    assert "Triton cannot prove that a run starts at" in narrow.detail().advice


def test_one_unknown_does_not_spoil_the_rest():
    rows = by_line(ir.INDIRECT)
    assert {line: row.sectors for line, row in rows.items()} == {2: 4, 3: None, 4: 4}
    assert rows[3].reason == "Its address depends on data that is loaded at copy.py:2."


def test_an_operation_that_is_not_modelled_is_listed():
    novel = f'tt.prefetch %xs : {ir.POINTERS} loc("copy.py":5:4)\n'
    report = lx.inspect_kernel(ir.kernel(novel + ir.load("%lane", 2)))
    assert "the tt.prefetch at copy.py:5" in finding(report, "not_counted").message
    assert not report.complete


def test_another_vendors_sectors_are_not_guessed():
    rows = by_line(ir.kernel(ir.load("%lane", 2), target="hip:gfx1100"))
    assert (rows[2].sectors, rows[2].executions) == (None, 1)
    assert "gfx1100" in rows[2].reason


def test_copies_of_one_line_are_merged_for_display_alone():
    again = ir.load("%lane", 2).replace("%from", "%source").replace("%value", "%next")
    report = lx.inspect_kernel(ir.kernel(ir.load("%lane", 2) + again))
    assert [each.sectors for each in report.operations] == [4, 4]
    assert [(row.executions, row.sectors) for row in report.rows] == [(2, 8)]


def test_a_conflict_comes_with_a_swizzle_for_the_whole_buffer():
    worst = lx.inspect_kernel(TRANSPOSE).rows[0]
    assert (worst.kind, worst.line, worst.wavefronts, worst.ideal) == ("shared_load", 10, 1024, 32)
    assert (worst.result.ways, worst.fixed.ways) == (32, 1)
    assert [partner.ways for partner in worst.detail().partners] == [1]


@pytest.mark.parametrize(
    "paste",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: f"Here is my kernel:\n```mlir\n{text}```\nWhy is it slow?",
        lambda text: text.replace("\n", "\n\n"),
        each_line("> "),
        each_line("[rank0]: "),
        each_line("\t"),
        repr,
        json.dumps,
    ],
)
def test_a_dump_as_people_paste_it(paste):
    assert costs(paste(TRANSPOSE)) == {8: 128, 9: 32, 10: 1024, 13: 128}


def test_of_several_passes_the_last_is_inspected():
    text = f"{LOOP}\n// -----// IR Dump After X //----- //\n{STRIDED_COPY}"
    report = lx.inspect_kernel(text, {"n": 1000})
    assert (report.rows[0].sectors, report.complete) == (32, True)
    assert "2 modules" in finding(report, "other_modules").message


def test_another_kernel_in_the_text_is_not_dropped():
    report = lx.inspect_kernel(TRANSPOSE + STRIDED_COPY)
    assert "also has transpose" in finding(report, "other_kernels").message
    assert not report.complete


@given(st.integers(0, len(STRIDED_COPY.splitlines()) - 1))
def test_a_dump_that_is_cut_short_is_refused(kept):
    with pytest.raises(lx.LayoutError):
        lx.inspect_kernel("\n".join(STRIDED_COPY.splitlines()[:kept]))


@given(
    st.integers(0, len(TRANSPOSE)), st.integers(0, 12), st.sampled_from(["", "0", "}", "%", "x"])
)
def test_a_damaged_dump_gives_a_report_or_a_clear_error(start, length, stranger):
    try:
        report = lx.inspect_kernel(TRANSPOSE[:start] + stranger + TRANSPOSE[start + length :])
    except lx.LayoutError as error:
        assert len(str(error)) < 1000
    else:
        assert all(row.cost is None or row.cost >= row.ideal for row in report.rows)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (STRIDED_COPY, {"args": {"N": 5}}, "no argument 'N'. It has x, y and n"),
        (STRIDED_COPY, {"args": {"n": 2**40}}, "at most"),
        (STRIDED_COPY, {"args": {"x": 2}}, "multiple of 4"),
        (STRIDED_COPY, {"args": {"num_programs": 2}, "program": 2}, "not in a grid"),
        (STRIDED_COPY, {"arch": "hopper?"}, "like 'sm90'"),
        (STRIDED_COPY, {"threshold": 0.5}, "at least 1"),
        (STRIDED_COPY.replace("%lane, %ns", "%lane, %missing"), {}, "%missing"),
        (STRIDED_COPY.replace("<32x", f"<{2**30}x"), {}, "limit"),
        (ir.kernel("scf.if %one {\n" * 500 + "}\n" * 500), {}, "deep"),
        ("module { tt.func public @k() { tt.return } }", {}, "TTIR, which has no layouts"),
        ("absent.ttgir", {}, "Cannot read"),
        (42, {}, "compiled Triton kernel"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_refusals(text, options, message):
    with pytest.raises(lx.LayoutError, match=message):
        lx.inspect_kernel(text, **options)


def test_a_module_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(reading, "MAX_MODULE_CHARACTERS", 1000)
    with pytest.raises(lx.LayoutError, match="the limit is 1,000"):
        lx.inspect_kernel(TRANSPOSE)


def test_a_file_is_read_only_if_the_user_gives_it(tmp_path):
    source = tmp_path / "copy.py"
    source.write_text(ir.STRIDED_COPY_SOURCE + "PASSWORD = 'swordfish'\n")
    text = STRIDED_COPY.replace("copy.py", str(source))

    def shown(report):
        return "\n".join(listed_lines(report).values())

    assert "tl.arange" not in shown(lx.inspect_kernel(text))
    assert shown(lx.inspect_kernel(text, python=source)) == ir.STRIDED_COPY_SOURCE.rstrip()
    boxes = {"dump": text, "python": str(source)}
    explorer = lx.explore(state={"version": 1, "panel": "kernel", "panels": {"kernel": boxes}})
    assert "tl.arange" not in shown(explorer.result)


def test_a_pasted_dump_opens_in_the_kernel_panel_with_index_tensors_last():
    explorer = lx.explore(TRANSPOSE)
    assert explorer.state["panel"] == "kernel"
    labels = list(explorer.result.trace.distinct_layouts)
    assert ["indices" in label for label in labels] == [False] * 3 + [True] * 8


def test_cheap_copies_of_a_line_do_not_hide_a_costly_one():
    cheap = ir.load("%lane", 2).replace("%from2", "%near").replace("%value2", "%cheap")
    text = ir.kernel(ir.STRIDED + ir.load("%strided", 2) + ir.loop(cheap))
    report = lx.inspect_kernel(text, {"n": 1000})
    assert [(row.sectors, row.ideal) for row in report.rows] == [(32, 4), (4000, 4000)]
    assert not lx.inspect_kernel(text, {"n": 1000}, threshold=1.5).ok


def test_each_call_of_a_helper_has_its_own_row():
    def call(line):
        place = f'loc(callsite("copy.py":9:4 at "copy.py":{line}:4))'
        return ir.load("%lane", line).replace(f'loc("copy.py":{line}:4)', place)

    rows = lx.inspect_kernel(ir.kernel(call(2) + call(3))).rows
    assert [row.place for row in rows] == ["copy.py:9, from line 2", "copy.py:9, from line 3"]


def test_an_access_that_an_assumption_skips_is_no_clean_verdict():
    never = LOOP.replace("%zero to %n", "%n to %n")
    assert "assumed_away" in codes(lx.inspect_kernel(never))
    given = lx.inspect_kernel(never, {"n": 5})
    assert ("none_reached" in codes(given), given.complete) == (True, False)
    assert "none of 2 accesses is reached" in repr(given)


def test_an_argument_that_wraps_is_said():
    report = lx.inspect_kernel(LOOP, {"n": 2**31})
    assert "in 32 bits" in finding(report, "other_specialisation").message


@pytest.mark.parametrize("options", [{"python": b"def"}, {"threshold": float("inf")}])
def test_an_option_of_the_wrong_kind_is_named(options):
    with pytest.raises(lx.LayoutError, match=next(iter(options))):
        lx.inspect_kernel(LOOP, **options)


def test_padding_that_misaligns_tritons_vectors_is_not_called_ideal():
    def store(padding):
        padded = f"#ttg.padded_shared<[32:+{padding}] {{order = [1, 0], shape = [32, 32]}}>"
        text = re.sub("#ttg.swizzled_shared<.*>", padded, TRANSPOSE)
        text = text.replace("[1, 1], threadsPerWarp = [1, 32]", "[1, 4], threadsPerWarp = [4, 8]")
        return by_line(text)[9]

    assert store(4).instruction == "st.b128"
    assert "misaligns" in store(1).reason


def test_a_padded_access_that_the_backend_may_merge_is_not_counted():
    held = (
        "#ttg.blocked<{sizePerThread = [2, 2], threadsPerWarp = [32, 1], warpsPerCTA = [1, 1], "
        "order = [0, 1]}>"
    )
    padded = "#ttg.padded_shared<[32:+2] {order = [1, 0], shape = [64, 2]}>"
    buffer = f"!ttg.memdesc<64x2xf32, {padded}, #ttg.shared_memory, mutable>"
    body = (
        f"%b = ttg.local_alloc : () -> {buffer}\n"
        f"%v = ttg.local_load %b : {buffer} -> tensor<64x2xf32, {held}>"
    )
    (load,) = lx.inspect_kernel(ir.kernel(body)).operations
    assert "the backend may merge them" in load.reason

import numpy as np
import pytest

import layout_explorer as lx
from tests.helpers import codes, finding

THREADS = np.arange(64)
WARPS = (THREADS // 32).tolist()


def test_indices_use_the_linear_thread_id():
    table = lx.warp_table((48, 4, 2), warp_size=64, warps_per_group=5)
    columns = (table.lane_idx, table.warp_idx, table.warp_idx_sync, table.warp_group_idx)
    assert [[column[t] for column in columns] for t in (319, 321)] == [[63, 4, 4, 0], [1, 5, 5, 1]]


@pytest.mark.parametrize(
    ("arguments", "elected", "verdicts", "causes", "ok"),
    [
        ((256, 128), [0, 128], "one one", [], True),
        ((16, 16), [0], "one", [], True),
        ((192, 48), [0, 64, 128], "one one one none", ["extent_not_warp_multiple"], False),
        ((96, 48), [0, 64], "one one", ["extent_not_warp_multiple"], True),
        ((96, 48, "original"), [0, 32, 64], "several one", ["extent_not_warp_multiple"], False),
        (((32, 4), 0), [0, 32, 64, 96], "several", ["multi_dimensional_block"], False),
        ((160, 128), [0, 128], "one one", ["partial_group"], True),
        ((16, 16, "original"), [], "none", ["modulo_by_zero"], False),
        ((128, 0, "current", 64), [], "none", ["no_lowering"], False),
    ],
)
def test_elections(arguments, elected, verdicts, causes, ok):
    election = lx.shuffle_elect(*arguments)
    assert election.elected == elected
    assert [group.verdict for group in election.groups] == verdicts.split()
    assert (codes(election), election.ok) == (causes, ok)


def test_no_lowering_before_sm90():
    election = lx.shuffle_elect(128, 0, arch="sm_80")
    assert (election.defined, election.intended) == (False, [0])
    assert "sm_90" in finding(election, "no_lowering").message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((32, -1), "at least 0"),
        ((32, 1.5), "whole number"),
        ((32, "32"), "whole number"),
        ((0, 0), "at least 1"),
        (((64, 64), 0), "at most 1,024"),
        (((2, 2, 2, 2), 0), "1 to 3 dimensions"),
        ((32, 0, "new"), "'current' or 'original'"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(lx.LayoutError, match=message):
        lx.shuffle_elect(*arguments)


WRONG = [*WARPS[:40], 7, *WARPS[41:]]


def rows(form, order=THREADS):
    return "\n".join(form.format(t=t, v=WRONG[t]) for t in order)


@pytest.mark.parametrize(
    "table",
    [
        pytest.param(WRONG, id="list"),
        pytest.param(np.array(WRONG).reshape(2, 32), id="2-D array"),
        pytest.param(np.array(WRONG, float), id="floats"),
        pytest.param({"warp_idx": WRONG}, id="dict"),
        pytest.param(str(WRONG), id="printed list"),
        pytest.param(str(list(np.array(WRONG))), id="printed numpy scalars"),
        pytest.param(str(np.array(WRONG)), id="printed array"),
        pytest.param(str(np.array(WRONG, float)), id="printed floats"),
        pytest.param(repr(np.array(WRONG, np.int32).reshape(2, 32)), id="array repr"),
        pytest.param(
            f"Out[3]: tensor({WRONG}, device='cuda:0', dtype=torch.int32)", id="torch output"
        ),
        pytest.param(f"```\nwarp ids of run 2:\n{WRONG}\n```", id="fenced with a title"),
        pytest.param(f"shape [64] = {WRONG}", id="labelled"),
        pytest.param(" ".join(map(str, WRONG)), id="spaces"),
        pytest.param(rows("{v}"), id="one a line"),
        pytest.param("My results\n\n" + rows("{v}\r\n"), id="title and CRLF"),
        pytest.param("warp\n" + rows("{v}"), id="one header"),
        pytest.param(rows("{t} {v}", THREADS[::-1]), id="pairs reversed"),
        pytest.param(rows("thread {t}: warp={v}", THREADS[::-1]), id="printf with a name"),
        pytest.param(rows("thread {t}: {v}"), id="printf"),
        pytest.param("\ufeffThread,Warp Idx\n" + rows("{t},{v}", THREADS[::-1]), id="CSV with BOM"),
        pytest.param(
            "Run 7\n;\ntid;get_warp_idx();\n" + rows("{t};{v};") + "\n;;", id="semicolons"
        ),
        pytest.param(
            '"threadIdx.x"\t"WARP_IDX"\tnote\n' + rows('{t}\t"{v}"\tsome text'), id="quoted TSV"
        ),
        pytest.param("thread,value\n" + rows("{t}, {v}"), id="generic header"),
        pytest.param("  thread  warp_idx\n" + rows("{t}  {t}  {v}"), id="pandas"),
        pytest.param("| tid | warp |\n|---|---|\n" + rows("| {t} | {v} |"), id="Markdown"),
    ],
)
def test_tables_as_people_paste_them(table):
    assert lx.validate_table(table, 64, "warp_idx").mismatches == [40]


PRINTFS = {
    "padded": lambda t: f"tid: {t:3} lane: {t % 32:2} warp: {WRONG[t]:2}",
    "block prefix": lambda t: f"[block 0] tid={t} warp={WRONG[t]}",
    "rank prefix": lambda t: f"[rank0]: 12:00:01 tid={t:3} warp id = {WRONG[t]}",
    "array entries": lambda t: f"warp_idx[{t}] = {WRONG[t]}",
    "two blocks": lambda t: f"b=0 tid={t} warp={WRONG[t]}\nb=1 tid={t} warp={WRONG[t]}",
    "two printfs": lambda t: f"tid={t} lane={t % 32}\ntid={t} warp={WRONG[t]}",
    "x and y": lambda t: f"threadIdx.x={t % 16} threadIdx.y={t // 16} warp={WRONG[t]}",
    "a tuple": lambda t: f"BlockIdx=(0, 0, 0), ThreadIdx=({t % 16}, {t // 16}, 0): warp={WRONG[t]}",
}


@pytest.mark.parametrize("form", PRINTFS)
def test_lines_as_kernels_print_them(form):
    text = "\n".join(map(PRINTFS[form], THREADS[::-1]))
    assert lx.validate_table(text, (16, 4)).mismatches == [40]


def test_columns_of_x_and_y():
    body = "\n".join(f"{t // 16},{t % 16},{WRONG[t]},a;b" for t in THREADS)
    table = f"threadIdx.y,threadIdx.x,warp,note\n{body}"
    assert lx.validate_table(table, (16, 4)).mismatches == [40]
    with pytest.raises(lx.LayoutError, match=r"threadIdx \(0, 2, 0\) is not in a block of 32x2"):
        lx.validate_table(table, (32, 2))


def test_every_known_column_is_checked_whatever_the_kind():
    table = "tid,lane,warp\n" + "\n".join(f"{t},{t % 32},{WRONG[t]}" for t in THREADS)
    assert lx.validate_table(table, 64, "lane_idx").mismatches == [40]


def test_our_own_election_reads_back(tmp_path):
    saved = lx.save(lx.shuffle_elect(128, 64), tmp_path / "e.csv").read_text()
    checked = lx.validate_table(saved, 128, thread_extent=64)
    assert (checked.ok, len(checked.given)) == (True, 5)


def test_what_a_printout_holds_besides_is_named():
    lines = [f"tid={t} warp={t // 32} sm=3 77" for t in THREADS]
    lines.insert(9, "warp 5 was late")
    message = finding(lx.validate_table("\n".join(lines), 64), "unchecked").message
    assert message == (
        "Not checked: columns sm and a number with no label; line 10, 'warp 5 was late'."
    )


def test_blocks_that_disagree_are_refused():
    with pytest.raises(lx.LayoutError, match="thread 1 the lane 0, but an earlier line gave 1"):
        lx.validate_table("tid=0 lane=0\ntid=1 lane=1\ntid=0 lane=0\ntid=1 lane=0", 2)


def test_a_header_names_the_kinds():
    checked = lx.validate_table("lane_idx,warp_idx\n" + rows("{t},{v}"), 64)
    assert checked.mismatches == list(range(32, 64))
    assert [found.threads[0] for found in checked.findings] == [32, 40]


@pytest.mark.parametrize(
    ("table", "kind", "message"),
    [
        pytest.param("tensor([0, 0, 0,  ..., 1, 1, 1])", "warp_idx", "shortened", id="ellipsis"),
        pytest.param(WARPS[:-1], "warp_idx", "63 values, but the block has 64", id="one short"),
        pytest.param(
            "tid,warp\n" + rows("{t},{v}", THREADS[1:]),
            None,
            "Missing: thread 0",
            id="missing thread",
        ),
        pytest.param("tid,warp\n" + rows("0,{v}"), None, "each linear id", id="repeated thread"),
        pytest.param(str(WARPS), None, "which kind", id="no kind"),
        pytest.param(str(WARPS)[:-9], "warp_idx", "cut short", id="cut short"),
        pytest.param(f"a {WARPS} b {WRONG}", "warp_idx", "2 lists", id="two lists"),
        pytest.param(
            "tid,lane\n" + rows("{t},{v}"), "warp_idx", "no warp_idx column", id="other column"
        ),
        pytest.param("0\n1\nx", "warp_idx", "Line 3: 'x'", id="a word"),
        pytest.param([0.5] * 64, "warp_idx", "not a whole number", id="fractions"),
        pytest.param(" \n", "warp_idx", "empty", id="blank"),
        pytest.param(WARPS, "shuffle_elect", "thread_extent", id="no extent"),
    ],
)
def test_unreadable_tables_say_why(table, kind, message):
    with pytest.raises(lx.LayoutError, match=message):
        lx.validate_table(table, 64, kind)


@pytest.mark.parametrize(
    ("values", "block", "kind", "cause"),
    [
        pytest.param(
            np.arange(128) % 64, 128, "lane_idx", "cause: a warp size of 64", id="warp size"
        ),
        pytest.param(
            np.arange(128) % 64 // 32, (64, 2), "warp_idx", "cause: threadIdx.x alone", id="x alone"
        ),
        pytest.param(
            np.arange(384) // 160,
            384,
            "warp_group_idx",
            "cause: 5 warps per group",
            id="group size",
        ),
        pytest.param(
            np.arange(128) // 32, 128, "lane_idx", "values of warp_idx", id="other column"
        ),
        pytest.param(np.arange(128) % 7, 128, "lane_idx", "No known mistake", id="unknown"),
    ],
)
def test_the_likely_cause(values, block, kind, cause):
    assert cause in str(finding(lx.validate_table(values, block, kind), "mismatch"))


@pytest.mark.parametrize(
    ("leaders", "extent", "mismatches", "words"),
    [
        ([5, 95, 128], 64, [], ""),
        ([0, 1, 64, 128], 64, [1], "threads 0 and 1"),
        ([0, 128], 64, [64], "extent 128"),
        (range(0, 192, 32), 48, [32, 96, 160], "original lowering"),
        ([], 16, list(range(0, 192, 32)), "modulo by zero"),
        ([0, 64, 128], 48, [], "not what is intended"),
    ],
)
def test_an_election_is_judged_by_warp(leaders, extent, mismatches, words):
    flags = str([thread in leaders for thread in range(192)])
    checked = lx.validate_table(flags, 192, "shuffle_elect", thread_extent=extent)
    assert (checked.mismatches, checked.ok) == (mismatches, not mismatches)
    assert words in " ".join(map(str, checked.findings))


def test_an_election_is_checked_against_the_chosen_lowering():
    flags = [thread % 32 == 0 for thread in range(192)]
    assert lx.validate_table(flags, 192, "shuffle_elect", thread_extent=48, lowering="original").ok


def test_an_unknown_column_is_not_passed_over_in_silence():
    checked = lx.validate_table("tid,warp,lane_num\n" + rows("{t},{v},7"), 64)
    assert "lane_num" in finding(checked, "unchecked").message

"""Traces that are written by hand get counts, severities and pictures, as any front end's do."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from benchmarks.waste_cases import THREADS, wasteful_copies
from layout_explorer.core.formulas.formula import Formula
from layout_explorer.kernels.reporting import report_of
from layout_explorer.kernels.trace import (
    Argument,
    Array,
    BlocksEnd,
    Doubt,
    Inputs,
    Position,
    Requests,
    Site,
    Trace,
)
from layout_explorer.views.registry import scene_of
from tests.helpers import codes, finding

TIMES = json.loads((Path(__file__).parent / "recordings" / "h100_times.json").read_text())
LANES = np.arange(32, dtype=np.int64)
FAR = 2**40


def site(kind, instruction, line=1, **traits):
    return Site(kind, (Position("k.cu", line),), instruction, **traits)


def requests(where, addresses, **traits):
    """One execution, with a row for each instruction."""
    return Requests(where, np.atleast_2d(np.asarray(addresses, np.int64))[None], **traits)


def report(*events, threshold=None, **traits):
    return report_of(Trace("toy", lambda emit: list(map(emit, events)), **traits), threshold)


def copy_of(copy):
    k, t = np.ogrid[: copy.values, :THREADS]

    def at(formula):
        return Formula.parse(formula, ("k", "t"))({"k": k, "t": t}).astype(np.int64)

    width = f"b{8 * copy.size}"
    yield requests(site("global_load", f"ld.{width}"), copy.size * at(copy.load))
    yield requests(site("global_store", f"st.{width}", 4), FAR + copy.size * at(copy.store))
    if copy.ways:
        words = 4 * at(copy.in_shared)
        yield requests(site("shared_store", "st.b32", 2), words)
        yield requests(site("shared_load", "ld.b32", 3), words, repeats=copy.rereads)


@pytest.mark.parametrize(("name", "copy"), wasteful_copies().items())
def test_an_error_is_what_cost_time_on_the_card(name, copy):
    assert report(*copy_of(copy)).ok == (TIMES["waste"][name] < 1.2)


def test_unused_bytes_are_told_from_sectors_that_are_fetched_again():
    even, odd = site("global_load", "ld.b32"), site("global_load", "ld.b32", 2)
    (alone,) = report(requests(even, 8 * LANES)).rows
    assert (alone.sectors, alone.ideal, alone.unused, alone.repeated) == (8, 4, 4, 0)
    both = report(requests(even, 8 * LANES), requests(odd, 8 * LANES + 4))
    assert [(row.unused, row.repeated) for row in both.rows] == [(0, 4), (0, 4)]
    assert (both.ok, codes(both)) == (True, ["uncoalesced"] * 2)


@pytest.mark.parametrize("between", [(), (BlocksEnd(),)])
def test_another_blocks_use_does_not_count(between):
    load = site("global_load", "ld.b32")
    first, second = (
        requests(load, 8 * LANES + 4 * n, blocks=np.array([0 if between else n])) for n in (0, 1)
    )
    assert report(first, *between, second).rows[0].unused == 8


def test_a_little_waste_beside_much_traffic_is_no_error_unless_a_threshold_says_so():
    bulk = requests(site("global_load", "ld.b32"), 4 * np.arange(2**15).reshape(-1, 32))
    strided = requests(site("global_store", "st.b32", 2), FAR + 8 * LANES)
    assert finding(report(bulk, strided), "uncoalesced").severity == "warning"
    assert not report(strided).ok
    assert not report(bulk, strided, threshold=1.5).ok
    assert report(strided, threshold=2).ok


def test_lines_that_only_together_cost_time_all_fail():
    taps = [site("global_load", "ld.b32", line) for line in range(1, 10)]
    events = [requests(tap, FAR * n + 8 * LANES) for n, tap in enumerate(taps)]
    assert [row.standing for row in report(*events).rows] == ["costly"] * 9


def test_a_loop_of_guessed_length_makes_other_waste_a_question():
    looped = site("global_load", "ld.b32", inputs=Inputs(reach=frozenset("K")))
    events = [requests(looped, 128 * trip + 4 * LANES) for trip in range(2)]
    events.append(requests(site("global_store", "st.b32", 2), FAR + 32 * LANES))
    asked = report(*events, arguments=(Argument("K", 64, assumed=True),))
    assert (asked.ok, asked.complete) == (True, False)
    assert "depends on K" in finding(asked, "depends_on_guess").message
    assert not report(*events, arguments=(Argument("K", 64, assumed=False),)).ok


def test_rows_are_ranked_by_their_share_of_the_waste():
    conflict = requests(site("shared_load", "ld.b32", 1), 128 * LANES)  # 31 cycles
    unused = requests(site("global_load", "ld.b32", 2), 32 * LANES)  # 28 sectors of 2.8 cycles
    rows = report(conflict, unused).rows
    assert [(row.line, round(row.share, 2)) for row in rows] == [(2, 0.72), (1, 0.28)]


def test_narrow_loads_fail_only_a_product():
    halves = requests(site("global_load", "ld.b16"), 2 * np.arange(256).reshape(8, 32))
    assert finding(report(halves), "narrow_access").severity == "warning"
    product = report(halves, sites=[site("dot", "", 2)])
    assert (product.ok, finding(product, "narrow_access").lines) == (False, (1,))
    assert report(halves, sites=[site("dot", "", 2)], threshold=1.5).ok
    assert codes(report(requests(site("global_load", "ld.b16"), 0 * LANES))) == []


# An H100's wavefronts, with the lanes at: distinct banks; every other word; one bank; pairs of one
# word; one word; eight words of one bank; and five lanes at one word.
PLACES = [LANES, 2 * LANES, 32 * LANES, LANES // 2, 0 * LANES, LANES // 4 * 32, -1 * (LANES > 4)]


@pytest.mark.parametrize(
    ("instruction", "measured"),
    [
        ("atom.b32", [1, 2, 32, 2, 32, 32, 5]),
        ("atom.inc.b32", [1, 2, 32, 1, 1, 8, 1]),
        ("atom.cas.b32", [2, 4, 64, 4, 64, 64, 10]),
        ("atom.loop.b32", [3, 7, 592, 6, 96, 208, 15]),
        ("atom.b64", [2, 4, 32, 4, 32, 32, 5]),
    ],
)
def test_shared_atomics(instruction, measured):
    size = int(instruction[-2:]) // 8
    atomic = site("shared_atomic", instruction)
    reports = [report(requests(atomic, np.maximum(size * each, -1))) for each in PLACES]
    assert [each.rows[0].wavefronts for each in reports] == measured
    assert [each.ok for each in reports] == [True, False, False, True, True, False, True]


def test_local_memory_is_counted_in_sectors():
    (row,) = report(requests(site("local_store", "st.b32"), 132 * LANES)).rows
    assert (row.sectors, row.ideal, row.wavefronts) == (32, 4, None)


@given(st.lists(st.lists(st.integers(-1, 200), min_size=32, max_size=32), min_size=1, max_size=5))
def test_totals_are_those_of_each_request_alone(words):
    load, store = site("global_load", "ld.b32"), site("shared_store", "st.b32")
    addresses = np.array(words, np.int64)
    events = [
        Requests(each, np.where(addresses < 0, -1, start + 4 * addresses)[:, None], repeats=3)
        for each, start in ((load, 2**50), (store, 0))
    ]
    by_kind = {row.kind: row for row in report(*events).rows}
    given = [[None if word < 0 else 4 * word for word in row] for row in words]
    assert by_kind["global_load"].sectors == 3 * sum(lx.sectors("ld.b32", x) for x in given)
    assert by_kind["shared_store"].cost == 3 * sum(lx.wavefronts("st.b32", x) for x in given)
    assert by_kind["global_load"].executions == 3 * len(words)


def test_the_worst_execution_is_drawn():
    load = site("global_load", "ld.b32", array=Array("x", start=FAR))
    events = [requests(load, FAR + step * LANES) for step in (8, 32, 4, 16)]
    assert report(*events).rows[0].result.sectors == 32


def test_a_doubt_keeps_what_was_seen_and_gives_no_total():
    load = site("global_load", "ld.b32")
    result = report(requests(load, 32 * LANES), Doubt(load, "It is odd."))
    assert (result.rows[0].sectors, result.rows[0].ratio, result.complete) == (None, 8, False)
    assert finding(result, "not_counted").cause == "It is odd."


def test_a_finding_keeps_its_parts_and_marks_every_file():
    tile = Array("tile", layout=lx.MemoryLayout((32, 32), "i * 32 + j"))
    chain = (Position("cub.h", 99), Position("tile.h", 2), Position("k.cu", 7))
    result = report(
        requests(Site("shared_load", chain, "ld.b32", tile), 128 * LANES + 4 * LANES[:, None]),
        sources={"k.cu": {7: "sum(tile);"}, "tile.h": {2: "s += tile[t][j];"}},
    )
    (conflict,) = result.findings
    assert conflict.summary.startswith("tile.h:2: the shared load of tile")
    assert conflict.message == f"{conflict.summary} {conflict.cause}"
    assert conflict.hint == f"{conflict.advice} {conflict.snippet}"
    assert ("32-way" in conflict.cause, "^" in conflict.snippet) == (True, True)
    scene = scene_of(result)
    marked = [x.text for x in scene.chooser.lines if x.key in scene.chooser.choices[0].lines]
    assert marked == ["sum(tile);", "s += tile[t][j];"]
    assert len(scene.grids) > 1

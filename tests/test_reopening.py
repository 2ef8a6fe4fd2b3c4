"""`explore` opens a result in its panel, and the panel then gives the same answer."""

import numpy as np
import pytest

import layout_explorer as lx
from layout_explorer.panels import packing
from layout_explorer.render.files import file_bytes
from layout_explorer.views.registry import scene_of
from tests.examples import RESULTS

PANELS = {
    "fragment": "fragment",
    "memory": "fragment",
    **dict.fromkeys(("fragment-cluster", "fragment-by-cta"), "fragment"),
    **dict.fromkeys(("memory-cluster", "memory-tensor", "memory-points"), "fragment"),
    **dict.fromkeys(("tma", "tma-illegal", "descriptor"), "tma"),
    "algebra-steps": "algebra",
    "banks-amd": "banks",
    "instruction-sparse": "instructions",
    "compare-cluster": "compare",
    "compare": "compare",
    "compare-memory": "compare",
    "banks": "banks",
    "coalescing": "coalescing",
    "kernel": "kernel",
    "instruction": "instructions",
    "loop": "loops",
    "gather": "gather",
    "resharding": "meshes",
    "election": "warps",
    "validation": "warps",
}
CONFLICT = """Layout infer conflict between A and B in T.Parallel loop:
    loop Fragment([4] -> [1], replicate: 1, thread: 4, forward_thread: _i, forward_index: [0])
    fragment Fragment([4] -> [1], replicate: 1, thread: 4, forward_thread: 3 - _i, \
forward_index: [0])"""


def reopened(result):
    """Through the stored state, so that nothing rides along in memory."""
    state = lx.explore(result).state
    packing._alive.clear()
    return lx.explore(state=state)


def described(result):
    scene = scene_of(result)
    return scene.summary, result.findings, file_bytes(scene, "csv")


@pytest.mark.parametrize("name", PANELS)
def test_the_panel_gives_the_same_result(name):
    result = RESULTS[name]()
    explorer = reopened(result)
    assert explorer.state["panel"] == PANELS[name]
    assert described(explorer.result) == described(result)


def test_a_conflict_keeps_its_direction_and_its_cause():
    comparison = lx.compare(CONFLICT)
    assert comparison.findings[0].code == "layout_conflict"
    assert described(reopened(comparison).result) == described(comparison)


def test_a_suggestion_opens_as_before_and_after_with_both_accesses():
    rows, columns = lx.Fragment((32, 32), "j, i"), lx.Fragment((32, 32), "i, j")
    suggestion = lx.suggest_layout([(rows, "st.b32"), (columns, "ld.b32")], "(32,32):(32,1)", 4)
    scene = reopened(suggestion).scene_as_seen()
    assert scene.summary == (
        "ld.b32: from 32-way conflict, 1,024 wavefronts to no conflict, 32 wavefronts"
    )
    assert "The store, st.b32, has no conflict." in [note.message for note in scene.notes]


def test_a_loop_keeps_its_constants_and_layouts_that_have_no_formula():
    order = np.array([[5], [2], [7], [0], [3], [6], [4], [1]])
    layouts = {
        "A": lx.Fragment.from_table([8], order),
        "B": lx.Fragment.from_table([8], order[::-1]),
        "S": lx.MemoryLayout(8, "i"),
    }
    check = lx.check_loop("for i in T.Parallel(n): A[i] = B[i] + S[i]", layouts, 8, {"n": 8})
    assert not check.ok
    assert described(reopened(check).result) == described(check)


def test_a_checked_election_keeps_its_settings():
    flags = [int(thread % 64 == 0) for thread in range(128)]
    check = lx.validate_table(flags, 128, "shuffle_elect", thread_extent=48, lowering="original")
    assert reopened(check).result.mismatches == check.mismatches == [32, 96]


def test_results_that_fill_half_a_panel():
    sharding = RESULTS["sharding"]()
    assert reopened(sharding).result.before.regions == sharding.regions
    boxes = lx.explore(lx.warp_table((12, 3), 16, 2)).state["panels"]["warps"]
    assert (boxes["block"], boxes["warp_size"], boxes["warps_per_group"]) == ("(12, 3)", 16, 2)


def test_an_explorer_opens_as_a_copy():
    first = lx.explore(RESULTS["gather"]())
    assert lx.explore(first).state == first.state


def test_a_lone_panel_refuses_the_result_of_another():
    with pytest.raises(lx.LayoutError, match="banks panel alone, not gather"):
        lx.explore(RESULTS["gather"](), panel="banks")


def test_every_result_type_is_exported():
    assert {type(build()).__name__ for build in RESULTS.values()} <= set(lx.__all__)

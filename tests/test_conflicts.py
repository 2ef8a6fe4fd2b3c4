"""TileLang's conflict errors. `tests/oracles/test_conflicts.py` provokes real ones."""

import pytest

import layout_explorer as lx
from tests import texts
from tests.helpers import codes, finding
from tests.texts import READS, SPLIT_ROWS, TWO_COPIES, conflict


def printed(shape, thread, slot, copies=1):
    return (
        f"Fragment({shape} -> (32,), replicate: {copies}, thread: 64, forward_thread: {thread}, "
        f"forward_index: ({slot},))"
    )


def test_a_read_moves_from_the_fragment_to_the_loop():
    result = lx.compare(texts.SPLIT_ROWS_ERROR)
    assert result.counts == {"same": 64, "other_slot": 64, "other_lane": 0, "other_warp": 128}
    assert repr(result).startswith("Moving from src to the loop. Needs shared memory")
    assert (result.ok, codes(result)) == (False, ["layout_conflict", "layouts_differ"])


def test_the_worse_direction_is_taken_unless_the_error_says_which():
    unsaid = lx.compare(conflict(SPLIT_ROWS, TWO_COPIES))
    assert (unsaid.verdict, unsaid.direction) == ("shared_memory", "from the loop to src")
    assert "this is a write" in finding(unsaid, "assumed").message
    said = lx.compare(conflict(SPLIT_ROWS, TWO_COPIES, READS))
    assert (said.verdict, codes(said)[0]) == ("registers", "index_at_fault")


def test_equal_layouts_blame_the_index():
    tile = printed((8, 8), "_i * 8 + _j", 0)
    result = lx.compare(conflict(tile, tile, READS))
    assert result.sentence == "The two layouts are the same, so the loop's index is at fault."
    fault = finding(result, "index_at_fault")
    assert "For src[j, i]: Needs shared memory: 32 of 64" in fault.message
    assert "check_loop" in fault.hint


def test_a_vector_is_seen_through_the_loops_index():
    loop, rows = printed((4, 32), "_j", "_i"), printed((4,), "_i * 8 + _rep", 0, copies=8)
    result = lx.compare(conflict(loop, rows, READS))
    assert result.counts == {"same": 32, "other_slot": 0, "other_lane": 96, "other_warp": 0}
    assert "taken to be src[i]." in finding(result, "assumed").message
    assert "collision" not in codes(result)


def test_shapes_that_no_plain_index_joins_ask_for_the_loop():
    with pytest.raises(lx.LayoutError, match=r"which element each iteration uses.*check_loop"):
        lx.compare(conflict(printed((5,), "_i", 0), SPLIT_ROWS))


def test_rows_split_among_warps_lead_to_the_warp_policy():
    whole = printed((32, 8), "_rep * 32 + _i", "_j", copies=2)
    halves = printed((32, 8), "_j // 4 * 32 + _i", "_j % 4")
    hint = lx.compare(conflict(whole, halves, READS)).findings[0].hint
    assert "policy=T.GemmWarpPolicy.FullRow" in hint


def test_two_layouts_for_one_buffer():
    error = (
        f"Get different layout for c\n current layout: {SPLIT_ROWS}\n previous layout: {TWO_COPIES}"
    )
    result = lx.compare(error)
    assert (result.verdict, result.direction) == ("shared_memory", "from current to previous")


def test_an_earlier_conflict_in_a_log_is_named():
    result = lx.compare(texts.ATTENTION_CONFLICT + texts.SPLIT_ROWS_ERROR)
    assert "not loop and fragment" in finding(result, "unchecked").message


def test_comparing_the_two_in_the_printed_order_warns():
    assert "direction" in codes(lx.compare(*lx.parse_all(texts.SPLIT_ROWS_ERROR).values()))


def test_an_error_with_no_layouts_is_explained():
    with pytest.raises(lx.LayoutError, match=r"x\[i, j\] and x\[i, j \+ 8\].*shared memory"):
        lx.compare(texts.TWO_INDICES_ERROR)
    with pytest.raises(lx.LayoutError, match=r"x\[i, i\] walks a diagonal"):
        lx.parse(texts.DIAGONAL_ERROR)

"""Rules at their edges: the last lane, the first cell past a limit, and one trip against many."""

import numpy as np
import pytest

import layout_explorer as lx
from layout_explorer.analysis.banks.study import study
from layout_explorer.kernels import tally
from layout_explorer.kernels.front_ends.ptx import recipes
from layout_explorer.kernels.front_ends.tilelang import conflict
from layout_explorer.kernels.front_ends.tilelang.capture import Touch
from layout_explorer.kernels.front_ends.triton.listing import shared_source
from layout_explorer.kernels.trace import Array, Results
from tests.helpers import codes
from tests.kernels import ir
from tests.test_trace import LANES, report, requests, site

SHARED = "#ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>"
BUFFER = f"!ttg.memdesc<32xi32, {SHARED}, #ttg.shared_memory, mutable>"


def test_a_shared_access_counts_once_for_each_trip():
    body = f"%buffer = ttg.local_alloc : () -> {BUFFER}\n" + ir.loop(
        f"ttg.local_store %lane, %buffer : {ir.INTEGERS} -> {BUFFER}\n"
    )
    (row,) = lx.inspect_kernel(ir.kernel(body), {"n": 7}).rows
    assert (row.executions, row.wavefronts) == (7, 7)


def test_a_sample_of_blocks_scales_the_executions_too():
    (row,) = report(requests(site("global_load", "ld.b32"), 4 * LANES), Results(scale=5)).rows
    assert (row.executions, row.sectors) == (5, 20)


def test_only_so_many_executions_of_a_site_are_kept_for_its_layout(monkeypatch):
    monkeypatch.setattr(tally, "_MOST_KEPT_OF_A_SITE", 64)
    load = site("global_load", "ld.b32", array=Array("x"))
    (row,) = report(*(requests(load, 4 * LANES + 128 * n) for n in range(5))).rows
    assert (row.sectors, row.fragment.shape) == (20, (64,))


def test_a_picture_of_global_memory_starts_at_the_line_of_its_first_element():
    load = site("global_load", "ld.b32", array=Array("x"))
    (row,) = report(requests(load, 4 * LANES + 3 * 128 + 8)).rows
    assert row.result.memory.offsets.min() == 2


def test_a_shared_source_keeps_each_kernels_decorator_and_nothing_else():
    python = "token = 1\n@triton.jit\ndef copy(x): pass\nother = 2\n"
    assert shared_source(None, python).split() == ["@triton.jit", "def", "copy(x):", "pass"]


def test_an_iteration_just_past_a_fragment_is_held_by_nobody():
    touch = Touch(buffer="A", text="A[i]", index=("i",))
    seen = conflict._seen_through(lx.Fragment(4, "i"), (5,), touch)
    assert (seen.owners(3), seen.owners(4)) == ([(3, 0)], [])


def test_another_register_of_the_same_thread_is_no_conflict():
    has, needs = (lx.Fragment(4, f"i // 2, {slot}") for slot in ("i % 2", "1 - i % 2"))
    assert conflict._by_thread(has, needs).verdict == "identical"


def test_a_recipe_is_measured_in_bytes(monkeypatch):
    monkeypatch.setattr(recipes, "MOST_BYTES", 4096)
    assert recipes.arguments_in("x=f32[1024]")["x"].shape == (1024,)
    with pytest.raises(lx.LayoutError, match="over 4,096 bytes"):
        recipes.arguments_in("x=f32[1025]")


def test_ldmatrix_x1_takes_no_address_from_lane_8():
    ptx = """.version 8.0
    .target sm_90
    .entry k() { .reg .b32 %r<4>; .shared .align 16 .b8 rows[128];
    mov.u32 %r1, %tid.x; mov.u32 %r2, rows; mad.lo.u32 %r2, %r1, 16, %r2;
    ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r3}, [%r2]; ret; }"""
    launched = lx.inspect_kernel(ptx, [], grid=1, block=32)
    assert (launched.hazards, launched.wavefronts) == ((), 1)


def test_an_endless_recursion_is_cut_at_its_depth():
    ptx = """.version 8.0
    .target sm_90
    .func again(.param .b32 n) { .reg .b32 %r<2>; .shared .b32 cell;
    ld.shared.b32 %r1, [cell]; { .param .b32 m; call again, (m); } ret; }
    .entry k() { { .param .b32 m; call again, (m); } ret; }"""
    launched = lx.inspect_kernel(ptx, [], grid=1, block=32)
    assert "unknown_instruction" in codes(launched)
    assert launched.wavefronts == 40


def test_a_layout_that_only_gives_the_vectors_back_is_a_gain():
    rows, padded = lx.distribute((4, 32), 32, vector=4), lx.MemoryLayout((4, 32), "i * 33 + j")
    found = study(padded, 4, {"load": (rows, None)})
    assert (found.results["load"].op, found.results["load"].wavefronts) == ("ld.b32", 4)
    assert (found.gains[0].accesses[0].op, found.gains[0].wavefronts) == ("ld.b128", 4)


def test_leaders_by_threadidx_x_alone_are_recognised():
    leaders = np.isin(np.arange(96), [0, 32, 48, 80])
    checked = lx.validate_table(leaders.astype(int), (48, 2), "shuffle_elect", thread_extent=32)
    assert "threadIdx.x alone was tested" in str(checked)


@pytest.mark.parametrize(("lanes", "is_inside"), [(128, True), (129, False)])
def test_tensor_memory_has_128_lanes(lanes, is_inside):
    assert lx.parse(f"tmem_[32b](0x0000.0000) o (_{lanes},_8):(_65536,_1)").ok == is_inside


def test_replicas_that_differ_keep_their_formula_when_condensed():
    pairs = lx.Fragment(4, "i // 2 + rep * (i % 2) * 2", replicate=2)
    assert pairs.condense_rep_var().formulas.thread.text == pairs.formulas.thread.text

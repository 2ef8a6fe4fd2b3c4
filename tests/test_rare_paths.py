"""Answers that ordinary inputs never reach."""

import pytest

import layout_explorer as lx
from layout_explorer.views.coalescing import coalescing_scene
from tests.kernels import ir
from tests.page import edit, shown_controls


def test_a_recast_to_a_wider_type_takes_elements_together():
    tensor = "make_tensor(make_smem_ptr<half_t>(data), Layout<Shape<_8, _16>, Stride<_16, _1>>{})"
    wide = lx.algebra(f"auto t = {tensor};\nlayout(recast<uint128_t>(t))")
    assert wide.text == "(8,2):(2,1)"


def test_a_reduction_within_a_warp_leaves_the_count_whole():
    reduction = f"""\
%sum = "tt.reduce"(%lane) <{{axis = 0 : i32}}> ({{
^bb0(%a: i32, %b: i32):
  %both = arith.addi %a, %b : i32
  tt.reduce.return %both : i32
}}) : ({ir.INTEGERS}) -> i32
"""
    report = lx.inspect_kernel(ir.kernel(ir.load("%lane", 2) + reduction))
    assert (report.complete, report.sectors) == (True, 4)


@pytest.mark.parametrize(("warps", "repeats"), [((2, 1), (1, 1)), ((1, 1), (2, 1))])
def test_tiling_tcgen05_blames_the_argument_that_asked_for_it(warps, repeats):
    entry = lx.instruction("tcgen05.mma.cta_group::1.kind::f16.m64n64k16", "sm_100a")
    with pytest.raises(lx.LayoutError, match="not tiled over warps") as refusal:
        entry.tiled(warps, repeats)
    assert refusal.value.argument == ("warps" if warps == (2, 1) else "repeats")


def test_no_request_past_the_last_is_drawn():
    one_request = lx.coalescing(lx.Fragment(32, "i, 0"), "32:1", element_bytes=4)
    with pytest.raises(lx.LayoutError, match="instruction"):
        coalescing_scene(one_request, instruction=1)


def test_a_fold_with_text_in_it_can_be_closed():
    explorer = lx.explore()
    edit(explorer, "paste.text", "(4,8):(8,1)")
    assert shown_controls(explorer)["fold.paste"]["value"]
    edit(explorer, "fold.paste", False)
    assert not shown_controls(explorer)["fold.paste"]["value"]

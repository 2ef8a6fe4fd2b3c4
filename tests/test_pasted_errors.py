"""Errors and tables as people paste them. TileLang 0.1.16 printed these for our own kernels."""

import random

import pytest
from click.testing import CliRunner

import layout_explorer as lx
from layout_explorer.cli.main import main
from tests.helpers import codes, finding

SHARED = """\
ValueError: Invalid layout for shared buffer `s`: the forward map must be injective. Details: ("logical coordinates [0, 4] and [1, 0] both map to physical coordinates [4]",). Layout: Layout((8, 8) -> (36,), transform: (_i, _j) -> (_i * 4 + _j,)). Check the layout passed to T.annotate_layout.
"""  # noqa: E501
LOOP = """\
InternalError: Loop layout is not injective: Fragment((8, 8) -> (1,), replicate: 1, thread: 32, forward_thread: _i * 4 + _j // 2, forward_index: (0,))
  errors: ("logical coordinates [0, 0, 0] and [0, 1, 0] both map to physical coordinates [0, 0]",)
  loop AST: for i in T.parallel(8):
    for j in T.parallel(8):
        a = T.Buffer((8, 8), scope="local.fragment")
        x = T.Buffer((8, 8), strides=(8, 1))
        a[i, j] = x[i, j]
"""  # noqa: E501
ATOMIC = """\
InternalError: Check failed: (StructuralEqual()(src_layout, dst_layout)) is false: AtomicAdd requires src and dst to have the same layout, but got src layout: tl.Fragment(input_size=(8, 8), forward_vars=(_i, _j), forward_index=(_j % 2,), replicate_var=_rep, forward_thread=_i * 4 + _j // 2, replicate_size=1, thread_range=None), dst layout: tl.Fragment(input_size=(8, 8), forward_vars=(_i, _j), forward_index=(_i % 2,), replicate_var=_rep, forward_thread=_j * 4 + _i // 2, replicate_size=1, thread_range=None) for src buffer: a, dst buffer: b
"""  # noqa: E501
REDUCTION = """\
InternalError: Layout may conflict with ReduceOp for buffer b vs. a
src_layout = tl.Fragment(input_size=(4, 32), forward_vars=(_i, _j), forward_index=(_j % 4,), replicate_var=_rep, forward_thread=_i * 8 + _j // 4, replicate_size=1, thread_range=None)
reducer_layout = tl.Fragment(input_size=(4,), forward_vars=(_i,), forward_index=(0,), replicate_var=_rep, forward_thread=_i * 8 + _rep, replicate_size=8, thread_range=None)
orig_dst_layout = tl.Fragment(input_size=(4,), forward_vars=(_i,), forward_index=(0,), replicate_var=_rep, forward_thread=_rep * 4 + _i, replicate_size=8, thread_range=None)
You may need to use a shared memory to transform the layout
"""  # noqa: E501


@pytest.mark.parametrize("error", [SHARED, LOOP])
def test_a_layout_that_is_not_injective_opens_with_its_collision(error):
    result = lx.explore(error).result
    assert {"collision", "rejected"} <= {*codes(result)}
    assert result == lx.parse(error)


@pytest.mark.parametrize(
    ("error", "sides"), [(REDUCTION, ("the reduction", "b")), (ATOMIC, ("a", "b"))]
)
def test_data_that_must_move_between_two_buffers(error, sides):
    result = lx.explore(error).result
    assert (result.verdict, result.sides, codes(result)[0]) == ("shuffle", sides, "layout_conflict")
    assert "unchecked" not in codes(result)


def tensor_map(kind=6, sizes="128,64", strides="2,256", box="32,16", swizzle=0, address="7f00"):
    return (
        f"TMA Desc Addr:   0x7ffc00001000\nformat         {kind}\ndim            2\n"
        f"gmem_address   0x{address}\nglobalDim      ({sizes},1,1,1)\n"
        f"globalStrides  ({strides},0,0,0)\nboxDim         ({box},1,1,1)\n"
        f"elementStrides (1,1,1,1,1)\ninterleave     0\nswizzle        {swizzle}\n"
        "l2Promotion    2\noobFill        0\nError: Failed to initialize the TMA descriptor 1\n"
    )


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"sizes": "100,64", "strides": "2,200"}, "stride"),
        ({"box": "128,16", "swizzle": 3}, "wider_than_swizzle"),
        ({"kind": 7, "box": "32,512"}, "box_side"),
        ({"address": "7f08"}, "global_alignment"),
        ({"kind": 0, "box": "8,16"}, "inner_bytes"),
        ({}, "error_unexplained"),
    ],
)
def test_a_refused_tensor_map_opens_with_the_rule_that_it_breaks(fields, code):
    text = tensor_map(**fields)
    explorer = lx.explore("".join(f"[rank0]: {line}" for line in text.splitlines(True)))
    assert explorer.state["panel"] == "tma"
    assert [each.code for each in explorer.result.findings if each.severity == "error"] == [code]
    assert finding(lx.tma_box(text), code) == finding(explorer.result, code)
    assert CliRunner().invoke(main, ["tma", "-"], text).exit_code == 1


def test_a_tensor_map_that_cannot_be_drawn_says_why():
    with pytest.raises(lx.LayoutError, match=r"globalDim\[1\] is 0"):
        lx.explore(tensor_map(sizes="128,0"))
    with pytest.raises(lx.LayoutError, match="boxDim line is missing"):
        lx.tma_box(tensor_map().replace("boxDim", ""))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "thread ({x}, {y}): warp {warp} lane {lane}"),
        ("", "({x},{y}): warp={warp} lane={lane}"),
        ("", "block (0,0) thread [{x},{y},0] -> warp {warp}, lane {lane}"),
        ("", "(y, x) = ({y}, {x}) warp {warp} lane {lane}"),
        ("", "y={y} x={x}: warp={warp} lane={lane}"),
        ("", "warp {warp} lane {lane} threadIdx=({x},{y})"),
        ("(x, y) warp lane\n", "({x}, {y}) {warp} {lane}"),
        ('lane,"thread (y, x)",warp\n', '{lane},"({y}, {x})",{warp}'),
        ("| thread | warp | lane |\n|---|---|---|\n", "| ({x}, {y}) | {warp} | {lane} |"),
    ],
)
def test_threads_by_their_coordinates_in_any_order(header, row):
    def table(warp_of):
        threads = random.Random(1).sample(range(64), 64)
        fields = ({"x": t % 16, "y": t // 16, "warp": warp_of(t), "lane": t % 32} for t in threads)
        return header + "\n".join(row.format(**each) for each in fields)

    assert lx.validate_table(table(lambda t: t // 32), (16, 4)).findings == ()
    assert lx.validate_table(table(lambda t: t // 48), (16, 4)).mismatches == [*range(32, 48)]

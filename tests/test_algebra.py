"""CuTe's algebra: its answers, its spellings, its refusals, and what its pictures link."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from layout_explorer.cli.main import main
from layout_explorer.panels.algebra import EXAMPLES
from layout_explorer.render.files import file_bytes
from layout_explorer.scene.cells import Cells, with_partners
from layout_explorer.scene.model import Cell
from layout_explorer.views.registry import scene_of
from tests import algebra_agreement, algebra_cases
from tests.helpers import codes, finding

TILES = "((2,4),(3,2)):((8,1),(16,4))"
EXPRESSION = "local_tile((?,8):(8,1), (2,4), (1,1))"
LDMATRIX = """Tiled Copy
  Tiler MN:        (16:1,16:1)
  TV Layout tiled: ((4,8),((2,2,2),(1,1))):((32,1),((16,8,128),(0,0)))
Copy Atom
  ThrID:           32:1
  TV Layout Src:   (32,8):(8,1)
  TV Layout Dst:   (32,(2,4)):(2,(1,64))
  Value type:      f16"""


def test_the_dsls_recorded_answers():
    records = algebra_agreement.recorded()
    assert [record["text"] for record in records] == algebra_cases.cases()
    assert algebra_agreement.outcomes(records) == algebra_agreement.EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "zipped_divide((6,8):(8,1), (2,4))",
        "zipped_divide((_6,_8):(_8,_1), <2:1, 4:1>)",
        "A = (6, 8) : (8, 1)  # rows\r\n\r\ntile = (2, 4)\r\nzipped_divide(A, tile)\r\n",
        ">>> cute.zipped_divide(cute.make_layout((6, 8), stride=(8, 1)), tiler=(2, 4))",
        "import cutlass.cute as cute\nn = 16 // 2\n"
        "a = cute.make_ordered_layout((6, n), order=(1, 0))\n"
        'print(f"<tiles> #1: {cute.zipped_divide(a, (2, n // 2))}")',
        "using A = Layout<Shape<_6, _8>, Stride<_8, _1>>;  // rows\n"
        "using B = decltype(cute::zipped_divide(A{},\n    Shape<_2, Int<4>>{}));",
        "Layout a = make_layout(make_shape(6, 8), LayoutRight{});\n"
        'print("tiles: "); print(zipped_divide(a, make_tile(2, 4))); print("\\n");',
        "```python\nzipped_divide(composition(48:1, (6,8):(8,1)), (2,4))\n```",
    ],
)
def test_every_spelling_gives_the_same_layout(text):
    assert lx.algebra(text).text == TILES
    assert lx.parse(text) == lx.parse(TILES)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("M = 128\nb = 32\nn = M // b\nmake_layout(n)", "4:1"),
        ("n = 128 // 4 // (2 * 4)  # tiles\nmake_layout(n)", "4:1"),
        ("A = (4,8):(8,1)  // M, N\nn = size(A) // size((2,4))\nmake_layout(n)", "4:1"),
        ("auto a = make_layout(4); // 32\ncoalesce(a) // the same", "4:1"),
        ("M, N, K = 8, 16, 3\na: cute.Layout = make_layout(ceil_div(M + 2, K))", "4:1"),
        ("A = (8,4):(4,1); make_layout((size<1>(A), cute.size(A, mode=[0])))", "(4,8):(1,4)"),
        ("A = (8,4):(4,1); make_layout(A.shape(), A.stride())", "(8,4):(4,1)"),
        ("layout<0>(zipped_divide((8,8):(8,1), (2,4)))", "(2,4):(8,1)"),
        ("A = (8,16):(16,1); A.compose(Layout<_4,_2>{}, Layout<_4,_1>{})", "(4,4):(32,1)"),
        ("composition(make_layout((8,1)), (4,4))", "(4,4):(1,0)"),
        ("composition(Swizzle<2,0,2>{}, _4{}, 16:1)", "S<2,0,2> o 4 o 16:1"),
        ("make_layout(cosize(S<3,3,3> o 0 o (8,64):(64,1)))", "512:1"),
        ("make_tensor(make_gmem_ptr(p), make_shape(4,8), make_stride(8,1))(_,2)", "(4):(8)"),
        ("make_tensor((3,4), make_identity_layout((4,4)))", "tensor<(3,4) o (4,4):(1@0,1@1)>"),
    ],
)
def test_what_kernels_write_round_the_algebra(text, result):
    assert lx.algebra(text).text == result


@pytest.mark.parametrize(
    ("last", "offset"),
    [
        ("make_tensor(B.data(), make_layout(4))", 68),
        ("B.layout", 0),
        ("local_tile((4,8):(8,1), 2, (1,))", 16),
        ("local_tile(((4,2),8):((16,8),1), (2,4), ((1,1),0))", 40),
    ],
)
def test_offsets(last, offset):
    result = lx.algebra(f"B = local_tile((8,16):(16,1), (4,4), (1,1)); {last}")
    assert (result.offset, result.findings) == (offset, ())


@pytest.mark.parametrize("lead", ["zipped_divide(A, tiler): ", ">>> print(coalesce(a))\n"])
def test_an_operation_may_be_the_label_of_its_printed_result(lead):
    assert lx.parse(lead + TILES) == lx.parse(TILES)


@pytest.mark.parametrize("line", ["compositon(A, 4:1)", "B = group_modes(A, 0, 3)", "A(_, 9)"])
def test_a_line_that_is_not_understood_is_not_dropped(line):
    assert lx.parse_all(f"A = (4,6):(1,5)\n{line}").unsupported


def test_steps_are_the_innermost_first():
    result = lx.algebra("A = (4,4):(4,1); coalesce(composition(A, right_inverse(A)))")
    assert result.steps == [
        ("right_inverse(A)", "(4,4):(4,1)"),
        ("composition(A, (4,4):(4,1))", "(4,4):(1,4)"),
        ("coalesce((4,4):(1,4))", "16:1"),
    ]
    assert scene_of(result, step=0).summary == "right_inverse(A) = (4,4):(4,1)"
    with pytest.raises(lx.LayoutError, match="step"):
        scene_of(result, step=3)


def test_a_part_knows_where_it_starts():
    text = "tile = local_tile((8,12):(12,1), (4,4), (1,2)); local_partition(tile, (2,2):(2,1), 1)"
    result = lx.algebra(text)
    assert (result.text, result.offset) == ("(2,2):(24,2)", 57)
    assert Cells(scene_of(result).grids[-1]).labels(2, 2)[1, 1] == ["83"]


def test_a_tile_of_coordinates_may_pass_the_edge():
    result = lx.algebra("local_tile(make_identity_tensor((100, 60)), (32, 32), (3, 1))")
    assert result.text == "tensor<(96,32) o (32,32):(1@0,1@1)>"
    assert "912 of the result's 1,024 elements" in finding(result, "past_the_edge").message


def test_a_tiled_copy_is_a_fragment():
    copy = lx.parse(
        "TiledCopy c = make_tiled_copy(Copy_Atom<UniversalCopy<uint128_t>, half_t>{},\n"
        "    Layout<Shape<_16,_8>, Stride<_8,_1>>{}, Layout<Shape<_1,_8>>{});"
    )
    assert copy == lx.Fragment((16, 64), "i * 8 + j // 8, j % 8")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("zipped_divide((5,4):(4,1), (2,2))", "past_the_edge"),
        ("tile_to_shape((4,4):(4,1), (6,8))", "past_the_edge"),
        ("composition((4,4):(1,10), (4,2):(1,2))", "not_a_composition"),
        ("complement((2,2):(1,3), 12)", "gaps_left"),
        ("logical_divide(24:1, (2,2):(1,3))", "gaps_left"),
        ("right_inverse((2,2):(1,4))", "partial_inverse"),
        ("left_inverse((2,2):(1,0))", "partial_inverse"),
    ],
)
def test_what_cute_allows_but_may_surprise(text, code):
    assert codes(lx.algebra(text)) == [code]
    assert code in codes(lx.parse(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("composition((4,6):(1,5), (2,6):(1,3))", "mode 1 of B, 6:3.*mode 0.*neither of 3 and.* 4"),
        ("composition((4,6):(1,5), 6:1)", "mode 0, 6 elements.*not divisible by the 4"),
        ("logical_divide((8,(4,6)):(30,(1,5)), (2,3))", "In mode 1: .*neither of 3"),
        ("complement((2,2):(1,1))", "2:1 starts inside 2:1"),
        ("zipped_divide((8,8):(8,1), (2,2,2))", "has 3 modes, but .* has 2"),
        ("local_tile((8,8):(8,1), (4,4), (2,0))", "coordinate 2 is outside"),
        ("local_partition((8,8):(8,1), (2,2):(1,2), 4)", "no thread 4"),
        ("A = 8:1\nZipped_Devide(A, 2)", "Line 2: .*'Zipped_Devide'.*Did you mean zipped_divide"),
        ("composition(8:1, 4:-1)", "negative stride in the tiler"),
        ("(-1,4) o (2,2):(1@0,1@1)", "An origin is not negative"),
        ("n = 8 // b\nmake_layout(n)", "b has no value"),
        ("A = 8:1; A.tile(2)", "the method 'tile'"),
        ("make_identity_tensor((8,8))[5,6]", r"one element, at \(5,6\)"),
        ("tile_to_shape(Layout_K_SW128_SpAtom<half_t, 2>{}, (8,8))", "SpAtom'. Print"),
        ("coalesce(B)", "B has no value"),
        ("zipped_divide((8,8):(8,1), (2,2)", r"expected '\)'"),
        ("LayoutRight{}", "no layout, size or shape"),
        ("", "there is none"),
        ("__import__('os').system('true')", "Cannot evaluate '__import__'"),
        ("tile_to_shape((8,8):(8,1), (100000,100000))", "the limit is 4,194,304"),
        ("coalesce(" * 60 + "8:1" + ")" * 60, "nests (over 40|too) deep"),
        ("A = 2:1\n" + "A = coalesce(A)\n" * 201, "200 operations"),
        ("A = (2048,2048):(1,2048)\n" + "A = coalesce(A)\n" * 3, "elements in all"),
        ("t = (1,1)\n" + "t = (t,t)\n" * 60 + "make_layout(t)", "numbers in all"),
        ("t = 1\n" + "t = (t,)\n" * 1500 + "make_layout(t)", "deep"),
    ],
    ids=lambda text: text[:40],
)
def test_a_refusal_names_the_cause(text, cause):
    with pytest.raises(lx.LayoutError, match=cause):
        lx.algebra(text)


_WORDS = ["(", ")", ",", ":", "_", "0", "2", "4", "A", "(4,4):(4,1)", "(2,2)", "1@0", " o ", "-"]
_WORDS += ["Sw<1,1,1>", "[", "]", "<", ">", "{}", "LayoutRight", ".shape", "make_layout(", "size("]
_CALLS = ["composition", "complement", "flat_divide", "raked_product", "tile_to_shape", "slice"]
_CALLS += ["local_tile", "local_partition", "make_layout_tv", "left_inverse", "coalesce", "A", ""]
_ARGUMENTS = st.lists(st.sampled_from(_WORDS), min_size=1, max_size=2).map("".join)


@given(st.sampled_from(_CALLS), st.lists(_ARGUMENTS, max_size=4))
def test_any_text_is_drawn_or_refused(function, arguments):
    try:
        scene = scene_of(lx.algebra(f"A = (4,2):(2,1); {function}({','.join(arguments)})"))
    except lx.LayoutError as error:
        assert str(error)
    else:
        assert file_bytes(scene, "txt")


def test_dynamic_numbers_are_asked_for():
    tensor = "tensor<ptr<f16, gmem> o (?,?{div=8}):(?{i64 div=8},1)>"
    with pytest.raises(lx.LayoutError, match="3 dynamic numbers"):
        lx.parse(tensor)
    assert lx.parse(tensor, dynamic=(4, 8, 16)) == lx.parse("(4,8):(16,1)")
    with pytest.raises(lx.LayoutError, match="multiple of 8, and 12 is not"):
        lx.parse(tensor, dynamic=(4, 12, 16))
    with pytest.raises(lx.LayoutError, match="has 2 values"):
        lx.parse(tensor, dynamic=(4, 8))
    assert lx.algebra("zipped_divide((?,8):(8,1), (2,4))", dynamic=[6]).text == TILES


@pytest.mark.parametrize(
    ("panel", "box", "answer"),
    [("algebra", "expression", "dynamic"), ("fragment", "paste.text", "paste.dynamic")],
)
def test_a_panel_asks_for_them(panel, box, answer):
    session = lx.explore(panel=panel)._session
    session.edit(panel, box, "zipped_divide((?,8):(8,1), (2,4))")
    assert (session.outcome().is_question, session.outcome().culprit) == (True, answer)
    session.edit(panel, answer, "6")
    assert answer not in session.outcome().hidden
    result = session.outcome().result
    assert getattr(result, "layout", result) == lx.parse(TILES)


def labels_linked(scene, grid, row, column):
    """For each grid, the first line of each label that is lit."""
    lit = [[] for _ in scene.grids]
    for number, *place in sorted(set(with_partners(scene, Cell(grid, row, column)))):
        labels = Cells(scene.grids[number]).labels(*scene.grids[number].shape)
        lit[number].append(labels[tuple(place)][0])
    return lit


@pytest.mark.parametrize(
    ("text", "cell", "linked"),
    [
        ("composition((4,8):(8,1), (4,2):(2,16))", (2, 1, 1), [["18"], ["20"], ["20"]]),
        ("composition(Sw<2,0,2>, (4,4):(4,1))", (0, 3, 0), [["12"], ["15"]]),
        ("right_inverse((4,6):(6,1))", (0, 0, 1), [["1"], ["4"]]),
        ("raked_product(2:1, 3:1)", (0, 0, 1), [["1"], [], ["1", "3", "5"]]),
        ("complement((2,2):(1,6), 12)", (2, 0, 1), [[], ["2", "3", "8", "9"], ["2"]]),
        ("local_partition((4,4):(4,1), (2,2):(2,1), 1)", (2, 1, 1), [["11"], [], ["11"]]),
    ],
)
def test_what_a_cell_is_linked_to(text, cell, linked):
    assert labels_linked(scene_of(lx.algebra(text)), *cell) == linked


def test_a_divide_links_each_cell_to_the_one_with_its_offset():
    checked = 0
    for record in algebra_agreement.recorded()[:500]:
        text = record["text"]
        if "_divide" not in text.partition("(")[0] or "identity" in text:
            continue
        if algebra_agreement.outcome(**record) == "same text" and not lx.algebra(text).findings:
            operand, result = (grid.table for grid in scene_of(lx.algebra(text)).grids)
            assert np.array_equal(operand["offset"][result["source"]], result["offset"]), text
            assert len(set(np.bincount(result["tile"]))) == 1, text
            checked += 1
    assert checked > 20


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.native
def test_each_example_is_clean_and_can_be_saved(name):
    result = lx.algebra(EXAMPLES[name].expression)
    assert not result.findings
    for step in range(len(result.steps)):
        assert file_bytes(scene_of(result, step=step), "png").startswith(b"\x89PNG")


def test_a_copy_shows_who_reads_and_who_writes():
    source, destination = (
        lx.parse_all(LDMATRIX)[f"TiledCopy {x}"] for x in ("source", "destination")
    )
    assert source.elements(17) == [(1, j) for j in range(8, 16)]
    assert destination == lx.instruction("m16n8k16.row.col.f32.f16").a
    scene = lx.explore(LDMATRIX).scene_as_seen()
    assert [scene.grids[number].title[:6] for number in scene.arrangement[0]] == [
        "Source",
        "Destin",
    ]
    assert labels_linked(scene, 2, 1, 10)[::2] == [["T5"], ["T17"]]


def test_the_verb():
    run = CliRunner().invoke(main, ["algebra", "-", "--json", "--dynamic=6"], input=EXPRESSION)
    answer = json.loads(run.stdout)
    assert (run.exit_code, answer["text"], answer["offset"]) == (0, "(2,4):(8,1)", 20)
    run = CliRunner().invoke(main, ["algebra", "composition((4,6):(1,5), 6:3)"])
    assert (run.exit_code, "neither of 3" in run.stderr) == (2, True)

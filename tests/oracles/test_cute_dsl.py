"""The algebra and the sides of a copy, against the CuTe DSL in an environment of its own."""

import itertools

import layout_explorer as lx
from tests.algebra_agreement import EXPECTED, from_the_dsl, outcomes
from tests.algebra_cases import cases

_MMA = "cute.make_tiled_mma(cute.nvgpu.warp.MmaF16BF16Op(cute.Float16, cute.Float32, (16, 8, 16)), "


def test_seeded_expressions():
    assert outcomes(from_the_dsl(cases())) == EXPECTED


def matrix_copies():
    moves = (("Ld", "A"), ("Ld", "B"), ("St", "C"))
    for (way, operand), turned, count in itertools.product(moves, (False, True), (1, 2, 4)):
        move = f"cute.nvgpu.warp.{way}Matrix8x8x16bOp({turned}, {count})"
        mma = f"{_MMA}(2, 2, 1), permutation_mnk=(32, 32, 16))"
        yield f"cute.make_tiled_copy_{operand}(cute.make_copy_atom({move}, cute.Float16), {mma})"


def test_both_sides_of_a_matrix_copy():
    members = ("", ".layout_src_tv_tiled", ".layout_dst_tv_tiled")
    answers = from_the_dsl(copy + member for copy in matrix_copies() for member in members)
    texts = [answer["result"] for answer in answers]
    assert len(texts) == 54
    for printout, source, destination in zip(texts[::3], texts[1::3], texts[2::3], strict=True):
        ours = lx.parse_all(printout)
        shape = ours["TiledCopy"].shape
        assert ours["TiledCopy source"] == lx.parse(source, shape), printout
        assert ours["TiledCopy destination"] == lx.parse(destination, shape), printout

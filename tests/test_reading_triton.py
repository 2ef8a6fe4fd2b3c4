"""What Triton's encodings and dumps mean."""

import pytest

import layout_explorer as lx
from tests import texts
from tests.helpers import mma
from tests.samples import BLOCKED


def test_a_dump_keeps_what_it_can_read():
    layouts = lx.parse_all(texts.DUMP)
    assert list(layouts) == [
        "#blocked 16x8",
        "#mma 16x8",
        "#shared 16x64",
        "dot_op(opIdx 0) of #mma 16x64",
    ]
    assert "not an encoding that we know" in layouts.unsupported["#tmem 64x64"]
    assert dict(layouts)["#mma 16x8"] == layouts.get("#blocked 16x8") == mma()


def test_tables_are_built_only_on_demand(monkeypatch):
    monkeypatch.setattr(lx.Fragment, "from_table", None)
    assert "#mma 16x8" in lx.parse_all(texts.DUMP)


def test_a_later_pass_may_redefine_an_alias():
    later = texts.MMA_TRITON.replace("[1, 1]", "[2, 1]")
    layouts = lx.parse_all(f"{texts.MMA_TRITON}\n{later}")
    assert [len(layout.threads) for layout in layouts.values()] == [32, 64]


def test_who_holds_an_element_of_a_blocked_layout():
    blocked = (
        "#ttg.blocked<{sizePerThread=[4,4], threadsPerWarp=[2,16], warpsPerCTA=[8,1], order=[1,0]}>"
    )
    assert lx.parse(blocked, (64, 64)).owners(9, 5) == [(33, 5)]


def test_vec_per_phase_and_max_phase():
    shared = "#ttg.swizzled_shared<{vec = 2, perPhase = 2, maxPhase = 2, order = [1, 0]}>"
    assert (lx.parse(shared, (4, 4)).offsets % 4).tolist() == [[0, 1, 2, 3]] * 2 + [
        [2, 3, 0, 1]
    ] * 2


def test_an_old_leading_offset_is_the_hopper_swizzle():
    old = "#triton_gpu.shared<{vec=8, perPhase=1, maxPhase=8, order=[1,0], hasLeadingOffset=true}>"
    assert lx.parse(old, (16, 128)) == lx.parse("Sw<3,3,3> o (16,(64,2)):(64,(1,1024))")


F64 = texts.MMA_ENCODING.replace("[1, 1]", "[2, 2]").replace("[16, 8]", "[8, 8]")
OWNERS = {  # from Triton 3.6 and 3.9
    "f64": (f"tensor<32x32xf64, {F64}>", (8, 0), [(64, 0)]),
    "wmma tiles": (
        "tensor<128x128xf16, #ttg.amd_wmma<{version = 3, isTranspose = true, warpsPerCTA = [2, 2], "
        "tilesPerWarp = [2, 2], instrShape = [16, 16, 32]}>>",
        (16, 0),
        [(0, 32)],
    ),
    "wmma operand tiles": (
        "tensor<64x128xf16, #ttg.dot_op<{opIdx = 0, parent = #ttg.amd_wmma<{version = 2, "
        "isTranspose = false, ctaLayout = {register = [[1, 0]], warp = [[0, 1]]}}>, kWidth = 4}>>",
        (16, 0),
        [(0, 8), (32, 8)],
    ),
    "implied kWidth": (
        "tensor<16x32xi8, #triton_gpu.dot_op<{opIdx = 0, parent = #triton_gpu.mma<{version = 2, "
        "warpsPerCTA = [1, 1]}>}>>",
        (0, 7),
        [(1, 3)],
    ),
    "aligned alias": (
        f"#b      =   {BLOCKED}\n// #b = {F64}\ntensor<16x8xf32, #b>",
        (9, 5),
        [(38, 1)],
    ),
    "command line": (f'-l "{BLOCKED}" -t "tensor<16x8xf16>"', (9, 5), [(38, 1)]),
}


@pytest.mark.parametrize("form", OWNERS)
def test_triton_spellings(form):
    text, element, owners = OWNERS[form]
    assert lx.parse(text).owners(*element) == owners


def test_plain_boxes_follow_the_last_dimension():
    encoding = (
        "#ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 8}>"
    )
    offsets = lx.parse(encoding, (512, 512)).offsets
    assert (offsets[0, 256], offsets[256, 0]) == (65536, 131072)


def test_gluon_is_written_with_its_shape():
    text = lx.write(f"tensor<16x8xf32, {BLOCKED}>", "gluon")
    assert text == (
        "gl.BlockedLayout(size_per_thread=[1, 2], threads_per_warp=[8, 4], warps_per_cta=[2, 1], "
        "order=[1, 0])  # read with shape=16x8"
    )
    assert lx.parse(text).owners(9, 5) == [(38, 1)]

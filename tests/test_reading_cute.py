"""What CuTe's printed layouts mean."""

import pytest

import layout_explorer as lx
from tests import texts
from tests.helpers import codes, each_line, finding
from tests.samples import SAMPLES


def test_a_tiled_mma_shows_every_thread():
    a, b, c = lx.parse_all(texts.QUAD_PAIRS).values()
    assert [(x.shape, x.threads, x.replicate_size, codes(x)) for x in (a, b, c)] == [
        ((16, 4), range(32), 2, []),
        ((16, 4), range(32), 2, []),
        ((16, 16), range(32), 1, []),
    ]
    assert a.owners(9, 2) == [(10, 1), (14, 1)]


def test_the_source_side_of_an_ldmatrix_copy():
    copy = """TiledCopy
      Tiler_MN:       (_8,_8)
      TiledLayout_TV: ((_4,_8),_2):((_16,_1),_8)
    Copy_Atom
      ThrID:        _32:_1
      ValLayoutSrc: ((_8,_4),_8):((_8,_0),_1)
      ValLayoutDst: (_32,_2):(_2,_1)
      ValLayoutRef: (_32,_2):(_2,_1)"""
    assert lx.parse_all(copy)["TiledCopy source"].elements(3) == [(3, j) for j in range(8)]


def test_a_shared_memory_operand_is_explained():
    operand = lx.parse("(128,(64,16)):(0,(1,64))", (64, 16))
    assert len(operand.owners(3, 3)) == 128
    assert "shared memory" in finding(operand, "shared_operand").message


def test_a_thread_value_layout_without_a_shape_suggests_some():
    assert "shapes: 16x8" in finding(lx.parse(texts.MMA_CUTE), "may_be_thread_value").hint
    assert codes(lx.parse(texts.MMA_CUTE, (8, 8)))[0] == "element_out_of_range"


def test_swizzle_units():
    text = "S<3,4,3> o 0 o (32,8):(1,32)"
    on_elements, on_bytes = lx.parse(text), lx.parse(text, element_bytes=4, swizzle_unit="byte")
    assert (on_elements.offsets[0, 1], on_bytes.offsets[0, 1]) == (32, 36)
    assert on_bytes == lx.parse("Sw<3,2,3> o (32,8):(1,32)")
    assert [finding(x, "swizzle_unit").severity for x in (on_elements, on_bytes)] == [
        "warning",
        "note",
    ]
    pointer = lx.parse("Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1)")
    assert pointer == lx.parse("Sw<3,3,3> o _0 o (_8,_64):(_64,_1)")
    with pytest.raises(lx.LayoutError, match="element_bytes"):
        lx.parse(text, swizzle_unit="byte")


def test_a_live_tensor_keeps_its_pointers_swizzle():
    class Tensor:
        shape, stride = (8, 64), (64, 1)

        def __str__(self):
            return SAMPLES["dsl tensor"].text

    layout = lx.parse(Tensor())
    assert (layout.offsets[1, 0], finding(layout, "swizzle_unit").severity) == (72, "note")


def test_a_swizzle_acts_on_the_whole_address_of_its_pointer():
    tile = lx.parse("Sw<3,4,3>_smem_ptr[16b](0x556c666c2e00) o (_4,_64):(_64,_1)")
    assert tile.offsets[0, ::8].tolist() == [32, 40, 48, 56, 0, 8, 16, 24]


def test_a_tiler_with_strides_is_applied():
    copy = lx.parse("Tiler_MN: (_2,(_2,_2):(_1,_4))\nTiledLayout_TV: (_4,_2):(_2,_1)")
    assert (copy.shape, copy.ok) == ((2, 8), True)
    assert copy.elements(2) == [(0, 4), (1, 4), (0, 6), (1, 6)]


def test_a_permuted_tiled_mma_under_any_prefix():
    text = texts.QUAD_PAIRS.replace("(_,_,_)", "(_16,(_8,_2):(_2,_1),_4)")
    c = lx.parse_all("launching\n" + each_line("node7/0: ")(text))["TiledMMA C"]
    assert c.owners(0, 2) == [(0, 1)]

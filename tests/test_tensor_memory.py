"""Tensor memory, and CuTe's printouts in which a "thread" is a CTA."""

import pytest

import layout_explorer as lx
from tests import texts
from tests.helpers import codes, finding


def typed(shape, fields, kind="tensor_memory_encoding"):
    return f"!ttg.memdesc<{shape}, #ttng.{kind}<{fields}>, #ttng.tensor_memory, mutable>"


def cell_of(layout, *point):
    return int(layout.lanes[point]), int(layout.columns[point])


@pytest.mark.parametrize(
    ("text", "point", "cell"),
    [
        (typed("64x64xf32", "blockM = 64, blockN = 64, colStride = 1"), (37, 5), (69, 5)),
        (typed("128x32xf32", "blockM = 64, blockN = 8, colStride = 1"), (70, 9), (22, 9)),
        (typed("2x128x64xf16", "blockM = 128, blockN = 64, colStride = 1"), (3, 9), (3, 4)),
        (typed("128x64xf16", "blockM = 128, blockN = 64, unpacked = true"), (3, 9), (3, 9)),
        (typed("128x8xi8", "", "tensor_memory_scales_encoding"), (70, 5), (6, 6)),
        (
            typed("256x8xi8", "blockRepOrder = kThenMn", "tensor_memory_scales_encoding"),
            (130, 5),
            (2, 12),
        ),
        (
            "TensorMemoryLayout((64, 64), 1)  # read with shape=64x64, element_bytes=4",
            (37, 5),
            (69, 5),
        ),
        ("tmem_[32b](0x0020.0010) o (_32,_32):(_65536,_1)", (3, 9), (35, 25)),
        ("tmem_[16b](0x0000.0004) o (_128,_32):(_131072,_1)", (3, 9), (3, 8)),
        ("tensor<ptr<f32, tmem, align<16>> o (128,64):(65536,1)>", (3, 9), (3, 9)),
    ],
)
def test_lanes_and_columns(text, point, cell):
    layout = lx.parse(text)
    assert (cell_of(layout, *point), layout.ok) == (cell, True)
    assert lx.parse(lx.write(layout, "triton" if "ttng" in text else "cute")) == layout


def test_a_pair_of_ctas_folds_n_into_the_upper_lanes():
    fields = "blockM = 64, blockN = 64, colStride = 1, CGALayout = [[1, 0]], twoCTAs = true"
    layout = lx.parse(typed("128x64xf32", fields))
    assert (layout.holders(70, 40), cell_of(layout, 70, 40)) == ([1], (70, 8))
    assert layout == lx.instruction("tcgen05.mma.cta_group::2.kind::f16.m128n64k16").tensor_memory


def test_a_width_that_is_not_given_is_said_to_be_assumed():
    assert codes(lx.parse("TensorMemoryLayout((128, 64), 1)", (128, 64))) == ["element_size"]


def test_a_tile_that_does_not_fit_is_a_fault():
    layout = lx.parse(typed("256x512xf32", "blockM = 128, blockN = 256, colStride = 1"))
    assert "A[0, 256] is at lane 0, column 512" in finding(layout, "outside_tensor_memory").message


def test_tensor_memory_has_no_banks_and_other_memory_no_lanes():
    rows = lx.distribute((128, 32), 128)
    with pytest.raises(lx.LayoutError, match="neither banks nor sectors"):
        lx.bank_conflicts(rows, "tmem_[32b](0x0000.0000) o (_128,_32):(_65536,_1)")
    assert not hasattr(lx.parse("(4,8):(8,1)"), "lanes")


def test_a_bare_layout_may_be_tensor_memory_or_a_wide_tensor():
    text = "(128,32):(65536,1)"
    assert codes(lx.parse(text)) == ["assumed_tensor_memory"]
    assert lx.coalescing(lx.distribute((128, 32), 128), text, 4).sectors == 512


def test_a_scales_stride_of_zero_is_no_collision():
    assert codes(lx.parse("((32,4),(32,4)):((16,4),(0,1))")) == ["shared_scale"]
    assert "collision" in codes(lx.parse("((32,4),(32,4)):((16,4),(0,2))"))
    assert "collision" in codes(lx.parse("(4,8):(0,1)"))


def test_a_thread_of_tcgen05_is_a_cta():
    result = lx.parse_all(texts.PAIR_MMA)["TiledMMA C"]
    assert (result.ctas, result.owners(128, 0)[0][0], codes(result)) == (2, 1, ["by_cta"])
    assert "over 2 CTAs, in no thread's registers" in repr(result)
    with pytest.raises(lx.LayoutError, match="No thread holds"):
        lx.bank_conflicts(result, "(256,64):(64,1)", 4)
    with pytest.raises(lx.LayoutError, match="no thread holds any"):
        lx.write(result, "cute")


def test_a_multicast_gives_each_cta_a_slice_of_each_box():
    copy = lx.parse(texts.MULTICAST)
    assert (copy.ok, codes(copy)) == (True, ["by_cta", "multicast"])
    assert [copy.owners(row, 100)[0][0] for row in (0, 7, 8, 31)] == [0, 0, 1, 3]


def test_a_tensor_memory_copy_shows_its_registers():
    load = lx.parse(texts.TENSOR_LOAD)
    assert (load.shape, len(load.threads), load.num_values) == ((128, 16), 128, 16)
    assert load.elements(32 + 13)[:4] == [(35, 2), (35, 3), (43, 2), (43, 3)]


def test_a_coordinate_tensor_gives_points():
    tensor = lx.parse("tensor<(0,64) o (64,64,4):(1@1,1@0,64@0)>")
    assert (tensor.points[3, 5, 2].tolist(), tensor.ok) == ([133, 67], True)
    with pytest.raises(lx.LayoutError, match="in no memory"):
        lx.coalescing(lx.distribute((64, 64), 32), tensor, 2)


def test_fp4_padding_leaves_half_of_each_chunk_empty():
    fields = "swizzlingByteWidth = 128, transposed = false, elementBitWidth = 8, fp4Padded = true"
    layout = lx.parse(f"!ttg.memdesc<8x64xi8, #ttg.nvmma_shared<{{{fields}}}>, #ttg.shared_memory>")
    assert layout.offsets[[0, 0, 1], [7, 8, 0]].tolist() == [7, 16, 144]
    nibbles = lx.tma_box((8, 128), (8, 128), 0.5, 128, padded=True).layout.offsets
    assert (nibbles[:, ::2] // 2 == layout.offsets).all()


@pytest.mark.parametrize(("stages", "fits"), [(2, True), (3, False)])
def test_all_stages_must_fit(stages, fits):
    encoding = "#ttng.tensor_memory_encoding<blockM = 128, blockN = 256, colStride = 1>"
    buffer = lx.parse(f"!ttg.memdesc<{stages}x128x256xf32, {encoding}, #ttng.tensor_memory>")
    assert (buffer.shape, buffer.ok) == ((128, 256), fits)


def test_only_scales_may_share_a_cell():
    assert "collision" in codes(lx.parse("tmem_[32b](0x0000.0000) o (_128,_64):(_65536,_0)"))

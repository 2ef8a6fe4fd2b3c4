import numpy as np
import pytest

import layout_explorer as lx
from tests.helpers import finding, mma

M16N8K16 = "m16n8k16.row.col.f32.f16"
M16N8K8 = "m16n8k8.row.col.f32.f16"


def test_who_holds_c_9_5():
    assert lx.instruction(M16N8K16).c == lx.parse(f"{M16N8K16}:C") == mma()
    assert lx.instruction("v_mfma_f32_16x16x16_f16", arch="cdna3").c.owners(9, 5) == [(37, 1)]


def test_only_thread_eleven():
    entry = lx.instruction(M16N8K8)
    assert entry.a.elements(11) == entry.c.elements(11) == [(2, 6), (2, 7), (10, 6), (10, 7)]


def test_mma_is_not_a_per_thread_product():
    result = lx.instruction(M16N8K8).simulate([2, 1, 1, 1], [1, 1], 0)
    assert result.tolist() == [[12, 12, 8, 8]] * 32


@pytest.mark.parametrize(
    ("name", "operand", "point", "owners", "register"),
    [
        pytest.param("v_mfma_f32_32x32x8_f16", "c", (13, 2), [(34, 5)], "v5", id="mfma 32x32"),
        pytest.param("v_mfma_f64_16x16x4_f64", "c", (6, 2), [(34, 1)], "v[3:2]", id="mfma f64"),
        pytest.param("v_mfma_i32_16x16x32_i8", "b", (13, 2), [(18, 5)], "v1.[15:8]", id="mfma i8"),
        pytest.param(
            "v_wmma_f16_16x16x16_f16@rdna3",
            "c",
            (5, 2),
            [(18, 2)],
            "v2.[15:0]",
            id="rdna3 padded f16",
        ),
        pytest.param(
            "v_wmma_f32_16x16x16_f16@rdna3@64",
            "a",
            (1, 3),
            [(1, 3), (17, 3), (33, 3), (49, 3)],
            "v1.[31:16]",
            id="rdna3 copies",
        ),
        pytest.param(
            "v_wmma_f32_16x16x16_f16@rdna4", "a", (1, 13), [(17, 5)], "v2.[31:16]", id="rdna4 f16"
        ),
        pytest.param(
            "v_wmma_f32_16x16x16_fp8_fp8@rdna4@64",
            "a",
            (1, 5),
            [(33, 1)],
            "v0.[15:8]",
            id="rdna4 fp8 on 64 lanes",
        ),
        pytest.param("ldmatrix.x4", "c", (9, 5), [(6, 3)], "r1.[31:16]", id="ldmatrix"),
    ],
)
def test_owners_and_registers(name, operand, point, owners, register):
    assert lx.parse(f"{name}:{operand}").owners(*point) == owners
    mnemonic, arch, lanes = [*name.split("@"), None, None][:3]
    assert (
        lx.instruction(mnemonic, arch, lanes and int(lanes)).register(operand, owners[0][1])
        == register
    )


def test_every_entry_is_whole():
    for entry in lx.instructions():
        assert lx.instruction(entry.name, entry.archs[0], entry.warp_size) is entry
        assert all(operand.ok for operand in (entry.a, entry.b, entry.c) if operand), entry.name


def test_wgmma_has_every_legal_n_and_no_b_in_registers():
    entries = lx.instructions("wgmma f32.bf16.bf16")
    assert [entry.c.shape for entry in entries] == [(64, n) for n in range(8, 257, 8)]
    assert entries[0].b is None


def test_tiling_is_that_of_a_cute_tiled_mma():
    printed = """TiledMMA
      ThrLayoutVMNK:  (_32,_2,_2,_1):(_1,_32,_64,_0)
      PermutationMNK: (_128,_128,_32)
    MMA_Atom
      ThrID:      _32:_1
      Shape_MNK:  (_16,_8,_16)
      LayoutA_TV: ((_4,_8),(_2,_2,_2)):((_32,_1),(_16,_8,_128))
      LayoutB_TV: ((_4,_8),(_2,_2)):((_16,_1),(_8,_64))
      LayoutC_TV: ((_4,_8),(_2,_2)):((_32,_1),(_16,_8))"""
    a, b, c = lx.parse_all(printed).values()
    block = lx.instruction(M16N8K16).tiled((2, 2), (4, 8, 2))
    assert (block.shape, block.a, block.c) == ((128, 128, 32), a, c)
    assert block.b.owners(21, 77) == b.owners(77, 21)
    assert np.array_equal(block.simulate(1, 1, 1), np.full((128, 128), 33))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        pytest.param(lambda: lx.instruction("m16n8k16"), "ambiguous", id="shape alone"),
        pytest.param(
            lambda: lx.instruction("v_wmma_f32_16x16x16_f16"),
            "rdna3.*rdna4",
            id="two architectures",
        ),
        pytest.param(
            lambda: lx.instruction(M16N8K16, "sm75"), "exists on sm80", id="too old an architecture"
        ),
        pytest.param(lambda: lx.instruction("nonsense"), "No instruction", id="unknown"),
        pytest.param(
            lambda: lx.instruction(M16N8K16).tiled((8, 8)), "at most 1,024", id="too many warps"
        ),
        pytest.param(
            lambda: lx.instruction(M16N8K16).simulate([1, 2, 3], 1),
            "32 rows of 8",
            id="too few values",
        ),
        pytest.param(
            lambda: lx.parse("m64n8k16.f32.f16:B"),
            "not in registers",
            id="operand in shared memory",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(lx.LayoutError, match=message):
        call()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (M16N8K8, ["A (f16)", "B (f16)", "C (f32)"]),
        ("m64n256k16.f32.f16", ["B (f16), in shared memory"]),
        ("stmatrix.x2", ["Who holds this element?"]),
        ("m8n8k4.col.row.f32", ["A warp runs four at once."]),
    ],
)
@pytest.mark.native
def test_figures(name, words, tmp_path):
    figure = lx.save(lx.instruction(name), tmp_path / "a.svg").read_text()
    assert [word for word in words if word not in figure] == []


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("16x8x16 bf16", "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"),
        ("16x8x8 fp16", "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"),
        ("16x8x32 fp8", "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32"),
        ("SM80_16x8x16_F32F16F16F32_TN", "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"),
    ],
)
def test_search_takes_everyday_names(search, expected):
    found = [entry.name for entry in lx.instructions(search)]
    assert expected in found
    assert len(found) < 25


def test_a_name_that_fits_a_plain_instruction_still_means_it():
    assert lx.instruction("m16n8k16.row.col.f32.f16").name.startswith("mma.sync")
    assert lx.instruction("16x16x4_f32").name == "v_mfma_f32_16x16x4_f32"
    assert lx.instruction("mma.sp m16n8k16.row.col.f32.f16").name.startswith("mma.sp.sync")


@pytest.mark.parametrize("arch", ["sm100", "sm_100a", "sm_103a", "SM120", "sm_121a", "B200"])
def test_later_cards_have_mma_but_no_wgmma(arch):
    assert lx.instruction("m16n8k16.row.col.f32.f16", arch).c.owners(9, 5) == [(6, 3)]
    with pytest.raises(lx.LayoutError, match="sm_90a alone"):
        lx.instruction("wgmma m64n8k16.f32.f16", arch)


def test_cdna_4_keeps_the_older_mfma_but_for_xf32():
    assert lx.instruction("v_mfma_f32_32x32x8_f16", "gfx950").c.shape == (32, 32)
    assert lx.instructions("xf32", arch="gfx950") == []


def test_sparse_metadata():
    sparse = lx.instruction("mma.sp m16n8k32.row.col.f32.f16")
    assert (sparse.shape, sparse.a.shape) == ((16, 8, 32), (16, 16))
    assert sparse.metadata.owners(11, 5) == [(13, 5)]
    assert sparse.with_selector(1).metadata.owners(11, 5) == [(15, 5)]
    assert sparse.register("metadata", 5) == "r0.[23:20]"
    with pytest.raises(lx.LayoutError, match="at most 1"):
        sparse.with_selector(2)


def test_a_nibble_places_the_kept_values():
    sparse = lx.instruction("mma.sp m16n8k16.row.col.f32.f16")
    k_of = sparse.b.tv // 8
    kept = np.where(sparse.a.tv % 8 == 0, 7, np.where(sparse.a.tv % 8 == 1, 3, 0))
    assert (sparse.simulate(kept, k_of, metadata=13) == 7 * 1 + 3 * 3).all()
    with pytest.raises(lx.LayoutError, match="nibble"):
        sparse.simulate(kept, k_of, metadata=0)


@pytest.mark.parametrize(
    ("shape", "cell"),
    [
        ("32x32b", (13, 3)),
        ("16x64b", (11, 6)),
        ("16x128b", (11, 5)),
        ("16x256b", (11, 3)),
        ("16x32bx2", (13, 3)),
    ],
)
def test_thread_13s_fourth_register_of_a_tensor_memory_load(shape, cell):
    assert lx.instruction(f"tcgen05.ld {shape}.x4").c.elements(13)[3] == cell


def test_a_tcgen05_accumulator_is_in_tensor_memory():
    entry = lx.instruction("tcgen05.mma.cta_group::1.kind::f16.m64n64k16", "sm_100a")
    memory = entry.tensor_memory
    assert (entry.a, entry.b, memory.lanes[37, 5], memory.columns[37, 5]) == (None, None, 69, 5)
    with pytest.raises(lx.LayoutError, match="not in registers"):
        entry.register("c", 0)


def test_block_scales():
    scaled = lx.instruction("1X.f32.e2m1.e3m2", "sm_120a")
    assert (scaled.scale_a.owners(11, 0), scaled.scale_b.owners(0, 3)) == ([(13, 0)], [(12, 0)])
    assert (scaled.register("a", 1), scaled.register("b", 1)) == ("r0.[13:10]", "r0.[13:8]")
    assert lx.instruction("16x16x128_f8f6f4.fp8.fp8", "gfx950").a.owners(5, 70) == [(5, 22)]


def test_the_tall_fp4_wmma_is_tritons_encoding_of_it():
    entry = lx.instruction("32x16x128_f4")
    parent = "#ttg.amd_wmma<{version = 3, ctaLayout = {}, instrShape = [32, 16, 128]}>"
    assert entry.c == lx.parse(parent, (32, 16))
    for index, held in enumerate((entry.a, entry.b)):
        operand = f"#ttg.dot_op<{{opIdx = {index}, parent = {parent}, kWidth = 32}}>"
        assert held == lx.parse(operand, held.shape)


def test_a_comparison_says_where_the_order_of_k_is_a_convention():
    ours = lx.instruction("v_wmma_f32_16x16x16_f16", "gfx1201").a
    parent = "#ttg.amd_wmma<{version = 2, ctaLayout = {}}>"
    theirs = f"tensor<16x16xf16, #ttg.dot_op<{{opIdx = 0, parent = {parent}, kWidth = 8}}>>"
    assert "only in the order of K" in finding(lx.compare(ours, theirs), "k_order").message
    assert (
        "in more than" in finding(lx.compare(ours, lx.distribute((16, 16), 32)), "k_order").message
    )


def test_a_dense_name_never_gives_a_sparse_instruction():
    with pytest.raises(lx.LayoutError, match="No dense instruction"):
        lx.instruction("mma.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32")


def test_qualifiers_may_come_in_any_order():
    stem = "mma.sync.aligned.kind::mxf8f6f4.block_scale.scale_vec::1X.m16n8k32.row.col"
    found = lx.instruction(f"{stem}.f32.e4m3.e5m2.f32.ue8m0")
    assert found.name.endswith(".f32.e4m3.e5m2.f32.ue8m0")

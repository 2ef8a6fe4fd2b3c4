"""Shared memory as compilers use it: their instruction names, buffers and orders of registers."""

import pytest

import layout_explorer as lx
from layout_explorer.analysis.access.ops import spelling
from tests.helpers import codes

SQUARES = (
    "tensor<32x32xf32, #ttg.blocked<{sizePerThread = [4, 4], threadsPerWarp = [4, 8], "
    "warpsPerCTA = [2, 1], order = [1, 0]}>>"
)
QUADS = (
    "tensor<32x4xf32, #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 4], "
    "warpsPerCTA = [1, 1], order = [1, 0]}>>"
)


def without_its_compiler(text):
    fragment = lx.parse(text)
    return lx.Fragment.from_table(fragment.shape, fragment.tv)


@pytest.mark.parametrize(
    ("text", "space", "ours"),
    [
        ("ld.shared.v4.b32", "shared", "ld.b128"),
        ("ld.volatile.shared::cta.v2.f16x2 {%r1, %r2}, [%r3+16];", "shared", "ld.b64"),
        ("@%p1 st.shared.u8 [%r1], %rs2;", "shared", "st.b8"),
        ("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16", "shared", "ldmatrix.x4.trans"),
        ("stmatrix.sync.aligned.x2.m8n8.shared.b16", "shared", "stmatrix.x2"),
        ("LDS", "shared", "ld.b32"),
        ("LDS.U.128", "shared", "ld.b128"),
        ("/*0070*/ @!P0 STS.U16 [R0], R3 ;", "shared", "st.b16"),
        ("LDSM.16.M88.4", "shared", "ldmatrix.x4"),
        ("STSM.16.MT88", "shared", "stmatrix.x1.trans"),
        ("cp.async.cg.shared.global", "shared", "cp.async.b128"),
        ("cp.async.ca.shared.global [%r1], [%rd2], 0x8, %r4;", "global", "cp.async.b64"),
        ("LDGSTS.E.BYPASS.LTC128B.128", "global", "cp.async.b128"),
        ("ld.global.nc.L2::128B.v2.f64", "global", "ld.b128"),
        ("STG.E.U8", "global", "st.b8"),
    ],
)
def test_names_from_ptx_and_sass(text, space, ours):
    assert spelling(text, space) == ours


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("ld.global.b32", "no banks"),
        ("LDG.E.128", "no banks"),
        ("ld.local.b32", "Unknown instruction"),
        ("ld.shared::cluster.b32", "Unknown instruction"),
        ("ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8", "Unknown instruction"),
        ("cp.async.bulk.shared.global", "Unknown instruction"),
        ("cp.async.ca.shared.global", "does not say its width"),
    ],
)
def test_a_name_that_means_something_else_is_refused(op, message):
    with pytest.raises(lx.LayoutError, match=message):
        lx.wavefronts(op, [0] * 32)


def test_triton_reorders_registers_to_make_a_vector():
    by_columns = "(32,32):(1,32)"
    assert lx.bank_conflicts(SQUARES, by_columns).op == "ld.b128"
    assert lx.bank_conflicts(without_its_compiler(SQUARES), by_columns, 4).op == "ld.b32"


def test_triton_takes_ldmatrix_for_any_layout_that_fits_it():
    assert lx.bank_conflicts(QUADS, "(32,4):(4,1)").op == "ldmatrix.x4"
    assert lx.bank_conflicts(QUADS, "(32,4):(4,1)", op="ld.b32").op == "ld.b32"
    assert lx.bank_conflicts(without_its_compiler(QUADS), "(32,4):(4,1)", 4).op == "ld.b32"


def test_a_tile_repeats_over_a_larger_buffer():
    result = lx.bank_conflicts(lx.Fragment((32, 1), "i, j"), "(32,32):(32,1)", 4, "ld.b32")
    assert (result.wavefronts, result.ideal) == (1024, 32)
    assert codes(result) == ["bank_conflict", "repeated"]


@pytest.mark.parametrize("buffer", ["(3,32,32):(1056,33,1)", "(32,32,3):(33,1,1056)"])
def test_a_staged_buffer_gives_one_stage(buffer):
    result = lx.bank_conflicts(lx.Fragment((32, 32), "i, j"), buffer, 4)
    assert (result.wavefronts, codes(result)) == (32, ["one_stage"])


def test_a_buffer_that_the_tile_does_not_fill_is_refused():
    with pytest.raises(lx.LayoutError, match="whole number of such tiles"):
        lx.bank_conflicts(lx.Fragment((32, 32), "i, j"), "(48,32):(32,1)", 4)


def test_four_bit_elements_take_half_a_byte():
    row_each = lx.Fragment((32, 32), "i, j")
    packed = lx.bank_conflicts(row_each, "(32,32):(32,1)", 0.5)
    assert (packed.op, packed.wavefronts, packed.ways) == ("ld.b128", 4, 1)
    typed = lx.bank_conflicts(row_each, "smem_ptr[4b](unset) o (32,32):(256,1)", 1)
    assert (typed.element_bytes, typed.ways) == (0.5, 8)
    assert "element_size" in codes(typed)


def test_an_asynchronous_copy_is_a_store_to_the_banks():
    result = lx.bank_conflicts(lx.Fragment((32, 8), "i, j"), "(32,8):(64,1)", 2, "cp.async")
    assert (result.op, result.wavefronts, result.ideal) == ("cp.async.b128", 32, 4)

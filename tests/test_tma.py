"""TMA boxes and descriptors. What an H100 answered is compared in test_recording.py."""

import json

import pytest

import layout_explorer as lx
from layout_explorer.core.finding import errors
from tests.helpers import codes, finding
from tests.test_cli import run

TENSOR = (1024, 1024)
SWIZZLED = "Sw<3,4,3> o smem_ptr[16b](unset) o (64,64):(64,1)"


@pytest.mark.parametrize(
    ("swizzle", "byte"),
    [(None, 1298), (128, 1330), ("128B_atom_32B", 1362), ("128B_atom_64B", 1298)],
)
def test_where_an_element_lands(swizzle, byte):
    assert 2 * lx.tma_box(TENSOR, (64, 64), 2, swizzle).layout.offsets[10, 9] == byte


def test_a_box_is_tritons_layout_of_the_same_swizzle():
    fields = "swizzlingByteWidth = 64, transposed = false, elementBitWidth = 16"
    theirs = lx.parse(f"#ttg.nvmma_shared<{{{fields}}}>", (16, 32))
    assert lx.tma_box("1024x1024", "16x32", 2, "64B").layout == theirs


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [
        ({"box": (512, 8)}, "box_side", "2 boxes"),
        ({"box": (8, 12)}, "inner_bytes", "24 bytes"),
        ({"box": (8, 128), "swizzle": 128}, "wider_than_swizzle", "each 64 elements wide"),
        ({"tensor": (100, 100)}, "stride", "Pad it to 104"),
        ({"strides": (1024, 2)}, "inner_stride", "contiguous"),
        ({"global_address": 0x7F0008}, "global_alignment", "8 past"),
        ({"shared_address": 64}, "shared_alignment", "64 past"),
        ({"at": (0, 4)}, "corner_alignment", "byte 8"),
        ({"tensor": [8] * 6, "box": [1] * 5 + [8]}, "rank", "has 6"),
        ({"element_bytes": 0.5, "padded": True}, "padded_inner", "128 elements"),
    ],
)
def test_an_illegal_box_names_its_constraint(changes, code, words):
    result = lx.tma_box(**{"tensor": TENSOR, "box": (8, 64), "element_bytes": 2} | changes)
    assert [fault.code for fault in errors(result.findings)] == [code]
    assert words in str(finding(result, code))
    assert "is illegal" in repr(result)
    with pytest.raises(lx.LayoutError):
        _ = result.layout


def test_a_legal_box_may_still_surprise():
    result = lx.tma_box((100, 1024), (8, 16), 2, 128, at=(96, 0), shared_address=128)
    assert codes(result) == ["narrower_than_swizzle", "off_period", "out_of_bounds"]
    assert result.layout.offsets[:2, 0].tolist() == [8, 64 + 16]
    assert result.in_bounds[:, 0].tolist() == [True] * 4 + [False] * 4


@pytest.mark.parametrize(
    ("changes", "argument"),
    [
        ({"box": 8}, "box"),
        ({"swizzle": 16}, "swizzle"),
        ({"at": "1, two"}, "at"),
        ({"tensor": ""}, "tensor"),
    ],
)
def test_bad_input_is_blamed_on_its_argument(changes, argument):
    with pytest.raises(lx.LayoutError) as refusal:
        lx.tma_box(**{"tensor": TENSOR, "box": (8, 64), "element_bytes": 2} | changes)
    assert refusal.value.argument == argument


def test_the_descriptors_of_a_tile():
    assert lx.descriptor(SWIZZLED).steps == [0x4000004000010000 + 2 * step for step in range(4)]
    assert lx.descriptor(SWIZZLED, kind="tcgen05", start=1024).value == 0x4000404000010040
    turned = lx.descriptor(SWIZZLED, k_axis=0)
    assert (turned.major, turned.sbo, turned.steps[1] - turned.steps[0]) == ("MN", 1024, 128)
    plain = lx.descriptor("((8,8),(8,2)):((8,128),(1,64))", 2)
    assert (plain.swizzle, plain.lbo, plain.sbo) == ("none", 128, 256)


@pytest.mark.parametrize(
    "value",
    [0x4000004000010000, "0x4000_0040_0001_0000", "4000004000010000", "4611686293305360384"],
)
def test_a_value_is_decoded_however_it_was_printed(value):
    found = lx.descriptor(value, 2, major="k", rows=64)
    assert (found.kind, found.swizzle, found.sbo, found.findings) == ("wgmma", "128B", 1024, ())
    assert (found.layout.offsets == lx.parse(SWIZZLED).offsets[:, :16]).all()


def test_a_wrong_value_shows_its_fault():
    assert "collision" in codes(lx.descriptor(0x4000000000010000))
    assert "reserved_bits" in codes(lx.descriptor(0x4000404000010000, kind="wgmma"))
    assert "major" in codes(lx.descriptor(0x4000004000400000, 1, major="MN"))


def test_a_tile_that_no_descriptor_reads():
    with pytest.raises(lx.LayoutError, match=r"No wgmma descriptor .* A\[1, 8\]"):
        lx.descriptor("(64,64):(72,1)", 2)


@pytest.mark.parametrize("swizzle", ["S<3,4,3>", "S<2,5,2>"])
def test_a_dsl_swizzle_gets_no_verdict_until_its_unit_is_known(swizzle):
    text = f"{swizzle} o 0 o (8,64):(64,1)"
    rows = lx.distribute((8, 64), 32, vector=8)
    for call in (lx.bank_conflicts, lambda *given: lx.suggest_layout([given[0]], *given[1:])):
        with pytest.raises(lx.LayoutError, match="unit is known"):
            call(rows, text, 2)
    assert lx.bank_conflicts(rows, lx.parse(text, element_bytes=2, swizzle_unit="byte")).ok
    assert lx.bank_conflicts(rows, text, 1).ok  # where the two readings are one


def test_the_commands():
    legal, illegal = (run(f"tma 64x512 8x{n} --element-bytes 2 --swizzle 128") for n in (64, 128))
    assert (legal.exit_code, illegal.exit_code) == (0, 1)
    assert json.loads(run(f"descriptor '{SWIZZLED}' --json").stdout)["sbo"] == 1024
    assert "SBO 1,024" in run("descriptor 0x4000404000010000").stdout


@pytest.mark.parametrize(
    ("arguments", "options", "code"),
    [
        (((1024, 1024), (64, 128), 0.5, "128B_atom_64B"), {"padded": True}, "padded_swizzle"),
        (((1024, 192), (64, 128), 0.5, 128), {"padded": True}, "tensor_inner"),
        (((1024, 33), (64, 32), 0.5), {"strides": (64, 1)}, "tensor_inner"),
        (((1024,) * 3, (16, 256, 8), 2, 128), {}, "shared_end"),
        (((1024, 1024), (64, 64), 2, 128), {"shared_address": 2**20}, "shared_end"),
    ],
)
def test_the_rules_of_four_bits_and_of_room(arguments, options, code):
    assert [fault.code for fault in errors(lx.tma_box(*arguments, **options).findings)] == [code]


@pytest.mark.parametrize("address", [128, 1024])
def test_a_descriptor_reads_a_box_where_it_landed(address):
    box = lx.tma_box((1024, 1024), (64, 64), 2, 128, shared_address=address)
    found = lx.descriptor(box)
    assert (found.start, found.base_offset) == (address, 0)
    assert (found.addresses == address + 2 * box.layout.offsets[:, :16]).all()


def test_a_descriptor_drops_no_argument():
    tile = "Sw<3,4,3> o smem_ptr[16b](0x7f0000000400) o (64,64):(64,1)"
    assert lx.descriptor(tile).start == 1024
    assert "crosses_row" in codes(lx.descriptor(0x4000004000010007))
    for source, given in ((tile, {"rows": 8}), (0, {"start": 128}), (0, {"rows": 13})):
        with pytest.raises(lx.LayoutError, match=next(iter(given))):
            lx.descriptor(source, **given)

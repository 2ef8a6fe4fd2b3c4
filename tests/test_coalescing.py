"""Global memory: sectors, the causes of waste, and the suggested thread layout."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from layout_explorer.panels.coalescing import EXAMPLES
from tests.helpers import codes, finding

LANES = range(32)
GLOBAL_TILE = "gmem_ptr[32b](0x7f0000000000) o (32,32):(1024,1)"


def touched_bytes(addresses, width):
    return {start + byte for start in addresses if start is not None for byte in range(width)}


def rows(shape=(8, 32), **dealing):
    return lx.distribute(shape, 32, **dealing)


@pytest.mark.parametrize(
    ("op", "addresses", "sectors"),
    [
        ("ld.b32", [4 * lane for lane in LANES], 4),
        ("ld.b32", [4 * lane + 4 for lane in LANES], 5),
        ("ld.b32", [128 * lane for lane in LANES], 32),
        ("ld.b32", [64] * 32, 1),
        ("st.b8", list(LANES), 1),
        ("ld.b128", [16 * lane for lane in LANES], 16),
        ("ld.b128", [16 * (lane % 8) for lane in LANES], 4),  # unlike banks, it has no groups
        ("LDG.E.64", [8 * lane if lane < 5 else None for lane in LANES], 2),
        ("ld.b32", [None] * 32, 0),
    ],
)
def test_one_instruction(op, addresses, sectors):
    assert lx.sectors(op, addresses) == sectors


@given(
    st.sampled_from([1, 2, 4, 8, 16]),
    st.lists(st.none() | st.integers(0, 300), min_size=32, max_size=32),
)
def test_sectors_are_those_of_every_byte(width, numbers):
    addresses = [number and number * width for number in numbers]
    expected = {byte // 32 for byte in touched_bytes(addresses, width)}
    assert lx.sectors(f"st.b{8 * width}", addresses) == len(expected)


@pytest.mark.parametrize(
    ("fragment", "pitch", "options", "expected"),
    [
        (rows(), 1024, {}, ("ld.b32", 32, 32, 8, 0, None)),
        (rows(vector=4), 1024, {}, ("ld.b128", 32, 32, 2, 0, None)),
        (rows(), 1024, {"base": 4}, ("ld.b32", 40, 32, 8, 256, "misalignment")),
        (rows(), 1028, {"op": "st"}, ("st.b32", 36, 32, 8, 128, "misalignment")),
        (rows(order="column"), 1024, {}, ("ld.b32", 64, 32, 8, 1024, "stride")),
        (rows(vector=4), 1024, {"op": "ld.b32"}, ("ld.b32", 128, 32, 8, 3072, "narrow")),
    ],
)
def test_a_whole_tile(fragment, pitch, options, expected):
    found = lx.coalescing(fragment, f"(8,32):({pitch},1)", 4, **options)
    counts = (found.sectors, found.ideal, found.requests, found.unused_bytes)
    assert (found.op, *counts, found.cause) == expected
    assert found.ok == (found.cause is None)


def test_a_finding_gives_two_lanes_and_a_way_out():
    result = lx.coalescing(lx.Fragment((32, 8), "i, j"), "(32,8):(129,1)", 4)
    fault = finding(result, "uncoalesced")
    assert "lanes 0 and 1 start 516 bytes apart" in fault.message
    assert (fault.threads, fault.cells) == ((0, 1), ((0, 0), (1, 0)))
    assert "multiples of 32 bytes" in fault.hint


@pytest.mark.parametrize("notation", ["TileLang", "CuTe", "Triton"])
def test_the_suggestion_reads_back_and_coalesces(notation):
    memory = "(32,32):(1,1024)"
    better = lx.coalescing(lx.distribute((32, 32), 64), memory, 2).suggestion
    again = lx.coalescing(lx.parse(better.spellings[notation], shape=(32, 32)), memory, 2)
    assert (again.op, again.sectors, again.ideal) == ("ld.b128", 64, 64)


@given(
    st.sampled_from([(4, 16), (16, 8), (3, 20)]),
    st.sampled_from(["row", "column"]),
    st.tuples(st.integers(1, 40), st.integers(1, 40)),
    st.integers(0, 40),
)
def test_counts_are_those_of_a_plain_loop_and_a_suggestion_costs_no_more(
    shape, order, strides, skipped
):
    fragment = lx.distribute(shape, 32, order=order)
    memory = lx.MemoryLayout(shape, f"i * {strides[0]} + j * {strides[1]}")
    result = lx.coalescing(fragment, memory, 4, "ld.b32", base=4 * skipped)
    offsets = memory.offsets.ravel()
    expected = sum(
        len({(skipped + offsets[element]) // 8 for element in slot if element >= 0})
        for slot in fragment.tv.T
    )
    assert result.ideal <= result.sectors == expected
    assert (result.suggestion or result).sectors <= expected


def test_a_global_tensor_goes_to_the_sectors_and_never_to_the_banks():
    assert lx.coalescing(rows((32, 32)), GLOBAL_TILE).sectors == 128
    assert lx.coalescing(rows((32, 32)), GLOBAL_TILE.replace("00) o", "04) o")).sectors == 160
    with pytest.raises(lx.LayoutError, match="global memory, which has no banks"):
        lx.bank_conflicts(rows((32, 32)), GLOBAL_TILE)
    with pytest.raises(lx.LayoutError, match="shared memory, which has no sectors"):
        lx.coalescing(rows((32, 32)), GLOBAL_TILE.replace("gmem", "smem"))


def test_elements_that_nobody_holds_are_masked_off():
    half = lx.Fragment.from_table([32], [[lane if lane < 16 else -1] for lane in LANES])
    result = lx.coalescing(half, "32:1", 4)
    assert (result.sectors, codes(result)) == (2, ["masked"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lx.sectors("ldmatrix.x4", [0] * 32), "shared memory"),
        (lambda: lx.sectors("ld.b64", [4] * 32), "misaligned"),
        (lambda: lx.sectors("ld.b32", [0] * 31), "each of the 32 lanes"),
        (lambda: lx.coalescing(rows(), "(8,32):(32,1)", 4, base=2), "counted in bytes"),
        (lambda: lx.coalescing(rows(vector=4), "(8,32):(32,1)", 4, "ld.b128", 4), "Make the base"),
        (lambda: lx.coalescing(rows(warp_size=64), "(8,32):(32,1)", 4), "other vendors"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(lx.LayoutError, match=message):
        call()


def test_each_example_of_the_panel_shows_what_its_name_says():
    session = lx.explore(panel="coalescing")._session
    causes = {}
    for name in EXAMPLES:
        session.edit("coalescing", "example", name)
        causes[name] = session.outcome("coalescing").result.cause
    assert causes == {
        "Down the columns": "stride",
        "Along the rows": None,
        "16-byte vectors": None,
        "A misaligned base": "misalignment",
        "An odd row pitch": "misalignment",
        "Every other element": "stride",
        "Vectors, read narrowly": "narrow",
    }

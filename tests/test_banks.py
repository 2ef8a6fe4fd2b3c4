import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import layout_explorer as lx
from layout_explorer.analysis.access.ops import OPS
from layout_explorer.analysis.access.patterns import pattern
from layout_explorer.analysis.banks.model import BankModel
from layout_explorer.core.formulas.formula import Formula
from tests.helpers import PICTURE, broken, codes, finding, mma

LANES = range(32)


def by_the_rule(op, addresses):
    """The measured rule, word by word and with no arrays."""
    width = 16 if "matrix" in op else int(op.partition(".b")[2]) // 8
    size, lanes = 32 // max(width // 4, 1), 8 * int(op[10]) if "matrix" in op else 32
    active = {lane: a for lane, a in enumerate(addresses[:lanes]) if a is not None}
    if op in ("ld.b64", "ld.b128"):
        size *= 1 + any(all(active.get(n ^ d, a) == a for n, a in active.items()) for d in (1, 2))
    total = 0
    for first in range(0, 32, size):
        words = {
            (a + b) // 4
            for n, a in active.items()
            if first <= n < first + size
            for b in range(width)
        }
        total += max(sum(word % 32 == bank for word in words) for bank in range(32))
    return total


@pytest.mark.parametrize(
    ("op", "addresses", "cost"),
    [
        pytest.param("ld.b32", [0] * 32, 1, id="broadcast"),
        pytest.param("ld.b32", [8 * n for n in LANES], 2, id="stride of two words"),
        pytest.param("ld.b8", LANES, 1, id="bytes share words"),
        pytest.param("ld.b128", [16 * n for n in LANES], 4, id="contiguous float4"),
        pytest.param("ld.b128", [16 * (n // 2) for n in LANES], 2, id="paired loads merge"),
        pytest.param("st.b128", [16 * (n // 2) for n in LANES], 4, id="paired stores do not"),
        pytest.param(
            "ld.b64", [8 * n if n < 3 else None for n in LANES], 1, id="three active lanes"
        ),
        pytest.param(
            "ldmatrix.x2.trans",
            [128 * n for n in LANES],
            16,
            id="two matrices in one column of banks",
        ),
        pytest.param("st.b32", [None] * 32, 0, id="no active lane"),
    ],
)
def test_one_instruction(op, addresses, cost):
    assert lx.wavefronts(op, addresses) == cost


@settings(max_examples=200)
@given(
    st.sampled_from(
        ["ld.b16", "st.b32", "ld.b64", "st.b64", "ld.b128", "stmatrix.x2", "ldmatrix.x4"]
    ),
    st.lists(st.integers(0, 40), min_size=32, max_size=32),
    st.sampled_from([0, 1, 2]),
)
def test_the_vectorised_rule_is_the_plain_one(op, numbers, paired):
    width = 16 if "matrix" in op else int(op.partition(".b")[2]) // 8
    addresses = [
        numbers[n & ~paired] * width if numbers[n] or "matrix" in op else None for n in LANES
    ]
    assert lx.wavefronts(op, addresses) == by_the_rule(op, addresses)


@pytest.mark.parametrize(("swizzle", "ways"), [("", 8), ("Sw<3,3,3> o ", 2), ("Sw<3,3,4> o ", 1)])
def test_still_conflicted_after_swizzling(swizzle, ways):
    fragment, op = pattern("ldmatrix", (16, 128), 2, loads=True)
    result = lx.bank_conflicts(fragment, f"{swizzle}(16,128):(128,1)", 2, op)
    assert (result.ways, result.ideal, result.wavefronts) == (ways, 32, 32 * ways)


def test_a_contiguous_float4_load_has_no_conflict():
    result = lx.bank_conflicts(lx.distribute(128, 32, vector=4), "128:1", 4)
    assert (result.op, result.wavefronts, result.ways, result.findings) == ("ld.b128", 4, 1, ())


def test_a_conflict_is_explained():
    result = lx.bank_conflicts(
        lx.Fragment((32, 2), "i, j", threads=range(64, 96)), "(32,2):(2,1)", 4, "st.b32"
    )
    conflict = finding(result, "bank_conflict")
    assert "(warp 2): lanes 0 and 16 want words 0 and 32, all in bank 0" in conflict.message
    assert "4 wavefronts against an ideal of 2" in conflict.message
    assert (conflict.cells, conflict.threads) == (((0, 0), (16, 0)), (64, 80))


def test_a_family_takes_its_widest_legal_member():
    b_operand = lx.Fragment((16, 8), "j * 4 + i % 8 // 2, i // 8 * 2 + i % 2")
    result = lx.bank_conflicts(b_operand, "(16,8):(8,1)", 2, "ldmatrix")
    assert result.op == "ldmatrix.x2.trans"
    assert result.addresses.tolist() == [[16 * row for row in range(16)] + [-1] * 16]
    assert (
        lx.bank_conflicts(lx.distribute((8, 16), 32, vector=4), "(8,16):(18,1)", 4).op == "ld.b64"
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        pytest.param(
            lambda: lx.wavefronts("ld.b24", [0] * 32), "Unknown instruction", id="unknown op"
        ),
        pytest.param(
            lambda: lx.wavefronts("ld.b32", [0] * 31), "each of the 32 lanes", id="31 lanes"
        ),
        pytest.param(
            lambda: lx.wavefronts("ld.b64", [4] * 32), "misaligned", id="misaligned address"
        ),
        pytest.param(
            lambda: lx.wavefronts("ld.b32", [-4] * 32), "at least 0", id="negative address"
        ),
        pytest.param(
            lambda: lx.bank_conflicts(mma(), "(16,8):(8,1)", 2, "ld.b64"),
            r"A\[0, 1\] and A\[8, 0\].*not contiguous",
            id="broken vector",
        ),
        pytest.param(
            lambda: lx.bank_conflicts(mma(), "(16,8):(9,1)", 2, "ldmatrix.x2"),
            r"A\[1, 0\] is misaligned",
            id="misaligned row",
        ),
        pytest.param(
            lambda: lx.bank_conflicts(lx.distribute((16, 8), 32), "(16,8):(8,1)", 2, "ldmatrix.x2"),
            "pattern",
            id="not a matrix pattern",
        ),
        pytest.param(
            lambda: lx.bank_conflicts(mma(), "(16,8):(8,1)", 4, "ldmatrix.x4.trans"),
            "2-byte",
            id="trans of fp32",
        ),
        pytest.param(
            lambda: lx.bank_conflicts(mma(), lx.parse("(8,16):(16,1)"), 2),
            "16x8, but the memory 8x16",
            id="other shape",
        ),
        pytest.param(
            lambda: lx.bank_conflicts(broken(), "(16,8):(8,1)", 2), "Repair", id="faulty fragment"
        ),
        pytest.param(
            lambda: lx.bank_conflicts(mma(), "(16,8):(8,1)", 3),
            "element_bytes",
            id="three-byte elements",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(lx.LayoutError, match=message):
        call()


def search(shape, size, store, load):
    accesses = [pattern(store, shape, size, loads=False), pattern(load, shape, size, loads=True)]
    return lx.suggest_layout(accesses, f"{shape}:({shape[1]},1)", size)


@pytest.mark.parametrize(
    ("shape", "size", "store", "load", "swizzle"),
    [
        ((64, 32), 2, "rows", "ldmatrix", "2,3,3"),
        ((64, 64), 2, "rows", "ldmatrix", "3,3,3"),
        ((64, 128), 2, "rows", "ldmatrix-trans", "3,3,4"),
        ((32, 32), 4, "scalar-rows", "columns", "5,0,5"),
    ],
)
def test_the_classic_swizzles_are_found(shape, size, store, load, swizzle, tmp_path):
    suggestion = search(shape, size, store, load)
    best = suggestion.best
    assert (best.description, best.ways, best.wasted_bytes) == (f"swizzle Sw<{swizzle}>", 1, 0)
    spellings = best.spellings
    in_c = Formula.parse(spellings.pop("C").replace("/", "//"), "ij")
    assert np.array_equal(
        in_c(dict(zip("ij", np.indices(shape), strict=True))), best.layout.offsets
    )
    assert [lx.parse(text) for text in spellings.values()] == [best.layout] * 4
    assert (
        f"Best: swizzle Sw&lt;{swizzle}&gt;"
        in lx.save(suggestion, tmp_path / f"a.{PICTURE}").read_text()
    )


def test_a_fruitless_search_says_so():
    assert "not_conflict_free" in codes(search((32, 32), 4, "rows", "columns"))


@settings(max_examples=25)
@given(
    st.tuples(st.sampled_from([8, 12, 32]), st.sampled_from([8, 24, 32, 48])),
    st.sampled_from([2, 4, 8]),
    st.lists(st.sampled_from(["rows", "scalar-rows", "columns"]), min_size=2, max_size=2),
)
def test_every_suggestion_is_one_to_one_and_costs_what_it_claims(shape, size, names):
    suggestion = search(shape, size, *names)
    ranks = [(option.wavefronts, option.wasted_bytes) for option in suggestion.options]
    assert ranks == sorted(ranks)
    for option in suggestion.options:
        offsets, total = option.layout.offsets.ravel().tolist(), 0
        assert len(set(offsets)) == len(offsets)
        assert option.wasted_bytes == (max(offsets) + 1 - len(offsets)) * size
        for old, access in zip(suggestion.before, option.accesses, strict=True):
            assert access.op == old.op
            for leading in access.fragment.tv[:, :: int(access.op[4:]) // 8 // size].T:
                total += by_the_rule(
                    access.op, [offsets[e] * size if e >= 0 else None for e in leading]
                )
        assert option.wavefronts == total


def test_a_layout_is_found_for_an_access_that_is_impossible_at_present():
    fragment, _ = pattern("ldmatrix", (16, 64), 2, loads=True)
    suggestion = lx.suggest_layout([(fragment, "ldmatrix")], "(16,64):(65,1)", 2)
    assert (suggestion.before, suggestion.best.ways) == ((None,), 1)


def test_the_element_size_comes_from_a_layout_that_knows_it():
    reader = lx.Fragment((32, 32), "i, j")
    halves = lx.MemoryLayout((32, 32), "i * 32 + j", element_bytes=2)
    assert lx.bank_conflicts(reader, halves, op="ld.b16").ways == 16
    operand = lx.instruction("m16n8k8.row.col.f32.tf32").a
    assert lx.bank_conflicts(operand, "(16,8):(8,1)").element_bytes == 4
    with pytest.raises(lx.LayoutError, match="Give element_bytes"):
        lx.bank_conflicts(reader, "(32,32):(32,1)")


def test_a_bank_model_may_group_lanes_that_are_not_neighbours():
    """Even lanes are served together, and then odd ones. Lanes 0 and 2 meet in bank 0."""
    model = BankModel("", 4, 2, 4, lambda _, op, addresses: addresses * 0 + np.arange(4) % 2)
    addresses = np.array([[0, 0, 8, 4]])
    assert model.costs(OPS["ld.b32"], addresses).tolist() == [[2, 1]]
    assert model.rivalry(OPS["ld.b32"], addresses).tolist() == [[2, 1, 2, 1]]

"""AMD's banks, against a plain count over the published groups of lanes."""

from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from tests.helpers import codes
from tests.kernels import ir
from tests.test_cli import run


def runs(*pairs):
    return [lane for first, last in pairs for lane in range(first, last + 1)]


def both_halves(groups):
    return groups + [[lane + 32 for lane in group] for group in groups]


def consecutive(size, lanes):
    return [range(first, first + size) for first in range(0, lanes, size)]


EIGHTS = [
    runs((0, 3), (20, 23)),
    runs((4, 7), (16, 19)),
    runs((8, 11), (28, 31)),
    runs((12, 15), (24, 27)),
]
SIXTEENS = [runs((0, 3), (12, 15), (20, 27)), runs((4, 11), (16, 19), (28, 31))]
RULES = {
    ("gfx942", "ld.b32"): (32, consecutive(32, 64)),
    ("gfx942", "ld.b64"): (32, consecutive(16, 64)),
    ("gfx942", "ld.b128"): (32, both_halves(EIGHTS)),
    ("gfx942", "st.b32"): (32, consecutive(32, 64)),
    ("gfx942", "st.b64"): (32, consecutive(16, 64)),
    ("gfx942", "st.b128"): (32, consecutive(8, 64)),
    ("gfx950", "ld.b64"): (64, consecutive(32, 64)),
    ("gfx950", "ld.b128"): (64, both_halves(SIXTEENS)),
    ("gfx950", "st.b64"): (32, consecutive(16, 64)),
    ("gfx1100", "ld.b32"): (32, consecutive(32, 32)),
    ("gfx1100", "ld.b128"): (32, EIGHTS),
    ("gfx1201", "ld.b64"): (32, consecutive(16, 32)),
    ("gfx1201", "ld.b128"): (32, consecutive(8, 32)),
}


@given(st.sampled_from(list(RULES)), st.lists(st.integers(0, 200), min_size=64, max_size=64))
def test_a_group_costs_the_most_words_that_it_wants_from_a_bank(case, pieces):
    arch, op = case
    banks, groups = RULES[case]
    words = int(op.partition(".b")[2]) // 32
    total = 0
    for group in groups:
        wanted = defaultdict(set)
        for word in (pieces[lane] * words + n for lane in group for n in range(words)):
            wanted[word % banks].add(word)
        total += max(map(len, wanted.values()))
    addresses = [4 * words * piece for piece in pieces[: sum(map(len, groups))]]
    assert lx.wavefronts(op, addresses, arch) == total


@pytest.mark.parametrize(("pitch", "cycles"), [(128, (32, 16)), (144, (16, 8)), (160, (8, 4))])
def test_nvidias_padding_leaves_an_mfma_operand_a_conflict(pitch, cycles):
    addresses = [lane % 16 * pitch + lane // 16 * 16 for lane in range(64)]
    found = (lx.wavefronts("ds_read_b128", addresses, arch) for arch in ("cdna3", "MI355X"))
    assert tuple(found) == cycles


@pytest.mark.parametrize(
    ("op", "arch", "cause"),
    [
        ("ld.b32", "gfx950", "sources disagree"),
        ("st.b128", "gfx950", "no measurement"),
        ("st.b32", "rdna4", "no measurement"),
        ("ld.b16", "gfx942", "no measurement"),
        ("ld.b64", "gfx90a", "no verdict on its banks"),
        ("ld.b64", "gfx1250", "no verdict on its banks"),
        ("ds_read_b64_tr_b16", "gfx950", "transposing"),
        ("ldmatrix.x4", "gfx942", "NVIDIA's"),
        ("ds_read_b64", None, "Give arch"),
    ],
)
def test_where_no_rule_is_known_there_is_no_verdict(op, arch, cause):
    with pytest.raises(lx.LayoutError, match=cause):
        lx.wavefronts(op, [0] * 64, arch)


MFMA = "#ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [16, 16, 16]}>"
OPERAND = f"tensor<16x64xf16, #ttg.dot_op<{{opIdx = 0, parent = {MFMA}, kWidth = 8}}>>"
BLOCKED = (
    "tensor<16x64xf16, #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [16, 4], "
    "warpsPerCTA = [1, 1], order = [0, 1]}>>"
)
PADDED = "(16,64):(72,1)"


@pytest.mark.parametrize(
    ("fragment", "card"),
    [
        (OPERAND, "CDNA 3"),
        (f'module attributes {{ttg.target = "hip:gfx950"}}\n{BLOCKED}', "CDNA 4"),
        ("v_mfma_f32_16x16x32_f16:A", "CDNA 4"),
        ("v_mfma_f32_16x16x16_f16@gfx950:A", "CDNA 4"),
        ("v_wmma_f32_16x16x16_f16@rdna3:A", "RDNA 3"),
    ],
)
def test_the_layout_says_whose_banks(fragment, card):
    assert card in lx.bank_conflicts(fragment, PADDED, 2).evidence


def test_nvidias_rule_judges_an_amd_layout_only_if_asked():
    with pytest.raises(lx.LayoutError, match="which generation"):
        lx.bank_conflicts(BLOCKED, PADDED, 2)
    with pytest.raises(lx.LayoutError, match="64 lanes"):
        lx.bank_conflicts(BLOCKED, PADDED, 2, arch="gfx1100")
    assert lx.bank_conflicts(BLOCKED, PADDED, 2, arch="gfx942").ways == 2
    asked = lx.bank_conflicts(BLOCKED, PADDED, 2, "ld.b128", arch="sm90")
    assert (asked.ways, codes(asked)) == (1, ["other_vendor"])


def test_the_search_pads_by_32_bytes():
    found = lx.suggest_layout([OPERAND], PADDED, 2)
    assert {option.description: option.ways for option in found.options}["pad rows by 16"] == 1
    with pytest.raises(lx.LayoutError, match=r"no verdict on st\.b128"):
        lx.suggest_layout([OPERAND, (BLOCKED, "st")], PADDED, 2, arch="gfx950")


def test_the_panel_counts_the_load_and_admits_the_store():
    session = lx.explore(panel="banks")._session
    session.edit("banks", "arch", "cdna4")
    summary = session.outcome().scene.summary
    assert summary.startswith("ld.b128 on AMD's CDNA 4: 4-way conflict")
    assert summary.endswith("the store is not counted")
    session.edit("banks", "fix.0")
    assert session.outcome().result.ways == 1
    session.edit("banks", "showing", "store")
    assert "no verdict on st.b128" in session.outcome().problem


def test_the_command():
    tile = f"banks '{PADDED}' --element-bytes 2 --load operand"
    statuses = [run(f"{tile} {more}").exit_code for more in ("", "--arch gfx942")]
    assert statuses == [0, 1]
    assert run(f"{tile} --store rows --arch gfx950").exit_code == 2


KERNEL = f"""
#shared = #ttg.swizzled_shared<{{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}}>
module attributes {{"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32}} {{
  tt.func public @staged() {{
    %0 = arith.constant dense<0.0> : {BLOCKED}
    %1 = ttg.local_alloc %0 : ({BLOCKED}) -> !ttg.memdesc<16x64xf16, #shared, #ttg.shared_memory>
    %2 = ttg.local_load %1 : !ttg.memdesc<16x64xf16, #shared, #ttg.shared_memory> -> {OPERAND}
    tt.return
  }}
}}"""  # noqa: E501


def test_a_kernel_is_counted_by_its_targets_rule():
    report = lx.inspect_kernel(KERNEL)
    costs = {row.kind: (row.wavefronts, row.ideal, row.fixed.ways) for row in report.rows}
    assert costs == {"shared_store": (128, 16, 1), "shared_load": (64, 16, 1)}
    assert report.complete


def test_a_buffer_with_an_uncounted_access_gets_no_advice():
    report = lx.inspect_kernel(KERNEL.replace("gfx942", "gfx950"))
    load, store = report.rows
    assert (load.wavefronts, load.fixed, store.wavefronts) == (32, None, None)
    assert not report.complete


def test_amds_instruction_is_not_judged_by_nvidias_rule():
    operand = lx.Fragment((16, 32), "j // 8 * 16 + i, j % 8")
    with pytest.raises(lx.LayoutError, match="ds_read_b128 is AMD's"):
        lx.bank_conflicts(operand, "(16,32):(72,1)", 2, "ds_read_b128")
    with pytest.raises(lx.LayoutError, match="ds_read_b128 is AMD's"):
        lx.suggest_layout([(operand, "ds_read_b128")], "(16,32):(32,1)", 2)


def test_rdna_gets_no_sectors():
    with pytest.raises(lx.LayoutError, match="is AMD's, but sectors"):
        lx.coalescing("v_wmma_f32_16x16x16_f16@gfx1100:A", "(16,16):(64,1)", 2)


def test_a_dump_with_no_target_says_so():
    dump = ir.STRIDED_COPY.replace('ttg.target = "cuda:90", ', "")
    assert "assumed_target" in codes(lx.inspect_kernel(dump))
    with pytest.raises(lx.LayoutError, match="AMD's, but names no target"):
        lx.inspect_kernel("#mma = #ttg.amd_wmma<{version = 1, warpsPerCTA = [1, 1]}>\n" + dump)

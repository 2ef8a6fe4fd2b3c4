"""A verdict covers all of its input: every stage, column and address, whatever the notation."""

import pytest
from click.testing import CliRunner

import layout_explorer as lx
from layout_explorer.cli.main import main
from layout_explorer.panels import banks, loops
from layout_explorer.panels.states import BanksState, LoopsState
from tests.helpers import codes, finding

DOWN_A_COLUMN = (
    "tensor<32x32x{}, #ttg.blocked<{{sizePerThread = [1, 1], threadsPerWarp = [32, 1], "
    "warpsPerCTA = [1, 1], order = [0, 1]}}>>"
)


@pytest.mark.parametrize("memory", ["(8,4,32):(129,32,1)", "(4,32,8):(32,1,129)"])
def test_stages_that_start_off_a_sector_are_all_counted(memory):
    fragment = lx.distribute((4, 32), 32)
    result = lx.coalescing(fragment, memory, 4)
    assert (result.sectors, result.ideal) == (4 * 4 + 7 * 4 * 5, 128)
    assert "Stage 1 " in finding(result, "all_stages").message


def test_a_stage_that_breaks_the_vectors_decides_the_instruction():
    fragment = lx.distribute((4, 32), 32, vector=4)
    ops = [lx.bank_conflicts(fragment, f"(2,4,32):({n},32,1)", 4).op for n in (132, 130, 129)]
    assert ops == ["ld.b128", "ld.b64", "ld.b32"]


@pytest.mark.parametrize(
    ("address", "op", "ways"), [(0x400, "ld.b128", 1), (0x408, "ld.b64", 2), (0x404, "ld.b32", 4)]
)
def test_a_shared_pointers_address_counts(address, op, ways):
    fragment = lx.distribute((8, 32), 32, vector=4)
    memory = lx.parse(f"smem_ptr[32b]({address:#x}) o (_8,_32):(_32,_1)")
    result = lx.bank_conflicts(fragment, memory)
    assert (result.op, result.ways, result.addresses[0, 0]) == (op, ways, address % 128)
    assert lx.explore(result).result.addresses[0, 0] == address % 128
    assert lx.bank_conflicts(fragment, lx.write(memory, "tilelang"), 4).op == op


@pytest.mark.parametrize(("element", "size"), [("i8", 1), ("bf16", 2), ("f32", 4), ("f64", 8)])
def test_written_text_keeps_the_elements_size(element, size):
    assert lx.parse(lx.write(DOWN_A_COLUMN.format(element), "triton")).element_bits == 8 * size


@pytest.mark.parametrize("notation", ["tilelang", "cute", "triton", "gluon"])
@pytest.mark.parametrize(
    ("name", "arch"), [("v_mfma_f32_16x16x16_f16", "cdna3"), ("v_wmma_f32_16x16x16_f16", "rdna3")]
)
def test_written_text_is_judged_by_the_layouts_own_card(name, arch, notation):
    layout = lx.instruction(name, arch=arch).c
    written = lx.parse(lx.write(layout, notation))
    before, after = (lx.bank_conflicts(x, "(16,16):(32,1)", 4) for x in (layout, written))
    assert (after.evidence, after.wavefronts) == (before.evidence, before.wavefronts)
    assert written.warp_size == layout.warp_size


def test_a_table_that_is_checked_in_part_is_no_plain_pass():
    def table(heading):
        return f"tid,lane,{heading}\n" + "".join(f"{t},{t % 32},7\n" for t in range(64))

    assert len(lx.validate_table(table("wid"), 64).mismatches) == 64
    assert lx.validate_table(table("block"), 64).complete
    result = lx.validate_table(table("team"), 64)
    assert not result.complete
    assert repr(result).splitlines()[0].endswith("but part of the table was not checked")
    assert (
        CliRunner()
        .invoke(main, ["elect", "--block", "64", "--table", "-"], table("team"))
        .exit_code
        == 2
    )


@pytest.mark.parametrize(
    ("order", "threads", "memory", "base", "cause"),
    [
        ("column", 32, "(10,10):(1024,1)", 0, "stride"),
        ("row", 32, "(4,32):(1025,1)", 0, "misalignment"),
        ("row", 32, "(4,32):(1024,1)", 4, "misalignment"),
        ("row", 7, "(1,28):(1024,1)", 0, "ragged"),
    ],
)
def test_misalignment_is_blamed_only_if_aligning_would_help(order, threads, memory, base, cause):
    fragment = lx.distribute(lx.parse(memory).shape, threads, order=order)
    assert lx.coalescing(fragment, memory, 4, base=base).cause == cause


@pytest.mark.parametrize(
    ("box", "size", "options", "errors"),
    [
        ((64, 64), 2, {"at": (-8, 0)}, []),
        ((64, 64), 2, {"at": (-8, 0), "store": True}, ["load_only"]),
        ((64, 64), 2, {"at": (1000, 0), "store": True}, []),
        ((32, 128), 0.5, {"padded": True, "store": True}, ["load_only"]),
        ((32, 128), 0.5, {"padded": True, "at": (0, 32)}, ["corner_alignment"]),
        ((32, 128), 0.5, {"padded": True, "at": (0, 128)}, []),
        ((64, 64), 2, {"at": (2**31, 0)}, ["coordinate"]),
        ((64, 64), 2, {"at": (-(2**31), 0)}, []),
        ((227, 256), 4, {}, []),
        ((228, 256), 4, {}, ["block_bytes"]),
    ],
)
def test_the_rules_of_a_tma_copy(box, size, options, errors):
    copy = lx.tma_box((1024, 1024), box, size, **options)
    assert [each.code for each in copy.findings if each.severity == "error"] == errors
    assert ("store skips" in repr(copy)) == (options.get("at", (0,))[0] >= 1000)


def edited(panel, state, key, value=None):
    return panel.edited(state, key, value, panel.examine(state))


def test_a_pasted_kernel_brings_its_own_threads():
    kernel = "with T.Kernel(1, threads=256):\n    for i in T.Parallel(256):\n        A[i] = 0"
    state = LoopsState(layouts='A = Fragment((256,), "i")')
    pasted = edited(loops, state, "source", kernel)
    assert loops.examine(pasted).result.verdict == "no faults in A"
    overruled = edited(loops, edited(loops, pasted, "threads", "128"), "source", kernel + "\n")
    assert {"too_few_threads", "other_threads"} <= {*codes(loops.examine(overruled).result)}


def test_apply_keeps_a_listings_other_layouts():
    listing = 'A: Fragment((16, 16), "i * 8 + j // 2")\nB: Fragment((4,), "3 - i")'
    after = edited(loops, LoopsState(layouts=listing), "fix")
    result = loops.examine(after).result
    assert result.verdict == "no faults in A"
    assert result.question.fragments["B"].owners(0) == [(3, 0)]


def test_apply_keeps_the_unit_that_the_user_chose():
    after = edited(banks, BanksState(unit="byte"), "fix.0")
    assert (after.swizzle, after.unit, banks.examine(after).result.ways) == ("3, 4, 3", "byte", 1)


def test_a_call_that_is_not_followed_is_in_the_loops_verdict():
    source = "for i in T.Parallel(4):\n    A[i] = 0\n    scatter(i)"
    check = lx.check_loop(source, {"A": lx.distribute((4,), 4)})
    assert (check.verdict, check.complete) == ("no faults in A; scatter not followed", False)


def test_a_descriptor_is_not_faulted_on_a_guess_at_its_operand():
    eight_rows = "0x4000000000010000"  # its SBO is 0, which only a ninth row would use
    assert lx.descriptor(eight_rows).ok
    assert lx.descriptor(eight_rows, 2, major="K", rows=8).findings == ()
    assert not lx.descriptor(eight_rows, 2, major="K", rows=64).ok

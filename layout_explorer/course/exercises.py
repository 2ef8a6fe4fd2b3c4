"""Each lesson's exercises: how an answer is judged, and the hint for a wrong one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from layout_explorer.analysis.access.patterns import pattern
from layout_explorer.analysis.banks.conflicts import BankConflicts, bank_conflicts
from layout_explorer.analysis.compare.sources import compare
from layout_explorer.analysis.gather import Gather, gather_blocks
from layout_explorer.analysis.loops.check import check_loop
from layout_explorer.analysis.meshes.resharding import Resharding, reshard
from layout_explorer.analysis.meshes.sharding import shard
from layout_explorer.analysis.warps.election import Election, shuffle_elect
from layout_explorer.analysis.warps.indices import warp_table
from layout_explorer.catalog.lookup import instruction
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.distribute import distribute
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.course.judges import (
    Judge,
    achieves,
    elements_of,
    equals,
    owner_of,
    same_layout,
)
from layout_explorer.notations.reading import parse

Lesson = list[tuple[Judge, str]]
_M16N8K16 = "m16n8k16.row.col.f32.f16"


def _owners() -> Lesson:
    tile = distribute((4, 4), 4, vector=2)
    block = distribute((8, 16), 64)
    return [
        (owner_of(tile, 2, 3), "Put i = 2 and j = 3 into both formulas."),
        (elements_of(tile, 3), "Find the i and j for which the thread formula gives 3."),
        (equals([1, 9], block, thread=41), "Divide 41 by 32: the quotient, then the remainder."),
        (
            same_layout(distribute((4, 8), 8, vector=4)),
            "Each row has two threads: j // 4 picks one, and j % 4 the slot.",
        ),
    ]


def _replicas() -> Lesson:
    vector = Fragment(8, "rep * 8 + i", replicate=16)
    ragged = distribute((5, 7), 8)
    triple = Fragment(4, "rep * 4 + i", replicate=3)
    return [
        (
            equals(
                [t for t, _ in triple.owners(2)],
                triple,
                False,
                highlight=[(2,)],
            ),
            "Try rep = 0, 1 and 2.",
        ),
        (equals(16 * 36, vector), "The true sum is 36. How many threads add each element?"),
        (
            equals(int((ragged.tv < 0).sum()), ragged),
            "Every thread reserves as many slots as the fullest one.",
        ),
        (
            same_layout(instruction(_M16N8K16).c, any_slots=True),
            "Rows i and i + 8 share a thread, so the slot needs i // 8.",
        ),
    ]


def _leaders() -> Lesson:
    def leaders(number: int) -> Callable[[Any], str]:
        def objection(election: Election) -> str:
            elected = len(election.elected)
            return "" if elected == number else f"That elects {elected}, not {number}."

        return objection

    def same_size(election: Election) -> str:
        threads = election.block.size
        return "" if threads == 128 else f"That block has {threads} threads, not 128."

    rounded = shuffle_elect(192, 48)
    return [
        (equals([5, 4, 1], warp_table(256)), "A warp has 32 lanes, and a warp group 4 warps."),
        (
            equals(rounded.elected, rounded, False),
            "The election counts in whole warps, rounding up.",
        ),
        (
            achieves(lambda extent: shuffle_elect(192, extent), 64, leaders(3), grid=1),
            "Divide 192 by three, and check for whole warps.",
        ),
        (
            achieves(lambda block: shuffle_elect(block, 0), 128, same_size, grid=1),
            "threadIdx.x must not restart.",
        ),
    ]


def _one_instruction() -> Lesson:
    small = instruction("m16n8k8.row.col.f32.f16")
    amd = instruction("v_mfma_f32_16x16x16_f16")
    big = instruction(_M16N8K16)
    assert small.a is not None and big.b is not None
    return [
        (
            elements_of(small.a, 11),
            "Four lanes share a row, two columns each, and hold row + 8 too.",
        ),
        (
            equals(small.simulate([1, 1, 3, 1], [1, 1])[0].astype(int).tolist(), small),
            "Slots 2 and 3 of A make rows 8 to 15, and four lanes share each row.",
        ),
        (owner_of(amd.c, 9, 5), "16 lanes run along a row, and each holds 4 rows."),
        (same_layout(big.b), "Four lanes share a column of B, with pairs running down it."),
    ]


def _tiles() -> Lesson:
    mma = instruction(_M16N8K16)
    block = mma.tiled((2, 2), (4, 8))
    assert block.a is not None
    blocked = (
        "#ttg.blocked<{sizePerThread=[4,4], threadsPerWarp=[2,16], warpsPerCTA=[8,1], order=[1,0]}>"
    )
    tile = parse(blocked, (64, 64))
    assert isinstance(tile, Fragment)
    return [
        (equals(block.c.num_values, block.c), "Share 128 x 128 elements among 128 threads."),
        (equals(block.a.replicate_size, mma.tiled((2, 2))), "Which warps need the same rows of A?"),
        (owner_of(tile, 9, 5), "A thread holds a 4x4 patch, and a warp 2 x 16 patches."),
        (
            same_layout(mma.c),
            "CuTe's index is column-major: one row down is 1, one column across is 16.",
        ),
    ]


def _fits(fragment: Fragment, size: int, op: str, model: str, spare: int = 0) -> Judge:
    """A one-to-one memory layout with no conflict, and at most `spare` unused elements."""

    def attempt(answer: Any) -> BankConflicts:
        return bank_conflicts(fragment, answer, size, op)

    def objection(result: BankConflicts) -> str:
        if not result.memory.ok:
            return result.memory.findings[0].message
        unused = result.memory.span - result.memory.size
        if unused > spare:
            return f"No conflict, but {unused} elements are unused; {spare} will do."
        return ""

    return achieves(attempt, MemoryLayout(fragment.shape, model), objection)


def _banks() -> Lesson:
    pairs = bank_conflicts(Fragment(32, "i"), "32:2", 4)
    vectors = bank_conflicts(distribute(128, 32, vector=4), "128:1", 4)
    operand, op = pattern("ldmatrix", (16, 64), 2, loads=True)
    return [
        (
            equals(pairs.wavefronts, pairs),
            "Lanes 0 and 16 want words 0 and 32. Which banks are those?",
        ),
        (
            _fits(Fragment((32, 32), "i, j"), 4, "ld.b32", "i * 33 + j", 32),
            "Make each row start one bank later.",
        ),
        (
            equals([vectors.wavefronts, vectors.ways], vectors),
            "One wavefront carries 128 bytes at most.",
        ),
        (
            _fits(operand, 2, op, "i * 72 + j", 128),
            "Rows must stay 16-byte aligned: that is 8 elements.",
        ),
    ]


def _swizzles() -> Lesson:
    small = parse("Sw<3,0,3> o (8,8):(8,1)")
    assert isinstance(small, MemoryLayout)
    operand, op = pattern("ldmatrix", (16, 128), 2, loads=True)
    hopper = parse("Sw<3,4,3> o (8,32):(32,1)", element_bytes=4, swizzle_unit="byte")
    return [
        (
            equals(int(small.offsets[5, 3]), small, highlight=[(5, 3)]),
            "The row starts at 40, and the column becomes 3 ^ 5.",
        ),
        (
            _fits(Fragment((32, 32), "i, j"), 4, "ld.b32", "i * 32 + (j ^ i)"),
            "XOR the column with the row.",
        ),
        (
            _fits(operand, 2, op, "i * 128 + (j ^ i % 8 * 8)"),
            "A row is 2**7 elements, so M + S must be 7.",
        ),
        (
            same_layout(hopper),
            "A 4-byte element takes two bits of the byte address, so M drops by 2.",
        ),
    ]


def _loops() -> Lesson:
    accumulator = instruction(_M16N8K16).c
    scale = "for i, j in T.Parallel(16, 8): A[i, j] *= v[i]"
    diagonal = "for i in T.Parallel(16): A[i, i] += 1"
    first = Fragment(
        (64, 128), "j // 16 * 32 + j % 8 * 4 + i % 8 // 2, i // 8 * 4 + j % 16 // 8 * 2 + i % 2"
    )
    second = Fragment(
        (64, 128),
        "j // 64 * 128 + i // 16 * 32 + i % 8 * 4 + j % 8 // 2, j % 64 // 8 * 4 + i % "
        "16 // 8 * 2 + j % 2",
    )
    conflict = compare(first, second)
    return [
        (
            achieves(
                lambda v: check_loop(scale, {"A": accumulator, "v": v}, 32),
                Fragment(16, "i % 8 * 4 + rep", replicate=4),
                grid=2,
            ),
            "Four threads share each row of A, and each needs a copy of v[i].",
        ),
        (
            achieves(
                lambda a: check_loop(diagonal, {"A": a}, 128), Fragment((16, 16), "i, j"), grid=1
            ),
            "Let the thread depend on only one of i and j.",
        ),
        (
            equals(first.size - conflict.counts["other_warp"], conflict),
            "Add up those that stay, change slot or change lane.",
        ),
        (same_layout(first, any_slots=True), "The loop takes its threads from the first layout."),
    ]


def _beyond() -> Lesson:
    source = np.arange(64, dtype=np.int32).reshape(1, 64)
    wanted = [*range(24, 32), *range(8, 16)]

    def fetches(gather: Gather) -> str:
        got = gather.values[0].tolist()
        return "" if got == wanted else f"That fetches from elements {got[0]} and {got[8]}."

    def to_columns(placement: Any) -> Resharding:
        if not isinstance(placement, str | list | tuple):
            raise LayoutError('The answer should be a placement, such as "R".')
        return reshard(shard((8, 8), range(4), "S(0)"), shard((8, 8), range(4), placement))

    def all_to_all(change: Resharding) -> str:
        kinds = [collective.kind for collective in change.collectives] or ["no collective"]
        return "" if kinds == ["AllToAll"] else f"That takes {kinds[0]}."

    reverse = gather_blocks(source, [[64, 0]], (1, 16))
    uneven = shard((9,), range(4), "S(0)")
    return [
        (
            equals(int(reverse.values[0, 3]), reverse),
            "Byte 64 is element 16. Column 3 is three further on.",
        ),
        (
            achieves(
                lambda offsets: gather_blocks(source, offsets, (1, 16)), [96, 32], fetches, grid=2
            ),
            "Offsets count bytes, and an int32 has 4.",
        ),
        (
            equals([len(region[0]) for region in uneven.regions.values()], uneven),
            "Each device takes ceil(9 / 4) while any are left.",
        ),
        (achieves(to_columns, "S(1)", all_to_all, grid=1), "Shard the other dimension."),
    ]


LESSONS = (
    _owners,
    _replicas,
    _leaders,
    _one_instruction,
    _tiles,
    _banks,
    _swizzles,
    _loops,
    _beyond,
)

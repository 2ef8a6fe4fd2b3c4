"""Lessons 1 to 5: who holds an element."""

from typing import Any

from layout_explorer.analysis.warps.election import Election, shuffle_elect
from layout_explorer.catalog.lookup import instruction
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.distribute import distribute
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.course import judges
from layout_explorer.course.answers import is_formula, numbers
from layout_explorer.course.judges import Exercise, Objection
from layout_explorer.course.pictures import first_threads, labelled, sketch, unlabelled
from layout_explorer.notations.reading import as_fragment, parse

M16N8K16 = "m16n8k16.row.col.f32.f16"


def owners() -> list[Exercise]:
    tile = distribute((4, 4), 4, vector=2)
    return [
        Exercise(judges.owner_of(tile, 2, 3), "Put i = 2 and j = 3 into both formulas."),
        Exercise(
            judges.elements_of(tile, 3), "Find the i and j for which the thread formula gives 3."
        ),
        Exercise(
            judges.named_numbers({"warp": 1, "lane": 9}, first_threads(64)),
            "Count the whole warps that come before thread 41, and then the threads left over.",
        ),
        Exercise(
            judges.same_layout(distribute((4, 8), 8, vector=4)),
            "Each row has two threads. Which of // and % stays the same for four neighbours?",
        ),
    ]


def replicas() -> list[Exercise]:
    double = Fragment(4, "rep * 4 + i", replicate=2)
    addends = sketch(
        "The value that each thread adds", (16, 8), ("rep", "i"), lambda n: n % 8 + 1, lambda n: n
    )
    ragged = sketch(
        "The thread of each element", (5, 7), "ij", lambda n: f"T{n % 8}", lambda n: n % 8
    )
    return [
        Exercise(
            judges.threads(
                [2, 6, 10],
                "hold element 2",
                labelled(double, "With only two replicas", highlight=[(2,)]),
            ),
            "Put each value of rep into the formula, starting from 0.",
        ),
        Exercise(
            judges.a_number(16 * 36, addends),
            "The true sum is 36. How many threads add each element?",
        ),
        Exercise(
            judges.a_number(5, ragged), "Every thread reserves as many slots as the fullest one."
        ),
        Exercise(
            _mended_slots, "Rows i and i + 8 share a thread, so the slot must tell them apart."
        ),
    ]


def _mended_slots(answer: Any) -> Objection | None:
    """The question gives the thread formula, so one formula alone is the slot's."""
    if is_formula(answer) and not _gives_both(answer):
        answer = Fragment((16, 8), None, "i % 8 * 4 + j // 2", forward_index_fn=answer)
    return judges.same_layout(instruction(M16N8K16).c, any_slots=True)(answer)


def _gives_both(formula: Any) -> bool:
    try:
        return not Fragment((16, 8), formula).table.slots_are_inferred
    except LayoutError:  # a function that returns one number; any other fault recurs
        return False


def leaders() -> list[Exercise]:
    groups = sketch(
        "The groups of 48 that were meant",
        (6, 32),
        ("warp", "lane"),
        lambda thread: None if thread % 48 else thread,
        lambda thread: thread // 48,
    )
    return [
        Exercise(
            judges.named_numbers({"lane": 5, "warp": 4, "warp group": 1}, first_threads(256)),
            "A warp has 32 lanes, and a warp group 4 warps. All three count from 0.",
        ),
        Exercise(
            judges.threads(shuffle_elect(192, 48).elected, "lead", groups),
            "The election counts in whole warps, rounding up, and picks a warp's first lane.",
        ),
        Exercise(
            judges.achieves(_with_extent, _not_three_leaders, grid=1),
            "The extent is the size of one group, and it must be whole warps.",
        ),
        Exercise(
            judges.achieves(_with_block, _not_128_threads, grid=1),
            "Every row of the block starts threadIdx.x again.",
        ),
    ]


def _with_extent(answer: Any) -> Election:
    return shuffle_elect(192, numbers(answer, 0, "a whole number of threads"))


def _not_three_leaders(election: Election) -> str:
    elected = len(election.elected)
    return "" if elected == 3 else f"That elects {elected}, not 3."


def _with_block(answer: Any) -> Election:
    if not isinstance(answer, str):
        answer = numbers(answer, None, "a block's sizes, such as (32, 4)")
    return shuffle_elect(answer, 0)


def _not_128_threads(election: Election) -> str:
    threads = election.block.size
    return "" if threads == 128 else f"That block has {threads} threads, not 128."


def one_instruction() -> list[Exercise]:
    small = instruction("m16n8k8.row.col.f32.f16")
    a, b = small.a, instruction(M16N8K16).b
    assert a is not None and b is not None
    passed = [1, 1, 3, 1]

    def slot_of(element: int) -> int:
        return a.owners(*divmod(element, 8))[0][1]

    operand = sketch(
        "A, with a colour for each slot", (16, 8), "ij", lambda n: passed[slot_of(n)], slot_of
    )
    results = small.simulate(passed, [1, 1])[0].astype(int).tolist()
    return [
        Exercise(
            judges.elements_of(a, 11),
            "Four lanes share a row, two columns each, and they hold the row 8 lower too.",
        ),
        Exercise(
            judges.in_order("slot", results, operand),
            "B is all ones, so each result is the sum of a row of A. Slots 2 and 3 are lower rows.",
        ),
        Exercise(
            judges.owner_of(instruction("v_mfma_f32_16x16x16_f16").c, 9, 5),
            "16 lanes run along a row, and each holds 4 rows.",
        ),
        Exercise(
            judges.same_layout(b), "Four lanes share a column of B, with pairs running down it."
        ),
    ]


def tiles() -> list[Exercise]:
    mma = instruction(M16N8K16)
    block = mma.tiled((2, 2), (4, 8))
    assert block.a is not None
    blocked = (
        "#ttg.blocked<{sizePerThread=[4,4], threadsPerWarp=[2,16], warpsPerCTA=[8,1], order=[1,0]}>"
    )
    tile = as_fragment(parse(blocked, (64, 64)), "tile")
    one_each = unlabelled(mma.tiled((2, 2)).c, "C, with a colour for each warp", colour_by="warp")
    return [
        Exercise(
            judges.a_number(
                block.c.num_values, unlabelled(block.c, "C, 128x128", colour_by="warp")
            ),
            "How many elements are there, and how many threads share them?",
        ),
        Exercise(
            judges.a_number(block.a.replicate_size, one_each),
            "Warps that work on the same rows of C need the same rows of A.",
        ),
        Exercise(
            judges.owner_of(tile, 9, 5), "A thread holds a 4x4 patch, and a warp 2 x 16 patches."
        ),
        Exercise(
            _in_cute, "CuTe's index is column-major: one row down is 1, one column across is 16."
        ),
    ]


def _in_cute(answer: Any) -> Objection | None:
    """The four strides alone will do."""
    if isinstance(answer, tuple | list):
        answer = str(answer)
    if isinstance(answer, str) and not answer.strip(" ()[],0123456789"):
        strides = answer.translate(str.maketrans("()[],", "     ")).split()
        if len(strides) != 4:
            raise LayoutError(f"There should be four strides, but there are {len(strides)}.")
        answer = "((4,8),(2,2)):(({},{}),({},{}))".format(*strides)
    return judges.same_layout(instruction(M16N8K16).c)(answer)

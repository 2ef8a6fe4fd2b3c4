"""Lessons 8 and 9: loops, gathers and meshes."""

from typing import Any

import numpy as np

from layout_explorer.analysis.compare.sources import compare
from layout_explorer.analysis.gather import Gather, gather_blocks
from layout_explorer.analysis.loops.check import check_loop
from layout_explorer.analysis.loops.rule import LoopCheck
from layout_explorer.analysis.meshes.resharding import Resharding, reshard
from layout_explorer.analysis.meshes.sharding import shard
from layout_explorer.catalog.lookup import instruction
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.course import judges
from layout_explorer.course.answers import numbers
from layout_explorer.course.judges import Exercise
from layout_explorer.course.lessons.registers import M16N8K16
from layout_explorer.course.pictures import side_by_side, sketch, unlabelled
from layout_explorer.course.texts import example
from layout_explorer.notations.reading import parse_all

_SOURCE = np.arange(64, dtype=np.int32).reshape(1, 64)


def loops() -> list[Exercise]:
    first, second = parse_all(example("attention error")).values()
    both = side_by_side(
        unlabelled(first, "The loop's warps", colour_by="warp"),
        unlabelled(second, "The fragment's warps", colour_by="warp"),
    )
    within_warps = first.size - compare(first, second).counts["other_warp"]
    return [
        Exercise(
            judges.achieves(_scaled_by, grid=2),
            "Four threads share each row of A, and each needs a copy of v[i].",
        ),
        Exercise(
            judges.achieves(_diagonal_of, grid=1), "Let the thread depend on only one of i and j."
        ),
        Exercise(
            judges.a_number(within_warps, both),
            "Only an element that must change warp is out of a shuffle's reach.",
        ),
        Exercise(
            judges.same_layout(first, any_slots=True),
            "Each iteration must find both buffers on its own thread.",
        ),
    ]


def _scaled_by(answer: Any) -> LoopCheck:
    vector = judges.comparable(Fragment(16, "i * 4 + rep", replicate=4), answer)
    fragments = {"A": instruction(M16N8K16).c, "v": vector}
    return check_loop("for i, j in T.Parallel(16, 8): A[i, j] *= v[i]", fragments, 32)


def _diagonal_of(answer: Any) -> LoopCheck:
    tile = judges.comparable(Fragment((16, 16), "i, j"), answer)
    return check_loop("for i in T.Parallel(16): A[i, i] += 1", {"A": tile}, 128)


def beyond() -> list[Exercise]:
    source = sketch(
        "The source's values", (8, 8), ("32-byte block", "int32"), lambda n: n, lambda n: n // 8
    )
    rows = sketch("The nine rows", (1, 9), ("", "row"), lambda n: n, lambda _: 0)
    fetched = gather_blocks(_SOURCE, [[64, 0]], (1, 16)).values
    shares = [len(region[0]) for region in shard((9,), range(4), "S(0)").regions.values()]
    return [
        Exercise(
            judges.a_number(int(fetched[0, 3]), source),
            "The first offset fills columns 0 to 7. Which block starts at that byte?",
        ),
        Exercise(
            judges.achieves(_gathered, _fetches_others, grid=2),
            "Offsets count bytes, and an int32 has 4.",
        ),
        Exercise(
            judges.in_order("device", shares, rows),
            "Round the share up, and serve the devices in order.",
        ),
        Exercise(
            judges.achieves(_resharded, _not_all_to_all, grid=1),
            "Each device has whole rows, and must come to need a part of every row.",
        ),
    ]


def _gathered(answer: Any) -> Gather:
    offsets = answer if isinstance(answer, str) else numbers(answer, None, "a row of two offsets")
    return gather_blocks(_SOURCE, offsets, (1, 16))


def _fetches_others(gather: Gather) -> str:
    got = gather.values[0].tolist()
    is_right = got == [*range(24, 32), *range(8, 16)]
    return "" if is_right else f"That fetches from elements {got[0]} and {got[8]}."


def _resharded(placement: Any) -> Resharding:
    if not isinstance(placement, str | list | tuple):
        raise LayoutError('The answer should be a placement, such as "R".')
    return reshard(shard((8, 8), range(4), "S(0)"), shard((8, 8), range(4), placement))


def _not_all_to_all(change: Resharding) -> str:
    kinds = [collective.kind for collective in change.collectives] or ["no collective"]
    return "" if kinds == ["AllToAll"] else f"That takes {kinds[0]}."

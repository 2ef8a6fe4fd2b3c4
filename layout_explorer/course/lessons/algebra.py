"""Lessons 10 and 11: CuTe's algebra."""

import re
from typing import Any

import numpy as np

from layout_explorer.analysis.algebra import Algebra, algebra
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.distribute import distribute
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import times
from layout_explorer.course import judges
from layout_explorer.course.answers import described
from layout_explorer.course.judges import Exercise, Objection
from layout_explorer.course.pictures import PLAIN, labelled, sketch
from layout_explorer.notations.reading import parse
from layout_explorer.notations.writing import write

_MATRIX = "(4,8):(8,1)"


def _written_out(answer: Any) -> str:
    """A `shape:stride`, with no call that would do the exercise's work."""
    if isinstance(answer, Algebra) and not answer.steps:
        answer = answer.text
    elif isinstance(answer, MemoryLayout):
        answer = write(answer, "cute")
    if not isinstance(answer, str) or ":" not in answer or re.search(r"[^\d\s(),:_-]", answer):
        raise LayoutError(
            f'The answer should be a shape and a stride in quotes, such as "(2,3):(3,1)", but it '
            f"is {described(answer)}."
        )
    return " ".join(answer.split())


def _in_index_order(text: str) -> list[int]:
    layout = parse(text)
    assert isinstance(layout, MemoryLayout)
    offsets: list[int] = layout.offsets.ravel(order="F").tolist()
    return offsets


def composition() -> list[Exercise]:
    nested = sketch(
        "Each column's digits, the fastest first",
        (4, 6),
        "ij",
        lambda n: "?" if n == 3 * 6 + 4 else f"{n % 2},{n // 2}" if n < 3 else None,
        lambda n: n % 6 // 2,
    )
    indices = sketch(
        "The 1-D indices of A", (4, 8), "ij", lambda n: n % 8 * 4 + n // 8, lambda n: n % 8
    )
    return [
        Exercise(
            judges.a_number(_in_index_order("(4,(2,3)):(2,(1,8))")[4 * 4 + 3], nested),
            "Split j into two digits, j % 2 and j // 2. Multiply all three by their strides.",
        ),
        Exercise(
            _coalesced,
            "Two neighbours merge if the first's size times its stride is the second's stride.",
        ),
        Exercise(
            judges.in_order("index", _in_index_order(f"composition({_MATRIX}, 4:8)"), indices),
            "B gives 1-D indices of A. Find each one's row and column, and then A's offset there.",
        ),
        Exercise(
            _transposing, "One step down the result must be one step across A. What is that in 1-D?"
        ),
    ]


def _coalesced(answer: Any) -> Objection | None:
    text = _written_out(answer)
    yours, right = _in_index_order(text), _in_index_order("(2,(3,4)):(4,(8,1))")
    picture = labelled(parse(text), "Your layout")
    if len(yours) != len(right):
        return Objection(f"Your layout has {len(yours)} elements, not {len(right)}.", picture)
    if yours != right:
        index = int(np.argmax(np.not_equal(yours, right)))
        words = f"At index {index}, yours gives {yours[index]}, and the original {right[index]}."
        return Objection(words, picture)
    if len(re.findall(r"\d+", text.partition(":")[0])) > 2:
        return Objection("The offsets are right, but fewer sizes will do.", picture)
    return None


def _transposing(answer: Any) -> Objection | None:
    result = algebra(f"composition({_MATRIX}, {_written_out(answer)})").layout
    objection = judges.same_layout(parse("(8,4):(1,8)"))(result)
    return objection and Objection(
        f"In the composition: {objection.words}", labelled(result, "A composed with your B")
    )


def tiling() -> list[Exercise]:
    first_tile = sketch(
        "The matrix's first offsets, and tile (0, 0)",
        (8, 12),
        "ij",
        lambda n: n if n < 13 else None,
        lambda n: 0 if n // 12 < 4 and n % 12 < 3 else PLAIN,
    )
    share = Fragment((4, 8), "i % 2 * 4 + j % 4")
    return [
        Exercise(
            judges.named_numbers({"mode 0": 12, "mode 1": 8}, first_tile),
            "Mode 0 runs within one tile, and mode 1 over the tiles.",
        ),
        Exercise(
            judges.a_number(
                int(algebra("local_tile((8,12):(12,1), (4,3), (1,2))").offset), first_tile
            ),
            "The coordinate counts tiles. At which row and column does that tile begin?",
        ),
        Exercise(
            judges.elements_of(share, 5),
            "Find thread 5 in the 2x4 thread layout. It takes that place in every 2x4 tile.",
        ),
        Exercise(
            _copying_in_order,
            "The thread layout gives each place its thread's number. Count along a row first.",
        ),
    ]


def _copying_in_order(answer: Any) -> Objection | None:
    text = _written_out(answer)
    if (shape := parse(text).shape) != (8, 4):
        raise LayoutError(f"The tile has 8x4 patches, but your thread layout is {times(shape)}.")
    if sorted(_in_index_order(text)) != list(range(32)):
        raise LayoutError("A thread layout must give each of the numbers 0 to 31 to one place.")
    copy = algebra(f"make_layout_tv({text}, (1,4):(4,1))").layout
    return judges.same_layout(distribute((8, 16), 32, vector=4))(copy)

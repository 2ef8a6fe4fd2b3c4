"""The solutions are read out of the notebooks, so what a learner unfolds is what is tested."""

import re
from pathlib import Path

import nbformat
import pytest

import layout_explorer as lx
from layout_explorer.course.exercises import LESSONS
from tests import texts
from tests.helpers import broken, mma

TYPICAL_MISTAKES = {
    "1.1": (3, 1), "1.2": [(3, 0), (3, 1), (3, 2), (3, 3)], "1.3": (9, 1),
    "1.4": lx.Fragment((4, 8), "i * 2 + j % 2, j // 2"),
    "2.1": [2], "2.2": 36, "2.3": 3, "2.4": broken(),
    "3.1": (5, 4, 0), "3.2": [0, 48, 96, 144], "3.3": 96, "3.4": (64, 2),
    "4.1": [(2, 6), (2, 7)], "4.2": [2, 2, 4, 4], "4.3": (6, 3), "4.4": mma(),
    "5.1": 32, "5.2": 1, "5.3": (17, 5), "5.4": "((4,8),(2,2)):((2,8),(1,64))",
    "6.1": 1, "6.2": "(32,32):(34,1)", "6.3": (4, 4), "6.4": "(16,64):(80,1)",
    "7.1": 43, "7.2": "(32,32):(33,1)", "7.3": "Sw<3,3,3> o (16,128):(128,1)",
    "7.4": "Sw<3,4,3> o (8,32):(32,1)",
    "8.1": lx.Fragment(16, "i"), "8.2": lx.Fragment((16, 16), "i * 8 + j // 2"), "8.3": 1792,
    "8.4": lx.parse_all(texts.ATTENTION_CONFLICT)["fragment"],
    "9.1": 67, "9.2": [[24, 8]], "9.3": [3, 2, 2, 2], "9.4": "R",
}  # fmt: skip


def solutions():
    for path in sorted((Path(__file__).parents[1] / "notebooks").glob("0[1-9]*.ipynb")):
        text = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
        yield from re.findall(
            r'check_answer\("(.*?)".*?<details>.*?answer = (.*?)\n', text, re.DOTALL
        )


SOLUTIONS = dict(solutions())


def test_every_exercise_is_in_a_lesson_with_a_solution():
    numbers = [f"{n}.{k + 1}" for n, lesson in enumerate(LESSONS, 1) for k in range(len(lesson()))]
    assert numbers == list(SOLUTIONS) == list(TYPICAL_MISTAKES)


@pytest.mark.parametrize("exercise", SOLUTIONS)
def test_the_solution_passes_and_a_typical_mistake_is_drawn(exercise):
    names = {"lx": lx, "layouts": lx.parse_all(texts.ATTENTION_CONFLICT)}
    assert lx.check_answer(exercise, eval(SOLUTIONS[exercise], names))  # noqa: S307 - our own
    wrong = lx.check_answer(exercise, TYPICAL_MISTAKES[exercise])
    assert (wrong.passed, "Hint: " in wrong.message) == (False, True)
    assert "image/png" in wrong._repr_mimebundle_()[0]


@pytest.mark.parametrize("exercise", SOLUTIONS)
def test_no_answer_and_nonsense_fail_without_raising(exercise):
    for answer in (..., "what?", [], [[1], [2, 3]], 0.5, len, lx.Fragment(3, "i")):
        assert not lx.check_answer(exercise, answer)


@pytest.mark.parametrize(
    ("exercise", "answer"),
    [
        pytest.param("2.1", {10, 2, 6}, id="a set"),
        pytest.param(
            "2.4", lx.Fragment((16, 8), "i % 8 * 4 + j // 2, j % 2 * 2 + i // 8"), id="other slots"
        ),
        pytest.param("6.2", "i * 33 + j", id="a formula"),
        pytest.param("1.4", lambda i, j: (i * 2 + j // 4, j % 4), id="a function"),
        pytest.param("5.4", texts.MMA_TRITON, id="Triton text"),
        pytest.param("7.2", lx.MemoryLayout((32, 32), "i * 32 + (i + j) % 32"), id="a skew"),
        pytest.param("8.1", lx.Fragment(16, "rep, i", replicate=32), id="full replication"),
    ],
)
def test_answers_are_judged_by_meaning(exercise, answer):
    assert lx.check_answer(exercise, answer)


def test_a_wrong_layout_names_its_first_wrong_cell():
    message = lx.check_answer("1.4", TYPICAL_MISTAKES["1.4"]).message
    assert "[0, 1] has (thread, slot) (1, 0), not (0, 1)" in message


def test_a_layout_cannot_dodge_conflicts_by_overlapping():
    assert not lx.check_answer("7.2", "(32,32):(1,0)")

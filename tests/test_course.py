"""The solutions are read out of the notebooks, so what a learner unfolds is what is tested."""

import json
import lzma
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import layout_explorer as lx
from layout_explorer.course import progress
from layout_explorer.course.contents import LAYOUT_LESSONS
from layout_explorer.course.lessons.finale import edited_dump, layouts_in
from layout_explorer.render.text import as_text
from tests import texts
from tests.helpers import broken, mma
from tests.kernels import agreement
from tests.lessons import EXERCISES, NOTEBOOKS, cells_of, run_alone
from tests.page import controls_of


def blocked(size, lanes, warps, order):
    fields = f"sizePerThread = {size}, threadsPerWarp = {lanes}, warpsPerCTA = {warps}"
    return f"#ttg.blocked<{{{fields}, order = {order}}}>"


def dump_with(answer):
    return edited_dump(layouts_in(answer, ""))


def as_given(exercise):
    return run_alone(EXERCISES[exercise].as_given)["answer"]


def solution(exercise):
    return run_alone(EXERCISES[exercise].solved)["answer"]


ALL_THREE = "".join(map(solution, ("14.2", "14.3", "14.4")))
VECTORS = blocked([1, 4], [2, 16], [4, 1], [1, 0])
TYPICAL_MISTAKES = {
    "1.1": (3, 1), "1.2": [(3, 0), (3, 1), (3, 2), (3, 3)], "1.3": (9, 1),
    "1.4": lx.Fragment((4, 8), "i * 2 + j % 2, j // 2"),
    "2.1": [2], "2.2": 36, "2.3": 3, "2.4": broken(),
    "3.1": (5, 4, 0), "3.2": [0, 48, 96, 144], "3.3": 96, "3.4": (64, 2),
    "4.1": [(2, 6), (2, 7)], "4.2": [2, 2, 4, 4], "4.3": (6, 3), "4.4": mma(),
    "5.1": 32, "5.2": 1, "5.3": (17, 5), "5.4": "((4,8),(2,2)):((2,8),(1,64))",
    "5b.1": 4, "5b.2": (4, 0), "5b.3": "i, j", "5b.4": 1024,
    "6.1": 1, "6.2": "(32,32):(34,1)", "6.3": (4, 4), "6.4": "(16,64):(80,1)",
    "7.1": 43, "7.2": "(32,32):(33,1)", "7.3": "Sw<3,3,3> o (16,128):(128,1)",
    "7.4": "Sw<3,4,3> o (8,32):(32,1)",
    "8.1": lx.Fragment(16, "i"), "8.2": lx.Fragment((16, 16), "i * 8 + j // 2"), "8.3": 1792,
    "8.4": lx.parse_all(texts.ATTENTION_CONFLICT)["fragment"],
    "9.1": 67, "9.2": [[24, 8]], "9.3": [3, 2, 2, 2], "9.4": "R",
    "10.1": 15, "10.2": "(2,3,4):(4,8,1)", "10.3": [0, 8, 16, 24], "10.4": "(8,4):(1,8)",
    "11.1": (8, 12), "11.2": 14, "11.3": [(2, 2), (2, 3), (3, 2), (3, 3)], "11.4": "(8,4):(1,8)",
    "12.1": 672, "12.2": (32, 64), "12.3": (37, 1), "12.4": 176,
    "13.1": (6, 8), "13.2": (7, 13), "13.3": (2, 2), "13.4": "i * 72 + j",
    "14.1": 4096, "14.2": as_given("14.2"), "14.3": as_given("14.3"),
    "14.4": solution("14.4").replace("maxPhase = 32", "maxPhase = 8"),
}  # fmt: skip


def test_every_exercise_is_in_a_lesson_with_a_solution():
    numbers = [number for lesson in LAYOUT_LESSONS for number in lesson.exercises]
    assert numbers == list(EXERCISES) == list(TYPICAL_MISTAKES)
    assert [len(lesson.build()) for lesson in LAYOUT_LESSONS] == [4] * 15


@pytest.mark.parametrize("exercise", EXERCISES)
def test_the_solution_passes_and_the_cell_as_given_does_not(exercise):
    assert lx.check_answer(exercise, solution(exercise)).message == f"{exercise}: Correct."
    assert not lx.check_answer(exercise, as_given(exercise))


@pytest.mark.parametrize("exercise", EXERCISES)
def test_a_typical_mistake_gets_a_hint_and_a_picture_but_not_the_answer(exercise):
    wrong = lx.check_answer(exercise, TYPICAL_MISTAKES[exercise])
    assert (wrong.passed, "\nHint: " in wrong.message) == (False, True)
    picture = wrong._picture
    assert picture.grids
    assert (picture.summary, picture.caption, picture.notes, picture.tables) == ("", "", (), ())
    words = " ".join([wrong.message.partition(":")[2], *(grid.title for grid in picture.grids)])
    if isinstance(right := solution(exercise), int | str | tuple | list):
        assert not re.search(rf"(?<!\w){re.escape(str(right))}(?!\w)", words)


@pytest.mark.parametrize("exercise", EXERCISES)
def test_no_answer_and_nonsense_fail_without_raising(exercise):
    nonsense = (..., "what?", "", [], [[1], [2, 3]], 0.5, -1, 10**30, float("nan"), {}, len)
    for answer in (*nonsense, lx.Fragment(3, "i"), "2:1", "(2,2,2):(1,2,4)", (1, 2, 3, 4, 5)):
        assert not lx.check_answer(exercise, answer)


@pytest.mark.parametrize(
    ("exercise", "answer"),
    [
        pytest.param("2.1", {10, 2, 6}, id="a set"),
        pytest.param("1.3", "1, 9", id="numbers in quotes"),
        pytest.param(
            "2.4", lx.Fragment((16, 8), "i % 8 * 4 + j // 2, j % 2 * 2 + i // 8"), id="other slots"
        ),
        pytest.param("2.4", "i // 8 * 2 + j % 2", id="a slot formula alone"),
        pytest.param("2.4", lambda i, j: i // 8 * 2 + j % 2, id="a slot function alone"),
        pytest.param("3.3", 192 / 3, id="a float"),
        pytest.param("3.4", (256 / 2, 1), id="a float in a block"),
        pytest.param("9.2", [96.0, 32.0], id="floats in a flat row"),
        pytest.param("6.2", "i * 33 + j", id="a formula"),
        pytest.param("6.2", 33, id="a pitch"),
        pytest.param("6.4", 8, id="a padding"),
        pytest.param("1.4", lambda i, j: (i * 2 + j // 4, j % 4), id="a function"),
        pytest.param("5.4", texts.MMA_TRITON, id="Triton text"),
        pytest.param("5.4", ((32, 1), (16, 8)), id="strides alone"),
        pytest.param("7.2", lx.MemoryLayout((32, 32), "i * 32 + (i + j) % 32"), id="a skew"),
        pytest.param("7.2", "Sw<5,0,5>", id="a swizzle alone"),
        pytest.param("7.3", "Swizzle<3, 3, 4>{}", id="a swizzle in C++"),
        pytest.param("7.4", (3, 2, 3), id="a swizzle's numbers"),
        pytest.param("8.1", lx.Fragment(16, "rep, i", replicate=32), id="full replication"),
        pytest.param("12.2", 32, id="a width alone"),
        pytest.param("14.2", VECTORS, id="vectors, and no name"),
        pytest.param("14.2", f"tensor<64x64xf32, {VECTORS}>", id="a whole type"),
        pytest.param("14.3", "gl.BlockedLayout([4, 1], [16, 2], [1, 4], [0, 1])", id="Gluon"),
        pytest.param("14.4", "gl.SwizzledSharedLayout(1, 1, 32, [1, 0])", id="Gluon's swizzle"),
        pytest.param("14.4", f"# mine\n{solution('14.4')}", id="a comment"),
        pytest.param("13.4", "Sw<2,4,3>", id="a swizzle with the numbers of one on bytes"),
        pytest.param("10.4", lx.parse("(8,4):(4,1)"), id="a parsed layout"),
        pytest.param("12.2", "32x32", id="a box as text"),
        pytest.param("1.1", "T1 V3", id="a cell's label"),
        pytest.param("5b.4", "1,008", id="thousands"),
        pytest.param("14.4", dump_with(ALL_THREE), id="the whole dump"),
    ],
)
def test_answers_are_judged_by_meaning(exercise, answer):
    assert lx.check_answer(exercise, answer)


@pytest.mark.parametrize(
    ("exercise", "answer", "words"),
    [
        ("1.4", TYPICAL_MISTAKES["1.4"], "[0, 1] has (thread, slot) (1, 0), not (0, 1)"),
        ("1.3", (9, 1), "their order is (warp, lane)"),
        ("6.3", (4, 4), "For wavefronts, 4 is right. For ways, 4 is too large."),
        ("2.4", "j % 2", "thread 0, slot 0 holds both A[0, 0] and A[8, 0]"),
        ("3.3", 192 / 5, "should be a whole number"),
        ("7.2", "(32,32):(1,0)", "Not yet"),
        ("7.3", "Sw<3,3,3>", "2-way"),
        ("8.2", "i * 8 + j // 2", "'Cannot prove divisible' means.\nHint"),
        ("5b.3", "i * 8 + j, 0", "takes 256 threads"),
        ("10.2", "coalesce((2,(3,4)):(4,(8,1)))", "a shape and a stride"),
        ("14.2", blocked([1, 1], [1, 16], [4, 1], [1, 0]), "must multiply to 32"),
        ("14.2", blocked([1, 1], [1, 32], [1, 4], [1, 0]), "1,024 sectors, where 512 would do"),
        ("14.2", blocked([1, 1], [1, 32], [1, 4], [1, 0]), "lanes are right, but several warps"),
        ("1.4", [(0, 0), (0, 1)], "should be a thread formula and a slot formula"),
        ("1.4", 4, "should be a thread formula and a slot formula"),
        ("6.2", [1, 2], "should be a formula for the offset"),
        ("14.4", f"#blocked = {VECTORS}{solution('14.4')}", "try leaving yours out"),
        ("11.4", "(4,8):(8,1)", "your thread layout is 4x8"),
        ("14.4", solution("14.4") + "tt.return", "Only the lines that define"),
        ("14.4", dump_with(ALL_THREE).replace("tt.store", "// "), "Only the lines"),
    ],
)
def test_feedback_names_what_is_wrong(exercise, answer, words):
    feedback = lx.check_answer(exercise, answer)
    assert (feedback.passed, words in feedback.message) == (False, True)


def test_the_picture_of_1_3_is_of_warps_and_does_not_place_the_thread():
    (grid,) = lx.check_answer("1.3", (0, 41))._picture.grids
    assert (grid.rows.title, grid.columns.title, grid.shape) == ("warp", "lane", (2, 32))
    assert set(grid.table.texts("text")) == {"", "0", "1", "2", "31", "32", "33"}


@pytest.mark.native
def test_feedback_is_text_with_the_picture_beside_it():
    data, _ = replace(lx.check_answer("6.1", 1), message="1 < 2")._repr_mimebundle_()
    assert data["text/plain"] == "1 < 2"
    assert re.search(r'>1 &lt; 2</div><img src="data:image/png[^>]* alt="Where', data["text/html"])


@pytest.mark.parametrize("notebook", sorted(path.name for path in NOTEBOOKS.glob("*.ipynb")))
def test_each_cell_runs_alone_and_each_link_leads_somewhere(notebook):
    for kind, source in cells_of(notebook):
        if kind == "code" and "@triton" not in source:  # tests/live has those
            assert run_alone(source)["lx"] is lx
        for target in re.findall(r"\]\((\S+\.ipynb)\)", source):
            assert (NOTEBOOKS / target).exists()


def test_progress_is_what_was_saved_and_what_this_kernel_judged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    progress.solved_in_this_kernel.clear()
    shutil.copytree(NOTEBOOKS, tmp_path, dirs_exist_ok=True)
    assert (lx.progress().solved, len(lx.progress().unsolved)) == ((), 79)

    outputs = [
        {"data": {"text/plain": ["3.2: Correct."]}},
        {"text": "3.4: Correct.\n"},
        {"data": {"text/plain": ["3.1: Not yet."]}},
    ]
    (tmp_path / "03_warps_and_leaders.ipynb").write_text(
        json.dumps({"cells": [{"outputs": outputs}]})
    )
    (tmp_path / "06_banks.ipynb").write_text("{")
    lx.check_answer("3.3", 64)
    assert lx.progress().solved == ("3.2", "3.3", "3.4")
    assert "3. Warps and leaders: still to do: 3.1" in repr(lx.progress(3))
    assert "6. Banks: unknown: its notebook cannot be read" in repr(lx.progress())


def test_the_finale_counts_what_an_h100_counted_after_each_repair():
    with lzma.open(Path(__file__).parent / "recordings" / "finale.jsonl.xz", "rt") as file:
        records = list(map(json.loads, file))
    answers = [as_given("14.2"), solution("14.2"), solution("14.2") + solution("14.3"), ALL_THREE]
    measured = []
    for record, answer in zip(records, answers, strict=True):
        report = lx.inspect_kernel(dump_with(answer), {"n": 8192})
        pairs = agreement.compared(report, record).values()
        assert [pair.ours for pair in pairs] == [pair.measured for pair in pairs]
        measured.append(sum(pair.measured for pair in pairs))
    assert measured == [12416, 4864, 5248, 1280]


@pytest.mark.parametrize("lesson", LAYOUT_LESSONS, ids=lambda lesson: lesson.number)
def test_no_panel_of_a_lesson_gives_a_cure_away(lesson):
    cells = [source for kind, source in cells_of(lesson.notebook) if "lx.explore(" in source]
    for source in (cell for cell in cells if cell.startswith("import")):
        *set_up, shown = source.splitlines()
        explorer = run_alone("\n".join([*set_up, f"explorer = {shown}"]))["explorer"]
        assert [x for x in controls_of(explorer).values() if "Apply" in x["label"]] == []
        cures = "Sw<3,3,3>|pad rows|suggested|With the fix|should accept|T.Fragment.*forward_fn"
        assert not re.search(cures, as_text(explorer.scene_as_seen()))


def test_a_panel_without_fixes_still_names_the_fault():
    plain, withheld = (lx.explore(panel="banks", fixes=x).scene_as_seen() for x in (True, False))
    assert [len(scene.tables) for scene in (plain, withheld)] == [1, 0]
    assert "ldmatrix.x4 has 8-way conflicts" in withheld.notes[0].message


def test_a_lecturers_own_exercise_is_judged_in_its_own_words():
    lx.add_exercise("lab.2", lambda n: n % 32 == 0 or "That is not whole warps.", lambda n: n < 99)
    verdicts = [lx.check_answer("lab.2", answer).message for answer in (64, 48, 128, None, [])]
    assert verdicts[:3] == [
        "lab.2: Correct.",
        "lab.2: Not yet. That is not whole warps.",
        "lab.2: Not yet. That is not it.",
    ]
    assert ("Not answered" in verdicts[3], "answer of that form" in verdicts[4]) == (True, True)
    with pytest.raises(lx.LayoutError, match="The course has an exercise"):
        lx.add_exercise("1.1", bool)

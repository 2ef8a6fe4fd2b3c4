"""The kernel puzzles as the site has them, with no compiler. tests/live compiles them."""

import json
import re
from pathlib import Path

import pytest

import layout_explorer as lx
from layout_explorer.course.contents import PUZZLE_LESSONS
from layout_explorer.course.puzzles import versions
from layout_explorer.kernels.front_ends.cuda import compilers
from tests.lessons import exercises_of, run_alone
from tests.page import change, control, controls_of, edit, messages

ASKED = {x: y for lesson in PUZZLE_LESSONS for x, y in exercises_of(lesson.notebook).items()}
IN_CUDA = [number for number in ASKED if not number.startswith("19")]
RECORDING = Path(__file__).parent / "recordings" / "h100_puzzles.json"
# What the judge says of the start, and of each mistake in turn.
OBJECTIONS = {
    "15.1": ["127 of the 128", "out[32] was never", "out[35] was never", "64 of the 192"],
    "15.2": ["has only 100", "has only 100", "out[99] was never written", "has only 100"],
    "15.3": ["warps[2, 8] is 0, and should be 1", "warps[1, 0] is 1", "warps[0, 4] is 1"],
    "15.4": ["2,048 sectors, and the budget is 256", "out[184] was never", "512 sectors"],
    "16.1": ["race on copy[63]", "race on copy[63]", "race on copy[63]", "not every thread"],
    "16.2": ["(that is x[0, 1]), and", "out has only 96x64", "(that is x[1, 0])."],
    "16.3": ["6,912 sectors", "6,912 sectors", "5,952 of the 6,144", "race on tile"],
    "16.4": ["6,336 wavefronts", "6,336 wavefronts", "576 wavefronts"],
    "17.1": ["(that is x[0, 0])", "race on part", "race on part", "not every thread"],
    "17.2": ["600 wavefronts", "568 wavefronts", "4 of the 4"],
    "17.3": ["(that is x[0, 0])", "4 of the 4", "does not take part", "132 sectors"],
    "17.4": ["is 12088.", "is 755.5", "is 96.27", "race on out[0]"],
    "18.1": ["33,280 sectors", "race on as", "out[0, 0] is", "18,944 sectors"],
    "18.2": ["(that is tile[0, 0])", "(that is tile[8, 0]).", "(that is tile[8, 0]), and"],
    "18.3": ["128 of the 128", "128 of the 128", "2 bytes past a multiple of 16"],
    "18.4": ["144 wavefronts", "48 wavefronts", "tile has only 128"],
}


@pytest.fixture(autouse=True)
def _no_compiler(monkeypatch):
    monkeypatch.setattr(compilers, "_toolkit", lambda: None)


@pytest.mark.parametrize("number", IN_CUDA)
def test_both_solutions_pass_and_each_mistake_is_named(number):
    verdicts = {x: lx.check_answer(number, text) for x, text in versions.texts_of(number).items()}
    assert [name for name, each in verdicts.items() if each] == ["solution", "another solution"]
    wrong = [each for each in verdicts.values() if not each]
    for feedback, words in zip(wrong, OBJECTIONS[number], strict=True):
        assert words in feedback.message
        assert "too many" in feedback.message or feedback._picture.grids


@pytest.mark.parametrize("number", ASKED)
def test_the_notebook_and_the_compiled_kernels_are_those_of_the_source(number):
    texts = versions.texts_of(number)
    assert texts["start"] in ASKED[number].as_given
    assert texts["solution"] in ASKED[number].solved
    stored = versions.stored()[number]
    assert list(stored) == list(texts)
    for name, text in texts.items():
        listed = [line["text"] for line in stored[name]["compiled"]["lines"]]
        assert set(listed) - {""} <= set(text.splitlines()), "run make gallery"
        assert number not in IN_CUDA or stored[name]["dump"] == text, "run make gallery"


def test_a_race_is_drawn_as_its_two_accesses():
    feedback = lx.check_answer("16.1", run_alone(ASKED["16.1"].as_given)["answer"])
    assert "\n  4 | copy[t] = x[t];\n  5 | out[t] = copy[63 - t];" in feedback.message
    assert [(x.title, "".join(x.table.texts("text"))) for x in feedback._picture.grids] == [
        ("Line 4: this thread writes copy[63]", "63"),
        ("Line 5: this thread reads copy[63]", "0"),
    ]


def test_wrong_cells_and_colliding_lanes_are_drawn():
    (cells,) = lx.check_answer("15.3", versions.texts_of("15.3")["start"])._picture.grids
    assert cells.table.texts("verdict") == ["right"] * 32 + ["wrong"] * 64
    (lanes,) = lx.check_answer("16.4", versions.texts_of("16.4")["start"])._picture.grids
    assert (lanes.shape, len(set(lanes.table["bank"].tolist()))) == ((32, 32), 1)


def test_blanks_and_comments_aside_an_edit_is_not_judged_and_is_told_where_it_can_be():
    solution = versions.texts_of("15.1")["solution"]
    assert lx.check_answer("15.1", solution.replace(" * ", "*") + "// mine")
    edited = lx.check_answer("15.1", solution.replace("a[i] + b[i]", "b[i] + a[i]"))
    assert re.match(r"15.1: Not judged\. .*pip install", edited.message)


@pytest.mark.parametrize("number", ASKED)
def test_each_version_opens_in_the_panel_and_no_fix_is_offered(number):
    explorer = lx.puzzle(number)
    assert control(explorer, "Examples")["value"] == "start"
    for name in versions.texts_of(number):
        change(explorer, Examples=name)
        scene = explorer.scene_as_seen()
        assert (messages(explorer), "apply" in controls_of(explorer)) == ("", False)
        assert [note.hint for note in scene.notes if note.hint] == []
        assert [grid.title for grid in scene.grids if "At best" in grid.title] == []
        assert "solution" not in name or (explorer.result.complete, explorer.result.hazards) == (
            True,
            (),
        )


def test_a_compiled_version_takes_other_sizes():
    explorer = lx.puzzle("15.2", "solution")
    edit(explorer, "args", "a=f32[40] 1, b=f32[40] 2, out=f32[40] zeros, n=39")
    edit(explorer, "grid", "2")
    assert explorer.result.outputs["out"].tolist() == [3] * 39 + [0]


@pytest.mark.parametrize("number", ASKED)
def test_each_solution_takes_the_sectors_and_wavefronts_that_it_took_on_an_h100(number):
    recorded = json.loads(RECORDING.read_text())[number]
    for name, on_the_card in recorded.items():
        report = lx.puzzle(number, name).result
        assert [True, report.sectors, report.wavefronts] == on_the_card
    assert list(recorded) == ["solution", "another solution"]

from itertools import islice

from playwright.sync_api import expect

from layout_explorer.cli.launch import TOUR
from layout_explorer.course.contents import LESSONS
from tests.lessons import cells_of, exercises_of

FIRST = LESSONS[0].notebook
WIDGET = "application/vnd.jupyter.widget-view+json"
IS_SAVED = "() => !jupyterapp.shell.currentWidget.context.model.dirty"


def test_the_tour_and_each_lesson_run_and_the_solutions_pass(visit):
    """In one kernel, since starting it takes longer than any lesson."""
    visitor = visit()
    visitor.open_lesson(TOUR)
    for notebook in (TOUR, *(lesson.notebook for lesson in LESSONS)):
        exercises = {x: y for x, y in exercises_of(notebook).items() if "triton" not in y.solved}
        solved = {exercise.as_given: exercise.solved for exercise in exercises.values()}
        code = [solved.get(text, text) for kind, text in cells_of(notebook) if kind == "code"]
        code = [text for text in code if "import triton" not in text]
        visitor.start_over(*code)
        visitor.run_all()
        cells = visitor.cells()[: len(code)]
        assert all(cell["outputs"] for cell in cells), notebook
        outputs = [output for cell in cells for output in cell["outputs"]]
        assert [x for x in outputs if "traceback" in x or x.get("name") == "stderr"] == []
        printed = [output.get("data", {}).get("text/plain") for output in outputs]
        assert [number for number in exercises if f"{number}: Correct." not in printed] == []
        live = (n for n, cell in enumerate(cells) if WIDGET in str(cell["outputs"]))
        for place in islice(live, 1):
            expect(visitor.go_to_cell(place).locator(".lx-scene[data-revision]")).to_be_visible()

    edited = exercises_of("15_first_kernels.ipynb")["15.1"].as_given.replace("i = 0", "i = 1")
    printed = visitor.python(
        edited.replace("lx.check_answer(", "said = lx.check_answer(") + "\nprint(said)"
    )
    assert printed.startswith("15.1: Not judged. This page has no C++ compiler")

    set_up = "import layout_explorer as lx; tile = lx.distribute((4, 4), 4)\n"
    for call in ('lx.save(tile, "a.png")', "lx.plot_layout(tile)", "lx.plot_fragment_tv(tile)"):
        assert "needs matplotlib" in visitor.python(set_up + call)
    assert visitor.python(set_up + 'print(lx.save(tile, "a.html").stat().st_size > 1e5)') == "True"


def test_a_student_solves_an_exercise_leaves_and_comes_back(browser, visit, tmp_path):
    exercise = exercises_of(FIRST)["1.3"]
    picture = next(n for n, (kind, _) in enumerate(cells_of(FIRST)) if kind == "code")
    student = visit(browser.with_profile(tmp_path))
    student.open_lesson(FIRST)
    student.set_cell(exercise.cell, exercise.as_given.replace("...", "(1, 41)"))
    output = student.run_cell(exercise.cell)
    expect(output).to_contain_text("For warp, 1 is right. For lane, 41 is too large.")
    expect(output.locator(".lx-title")).to_have_text("A block of 64 threads")
    wrong = exercises_of(FIRST)["1.1"]
    student.set_cell(wrong.cell, wrong.as_given.replace("...", "(0, 0)"))
    output = student.run_cell(wrong.cell)
    expect(output).to_contain_text("1.1: Not yet.")
    expect(output.locator(".lx-scene[data-revision]")).to_be_visible()
    expect(student.run_cell(picture).locator(".lx-scene[data-revision]")).to_be_visible()
    expect(student.page.get_by_text("To wake the").filter(visible=True)).to_have_count(0)
    student.set_cell(exercise.cell, exercise.solved)
    expect(student.run_cell(exercise.cell)).to_contain_text("1.3: Correct.")
    student.page.wait_for_function(IS_SAVED)
    student.page.context.close()

    student = visit(browser.with_profile(tmp_path))
    student.open_lesson(FIRST)
    assert student.cells()[exercise.cell]["source"] == exercise.solved
    expect(student.go_to_cell(wrong.cell).get_by_text("1.1: Not yet. Thread 0")).to_be_visible()
    output = student.go_to_cell(picture)
    expect(output.get_by_text("To wake the")).to_be_visible()
    expect(output).to_contain_text("click this cell and press Shift+Enter")
    student.errors[:] = [error for error in student.errors if "model not found" not in error]
    progress = student.run_cell(len(cells_of(FIRST)) - 2)
    expect(progress).to_contain_text("still to do: 1.1, 1.2, 1.4")
    output = student.run_cell(picture)
    expect(output.locator(".lx-scene[data-revision]")).to_be_visible()
    expect(output.get_by_text("To wake the")).to_be_hidden()
    # The wrong answer's picture was not run again, so it is still asleep.
    expect(student.go_to_cell(wrong.cell).get_by_text("To wake the")).to_be_visible()


def test_saved_printouts_are_whole(visit):
    visitor = visit()
    visitor.show_lesson("05b_coalescing.ipynb")
    expect(visitor.go_to_cell(1)).to_have_text("4 sectors 32 sectors")

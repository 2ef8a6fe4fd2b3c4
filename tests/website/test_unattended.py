"""What goes wrong for a class when nobody stands by."""

import json
import zipfile

from playwright.sync_api import expect

import layout_explorer as lx
from layout_explorer.course.contents import LESSONS
from layout_explorer.panels import stored
from tests.browser.firefox import KERNEL_IS_READY, firefox
from tests.lessons import exercises_of
from tests.website.test_answers import HAS_CELLS, IS_SAVED, STORED, sources
from tests.website.visitor import PATIENCE_MS, SITE

FIRST, SECOND = (lesson.notebook for lesson in LESSONS[:2])
ONE, TWO, *_ = exercises_of(FIRST).values()
OPEN_LESSONS = "[...jupyterapp.shell.widgets('main')].flatMap((x) => x.context?.path ?? [])"
PYTHONS = "[...jupyterapp.serviceManager.sessions.running()].map((x) => x.path).sort().join()"
SAVE = """([path, content]) =>
  jupyterapp.serviceManager.contents.save(path, {type: "notebook", format: "json", content})"""


def notice(visitor, words):
    return visitor.page.locator(".Toastify__toast", has_text=words)


def test_six_lessons_keep_two_pythons_and_a_link_opens_its_own_lesson_alone(visit):
    visitor = visit()
    names = [lesson.notebook for lesson in LESSONS[:6]]
    visitor.show_lesson(names[0])
    for name in (*names[1:], names[0]):
        visitor.page.evaluate(
            "(path) => void jupyterapp.commands.execute('docmanager:open', {path})", name
        )
        visitor.page.wait_for_url(f"**/*path={name}")
    visitor.page.wait_for_function(f"{PYTHONS} === '{names[0]},{names[-1]}'", timeout=PATIENCE_MS)
    visitor.wait_for_kernel()
    assert (visitor.python("print(6 * 7)"), len(visitor.page.workers)) == ("42", 2)
    expect(visitor.run_cell(1).locator(".lx-scene[data-revision]")).to_be_visible()

    visitor.show_lesson(names[2])
    assert visitor.page.evaluate(OPEN_LESSONS) == [names[2]]
    visitor.page.wait_for_url(f"**/*path={names[2]}")
    visitor.page.goto(f"{visitor.address}course/lab/")
    visitor.page.wait_for_function(f"window.jupyterapp && {OPEN_LESSONS}.join() === '{names[2]}'")
    visitor.errors[:] = [error for error in visitor.errors if "was disposed" not in error]


def test_on_a_phone_the_lesson_has_the_screen_and_stop_ends_an_endless_loop(visit):
    visitor = visit(viewport={"width": 390, "height": 844}, is_mobile=True, has_touch=True)
    visitor.open_lesson(FIRST)
    assert visitor.page.locator(".jp-NotebookPanel").bounding_box()["width"] > 330
    visitor.set_cell(ONE.cell, "while True: pass")
    visitor.go_to_cell(ONE.cell)
    visitor.page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")
    kernel = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
    visitor.page.wait_for_function(f"{kernel}.status === 'busy'")
    visitor.page.locator("[data-command='notebook:interrupt-kernel']").click()
    expect(notice(visitor, "Stopped.")).to_be_visible()
    visitor.wait_for_kernel()
    assert visitor.python("print(6 * 7)") == "42"


def test_a_dropped_download_is_tried_again_and_a_lost_one_is_said(visit, host):
    visitor = visit()
    host.to_drop["numpy-"] = 3
    visitor.show_lesson(FIRST)
    lost = notice(visitor, "could not be downloaded")
    expect(lost).to_be_visible(timeout=PATIENCE_MS)
    host.to_drop["numpy-"] = 1
    with visitor.page.expect_navigation():
        lost.get_by_role("button", name="Reload").click()
    visitor.wait_for_kernel()
    assert (visitor.python("import numpy; print(numpy.__version__)"), host.to_drop) == (
        "2.6.0",
        {"numpy-": 0},
    )
    visitor.errors.clear()  # the browser logs each failure


def test_the_front_page_and_the_course_download_pyodide_once(browser, visit, host, tmp_path):
    visitor = visit(browser.with_profile(tmp_path))
    host.served.clear()
    visitor.open_explorer()
    visitor.open_lesson(FIRST)
    names = [path.rpartition("/")[2] for path in host.served]
    assert [names.count(f"{x}.bin") for x in ("wasm", "runtime", "library")] == [1, 1, 1]
    assert list(SITE.rglob("*.wasm")) == []


def restore(visitor, path):
    with visitor.page.expect_file_chooser() as dialog:
        visitor.page.get_by_role("menuitem", name="File").click()
        visitor.page.get_by_text("Restore My Answers").click()
    dialog.value.set_files(path)


def test_all_answers_go_to_another_browser_in_one_file(visit, tmp_path):
    home = visit()
    home.page.add_init_script("navigator.storage.persist = async () => (window.wasAsked = true)")
    home.show_lesson(SECOND)
    home.set_cell(1, "second = 2")
    home.page.wait_for_function("window.wasAsked")
    home.show_lesson(FIRST)
    home.set_cell(ONE.cell, ONE.solved)
    home.set_cell(TWO.cell, "at_home = 1")
    with home.page.expect_download() as download:
        home.page.get_by_role("menuitem", name="File").click()
        home.page.get_by_text("Download All My Answers").click()
    download.value.save_as(tmp_path / "answers.zip")
    assert zipfile.ZipFile(tmp_path / "answers.zip").namelist() == [FIRST, SECOND]

    away = visit()
    away.show_lesson(FIRST)
    away.set_cell(TWO.cell, "away = 1")
    (tmp_path / "other.zip").write_text("no zip")
    restore(away, tmp_path / "other.zip")
    expect(notice(away, "Nothing has changed")).to_be_visible()
    restore(away, tmp_path / "answers.zip")
    away.page.wait_for_function(HAS_CELLS, arg=[ONE.solved, "at_home = 1", "away = 1"])
    assert "second = 2" in sources(away.page.evaluate(STORED, SECOND))


def test_a_newer_edition_takes_the_answers_and_the_old_copy_stays(visit):
    newest = json.loads((SITE / "course" / "files" / FIRST).read_text())
    old = json.loads(json.dumps(newest))
    del old["metadata"]["layout_explorer_edition"]
    old["cells"][0]["source"] = "# An older title"
    old["cells"][ONE.cell]["source"] = ONE.solved
    old["cells"].insert(1, {"cell_type": "markdown", "id": "x", "metadata": {}, "source": "Mine"})
    student = visit()
    student.show_lesson(SECOND)
    student.page.evaluate(SAVE, [FIRST, old])
    student.show_lesson(FIRST)
    notice(student, "newer edition").get_by_text("Take it").click()
    expect(notice(student, "Your whole old copy")).to_be_visible()
    student.page.wait_for_function(IS_SAVED)
    wanted = sources(newest["cells"])
    wanted[ONE.cell] = ONE.solved
    assert sources(student.cells()) == [wanted[0], "Mine", *wanted[1:]]
    copy = student.page.evaluate(STORED, FIRST.replace(".ipynb", " (earlier 1).ipynb"))
    assert sources(copy) == sources(old["cells"])


def test_a_panel_can_be_embedded_alone(visit):
    link = stored.as_link(stored.from_json(lx.explore(panel="banks").state))
    visitor = visit()
    explorer = visitor.open_explorer(f"{visitor.address}?embed#{link}")
    expect(explorer.part("summary")).to_contain_text("8-way conflict")
    expect(visitor.page.locator("header, [role=tab]").filter(visible=True)).to_have_count(0)
    explorer.set("Row padding", "8")
    assert "?embed#state=" in visitor.page.url


def test_the_course_in_firefox(host):
    puzzles = "16_transpose.ipynb"
    with firefox() as window:
        window.driver.get(f"{host.address}course/lab/?path={puzzles}")
        window.until(lambda: window.driver.execute_script(KERNEL_IS_READY))
        cells = "jupyterapp.shell.currentWidget.model.sharedModel.cells"
        for exercise in exercises_of(puzzles).values():
            script = f"{cells}[{exercise.cell}].setSource(arguments[0])"
            window.driver.execute_script(script, exercise.solved)
        window.run_all()
        outputs = f"return JSON.stringify({cells}.map((cell) => cell.outputs))"
        window.until(lambda: "4 of 4 exercises solved" in window.driver.execute_script(outputs))
        window.until(lambda: window.driver.execute_script(f"return ({IS_SAVED})()"))
        window.driver.refresh()
        window.until(lambda: window.driver.execute_script(KERNEL_IS_READY))
        assert "16.4: Correct." in window.driver.execute_script(outputs)
        window.driver.execute_script(
            "jupyterapp.shell.currentWidget.content.activeCellIndex = 5;"
            "jupyterapp.commands.execute('notebook:run-cell')"
        )
        window.expect("summary", "a race")

"""Each way in which a student's answers could be lost on the site."""

import json

import pytest
from playwright.sync_api import expect

from layout_explorer.course.contents import LESSONS
from tests.lessons import exercises_of
from tests.website.visitor import OTHER_PATH, SITE

FIRST = LESSONS[0].notebook
ONE, TWO, THREE, _ = exercises_of(FIRST).values()
NEVER_SAVE = "jupyterapp.shell.currentWidget.context.save = () => new Promise(() => {}); 0"
HAS_CELLS = """(texts) => texts.every((text) => jupyterapp.shell.currentWidget.model.sharedModel
  .cells.some((cell) => cell.getSource().endsWith(text)))"""
IS_SAVED = "() => !jupyterapp.shell.currentWidget.context.model.dirty"
STORED = """async (path) =>
  (await jupyterapp.serviceManager.contents.get(path, {content: true})).content.cells"""
# As localForage, and so JupyterLite, leaves a notebook.
STORE_AS_BEFORE = """(file) => new Promise((resolve) => {
  const request = indexedDB.open("layout-explorer-course", 4);
  request.onupgradeneeded = () => {
    for (const name of ["local-forage-detect-blob-support", "counters", "checkpoints"]) {
      request.result.createObjectStore(name);
    }
    request.result.createObjectStore("files").put(file, file.path);
  };
  request.onsuccess = () => resolve(request.result.close());
})"""


@pytest.fixture
def profile(browser, tmp_path):
    return browser.with_profile(tmp_path)


def sources(cells):
    return ["".join(cell["source"]) for cell in cells]


def test_two_tabs_of_a_lesson_keep_each_others_answers(visit, profile):
    first, second = visit(profile), visit(profile)
    for tab in (first, second):
        tab.show_lesson(FIRST)
    first.set_cell(ONE.cell, ONE.solved)
    second.set_cell(TWO.cell, TWO.solved)
    first.set_cell(THREE.cell, "mine = 1")
    second.set_cell(THREE.cell, "mine = 2")
    for tab in (first, second):
        tab.page.wait_for_function(HAS_CELLS, arg=[ONE.solved, TWO.solved, "mine = 1", "mine = 2"])
    for tab in (first, second):
        tab.page.wait_for_function(IS_SAVED)
        expect(tab.page.locator(".jp-Dialog")).to_have_count(0)
    stored = sources(first.page.evaluate(STORED, FIRST))
    assert stored == sources(first.cells()) == sources(second.cells())
    assert sum("mine = " in source for source in stored) == 2

    first.page.evaluate(NEVER_SAVE)
    first.set_cell(ONE.cell, "unsaved = 1")
    first.page.close()
    second.page.wait_for_function(HAS_CELLS, arg=["unsaved = 1"])


def test_credit_outlasts_closing_the_page_at_once(visit, profile):
    student = visit(profile)
    student.open_lesson(FIRST)
    student.page.evaluate(NEVER_SAVE)
    student.set_cell(ONE.cell, ONE.solved)
    expect(student.run_cell(ONE.cell)).to_contain_text("1.1: Correct.")
    student.page.close()

    student = visit(profile)
    student.open_lesson(LESSONS[1].notebook)
    solved = "import layout_explorer as lx; print(lx.progress().solved)"
    assert student.python(solved) == "('1.1',)"
    assert sources(student.page.evaluate(STORED, FIRST))[ONE.cell] == ONE.solved


def test_answers_in_the_shared_storage_open_and_courses_then_stay_apart(visit, profile, host):
    notebook = json.loads((SITE / "course" / "files" / FIRST).read_text())
    notebook["cells"][ONE.cell]["source"] = "before = 1"
    date = "2026-10-01T10:00:00.000Z"
    file = {"name": FIRST, "path": FIRST, "type": "notebook", "format": "json", "writable": True}
    file |= {"created": date, "last_modified": date, "content": notebook}
    student = visit(profile)
    student.page.goto(f"{host.address}manual/")
    student.page.evaluate(STORE_AS_BEFORE, file)

    student.show_lesson(FIRST)
    assert sources(student.cells())[ONE.cell] == "before = 1"
    student.set_cell(ONE.cell, "in_this_course = 1")
    student.command("docmanager:save")
    student.show_lesson(FIRST)
    assert sources(student.cells())[ONE.cell] == "in_this_course = 1"

    student.address = host.origin + OTHER_PATH.lstrip("/")
    student.show_lesson(FIRST)
    assert sources(student.cells())[ONE.cell] == "before = 1"
    # Students' answers are under these names, so a newer JupyterLite must keep them.
    names = student.page.evaluate("async () => (await indexedDB.databases()).map((x) => x.name)")
    assert {f"JupyterLite Storage - /{x}/lecture/course/" for x in ("a", "other")} <= {*names}

"""Each way in which a user's settings, or what they typed, could be lost in a notebook."""

import nbformat
from playwright.sync_api import expect

CELL = "explorer = lx.explore(); explorer"
WIDGET = "jupyterapp.shell.currentWidget"


def shape_in(explorer):
    return explorer.control("Shape").locator("input")


def run_again(page):
    page.page.locator(".lx-explorer").evaluate("(root) => root.classList.remove('lx-explorer')")
    page.run_all()
    return page.explorer()


def test_settings_outlast_a_new_name(own_notebook):
    page = own_notebook(CELL)
    page.explorer().set("Shape", "4x4")
    page.page.evaluate(f"{WIDGET}.context.rename('named at last.ipynb')")
    page.page.evaluate(f"{WIDGET}.sessionContext.shutdown()")
    page.page.evaluate(f"void {WIDGET}.sessionContext.changeKernel({{name: 'python3'}})")
    page.wait_for_kernel()
    assert "named at last" in page.python("import os; print(os.environ['JPY_SESSION_NAME'])")
    explorer = run_again(page)
    explorer.press("Bring them back")
    expect(shape_in(explorer)).to_have_value("4x4")


def test_an_edit_does_not_write_over_what_is_on_offer(own_notebook):
    page = own_notebook(CELL)
    page.explorer().set("Shape", "4x4")
    run_again(page).set("Shape", "2x2")
    explorer = run_again(page)
    explorer.press("The ones before")
    expect(shape_in(explorer)).to_have_value("4x4")
    explorer = run_again(page)
    explorer.press("The ones before")
    expect(shape_in(explorer)).to_have_value("2x2")
    run_again(page).press("Forget them")
    expect(run_again(page).root).not_to_contain_text("This cell held other settings")


def test_the_notebook_is_saved_wherever_the_focus_is(own_notebook, lab):
    page = own_notebook(CELL, "pass")
    explorer = page.explorer()
    path = lab.folder / page.page.evaluate(f"{WIDGET}.context.path")
    parts = ("[role=tab]", "[role=application]", "input[type=text]", "select", "input[type=range]")
    for part in parts:
        page.set_cell(1, f"# {part}")
        explorer.root.locator(f"{part}:visible").first.press("Control+s")
        page.page.wait_for_function(f"!{WIDGET}.context.model.dirty", timeout=5000)
        assert nbformat.read(path, 4).cells[1].source == f"# {part}"
    explorer.root.locator("[role=application]").first.press("a")  # JupyterLab would add a cell
    assert len(page.cells()) == 2


def test_a_number_typed_beside_a_slider_is_used_or_refused(notebook):
    page = notebook(CELL)
    explorer = page.explorer()
    readout = explorer.control("Threads").locator(".lx-readout")
    with explorer.repainting():
        readout.fill("20")
        readout.press("Enter")
    expect(readout).to_have_value("20")
    assert page.python("print(len(explorer.layout.threads))") == "20"
    readout.fill("many")
    readout.press("Tab")
    expect(explorer.root).to_contain_text("Threads must be a whole number")
    expect(readout).to_have_value("20")


def test_apply_keeps_what_the_user_wrote(notebook):
    explorer = notebook("lx.explore(panel='loops')").explorer()
    mine = 'A = Fragment((16, 16), "i * 8 + j // 2")\nspare = T.Fragment((4,), lambda k: (k, 0))'
    explorer.set("Fragments", mine)
    with explorer.repainting():
        explorer.press("Apply the suggested layouts")
    expect(explorer.part("summary")).to_contain_text("no faults in A")
    old, new, spare = explorer.control("Fragments").locator("textarea").input_value().splitlines()
    assert f"{old}\n{spare}" == f"# {mine}"
    assert new.startswith('A = Fragment((16, 16), "i')


def test_no_swizzle_leaves_the_unit_alone(notebook):
    page = notebook("explorer = lx.explore(panel='banks'); explorer")
    explorer = page.explorer()
    with explorer.repainting():
        explorer.press("Apply swizzle")
    explorer.set("Swizzle", "none")
    banks = "explorer.state['panels']['banks']"
    assert page.python(f"print([{banks}['swizzle'], {banks}['unit']])") == "['', 'element']"

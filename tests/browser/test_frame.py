"""Every panel, in both themes: on a laptop, on a phone, and for a screen reader."""

import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Page, give_up, serving

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
TITLES = (
    "Fragment Compare Instructions Algebra Banks Coalescing TMA Gather Kernel Warps Loops Meshes"
)
# What is cut off, of the parts that must show. Instructions keeps its threads among the details.
OUT_OF_SIGHT = """(root) => {
  const within = (node, frame) => {
    const [inner, outer] = [node, frame].map((each) => each.getBoundingClientRect());
    return inner.top >= outer.top - 1 && inner.bottom <= outer.bottom + 1
      && inner.left >= outer.left - 1 && inner.right <= outer.right + 1;
  };
  const notebook = root.closest(".jp-WindowedPanel-outer");
  const parts = [...root.querySelectorAll(".lx-tab, .lx-controls > *, .lx-summary, .lx-answer")];
  const shown = parts.filter((node) => node.offsetWidth && !node.closest(".lx-details"));
  const titleOf = (grid) => grid.querySelector(".lx-title").textContent;
  const grids = [...root.querySelectorAll(".lx-grid")].filter((x) => titleOf(x) !== "Threads");
  return [
    ...shown.filter((x) => !within(x, notebook) || !within(x, x.closest(".lx-tabs") ?? root)),
    ...grids.filter((node) => !within(node, root.querySelector(".lx-stage"))),
  ].map((node) => node.textContent.slice(0, 40));
}"""
SERIOUS = """async (root) => (await axe.run(root, {resultTypes: ["violations"]})).violations
  .filter(({impact}) => impact === "serious" || impact === "critical")
  .flatMap(({id, nodes}) => nodes.map(({html}) => `${id}: ${html.slice(0, 90)}`))"""


@pytest.mark.parametrize("theme", ["Light", "Dark"])
def test_each_panel_fits_a_laptop_and_has_no_serious_fault_of_access(own_notebook, theme):
    if not AXE.exists():
        give_up("ACCESSIBILITY WAS NOT CHECKED: run `make test` with npm installed")
    page = own_notebook("lx.explore()")
    explorer = page.explorer()
    page.page.evaluate(AXE.read_text())
    try:
        page.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        expect(explorer.root).to_have_attribute("data-theme", theme.lower())
        expect(page.page.locator("#jupyterlab-splash")).to_have_count(0)
        explorer.settle()
        ticks = explorer.view("(view) => view.panes[0].axes[0].major_label_text_color")
        assert ticks == {"Light": "#596170", "Dark": "#a5adbb"}[theme]
        faults = {}
        for title in (*TITLES.split(), "Kernel"):
            explorer.tab(title)
            if title in faults:
                explorer.set("Examples", "CUDA: a tile with a conflict")
                expect(explorer.root.locator(".cm-line.lx-marked").first).to_be_visible()
            explorer.root.evaluate("root => root.scrollIntoView({block: 'center'})")
            explorer.settle()
            found = explorer.root.evaluate(OUT_OF_SIGHT) + explorer.root.evaluate(SERIOUS)
            faults[title] = faults.get(title, []) + found
        assert {title: found for title, found in faults.items() if found} == {}
    finally:
        page.command("apputils:change-theme", theme="JupyterLab Light")


def test_a_large_tile_gets_three_pixels_for_each_cell_and_an_answer_in_sight(notebook):
    explorer = notebook("lx.explore()").explorer()
    explorer.set("Preset", "128x128 accumulator")
    explorer.type("Go to", "100, 70")
    explorer.set("Isolate", "T115")
    explorer.settle()
    assert min(explorer.view("(view) => view.panes[0].size")) >= 384
    explorer.root.evaluate("root => root.scrollIntoView({block: 'center'})")
    expect(explorer.part("detail")).to_be_in_viewport(ratio=1)


def test_the_menus_and_the_tabs_take_the_keyboard_and_code_can_be_copied(own_notebook):
    page = own_notebook("lx.explore()", permissions=["clipboard-read", "clipboard-write"])
    explorer, keyboard = page.explorer(), page.page.keyboard
    explorer.part("lines").get_by_role("button", name="Copy").click()
    assert page.page.evaluate("navigator.clipboard.readText()").startswith("lx.Fragment((16, 8)")
    explorer.root.get_by_role("button", name="Send").focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        keyboard.press(key)
    expect(explorer.root.get_by_role("tab", name="Banks")).to_be_focused()
    keyboard.press("ArrowRight")
    expect(explorer.part("summary")).to_contain_text("sectors")
    explorer.press("Full screen")
    expect(explorer.root).to_have_css("height", "768px")


def test_the_app_is_dark_and_fits_a_phone(browser, tmp_path):
    command = [sys.executable, "-m", "layout_explorer", "app", "--no-browser"]
    with serving(command, tmp_path) as (address, _):
        page = Page(browser, address, viewport={"width": 390, "height": 844}, color_scheme="dark")
        page.page.goto(address)
        explorer = page.explorer()
        expect(explorer.root).to_have_attribute("data-theme", "dark")
        expect(page.page.locator("body")).to_have_css("background-color", "rgb(21, 23, 28)")
        for title in TITLES.split():
            explorer.tab(title)
            widths = "(root) => [root.scrollWidth, document.documentElement.scrollWidth]"
            assert max(explorer.root.evaluate(widths)) <= 390, title
        page.page.context.close()


def test_marimo(browser, tmp_path):
    cell = "def _():\n    import layout_explorer as lx\n    lx.explore()\n    return"
    (tmp_path / "trial.py").write_text(f"import marimo\napp = marimo.App()\n@app.cell\n{cell}\n")
    command = [sys.executable, "-m", "marimo", "run", "trial.py", "--headless", "--host=127.0.0.1"]
    with serving(command, tmp_path, {"MARIMO_SKIP_UPDATE_CHECK": "1"}) as (address, _):
        page = Page(browser, address)
        page.page.goto(address)
        explorer = page.explorer()
        explorer.set("Preset", "m16n8k16 accumulator")
        explorer.click(0, 9, 5)
        expect(explorer.part("detail")).to_contain_text("thread = 9 % 8 * 4 + 5 // 2 = 6")
        explorer.tab("Kernel")
        explorer.set("Examples", "CUDA: a missing barrier")
        expect(explorer.part("gap")).to_contain_text("for (int k")
        expect(explorer.root.locator(".cm-scroller")).to_have_css("display", "flex")
        page.page.context.close()

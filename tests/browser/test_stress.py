from playwright.sync_api import expect

WIDGETS = "import ipywidgets; print(len(ipywidgets.widgets.widget._instances))"
CYCLE = """async (select, changes) => {
  for (let n = 1; n <= changes; n++) {
    select.selectedIndex = n % (select.length - 1);
    select.dispatchEvent(new Event("change", { bubbles: true }));
    await new Promise((done) => setTimeout(done, 4));
  }
}"""


def test_rapid_changes_reruns_and_a_restart(own_notebook):
    page = own_notebook("explorer = lx.explore(); explorer")
    explorer = page.explorer()
    presets = explorer.control("Preset").locator("select")
    presets.evaluate(CYCLE, 150)
    presets.select_option(label="Replicated row vector")
    page.page.wait_for_function(
        "() => document.querySelector('.lx-scene').sceneView.panes[0].grid.width === 8"
        " && document.querySelector('.lx-summary').textContent.includes('16 replicas')"
    )
    assert page.python("print(explorer.layout.replicate_size)") == "16"
    expect(presets.locator("option:checked")).to_have_text("Replicated row vector")

    alive = set()
    for _ in range(3):
        page.command("notebook:run-cell")
        explorer.wait()
        alive.add(page.python(WIDGETS))
    assert len(alive) == 1

    page.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    page.wait_for_kernel()
    page.run_all()
    page.explorer().set("Shape", "4x4")
    assert len(page.explorer().labels(0)) == 16

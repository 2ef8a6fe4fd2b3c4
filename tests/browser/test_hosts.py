import json
import sys
import time
import urllib.request

import psutil
from playwright.sync_api import expect

from layout_explorer.cli.launch import TOUR
from tests.browser.lab import Page, jupyter_lab, kept_in, serving

COMMAND = [sys.executable, "-m", "layout_explorer"]
SELECT_THE_EXPLORERS_CELL = """() => {
  const {content} = jupyterapp.shell.currentWidget;
  const sources = content.widgets.map((cell) => cell.model.sharedModel.getSource());
  content.activeCellIndex = sources.findIndex((source) => source.includes("= lx.explore()"));
}"""


def works(explorer):
    explorer.set("Preset", "m16n8k16 accumulator")
    explorer.click(0, 9, 5)
    expect(explorer.part("detail")).to_contain_text("thread = 9 % 8 * 4 + 5 // 2 = 6")


def test_the_command_opens_the_tour(browser, tmp_path):
    with jupyter_lab(browser, tmp_path, [*COMMAND, "lab"]) as lab, lab.notebook(name=TOUR) as page:
        works(page.explorer())
        assert (page.errors, page.outside) == ([], [])


def test_notebook_7(browser, tmp_path):
    with (
        jupyter_lab(browser, tmp_path, [sys.executable, "-m", "notebook"]) as server,
        server.notebook("lx.explore()", route="notebooks") as page,
    ):
        works(page.explorer())


def test_a_root_dir_in_the_users_config_does_not_hide_the_tour(browser, tmp_path):
    config = tmp_path / ".home" / "JUPYTER_CONFIG_DIR"
    config.mkdir(parents=True)
    (config / "jupyter_server_config.py").write_text(f"c.ServerApp.root_dir = {str(config)!r}")
    with jupyter_lab(browser, tmp_path, [*COMMAND, "lab"]) as lab:
        listing = f"{lab.address}/api/contents/{TOUR}?token={lab.token}"
        with urllib.request.urlopen(listing) as reply:
            assert json.load(reply)["name"] == TOUR


def test_a_fresh_tour_is_live_after_a_save_and_a_reload(browser, tmp_path):
    with (
        jupyter_lab(browser, tmp_path, [*COMMAND, "lab"]) as lab,
        lab.notebook(name=TOUR, run=False) as page,
    ):
        page.page.evaluate(SELECT_THE_EXPLORERS_CELL)
        page.command("notebook:run-cell")
        page.explorer().set("Preset", "Broken: slots collide")
        page.command("docmanager:save")
        page.page.reload()
        page.wait_for_kernel()
        expect(page.explorer().part("summary")).to_contain_text("1 fault")
        works(page.explorer())


def test_a_returning_student_is_told_how_to_wake_a_picture(own_notebook):
    page = own_notebook("lx.explore()", "lx.check_answer('6.1', 1)")
    page.explorer()
    expect(page.page.get_by_text("To wake the").filter(visible=True)).to_have_count(0)
    feedback = page.go_to_cell(1)
    expect(feedback).to_contain_text("6.1: Not yet. 1 is too small.")
    expect(feedback.get_by_role("img", name="Where lanes 0 to 5 read")).to_be_visible()

    page.command("docmanager:save")
    page.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    page.page.reload()
    page.wait_for_kernel()
    expect(page.go_to_cell(0).get_by_text("To wake the").first).to_be_visible()
    page.run_cell(0)
    works(page.explorer())
    expect(page.page.get_by_text("To wake the").filter(visible=True)).to_have_count(0)
    page.errors[:] = [error for error in page.errors if "model not found" not in error]


def test_the_app_keeps_its_state_in_its_address_and_ends_its_kernels(browser, tmp_path):
    with serving([*COMMAND, "app", "--no-browser"], tmp_path) as (address, pid):
        page = Page(browser, address)
        page.page.goto(address)
        works(page.explorer())
        expect(page.page).to_have_title("Layout explorer")
        expect(page.page.locator("h1")).to_contain_text("Layout explorer")
        page.explorer().tab("Banks")
        page.explorer().set("Row padding", "8")
        page.page.wait_for_url(lambda url: kept_in(url, "banks")["padding"] == "8")
        for _ in range(2):
            page.page.reload()
            expect(page.explorer().part("summary")).to_contain_text("no conflict")
        page.page.goto(f"{address}#state=broken")
        expect(page.page.get_by_role("alert")).to_contain_text("damaged")
        assert page.outside == []

        page.page.goto("about:blank")
        server = psutil.Process(pid)
        deadline = time.monotonic() + 30
        while server.children() and time.monotonic() < deadline:
            time.sleep(0.2)
        assert server.children() == []
        page.page.context.close()


def test_the_app_says_when_its_server_has_stopped(browser, tmp_path):
    with serving([*COMMAND, "app", "--no-browser"], tmp_path) as (address, _):
        page = Page(browser, address)
        page.page.goto(address)
        explorer = page.explorer()
    explorer.type("Shape", "4x4")
    expect(explorer.part("silence")).to_contain_text("reload the page")
    expect(explorer.scene).to_have_css("opacity", "0.4")
    page.page.context.close()

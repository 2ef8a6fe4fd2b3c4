import sys

from playwright.sync_api import expect

from layout_explorer.cli.launch import TOUR
from tests.browser.lab import Page, jupyter_lab, serving

COMMAND = [sys.executable, "-m", "layout_explorer"]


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


def test_the_app(browser, tmp_path):
    with serving([*COMMAND, "app", "--no-browser"], tmp_path) as (address, _):
        page = Page(browser, address)
        page.page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.page.goto(address)
        works(page.explorer())
        page.explorer().tab("Banks")
        page.page.context.close()

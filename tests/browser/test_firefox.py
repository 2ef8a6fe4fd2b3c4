"""The main steps again, in Firefox."""

import sys

import nbformat
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select

from tests.browser.firefox import firefox
from tests.browser.lab import jupyter_lab, kept_in, serving
from tests.test_state import BLOCKED


def test_the_app(tmp_path):
    command = [sys.executable, "-m", "layout_explorer", "app", "--no-browser"]
    with firefox() as window, serving(command, tmp_path) as (address, _):
        window.driver.get(address)
        window.click_cell(9, 5)
        window.expect("detail", "= 19")

        Select(window.box("Preset")).select_by_visible_text("Broken: slots collide")
        window.expect("summary", "1 fault")
        window.type("Shape", "32x8", then="")
        window.until(lambda: window.text("summary") == "")
        window.box("Shape").send_keys(Keys.ENTER)
        window.expect("summary", "(32x8)")
        assert "1 fault" in window.text("summary")
        window.press("Undo")
        window.expect("summary", "(16x8)")

        window.press("Compare")
        window.type("First layout", BLOCKED)
        window.expect("message", "shape")
        assert window.text("summary") == ""
        window.type("Shape (first)", "8x8")
        window.expect("summary", "32 of 64")
        window.until(lambda: "8x8" in str(kept_in(window.driver.current_url, "compare")))
        window.driver.refresh()
        window.expect("summary", "32 of 64")


def test_a_restart_in_jupyterlab(tmp_path):
    cell = nbformat.v4.new_code_cell("import layout_explorer as lx\nlx.explore()")
    document = nbformat.v4.new_notebook(cells=[cell])
    document.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(document, tmp_path / "trial.ipynb")
    with firefox() as window, jupyter_lab(None, tmp_path) as lab:
        window.driver.get(f"{lab.address}/lab/tree/trial.ipynb?token={lab.token}")
        window.run_all()
        window.type("Shape", "4x4")
        window.expect("summary", "(4x4)")
        window.driver.execute_script(
            "jupyterapp.shell.currentWidget.sessionContext.restartKernel()"
        )
        window.expect("silence", "run the cell again")
        window.run_all()
        window.press("Bring them back")
        window.expect("summary", "(4x4)")

"""The main steps again, in Firefox. Playwright cannot drive a stock Firefox, so Selenium does."""

import os
import shutil
import sys
from contextlib import contextmanager

import nbformat
import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from tests.browser.lab import jupyter_lab, kept_in, serving
from tests.test_state import BLOCKED

KERNEL_IS_READY = """
const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
return kernel?.connectionStatus === "connected" && kernel.status === "idle";"""
FROM_CENTRE = """
const [pane] = document.querySelector(".lx-scene").sceneView.panes;
pane.element.scrollIntoView({block: "center"});
return pane.centreOf(...arguments).map(Math.round);"""


@contextmanager
def firefox():
    binary = shutil.which("firefox-esr") or shutil.which("firefox")
    geckodriver = shutil.which("geckodriver")
    if not (binary and geckodriver):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("FIREFOX TESTS NOT RUN: put firefox and geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        driver.set_window_size(1366, 1100)
        yield Window(driver)


class Window:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition):
        wait = WebDriverWait(self.driver, 60, 0.1, [StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def find(self, path):
        def shown():
            found = self.driver.find_elements(By.XPATH, path)
            return next((element for element in found if element.is_displayed()), None)

        return self.until(shown)

    def box(self, label):
        kinds = "self::input or self::textarea or self::select"
        return self.find(f"//label[text()='{label}']/..//*[{kinds}]")

    def type(self, label, text, then=Keys.TAB):
        self.box(label).send_keys(Keys.CONTROL, "a")
        self.box(label).send_keys(text, then)

    def press(self, label):
        self.find(f"//button[normalize-space()='{label}']").click()

    def text(self, part):
        return " ".join(e.text for e in self.driver.find_elements(By.CSS_SELECTOR, f".lx-{part}"))

    def expect(self, part, words):
        self.until(lambda: words in self.text(part))

    def click_cell(self, row, column):
        self.find("//*[contains(@class, 'lx-scene')][@data-revision]")
        actions = ActionChains(self.driver)
        place = self.driver.execute_script(FROM_CENTRE, row, column)
        actions.w3c_actions.pointer_action.move_to_location(*place).click()
        actions.perform()

    def run_all(self):
        self.until(lambda: self.driver.execute_script(KERNEL_IS_READY))
        self.driver.execute_script("jupyterapp.commands.execute('notebook:run-all-cells')")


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

"""Drive Firefox. Playwright cannot drive a stock one, so Selenium does."""

import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

from tests.browser.lab import give_up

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
        self.find(f"//button[normalize-space()='{label}' or @aria-label='{label}']").click()

    def text(self, part):
        return " ".join(e.text for e in self.driver.find_elements(By.CSS_SELECTOR, f".lx-{part}"))

    def expect(self, part, words):
        self.until(lambda: words in self.text(part))

    def click_cell(self, row, column):
        self.hover_cell(row, column)
        ActionChains(self.driver).click().perform()

    def hover_cell(self, row, column):
        self.find("//*[contains(@class, 'lx-scene')][@data-revision]")
        actions = ActionChains(self.driver)
        place = self.driver.execute_script(FROM_CENTRE, row, column)
        actions.w3c_actions.pointer_action.move_to_location(*place)
        actions.perform()

    def run_all(self):
        self.until(lambda: self.driver.execute_script(KERNEL_IS_READY))
        self.driver.execute_script("jupyterapp.commands.execute('notebook:run-all-cells')")

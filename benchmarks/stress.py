"""The first picture, and memory under hard use, in a real JupyterLab."""

import tempfile
import time
from pathlib import Path

import psutil

from layout_explorer.panels.states import PANEL_NAMES
from tests.browser.lab import chromium, jupyter_lab
from tests.browser.test_stress import CYCLE


def memory(lab, page):
    page.python("import gc; gc.collect()")
    tools = page.page.context.new_cdp_session(page.page)
    tools.send("HeapProfiler.collectGarbage")
    heap = tools.send("Runtime.getHeapUsage")["usedSize"]
    kernel = max(psutil.Process(lab.pid).children(), key=psutil.Process.create_time)
    return f"kernel {kernel.memory_info().rss / 2**20:.0f} MB, page {heap / 2**20:.0f} MB"


def one_explorer(lab):
    with lab.notebook("lx.explore()", run=False) as page:
        page.page.wait_for_timeout(3000)
        start = time.perf_counter()
        page.run_all()
        page.page.wait_for_selector(".lx-scene[data-revision]")
        yield f"first picture, imports included: {time.perf_counter() - start:.1f} s"
        explorer = page.explorer()
        for total in (500, 1000):
            explorer.control("Preset").locator("select").evaluate(CYCLE, 500)
            yield f"after {total} rapid changes: {memory(lab, page)}"
        for run in range(1, 51):
            page.command("notebook:run-cell")
            explorer.wait()
            if run in (10, 30, 50):
                yield f"after {run} re-runs: {memory(lab, page)}"
        start = time.perf_counter()
        explorer.set("Shape", "2048x2048")
        yield f"2048x2048: {time.perf_counter() - start:.1f} s, {memory(lab, page)}"
        explorer.set("Shape", "16x8")
        boxes = 0
        for panel in PANEL_NAMES:
            explorer.tab(panel.capitalize())
            for toggle in explorer.root.locator(".lx-top [data-key^='fold.']:visible").all():
                toggle.click()
            page.python("")
            for box in explorer.root.locator(":is(input[type=text], textarea):visible").all():
                boxes += 1
                for garbage in ("<b>((${", "-99999999999999999999", box.input_value()):
                    box.fill(garbage)
                    box.press("Tab")
        page.python("")
        tracebacks = page.page.locator(".jp-LogConsoleStatusItem:visible").count()
        yield f"garbage in {boxes} boxes: {tracebacks} kernel logs, {len(page.errors)} page errors"


def run():
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        jupyter_lab(browser, Path(folder)) as lab,
    ):
        yield from one_explorer(lab)
        with lab.notebook(*["lx.explore()"] * 10) as page:
            for number in range(10):
                page.scroll_to(number)
                page.explorer(number).set("Shape", "8x8")
            yield f"10 explorers: {memory(lab, page)}, {len(page.errors)} console errors"

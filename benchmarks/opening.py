"""The explorer in JupyterLab: the first picture, repaints and re-runs."""

import compileall
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.live import CHANGE_TO_PAINT
from tests.browser.lab import chromium, jupyter_lab

ROOT = Path(__file__).parents[1]
ROUNDS = 3
# From the command that runs the cell to the frame after the first picture is painted.
FIRST_PICTURE = """async () => {
  const start = performance.now();
  jupyterapp.commands.execute("notebook:run-cell");
  while (!document.querySelector(".lx-scene[data-revision]"))
    await new Promise((done) => setTimeout(done, 5));
  return performance.now() - start;
}"""


def heap_megabytes(page):
    tools = page.page.context.new_cdp_session(page.page)
    for _ in range(2):
        tools.send("HeapProfiler.collectGarbage")
    return tools.send("Runtime.getHeapUsage")["usedSize"] / 2**20


def repaint(page, explorer):
    order = explorer.control("Order").locator("select")
    samples = []
    for _ in range(9):
        page.page.wait_for_timeout(250)
        samples.append(order.evaluate(CHANGE_TO_PAINT))
    return statistics.median(samples)


def growth_per_rerun(page, explorer, runs=15):
    heaps = []
    for count in (3, runs):
        for _ in range(count):
            page.command("notebook:run-cell")
            explorer.wait()
        time.sleep(1)
        heaps.append(heap_megabytes(page))
    return (heaps[1] - heaps[0]) / runs


def measured(lab, with_reruns):
    with lab.notebook("lx.explore()", run=False) as page:
        page.page.wait_for_timeout(3000)
        figures = {"first picture, ms": page.page.evaluate(FIRST_PICTURE)}
        explorer = page.explorer()
        figures["change to painted at 16x8, ms"] = repaint(page, explorer)
        explorer.set("Shape", "1024x1024")
        for _ in range(3):
            explorer.slide("Threads")
        figures["change to painted at 1024x1024, ms"] = repaint(page, explorer)
        if with_reruns:
            figures["page growth for a re-run, MB"] = growth_per_rerun(page, explorer)
        return figures


def run():
    compileall.compile_dir(ROOT / "layout_explorer", quiet=1)  # as pip does when it installs
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        jupyter_lab(browser, Path(folder)) as lab,
    ):
        rounds = [measured(lab, with_reruns=number == 0) for number in range(ROUNDS)]
    for name in rounds[0]:
        yield f"{name}: {statistics.median(each[name] for each in rounds if name in each):.4g}"

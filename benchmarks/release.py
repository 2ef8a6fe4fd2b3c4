"""This tree beside the first release, in one run: the first picture, repaints and re-runs."""

import compileall
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.live import CHANGE_TO_PAINT
from tests.browser.lab import chromium, jupyter_lab

FIRST_RELEASE = "4eccaa2"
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


def measured(lab, package, with_reruns):
    with lab.notebook("lx.explore()", run=False) as page:
        page.python(f"import sys; sys.path.insert(0, {str(package)!r})")
        page.page.wait_for_timeout(3000)
        figures = {"first picture, ms": page.page.evaluate(FIRST_PICTURE)}
        assert page.python("print(lx.__file__)").startswith(str(package))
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
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        old, work = Path(folder, "old"), Path(folder, "work")
        work.mkdir()
        subprocess.run(["git", "clone", "--quiet", ROOT, old], check=True)
        subprocess.run(["git", "-C", old, "checkout", "--quiet", FIRST_RELEASE], check=True)
        for package in (old, ROOT):  # as pip does when it installs
            compileall.compile_dir(package / "layout_explorer", quiet=1)
        with jupyter_lab(browser, work) as lab:
            rounds = [
                [measured(lab, package, with_reruns=number == 0) for package in (old, ROOT)]
                for number in range(ROUNDS)
            ]
    for name in rounds[0][0]:
        before, now = (
            statistics.median(pair[side][name] for pair in rounds if name in pair[side])
            for side in (0, 1)
        )
        yield f"{name}: {now:.4g}, against {before:.4g} ({now / before:.2f} of it)"

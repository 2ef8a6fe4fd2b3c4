"""The explorer in a real JupyterLab: latency, kernel traffic and memory."""

import statistics
import tempfile
from pathlib import Path

import psutil

from tests.browser.lab import chromium, jupyter_lab

# From the menu's change event, through the kernel, to the frame after Bokeh has painted.
CHANGE_TO_PAINT = """async (select) => {
  const scene = select.closest(".lx-explorer").querySelector(".lx-scene");
  const painted = new Promise((done) =>
    new MutationObserver(done).observe(scene, { attributeFilter: ["data-revision"] }));
  const start = performance.now();
  select.selectedIndex = 1 - select.selectedIndex;
  select.dispatchEvent(new Event("change", { bubbles: true }));
  await painted;
  return performance.now() - start;
}"""
RAPID_CHANGES = """async (select, changes) => {
  for (let n = 0; n < changes; n++) {
    select.selectedIndex = 1 - select.selectedIndex;
    select.dispatchEvent(new Event("change", { bubbles: true }));
    await new Promise((done) => setTimeout(done, 10));
  }
}"""


def run():
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        jupyter_lab(browser, Path(folder)) as lab,
        lab.notebook("lx.explore()") as page,
    ):
        explorer = page.explorer()
        order, baseline = explorer.control("Order").locator("select"), None
        for shape in ("16x8", "256x256", "1024x1024"):
            if baseline:
                explorer.set("Shape", shape)
                for _ in range(3):
                    explorer.slide("Threads")
            samples = []
            for _ in range(15):
                page.page.wait_for_timeout(250)
                samples.append(order.evaluate(CHANGE_TO_PAINT))
            median = statistics.median(samples)
            baseline = baseline or median
            yield f"change to painted, {shape}: {median:.0f} ms ({median / baseline:.1f}x)"

        page.python("")
        page.sent.clear()
        for step in range(50):
            explorer.hover(0, step * 20, step * 20)
        yield f"kernel messages in 50 hovers: {len(page.sent)}"

        revision = "print(_.widget.packed['revision'])"
        before = int(page.python(revision))
        order.evaluate(RAPID_CHANGES, 30)
        page.page.wait_for_timeout(2000)
        yield f"30 rapid changes at 1024x1024: {int(page.python(revision)) - before} pictures built"

        (kernel,) = psutil.Process(lab.pid).children()
        peak = page.python("import resource; print(resource.getrusage(0).ru_maxrss)")
        now = kernel.memory_info().rss / 2**20
        yield f"kernel memory at 1024x1024: {now:.0f} MB, peak {int(peak) / 1024:.0f} MB"

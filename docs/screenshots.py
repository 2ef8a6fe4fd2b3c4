"""Redraw the pictures in docs/images from a real JupyterLab.

Given a folder, draw there instead the views that are hardest to read, in both themes and two sizes.
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

from tests.browser.lab import chromium, jupyter_lab
from tests.browser.test_launches import ARRAYS, TRANSPOSE
from tests.texts import ATTENTION_CONFLICT, PARTITION
from tests.tilelang_kernels import captured
from tests.website.visitor import Visitor, hosting

IMAGES = Path(__file__).parent / "images"
LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 390, "height": 844}
WINDOW = {"width": 1440, "height": 860}


def shoot(explorer, name):
    explorer.page.wait_for_timeout(300)
    explorer.settle()
    explorer.root.evaluate("root => root.scrollIntoView({block: 'center'})")
    explorer.page.screenshot(path=IMAGES / f"{name}.png", clip=explorer.root.bounding_box())


def launch(lab):
    cell = f"%%cuda_kernel a, b, n, grid=(2, 2), block=(32, 8)\n{TRANSPOSE}"
    with lab.notebook(ARRAYS, cell, viewport=WINDOW) as page:
        page.page.evaluate("jupyterapp.shell.collapseLeft()")
        page.go_to_cell(1)
        shoot(page.explorer(), "cuda")


def tour(explorer):
    explorer.set("Preset", "m16n8k16 accumulator")
    explorer.click(0, 9, 5)
    shoot(explorer, "explorer")

    explorer.tab("Warps")
    explorer.set("Block (x, y, z)", "32, 4")
    explorer.set("Extent (0: block)", "0")
    shoot(explorer, "election")

    explorer.tab("Compare")
    explorer.set("First layout", ATTENTION_CONFLICT)
    shoot(explorer, "compare")

    explorer.tab("Algebra")
    explorer.hover(1, 7, 5)
    shoot(explorer, "algebra")
    explorer.set("CuTe expression", PARTITION)
    explorer.hover(1, 2, 1)
    shoot(explorer, "partition")

    explorer.tab("Banks")
    with explorer.repainting():
        explorer.press("Apply swizzle")
    shoot(explorer, "banks")

    explorer.tab("Coalescing")
    shoot(explorer, "coalescing")

    explorer.tab("TMA")
    shoot(explorer, "tma")

    explorer.tab("Kernel")
    shoot(explorer, "kernel")

    explorer.tab("Instructions")
    explorer.click(3, 9, 5)
    shoot(explorer, "instruction")

    explorer.tab("Loops")
    explorer.hover(0, 0, 5)
    shoot(explorer, "loop")

    explorer.tab("Gather")
    explorer.set("Example", "A ragged tail")
    shoot(explorer, "gather")

    explorer.tab("Meshes")
    shoot(explorer, "mesh")


def isolate(explorer, thread):
    explorer.set("Isolate", thread)


def hardest_views(explorer):
    """Put each view on the screen in turn, and yield its name."""
    for _ in range(4):
        explorer.slide("Threads")
    for _ in range(3):
        explorer.slide("Replicas")
    yield "replicated"

    explorer.set("Preset", "128x128 accumulator")
    yield "large"

    isolate(explorer, "T127")
    yield "isolated"

    isolate(explorer, "")
    explorer.set("Preset", "Broken: slots collide")
    explorer.part("error-note").click()
    yield "broken"


def draw_hardest_views(lab, folder):
    for theme, window in product(("Light", "Dark"), (LAPTOP, PHONE)):
        with lab.notebook("lx.explore()", viewport=window, run=False) as page:
            page.command("apputils:change-theme", theme=f"JupyterLab {theme}")
            page.page.evaluate("jupyterapp.shell.collapseLeft()")
            page.run_all()
            explorer = page.explorer()
            for name in hardest_views(explorer):
                page.page.wait_for_timeout(300)
                shown = explorer.root if window == LAPTOP else explorer.scene
                shown.evaluate("element => element.scrollIntoView()")
                page.page.screenshot(path=folder / f"{name}-{theme}-{window['width']}.png")


def draw_manual(lab):
    with lab.notebook("lx.explore()", viewport=WINDOW) as page:
        tour(page.explorer())
    launch(lab)
    cells = {
        "conflict": f"lx.explore(state={captured.state('chained_products')!r})",
        "tensor-memory": "lx.explore(lx.instruction('cta_group::1.kind::f16.m64n64k16'))",
    }
    for name, cell in cells.items():
        with lab.notebook(cell, viewport=WINDOW) as page:
            shoot(page.explorer(), name)


def draw_front_page(browser):
    with hosting() as host:
        visitor = Visitor(browser, host, viewport=LAPTOP)
        visitor.page.context.route("**/packages.bin", lambda _: None)  # so that it is still loading
        visitor.page.goto(host.address)
        visitor.preview().hover(0, 9, 5)
        visitor.page.wait_for_timeout(1000)
        visitor.page.screenshot(path=IMAGES / "site.png", clip=LAPTOP | {"x": 0, "y": 0})


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        jupyter_lab(browser, Path(folder)) as lab,
    ):
        if len(sys.argv) > 1:
            draw_hardest_views(lab, Path(sys.argv[1]))
        else:
            draw_manual(lab)
            draw_front_page(browser)

"""Redraw the pictures in docs/images from a real JupyterLab."""

import tempfile
from pathlib import Path

from tests.browser.lab import chromium, jupyter_lab

IMAGES = Path(__file__).parent / "images"


def shoot(explorer, name):
    explorer.page.wait_for_timeout(300)
    explorer.page.screenshot(path=IMAGES / f"{name}.png", clip=explorer.root.bounding_box())


def tour(explorer):
    explorer.set("Preset", "m16n8k16 accumulator")
    explorer.click(0, 9, 5)
    shoot(explorer, "explorer")

    explorer.tab("Warps")
    explorer.set("Block (x, y, z)", "32, 4")
    explorer.set("Extent (0: block)", "0")
    shoot(explorer, "election")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        jupyter_lab(browser, Path(folder)) as lab,
        lab.notebook("lx.explore()", viewport={"width": 1440, "height": 1100}) as page,
    ):
        page.explorer().view("view => { view.roomForControls = 700; return view.refresh(); }")
        tour(page.explorer())

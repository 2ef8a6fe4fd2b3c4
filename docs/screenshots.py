"""Redraw the pictures in docs/images from a real JupyterLab."""

import tempfile
from pathlib import Path

from tests.browser.lab import chromium, jupyter_lab
from tests.texts import ATTENTION_CONFLICT

IMAGES = Path(__file__).parent / "images"


def shoot(explorer, name):
    explorer.page.wait_for_timeout(300)
    explorer.root.evaluate("root => root.scrollIntoView()")
    explorer.page.screenshot(path=IMAGES / f"{name}.png", clip=explorer.root.bounding_box())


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

    explorer.tab("Banks")
    with explorer.repainting():
        explorer.press("Apply swizzle")
    shoot(explorer, "banks")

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


def readings(page, ending):
    """The views that are hardest to read: replicas, a large tile, one thread, and a fault."""
    explorer = page.explorer()
    explorer.tab("Fragment")
    explorer.set("Preset", "Vectorised")
    for _ in range(4):
        explorer.slide("Threads")
    for _ in range(3):
        explorer.slide("Replicas")
    shoot(explorer, f"replicated{ending}")

    explorer.set("Preset", "128x128 accumulator")
    shoot(explorer, f"large{ending}")

    explorer.press("More")
    explorer.set("Isolate", "T127")
    shoot(explorer, f"isolated{ending}")
    explorer.press("More")

    explorer.set("Preset", "Broken: slots collide")
    explorer.part("error-note").click()
    shoot(explorer, f"broken{ending}")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        jupyter_lab(browser, Path(folder)) as lab,
        lab.notebook("lx.explore()", viewport={"width": 1440, "height": 1250}) as page,
    ):
        # A tall window holds a whole panel, while the grids are sized as on a laptop.
        page.page.evaluate("Object.defineProperty(window, 'innerHeight', {value: 800})")
        tour(page.explorer())

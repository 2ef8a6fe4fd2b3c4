"""`scene/` and `render/js/cells.js` state three rules twice: labels, ticks and linked cells."""

import numpy as np
import pytest

import layout_explorer as lx
from layout_explorer.render.files import file_bytes
from layout_explorer.scene.cells import Cells, with_partners
from layout_explorer.scene.model import Cell
from layout_explorer.views.registry import scene_of
from tests.examples import RESULTS

CASES = RESULTS | {
    "two to a cell": lambda: lx.Fragment(3, "rep * 3 + i", replicate=2),
    "copies in other slots": lambda: lx.Fragment.from_table([2], [[0, 1], [1, 0], [0, 1]]),
    "a wrapped vector": lambda: lx.distribute(40, 8),
    "negative offsets": lambda: lx.MemoryLayout((3, 3), "i * 3 - j"),
}
IN_THE_BROWSER = """() => {
  const { grids } = document.querySelector(".lx-scene").sceneView.scene;
  const upTo = (length) => Array.from({ length }, (_, n) => n);
  const { linkedCells, tickText } = mirrored;
  const partners = (number, cell) =>
    linkedCells(grids, number, cell).map(({ strong }) => [...strong].sort((a, b) => a - b));
  return grids.map((grid, number) => {
    const cells = upTo(grid.height * grid.width);
    return {
      labels: cells.map((cell) => (grid.label && grid.count(cell) ? grid.labelLines(cell) : [])),
      ticks: [grid.rows, grid.columns].map((axis) => upTo(axis.size).map((n) => tickText(axis, n))),
      partners: cells.map((cell) => partners(number, cell)),
    };
  });
}"""


def partners_in_python(scene, cell):
    by_grid = [set() for _ in scene.grids]
    for number, row, column in with_partners(scene, cell):
        by_grid[number].add(row * scene.grids[number].columns.size + column)
    return [sorted(cells) for cells in by_grid]


def in_python(scene, number):
    grid = scene.grids[number]
    labels = Cells(grid).labels(*grid.shape)
    places = list(np.ndindex(grid.shape))
    return {
        "labels": [labels.get(place, []) for place in places],
        "ticks": [[axis.tick(n) for n in range(axis.size)] for axis in (grid.rows, grid.columns)],
        "partners": [partners_in_python(scene, Cell(number, *place)) for place in places],
    }


@pytest.fixture(scope="module")
def page(browser):
    with browser.new_page() as opened:
        yield opened


@pytest.mark.parametrize("name", CASES)
def test_python_and_javascript_agree(name, page, tmp_path):
    scene = scene_of(CASES[name]())
    exposing = b"globalThis.mirrored = { linkedCells, tickText };</script>"
    path = tmp_path / "page.html"
    path.write_bytes(file_bytes(scene, "html").replace(b"</script>", exposing))
    page.goto(path.as_uri())
    page.wait_for_selector(".lx-scene[data-revision]")
    assert page.evaluate(IN_THE_BROWSER) == [in_python(scene, n) for n in range(len(scene.grids))]

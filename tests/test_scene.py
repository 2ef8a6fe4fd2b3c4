import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from layout_explorer.scene import palette
from layout_explorer.scene.cells import Cells, with_partners
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import Cell
from layout_explorer.views.fragment import fragment_scene
from tests.helpers import broken, mma, replicated

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "typical": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("vision", VISION)
@pytest.mark.parametrize("colours", [palette.distinct(), palette.grouped(32)], ids=["one", "many"])
def test_neighbouring_threads_differ_for_every_reader(vision, colours):
    linear = (colours[:, :3] / 255) ** 2.2 @ np.transpose(VISION[vision])
    seen = 255 * linear.clip(0, 1) ** (1 / 2.2)
    assert np.linalg.norm(np.diff(seen, axis=0), axis=1).min() > 15


def test_text_contrasts_with_its_cell():
    colours = np.random.default_rng(0).integers(0, 256, (500, 4), np.uint8) | np.uint8(
        [0, 0, 0, 255]
    )
    cell, ink = (
        palette.luminance(colours),
        palette.luminance(palette.colours(*palette.inks(colours))),
    )
    assert ((np.maximum(cell, ink) + 0.05) / (np.minimum(cell, ink) + 0.05)).min() >= 4.5


@given(st.lists(st.integers(1, 5), min_size=1, max_size=5) | st.tuples(st.integers(1, 300)))
def test_every_element_has_a_cell_of_its_own(shape):
    fragment = lx.distribute(shape, 8)
    tile = Cells(fragment_scene(fragment).grids[0])
    assert sorted(tile.first("element")[tile.count == 1]) == list(range(fragment.size))
    assert ((tile.count == 1) != (tile.marks == Mark.VOID)).all()


def test_cells_are_linked_to_every_replica():
    partners = set(with_partners(fragment_scene(replicated()), Cell(0, 0, 3)))
    assert partners == {Cell(0, 0, 3), *(Cell(1, thread, 0) for thread in range(3, 128, 8))}


def test_replicas_faults_and_holes_have_different_marks():
    assert Cells(fragment_scene(replicated()).grids[0]).marks.tolist() == [[Mark.REPLICA] * 8]
    assert (Cells(fragment_scene(broken()).grids[1]).marks == Mark.FAULT).all()
    holes = Cells(fragment_scene(lx.Fragment(3, "i % 2, i // 2")).grids[1])
    assert holes.marks.tolist() == [[0, 0], [0, Mark.EMPTY]]
    assert holes.colours[1, 1].tolist() != holes.colours[0, 0].tolist()


def test_isolation_keeps_a_replica_that_is_not_the_first():
    tile = Cells(fragment_scene(replicated(), thread=11).grids[0])
    assert (tile.colours[0, :, 3] == 255).tolist() == [n == 3 for n in range(8)]
    assert tile.labels(1, 8)[0, 3] == ["T11, T3", "… ×16 V0"]


def test_flipping_puts_threads_across():
    assert Cells(fragment_scene(mma(), flip=True).grids[1]).labels(4, 32)[3, 6] == ["(9,5)"]

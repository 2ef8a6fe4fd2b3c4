"""The Kernel panel around a report: its examples, its pictures and its fix. No compiler is used."""

import numpy as np
import pytest

import layout_explorer as lx
from layout_explorer.kernels.operation import base_name
from layout_explorer.panels import gallery
from layout_explorer.panels.states import PANEL_NAMES
from layout_explorer.scene.cells import Cells
from layout_explorer.scene.marks import Mark
from layout_explorer.views.kernel_rows import _before_its_loops
from layout_explorer.views.lanes import lanes_scene
from tests.page import ask, change, control, controls_of, edit, messages

# Whether it passes, and its sectors and wavefronts.
EXPECTED = {
    "CUDA: a direct transpose": (False, 512 + 4096, 0),
    "CUDA: a tile with a conflict": (False, 1024, 128 + 4096),
    "CUDA: a padded tile": (True, 1024, 256),
    "CUDA: a missing barrier": (False, 1024, 128 + 4096),
    "CUDA: x and y mixed up": (False, 8192, 0),
    "Triton: pairs at once": (True, 1024, 0),
    "TileLang: a swizzled tile": (True, 1024, 256),
}


def opened(title):
    explorer = lx.explore(panel="kernel")
    change(explorer, Examples=title)
    return explorer


@pytest.mark.parametrize("title", gallery.titles())
def test_an_example_opens_whole(title):
    explorer = opened(title)
    report = explorer.result
    assert (messages(explorer), control(explorer, "Examples")["value"]) == ("", title)
    assert ("source" in controls_of(explorer)) == title.startswith("CUDA")
    assert report.complete
    assert explorer.scene_as_seen().grids
    if title in EXPECTED:
        assert (report.ok, report.sectors, report.wavefronts) == EXPECTED[title]


@pytest.mark.parametrize(("stride", "passes"), [(1, 1), (2, 2), (32, 32), (33, 1)])
def test_a_request_takes_as_many_passes_as_its_wavefronts(stride, passes):
    memory = lx.MemoryLayout(32, f"{stride} * i")
    result = lx.bank_conflicts(lx.Fragment(32, "i"), memory, 4, "ld.b32")
    (grid,) = lanes_scene(result, None, 0).grids
    assert (grid.shape, result.wavefronts) == ((passes, 32), passes)
    assert grid.table["bank"].tolist() == [stride * lane % 32 for lane in range(32)]


def test_the_bytes_that_no_lane_wants_are_drawn_beside_the_others():
    reader = lx.Fragment.from_table(64, [[2 * lane] for lane in range(32)])
    (grid,) = lanes_scene(lx.coalescing(reader, lx.MemoryLayout(64, "i"), 4), None, 0).grids
    assert grid.title == "8 sectors"
    assert np.array_equal(Cells(grid).first("colour"), np.tile([0, 1], (8, 4)))


def test_an_element_is_followed_through_shared_memory_and_back():
    explorer = opened("CUDA: a padded tile")
    change(explorer, Draw="A path", Follow="in[37, 2]")
    table = explorer.scene_as_seen().grids[0].table
    assert table.format("{who} {what}") == [
        "thread (2, 5) of block (0, 1) reads in[37, 2]",
        "thread (2, 5) of block (0, 1) writes tile[5, 2]",
        "thread (5, 2) of block (0, 1) reads tile[5, 2]",
        "thread (5, 2) of block (0, 1) writes out[2, 37]",
    ]
    for typed, cause in (("in[64, 0]", "64"), ("n[0]", "no array n"), ("in", "such as")):
        change(explorer, Follow=typed)
        assert (cause in messages(explorer), control(explorer, "Follow")["blame"]) == (
            True,
            "invalid",
        )


def test_a_race_shows_where_its_barrier_is_missing_and_claims_no_clean_bill():
    scene = opened("CUDA: a missing barrier").scene_as_seen()
    assert scene.chooser.gap == "0:8"
    assert [words for _, words in scene.chips] == ["4 of 4 accesses counted"]


def test_a_fix_of_triton_has_its_lines_and_nothing_to_apply():
    controls = controls_of(opened("Triton: interleaved pairs"))
    assert [sign for sign, _ in controls["diff"]["value"]["lines"]] == [*"−−−−++"]
    assert "apply" not in controls


def test_a_cell_is_not_named_by_its_number():
    assert [base_name(x) for x in ("/tmp/ipykernel_7/4052.py", "a/k2.py")] == ["cell.py", "k2.py"]


def test_an_edit_of_the_source_stays_and_a_run_of_typing_is_undone_at_once():
    explorer = opened("CUDA: a padded tile")
    text = controls_of(explorer)["source"]["value"]
    for typed in ("i", "in", "int"):
        edit(explorer, "source", typed + text)
    assert controls_of(explorer)["source"]["value"] == "int" + text
    ask(explorer, "undo")
    assert controls_of(explorer)["source"]["value"] == text


@pytest.mark.parametrize("panel", PANEL_NAMES)
def test_every_box_takes_its_own_value_back(panel):
    explorer = opened("CUDA: a padded tile") if panel == "kernel" else lx.explore(panel=panel)
    boxes = {key: each for key, each in controls_of(explorer).items() if "value" in each}
    for key, box in boxes.items():
        if box["kind"] != "Diff" and not box["disabled"]:
            edit(explorer, key, box["value"])
            assert controls_of(explorer)[key]["value"] == box["value"], key


@pytest.mark.parametrize(("other", "gap"), [(1, 3), (4, 5), (7, 5), (9, 3)])
def test_a_barrier_leaves_only_the_loops_that_lack_the_other_access(other, gap):
    text = "  a;\n\n  for (;;) {\n    b;\n    if (x)\n      here;\n    c;\n  }\n  d;"
    assert _before_its_loops(dict(enumerate(text.splitlines(), 1)), 6, other) == gap


def test_what_an_access_leaves_alone_is_not_drawn_as_a_fault():
    explorer = opened("CUDA: a strided sum")
    change(explorer, Draw="Layout")
    (grid,) = explorer.scene_as_seen().grids
    assert grid.marks is None or not (grid.marks & Mark.FAULT).any()

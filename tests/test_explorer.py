"""The panels, driven from Python. `tests/browser` checks what reaches the screen."""

import ipywidgets
import pytest

import layout_explorer as lx
from layout_explorer.widgets import controls
from layout_explorer.widgets.explorer import _PANELS
from layout_explorer.widgets.fragment_settings import PRESETS
from tests import texts
from tests.helpers import mma, replicated


@pytest.fixture
def explorer():
    opened = lx.explore()
    yield opened
    opened.close()


def control(explorer, label):
    widgets = controls.descendants(explorer._open(explorer._current))
    return next(w for w in widgets if getattr(w, "description", None) == label)


def change(explorer, **values):
    for label, value in values.items():
        control(explorer, label.replace("_", " ")).value = value


def messages(explorer):
    rows = [w for w in controls.descendants(explorer.widget) if isinstance(w, controls.Row)]
    return "".join(row._message.value for row in rows)


def test_sliders_write_the_formulas(explorer):
    change(explorer, Vector_width=2)
    assert control(explorer, "Thread formula").value == "i % 8 * 4 + j // 2"
    assert explorer.layout == mma()


@pytest.mark.parametrize("preset", PRESETS)
def test_presets(explorer, preset):
    change(explorer, Preset=preset)
    assert messages(explorer) == ""
    assert explorer.layout.ok == ("Broken" not in preset)


def test_typed_formulas_survive_a_new_shape_and_can_be_restored(explorer):
    change(explorer, Thread_formula="j", Slot_formula="i", Shape="3 x 5")
    typed = lx.Fragment((3, 5), "j, i")
    assert explorer.layout == typed
    change(explorer, Threads=64)
    assert explorer.layout == lx.distribute((3, 5), 64, vector=4)
    control(explorer, "Restore").click()
    assert explorer.layout == typed


def test_bad_input_keeps_the_last_good_layout(explorer):
    before = explorer.layout
    change(explorer, Thread_formula="<b>i")
    assert "&lt;b&gt;i" in messages(explorer)
    assert explorer.layout == before
    change(explorer, Thread_formula="i * 8 + j")
    assert (messages(explorer), len(explorer.layout.threads)) == ("", 128)


def test_the_layout_is_settable(explorer):
    explorer.layout = replicated()
    assert control(explorer, "Thread formula").value == "rep * 8 + i"
    explorer.layout = shuffled = lx.Fragment(5, lambda i: ([3, 0, 4, 1, 2][i], 0))
    change(explorer, Colour_by="slot")
    assert explorer.result is shuffled


@pytest.mark.parametrize("panel", _PANELS)
def test_garbage_in_any_box_is_a_message_not_an_exception(panel):
    explorer = lx.explore(panel=panel)
    boxes = ipywidgets.Text | ipywidgets.Textarea
    for box in [w for w in controls.descendants(explorer.widget) if isinstance(w, boxes)]:
        good = box.value
        for garbage in ("-1", "0", "9" * 30, "9" * 5000, "((", "1e99", "{x}", "²", " ", "\0", good):
            box.value = garbage
        assert not explorer._open(panel)._picture.stale, box.description
    explorer.close()


def test_closing_frees_every_widget():
    alive = ipywidgets.widgets.widget._instances
    before = set(alive)
    explorer = lx.explore()
    for panel in _PANELS:
        explorer._open(panel)
    explorer.close()
    assert [alive[key] for key in set(alive) - before] == []


def test_a_loaded_layout_keeps_its_block_and_its_formulas(explorer):
    explorer.layout = lx.Fragment((16, 8), "i * 8 + j, 0", threads=32)
    change(explorer, Slot_formula="0 + 0", Shape="8x8")
    assert explorer.layout == lx.Fragment((8, 8), "i * 8 + j, 0")
    assert not explorer.layout.ok


def test_pasting_asks_only_what_the_text_leaves_open(explorer):
    change(explorer, Paste_a_layout=texts.MMA_CUTE)
    assert isinstance(explorer.layout, lx.MemoryLayout)
    change(explorer, Likely_shapes="16x8")
    assert explorer.layout == mma()
    change(
        explorer,
        Paste_a_layout="S<3,4,3> o 0 o (32,8):(1,32)",
        Swizzle_unit="byte",
        Element_bytes="4",
    )
    assert explorer.layout.offsets[0, 1] == 36


def test_explore_takes_text():
    assert lx.explore(texts.ATTENTION_CONFLICT).result.verdict == "shared_memory"
    assert lx.explore(texts.ATTENTION_CONFLICT, panel="compare").result.verdict == "shared_memory"
    assert lx.explore(texts.DUMP).layout == mma()
    with pytest.raises(lx.LayoutError, match="No layout"):
        lx.explore("what?")


def test_layouts_are_handed_to_the_banks_panel(explorer):
    change(explorer, Paste_a_layout="(16,8):(64,1)")
    control(explorer, "Send to Banks").click()
    explorer.layout = mma()
    control(explorer, "Send to Banks").click()
    change(explorer, Its_instruction="matrix.x2")
    assert (explorer.result.op, explorer.result.ways) == ("ldmatrix.x2", 8)


def test_the_sliders_follow_a_loaded_layout(explorer):
    explorer.layout = replicated()
    change(explorer, Replicas=1, Threads=8)
    assert explorer.layout == lx.distribute(8, 8)


def test_a_closed_explorer_comes_back_as_it_was(explorer):
    change(explorer, Shape="4x4")
    explorer.close()
    assert explorer.layout.shape == (4, 4)

"""The panels, driven from Python. `tests/browser` checks what reaches the screen."""

import ipywidgets
import pytest

import layout_explorer as lx
from layout_explorer.panels.fragment import PRESETS
from layout_explorer.panels.states import PANEL_NAMES
from tests import texts
from tests.helpers import mma, replicated
from tests.test_state import BLOCKED


@pytest.fixture
def explorer():
    opened = lx.explore()
    yield opened
    opened.close()


def controls_of(explorer):
    """Those on the screen, once every fold is open."""
    screen = explorer._on_screen()
    widgets = screen.bindings[explorer.state["panel"]].widgets
    for key in ("fold.paste", "fold.more", "checking"):
        if key in widgets:
            widgets[key].value = True
    rows = [*screen._above.children, *screen._below.children]
    return [widget for row in rows for widget in row.children]


def control(explorer, label):
    return next(widget for widget in controls_of(explorer) if widget.description == label)


def change(explorer, **values):
    for label, value in values.items():
        control(explorer, label.replace("_", " ")).value = value


def messages(explorer):
    words = explorer._on_screen().picture.words
    return words["problem"] + words["notice"]


def test_sliders_write_the_formulas(explorer):
    change(explorer, Vector_width=2)
    assert control(explorer, "Thread formula").value == "i % 8 * 4 + j // 2"
    assert explorer.layout == mma()


@pytest.mark.parametrize("preset", PRESETS)
def test_presets(explorer, preset):
    change(explorer, Preset=preset)
    assert messages(explorer) == ""
    assert explorer.layout.ok == ("Broken" not in preset)


def test_typed_formulas_survive_a_new_shape_and_come_back_on_undo(explorer):
    change(explorer, Thread_formula="j", Slot_formula="i", Shape="3 x 5")
    typed = lx.Fragment((3, 5), "j, i")
    assert explorer.layout == typed
    change(explorer, Threads=64)
    assert explorer.layout == lx.distribute((3, 5), 64)
    explorer._screen._requested("undo", None)
    assert explorer.layout == typed


def test_bad_input_keeps_the_last_good_layout(explorer):
    before = explorer.layout
    change(explorer, Thread_formula="<b>i")
    assert "<b>i" in messages(explorer)
    assert (explorer.layout, explorer.result) == (before, None)
    change(explorer, Thread_formula="i * 8 + j")
    assert (messages(explorer), len(explorer.layout.threads)) == ("", 128)


def test_the_layout_is_settable(explorer):
    explorer.layout = replicated()
    assert control(explorer, "Thread formula").value == "rep * 8 + i"
    explorer.layout = shuffled = lx.Fragment(5, lambda i: ([3, 0, 4, 1, 2][i], 0))
    change(explorer, Colour_by="slot")
    assert explorer.result is shuffled


@pytest.mark.parametrize("panel", PANEL_NAMES)
def test_garbage_in_any_box_is_a_message_not_an_exception(panel):
    explorer = lx.explore(panel=panel)
    boxes = ipywidgets.Text | ipywidgets.Textarea
    for box in [w for w in controls_of(explorer) if isinstance(w, boxes)]:
        good = box.value
        for garbage in ("-1", "0", "9" * 30, "9" * 5000, "1e99", "{x}", "²", " ", "\0", "(( ?"):
            box.value = garbage
            assert bool(messages(explorer)) == (explorer.result is None), (box.description, garbage)
        if box.description not in ("Name", "Python source"):  # which may be anything
            assert messages(explorer), box.description
            assert {"lx-invalid", "lx-asked"} & set(box._dom_classes), box.description
        box.value = good
        assert messages(explorer) == "", box.description
    explorer.close()


def test_closing_frees_every_widget():
    alive = ipywidgets.widgets.widget._instances
    explorer = lx.explore()
    before = set(alive)
    for panel in PANEL_NAMES:
        explorer._on_screen()._requested("tab", panel)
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
        Shape="",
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


def test_an_answer_does_not_pass_to_another_kind_of_paste(explorer):
    change(explorer, Paste_a_layout=BLOCKED, Shape="32x32")
    change(explorer, Paste_a_layout="(32,32):(1,32)")
    assert isinstance(explorer.result, lx.MemoryLayout)


def test_spare_threads_do_not_limit_the_next_layout(explorer):
    explorer.layout = lx.distribute((4, 4), threads=64)
    change(explorer, Shape="16x16", Thread_formula="i * 16 + j", Slot_formula="0")
    assert (explorer.result.ok, len(explorer.result.threads)) == (True, 256)


def test_an_edited_operand_keeps_its_type(explorer):
    explorer.layout = "m16n8k8.row.col.f32.tf32:A"
    change(explorer, Slot_formula=control(explorer, "Slot formula").value + " + 0")
    control(explorer, "Send to Banks").click()
    assert (explorer.result.element_bytes, explorer.result.ways) == (4, 2)


def test_undo_returns_text_that_was_typed_and_then_deleted(explorer):
    text = "(4,8):(8,1)"
    for length in [*range(1, len(text) + 1), *reversed(range(len(text)))]:
        change(explorer, Paste_a_layout=text[:length])
    explorer._screen._requested("undo", None)
    assert control(explorer, "Paste a layout").value == text


def test_a_swizzle_on_a_swizzled_layout_is_said(explorer):
    explorer.layout = "Sw<3,3,3> o 0 o (16,64):(64,1)"
    control(explorer, "Send to Banks").click()
    change(explorer, Swizzle="128-byte")
    assert any("cancels out" in note.message for note in explorer.scene_as_seen().notes)


def test_a_conflict_in_the_fragment_panel_alone_gives_its_first_layout_and_says_so():
    explorer = lx.explore(texts.ATTENTION_CONFLICT, panel="fragment")
    assert explorer.layout == lx.parse_all(texts.ATTENTION_CONFLICT)["loop"]
    assert any("only one of them" in note.message for note in explorer.scene_as_seen().notes)

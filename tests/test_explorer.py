"""The panels, driven from Python. `tests/browser` checks what reaches the screen."""

import random

import ipywidgets
import pytest

import layout_explorer as lx
from layout_explorer.panels.fragment import PRESETS
from layout_explorer.panels.states import PANEL_NAMES
from tests import texts
from tests.helpers import mma, replicated
from tests.page import ask, change, control, controls_of, edit, messages, press
from tests.test_state import BLOCKED


@pytest.fixture
def explorer():
    opened = lx.explore()
    yield opened
    opened.close()


def test_sliders_write_the_formulas(explorer):
    change(explorer, Vector_width=2)
    assert control(explorer, "Thread formula")["value"] == "i % 8 * 4 + j // 2"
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
    ask(explorer, "undo")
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
    assert control(explorer, "Thread formula")["value"] == "rep * 8 + i"
    explorer.layout = shuffled = lx.Fragment(5, lambda i: ([3, 0, 4, 1, 2][i], 0))
    change(explorer, Colour_by="slot")
    assert explorer.result is shuffled


@pytest.mark.parametrize("panel", PANEL_NAMES)
def test_garbage_in_any_box_is_a_message_not_an_exception(panel):
    explorer = lx.explore(panel=panel)
    if panel == "warps":
        edit(explorer, "checking", True)
    for key, box in controls_of(explorer).items():
        if box["kind"] not in ("Text", "Area") or box["disabled"]:
            continue
        for garbage in ("-1", "0", "9" * 30, "9" * 5000, "1e99", "{x}", "²", " ", "\0", "(( ?"):
            edit(explorer, key, garbage)
            assert bool(messages(explorer)) == (explorer.result is None), (key, garbage)
        if key not in ("name", "python"):  # which may be anything
            assert messages(explorer), key
            assert controls_of(explorer)[key]["blame"], key
        edit(explorer, key, box["value"])
        assert messages(explorer) == "", key
    explorer.close()


def test_closing_frees_every_widget():
    alive = ipywidgets.widgets.widget._instances
    explorer = lx.explore()
    before = set(alive)
    for panel in PANEL_NAMES:
        ask(explorer, "tab", panel)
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
    press(explorer, "Send to Banks")
    explorer.layout = mma()
    press(explorer, "Send to Banks")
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
    change(explorer, Slot_formula=control(explorer, "Slot formula")["value"] + " + 0")
    press(explorer, "Send to Banks")
    assert (explorer.result.element_bytes, explorer.result.ways) == (4, 2)


def test_undo_returns_text_that_was_typed_and_then_deleted(explorer):
    text = "(4,8):(8,1)"
    for length in [*range(1, len(text) + 1), *reversed(range(len(text)))]:
        change(explorer, Paste_a_layout=text[:length])
    ask(explorer, "undo")
    assert control(explorer, "Paste a layout")["value"] == text


def test_a_swizzle_on_a_swizzled_layout_is_said(explorer):
    explorer.layout = "Sw<3,3,3> o 0 o (16,64):(64,1)"
    press(explorer, "Send to Banks")
    change(explorer, Swizzle="128-byte")
    assert any("cancels out" in note.message for note in explorer.scene_as_seen().notes)


def test_a_conflict_in_the_fragment_panel_alone_gives_its_first_layout_and_says_so():
    explorer = lx.explore(texts.ATTENTION_CONFLICT, panel="fragment")
    assert explorer.layout == lx.parse_all(texts.ATTENTION_CONFLICT)["loop"]
    assert any("only one of them" in note.message for note in explorer.scene_as_seen().notes)


def test_a_lecturers_own_sliders_drive_it_and_follow_it(explorer):
    threads, copies, shape = (
        ipywidgets.IntSlider(8),
        ipywidgets.IntSlider(2),
        ipywidgets.Text("4x4"),
    )
    for own, name in ((threads, "threads"), (copies, "replicate"), (shape, "shape")):
        ipywidgets.link((own, "value"), (explorer.widget, name))
    assert ipywidgets.VBox([threads, explorer.widget]).children[1] is explorer.widget
    assert explorer.layout == lx.distribute((4, 4), 8, vector=4, replicate=2)
    change(explorer, Threads=16)
    assert threads.value == 16
    threads.value = 0
    assert ("Threads must be" in messages(explorer), explorer.widget.threads) == (True, 16)


def test_a_link_and_copied_code_hold_only_what_was_changed(explorer):
    change(explorer, Shape="4x4")
    replies = []
    explorer.widget.page.send = lambda reply, _: replies.append(reply)
    ask(explorer, "code")
    assert len(replies[0]["link"]) < 160
    assert len(replies[0]["text"].splitlines()) < 8
    assert lx.explore(state=replies[0]["link"]).state == explorer.state


def test_a_search_lands_on_a_whole_tile():
    explorer = lx.explore(panel="instructions")
    change(explorer, Name_or_shape="tcgen05")
    assert explorer.result.c.shape == (32, 8)


def test_an_illegal_box_cannot_be_sent():
    explorer = lx.explore(lx.tma_box((8, 64), (2, 6), 8, 32))
    assert control(explorer, "Send to Banks")["disabled"]


def test_a_layout_with_no_short_formula_reaches_compare_as_itself(explorer):
    order = random.Random(0).sample(range(2048), 2048)
    explorer.layout = lx.Fragment.from_table(2048, [order[n::32] for n in range(32)])
    press(explorer, "Send to Compare")
    second = control(explorer, "Second layout")
    assert (second["value"], "2048" in second["hint"]) == ("", True)

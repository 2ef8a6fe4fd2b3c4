"""The screen is a function of the state, and a stored state opens whole."""

import base64
import json
import random
import zlib
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import layout_explorer as lx
from layout_explorer.panels import controls, packing, stored
from layout_explorer.panels.session import rules_of
from layout_explorer.panels.states import PANEL_NAMES, KernelState
from layout_explorer.render import browser
from tests import texts
from tests.helpers import mma, replicated
from tests.kernels import ir

SAMPLES = Path(__file__).parent / "states"
BLOCKED = (
    "#ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 4], warpsPerCTA = [1, 1], "
    "order = [1, 0]}>"
)
UNREADABLE = "(( what"
DEFAULT_PYTHON = KernelState().python
OWNERS = random.Random(0).sample(range(97), 97)
SHUFFLED = lx.Fragment(97, lambda i: (OWNERS[i], 0))  # no formula gives it
WORDS = ["", UNREADABLE, "0", "4", "64", "8x8", "16x8", "i * 2 + j", "j", "T3", "1, 1", "3, 3, 3"]
PASTES = ["", UNREADABLE, BLOCKED, texts.MMA_CUTE, "(8,8):(1,8)", texts.ATTENTION_CONFLICT]
PASTES += [texts.PAIR_MMA, "tmem_[32b](0x0000.0000) o (_32,_8):(_65536,_1)"]
PASTES += [texts.DUMP, texts.DIAGONAL_ERROR, ir.STRIDED_COPY]
PASTES += ["A = (?,8):(8,1); coalesce(zipped_divide(A, (2,4)))"]


def on_screen(explorer):
    """Each control that shows, with its value, and all that the picture says."""
    screen = explorer._on_screen()
    panel = explorer.state["panel"]
    widgets = screen.bindings[panel].widgets
    rows = [*screen._above.children, *screen._below.children]
    showing = [widget for row in rows for widget in row.children]
    boxes = {
        key: (getattr(widget, "value", widget.description), widget.disabled, widget._dom_classes)
        for key, widget in widgets.items()
        if widget in showing
    }
    words = screen.picture.words | {"notice": "", "blank": False}
    drawn = None if words["problem"] else screen.picture.packed | {"revision": 0}
    return boxes, words, screen.picture.selection, drawn


def unfold(explorer):
    widgets = explorer._on_screen().bindings[explorer.state["panel"]].widgets
    for key in [key for key in widgets if key.startswith("fold.")]:
        widgets[key].value = True


class Exploring(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.explorer = lx.explore()
        self.screen = self.explorer._on_screen()

    def teardown(self):
        self.explorer.close()

    @rule(panel=st.sampled_from(PANEL_NAMES))
    def turn(self, panel):
        self.screen._requested("tab", panel)

    @rule(data=st.data(), times=st.integers(1, 3))
    def use_controls(self, data, times):
        for _ in range(times):
            before = self.explorer.state["panels"]
            self.use_one(data)
            if (after := self.explorer.state["panels"]) != before:
                self.screen._requested("undo", None)
                self.screen._requested("redo", None)
                assert self.explorer.state["panels"] == after

    def use_one(self, data):
        unfold(self.explorer)
        panel = self.explorer.state["panel"]
        showing = on_screen(self.explorer)[0]
        usable = [c for c in controls.controls_in(rules_of(panel).FORM) if c.key in showing]
        control = data.draw(st.sampled_from([c for c in usable if not showing[c.key][1]]))
        widget = self.screen.bindings[panel].widgets[control.key]
        match control:
            case controls.Button():
                widget.click()
            case controls.Menu() | controls.Slider():
                widget.index = data.draw(st.integers(0, min(len(widget.options), 12) - 1))
            case controls.Stepper():
                widget.value = data.draw(st.integers(0, widget.max))
            case controls.Area():
                widget.value = data.draw(st.sampled_from(PASTES))
            case controls.Text():
                widget.value = data.draw(st.sampled_from(WORDS))
            case _:
                widget.value = not widget.value

    @rule(layout=st.sampled_from([mma(), replicated(), SHUFFLED, lx.parse("(8,8):(1,9)")]))
    def assign(self, layout):
        self.explorer.layout = layout

    @rule(way=st.sampled_from(["undo", "redo"]))
    def travel(self, way):
        self.screen._requested(way, None)

    @rule(cell=st.tuples(st.integers(0, 1), st.integers(0, 3), st.integers(0, 3)))
    def click(self, cell):
        self.screen.picture._on_pin(cell)

    @invariant()
    def equals_a_fresh_explorer(self):
        if self.explorer._session.state.panels.kernel.python not in ("", DEFAULT_PYTHON):
            return  # a state leaves out the text that is no part of the kernel
        packing._alive.clear()  # so that each layout is rebuilt from what was stored
        fresh = lx.explore(state=json.loads(json.dumps(self.explorer.state)))
        for explorer in (self.explorer, fresh):
            unfold(explorer)
        assert on_screen(fresh) == on_screen(self.explorer)
        fresh.close()

    @invariant()
    def has_no_verdict_on_unread_input(self):
        boxes, words, _, _ = on_screen(self.explorer)
        values = {key: value for key, (value, _, _) in boxes.items() if key != "name"}
        if UNREADABLE in values.values():
            assert words["problem"]
        if words["problem"]:
            assert (self.explorer.result, words["code"], words["detail"]) == (None, [], "")


TestExploring = Exploring.TestCase
TestExploring.settings = settings(max_examples=40, stateful_step_count=20)


def test_each_sample_of_version_1_opens_as_it_was_saved():
    summaries = json.loads((SAMPLES / "summaries.json").read_text(encoding="utf-8"))
    for name, expected in summaries.items():
        text = (SAMPLES / name).read_text(encoding="utf-8")
        session = lx.explore(state=text)._session
        found = {panel: session.outcome(panel).scene.summary for panel in expected}
        assert found == expected
    assert len(summaries) == len(list(SAMPLES.glob("version-*"))) > 0


@pytest.mark.parametrize("layout", [SHUFFLED, replicated(), lx.parse("Sw<3,3,3> o (8,64):(64,1)")])
def test_a_link_and_a_cell_reopen_any_layout(layout):
    explorer = lx.explore(layout)
    explorer._session.pin((0, 0, 1))
    state = explorer._session.state
    packing._alive.clear()
    assert lx.explore(state=f"http://127.0.0.1/#{stored.as_link(state)}").layout == layout
    *setup, last = stored.as_code(state, alone=False).splitlines()
    names = {}
    exec("\n".join([*setup, f"reopened = {last}"]), names)  # noqa: S102 - our own cell
    assert names["reopened"].state == explorer.state
    assert browser.pack(names["reopened"].scene_as_seen()) == browser.pack(explorer.scene_as_seen())


def link_of(content):
    return "state=" + base64.urlsafe_b64encode(zlib.compress(content)).decode()


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({}, "no version"),
        ([1], "no version"),
        ({"version": 2}, "newer"),
        ({"version": 1, "panel": "nowhere"}, "no panel"),
        ({"version": 1, "panels": {"fragment": {"threads": "many"}}}, "fragment.threads"),
        ({"version": 1, "panels": {"fragment": {"colour": 1}}}, "has no 'colour'"),
        (link_of(b'{"version": 1}')[:-8], "cut short"),
        (link_of(b"[" * 100_000), "damaged"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_state_is_refused(state, cause):
    with pytest.raises(lx.LayoutError, match=cause):
        lx.explore(state=state)


def test_an_overlong_link_is_refused_as_a_link():
    with pytest.raises(lx.LayoutError, match=r"link was not opened.*limit is 2,000,000"):
        stored.from_address("#state=" + "A" * 2_000_000)


def test_an_oversized_state_is_refused_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(stored, "MAX_STATE_CHARACTERS", 1000)
    with pytest.raises(lx.LayoutError, match="over 1,000 characters"):
        lx.explore(state=link_of(b" " * 10_000))


def test_a_damaged_table_gives_no_layout():
    state = lx.explore(SHUFFLED).state
    state["panels"]["fragment"]["paste"]["sent"]["table"] = "AAAA"
    with pytest.raises(lx.LayoutError, match="damaged"):
        _ = lx.explore(state=state).layout


def test_undo_returns_what_a_slider_a_preset_or_a_send_replaced():
    session = lx.explore()._session
    session.edit("loops", "source", "for i in T.Parallel(4): A[i, 0] = 1")
    session.edit("fragment", "thread_formula", "j * 16 + i")
    typed = session.state.panels
    for key, value in (("threads", 64), ("threads", 128), ("preset", "Rank 3"), ("send.loops", 0)):
        session.edit("fragment", key, value)
    for _ in range(3):  # the two steps of the slider are one
        session.undo()
    assert session.state.panels == typed

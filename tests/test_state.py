"""The screen is a function of the state, and a stored state opens whole."""

import base64
import dataclasses
import json
import random
import typing
import zlib
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import layout_explorer as lx
from layout_explorer.panels import packing, stored
from layout_explorer.panels.states import PANEL_NAMES, ExplorerState, KernelState
from layout_explorer.render import browser
from tests import texts
from tests.helpers import mma, replicated
from tests.kernels import ir
from tests.page import ask, controls_of, edit

SAMPLES = Path(__file__).parent / "states"
BLOCKED = (
    "#ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 4], warpsPerCTA = [1, 1], "
    "order = [1, 0]}>"
)
SLOW = ("run", "apply")  # they compile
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
    """Each control that shows, and all that the picture says."""
    boxes = controls_of(explorer)
    words = explorer.widget.words | {"notice": "", "blank": False}
    drawn = None if words["problem"] else explorer.widget.packed | {"revision": 0}
    return boxes, words, drawn


def values_for(control):
    match control["kind"]:
        case "Menu":
            return st.sampled_from(control["options"][:12])
        case "Slider":
            return st.sampled_from(control["stops"][:12])
        case "Stepper":
            return st.integers(0, max(control["count"] - 1, 1))
        case "Area" | "Source":
            return st.sampled_from(PASTES)
        case "Text":
            return st.sampled_from(WORDS)
        case "Check" | "Toggle":
            return st.just(not control["value"])
    return st.none()


class Exploring(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.explorer = lx.explore()

    def teardown(self):
        self.explorer.close()

    @rule(panel=st.sampled_from(PANEL_NAMES))
    def turn(self, panel):
        ask(self.explorer, "tab", panel)

    @rule(data=st.data(), times=st.integers(1, 3))
    def use_controls(self, data, times):
        for _ in range(times):
            before = self.explorer.state["panels"]
            self.use_one(data)
            if (after := self.explorer.state["panels"]) != before:
                ask(self.explorer, "undo")
                ask(self.explorer, "redo")
                assert self.explorer.state["panels"] == after

    def use_one(self, data):
        enabled = (each for each in controls_of(self.explorer).values() if not each["disabled"])
        usable = [
            x for x in enabled if x["kind"] not in ("Upload", "Diff") and x["key"] not in SLOW
        ]
        control = data.draw(st.sampled_from(usable))
        edit(self.explorer, control["key"], data.draw(values_for(control)))

    @rule(layout=st.sampled_from([mma(), replicated(), SHUFFLED, lx.parse("(8,8):(1,9)")]))
    def assign(self, layout):
        self.explorer.layout = layout

    @rule(way=st.sampled_from(["undo", "redo"]))
    def travel(self, way):
        ask(self.explorer, way)

    @rule(cell=st.tuples(st.integers(0, 1), st.integers(0, 3), st.integers(0, 3)))
    def click(self, cell):
        revision = self.explorer.widget.packed["revision"]
        ask(self.explorer, "select", {"selection": {"cell": cell}, "revision": revision})

    @invariant()
    def equals_a_fresh_explorer(self):
        if self.explorer._session.state.panels.kernel.python not in ("", DEFAULT_PYTHON):
            return  # a state leaves out the text that is no part of the kernel
        packing._alive.clear()  # so that each layout is rebuilt from what was stored
        fresh = lx.explore(state=json.loads(json.dumps(self.explorer.state)))
        assert on_screen(fresh) == on_screen(self.explorer)
        fresh.close()

    @invariant()
    def has_no_verdict_on_unread_input(self):
        boxes, words, _ = on_screen(self.explorer)
        values = {key: box.get("value") for key, box in boxes.items() if key != "name"}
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


def test_the_defaults_that_a_link_leaves_out_never_change():
    pinned = json.loads((SAMPLES / "defaults.json").read_text(encoding="utf-8"))
    now = defaults_of(ExplorerState)
    now = {key: now[key] for key in now if not key.startswith(("Panels.", "ExplorerState.panels"))}
    assert {key: now.get(key) for key in pinned} == pinned
    assert sorted(now.keys() - pinned.keys()) == [], "Add these to defaults.json."


def defaults_of(kind):
    """Of each field of a record, and of all the records that it may hold."""
    found = {}
    for name, hint in typing.get_type_hints(kind).items():
        found[f"{kind.__name__}.{name}"] = stored._plain(getattr(kind(), name))
        for inner in filter(dataclasses.is_dataclass, (hint, *typing.get_args(hint))):
            found |= defaults_of(inner)
    return found

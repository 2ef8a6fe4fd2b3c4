"""An explorer's state, its history, and every way in which it changes."""

import os
import re
from dataclasses import replace
from importlib import import_module
from typing import Any, Protocol, cast, runtime_checkable

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.result import Result
from layout_explorer.panels.controls import Area, Row, Slider, Source, Stepper, controls_in
from layout_explorer.panels.outcome import Outcome
from layout_explorer.panels.states import (
    PANEL_NAMES,
    ExplorerState,
    FragmentState,
    value_at,
    with_value,
)
from layout_explorer.scene.model import Scene

_PASTES = ("panels.fragment.paste.text", "panels.compare.first.text", "panels.compare.second.text")
_COMPILED = re.compile(r"tt\.func|\.entry\b")
_CUTE = re.compile(r"\b(?:cute::|namespace cute|make_layout|make_tiled_|Layout<)")
_KEYSTROKE = 2  # the most characters by which one key changes a text's length


class Rules(Protocol):
    """What every panel's module has. It may also have `REOPENS`: by the type of a result, the
    function that gives the state in which the panel shows it.
    """

    FORM: tuple[Row, ...]

    def examine(self, state: Any) -> Outcome: ...

    def edited(self, state: Any, key: str, value: Any, now: Outcome) -> Any: ...


@runtime_checkable
class Receives(Protocol):
    def loaded(self, state: Any, thing: Any) -> Any: ...


@runtime_checkable
class Sends(Protocol):
    def sent(self, state: Any, now: Outcome, target: str) -> Any: ...


def rules_of(panel: str) -> Rules:
    """The panel's module, which is imported when it is first opened."""
    return cast(Rules, import_module(f"layout_explorer.panels.{panel}"))


def reopened(result: object) -> tuple[str, Any]:
    """The panel that shows a result, and its state."""
    for panel in PANEL_NAMES:
        if state_of := getattr(rules_of(panel), "REOPENS", {}).get(type(result)):
            return panel, state_of(result)
    raise LayoutError(f"No panel shows a {type(result).__name__}.")


class Session:
    """`names` are the panels that can be opened: all, or one alone."""

    def __init__(
        self, state: ExplorerState, names: tuple[str, ...] = PANEL_NAMES, offers_fixes: bool = True
    ) -> None:
        self.names = names
        self._offers_fixes = offers_fixes
        self.state = self._within_reach(state)
        self._past: list[ExplorerState] = []
        self._future: list[ExplorerState] = []
        self._gesture: object = None
        self._outcomes: dict[str, tuple[Any, Outcome]] = {}
        self._last_results: dict[str, Any] = {}

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    @property
    def pinned(self) -> tuple[int, ...]:
        outcome = self.outcome()
        pinned = tuple(outcome.pin or self.state.pinned)
        return pinned if outcome.holds(pinned) else ()

    @property
    def shared_state(self) -> ExplorerState:
        """For links and files, which get published. Of a kernel, only the kernel itself goes."""
        state = self.state
        own = state.panels.kernel
        pastes = [key for key in _PASTES if "tt.func" in value_at(state, key)]
        if not (own.dump or own.python or pastes):
            return state
        from layout_explorer.panels.kernel import shared, shared_paste

        for key in pastes:
            state = with_value(state, key, shared_paste(value_at(state, key)))
        return with_value(state, "panels.kernel", shared(own))

    def scene_as_seen(self) -> Scene:
        return self.outcome().scene_as_seen(self.pinned)

    def last_result(self, panel: str) -> Any:
        self._check_within_reach(panel)
        problem = self.outcome(panel).problem
        if panel not in self._last_results:
            raise LayoutError(problem)
        return self._last_results[panel]

    def panel_state(self, panel: str) -> Any:
        return getattr(self.state.panels, panel)

    def outcome(self, panel: str | None = None) -> Outcome:
        """Of the open panel, unless another is named."""
        panel = panel or self.state.panel
        state = self.panel_state(panel)
        if panel not in self._outcomes or self._outcomes[panel][0] != state:
            self._outcomes[panel] = (state, self._examined(panel, state))
            if (result := self._outcomes[panel][1].result) is not None:
                self._last_results[panel] = result
        return self._outcomes[panel][1]

    def _examined(self, panel: str, state: Any) -> Outcome:
        rules = rules_of(panel)
        outcome = rules.examine(state)
        if self._offers_fixes and not getattr(state, "puzzle", ""):
            return outcome
        from layout_explorer.panels.withholding import without_fixes

        return without_fixes(outcome, rules.FORM)

    def edit(self, panel: str, key: str, value: Any = None) -> None:
        """One control changes, or one button is pressed."""
        if key.startswith("send."):
            self.send(panel, key.removeprefix("send."))
        elif key == "paste.text" and self._is_new_dump(value):
            self._open_dump(value)
        elif key.endswith(".text") and (home := self._home_of_error(value)) not in ("", panel):
            self.load(home, value)
        else:
            before = self.panel_state(panel)
            after = rules_of(panel).edited(before, key, value, self.outcome(panel))
            self._change(panel, after, _gesture_of(panel, before, key, value))

    def send(self, panel: str, target: str) -> None:
        now = self.outcome(panel)
        if now.result is None:
            raise LayoutError("There is no layout to send until the message above is dealt with.")
        rules = rules_of(panel)
        assert isinstance(rules, Sends)
        self.load(target, rules.sent(self.panel_state(panel), now, target))

    def choose(self, operation: int) -> None:
        """A click on one of a kernel's operations."""
        if self.state.panel == "kernel":
            self.edit("kernel", "operation", operation)

    def load(self, panel: str, thing: Any) -> None:
        """Open a panel on a layout, an instruction, a text or a whole state of its boxes."""
        if panel == "banks" and "coalescing" in self.names and _is_global(thing):
            panel = "coalescing"
        self._check_within_reach(panel)
        rules = rules_of(panel)
        if type(thing) is type(self.panel_state(panel)):
            self._change(panel, thing)
        elif isinstance(rules, Receives):
            self._change(panel, rules.loaded(self.panel_state(panel), thing))
        else:
            raise LayoutError(f"The {panel} panel does not take a layout.")

    def _is_kernel(self, text: str) -> bool:
        """A kernel in CuTe is read for its layouts, unless it is given to the Kernel panel."""
        is_plain_cuda = "__global__" in text and not _CUTE.search(text)
        if "kernel" not in self.names or not (is_plain_cuda or _COMPILED.search(text)):
            return False
        from layout_explorer.panels.kernel import can_open

        return can_open(text)

    def _is_new_dump(self, text: str) -> bool:
        """Typing in a dump that is in the fragment panel does not lead away from it."""
        old = self.state.panels.fragment.paste.text
        return abs(len(text) - len(old)) > _KEYSTROKE and self._is_kernel(text)

    def _open_dump(self, text: str) -> None:
        """The fragment panel gets Triton's too, so that any of its layouts can be picked there."""
        from layout_explorer.panels import fragment, kernel

        panels = self.state.panels
        panels = replace(panels, kernel=kernel.loaded(panels.kernel, text))
        if "fragment" in self.names and "tt.func" in text:
            panels = replace(panels, fragment=fragment.loaded(panels.fragment, text))
        self._remember(ExplorerState("kernel", (), panels))

    def open_on(self, thing: Any) -> None:
        """Take what a program hands over. Text that is wrong, and not merely short, is refused."""
        from layout_explorer.catalog.entry import Instruction
        from layout_explorer.core.layouts.base import LayoutBase
        from layout_explorer.kernels.front_ends.tilelang.handover import is_tilelang
        from layout_explorer.notations.reading import parse
        from layout_explorer.panels import fragment

        panel = "fragment" if "fragment" in self.names else self.state.panel
        if isinstance(thing, Instruction):
            self.load("instructions", thing)
        elif isinstance(thing, Result) and not isinstance(thing, LayoutBase):
            self._reopen(thing)
        elif hasattr(thing, "asm") or is_tilelang(thing):
            from layout_explorer.kernels.inspection import inspect_kernel

            self._reopen(inspect_kernel(thing))
        elif isinstance(thing, str) and (self.names == ("kernel",) or self._is_kernel(thing)):
            self._open_dump(thing)
        elif isinstance(thing, str) and self.names == ("algebra",):
            self.load("algebra", thing)
        elif not isinstance(thing, str | Exception):
            self.load(panel, parse(thing))
        elif home := self._home_of_error(str(thing)):
            self.load(home, str(thing))
        elif panel != "fragment":
            self.load(panel, parse(thing))
        else:
            tried = fragment.examine(fragment.loaded(FragmentState(), str(thing)))
            if tried.problem and not tried.is_question:
                raise LayoutError(tried.problem)
            self.load(panel, str(thing))

    def _reopen(self, result: Result) -> None:
        panel, state = reopened(result)
        self._check_within_reach(panel)
        self._change(panel, state)

    def turn_to(self, panel: str) -> None:
        if panel in self.names and panel != self.state.panel:
            self.state = replace(self.state, panel=panel, pinned=())
            self._gesture = None

    def pin(self, pinned: tuple[int, ...]) -> None:
        """A click takes over from the box that named an element."""
        if self.state.panel == "fragment" and self.state.panels.fragment.go_to:
            self._remember(with_value(self.state, "panels.fragment.go_to", ""))
        self.state = replace(self.state, pinned=pinned)

    def restore(self, state: ExplorerState) -> None:
        self._remember(self._within_reach(state))

    def undo(self) -> None:
        self._travel(self._past, self._future)

    def redo(self) -> None:
        self._travel(self._future, self._past)

    def forget_history(self) -> None:
        self._past.clear()
        self._future.clear()

    def _check_within_reach(self, panel: str) -> None:
        if panel not in self.names:
            alone = self.state.panel
            raise LayoutError(f"This explorer shows the {alone} panel alone, not {panel}.")

    def _within_reach(self, state: ExplorerState) -> ExplorerState:
        return (
            state if state.panel in self.names else replace(state, panel=self.names[0], pinned=())
        )

    def _home_of_error(self, text: str) -> str:
        from layout_explorer.panels.source import panel_for_error

        home = panel_for_error(text)
        return home if home in self.names else ""

    def _change(self, panel: str, after: Any, gesture: object = None) -> None:
        state = replace(with_value(self.state, f"panels.{panel}", after), panel=panel, pinned=())
        self._remember(state, gesture)

    def _remember(self, state: ExplorerState, gesture: object = None) -> None:
        """The steps of one `gesture`, such as a drag, are undone together."""
        if state.panels != self.state.panels:
            if gesture is None or gesture != self._gesture:
                self._past.append(self.state)
            self._future.clear()
            self._gesture = gesture
        self.state = state

    def _travel(self, source: list[ExplorerState], other: list[ExplorerState]) -> None:
        """It opens the panel that changes, so that nothing is undone out of sight."""
        if not source:
            return
        left = self.state
        arrived = source.pop()
        other.append(left)
        changed = [n for n in self.names if getattr(left.panels, n) != getattr(arrived.panels, n)]
        if changed and arrived.panel not in changed:
            arrived = replace(arrived, panel=changed[0], pinned=())
        self.state = arrived
        self._gesture = None


def _is_global(thing: object) -> bool:
    return getattr(getattr(thing, "table", None), "space", "") == "global"


def _gesture_of(panel: str, state: Any, key: str, value: Any) -> object:
    """What the steps of one drag, or the keys of one run of typing, have in common."""
    control = next((x for x in controls_in(rules_of(panel).FORM) if x.key == key), None)
    if isinstance(control, Slider | Stepper):
        return panel, key
    if isinstance(control, Area):
        old = value_at(state, "dump" if isinstance(control, Source) else key)
        if abs(len(value) - len(old)) <= _KEYSTROKE and _differ_in_one_place(old, value):
            return panel, key, len(value) > len(old)  # so that what is deleted was kept whole
    return None


def _differ_in_one_place(old: str, new: str) -> bool:
    shorter, longer = sorted((old, new), key=len)
    same = len(os.path.commonprefix([old, new]))  # noqa: RUF071
    return longer.endswith(shorter[same:])

"""An explorer's widgets. They hold nothing of their own: each action ends in `refresh`."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import ipywidgets as w

from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.panels import stored
from layout_explorer.panels.controls import Slider, controls_in
from layout_explorer.panels.outcome import number
from layout_explorer.panels.session import Session, rules_of
from layout_explorer.panels.states import ExplorerState
from layout_explorer.widgets.bar import Bar
from layout_explorer.widgets.binding import Binding
from layout_explorer.widgets.controls import box
from layout_explorer.widgets.picture import Picture


class Screen:
    """`is_app` says that it has a page to itself, whose address holds its state."""

    def __init__(self, session: Session, is_app: bool = False) -> None:
        self._session = session
        self.bindings: dict[str, Binding] = {}
        self.bar = Bar(session, self._requested, is_app)
        self.picture = Picture(
            partial(self._act, session.pin),
            partial(self._act, session.choose),
            session.scene_as_seen,
        )
        self._above = box(w.VBox, "above")
        self._below = box(w.VBox, "below")
        self.refresh()
        self.root = w.VBox(
            [self.bar, self._above, self.picture, self._below],
            _dom_classes=["lx-explorer", "lx-panel"],
        )

    def refresh(self, notice: str = "") -> None:
        """`notice` says why an action changed nothing."""
        session = self._session
        panel = session.state.panel
        outcome = session.outcome()
        self.picture.show(panel, outcome, session.pinned, notice)
        if panel not in self.bindings:
            edit = partial(self._act, session.edit, panel)
            form = rules_of(panel).FORM
            self.bindings[panel] = Binding(form, len(session.names) > 1, edit, self.refresh)
        above, below = self.bindings[panel].shown(session.panel_state(panel), outcome)
        self._above.children = above
        self._below.children = below
        self.bar.follow()

    def close(self) -> None:
        """ipywidgets would keep each of them alive for as long as the kernel."""
        parts = (self.bar, self._above, self.picture, self._below, *self.bindings.values())
        for part in (self.root, self.root.layout, *parts):
            part.close()

    def _act(self, action: Callable[..., object], *arguments: Any) -> None:
        try:
            action(*arguments)
        except LayoutError as error:
            self.refresh(str(error))
        else:
            self.refresh()

    def _requested(self, request: str, value: Any) -> None:
        session = self._session
        match request:
            case "tab":
                self._act(session.turn_to, value)
            case "undo":
                self._act(session.undo)
            case "redo":
                self._act(session.redo)
            case "restore":
                self._act(lambda: session.restore(stored.from_address(value)))
            case "number":
                self._act(self._take_number, *value)
            case "upload":
                self._act(self._take_file, *value)

    def _take_number(self, key: str, typed: str) -> None:
        panel = self._session.state.panel
        for control in controls_in(rules_of(panel).FORM):
            if isinstance(control, Slider) and control.key == key:
                value = whole_number(number(typed, control.label), control.label)
                self._session.edit(panel, key, value)

    def _take_file(self, key: str, content: bytes) -> None:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise LayoutError(
                "The file is not UTF-8 text. Save it as UTF-8, or paste it."
            ) from None
        if not text.strip():
            raise LayoutError("The file is empty, so nothing has changed.")
        self._session.edit(self._session.state.panel, key, text)


def whole_page(address: str) -> Screen:
    """The explorer as a page of its own, opened on the view that `address` holds, if any."""
    state = ExplorerState()
    with suppress(LayoutError):  # the bar asks for it again, and is then told why not
        state = stored.from_address(address)
    return Screen(Session(state), is_app=True)

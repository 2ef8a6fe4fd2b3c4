"""One panel's controls, made to show its state. Each is built when it is first needed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as w

from layout_explorer.panels.controls import FOLD, Area, Button, Check, Control, Row, Text
from layout_explorer.panels.outcome import Outcome
from layout_explorer.panels.states import value_at
from layout_explorer.widgets.controls import box, built, show

_FOR_SENDING = ("operand", "layout", "output")


class Binding:
    """`on_edit(key, value)` hears the user, and `on_fold` that other rows should show."""

    def __init__(
        self,
        rows: tuple[Row, ...],
        can_send: bool,
        on_edit: Callable[[str, Any], object],
        on_fold: Callable[[], object],
    ) -> None:
        self.widgets: dict[str, Any] = {}
        self._rows = rows
        self._can_send = can_send
        self._on_edit = on_edit
        self._on_fold = on_fold
        self._boxes: dict[int, Any] = {}
        self._open: set[str] = set()
        self._typed: dict[str, object] = {}
        self._writing = False

    def shown(self, state: Any, outcome: Outcome) -> tuple[list[Any], list[Any]]:
        """The rows above the picture, and those below it."""
        self._unfold_what_is_new(state, outcome)
        above: list[Any] = []
        below: list[Any] = []
        self._writing = True
        try:
            for number, row in enumerate(self._rows):
                if row.fold and not self._value(row.fold, state, outcome):
                    continue
                if controls := [c for c in row.controls if self._is_wanted(c, outcome)]:
                    children = tuple(self._updated(c, state, outcome) for c in controls)
                    if number not in self._boxes:
                        self._boxes[number] = box(w.HBox, "controls", children=children)
                    self._boxes[number].children = children
                    (below if row.below else above).append(self._boxes[number])
        finally:
            self._writing = False
        return above, below

    def close(self) -> None:
        for widget in (*self._boxes.values(), *self.widgets.values()):
            widget.close()

    def _unfold_what_is_new(self, state: Any, outcome: Outcome) -> None:
        """Nothing that changes the picture, or is at fault, arrives out of sight."""
        for row in self._rows:
            for control in row.controls if row.fold.startswith(FOLD) else ():
                if isinstance(control, Text | Area | Check):
                    value = value_at(state, control.key)
                    typed = (value, control.key == outcome.culprit)
                    if value and self._typed.get(control.key) != typed:
                        self._open.add(row.fold)
                    self._typed[control.key] = typed

    def _is_wanted(self, control: Control, outcome: Outcome) -> bool:
        is_for_sending = control.key.startswith("send.") or control.key in _FOR_SENDING
        leads_nowhere = is_for_sending and not self._can_send
        return control.key not in outcome.hidden and not leads_nowhere

    def _value(self, key: str, state: Any, outcome: Outcome) -> Any:
        if key.startswith(FOLD):
            return key in self._open
        return outcome.shown[key] if key in outcome.shown else value_at(state, key)

    def _updated(self, control: Control, state: Any, outcome: Outcome) -> Any:
        key = control.key
        if key not in self.widgets:
            self.widgets[key] = built(control, partial(self._hear, key))
        widget = self.widgets[key]
        value = None if isinstance(control, Button) else self._value(key, state, outcome)
        show(control, widget, value, outcome)
        widget.disabled = key in outcome.disabled or (key.startswith("send.") and not outcome.scene)
        classes = [name for name in widget._dom_classes if name not in ("lx-invalid", "lx-asked")]
        if key == outcome.culprit:
            classes.append("lx-asked" if outcome.is_question else "lx-invalid")
        widget._dom_classes = classes
        return widget

    def _hear(self, key: str, value: Any) -> None:
        if self._writing:
            return
        if key.startswith(FOLD):
            (self._open.add if value else self._open.discard)(key)
            self._on_fold()
        else:
            self._on_edit(key, value)

"""One panel's controls as plain data, which `render/js/controls.js` draws."""

from collections.abc import Mapping
from typing import Any

from layout_explorer.panels.controls import (
    FOLD,
    Area,
    Button,
    Check,
    Control,
    Menu,
    Row,
    Slider,
    Source,
    Stepper,
    Text,
)
from layout_explorer.panels.outcome import Outcome
from layout_explorer.panels.states import value_at

_LONGEST_SHOWN = 200_000


class Form:
    """It remembers only which folds are open."""

    def __init__(self, rows: tuple[Row, ...], can_send: bool) -> None:
        self._rows = [row for row in rows if can_send or row.place != "send"]
        self._open: set[str] = set()
        self._typed: dict[str, object] = {}

    def fold(self, key: str, is_open: bool) -> None:
        (self._open.add if is_open else self._open.discard)(key)

    def described(self, state: Any, outcome: Outcome) -> list[dict[str, Any]]:
        self._unfold_what_is_new(state, outcome)
        rows = []
        for row in self._rows:
            is_shown = not row.fold or self._value(row.fold, state, outcome)
            wanted = [x for x in row.controls if is_shown and x.key not in outcome.hidden]
            controls = [self._described(each, state, outcome) for each in wanted]
            rows.append({"place": row.place, "controls": controls})
        return rows

    def _unfold_what_is_new(self, state: Any, outcome: Outcome) -> None:
        """Nothing that changes the picture, or is at fault, arrives out of sight."""
        for row in self._rows:
            for control in row.controls if row.fold.startswith(FOLD) else ():
                if isinstance(control, Text | Area | Check) and control.key not in outcome.hidden:
                    value = value_at(state, control.key)
                    is_culprit = control.key == outcome.culprit
                    is_telling = is_culprit or (value and control.key not in outcome.quiet)
                    if is_telling and self._typed.get(control.key) != (value, is_culprit):
                        self._open.add(row.fold)
                    self._typed[control.key] = (value, is_culprit)

    def _value(self, key: str, state: Any, outcome: Outcome) -> Any:
        if key.startswith(FOLD):
            return key in self._open
        return outcome.shown[key] if key in outcome.shown else value_at(state, key)

    def _described(self, control: Control, state: Any, outcome: Outcome) -> dict[str, Any]:
        key = control.key
        blame = "asked" if outcome.is_question else "invalid"
        common = {
            "kind": type(control).__name__,
            "key": key,
            "label": control.label,
            "size": control.size,
            "hint": outcome.placeholders.get(key) or control.hint,
            "disabled": key in outcome.disabled or (key.startswith("send.") and not outcome.scene),
            "blame": blame if key == outcome.culprit else "",
        }
        if isinstance(control, Button):
            return common | {"label": outcome.shown.get(key, control.label)}
        value = self._value(key, state, outcome)
        return common | {"value": value} | _particulars(control, value, outcome)


def _particulars(control: Control, value: Any, outcome: Outcome) -> dict[str, Any]:
    match control:
        case Source():
            return {}
        case Area() if len(value) > _LONGEST_SHOWN:  # an upload is not sent back
            hint = f"A text of {len(value):,} characters is in use. Type to replace it."
            return {"value": "", "hint": hint, "mostRows": control.most_rows}
        case Area():
            return {"mostRows": control.most_rows}
        case Menu():
            options = options_of(control, outcome)
            if value not in options.values():
                options[str(value or "its own")] = value
            label = next(label for label, own in options.items() if own == value)
            return {"options": list(options), "value": label}
        case Slider():
            return {"stops": sorted({*control.stops, value})}
        case Stepper():
            return {"count": outcome.shown.get(f"{control.key}.count", 0)}
    return {}


def options_of(menu: Menu, outcome: Outcome) -> dict[str, Any]:
    """Its values by label. The page knows only the labels."""
    given = outcome.options.get(menu.key, menu.options)
    return dict(given) if isinstance(given, Mapping) else {str(each): each for each in given}

"""The kinds of control: how each is built from ipywidgets, and how it is made to show a value."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import ipywidgets as w
import traitlets

from layout_explorer.panels.outcome import Outcome

_LONGEST_SHOWN = 200_000
_MOST_ROWS = 16


@cache
def bare(kind: type) -> type:
    """`kind` without its own Layout and Style, which are two more models for the page to keep."""
    none = {
        name: traitlets.Any(None).tag(sync=True)
        for name in ("layout", "style")
        if hasattr(kind, name)
    }
    return type(kind.__name__, (kind,), none)


def box(kind: type, *classes: str, children: Iterable[Any] = ()) -> Any:
    return bare(kind)(tuple(children), _dom_classes=[f"lx-{name}" for name in classes])


@dataclass(frozen=True)
class Control:
    """`key` is its place in the panel's state. `size` names a width in panel.css."""

    key: str
    label: str
    size: str = "small"
    hint: str = ""
    look: ClassVar[str] = "field"

    def built(self, on_change: Callable[[Any], object]) -> Any:
        widget = self._widget()
        if isinstance(widget, w.Button):
            widget.on_click(lambda _: on_change(None))
        else:
            widget.observe(lambda change: on_change(change.new), "value")
        return widget

    def _made(self, kind: type, *classes: str, **traits: Any) -> Any:
        names = [f"lx-{name}" for name in (self.look, self.size, *classes)]
        return bare(kind)(description=self.label, _dom_classes=names, **traits)

    def _widget(self) -> Any:
        raise NotImplementedError

    def show(self, widget: Any, value: Any, outcome: Outcome) -> None:
        widget.value = value


class Text(Control):
    def _widget(self) -> Any:
        return self._made(w.Text, continuous_update=False, placeholder=self.hint)

    def show(self, widget: Any, value: Any, outcome: Outcome) -> None:
        widget.value = value
        widget.placeholder = outcome.placeholders.get(self.key) or self.hint


class Area(Control):
    """It grows with its text. A large upload is not sent back to the browser."""

    def _widget(self) -> Any:
        return self._made(w.Textarea, rows=2, placeholder=self.hint)

    def show(self, widget: Any, value: Any, outcome: Outcome) -> None:
        hint = outcome.placeholders.get(self.key) or self.hint
        if len(value) > _LONGEST_SHOWN and widget.value != value:
            value, hint = "", f"A text of {len(value):,} characters is in use. Type to replace it."
        most = 4 if self.key.endswith(".text") else _MOST_ROWS  # a dump is not there to be read
        if self.key in ("dump", "python"):  # the picture lists them
            most = 2
        widget.value = value
        widget.placeholder = hint
        widget.rows = min(max(value.count("\n") + 1, 2), most)


@dataclass(frozen=True)
class Menu(Control):
    """`options` are values, or values by label, unless the outcome gives them."""

    options: Mapping[str, Any] | tuple[Any, ...] = ()

    def _widget(self) -> Any:
        return self._made(w.Dropdown)

    def show(self, widget: Any, value: Any, outcome: Outcome) -> None:
        given = outcome.options.get(self.key, self.options)
        options = dict(given) if isinstance(given, Mapping) else {str(x): x for x in given}
        if value not in options.values():
            options[str(value or "its own")] = value
        if tuple(widget.options) != tuple(options.items()):
            widget.options = tuple(options.items())
        widget.value = value


@dataclass(frozen=True)
class Slider(Control):
    """`readouts.js` passes on a number that is typed beside it, which need not be a stop."""

    stops: tuple[int, ...] = ()

    def _widget(self) -> Any:
        return self._made(w.SelectionSlider, f"slider-{self.key}", options=self.stops)

    def show(self, widget: Any, value: Any, outcome: Outcome) -> None:
        if value not in widget.options:
            widget.options = sorted([*self.stops, value])
        widget.value = value


class Stepper(Control):
    def _widget(self) -> Any:
        return self._made(w.IntSlider, max=1)

    def show(self, widget: Any, value: Any, outcome: Outcome) -> None:
        widget.max = max(outcome.shown.get(f"{self.key}.count", 0) - 1, 1)
        widget.value = value


class Check(Control):
    look = "check"

    def _widget(self) -> Any:
        return self._made(w.Checkbox, indent=False)


class Toggle(Control):
    look = "button"

    def _widget(self) -> Any:
        return self._made(w.ToggleButton)


class Button(Control):
    """The outcome may give it another label."""

    look = "button"

    def _widget(self) -> Any:
        return self._made(w.Button)

    def show(self, widget: Any, value: Any, outcome: Outcome) -> None:
        widget.description = outcome.shown.get(self.key, self.label)


class Upload(Button):
    """`uploads.js` opens the file dialog, since FileUpload's label always ends in a count."""

    def built(self, on_change: Callable[[Any], object]) -> Any:
        return self._made(w.Button, self.key.replace(".", "-"))

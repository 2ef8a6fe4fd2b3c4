"""Each kind of control as an ipywidget: how it is built, and how it is made to show a value."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import ipywidgets as w
import traitlets

from layout_explorer.panels.controls import (
    Area,
    Button,
    Check,
    Control,
    Menu,
    Slider,
    Stepper,
    Text,
    Toggle,
    Upload,
)
from layout_explorer.panels.outcome import Outcome

_LONGEST_SHOWN = 200_000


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


def built(control: Control, on_change: Callable[[Any], object]) -> Any:
    widget = _widget(control)
    if isinstance(control, Upload):  # `uploads.js` opens the dialog: FileUpload shows a count
        return widget
    if isinstance(control, Button):
        widget.on_click(lambda _: on_change(None))
    else:
        widget.observe(lambda change: on_change(change.new), "value")
    return widget


def _widget(control: Control) -> Any:
    def made(kind: type, look: str, *classes: str, **traits: Any) -> Any:
        names = [f"lx-{name}" for name in (look, control.size, *classes)]
        return bare(kind)(description=control.label, _dom_classes=names, **traits)

    match control:
        case Text():
            return made(w.Text, "field", continuous_update=False, placeholder=control.hint)
        case Area():
            return made(w.Textarea, "field", rows=2, placeholder=control.hint)
        case Menu():
            return made(w.Dropdown, "field")
        case Slider():  # `readouts.js` passes on a number that is typed beside it
            return made(w.SelectionSlider, "field", f"slider-{control.key}", options=control.stops)
        case Stepper():
            return made(w.IntSlider, "field", max=1)
        case Check():
            return made(w.Checkbox, "check", indent=False)
        case Toggle():
            return made(w.ToggleButton, "button")
        case Upload():
            return made(w.Button, "button", control.key.replace(".", "-"))
    return made(w.Button, "button")


def show(control: Control, widget: Any, value: Any, outcome: Outcome) -> None:
    hint = outcome.placeholders.get(control.key) or control.hint
    match control:
        case Button():
            widget.description = outcome.shown.get(control.key, control.label)
            return
        case Text():
            widget.placeholder = hint
        case Area():
            if len(value) > _LONGEST_SHOWN and widget.value != value:  # an upload is not sent back
                hint = f"A text of {len(value):,} characters is in use. Type to replace it."
                value = ""
            widget.placeholder = hint
            widget.rows = min(max(value.count("\n") + 1, 2), control.most_rows)
        case Menu():
            _show_options(widget, outcome.options.get(control.key, control.options), value)
        case Slider() if value not in widget.options:
            widget.options = sorted([*control.stops, value])
        case Stepper():
            widget.max = max(outcome.shown.get(f"{control.key}.count", 0) - 1, 1)
    widget.value = value


def _show_options(widget: Any, given: Mapping[str, Any] | tuple[Any, ...], value: Any) -> None:
    options = dict(given) if isinstance(given, Mapping) else {str(x): x for x in given}
    if value not in options.values():
        options[str(value or "its own")] = value
    if tuple(widget.options) != tuple(options.items()):
        widget.options = tuple(options.items())

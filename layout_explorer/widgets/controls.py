"""Labelled controls, and the rows that hold them."""

import html
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import ipywidgets as w

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief


def styled(widget: Any, *classes: str) -> Any:
    for name in classes:
        widget.add_class(f"lx-{name}")
    return widget


def field(label: str, control: Any, width: int = 0, grow: bool = False) -> Any:
    """`control` under its label. The label is its own description, so screen readers get it."""
    control.description = label
    control.layout.width = f"{width}px" if width else "auto"
    control.layout.flex = f"{int(grow)} 1 auto"
    return styled(control, "field")


def text(label: str, width: int, placeholder: str = "", grow: bool = False, tip: str = "") -> Any:
    box = w.Text(placeholder=placeholder, continuous_update=False, tooltip=tip or None)
    return field(label, box, width, grow)


def text_area(label: str, placeholder: str, rows: int = 3) -> Any:
    return field(label, w.Textarea(placeholder=placeholder, rows=rows), 420, grow=True)


def choice(label: str, options: Iterable[Any] | Mapping[str, Any], width: int) -> Any:
    items = list(options.items() if isinstance(options, Mapping) else options)
    return field(label, w.Dropdown(options=items), width)


def slider(label: str, stops: Iterable[int], width: int = 130) -> Any:
    return field(label, w.SelectionSlider(options=list(stops)), width)


def checkbox(label: str) -> Any:
    return styled(w.Checkbox(description=label, indent=False, layout={"width": "auto"}), "check")


def button(label: str, action: Callable[[], object], tip: str = "") -> Any:
    control = w.Button(description=label, tooltip=tip or None, layout={"width": "auto"})
    control.on_click(lambda _: action())
    return styled(control, "button")


def toggle(label: str) -> Any:
    return styled(w.ToggleButton(description=label, layout={"width": "auto"}), "button")


def upload(receive: Callable[[bytes], object]) -> Any:
    control = w.FileUpload(description="Upload", layout={"width": "auto"})

    def deliver(change: Any) -> None:
        if change.new:
            control.value = ()  # frees the bytes, and lets the same file be chosen again
            receive(change.new[0].content.tobytes())

    control.observe(deliver, "value")
    return styled(control, "button")


def decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise LayoutError("The file is not UTF-8 text. Save it as UTF-8, or paste it.") from None


def number(typed: str, argument: str) -> int:
    try:
        return int(typed)
    except ValueError:
        message = f"{argument} must be a whole number, but it is {brief(typed)}."
        raise LayoutError(message, argument=argument) from None


class Row(w.VBox):  # type: ignore[misc]
    """Controls side by side, with room under them for a message."""

    def __init__(self, *controls: Any) -> None:
        self.controls = controls
        self._message = styled(w.HTML(), "message")
        super().__init__([styled(w.HBox(controls), "controls"), self._message])

    def say(self, message: str) -> None:
        self._message.value = message and f'<div role="alert">{html.escape(message)}</div>'


class Code(w.HTML):  # type: ignore[misc]
    """Lines to copy, each after a label."""

    def show(self, lines: Mapping[str, str]) -> None:
        self.value = "".join(
            f'<div class="lx-code"><span>{html.escape(label)}</span>'
            f"<code>{html.escape(line)}</code></div>"
            for label, line in lines.items()
        )


class Fold(w.VBox):  # type: ignore[misc]
    """Rows that stay hidden until `toggle` is pressed."""

    def __init__(self, label: str, *rows: Any) -> None:
        super().__init__(rows, layout={"display": "none"})
        self.toggle = toggle(label)
        self.toggle.observe(self._follow, "value")

    def _follow(self, change: Any) -> None:
        self.layout.display = None if change.new else "none"


def descendants(widget: Any) -> list[Any]:
    return [widget, *(d for child in getattr(widget, "children", ()) for d in descendants(child))]


def close_all(widget: Any) -> None:
    """Close what a box holds; ipywidgets would keep it alive for as long as the kernel."""
    for child in getattr(widget, "children", ()):
        close_all(child)
        child.close()
    for part in ("layout", "style"):
        if isinstance(owned := getattr(widget, part, None), w.Widget):
            owned.close()

"""What every panel shares: controls bound to a frozen settings record, and a picture of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Generic, TypeVar

import ipywidgets as w

from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.tilelang.errors import ComplaintError
from layout_explorer.scene.model import Cell, Scene
from layout_explorer.widgets import controls
from layout_explorer.widgets.picture import Picture

CUSTOM = "Custom"
Settings = TypeVar("Settings")
Outcome = TypeVar("Outcome")


class Panel(w.VBox, Generic[Settings, Outcome]):  # type: ignore[misc]
    """A subclass builds its controls, calls `_start`, and defines `_compute`.

    Bad settings stay in their controls, beside a message, while the last good picture stays up.
    """

    # Where a library argument has another name in the settings.
    _ARGUMENTS: ClassVar[Mapping[str, str]] = {}
    _settings: Settings
    _outcome: Outcome

    def __init__(self) -> None:
        super().__init__()
        self.add_class("lx-panel")
        self._picture = Picture(self._explain)
        self._controls: dict[str, Any] = {}
        self._writing = False
        self._hand_over: Callable[..., None] | None = None
        self._sending: list[Any] = []

    def join(self, hand_over: Callable[..., None]) -> None:
        """Become one of several panels: `hand_over(panel, *layouts)` opens another on them."""
        self._hand_over = hand_over
        for button in self._sending:
            button.layout.display = None

    def _pass_on(self, panel: str, *layouts: Any) -> None:
        if self._hand_over:
            self._hand_over(panel, *layouts)

    def _pass_error_on(self, panel: str, text: str) -> None:
        if self._hand_over is None:
            raise ComplaintError(f'This error is explained by explore(error, panel="{panel}").')
        self._hand_over(panel, text)

    def _senders(self, layout: Callable[[], Any], *panels: str) -> list[Any]:
        """A button for each panel, to open it on `layout()`. They are hidden until `join`."""

        def sender(panel: str) -> Any:
            def send() -> None:
                self._attempt(lambda: self._pass_on(panel, layout()), button)

            button = controls.button(f"Send to {panel.capitalize()}", send)
            button.layout.display = "none"
            self._sending.append(button)
            return button

        return [sender(panel) for panel in panels]

    def _compute(self, settings: Settings) -> tuple[Outcome, Scene]:
        raise NotImplementedError

    def _edited(self, name: str, value: Any) -> Settings:
        """The settings after the user changes one control."""
        return self._with(**{name: value})

    def _explain(self, cell: Cell) -> str:
        """What to say about a pinned cell."""
        return ""

    def _shown(self) -> None:
        """Bring anything else that the panel shows up to date with a new outcome."""

    def _with(self, **changes: Any) -> Settings:
        return replace(self._settings, **changes)  # type: ignore[type-var]

    def _bind(self, name: str, control: Any) -> Any:
        def changed(change: Any) -> None:
            if not self._writing:
                self._attempt(lambda: self._apply(self._edited(name, change.new)), control)

        self._controls[name] = control
        control.observe(changed, "value")
        return control

    def _start(self, children: Sequence[Any], settings: Settings) -> None:
        self.children = children
        self._apply(settings)

    def _apply(self, settings: Settings) -> None:
        self._settings = settings
        self._write_controls()
        try:
            self._outcome, scene = self._compute(settings)
        except LayoutError:
            self._picture.stale = True
            raise
        self._picture.show(scene)
        self._report(None)
        self._shown()

    def _write_controls(self) -> None:
        with self._quietly():
            for name, control in self._controls.items():
                value = getattr(self._settings, name)
                stops = getattr(control, "options", ())
                if stops and type(stops[0]) is int and value not in stops:
                    control.options = sorted([*stops, value])
                control.value = value

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Set controls without taking that for the user's doing."""
        self._writing = True
        try:
            yield
        finally:
            self._writing = False

    def _attempt(self, action: Callable[[], object], control: Any) -> None:
        """Do what the user asked through `control`, and show a refusal instead of raising it."""
        try:
            action()
        except LayoutError as error:
            # What is in a box no longer matches the picture; a button has changed nothing.
            self._picture.stale |= isinstance(control, w.Textarea)
            name = self._ARGUMENTS.get(error.argument or "", error.argument)
            self._report(self._controls.get(name or "", control), str(error))

    def _report(self, culprit: Any, message: str = "") -> None:
        for widget in controls.descendants(self):
            if isinstance(widget, controls.Fold) and culprit in controls.descendants(widget):
                widget.toggle.value = True
            if isinstance(widget, controls.Row):
                widget.say(message if culprit in widget.controls else "")
            (widget.add_class if widget is culprit else widget.remove_class)("lx-invalid")

    def close(self) -> None:
        controls.close_all(self)
        super().close()

    def __repr__(self) -> str:
        return f"{self._picture!r} (the live explorer shows here when the cell is run)"


class ExamplePanel(Panel[Settings, Outcome]):
    """A panel with a menu of whole settings records, held in their field `example`."""

    def __init__(self, examples: Mapping[str, Any]) -> None:
        super().__init__()
        self._by_title = {
            title: replace(settings, example=title) for title, settings in examples.items()
        }
        self._first_example: Settings = next(iter(self._by_title.values()))
        self._own: Settings | None = None

    def _examples(self, width: int) -> Any:
        return self._bind("example", controls.choice("Example", [*self._by_title, CUSTOM], width))

    def _edited(self, name: str, value: Any) -> Settings:
        """Custom brings back what the user last typed, so looking at an example loses nothing."""
        if name != "example":
            self._own = self._with(**{name: value, "example": CUSTOM})
        elif value != CUSTOM:
            chosen: Settings = self._by_title[value]
            return chosen
        return self._own or self._with(example=CUSTOM)

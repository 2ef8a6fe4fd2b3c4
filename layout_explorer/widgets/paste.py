"""A box to paste or upload any layout text into, with whatever that text leaves to be asked."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.limits import sizes
from layout_explorer.core.memory import MemoryLayout
from layout_explorer.core.wording import times
from layout_explorer.notations.cute.build import likely_shapes
from layout_explorer.notations.found import Layout, NeedsShapeError
from layout_explorer.notations.layouts import Layouts
from layout_explorer.notations.reading import parse_all
from layout_explorer.widgets import controls
from layout_explorer.widgets.errors import panel_for_error
from layout_explorer.widgets.panel import Panel

_UNSAID = "as written"
_LONGEST_SHOWN = 200_000
_MOST_CHOICES = 2000
_HINT = "TileLang, CuTe or Triton text: a layout, an error or a dump. Or m16n8k8.row.col.f16:A"


class PasteBox(w.VBox):  # type: ignore[misc]
    """Calls `on_layout` with the layout that is pasted or picked, or `on_error` for TileLang's.

    `on_error` gets the name of the panel that explains the error, and its text.
    Refusals are reported through `panel`.
    """

    def __init__(
        self,
        label: str,
        panel: Panel[Any, Any],
        on_layout: Callable[[Layout], object],
        on_error: Callable[[str, str], object],
        rows: int = 3,
    ) -> None:
        self._panel, self._attempt = panel, panel._attempt
        self._on_layout, self._on_error = on_layout, on_error
        self._layouts, self._source = Layouts(), ""
        self.text = controls.text_area(label, _HINT, rows)
        self._shape = controls.text("Tile shape", 110, "if it needs one")
        self._likely = controls.choice("Likely shapes", [], 110)
        self._unit = controls.choice("Swizzle unit", [_UNSAID, "element", "byte"], 110)
        self._bytes = controls.choice("Element bytes", [_UNSAID, "1", "2", "4", "8"], 110)
        self._picker = controls.choice("Layout", [], 320)
        self._asked = controls.Row(self._picker, self._shape, self._likely, self._unit, self._bytes)
        self._unread = controls.Code()
        super().__init__(
            [controls.Row(self.text, controls.upload(self._uploaded)), self._asked, self._unread]
        )
        self._watch(self.text, lambda: self.read(self.text.value))
        self._watch(self._picker, self._pick)
        self._watch(self._likely, lambda: setattr(self._shape, "value", self._likely.value))
        for control in (self._shape, self._unit, self._bytes):
            self._watch(control, self._reread)
        self._ask()

    def _watch(self, control: Any, action: Callable[[], object]) -> None:
        control.observe(lambda _: self._panel._writing or self._attempt(action, control), "value")

    def _set(self, control: Any, **traits: Any) -> None:
        with self._panel._quietly():
            for name, value in traits.items():
                setattr(control, name, value)

    def _uploaded(self, content: bytes) -> None:
        self._attempt(lambda: self.read(controls.decoded(content)), self.text)

    def display(self, text: str) -> None:
        """Put text in the box, without reading it."""
        self._source, self._layouts = text, Layouts()
        # A large upload is not sent back to the browser, nor cut short where it could be edited.
        self._set(self.text, value=text if len(text) <= _LONGEST_SHOWN else "")
        self._set(self._shape, value="")
        for control in (self._unit, self._bytes):
            self._set(control, value=_UNSAID)
        self._ask()

    def read(self, text: str) -> None:
        self.display(text)
        self._reread()

    def _reread(self) -> None:
        if not self._source.strip():
            self._panel._apply(self._panel._settings)
            return
        if panel := panel_for_error(self._source):
            self._on_error(panel, self._source)
            return
        try:
            self._layouts = parse_all(
                self._source,
                shape=sizes(self._shape.value, "Tile shape") if self._shape.value.strip() else None,
                element_bytes=None if self._bytes.value == _UNSAID else int(self._bytes.value),
                swizzle_unit=None if self._unit.value == _UNSAID else self._unit.value,
            )
        except LayoutError as error:
            if isinstance(error, NeedsShapeError):
                self._ask(error.suggestions, shape=True)
            error.argument = None  # these are not the panel's controls
            raise
        names = list(self._layouts)[:_MOST_CHOICES]
        chosen = self._picker.value if self._picker.value in names else names[0]
        self._set(self._picker, options=names, value=chosen)
        self._pick()

    def _pick(self) -> None:
        self._ask()
        layout = self._layouts[self._picker.value]
        codes = {finding.code for finding in layout.findings}
        bare_cute = (
            isinstance(layout, MemoryLayout)
            and self._layouts.notations[self._picker.value] == "cute"
        )
        likely = likely_shapes(layout) if isinstance(layout, MemoryLayout) and bare_cute else []
        self._ask(likely, shape=bare_cute, swizzle="swizzle_unit" in codes)
        self._on_layout(layout)

    def _ask(self, likely: Any = (), shape: bool = False, swizzle: bool = False) -> None:
        """Show only the questions that this text raises."""
        self._set(self._likely, options=[times(option) for option in likely], value=None)
        swizzle = swizzle or self._unit.value != _UNSAID
        wanted = {
            self._picker: len(self._layouts) > 1,
            self._shape: shape or bool(self._shape.value),
            self._likely: bool(likely),
            self._unit: swizzle,
            self._bytes: swizzle,
        }
        for control, shown in wanted.items():
            control.layout.display = None if shown else "none"
        unread = list(self._layouts.unsupported.items())
        self._unread.show({f"Not read: {name}": reason for name, reason in unread[:10]})

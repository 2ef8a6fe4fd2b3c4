"""The fragment panel: from sliders to formulas to two linked grids."""

import re
from collections import deque
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from layout_explorer.core.distribute import ORDERS
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.fragment import Fragment, element_number
from layout_explorer.core.target import WARP_SIZES
from layout_explorer.core.wording import brief
from layout_explorer.notations.found import Layout, NeedsShapeError
from layout_explorer.notations.tilelang.errors import ComplaintError
from layout_explorer.notations.writing import in_every_notation
from layout_explorer.scene.cells import entries_at
from layout_explorer.scene.model import Cell, Scene
from layout_explorer.views.fragment import TILE, fragment_scene
from layout_explorer.views.layout import explanation, rebuilding_line
from layout_explorer.views.memory import memory_scene
from layout_explorer.views.shared import COLOURINGS
from layout_explorer.views.tile import Tile
from layout_explorer.widgets import controls
from layout_explorer.widgets.fragment_settings import (
    PRESETS,
    FragmentSettings,
    edited,
    from_layout,
    is_own,
    layout_of,
)
from layout_explorer.widgets.panel import CUSTOM, Panel
from layout_explorer.widgets.paste import PasteBox

_THREAD_STOPS = (1, 2, 4, 8, 16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024)


class FragmentPanel(Panel[FragmentSettings, Layout]):
    _ARGUMENTS: ClassVar = {
        "forward_thread_fn": "thread_formula",
        "forward_index_fn": "slot_formula",
        "thread": "isolate",
        "warp": "isolate",
    }

    def __init__(self) -> None:
        super().__init__()
        bind = self._bind
        self._typed: deque[FragmentSettings] = deque(maxlen=1)
        self._restore = controls.button("Restore", self._bring_back, "Bring back your own layout")
        self._code = controls.Code()
        self._go_to = controls.text("Go to element", 110, "9, 5")
        self._go_to.observe(lambda _: self._attempt(self._find, self._go_to), "value")
        self._box = PasteBox("Paste a layout", self, self.load, self._pass_error_on)
        self._pasting = controls.Fold("Paste", self._box)
        self._notations = controls.toggle("Show in TileLang, CuTe and Triton")
        self._notations.observe(lambda _: self._show_code(), "value")
        onward = controls.Row(
            self._notations, *self._senders(lambda: self._outcome, "compare", "banks", "loops")
        )
        more = controls.Fold(
            "More",
            controls.Row(
                self._go_to,
                bind("isolate", controls.text("Isolate", 160, "thread 6, or warp 0")),
                bind("warp_size", controls.choice("Warp size", WARP_SIZES, 80)),
                bind("flip", controls.checkbox("Threads across, as TileLang draws them")),
            ),
        )
        sliders = controls.Row(
            bind("preset", controls.choice("Preset", [*PRESETS, CUSTOM], 175)),
            bind("shape", controls.text("Shape", 95, "16x8", tip="Such as 64, 16x8 or 2x8x8")),
            bind("threads", controls.slider("Threads", _THREAD_STOPS, 150)),
            bind("replicate", controls.slider("Replicas", (1, 2, 3, 4, 8, 16, 32))),
            bind("vector", controls.slider("Vector width", (1, 2, 4, 8, 16))),
            bind("order", controls.choice("Order", ORDERS, 85)),
            self._pasting.toggle,
        )
        formulas = controls.Row(
            bind("thread_formula", controls.text("Thread formula", 280, "i * 4 + j", grow=True)),
            bind("slot_formula", controls.text("Slot formula", 240, "inferred", grow=True)),
            bind("colour_by", controls.choice("Colour by", COLOURINGS, 90)),
            self._restore,
            more.toggle,
        )
        first = edited(FragmentSettings(), "preset", next(iter(PRESETS)))
        self._start(
            [sliders, formulas, more, self._pasting, self._picture, self._code, onward], first
        )

    def load(self, layout: Layout) -> None:
        if is_own(self._settings) and self._settings.source == "formulas":
            self._typed.append(self._settings)
        self._apply(from_layout(self._settings, layout))

    def paste(self, text: str) -> None:
        """Read text as if it had been pasted. A refusal is raised, unless the box can ask more."""
        self._pasting.toggle.value = True
        try:
            self._box.read(text)
        except (NeedsShapeError, ComplaintError) as error:
            self._picture.stale = True
            self._report(self._box.text, str(error))

    def _edited(self, name: str, value: Any) -> FragmentSettings:
        before, after = self._settings, edited(self._settings, name, value)
        if is_own(before) and (after.source == "sliders" or after.preset != CUSTOM):
            self._typed.append(before)
        if name != "isolate" and (after.preset, after.threads) != (before.preset, before.threads):
            return replace(after, isolate="")
        return after

    def _bring_back(self) -> None:
        if self._typed:
            self._attempt(lambda: self._apply(self._typed.pop()), self._restore)

    def _compute(self, settings: FragmentSettings) -> tuple[Layout, Scene]:
        fragment = layout_of(settings)
        if not isinstance(fragment, Fragment):
            return fragment, memory_scene(fragment)
        options = _isolation(settings.isolate)
        return fragment, fragment_scene(
            fragment, colour_by=settings.colour_by, flip=settings.flip, **options
        )

    def _shown(self) -> None:
        if isinstance(self._outcome, Fragment):
            self._settings = self._with(threads=len(self._outcome.threads))
            self._write_controls()
        for name in ("colour_by", "isolate", "flip", "warp_size"):
            self._controls[name].disabled = not isinstance(self._outcome, Fragment)
        self._show_code()
        self._restore.layout.display = None if self._typed else "none"
        self._go_to.value = ""

    def _show_code(self) -> None:
        translated = in_every_notation(self._outcome) if self._notations.value else {}
        self._code.show({"Python": rebuilding_line(self._outcome), **translated})

    def _find(self) -> None:
        if not (typed := self._go_to.value.strip()):
            return
        words = re.findall(r"[^\s,;()\[\]]+", re.sub(r"^\w+\s*\[", "", typed))
        point = [controls.number(word, "A coordinate") for word in words]
        element = element_number(self._outcome.name, self._outcome.shape, point)
        self._picture.pin(Tile(self._outcome.shape).cells(TILE, np.array([element]))[0])
        if not self._picture.stale:
            self._report(None)

    def _explain(self, cell: Cell) -> str:
        assert self._picture.scene is not None
        entries = entries_at(self._picture.scene, cell).take(slice(1 if cell.grid == TILE else 4))
        elements = entries["element"].tolist()
        threads = entries["thread"].tolist() if "thread" in entries.columns else elements
        lines = [explanation(self._outcome, *pair) for pair in zip(elements, threads, strict=True)]
        nothing = "No thread holds this element." if cell.grid == TILE else "Nothing is here."
        return "\n".join(lines) or nothing


def _isolation(typed: str) -> dict[str, Any]:
    if not typed.strip():
        return {}
    if found := re.fullmatch(r"(t|thread|w|warp)? ?([0-9]{1,9})", " ".join(typed.lower().split())):
        return {"warp" if found[1] in ("w", "warp") else "thread": int(found[2])}
    message = f"Type a thread or a warp, such as T6 or warp 1, not {brief(typed)}."
    raise LayoutError(message, argument="isolate")

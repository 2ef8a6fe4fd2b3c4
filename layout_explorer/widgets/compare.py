"""The compare panel: two layouts, and how far each element must travel between them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import ipywidgets as w

from layout_explorer.analysis.compare.layouts import IncomparableError
from layout_explorer.analysis.compare.sources import compare
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.target import WARP_SIZES
from layout_explorer.notations.found import Layout
from layout_explorer.notations.writing import write
from layout_explorer.scene.cells import entries_at
from layout_explorer.scene.model import Cell, Scene
from layout_explorer.views.compare import comparison_scene, unpaired_scene
from layout_explorer.views.layout import explanation
from layout_explorer.widgets import controls
from layout_explorer.widgets.panel import Panel
from layout_explorer.widgets.paste import PasteBox


@dataclass(frozen=True)
class CompareSettings:
    first: Layout
    second: Layout
    lanes: str = "as given"
    error: str = ""  # stands for both sides


class ComparePanel(Panel[CompareSettings, Any]):
    def __init__(self) -> None:
        super().__init__()
        self._boxes = {
            side: PasteBox(label, self, partial(self._set_side, side), self._take_error, rows=2)
            for side, label in (("first", "First layout"), ("second", "Second layout"))
        }
        lanes = self._bind(
            "lanes",
            controls.choice("Warp size", [CompareSettings.lanes, *map(str, WARP_SIZES)], 100),
        )
        start = CompareSettings(
            Fragment((8, 8), "i * 4 + j // 2, j % 2"), Fragment((8, 8), "i * 8 + j, 0")
        )
        for side, box in self._boxes.items():
            box.display(_as_text(getattr(start, side)))
        self._start(
            [
                controls.styled(w.HBox(list(self._boxes.values())), "halves"),
                self._picture,
                controls.Row(lanes),
            ],
            start,
        )

    def load(self, layout: Layout | str) -> None:
        """A layout becomes the second, and the old second becomes the first. Text is an error."""
        if isinstance(layout, str):
            self._boxes["first"].display(layout)
            self._boxes["second"].display("")
            self._take_error("compare", layout)
            return
        pair = (self._settings.second, layout)
        for box, side in zip(self._boxes.values(), pair, strict=True):
            box.display(_as_text(side))
        self._apply(self._with(first=pair[0], second=pair[1], error=""))

    def _take_error(self, panel: str, text: str) -> None:
        if panel != "compare":
            self._pass_error_on(panel, text)
            return
        self._apply(self._with(error=text))

    def _set_side(self, side: str, layout: Layout) -> None:
        self._apply(self._with(**{side: layout}, error=""))

    def _compute(self, settings: CompareSettings) -> tuple[Any, Scene]:
        sources = (settings.error,) if settings.error else (settings.first, settings.second)
        lanes = int(settings.lanes) if settings.lanes.isdigit() else None
        try:
            comparison = compare(*sources, warp_size=lanes)
        except IncomparableError as error:
            self._sides = error.layouts
            return None, unpaired_scene(self._sides[0], self._sides[1], str(error))
        self._sides = (comparison.a, comparison.b)
        return comparison, comparison_scene(comparison)

    def _explain(self, cell: Cell) -> str:
        assert self._picture.scene is not None
        sides = dict(zip(("From: ", "To:   "), self._sides, strict=True))
        shown = list(sides.items()) if self._outcome else [list(sides.items())[cell.grid]]
        elements = entries_at(self._picture.scene, cell)["element"][:1].tolist()
        return "\n".join(
            label + explanation(layout, e) for e in elements for label, layout in shown
        )


def _as_text(layout: Layout) -> str:
    try:
        return write(layout, "tilelang")
    except LayoutError:
        return ""

"""The compare panel: two layouts, and how far each element must travel between them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import ipywidgets as w

from layout_explorer.analysis.compare import compare, why_incomparable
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


class ComparePanel(Panel[CompareSettings, Any]):
    def __init__(self) -> None:
        super().__init__()
        self._boxes = {
            side: PasteBox(label, self, partial(self._set_side, side), self.load, rows=2)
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

    def load(self, first: Layout, second: Layout | None = None) -> None:
        """A layout on its own becomes the second, and the old second becomes the first."""
        pair = (self._settings.second, first) if second is None else (first, second)
        for box, layout in zip(self._boxes.values(), pair, strict=True):
            box.display(_as_text(layout))
        self._apply(self._with(first=pair[0], second=pair[1]))

    def _set_side(self, side: str, layout: Layout) -> None:
        self._apply(self._with(**{side: layout}))

    def _compute(self, settings: CompareSettings) -> tuple[Any, Scene]:
        if reason := why_incomparable(settings.first, settings.second):
            return None, unpaired_scene(settings.first, settings.second, reason)
        comparison = compare(
            settings.first,
            settings.second,
            warp_size=int(settings.lanes) if settings.lanes.isdigit() else None,
        )
        return comparison, comparison_scene(comparison)

    def _explain(self, cell: Cell) -> str:
        assert self._picture.scene is not None
        sides = {"First:  ": self._settings.first, "Second: ": self._settings.second}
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

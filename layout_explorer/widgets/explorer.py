"""The explorer: a tab for each panel, built when it is first opened."""

from typing import Any

import ipywidgets as w

from layout_explorer.catalog.entry import Instruction
from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.found import Layout
from layout_explorer.notations.reading import conflicting_pair, parse, parse_all
from layout_explorer.scene.model import Scene
from layout_explorer.widgets import controls
from layout_explorer.widgets.banks import BanksPanel
from layout_explorer.widgets.compare import ComparePanel
from layout_explorer.widgets.fragment import FragmentPanel
from layout_explorer.widgets.gather import GatherPanel
from layout_explorer.widgets.instructions import InstructionsPanel
from layout_explorer.widgets.loops import LoopsPanel
from layout_explorer.widgets.meshes import MeshesPanel
from layout_explorer.widgets.warps import WarpsPanel

_PANELS: dict[str, Any] = {
    "fragment": FragmentPanel,
    "warps": WarpsPanel,
    "compare": ComparePanel,
    "banks": BanksPanel,
    "instructions": InstructionsPanel,
    "loops": LoopsPanel,
    "gather": GatherPanel,
    "meshes": MeshesPanel,
}


class Explorer:
    """What `explore` returns. It shows itself at the end of a cell.

    It holds its widget rather than being one, since widgets already have a `layout`.
    """

    def __init__(self, layout: Any = None, panel: str | None = None) -> None:
        names = list(_PANELS) if panel is None else [limits.one_of(panel, _PANELS, "panel")]
        self._panels: dict[str, Any] = {}
        self._pages = {name: w.VBox() for name in names}
        if panel is None:
            titles = [name.capitalize() for name in names]
            self._widget = w.Tab(list(self._pages.values()), titles=titles)
            self._widget.observe(lambda _: self._open(self._current), "selected_index")
        else:
            self._widget = w.VBox(list(self._pages.values()))
        self._widget.add_class("lx-explorer")
        self._open(names[0])
        if layout is not None:
            try:
                self.layout = layout
            except LayoutError:
                self.close()
                raise

    @property
    def widget(self) -> Any:
        """The ipywidgets box, to put inside boxes of your own."""
        return self._widget

    @property
    def layout(self) -> Layout:
        """The layout in the fragment panel. Assign a layout, text or a foreign object to it."""
        layout: Layout = self._open("fragment")._outcome
        return layout

    @layout.setter
    def layout(self, layout: Any) -> None:
        name = "fragment" if "fragment" in self._pages else self._current
        if isinstance(layout, Instruction):
            self._hand_over("instructions", layout)
        elif isinstance(layout, str) and name == "fragment":
            self._turn_to(name)
            self._open(name).paste(layout)
        elif isinstance(layout, str) and (pair := conflicting_pair(layout, parse_all(layout))):
            self._hand_over(name, *pair)
        else:
            self._hand_over(name, parse(layout))

    def _hand_over(self, name: str, *layouts: Any) -> None:
        if not hasattr(panel := self._open(name), "load"):
            raise LayoutError(f"The {name} panel does not take a layout.")
        panel.load(*layouts)
        self._turn_to(name)

    @property
    def result(self) -> Any:
        """What the open panel shows: a layout, or the result of its analysis."""
        return self._open(self._current)._outcome

    def close(self) -> None:
        """Remove the explorer from the page, and free its memory."""
        controls.close_all(self._widget)
        self._widget.close()

    def _scene(self) -> Scene:
        scene: Scene = self._open(self._current)._picture.as_seen()
        return scene

    @property
    def _current(self) -> str:
        return list(self._pages)[getattr(self._widget, "selected_index", 0) or 0]

    def _open(self, name: str) -> Any:
        if name not in self._pages:
            raise LayoutError(f"This explorer shows the {self._current} panel alone, not {name}.")
        if name not in self._panels:
            self._panels[name] = _PANELS[name]()
            self._pages[name].children = [self._panels[name]]
            if len(self._pages) > 1:
                self._panels[name].join(self._hand_over)
        return self._panels[name]

    def _turn_to(self, name: str) -> None:
        if len(self._pages) > 1:
            self._widget.selected_index = list(self._pages).index(name)

    def __repr__(self) -> str:
        return repr(self._open(self._current))

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self._widget._repr_mimebundle_(**options) | {"text/plain": repr(self)}


def explore(layout: Any = None, panel: str | None = None) -> Explorer:
    """The live explorer, for the end of a notebook cell. `panel` shows one panel alone."""
    return Explorer(layout, panel)

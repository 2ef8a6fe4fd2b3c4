"""The explorer: a tab for each panel, built when it is first opened."""

from typing import Any

import ipywidgets as w

from layout_explorer.catalog.entry import Instruction
from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.found import Layout
from layout_explorer.notations.reading import parse
from layout_explorer.scene.model import Scene
from layout_explorer.widgets import cells, controls
from layout_explorer.widgets.banks import BanksPanel
from layout_explorer.widgets.compare import ComparePanel
from layout_explorer.widgets.errors import panel_for_error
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
        self._names = list(_PANELS) if panel is None else [limits.one_of(panel, _PANELS, "panel")]
        self._current = self._names[0]
        self._panels: dict[str, Any] = {}
        self._kept: dict[str, Any] = {}  # the settings of panels that were closed
        self._box: Any = None
        self._open(self._current)
        if layout is not None:
            try:
                self.layout = layout
            except LayoutError:
                self.close()
                raise

    @property
    def widget(self) -> Any:
        """The ipywidgets box, to put inside boxes of your own."""
        if self._box is None:
            pages = [w.VBox() for _ in self._names]
            if len(pages) > 1:
                titles = [name.capitalize() for name in self._names]
                self._box = w.Tab(
                    pages, titles=titles, selected_index=self._names.index(self._current)
                )
                self._box.observe(
                    lambda change: self._turn_to(self._names[change.new or 0]), "selected_index"
                )
            else:
                self._box = w.VBox(pages)
            self._box.add_class("lx-explorer")
            self._open(self._current)
        return self._box

    @property
    def layout(self) -> Layout:
        """The layout in the fragment panel. Assign a layout, text or a foreign object to it."""
        layout: Layout = self._open("fragment")._outcome
        return layout

    @layout.setter
    def layout(self, layout: Any) -> None:
        name = "fragment" if "fragment" in self._names else self._current
        if isinstance(layout, Instruction):
            self._hand_over("instructions", layout)
        elif isinstance(layout, str) and name == "fragment":
            self._turn_to(name)
            self._open(name).paste(layout)
        elif isinstance(layout, str) and name == panel_for_error(layout):
            self._hand_over(name, layout)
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
        """Remove the explorer from the page, and free its widgets. Using it again revives it."""
        if self._box is not None:
            self._kept |= {name: panel._settings for name, panel in self._panels.items()}
            controls.close_all(self._box)
            self._box.close()
            self._box, self._panels = None, {}

    def _scene(self) -> Scene:
        scene: Scene = self._open(self._current)._picture.as_seen()
        return scene

    def _open(self, name: str) -> Any:
        if name not in self._names:
            raise LayoutError(f"This explorer shows the {self._current} panel alone, not {name}.")
        page = self.widget.children[self._names.index(name)]
        if name not in self._panels:
            panel = self._panels[name] = _PANELS[name]()
            page.children = [panel]
            if len(self._names) > 1:
                panel.join(self._hand_over)
            if name in self._kept:
                panel._attempt(lambda: panel._apply(self._kept.pop(name)), None)
        return self._panels[name]

    def _turn_to(self, name: str) -> None:
        self._current = name
        self._open(name)
        if len(self._names) > 1:
            self.widget.selected_index = self._names.index(name)

    def __repr__(self) -> str:
        return repr(self._panels.get(self._current, "a closed explorer"))

    def _repr_mimebundle_(self, **options: Any) -> Any:
        for replaced in cells.displayed(self):
            replaced.close()
        return self.widget._repr_mimebundle_(**options) | {"text/plain": repr(self)}


def explore(layout: Any = None, panel: str | None = None) -> Explorer:
    """The live explorer, for the end of a notebook cell. `panel` shows one panel alone."""
    return Explorer(layout, panel)

"""The object that `explore` returns."""

import os
from typing import Any

from layout_explorer.core.arguments import one_of
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.panels import stored
from layout_explorer.panels.session import Session
from layout_explorer.panels.states import PANEL_NAMES, ExplorerState
from layout_explorer.scene.model import Scene
from layout_explorer.widgets import reruns
from layout_explorer.widgets.frame import ExplorerFrame


class Explorer:
    """The live explorer, which `explore` returns. It shows itself at the end of a cell.

    It holds its widget rather than being one, since widgets already have a `layout`.
    """

    def __init__(
        self, layout: Any = None, panel: str | None = None, *, state: Any = None, fixes: bool = True
    ) -> None:
        names = PANEL_NAMES if panel is None else (one_of(panel, PANEL_NAMES, "panel"),)
        start = ExplorerState() if state is None else stored.from_program(state)
        self._session = Session(start, names, fixes)
        self._frame: ExplorerFrame | None = None
        if layout is not None:
            self.layout = layout
            self._session.forget_history()

    @property
    def widget(self) -> Any:
        """For boxes of your own. Its `shape`, `threads` and `replicate` can be linked."""
        is_in_voila = os.environ.get("SERVER_SOFTWARE", "").startswith("voila/")
        self._frame = self._frame or ExplorerFrame(self._session, is_app=is_in_voila)
        return self._frame

    @property
    def state(self) -> dict[str, Any]:
        """What stands in every panel's boxes, ready for JSON. Assign a state, link or path."""
        return stored.as_json(self._session.shared_state)

    @state.setter
    def state(self, state: Any) -> None:
        self._session.restore(stored.from_program(state))
        self._refresh()

    @property
    def layout(self) -> Layout:
        """The fragment panel's last good layout. Assign anything that `explore` opens."""
        layout: Layout = self._session.last_result("fragment")
        return layout

    @layout.setter
    def layout(self, layout: Any) -> None:
        if isinstance(layout, Explorer):
            self.state = layout.state
            return
        self._session.open_on(layout)
        self._refresh()

    @property
    def result(self) -> Any:
        """What the open panel shows. None while its input is wrong or incomplete."""
        return self._session.outcome().result

    def close(self) -> None:
        """Remove the explorer from the page, and free its widgets. Using it again revives it."""
        if self._frame:
            self._frame.close()
            self._frame = None

    def _refresh(self) -> None:
        if self._frame:
            self._frame.page.refresh()

    def scene_as_seen(self) -> Scene:
        return self._session.scene_as_seen()

    def __repr__(self) -> str:
        """With no verdict, since a saved notebook keeps this text while the explorer moves on."""
        return "The layout explorer. Run this cell to use it."

    def _display_(self) -> Any:
        """For marimo."""
        return self.widget

    def _repr_mimebundle_(self, **_: Any) -> Any:
        place = reruns.displayed(self)
        self.widget.place = place
        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        data = {"application/vnd.jupyter.widget-view+json": view, "text/plain": repr(self)}
        return data, self.widget._repr_mimebundle_()[1]  # the metadata names Colab's widget manager

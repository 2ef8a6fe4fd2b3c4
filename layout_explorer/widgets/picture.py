"""The widget that shows a scene, and hears what the user picks in it."""

from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from layout_explorer.render import browser
from layout_explorer.render.files import FORMATS, file_bytes
from layout_explorer.scene.cells import highlighted, with_partners
from layout_explorer.scene.model import Cell, Scene


class Picture(anywidget.AnyWidget):
    """Everything that the browser needs is synced state, so a reloaded page redraws itself."""

    _esm = browser.script("widget")
    _css = browser.asset("scene.css") + browser.asset("panel.css")

    bokeh = traitlets.Bytes().tag(sync=True)
    packed = traitlets.Dict().tag(sync=True)
    selection = traitlets.Dict().tag(sync=True)
    detail = traitlets.Unicode().tag(sync=True)
    stale = traitlets.Bool(False).tag(sync=True)
    formats: traitlets.List[str] = traitlets.List().tag(sync=True)

    def __init__(self, explain: Callable[[Cell], str]) -> None:
        super().__init__(bokeh=browser.packed_bokeh(), formats=list(FORMATS))
        self.scene: Scene | None = None
        self._explain = explain
        self.on_msg(self._receive)

    def show(self, scene: Scene) -> None:
        description, arrays = browser.pack(scene)
        self.scene = scene
        with self.hold_sync():
            revision = self.packed.get("revision", 0) + 1
            self.packed = {"revision": revision, "description": description, "arrays": arrays}
            self.stale = False
            self.pin(None)

    @property
    def pinned(self) -> Cell | None:
        return Cell(*self.selection["cell"]) if "cell" in self.selection else None

    def pin(self, cell: Cell | None) -> None:
        self._select({"cell": list(cell)} if cell else {})

    def _select(self, selection: dict[str, Any]) -> None:
        with self.hold_sync():
            self.selection = selection
            self.detail = self._explain(self.pinned) if self.pinned else ""

    def _receive(self, _: object, message: dict[str, Any], __: object) -> None:
        if (format := message.get("format")) in FORMATS:
            reply = {"asker": message["asker"], "name": f"layout.{format}"}
            self.send(reply, [file_bytes(self.as_seen(), format)])
        elif message.get("revision") == self.packed["revision"]:
            self._select(message["selection"])
        else:  # a click on a picture that has since been replaced
            self.send_state("selection")

    def as_seen(self) -> Scene:
        """The scene, with the pinned cell or the chosen finding outlined."""
        assert self.scene is not None
        if self.pinned:
            return highlighted(self.scene, with_partners(self.scene, self.pinned))
        chosen = self.selection.get("note")
        return highlighted(self.scene, () if chosen is None else self.scene.notes[chosen].cells)

    def __repr__(self) -> str:
        return self.scene.summary if self.scene else "Picture()"

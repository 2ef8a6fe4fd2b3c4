"""The one widget. It carries a screen to a notebook's page, and the page's requests back."""

from collections.abc import Sequence
from typing import Any

import anywidget
import traitlets

from layout_explorer.core.finding import LayoutError
from layout_explorer.panels.session import Session
from layout_explorer.panels.states import value_at
from layout_explorer.render import assets
from layout_explorer.widgets.carrier import EDITION, SCRIPT, carrier
from layout_explorer.widgets.screen import Page, Screen

_LINKED = ("shape", "threads", "replicate")


class Frame(anywidget.AnyWidget):
    """`place` names the cell that shows it. The code that draws it comes with the carrier."""

    _esm = assets.text("carried.js")

    edition = traitlets.Unicode(EDITION).tag(sync=True)
    carrier = traitlets.Unicode().tag(sync=True)
    place = traitlets.Unicode().tag(sync=True)
    setting = traitlets.Dict().tag(sync=True)
    packed = traitlets.Dict().tag(sync=True)
    words = traitlets.Dict().tag(sync=True)
    form = traitlets.Dict().tag(sync=True)
    now = traitlets.Dict().tag(sync=True)
    heard = traitlets.Unicode().tag(sync=True)

    def __init__(self, page: Page, **traits: Any) -> None:
        super().__init__(carrier=carrier().model_id, **page.shown, **traits)
        self.page = page
        page.show, page.send = self._show, self.send
        self.on_msg(self._receive)

    def _show(self, changes: dict[str, Any]) -> None:
        with self.hold_sync():
            for name, part in changes.items():
                setattr(self, name, part)

    def _receive(self, _: object, message: dict[str, Any], buffers: Sequence[Any]) -> None:
        if message.get("request") == "edition":  # from a host that never runs the carrier
            reply = {"edition": EDITION, "styles": assets.styles(*assets.FRAME_STYLES)}
            self.send(reply, [SCRIPT.encode(), assets.packed_bokeh()])
        else:
            self.page.hear(message, buffers)

    def close(self) -> None:
        """ipywidgets would keep its layout alive for as long as the kernel."""
        if self.comm is not None:
            self.layout.close()
        super().close()


class ExplorerFrame(Frame):
    """`shape`, `threads` and `replicate` are the Fragment panel's, and can be linked to others."""

    shape = traitlets.Unicode().tag(sync=True)
    threads = traitlets.Int().tag(sync=True)
    replicate = traitlets.Int().tag(sync=True)

    def __init__(self, session: Session, is_app: bool) -> None:
        self._session = session
        super().__init__(Screen(session, is_app), **self._linked())
        self.observe(self._follow_link, list(_LINKED))

    def _linked(self) -> dict[str, Any]:
        state = self._session.state
        shown = self._session.outcome().shown if state.panel == "fragment" else {}
        return {key: shown.get(key, value_at(state.panels.fragment, key)) for key in _LINKED}

    def _show(self, changes: dict[str, Any]) -> None:
        is_open = self._session.state.panel == "fragment"
        super()._show(changes | (self._linked() if is_open else {}))

    def _follow_link(self, change: Any) -> None:
        if change.new != self._linked()[change.name]:
            assert isinstance(self.page, Screen)
            try:
                self.page.edit("fragment", change.name, change.new)
            except LayoutError as error:
                self.page.refresh(str(error))
            else:
                self.page.refresh()

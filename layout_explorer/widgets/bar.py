"""The strip above the controls: tabs, undo and redo, and the ways to keep a view."""

from collections.abc import Callable, Sequence
from typing import Any

import traitlets

from layout_explorer.panels import stored
from layout_explorer.panels.session import Session
from layout_explorer.panels.states import GROUPS
from layout_explorer.widgets.carrier import Carried


class Bar(Carried):
    """`place` names the cell that shows it. `link` is empty if the state is too long for one."""

    groups: "traitlets.List[Any]" = traitlets.List().tag(sync=True)
    is_app = traitlets.Bool().tag(sync=True)
    place = traitlets.Unicode().tag(sync=True)
    now = traitlets.Dict().tag(sync=True)

    def __init__(
        self, session: Session, on_request: Callable[[str, Any], object], is_app: bool
    ) -> None:
        is_alone = len(session.names) == 1
        super().__init__(
            "bar",
            groups=[] if is_alone else list(GROUPS.items()),
            is_app=is_app,
        )
        self._session = session
        self._on_request = on_request
        self.on_msg(self._receive)

    def follow(self) -> None:
        session = self._session
        link = stored.as_link(session.shared_state)
        self.now = {
            "panel": session.state.panel,
            "canUndo": session.can_undo,
            "canRedo": session.can_redo,
            "link": link if len(link) <= stored.MAX_LINK_CHARACTERS else "",
        }

    def _receive(self, _: object, message: dict[str, Any], buffers: Sequence[Any]) -> None:
        request = message.get("request", "")
        value = message.get("value")
        if request == "ping":
            self.send({"answer": request})
        elif request == "link":
            self.send({"answer": request, "asker": value, "link": self.now["link"]})
        elif request == "code":
            code = stored.as_code(self._session.shared_state, alone=not self.groups)
            self.send({"answer": request, "asker": value, "link": self.now["link"], "text": code})
        elif request == "upload":
            self._on_request(request, (value, bytes(buffers[0]) if buffers else b""))
        else:
            self._on_request(request, value)

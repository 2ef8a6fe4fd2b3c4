"""The front page's Python: the explorer's own screen, with a worker in place of a kernel."""

import json
from collections.abc import Callable
from typing import Any

from layout_explorer.widgets.screen import whole_page

Post = Callable[[str, list[bytes]], object]


class Host:
    """`post` takes a message to the page, as JSON and its buffers.

    `address` is what follows the # of the page's own. It is data, and is never run.
    """

    def __init__(self, post: Post, address: str, is_embedded: bool = False) -> None:
        self._post = post
        self._screen = whole_page(address, is_alone=is_embedded)
        self._screen.show = self._show
        self._screen.send = lambda reply, buffers: self._tell("reply", reply, buffers)
        self._show(self._screen.shown)
        self._tell("ready", {}, [])

    def receive(self, text: str, buffers: list[memoryview]) -> None:
        self._screen.hear(json.loads(text), buffers)

    def _show(self, changes: dict[str, Any]) -> None:
        packed = dict(changes.get("packed", {}))
        buffers = [packed.pop("arrays")] if "arrays" in packed else []
        self._tell("show", changes | {"packed": packed} if packed else changes, buffers)

    def _tell(self, kind: str, content: dict[str, Any], buffers: list[bytes]) -> None:
        self._post(json.dumps({"kind": kind, "content": content}), buffers)

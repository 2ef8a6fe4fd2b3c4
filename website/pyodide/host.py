"""The front page's Python: the explorer's own widgets, with a worker in place of a kernel."""

import json
import logging
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import comm
from comm.base_comm import BaseComm

Post = Callable[[str, list[bytes]], object]

# All that ipywidgets and anywidget import of IPython, which would double the wait.
_IPYTHON: dict[str, dict[str, object]] = {
    "IPython": {"get_ipython": lambda: None},
    "IPython.display": {"display": None, "clear_output": None},
    "IPython.core": {},
    "IPython.core.getipython": {"get_ipython": lambda: None},
    "IPython.core.interactiveshell": {"InteractiveShell": None},
}


def _stand_in_for_ipython() -> None:
    for name, members in _IPYTHON.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(members)


class Host(logging.Handler):
    """`post` takes a message to the page, as JSON and its buffers. Logged exceptions go too."""

    def __init__(self, post: Post) -> None:
        super().__init__(logging.WARNING)
        self._post = post
        _stand_in_for_ipython()
        comm.create_comm = lambda **options: _Comm(self, **options)
        logging.getLogger("traitlets").addHandler(self)

    def open(self, address: str) -> None:
        """`address` is what follows the # of the page's own. It is data, and is never run."""
        from layout_explorer.widgets.screen import whole_page

        self.tell({"kind": "ready", "root": whole_page(address).root.model_id})

    def receive(self, text: str, buffers: list[memoryview]) -> None:
        message = {"content": json.loads(text), "buffers": buffers}
        comm.get_comm_manager().comm_msg(None, "", message)  # type: ignore[arg-type]

    def tell(self, message: dict[str, Any], buffers: Any = None) -> None:
        self._post(json.dumps(message), [bytes(buffer) for buffer in buffers or ()])

    def emit(self, record: logging.LogRecord) -> None:
        """ipywidgets only logs an exception, which would leave an old verdict standing."""
        if record.exc_info:
            self.tell({"kind": "failed", "why": repr(record.exc_info[1])})


class _Comm(BaseComm):
    def __init__(self, host: Host, **options: Any) -> None:
        self._host = host
        super().__init__(**options)

    def publish_msg(
        self, msg_type: str, data: Any = None, metadata: Any = None, buffers: Any = None, **_: Any
    ) -> None:
        message = {"kind": msg_type, "id": self.comm_id, "data": data, "metadata": metadata}
        self._host.tell(message, buffers)

"""Which notebook cell shows which live thing, so that one is freed when its cell is run again."""

import os
from typing import Any, Protocol

from IPython.core.getipython import get_ipython

# It is saved with the notebook, and the picture is not. A live frame hides it: see waking.js.
# It is no HTML, for which JupyterLab would load MathJax before it drew the picture.
_WAY_BACK = (
    "To wake the picture below, click this cell and press Shift+Enter.\n"
    'Until then it may say "Loading widget" or "model not found".'
)


class Live(Protocol):
    def close(self) -> None: ...


# By cell id: the run that last displayed something, and the things that it displayed.
_showing: dict[str, tuple[str, list[Live]]] = {}


def displayed(thing: Live) -> str:
    """Note that the running cell shows `thing`, and close those that no cell shows any longer.

    Returns a name for its place that outlasts the kernel.
    """
    shell: Any = get_ipython()
    kernel = getattr(shell, "kernel", None)
    request = kernel.get_parent() if hasattr(kernel, "get_parent") and kernel else {}
    if (cell := request.get("metadata", {}).get("cellId")) is None:
        return ""
    run = request["header"]["msg_id"]
    earlier_run, earlier = _showing.get(cell, (run, []))
    _showing[cell] = (run, [*earlier, thing] if earlier_run == run else [thing])
    for old in earlier:
        if not any(old in shown for _, shown in _showing.values()):
            old.close()
    position = len(_showing[cell][1])
    if position == 1:
        shell.display_pub.publish({"text/plain": _WAY_BACK}, {})
    return f"{os.environ.get('JPY_SESSION_NAME', '')}:{cell}:{position}"

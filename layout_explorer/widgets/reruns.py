"""Which notebook cell shows which explorer, so that one is freed when its cell is run again."""

import os
from typing import Any

from IPython.core.getipython import get_ipython

# By cell id: the run that last displayed something, and the explorers that it displayed.
_showing: dict[str, tuple[str, list[Any]]] = {}


def displayed(explorer: Any) -> tuple[str, list[Any]]:
    """Note that the running cell shows `explorer`.

    Returns a name for its place that outlasts the kernel, and those that no cell shows any longer.
    """
    kernel = getattr(get_ipython(), "kernel", None)
    request = kernel.get_parent() if hasattr(kernel, "get_parent") and kernel else {}
    if (cell := request.get("metadata", {}).get("cellId")) is None:
        return "", []
    run = request["header"]["msg_id"]
    earlier_run, earlier = _showing.get(cell, (run, []))
    _showing[cell] = (run, [*earlier, explorer] if earlier_run == run else [explorer])
    place = f"{os.environ.get('JPY_SESSION_NAME', '')}:{cell}:{len(_showing[cell][1])}"
    return place, [
        old for old in earlier if not any(old in shown for _, shown in _showing.values())
    ]

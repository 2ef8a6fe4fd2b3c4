"""`explore`, kept apart so that the browser can load BokehJS while the kernel loads the rest."""

from typing import TYPE_CHECKING, Any

from layout_explorer.widgets.carrier import carrier

if TYPE_CHECKING:
    from layout_explorer.widgets.explorer import Explorer


def explore(layout: Any = None, panel: str | None = None, *, state: Any = None) -> "Explorer":
    """The live explorer, for the end of a notebook cell. `panel` shows one panel alone.

    `layout` is a layout, as text or an object; or any result, which opens in its own panel.
    `state` reopens a view: it is an explorer's `.state`, or the text of a link.
    """
    carrier()
    from layout_explorer.widgets.explorer import Explorer

    return Explorer(layout, panel, state=state)

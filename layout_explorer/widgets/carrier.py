"""One hidden widget for each kernel takes BokehJS, our scripts and our styles to the page."""

import zlib
from typing import Any

import anywidget
import traitlets

from layout_explorer.render import assets

_SCRIPT = assets.script(
    "snapshot", "picture", "keeping", "health", "readouts", "uploads", "bar", "carrier"
)
# Kernels with different releases may share one page.
_EDITION = str(zlib.crc32(_SCRIPT.encode()))


class _Carrier(anywidget.AnyWidget):
    _esm = _SCRIPT
    _css = "".join(map(assets.text, ("scene.css", "panel.css", "bar.css")))

    edition = traitlets.Unicode(_EDITION).tag(sync=True)
    bokeh = traitlets.Bytes().tag(sync=True)


_current: list[_Carrier] = []


def carrier() -> _Carrier:
    if not _current or _current[0].comm is None:  # as after Widget.close_all()
        _current[:] = [_Carrier(bokeh=assets.packed_bokeh())]
    return _current[0]


class Carried(anywidget.AnyWidget):
    """A widget that is drawn by the carrier's function named `part`."""

    _esm = assets.text("carried.js")

    layout = traitlets.Any(None).tag(sync=True)
    edition = traitlets.Unicode(_EDITION).tag(sync=True)
    carrier = traitlets.Unicode().tag(sync=True)
    part = traitlets.Unicode().tag(sync=True)

    def __init__(self, part: str, **traits: Any) -> None:
        super().__init__(part=part, carrier=carrier().model_id, **traits)

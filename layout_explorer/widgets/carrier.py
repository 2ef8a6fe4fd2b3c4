"""One hidden widget for each kernel takes BokehJS, our scripts and our styles to the page."""

import zlib

import anywidget
import traitlets

from layout_explorer.render import assets

SCRIPT = assets.script(*assets.FRAME, "carrier")
# Kernels with different releases may share one page.
EDITION = str(zlib.crc32(SCRIPT.encode()))


class _Carrier(anywidget.AnyWidget):
    _esm = SCRIPT

    edition = traitlets.Unicode(EDITION).tag(sync=True)
    bokeh = traitlets.Bytes().tag(sync=True)
    styles = traitlets.Unicode(assets.styles(*assets.FRAME_STYLES)).tag(sync=True)


_current: list[_Carrier] = []


def carrier() -> _Carrier:
    if not _current or _current[0].comm is None:  # as after Widget.close_all()
        _current[:] = [_Carrier(bokeh=assets.packed_bokeh())]
    return _current[0]

"""Where one element of a launch goes: each line that moves it, or what is made of it."""

from collections.abc import Sequence

import numpy as np

from layout_explorer.core.wording import count
from layout_explorer.kernels.trace import Hop
from layout_explorer.scene import palette
from layout_explorer.scene.model import Axis, Fill, Grid, Label, LegendItem, Scene, Tooltip
from layout_explorer.scene.table import Table

_SPACES = ("global", "shared")
_COLOURS = np.vstack([palette.BLUE, palette.YELLOW])


def path_scene(element: str, hops: Sequence[Hop]) -> Scene:
    if not hops:
        return Scene(f"No thread reads {element}.", "", (), Table({}))
    steps = np.arange(len(hops))
    spaces = np.array([_SPACES.index(hop.space) for hop in hops])
    columns = dict.fromkeys(("step", "what", "who", "more"), steps)
    words = {
        "what": [f"{hop.verb} {hop.element}" for hop in hops],
        "who": [hop.thread for hop in hops],
        "more": [
            f"The line does so {count(hop.others, 'more time')}." * bool(hop.others) for hop in hops
        ],
    }
    grid = Grid(
        "In the order in which it happens",
        Table(columns | {"space": spaces, "column": 0 * steps}, words),
        Axis("step", len(hops), names=tuple(hop.place for hop in hops)),
        Axis("column", 1, names=("",)),
        Fill("space", _COLOURS),
        Label("{who}", "{what}"),
        Tooltip("{who} {what}.", "{more}"),
    )
    codes = map(palette.code_of, _COLOURS)
    legend = (LegendItem(f"{x} memory", (code,)) for x, code in zip(_SPACES, codes, strict=True))
    summary = f"The path of {element}, and of all that is made of it"
    return Scene(summary, "", (grid,), Table({}), tuple(legend))

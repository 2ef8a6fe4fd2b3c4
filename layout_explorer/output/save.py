"""`save`: any layout, result or explorer as a file."""

import os
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, listing
from layout_explorer.output import figures
from layout_explorer.output.files import write_whole
from layout_explorer.render.files import FORMATS, file_bytes
from layout_explorer.scene.model import Scene
from layout_explorer.views.registry import scene_of

MOST_FORCED_LABELS = 128 * 256


@runtime_checkable
class HasScene(Protocol):
    """Something with a picture of its own, as an explorer has."""

    def scene_as_seen(self) -> Scene: ...


def checked_format(path: Path) -> str:
    if (format := path.suffix[1:].lower()) not in FORMATS:
        endings = listing([f".{known}" for known in FORMATS], last="or")
        raise LayoutError(f"Cannot tell how to save {brief(path.name)}. End it in {endings}.")
    return format


def save(
    thing: Any, path: str | os.PathLike[str], *, labels: bool | None = None, **options: Any
) -> Path:
    """Write a picture or table of `thing`, in the format that `path` ends in, and return the path.

    An explorer is saved as it looks now. For a fragment, `options` are `colour_by`, `thread` or
    `warp` to isolate, `highlight` (a list of coordinates) and `flip`. In a PNG, SVG or PDF,
    `labels=False` gives an overview and `labels=True` labels grids larger than 64x64.

    >>> save("(4,8):(8,1)", "rows.html").name
    'rows.html'
    """
    if not isinstance(path, str | os.PathLike):
        raise LayoutError(f"path must be a file name such as 'tile.png', not {brief(path)}.")
    target = Path(path)
    format = checked_format(target)
    figures.check_can_write(format)
    if isinstance(thing, HasScene):
        if options:
            raise LayoutError("An explorer is saved as it looks. To set options, save its .result.")
        scene = thing.scene_as_seen()
    else:
        scene = scene_of(thing, **options)
    most_labels = None
    if labels is not None:
        most_labels = MOST_FORCED_LABELS if labels else 0
    write_whole(target, file_bytes(scene, format, most_labels))
    return target

"""Whether figures can be drawn. In the site they cannot, since it has no matplotlib."""

from importlib.util import find_spec

from layout_explorer.core.finding import LayoutError
from layout_explorer.render.files import FIGURE_FORMATS


def can_draw() -> bool:
    return all(find_spec(name) for name in ("matplotlib", "isal"))


def check_can_draw(what: str) -> None:
    if not can_draw():
        raise LayoutError(
            f"{what} needs matplotlib and its helpers, which this Python does not include. Here, "
            "the PNG button under a live picture downloads it, and HTML, TXT and CSV work. For "
            "the rest, install layout_explorer on your own computer."
        )


def check_can_write(format: str) -> None:
    if format in FIGURE_FORMATS:
        check_can_draw(f"Writing {format.upper()}")

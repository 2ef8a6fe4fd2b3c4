"""Which panel explains a compiler's error."""

from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.found import Hints
from layout_explorer.notations.reading import read
from layout_explorer.notations.tilelang.errors import QUOTED_LOOP, conflicts_in


def panel_for_error(text: str) -> str:
    """Empty if the text is no error, or one that needs no picture."""
    if QUOTED_LOOP.search(text):
        return "loops"
    if "Fragment" not in text and "transform" not in text:
        return ""
    try:
        return "compare" if any(conflicts_in(read(text, Hints()))) else ""
    except LayoutError:
        return ""

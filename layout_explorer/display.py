"""How a layout or result shows itself, in a terminal and in a notebook."""

from typing import Any

from layout_explorer.render.text import as_text
from layout_explorer.views.registry import scene_of


def text(thing: object) -> str:
    return as_text(scene_of(thing), grids=1)


def notebook(thing: object) -> dict[str, Any]:
    return {"text/plain": text(thing)}

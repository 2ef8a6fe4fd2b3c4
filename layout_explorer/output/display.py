"""How a layout or result shows itself, in a terminal and in a notebook."""

import base64
import struct
from typing import Any

from layout_explorer.core.result import display_hooks
from layout_explorer.output import figures
from layout_explorer.render.files import file_bytes
from layout_explorer.render.text import as_summary, as_text
from layout_explorer.scene.model import Scene
from layout_explorer.views.registry import scene_of

_MOST_LABELS = 32 * 32  # more could not be read at a notebook's width


def text(thing: object) -> str:
    return as_text(scene_of(thing), grids=1)


def notebook(thing: object) -> tuple[dict[str, Any], dict[str, Any]]:
    return picture_bundle(scene_of(thing))


def picture_bundle(scene: Scene) -> tuple[dict[str, Any], dict[str, Any]]:
    """A PNG, since GitHub and untrusted notebooks show neither SVG nor scripts."""
    if not figures.can_draw():
        return display_hooks["live"](scene) | {"text/plain": as_summary(scene)}, {}
    png = file_bytes(scene, "png", _MOST_LABELS)
    (width,) = struct.unpack(">I", png[16:20])
    data = {"image/png": base64.b64encode(png).decode(), "text/plain": as_summary(scene)}
    return data, {"image/png": {"width": min(width * 2 // 3, 1000)}}

"""The scripts and styles that draw a scene in a browser, and BokehJS itself."""

import re
import zlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# In import order. They are joined into one module, so their top-level names must not clash.
_DRAWING = (
    "dom",
    "unpack",
    "bokeh",
    "cells",
    "rulers",
    "fit",
    "arrange",
    "paint",
    "ink",
    "pane",
    "words",
    "chooser",
    "gestures",
    "view",
    "theme",
)
FRAME = (
    "snapshot",
    "keeping",
    "waking",
    "channel",
    "menu",
    "controls",
    "editor",
    "bar",
    "sharing",
    "frame",
)
_DRAWING_STYLES = ("tokens", "scene", "words", "listing")
FRAME_STYLES = ("frame", "controls", "workbench")


def text(name: str) -> str:
    return (Path(__file__).parent / "js" / name).read_text(encoding="utf-8")


def styles(*more: str) -> str:
    return "".join(text(f"{name}.css") for name in (*_DRAWING_STYLES, *more))


@cache
def script(*modules: str) -> str:
    """The drawing code and then `modules`, as one ES module."""
    source = "\n".join(text(f"{name}.js") for name in (*_DRAWING, *modules))
    return re.sub(r"^import [^;]*;\n", "", source, flags=re.MULTILINE)


def editor() -> bytes:
    """The parts of CodeMirror that `make editor` has bundled."""
    return text("vendor/codemirror.js").encode()


@cache
def packed_bokeh() -> bytes:
    """BokehJS from the installed package, which is found without the cost of importing it."""
    spec = find_spec("bokeh")
    assert spec is not None and spec.origin is not None
    bundle = Path(spec.origin).parent / "server" / "static" / "js" / "bokeh.min.js"
    return zlib.compress(bundle.read_bytes(), 2)

"""The Kernel panel's examples. They come compiled, by `python -m gallery`."""

import json
import zlib
from functools import cache
from importlib.resources import files
from typing import Any

from layout_explorer.panels import stored
from layout_explorer.panels.states import KernelState


@cache
def _states() -> dict[str, Any]:
    packed = (files("layout_explorer.panels") / "examples" / "gallery.bin").read_bytes()
    return dict(json.loads(zlib.decompress(packed)))


def titles() -> list[str]:
    return list(_states())


@cache
def example(title: str) -> KernelState:
    return stored.from_json(_states()[title]).panels.kernel


def title_of(state: KernelState) -> str:
    """Empty if its text is none of theirs."""
    dumps = {each["panels"]["kernel"]["dump"]: title for title, each in _states().items()}
    return dumps.get(state.dump, "")

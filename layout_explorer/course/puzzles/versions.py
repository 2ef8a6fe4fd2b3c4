"""Each puzzle's kernels: its start, its solutions and its typical mistakes.

A file in `kernels/` has them all. A line `? name` starts what one version has in the gap, and
`? end` closes the gap. `python -m gallery` compiles them, for where there is no compiler.
"""

import json
import re
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from layout_explorer.kernels.front_ends.ptx.records import Compiled, Declared, Line, Signature

FOLDER = Path(__file__).parent / "kernels"
PACKED = FOLDER / "compiled.bin"
START = "start"
_COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")
_TOKEN = re.compile(r"[\w.]+|[-+<>&|=]+|\S")


@cache
def texts_of(puzzle: str) -> dict[str, str]:
    """By the version's name."""
    text = (FOLDER / f"{puzzle}.txt").read_text(encoding="utf-8")
    before, *gaps, _end, after = re.split(r"^\? (.*)\n", text, flags=re.MULTILINE)
    return {name: before + gap + after for name, gap in zip(gaps[::2], gaps[1::2], strict=True)}


@cache
def stored() -> dict[str, dict[str, Any]]:
    """By puzzle and version: the Kernel panel's state, as JSON."""
    return dict(json.loads(zlib.decompress(PACKED.read_bytes())))


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(_COMMENT.sub(" ", text))


def compiled_twin(text: str) -> Compiled | None:
    """A version that differs from this C++ only in its blanks and comments."""
    wanted = _tokens(text)
    states = (state for versions in stored().values() for state in versions.values())
    twin = next((state for state in states if _tokens(state["dump"]) == wanted), None)
    if twin is None:
        return None
    fields = twin["compiled"]
    return Compiled(
        fields["ptx"],
        fields["entry"],
        fields["name"],
        tuple(Signature(**each) for each in fields["parameters"]),
        tuple(Declared(x["name"], x["element_bytes"], tuple(x["shape"])) for x in fields["shared"]),
        tuple(Line(**each) for each in fields["lines"]),
    )

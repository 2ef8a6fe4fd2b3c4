"""Where in the Python source an operation comes from."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote

from layout_explorer.notations.grammar import MAX_NESTING

_PART = re.compile(
    r'(?P<alias>#[\w.$]+)|"(?P<text>(?:[^"\\]|\\.)*)"(?::(?P<line>\d{1,9}):(?P<column>\d{1,9}))?'
)
_MOST_FRAMES = 64


class Place(NamedTuple):
    file: str
    line: int
    column: int


class Places:
    """A location names others through aliases: a variable, a call site, several fused."""

    def __init__(self, definitions: Mapping[str, str]) -> None:
        self._definitions = definitions
        self._known: dict[str, tuple[Place, ...]] = {}

    def frames(self, location: str, depth: int = 0) -> tuple[Place, ...]:
        """The innermost call first."""
        if location not in self._known:
            self._known[location] = ()  # what an alias that names itself finds
            frames: list[Place] = []
            for part in _PART.finditer(location):
                if part["line"]:
                    frames.append(
                        Place(_plain(part["text"]), int(part["line"]), int(part["column"]))
                    )
                elif part["alias"] and depth < MAX_NESTING:
                    frames += self.frames(self._definitions.get(part["alias"], ""), depth + 1)
            self._known[location] = tuple(dict.fromkeys(frames))[:_MOST_FRAMES]
        return self._known[location]

    def variable(self, location: str) -> str:
        """The Python name that newer releases give a value; else empty."""
        first = _PART.search(location)
        if first and first["alias"]:
            first = _PART.search(self._definitions.get(first["alias"], ""))
        return _plain(first["text"]) if first and first["text"] and not first["line"] else ""


def _plain(text: str) -> str:
    """MLIR doubles a backslash, and writes any other odd byte as a backslash and two digits."""
    pieces = text.replace("%", "%25").split("\\\\")
    return "\\".join(unquote(piece.replace("\\", "%")) for piece in pieces)

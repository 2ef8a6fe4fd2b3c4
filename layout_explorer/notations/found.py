"""What a notation's scanner is given, and what it yields."""

from collections.abc import Callable
from typing import NamedTuple

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.memory import MemoryLayout

Layout = Fragment | MemoryLayout
Build = Callable[[], Layout]


class Hints(NamedTuple):
    """What the text may leave unsaid."""

    shape: tuple[int, ...] | None = None
    element_bytes: int | None = None
    swizzle_unit: str | None = None


class Found(NamedTuple):
    """`prepare` reads the text, cheaply, and returns a function that builds the table.

    Layouts with the same `key` are the same. `symbol` is what messages call the tile.
    """

    name: str
    key: object
    prepare: Callable[[], Build]
    symbol: str = "A"


class NeedsShapeError(LayoutError):
    def __init__(self, message: str, suggestions: list[tuple[int, ...]]) -> None:
        super().__init__(message, argument="shape")
        self.suggestions = suggestions


def symbolic(what: str) -> LayoutError:
    return LayoutError(
        f"{what} is symbolic, so its value is not in the text and no table can be built. "
        "Replace it by a number."
    )

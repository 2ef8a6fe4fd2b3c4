"""What a scan of a text leaves: an entry for each layout that was found."""

from typing import NamedTuple

from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.found import (
    Build,
    Found,
    Hints,
    UnderstoodError,
)
from layout_explorer.notations.paste import Paste


class Entry(NamedTuple):
    """A layout that is ready to be built, or else the reason why it is not."""

    found: Found
    hints: Hints
    outcome: Build | LayoutError


class Reading(NamedTuple):
    """`commented` counts the comments that were passed over although they hold a layout."""

    paste: Paste
    entries: list[Entry]
    commented: int

    @property
    def failures(self) -> int:
        return sum(map(has_failed, self.entries))

    @property
    def understood(self) -> int:
        """How many characters, other than white space, made sense."""
        spans = {entry.found.span for entry in self.entries if not has_failed(entry)}
        return sum(len("".join(self.paste.text[s.start : s.stop].split())) for s in spans)


def has_failed(entry: Entry) -> bool:
    return isinstance(entry.outcome, LayoutError) and not isinstance(entry.outcome, UnderstoodError)

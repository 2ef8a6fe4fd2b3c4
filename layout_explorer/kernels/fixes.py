"""A change to a kernel's source. These records are part of the explorer's stored state."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    """Put `text` in place of the lines from `first` to `last`."""

    first: int = 0
    last: int = 0
    text: str = ""


@dataclass(frozen=True)
class Fix:
    """A change that the compiler accepted. It has no `edits` if the source is not known."""

    description: str = ""
    edits: tuple[Edit, ...] = ()

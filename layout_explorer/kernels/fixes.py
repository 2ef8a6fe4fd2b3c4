"""A change to a kernel's source. These records are part of the explorer's stored state."""

from dataclasses import dataclass
from difflib import SequenceMatcher


@dataclass(frozen=True)
class Edit:
    """Put `text` in place of the lines from `first` to `last`."""

    first: int = 0
    last: int = 0
    text: str = ""


@dataclass(frozen=True)
class Fix:
    """A change that the compiler accepted. It has no `edits` if the source is not known.

    `settings` are what the launch must change too, as in `block=8x32`.
    """

    description: str = ""
    edits: tuple[Edit, ...] = ()
    settings: str = ""

    def as_stored(self) -> "Fix":
        return Fix(self.description, self.edits, self.settings)

    def applied_to(self, source: str) -> str:
        lines = source.split("\n")
        for edit in sorted(self.edits, key=lambda edit: -edit.first):
            lines[edit.first - 1 : edit.last] = edit.text.split("\n")
        return "\n".join(lines)


def edits_between(before: str, after: str) -> tuple[Edit, ...]:
    old, new = before.split("\n"), after.split("\n")
    changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return tuple(
        Edit(first + 1, last, "\n".join(new[start:stop]))
        for kind, first, last, start, stop in changes
        if kind != "equal"
    )

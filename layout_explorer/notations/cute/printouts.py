"""Gather the labelled lines of a printed atom, TiledMMA or TiledCopy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.cute import atoms
from layout_explorer.notations.found import Found, Span, refusing

# Each field's name, by its labels in C++ and in the DSL.
_LABELS = {
    "Thr ID": "thrid",
    "Shape MNK": "shapemnk",
    "Thr Layout VMNK": "thrlayoutvmnk",
    "Permutation MNK": "permutationmnk",
    "Tiler MN": "tilermn",
    "Tiled Layout TV": "tiled",
    "TV Layout tiled": "tiled",
    "Layout A TV": "a",
    "Layout B TV": "b",
    "Layout C TV": "c",
    "TV Layout A": "a",
    "TV Layout B": "b",
    "TV Layout C": "c",
    "Val Layout Src": "src",
    "Val Layout Dst": "dst",
    "Val Layout Ref": "ref",
    "TV Layout Src": "src",
    "TV Layout Dst": "dst",
    "TV Layout Ref": "ref",
    "MMA Atom": "heading",
    "Copy Atom": "heading",
    "Thr VMNK": "one thread",  # a ThrMMA's own coordinates, which change no layout
}
LABEL = "|".join(label.replace(" ", r"[\s_]*") for label in _LABELS)
_BY_LETTERS = {label.replace(" ", "").lower(): name for label, name in _LABELS.items()}
_LAST_LINES = {"layoutctv", "tvlayoutc", "vallayoutref", "tvlayoutdst", "tvlayoutref", "thrvmnk"}
_MAY_END = _LAST_LINES | {"tiledlayouttv", "tvlayouttiled"}
COPY_SIDES = ("TiledCopy source", "TiledCopy destination")
_FIRST_FIELDS = ("thrlayoutvmnk", "tilermn")


@dataclass
class Printout:
    """The fields read so far. `stray` is a layout among them whose label is not known."""

    fields: dict[str, str] = field(default_factory=dict)
    spans: list[Span] = field(default_factory=list)
    last_label: str = ""
    stray: str = ""

    @property
    def expects_more(self) -> bool:
        return bool(self.spans) and self.last_label not in _MAY_END

    def takes(self, label: str) -> bool:
        """Whether a line with this label belongs here, and does not start the next printout."""
        name = _BY_LETTERS[_letters(label)]
        if name in (*_FIRST_FIELDS, "heading") and "thrid" in self.fields:
            return False
        ended = self.last_label in _LAST_LINES
        return name not in self.fields and not (
            ended and name in (*_FIRST_FIELDS, "heading", "thrid")
        )

    def add(self, label: str, value: str, span: Span) -> None:
        self.last_label = _letters(label)
        self.fields[_BY_LETTERS[self.last_label]] = " ".join(value.split())
        self.spans.append(span)

    def layouts(self) -> Iterator[Found]:
        if self.fields.keys() <= {"heading", "shapemnk", "one thread"} and not self.stray:
            return
        span = Span(self.spans[0].start, self.spans[-1].stop, "field")
        key = (*(item for item in self.fields.items() if item[0] != "heading"), self.stray)
        parts = list(atoms.layouts_in(self.fields))
        problem = self._problem() or ("" if parts else "The printout ends before its layouts.")
        refusal = refusing(LayoutError(f"{problem} Paste all of it, as it was printed."))
        for name, label, prepare in parts or [("CuTe printout", "", refusal)]:
            found = Found(name, "cute", span, (name, key), refusal if problem else prepare, label)
            yield found._replace(spare=name in COPY_SIDES)

    def _problem(self) -> str:
        if self.stray:
            return f"The printout has a line that is not one of its fields: {self.stray}."
        if "permutationmnk" in self.fields and "thrlayoutvmnk" not in self.fields:
            return "The printout lacks its ThrLayoutVMNK line."
        if "tilermn" in self.fields and "tiled" not in self.fields:
            return "The printout lacks its TiledLayout_TV line."
        return ""


def _letters(label: str) -> str:
    return re.sub(r"[\s_]", "", label).lower()

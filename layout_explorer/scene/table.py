"""The integer columns behind a picture, and the templates that turn a row into text."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

Ints = np.ndarray[Any, np.dtype[np.integer[Any]]]


class Term(NamedTuple):
    """`value // divisor % modulus * scale`; a modulus of 0 is left out."""

    divisor: int = 1
    modulus: int = 0
    scale: int = 1


class Derived(NamedTuple):
    """A column that is a sum of terms of another, so it need not be stored or sent."""

    source: str
    terms: tuple[Term, ...]

    @classmethod
    def digit(cls, source: str, divisor: int = 1, modulus: int = 0) -> "Derived":
        return cls(source, (Term(divisor, modulus),))


@dataclass(frozen=True, eq=False)
class Table:
    """Equally long columns. A column listed in `words` holds indices into its words."""

    columns: Mapping[str, Ints | Derived]
    words: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Ints:
        column = self.columns[name]
        if not isinstance(column, Derived):
            return column
        source = self[column.source]
        total = np.zeros_like(source)
        for divisor, modulus, scale in column.terms:
            total += (source // divisor % modulus if modulus else source // divisor) * scale
        return total

    def __len__(self) -> int:
        return next(len(c) for c in self.columns.values() if not isinstance(c, Derived))

    def take(self, rows: Ints | slice) -> "Table":
        columns = {
            name: column if isinstance(column, Derived) else column[rows]
            for name, column in self.columns.items()
        }
        return Table(columns, self.words)

    def extended(self, **columns: Ints | Derived) -> "Table":
        return Table({**self.columns, **columns}, self.words)

    def texts(self, name: str) -> list[str]:
        spell = self.words[name].__getitem__ if name in self.words else str
        return [spell(value) for value in self[name].tolist()]

    def format(self, template: str) -> list[str]:
        """The template filled in for each row."""
        lines = [""] * len(self)
        for text, name in template_parts(template):
            values = self.texts(name) if name else [""] * len(lines)
            lines = [line + text + value for line, value in zip(lines, values, strict=True)]
        return lines

    def widest(self, template: str) -> str:
        """Text at least as long as the template gives for any row."""
        return "".join(
            text + (max(self._extremes(name), key=len) if name else "")
            for text, name in template_parts(template)
        )

    def _extremes(self, name: str) -> Sequence[str]:
        if name in self.words:
            return self.words[name] or [""]
        low, high = self._bounds(name)
        return [str(high), str(low)]

    def _bounds(self, name: str) -> tuple[int, int]:
        column = self.columns[name]
        if not isinstance(column, Derived):
            return int(column.min(initial=0)), int(column.max(initial=0))
        low, high = self._bounds(column.source)
        tops = [min(high // d, m - 1 if m else high) * scale for d, m, scale in column.terms]
        return low, sum(tops)


def template_parts(template: str) -> list[tuple[str, str | None]]:
    """Pairs of plain text and the column that follows it."""
    return [(text, name) for text, name, _, _ in string.Formatter().parse(template)]


def literal(text: str) -> str:
    """`text` made safe to put in a template."""
    return text.replace("{", "{{").replace("}", "}}")

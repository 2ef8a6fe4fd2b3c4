"""The `#name = ...` definitions of a dump, written out where they are used."""

import re

from layout_explorer.notations.brackets import MAX_LAYOUT_CHARACTERS

ALIAS = re.compile(r"#\w+\b(?!\.)")
_MOST_ALIAS_DEPTH = 12


class Aliases:
    """A dump of many passes redefines its aliases, but a paste may define them after their use."""

    def __init__(self, definitions: list[tuple[str, str]]) -> None:
        self._sources = dict(reversed(definitions))
        self._expanded: dict[str, str] = {}
        self.revision = 0
        self.used: set[tuple[str, str]] = set()

    def define(self, name: str, source: str) -> None:
        if self._sources[name] != source:
            self._sources[name] = source
            self._expanded.clear()
            self.revision += 1

    def expanded(self, source: str) -> str:
        """`source` with aliases written out, as far as the size limit; a cycle stays unresolved."""
        if source not in self._expanded:
            self._expanded[source] = self._expand(source)
        return self._expanded[source]

    def _expand(self, source: str) -> str:
        for _ in range(_MOST_ALIAS_DEPTH):
            names = [name for name in ALIAS.findall(source) if name in self._sources]
            if not names or sum(len(self._sources[name]) for name in names) > MAX_LAYOUT_CHARACTERS:
                break
            self.used.update((name, self._sources[name]) for name in names)
            source = ALIAS.sub(lambda alias: self._sources.get(alias[0], alias[0]), source)
        return source

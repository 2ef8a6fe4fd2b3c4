"""What each name of a block of source stands for, where the reading has got to."""

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute.algebra.tiled_calls import member_of
from layout_explorer.notations.cute.algebra.values import OwnType, RunTime, Unknown
from layout_explorer.notations.cute.dynamic import NeedsNamesError
from layout_explorer.notations.cute.reader.evaluator import Evaluator, all_known
from layout_explorer.notations.cute.reader.grammar import PLAIN, Tree, tree_of
from layout_explorer.notations.cute.reader.statements import (
    Statement,
)
from layout_explorer.notations.found import UnderstoodError

INDICES = re.compile(r"(?:thread|block)Idx\.[xyz]|cute\.arch\.(?:thread|block)_idx")
OF_A_CLASS = "a class"  # a key that marks the scope of `self`


@dataclass(eq=False)
class Outcome:
    """`uses` are the earlier ones that it took a value from. `tree` is None if it was not read."""

    statement: Statement
    tree: Tree | None
    value: Any = None
    uses: list["Outcome"] = field(default_factory=list)
    made: list[Any] = field(default_factory=list)  # the results of its own steps
    assumed: dict[str, str] = field(default_factory=dict)  # values that the text does not fix


@dataclass(frozen=True)
class Binding:
    value: Any
    outcome: Outcome | None = None
    assumed: Mapping[str, str] = field(default_factory=dict)


Scope = ChainMap[str, Binding]


@dataclass(frozen=True)
class Struct(OwnType):
    members: Mapping[str, Binding]

    def __str__(self) -> str:
        return "a struct"


class Names:
    """`given` has source text for names that the text leaves open."""

    def __init__(self, given: Mapping[str, str], in_cpp: bool) -> None:
        self.evaluator = Evaluator(self, in_cpp)
        self._given = dict(given)
        self._scope: Scope = ChainMap()
        self._current = Outcome(Statement((), "", 0, 0), None)

    def value_of(self, path: str) -> Any:
        if path in self._scope:
            return self._taken(self._scope[path])
        root, _, name = path.rpartition(".")
        if (namespace := self._scope.get(root + "::")) and name in namespace.value.members:
            return self._taken(namespace.value.members[name])
        for key in (path, *([name] if root and root not in self._scope else [])):
            if key in self._given:
                return self._supplied(key)
        if INDICES.fullmatch(path):  # it moves a tile, and changes no layout
            self._current.assumed[path] = "0"
            return (0, 0, 0) if path.startswith("cute") else RunTime(0)
        raise KeyError(path)

    def member_of(self, owner: Any, name: str) -> Any:
        if not isinstance(owner, Struct):
            return member_of(owner, name)
        if name not in owner.members:
            raise UnderstoodError(f"The struct has no {brief(name)}.")
        return self._taken(owner.members[name])

    def _taken(self, binding: Binding) -> Any:
        self._current.uses += [binding.outcome] if binding.outcome else []
        self._current.assumed |= binding.assumed
        return binding.value

    def _supplied(self, name: str) -> Any:
        source = self._given.pop(name)  # so that it cannot refer to itself
        try:
            return self._evaluated(source)
        finally:
            self._given[name] = source

    def known(self, source: str) -> Any:
        return all_known([self._evaluated(source)])[0]

    def _evaluated(self, source: str) -> Any:
        try:
            return self.evaluator.value(tree_of(source.translate(PLAIN)))
        except LayoutError as error:
            return Unknown(error)

    def _forget(self, names: Sequence[str], doubt: Unknown) -> None:
        for name in names:
            self._bind(name, Binding(doubt, self._scope[name].outcome), is_new=False)

    def _open(self, name: str, default: str | None = None) -> Binding:
        """A parameter, for which the user's value comes first."""
        if name in self._given:
            return Binding(self._supplied(name))
        if default is None:
            return Binding(Unknown(NeedsNamesError((name,))))
        return Binding(self._evaluated(default), None, {name: default.translate(PLAIN).strip()})

    def _bind(self, name: str, binding: Binding, is_new: bool) -> None:
        scopes = self._scope.maps
        if name.startswith("self."):
            home = next((names for names in scopes if OF_A_CLASS in names), scopes[-1])
        elif is_new or not self.evaluator.in_cpp:  # Python's assignment makes a local name
            home = scopes[0]
        else:
            home = next((names for names in scopes if name in names), scopes[0])
        home[name] = binding

"""Go through a block of source in order, and keep what each statement gives."""

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute.algebra.calls import number_of
from layout_explorer.notations.cute.algebra.terms import text_of
from layout_explorer.notations.cute.algebra.tiled_calls import member_of
from layout_explorer.notations.cute.algebra.values import RunTime, Unknown, is_tuple
from layout_explorer.notations.cute.dynamic import NeedsNamesError
from layout_explorer.notations.cute.reader.evaluator import Evaluator, Template, all_known
from layout_explorer.notations.cute.reader.grammar import PLAIN, Tree, marked, tree_of
from layout_explorer.notations.cute.reader.outline import Item, is_cpp, outline, split
from layout_explorer.notations.cute.reader.statements import Statement, statements_in
from layout_explorer.notations.found import UnderstoodError

MOST_CHARACTERS = 300_000
MOST_STATEMENTS = 10_000
_MOST_INSTANCES = 8  # inside one another
_INDICES = re.compile(r"(?:thread|block)Idx\.[xyz]|cute\.arch\.(?:thread|block)_idx")
_CONDITION = re.compile(r"(#\s*)?(?:else\s+|el)?if(n?def)?\b(?:\s+constexpr)?(.*?):?", re.S)
_PARAMETER = re.compile(r"(?:[^=:]|::)*?(\w+)\s*(?:\[.*\])?\s*(?::[^=]*)?(?:=(.*))?", re.S)
_TEMPLATE = re.compile(r"template\s*⟨")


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
class _Binding:
    value: Any
    outcome: Outcome | None = None
    assumed: Mapping[str, str] = field(default_factory=dict)


Scope = ChainMap[str, _Binding]


@dataclass(frozen=True)
class _Struct:
    members: Mapping[str, _Binding]

    def __str__(self) -> str:
        return "a struct"


class Program:
    """`given` has source text for names that the text leaves open."""

    def __init__(self, text: str, given: Mapping[str, str] = {}) -> None:
        self.outcomes: list[Outcome] = []
        self.evaluator = Evaluator(self, is_cpp(text))
        self._given = dict(given)
        self._scope: Scope = ChainMap()
        self._current = Outcome(Statement((), "", 0, 0), None)
        self._instances = self._statements = 0
        self._run(outline(text))

    def value_of(self, path: str) -> Any:
        if path in self._scope:
            return self._taken(self._scope[path])
        root, _, name = path.rpartition(".")
        if root in self.evaluator.modules and root.islower() and root + "::" in self._scope:
            return self._taken(self._scope[name])
        for key in (path, *([name] if root and root not in self._scope else [])):
            if key in self._given:
                return self._supplied(key)
        if _INDICES.fullmatch(path):  # it moves a tile, and changes no layout
            self._current.assumed[path] = "0"
            return (0, 0, 0) if path.startswith("cute") else RunTime(0)
        raise KeyError(path)

    def member_of(self, owner: Any, name: str) -> Any:
        if not isinstance(owner, _Struct):
            return member_of(owner, name)
        if name not in owner.members:
            raise UnderstoodError(f"The struct has no {brief(name)}.")
        return self._taken(owner.members[name])

    def _taken(self, binding: _Binding) -> Any:
        self._current.uses += [binding.outcome] if binding.outcome else []
        self._current.assumed |= binding.assumed
        return binding.value

    def _supplied(self, name: str) -> Any:
        source = self._given.pop(name)  # so that it cannot refer to itself
        try:
            return self._evaluated(source)
        finally:
            self._given[name] = source

    def continued(self, line: str) -> Outcome:
        """With one more statement, in whichever language."""
        self.evaluator.in_cpp = is_cpp(line)
        before = len(self.outcomes)
        self._run_statements(Item(line, 0, 0), marked(line))
        return self.outcomes[before]

    def known(self, source: str) -> Any:
        return all_known([self._evaluated(source)])[0]

    def _evaluated(self, source: str) -> Any:
        try:
            return self.evaluator.value(tree_of(source.translate(PLAIN)))
        except LayoutError as error:
            return Unknown(error)

    def _run(self, items: Sequence[Item]) -> None:
        parameters: list[str] = []
        is_taken: bool | Unknown = False  # whether an earlier branch of this `if` was
        for item in items:
            text = item.text
            if _TEMPLATE.match(text):
                inside, text = _bracketed(text[text.index("⟨") :])
                parameters = split(inside)
            if item.body is None and not re.match(r"using\b", text):
                self._run_statements(item, text)
                parameters = [] if item.is_ended else parameters
                continue
            if item.body is not None and re.match(r"(?:#\s*)?(?:if|else|elif)", text):
                is_taken = self._branch(item, is_taken if re.match(r"#?\s*el", text) else False)
            elif item.body is not None and re.match(r"(?:for|while|do|switch|try|except)\b", text):
                doubt = UnderstoodError("It is changed in a loop, which is not run. Print it.")
                self._perhaps(item, Unknown(doubt), repeats=True)
            elif item.body is None and not parameters:
                self._run_statements(item, text)
            else:
                self._define(item, text, parameters)
            parameters = []

    def _branch(self, item: Item, earlier: bool | Unknown) -> bool | Unknown:
        holds: Any = True
        if condition := _CONDITION.fullmatch(item.text):
            test = re.sub(r"\bdefined\s*\(?\s*(\w+)(?:(?<=\w)\s*\))?", r"(\1 == \1)", condition[3])
            test = {"def": f"{test} == {test}", "ndef": f"{test} != {test}"}.get(condition[2], test)
            try:
                holds = bool(number_of(self.known(test)))
            except LayoutError as error:
                holds = Unknown(error)
            if not item.text.startswith("#") and any(
                map(_INDICES.fullmatch, self._current.assumed)
            ):
                holds = Unknown(UnderstoodError("It depends on which thread or block runs it."))
        if earlier is True or holds is False:
            return earlier
        doubt = earlier or holds
        if isinstance(doubt, Unknown):
            self._perhaps(item, doubt)
        else:
            self._run_within(item, is_scoped=item.indent is None and not item.text.startswith("#"))
        return doubt if isinstance(doubt, Unknown) else True

    def _run_within(self, item: Item, is_scoped: bool) -> None:
        self._scope = self._scope.new_child() if is_scoped else self._scope
        self._run(item.body or [])
        self._scope = self._scope.parents if is_scoped else self._scope

    def _perhaps(self, item: Item, doubt: Unknown, repeats: bool = False) -> None:
        """Run a block that may not run. Afterwards, nothing that it assigns to is known."""
        is_scoped = item.indent is None and not item.text.startswith("#")
        changed = [name for name in _assigned_in(item, is_scoped) if name in self._scope]
        if repeats:
            self._forget(changed, doubt)
            counters = re.findall(r"(\w+)(?=[\w\s,]*\bin\b|\s*=[^=])", item.text)
            self._scope.maps[0].update((name, self._open(name)) for name in counters)
        before = [dict(names) for names in self._scope.maps]
        self._run_within(item, is_scoped)
        for names, old in zip(self._scope.maps, before, strict=True):
            self._forget([name for name in names if names[name] is not old.get(name)], doubt)

    def _forget(self, names: Sequence[str], doubt: Unknown) -> None:
        for name in names:
            self._bind(name, _Binding(doubt, self._scope[name].outcome), is_new=False)

    def _open(self, name: str, default: str | None = None) -> _Binding:
        """A parameter, for which the user's value comes first."""
        if name in self._given:
            return _Binding(self._supplied(name))
        if default is None:
            return _Binding(Unknown(NeedsNamesError((name,))))
        return _Binding(self._evaluated(default), None, {name: default.translate(PLAIN).strip()})

    def _define(self, item: Item, text: str, parameters: list[str]) -> None:
        """A struct, a function or an alias is read once as it stands, and again where it is used."""
        if namespace := re.match(r"(?:namespace|extern|with)\b\s*(\w*)", text):
            self.evaluator.modules.add(namespace[1])
            self._scope[namespace[1] + "::"] = _Binding(None)
            self._run(item.body or [])
            return
        name = re.match(r"(?:struct|class|using)\s+(\w+)\s*(?!⟨)", text)
        if not name and "(" in text:
            signature = re.sub(r"__launch_bounds__\s*\(.*?\)+", "", text)
            parameters = [*parameters, *split(_bracketed(signature[signature.find("(") :])[0])]
        make = partial(self._instance, item, text, parameters, self._scope)
        if name and parameters:
            self._scope[name[1]] = _Binding(Template(partial(self._quietly, make)))
        made = make(())
        if name and not parameters:
            self._scope[name[1]] = _Binding(made)

    def _instance(
        self, item: Item, text: str, parameters: list[str], home: Scope, arguments: Sequence[Any]
    ) -> Any:
        outer, self._scope = self._scope, home.new_child()
        own = self._scope
        try:
            for place, found in enumerate(filter(None, map(_PARAMETER.fullmatch, parameters))):
                is_given = place < len(arguments)
                own[found[1]] = (
                    _Binding(arguments[place]) if is_given else self._open(*found.groups())
                )
            if item.body is None:
                self._run_statements(item, text)
                return self._current.value
            for base in split(text.partition(":")[2]) if re.match("struct|class", text) else ():
                parent = self._evaluated(re.sub(r"\b(?:public|private)\b", "", base))
                own.update(parent.members if isinstance(parent, _Struct) else {})
            self._run(item.body)
            return _Struct(own.maps[0])
        finally:
            self._scope = outer

    def _quietly(self, make: Any, arguments: Sequence[Any]) -> Any:
        if self._instances == _MOST_INSTANCES:
            raise LayoutError(f"Templates are followed {_MOST_INSTANCES} deep.")
        current, outcomes = self._current, len(self.outcomes)
        self._instances += 1
        try:
            return make(arguments)
        finally:
            self._instances -= 1
            self._current = current
            del self.outcomes[outcomes:]

    def _run_statements(self, item: Item, text: str) -> None:
        for statement in statements_in(item, text):
            self._statements += 1
            if self._statements > MOST_STATEMENTS:
                raise LayoutError(f"The code has over {MOST_STATEMENTS:,} statements, the limit.")
            outcome = self._current = Outcome(statement, None)
            steps = self.evaluator.steps.all
            earlier = len(steps)
            try:
                outcome.tree = tree_of(statement.source)
                outcome.value = self.evaluator.value(outcome.tree)
            except LayoutError as error:
                outcome.value = Unknown(error)
            outcome.made = [step.result for step in steps[earlier:]]
            self.outcomes.append(outcome)
            for name, value in zip(statement.names, _unpacked(outcome), strict=True):
                if isinstance(value, Unknown) and name in self._given:
                    value = outcome.value = self._supplied(name)
                self._bind(name, _Binding(value, outcome, outcome.assumed), statement.declares)
            self._current = outcome if self._instances else Outcome(statement, None)

    def _bind(self, name: str, binding: _Binding, is_new: bool) -> None:
        homes = [names for names in self._scope.maps if name in names and not is_new]
        first = self._scope.maps[-1 if name.startswith("self.") else 0]
        next(iter(homes), first)[name] = binding


def _unpacked(outcome: Outcome) -> Sequence[Any]:
    value, wanted = outcome.value, len(outcome.statement.names)
    if wanted < 2 or isinstance(value, Unknown):
        return [value] * wanted
    with suppress(AttributeError):  # the DSL's make_layout_tv gives a tiler and a layout
        value = (value.tile, value) if value.tile else value
    if is_tuple(value) and len(value) == wanted:
        return list(value)
    return [Unknown(LayoutError(f"{brief(text_of(value))} is not {wanted} values."))] * wanted


def _assigned_in(block: Item, is_scoped: bool) -> list[str]:
    names = []
    for item in block.body or []:
        own = [] if item.body is not None else statements_in(item, item.text)
        names += [name for x in own if not (is_scoped and x.declares) for name in x.names]
        names += _assigned_in(item, is_scoped)
    return names


def _bracketed(text: str) -> tuple[str, str]:
    """What its first bracket encloses, and what follows that."""
    depth = 0
    for place, sign in enumerate(text):
        depth += (sign in "([{⟨") - (sign in ")]}⟩")
        if not depth:
            return text[1:place], text[place + 1 :].strip()
    return text[1:], ""

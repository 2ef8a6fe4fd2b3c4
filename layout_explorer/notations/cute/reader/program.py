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
from layout_explorer.notations.cute.reader.outline import Item, bracketed, is_cpp, outline, split
from layout_explorer.notations.cute.reader.statements import (
    Launch,
    Statement,
    kernel_pointed_to,
    launch_in,
    statements_in,
)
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


@dataclass
class _Definition:
    """Of a struct, an alias or a function. `first_reading` is of it as it stands."""

    item: Item
    text: str
    template: list[str]
    parameters: list[str]
    home: Scope
    first_reading: list[Outcome] = field(default_factory=list)


class Program:
    """`given` has source text for names that the text leaves open."""

    def __init__(self, text: str, given: Mapping[str, str] = {}) -> None:
        self.outcomes: list[Outcome] = []
        self.evaluator = Evaluator(self, is_cpp(text))
        self._given = dict(given)
        self._scope: Scope = ChainMap()
        self._current = Outcome(Statement((), "", 0, 0), None)
        self._kernels: dict[str, _Definition] = {}
        self._pointers: dict[str, Launch] = {}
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
                inside, text = bracketed(text[text.index("⟨") :])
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

    def _define(self, item: Item, text: str, template: list[str]) -> None:
        """It is read once as it stands, and again where it is used."""
        if namespace := re.match(r"(?:namespace|extern|with)\b\s*(\w*)(?!.*__global__)", text):
            self.evaluator.modules.add(namespace[1])
            self._scope[namespace[1] + "::"] = _Binding(None)
            self._run(item.body or [])
            return
        name = re.match(r"(?:struct|class|using)\s+(\w+)\s*(?!⟨)", text)
        head, bracket, rest = re.sub(r"__launch_bounds__\s*\(.*\)(?=[^()]*\()", "", text).partition(
            "("
        )
        parameters = [] if name else split(bracketed(bracket + rest)[0])
        definition = _Definition(item, text, template, parameters, self._scope)
        if name and template:
            self._scope[name[1]] = _Binding(Template(partial(self._quietly, definition)))
        before = len(self.outcomes)
        made = self._instance(definition, {})
        definition.first_reading = self.outcomes[before:]
        if name and not template:
            self._scope[name[1]] = _Binding(made)
        elif bracket:
            self._kernels[head.rsplit(None, 1)[-1] if head.strip() else ""] = definition

    def _instance(self, definition: _Definition, arguments: Mapping[str, _Binding]) -> Any:
        item, text = definition.item, definition.text
        outer, self._scope = self._scope, definition.home.new_child()
        own = self._scope
        try:
            for name, default in _named([*definition.template, *definition.parameters]).items():
                own[name] = arguments.get(name) or self._open(name, default)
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

    def _nested(self, definition: _Definition, arguments: Mapping[str, _Binding]) -> Any:
        if self._instances == _MOST_INSTANCES:
            raise LayoutError(f"Templates are followed {_MOST_INSTANCES} deep.")
        current = self._current
        self._instances += 1
        try:
            return self._instance(definition, arguments)
        finally:
            self._instances -= 1
            self._current = current

    def _quietly(self, definition: _Definition, values: Sequence[Any]) -> Any:
        before = len(self.outcomes)
        arguments = zip(_named(definition.template), map(_Binding, values), strict=False)
        try:
            return self._nested(definition, dict(arguments))
        finally:
            del self.outcomes[before:]

    def _launch(self, kernel: _Definition, launch: Launch) -> None:
        """A parameter's type stands for its argument too, as `SmemLayout{}` does."""
        arguments: dict[str, _Binding] = {}
        for declared, source in zip(kernel.parameters, launch.arguments, strict=False):
            names = re.findall(r"\w+", declared)[-1 if "*" in declared else 0 :]
            arguments |= dict.fromkeys(names, self._argument(source))
        template = map(self._argument, launch.template)
        arguments |= zip(_named(kernel.template), template, strict=False)
        for name in arguments.keys() & self._given.keys():
            if isinstance(arguments[name].value, Unknown):
                del arguments[name]
        superseded, kernel.first_reading = set(kernel.first_reading), []
        self.outcomes = [each for each in self.outcomes if each not in superseded]
        self._nested(kernel, arguments)

    def _argument(self, source: str) -> _Binding:
        return self._scope.get(source) or _Binding(self._evaluated(source))

    def _run_statements(self, item: Item, text: str) -> None:
        if launch := launch_in(text):
            launch = self._pointers.get(launch.kernel, launch)._replace(arguments=launch.arguments)
            if launch.kernel in self._kernels:
                return self._launch(self._kernels[launch.kernel], launch)
        for statement in statements_in(item, text):
            pointer = kernel_pointed_to(statement.source)
            if pointer and pointer.kernel in self._kernels and statement.names:
                self._pointers[statement.names[0]] = pointer
                continue
            self._statements += 1
            if self._statements > MOST_STATEMENTS:
                raise LayoutError(f"The code has over {MOST_STATEMENTS:,} statements, the limit.")
            outcome = self._current = Outcome(self._as_declared(statement), None)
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

    def _as_declared(self, statement: Statement) -> Statement:
        """A counter that was declared as an int stays one."""
        earlier = [self._scope[name].outcome for name in statement.names if name in self._scope]
        was_other = any(each and each.statement.is_other for each in earlier)
        return (
            statement._replace(is_other=True) if was_other and not statement.declares else statement
        )

    def _bind(self, name: str, binding: _Binding, is_new: bool) -> None:
        homes = [names for names in self._scope.maps if name in names and not is_new]
        first = self._scope.maps[-1 if name.startswith("self.") else 0]
        next(iter(homes), first)[name] = binding


def _named(parameters: list[str]) -> dict[str, str | None]:
    """Each with its default."""
    return {found[1]: found[2] for found in map(_PARAMETER.fullmatch, parameters) if found}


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

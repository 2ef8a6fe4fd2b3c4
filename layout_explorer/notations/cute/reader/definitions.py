"""The structs, templates and kernels of a block of source, and what each use of one gives."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute.algebra.values import Unknown, static
from layout_explorer.notations.cute.reader.evaluator import Template
from layout_explorer.notations.cute.reader.names import (
    OF_A_CLASS,
    Binding,
    Names,
    Outcome,
    Scope,
    Struct,
)
from layout_explorer.notations.cute.reader.outline import Item, bracketed, split
from layout_explorer.notations.cute.reader.specialisations import (
    NOT_FOLLOWED,
    Parameter,
    best_match,
)
from layout_explorer.notations.cute.reader.statements import Launch
from layout_explorer.notations.found import UnderstoodError

_MOST_INSTANCES = 8  # inside one another
_PARAMETER = re.compile(r"(?:[^=:]|::)*?(\w+)\s*(?:\[.*\])?\s*(?::[^=]*)?(?:=(.*))?", re.S)
_TYPE = re.compile(r"(?:struct|class|using)\s+(?:\w+::)*(?P<name>\w+)\s*(?P<pattern>⟨)?")
_FUNCTION_NAME = re.compile(r"(\w+)\s*(?:⟨.*⟩\s*)?\Z")
_BEFORE_BASES = re.compile(r"(?<!:):(?!:)")
_ARGUMENTS = "template arguments"  # a key in a scope
_LAUNCH_BOUNDS = re.compile(r"__launch_bounds__\s*\(.*\)(?=[^()]*\()")
ONLY_DECLARED = re.compile(r"(?:struct|class)\s+\w+")


@dataclass
class _Definition:
    """Of a struct, an alias or a function. `first_reading` is of it as it stands."""

    item: Item
    text: str
    template: list[str]
    parameters: list[str]
    home: Scope
    first_reading: list[Outcome] = field(default_factory=list)
    pattern: list[Any] = field(default_factory=list)  # of a specialisation
    specialisations: list["_Definition"] = field(default_factory=list)

    @property
    def is_only_declared(self) -> bool:
        return self.item.body is None and bool(ONLY_DECLARED.fullmatch(self.text))


@dataclass(frozen=True)
class _Template(Template):
    primary: _Definition


class Definitions(Names, ABC):
    """`outcomes` has one for each statement that ran."""

    def __init__(self, given: Mapping[str, str], in_cpp: bool) -> None:
        super().__init__(given, in_cpp)
        self.outcomes: list[Outcome] = []
        self.skipped: list[tuple[int, int]] = []  # statements of branches that are not taken
        self._kernels: dict[str, list[_Definition]] = {}
        self._instances = 0

    @abstractmethod
    def _run(self, items: Sequence[Item]) -> None: ...

    @abstractmethod
    def _run_statements(self, item: Item, text: str) -> None: ...

    def _define(self, item: Item, text: str, template: list[str]) -> None:
        """It is read once as it stands, and again where it is used."""
        heading = _TYPE.match(text)
        if heading is None:
            self._define_function(item, text, template)
            return
        name = heading["name"]
        definition = _Definition(item, text, template, [], self._scope)
        if heading["pattern"]:
            self._add_specialisation(name, definition)
            self._read_as_it_stands(definition)
        elif template:
            self._add_template(name, definition)
            self._read_as_it_stands(definition)
        else:
            self._scope[name] = Binding(self._read_as_it_stands(definition))

    def _define_function(self, item: Item, text: str, template: list[str]) -> None:
        head, bracket, rest = _LAUNCH_BOUNDS.sub("", text).partition("(")
        parameters, _ = bracketed(bracket + rest)
        definition = _Definition(item, text, template, split(parameters), self._scope)
        self._read_as_it_stands(definition)
        name = _FUNCTION_NAME.search(head)
        if bracket and name:
            self._kernels.setdefault(name[1], []).append(definition)

    def _read_as_it_stands(self, definition: _Definition) -> Any:
        before = len(self.outcomes)
        made = self._instance(definition, {})
        definition.first_reading = self.outcomes[before:]
        return made

    def _template_named(self, name: str) -> _Definition | None:
        value = self._scope[name].value if name in self._scope else None
        return value.primary if isinstance(value, _Template) else None

    def _add_template(self, name: str, definition: _Definition) -> None:
        earlier = self._template_named(name)
        if earlier and earlier.is_only_declared:
            definition.specialisations = earlier.specialisations
        self._scope[name] = Binding(_Template(partial(self._used, definition), definition))

    def _add_specialisation(self, name: str, definition: _Definition) -> None:
        if (primary := self._template_named(name)) is None:
            return
        primary.specialisations.append(definition)
        # Bound anew, so that it is not known after a branch that may not be taken.
        self._bind(name, Binding(self._scope[name].value), is_new=False)
        own = _named(definition.template)
        text = definition.text
        for part in split(bracketed(text[text.index("⟨") :])[0]):
            if part in own:
                definition.pattern.append(Parameter(part))
            elif own.keys() & re.findall(r"\w+", part):
                definition.pattern.append(NOT_FOLLOWED)
            else:
                definition.pattern.append(static(self._evaluated(part)))

    def _instance(self, definition: _Definition, arguments: Mapping[str, Binding]) -> Any:
        item, text = definition.item, definition.text
        if definition.is_only_declared:
            return Unknown(UnderstoodError(f"{brief(text)} is not defined for these arguments."))
        with self._inside(definition, arguments) as own:
            given = own[_ARGUMENTS].value if _ARGUMENTS in own else ()
            given += tuple(own[name].value for name in _named(definition.template))
            if item.body is None:
                self._run_statements(item, text)
                return self._current.value
            _, *in_cpp = _BEFORE_BASES.split(text, maxsplit=1)
            bases = "".join(in_cpp) or bracketed(text[text.find("(") :])[0]
            if text.startswith("class"):
                own[OF_A_CLASS] = Binding(None)
            for base in split(bases) if re.match("struct|class", text) else ():
                parent = self._evaluated(re.sub(r"\b(?:public|private)\b", "", base))
                own.update(parent.members if isinstance(parent, Struct) else {})
            own[_ARGUMENTS] = Binding(given)
            self._run(item.body)
            return Struct(item.start, given, own.maps[0])

    @contextmanager
    def _inside(self, definition: _Definition, arguments: Mapping[str, Binding]) -> Iterator[Scope]:
        """A scope of its own, in which each parameter has its argument or its default."""
        outer, self._scope = self._scope, definition.home.new_child()
        try:
            for name, default in _named([*definition.template, *definition.parameters]).items():
                self._scope[name] = arguments.get(name) or self._open(name, default)
            yield self._scope
        finally:
            self._scope = outer

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        if self._instances == _MOST_INSTANCES:
            raise LayoutError(f"Templates are followed {_MOST_INSTANCES} deep.")
        current = self._current
        self._instances += 1
        try:
            yield
        finally:
            self._instances -= 1
            self._current = current

    def _used(self, primary: _Definition, values: Sequence[Any]) -> Any:
        names = list(_named(primary.template))
        arguments = dict(zip(names, map(Binding, values), strict=False))
        if not primary.specialisations:
            return self._quietly(primary, arguments)
        # A default may name the template itself, so it counts as a level.
        with self._deeper(), self._inside(primary, arguments) as own:
            defaults = [own[name].value for name in names[len(values) :]]
        patterns = [each.pattern for each in primary.specialisations]
        match = best_match(patterns, [*values, *defaults])
        if match is None:
            return self._quietly(primary, arguments)
        matched = {name: Binding(value) for name, value in match.arguments.items()}
        return self._quietly(primary.specialisations[match.number], matched)

    def _quietly(self, definition: _Definition, arguments: Mapping[str, Binding]) -> Any:
        before = len(self.outcomes)
        is_open = any(isinstance(each.value, Unknown) for each in definition.first_reading)
        try:
            with self._deeper():
                return self._instance(definition, arguments)
        finally:
            if not (is_open and definition.item.body):  # else its members are listed as used here
                del self.outcomes[before:]
            if is_open and not self._instances:
                self._supersede(definition)

    def _supersede(self, definition: _Definition) -> None:
        superseded, definition.first_reading = set(definition.first_reading), []
        self.skipped += [(each.statement.start, each.statement.stop) for each in superseded]
        self.outcomes = [each for each in self.outcomes if each not in superseded]

    def _launch(self, kernel: _Definition, launch: Launch) -> None:
        """A parameter's type stands for its argument too, as `SmemLayout{}` does."""
        arguments: dict[str, Binding] = {}
        for declared, source in zip(kernel.parameters, launch.arguments, strict=False):
            names = re.findall(r"\w+", declared)[-1 if "*" in declared else 0 :]
            arguments |= dict.fromkeys(names, self._argument(source))
        template = map(self._argument, launch.template)
        arguments |= zip(_named(kernel.template), template, strict=False)
        for name in arguments.keys() & self._given.keys():
            if isinstance(arguments[name].value, Unknown):
                del arguments[name]
        self._supersede(kernel)
        with self._deeper():
            self._instance(kernel, arguments)

    def _argument(self, source: str) -> Binding:
        return self._scope.get(source) or Binding(self._evaluated(source))


def _named(parameters: list[str]) -> dict[str, str | None]:
    """Each with its default."""
    return {found[1]: found[2] for found in map(_PARAMETER.fullmatch, parameters) if found}

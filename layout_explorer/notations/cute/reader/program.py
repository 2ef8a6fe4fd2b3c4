"""Go through a block of source in order, and keep what each statement gives."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute.algebra.calls import number_of
from layout_explorer.notations.cute.algebra.terms import text_of
from layout_explorer.notations.cute.algebra.values import Unknown, is_tuple
from layout_explorer.notations.cute.reader.definitions import ONLY_DECLARED, Definitions
from layout_explorer.notations.cute.reader.grammar import marked, tree_of
from layout_explorer.notations.cute.reader.names import (
    INDICES,
    Binding,
    Outcome,
    Struct,
)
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
_CONDITION = re.compile(r"(#\s*)?(?:else\s+|el)?if(n?def)?\b(?:\s+constexpr)?(.*?):?", re.S)
_MUTATES = re.compile(
    r"(\w+)(?:\[.*\]\s*[-+*/]*=(?!=)|\.(?:append|extend|insert|pop|remove|reverse|sort|clear)\()"
)
_TEMPLATE = re.compile(r"template\s*⟨")


class Program(Definitions):
    def __init__(self, text: str, given: Mapping[str, str] = {}) -> None:
        super().__init__(given, is_cpp(text))
        self._macros: dict[str, str] = {}
        self._pointers: dict[str, Launch] = {}
        self._statements = 0
        self._run(outline(text))

    def continued(self, line: str) -> Outcome:
        """With one more statement, in whichever language."""
        self.evaluator.in_cpp = is_cpp(line)
        before = len(self.outcomes)
        self._run_statements(Item(line, 0, 0), marked(line))
        return self.outcomes[before]

    def _run(self, items: Sequence[Item]) -> None:
        parameters: list[str] = []
        is_taken: bool | Unknown = False  # whether an earlier branch of this `if` was
        for place, item in enumerate(items):
            text = item.text
            if _TEMPLATE.match(text):
                inside, text = bracketed(text[text.index("⟨") :])
                parameters = split(inside)
            is_a_type = re.match(r"using\b", text) or ONLY_DECLARED.fullmatch(text)
            if item.body is None and not is_a_type:
                self._run_statements(item, text)
                parameters = [] if item.is_ended else parameters
                continue
            if item.body is not None and re.match(r"(?:#\s*)?(?:if|else|elif)", text):
                is_taken = self._branch(item, is_taken if re.match(r"#?\s*el", text) else False)
                if is_taken is True and self._has_returned(item):
                    rest = Item("", 0, 0, body=list(items[place + 1 :]))
                    self.skipped += [(each.start, each.stop) for each in _leaves(rest)]
                    return
            elif item.body is not None and re.match(
                r"(?:for|while|do|switch|try|except|match|case)\b", text
            ):
                doubt = UnderstoodError(
                    "It is changed in a loop or a switch, which is not run. Print it."
                )
                self._perhaps(item, Unknown(doubt), repeats=True)
            elif item.body is None and not parameters:
                self._run_statements(item, text)
            else:
                self._run_block(item, text, parameters)
            parameters = []

    def _has_returned(self, branch: Item) -> bool:
        last = (branch.body or [branch])[-1]
        return last.text.startswith("return") and (last.start, last.stop) not in self.skipped

    def _branch(self, item: Item, earlier: bool | Unknown) -> bool | Unknown:
        holds: Any = True
        if condition := _CONDITION.fullmatch(item.text):
            test = re.sub(r"\bdefined\s*\(?\s*(\w+)(?:(?<=\w)\s*\))?", r"(\1 == \1)", condition[3])
            test = {"def": f"{test} == {test}", "ndef": f"{test} != {test}"}.get(condition[2], test)
            try:
                holds = bool(number_of(self.known(test)))
            except LayoutError as error:
                holds = Unknown(error)
            if not item.text.startswith("#") and any(map(INDICES.fullmatch, self._current.assumed)):
                holds = Unknown(UnderstoodError("It depends on which thread or block runs it."))
        if earlier is True or holds is False:
            self.skipped += [(each.start, each.stop) for each in _leaves(item)]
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

    def _run_block(self, item: Item, text: str, template: list[str]) -> None:
        if namespace := re.match(r"(?:namespace|extern|with)\b\s*(\w*)(?!.*__global__)", text):
            self._run_namespace(namespace[1], item)
        elif text.startswith("enum"):
            self._run_enum(item)
        else:
            self._define(item, text, template)

    def _run_namespace(self, name: str, item: Item) -> None:
        """Its names are also seen without it, as after `using namespace`."""
        self.evaluator.modules.add(name)
        earlier = self._scope.get(name + "::")
        own = dict(earlier.value.members) if earlier else {}
        self._scope[name + "::"] = Binding(Struct(item.start, (), own))
        self._scope = self._scope.new_child(own)
        self._run(item.body or [])
        self._scope = self._scope.parents
        self._scope.update(own)

    def _run_enum(self, item: Item) -> None:
        previous = "-1"
        for member in split(", ".join(each.text for each in item.body or [])):
            name, _, value = member.partition("=")
            self._run_statements(item, f"int {name} = {value or f'{previous} + 1'}")
            previous = name

    def _run_statements(self, item: Item, text: str) -> None:
        if launch := launch_in(text):
            launch = self._pointers.get(launch.kernel, launch)._replace(arguments=launch.arguments)
            # Of a kernel's overloads and specialisations, we cannot tell which is launched.
            if len(kernels := self._kernels.get(launch.kernel, [])) == 1:
                return self._launch(kernels[0], launch)
        changed = _MUTATES.match(text)
        if changed and changed[1] in self._scope and is_tuple(self._scope[changed[1]].value):
            doubt = UnderstoodError(f"{changed[1]} is changed in place, which is not followed.")
            self._forget([changed[1]], Unknown(doubt))
        for statement in statements_in(item, text):
            statement = self._expanded(statement, is_macro=text.startswith("#"))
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
                self._bind(name, Binding(value, outcome, outcome.assumed), statement.declares)
            self._current = outcome if self._instances else Outcome(statement, None)

    def _expanded(self, statement: Statement, is_macro: bool) -> Statement:
        """A macro is text, so `4 + 4` times 2 is 12."""
        source = re.sub(r"\w+", lambda word: self._macros.get(word[0], word[0]), statement.source)
        if is_macro and re.fullmatch(r"[\w\s]+(?:[-+*/%][\w\s]+){1,9}", source):
            self._macros[statement.names[0]] = source
        return statement._replace(source=source)

    def _as_declared(self, statement: Statement) -> Statement:
        """A counter that was declared as an int stays one."""
        earlier = [self._scope[name].outcome for name in statement.names if name in self._scope]
        was_other = any(each and each.statement.is_other for each in earlier)
        return (
            statement._replace(is_other=True) if was_other and not statement.declares else statement
        )


def _unpacked(outcome: Outcome) -> Sequence[Any]:
    value, wanted = outcome.value, len(outcome.statement.names)
    if wanted < 2 or isinstance(value, Unknown):
        return [value] * wanted
    with suppress(AttributeError):  # the DSL's make_layout_tv gives a tiler and a layout
        value = (value.tile, value) if value.tile else value
    if is_tuple(value) and len(value) == wanted:
        return list(value)
    return [Unknown(LayoutError(f"{brief(text_of(value))} is not {wanted} values."))] * wanted


def _leaves(block: Item) -> Iterator[Item]:
    for item in block.body or []:
        yield from [item] if item.body is None else _leaves(item)


def _assigned_in(block: Item, is_scoped: bool) -> list[str]:
    names = []
    for item in block.body or []:
        own = [] if item.body is not None else statements_in(item, item.text)
        names += [name for x in own if not (is_scoped and x.declares) for name in x.names]
        names += _assigned_in(item, is_scoped)
    return names

"""The statements that layouts are inferred from, and lines for those that come with none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from layout_explorer.kernels.front_ends.tilelang.capture import Role
from layout_explorer.kernels.front_ends.tilelang.live.source import Source, name_of

_MACROS_COPY = "_frag"  # a macro calls its own copy of `x` `x_frag`


@dataclass(frozen=True, eq=False)
class Statement:
    """For an annotation, `node` is the annotated buffer."""

    number: int
    name: str
    role: Role
    file: str
    line: int
    node: Any

    @property
    def place(self) -> tuple[str, int]:
        return self.file, self.line


def placed(
    statements: Sequence[Statement],
    source: Source,
    first_line: int,
    names_in: Callable[[Statement], set[str]],
) -> list[Statement]:
    """One from a macro of TileLang's, such as T.reduce_max, has no line of the user's.

    It is given the likeliest call. A copy that the macro added goes with what it serves.
    """
    result = list(statements)
    own = {each.line for each in statements if each.file == source.file}
    calls = [line for line in source.calls_near([first_line, *own]) if line not in own]
    names = {each.number: names_in(each) for each in statements if not each.file}
    added = {
        number: {name for name in names[number] if name.endswith(_MACROS_COPY)}
        for number in names
        if statements[number].role == "copy"
    }
    mains = [number for number in names if not added.get(number)]
    for number in mains:
        earlier = [each.line for each in result[:number] if each.file == source.file]
        after = earlier[-1] if earlier else first_line
        result[number] = _at_likeliest(result[number], names[number], source, calls, after)
    for number in names.keys() - mains:
        served = [other for other in mains if added[number] & names[other]]
        main = result[min(served, key=lambda other: abs(other - number), default=number)]
        result[number] = replace(result[number], name=main.name, file=source.file, line=main.line)
    return result


def _at_likeliest(
    statement: Statement, names: set[str], source: Source, calls: Sequence[int], after: int
) -> Statement:
    operation = statement.name.removeprefix("T.")
    words = {name.removesuffix(_MACROS_COPY) for name in names}

    def called(line: int) -> str:
        call = source.call_at(line)
        return name_of(call) if call else ""

    def likeness(line: int) -> tuple[int, ...]:
        shared = words & source.names_at(line).union(called(line).split("_"))
        return operation in called(line), len(shared), line > after, -abs(line - after)

    line = max(calls, key=likeness, default=after)
    name = f"T.{called(line)}" if operation in called(line) else statement.name
    return replace(statement, name=name, file=source.file, line=line)

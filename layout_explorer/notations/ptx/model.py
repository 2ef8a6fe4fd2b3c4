"""A module of PTX. Nested scopes are gone: what one declared has a name of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

Place = tuple[int, int, int]  # a file's number, a line and a column


class Name(NamedTuple):
    """A register if it has `bits`. Otherwise it is a variable, a label or a special register."""

    text: str
    bits: int = 0
    is_negated: bool = False
    offset: int = 0


class Real(NamedTuple):
    """A floating-point constant, as the `bits` of a type of that `size`."""

    bits: int
    size: int


class Group(NamedTuple):
    """A vector, a call's list, or the two results `p|q`."""

    items: tuple["Operand", ...]


class Address(NamedTuple):
    base: "Name | None"
    offset: int = 0
    coordinates: tuple["Operand", ...] = ()


Operand = Name | int | Real | Group | Address


@dataclass(frozen=True, eq=False)
class Instruction:
    """`line` is in the PTX. `places` are in the source, from the innermost call outwards."""

    opcode: str
    operands: tuple[Operand, ...]
    guard: Name | None
    line: int
    places: tuple[Place, ...]

    @property
    def stem(self) -> str:
        return self.opcode.partition(".")[0]


class Variable(NamedTuple):
    """`size` is in bytes, and is 0 for `extern __shared__`."""

    name: str
    space: str
    type: str
    size: int
    alignment: int
    initial: tuple[Operand, ...] = ()
    is_array: bool = False


@dataclass(eq=False)
class Function:
    """`labels` gives the number of the instruction that follows each one."""

    name: str
    is_entry: bool
    parameters: list[Variable]
    results: list[Variable]
    lines: range
    tuning: Mapping[str, tuple[int, ...]]
    body: list[Instruction] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)
    tables: dict[str, list[str]] = field(default_factory=dict)  # the labels of an indexed branch
    variables: dict[str, Variable] = field(default_factory=dict)


@dataclass(eq=False)
class Module:
    text: str
    target: str = ""
    functions: dict[str, Function] = field(default_factory=dict)  # those that have a body
    variables: dict[str, Variable] = field(default_factory=dict)
    files: dict[int, str] = field(default_factory=dict)

    @property
    def entries(self) -> list[Function]:
        return [function for function in self.functions.values() if function.is_entry]


def names_in(*operands: Operand | None) -> Iterator[Name]:
    for operand in operands:
        if isinstance(operand, Name):
            yield operand
        elif isinstance(operand, Group):
            yield from names_in(*operand.items)
        elif isinstance(operand, Address):
            yield from names_in(operand.base, *operand.coordinates)


def items_of(operand: Operand) -> tuple[Operand, ...]:
    return operand.items if isinstance(operand, Group) else (operand,)

"""What an expression may give, apart from numbers, tuples, swizzles and terms."""

from dataclasses import dataclass
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.notations.found import UnderstoodError


class RejectedError(UnderstoodError):
    """What CuTe refuses to compile."""

    def __init__(self, cause: str, assertion: str) -> None:
        super().__init__(f'{cause} CuTe stops at its static_assert "{assertion}"')


class RunTime(int):
    """A plain `int` of C++, whose value CuTe's templates cannot see."""


class DslSwizzle(Swizzle):
    """One that the DSL printed, which leaves its unit open."""


@dataclass(frozen=True)
class Unknown:
    """It spoils only what needs it, so one line that is not read does not stop the others."""

    error: LayoutError


@dataclass(frozen=True)
class Element:
    name: str
    bits: int

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class OwnType:
    """A type that the text defines at `place`. `arguments` include those of templates round it."""

    place: int
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Pointer:
    """`address_bits` counts bits, since it may point into a byte."""

    element_bits: int | None = None
    space: str = ""
    address_bits: int = 0
    swizzle: Swizzle | None = None

    def __str__(self) -> str:
        return "a pointer"


def is_tuple(value: Any) -> bool:
    """Terms and swizzles are tuples only to Python."""
    return type(value) is tuple


def static(value: Any) -> Any:
    if is_tuple(value):
        return tuple(static(item) for item in value)
    return int(value) if isinstance(value, int) else value

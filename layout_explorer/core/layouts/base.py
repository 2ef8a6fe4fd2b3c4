"""What fragments and memory layouts share: a table, a name and remarks, none of which changes."""

import math
from dataclasses import replace
from typing import Any, Generic, NoReturn, Protocol, Self, TypeVar

from layout_explorer.core.finding import Finding
from layout_explorer.core.result import Result


class Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


Table = TypeVar("Table", bound=Shaped)


class LayoutBase(Result, Generic[Table]):
    """The `table` is the layout. `remarks` are findings about its source, which no table shows.

    Other layers read `table` and call the `with_` methods. Users need neither.
    """

    table: Table
    name: str
    """What messages call it."""
    remarks: tuple[Finding, ...]

    def __init__(self, table: Table, name: str, remarks: tuple[Finding, ...] = ()) -> None:
        object.__setattr__(self, "table", table)
        object.__setattr__(self, "name", str(name))
        object.__setattr__(self, "remarks", remarks)

    @classmethod
    def of(cls, table: Table, name: str = "A", remarks: tuple[Finding, ...] = ()) -> Self:
        """A layout from a finished table, where the public constructors take formulas."""
        layout = object.__new__(cls)
        LayoutBase.__init__(layout, table, name, remarks)
        return layout

    def __setattr__(self, name: str, value: object) -> NoReturn:
        kind = type(self).__name__
        raise AttributeError(f"A {kind} is immutable, so {name} cannot be set. Build a new one.")

    @property
    def shape(self) -> tuple[int, ...]:
        """The tile's sizes."""
        return self.table.shape

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def with_table(self, table: Table) -> Self:
        return self.of(table, self.name, self.remarks)

    def with_arch(self, arch: str) -> Self:
        table: Any = self.table
        return self.with_table(replace(table, arch=arch))

    def with_name(self, name: str) -> Self:
        return self.of(self.table, name, self.remarks)

    def with_remarks(self, *remarks: Finding) -> Self:
        """With these after the remarks that it has."""
        return self.of(self.table, self.name, (*self.remarks, *remarks))

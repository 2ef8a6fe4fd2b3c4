"""The arguments of one launch: those that the user gave, and our assumptions for the others."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from layout_explorer.analysis.kernel.report import Argument
from layout_explorer.analysis.kernel.triton.arithmetic import Datum, Unknown, numpy_type
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.limits import MAX_ID
from layout_explorer.core.target import LINE_BYTES
from layout_explorer.core.wording import brief, listing
from layout_explorer.notations.triton.ir.model import Value, integers

GRID = "num_programs"
AXES = "xyz"
_ROUND = 1024  # for an argument that was a multiple of 16 when the kernel was compiled
_NOT_ROUND = 1000
_BETWEEN_TENSORS = 2**44  # bytes, so that two never overlap


def three_axes(value: Any, argument: str, least: int) -> tuple[int, ...]:
    numbers = list(value) if isinstance(value, list | tuple) else [value]
    if not 1 <= len(numbers) <= len(AXES):
        message = f"{argument} is one to three numbers, but it has {len(numbers)}."
        raise LayoutError(message, argument=argument)
    checked = [whole_number(number, argument, least) for number in numbers]
    return (*checked, *[least] * (len(AXES) - len(checked)))


def name_of(parameter: Value) -> str:
    return parameter.variable or parameter.name


class Launch:
    """`arguments` lists what the addresses and branches depend on, which are the `used` ones."""

    def __init__(
        self, parameters: Sequence[Value], given: Mapping[str, Any], program: tuple[int, ...]
    ) -> None:
        self.program = program
        self._parameters = parameters
        by_name = {each.name: each for each in parameters} | {name_of(p): p for p in parameters}
        self._given = {by_name[name]: given[name] for name in given if name in by_name}
        self._spare = {name: given[name] for name in given if name not in by_name}
        self._grid_is_given = GRID in self._spare
        least = tuple(number + 1 for number in program)
        self.grid = three_axes(self._spare.pop(GRID, least), GRID, 1)
        if any(map(operator.ge, program, self.grid)):
            message = f"Program {program} is not in a grid of {self.grid}."
            raise LayoutError(message, argument="program")
        self._check_spare()
        self._numbers = {each: self._number(each) for each in parameters if _is_number(each)}

    def data(self) -> list[Datum]:
        """For each parameter."""
        return [self._datum(place, each) for place, each in enumerate(self._parameters, 1)]

    def _datum(self, place: int, parameter: Value) -> Datum:
        if parameter.type is None or parameter not in self._numbers:
            return Unknown(f"the argument {name_of(parameter)}, and only integers are followed")
        number = self._numbers[parameter]
        if parameter.type.is_pointer:
            return np.array(place * _BETWEEN_TENSORS + number % LINE_BYTES, np.int64)
        return np.array(number % 2**64, np.uint64).astype(numpy_type(parameter.type))

    def _number(self, parameter: Value) -> int:
        assert parameter.type is not None
        bits = 1 if parameter.type.element == "i1" else 8 * parameter.type.bytes
        if parameter not in self._given:
            return _assumed(parameter, bits)
        value = self._given[parameter]
        if parameter.type.is_pointer and hasattr(value, "data_ptr"):
            value = value.data_ptr()
        if parameter.type.is_pointer and isinstance(value, np.ndarray):
            value = value.ctypes.data
        if isinstance(value, bool | np.bool_):
            value = int(value)
        try:
            number = whole_number(value, name_of(parameter), -(2 ** (bits - 1)), 2**bits - 1)
        except LayoutError as error:
            raise LayoutError(str(error), argument="args") from None
        if parameter.type.is_pointer and number % parameter.type.pointee.bytes:
            raise LayoutError(
                f"The pointer {name_of(parameter)} is a byte address, so it must be a multiple of "
                f"{parameter.type.pointee.bytes}, but it is {number:,}.",
                argument="args",
            )
        return number

    def _check_spare(self) -> None:
        if strangers := [brief(name) for name, value in self._spare.items() if not _is_one(value)]:
            names = [name_of(parameter) for parameter in self._parameters]
            raise LayoutError(
                f"The IR has no argument {listing(strangers, last='or')}. It has "
                f"{listing(names, most=40)}. A constexpr is compiled in, and cannot be changed.",
                argument="args",
            )

    def arguments(self, used: set[Value], uses_grid: bool) -> Iterator[Argument]:
        for parameter, number in self._numbers.items():
            is_pointer = bool(parameter.type and parameter.type.is_pointer)
            if parameter in self._given or parameter in used:
                yield Argument(name_of(parameter), number, parameter not in self._given, is_pointer)
        if uses_grid or self._grid_is_given:
            grid = self.grid[0] if self.grid[1:] == (1, 1) else self.grid
            yield Argument(GRID, grid, not self._grid_is_given)

    def findings(self) -> Iterator[Finding]:
        if self._spare:
            message = (
                f"The IR has no argument {listing([*map(brief, self._spare)], last='or')}. Triton "
                "compiles in an argument that equals 1, so that is taken to be why."
            )
            yield Finding("compiled_in", "note", message)
        if unused := [name_of(each) for each in self._given if each not in self._numbers]:
            message = f"Not used, since only integers and pointers are followed: {listing(unused)}."
            yield Finding("unused_arguments", "note", message)
        for parameter, number in self._numbers.items():
            if parameter.type and parameter.type.element == "i32" and number > MAX_ID:
                yield Finding(
                    "other_specialisation",
                    "warning",
                    f"This IR has {name_of(parameter)} in 32 bits, where {number:,} is negative "
                    "unless it is unsigned. Triton would compile another kernel for that.",
                    "Inspect the IR of that launch.",
                )
            if number % (multiple := _promised_multiple(parameter)):
                yield Finding(
                    "other_specialisation",
                    "warning",
                    f"This IR was compiled for {name_of(parameter)} being a multiple of "
                    f"{multiple}, but it is given as {number:,}. Triton would compile another "
                    "kernel for that, perhaps with narrower accesses.",
                    "Inspect the IR of that launch.",
                )


def _is_number(parameter: Value) -> bool:
    type = parameter.type
    return bool(type and not type.shape and (type.is_integer or type.is_pointer))


def _is_one(value: Any) -> bool:
    with suppress(TypeError):
        return operator.index(value) == 1
    return False


def _promised_multiple(parameter: Value) -> int:
    return max([1, *integers(parameter.attributes.get("tt.divisibility", ""))])


def _assumed(parameter: Value, bits: int) -> int:
    assert parameter.type is not None
    multiple = _promised_multiple(parameter)
    if parameter.type.is_pointer:
        return 0
    if bits <= 8:
        return min(multiple, 64)
    return max(_ROUND, multiple) if multiple > 1 else _NOT_ROUND

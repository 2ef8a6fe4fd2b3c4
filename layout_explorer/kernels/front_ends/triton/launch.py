"""The arguments of one launch: those that the user gave, and our guesses for the others."""

import copy
import operator
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.limits import MAX_ID
from layout_explorer.core.target import LINE_BYTES
from layout_explorer.core.wording import brief, listing
from layout_explorer.kernels.arguments import three_axes
from layout_explorer.kernels.front_ends.triton.arithmetic import Datum, Unknown, numpy_type
from layout_explorer.kernels.front_ends.triton.parameters import (
    GRID,
    Parameters,
    is_compiled_in,
    is_number,
    is_pointer,
)
from layout_explorer.kernels.trace import Alternative, Argument, Number
from layout_explorer.notations.triton.ir.model import Value

_ROUND = 1024  # for an argument that was a multiple of 16 when the kernel was compiled
_NOT_ROUND = 1000
_MANY_PROGRAMS = 132  # one for each SM of an H100
_BETWEEN_TENSORS = 2**44  # bytes, so that two never overlap


class Launch:
    """Before sm_90 a descriptor's sizes are passed twice, so two parameters may share a name."""

    def __init__(
        self, parameters: Parameters, given: Mapping[str, Any], program: tuple[int, ...]
    ) -> None:
        self.program = program
        self._parameters = parameters
        self._names = parameters.names
        aliases = {each.name: name for each, name in self._names.items()}
        aliases |= {name: name for name in self._names.values()}
        self._given = {aliases[name]: given[name] for name in given if name in aliases}
        self._spare = {name: given[name] for name in given if name not in aliases}
        self.given_grid = three_axes(self._spare.pop(GRID), GRID, 1) if GRID in given else None
        self.grid = self.given_grid or _least_grid(program)
        if any(map(operator.ge, program, self.grid)):
            message = f"Program {program} is not in a grid of {self.grid}."
            raise LayoutError(message, argument="program")
        self._check_spare()
        self._followed = {self._names[each]: each for each in self._names if is_number(each)}
        self.numbers = {name: self._number(each) for name, each in self._followed.items()}

    def varied(self, values: Mapping[str, Number], program: tuple[int, ...]) -> "Launch":
        other = copy.copy(self)
        other.program = program
        other.numbers = self.numbers | {n: x for n, x in values.items() if isinstance(x, int)}
        grid = values.get(GRID)
        other.grid = grid if isinstance(grid, tuple) else self.given_grid or _least_grid(program)
        return other

    def data(self) -> list[Datum]:
        """For each parameter."""
        return [self._datum(place, each) for place, each in enumerate(self._names, 1)]

    def _datum(self, place: int, parameter: Value) -> Datum:
        name = self._names[parameter]
        if parameter.type is None or not is_number(parameter):
            return Unknown(f"the argument {name}, and only integers are followed")
        number = self.numbers[name]
        if parameter.type.is_pointer:
            return np.array(place * _BETWEEN_TENSORS + number % LINE_BYTES, np.int64)
        return np.array(number % 2**64, np.uint64).astype(numpy_type(parameter.type))

    def _number(self, parameter: Value) -> int:
        assert parameter.type is not None
        name = self._names[parameter]
        if name not in self._given:
            return self._guess(parameter)
        value = self._given[name]
        if parameter.type.is_pointer and hasattr(value, "data_ptr"):
            value = value.data_ptr()
        if parameter.type.is_pointer and isinstance(value, np.ndarray):
            value = value.ctypes.data
        if isinstance(value, bool | np.bool_):
            value = int(value)
        bits = _bits(parameter)
        try:
            number = whole_number(value, name, -(2 ** (bits - 1)), 2**bits - 1)
        except LayoutError as error:
            raise LayoutError(str(error), argument="args") from None
        if parameter.type.is_pointer and number % parameter.type.pointee.bytes:
            raise LayoutError(
                f"The pointer {name} is a byte address, so it must be a multiple of "
                f"{parameter.type.pointee.bytes}, but it is {number:,}.",
                argument="args",
            )
        if self._parameters.is_unit_stride(parameter) and number != 1:
            message = f"A tensor descriptor's last stride must be 1, but {name} is {number:,}."
            raise LayoutError(message, argument="args")
        return number

    def _guess(self, parameter: Value) -> int:
        multiple = self._parameters.multiple(parameter)
        if is_pointer(parameter):
            return 0
        if self._parameters.is_unit_stride(parameter):
            return 1
        if _bits(parameter) <= 8:
            return min(multiple, 64)
        return max(_ROUND, multiple) if multiple > 1 else _NOT_ROUND

    def _is_guessed(self, name: str) -> bool:
        return name not in self._given and not self._parameters.is_unit_stride(self._followed[name])

    def alternatives(self) -> Iterator[Alternative]:
        """The smallest values that the dump allows, then awkward ones, then another order."""
        smallest: dict[str, Number] = {}
        awkward: dict[str, Number] = {}
        for name in filter(self._is_guessed, self.numbers):
            parameter = self._followed[name]
            multiple = self._parameters.multiple(parameter)
            if not is_pointer(parameter):
                smallest[name] = multiple
                awkward[name] = 0 if _bits(parameter) == 1 else self.numbers[name] + multiple
            elif multiple == 1 and parameter.type:
                awkward[name] = parameter.type.pointee.bytes
        if self.given_grid is None:
            awkward[GRID] = tuple(max(size, _MANY_PROGRAMS) for size in self.grid)
        yield Alternative(smallest, is_smallest=True)
        yield Alternative(awkward)
        yield Alternative(self._in_another_order())

    def _in_another_order(self) -> dict[str, Number]:
        """What changes if each value moves on to the next parameter that could take it."""
        alike = defaultdict(list)
        for each in filter(is_number, self._parameters.ordered):
            alike[is_pointer(each), self._parameters.multiple(each)].append(self._names[each])
        moved: dict[str, Number] = {}
        for (are_pointers, _), names in alike.items():
            values = [
                self.numbers[n] % LINE_BYTES if are_pointers else self.numbers[n] for n in names
            ]
            for name, own, previous in zip(names, values, values[-1:] + values, strict=False):
                if own != previous:
                    moved[name] = previous
        return moved

    def _check_spare(self) -> None:
        if strangers := [brief(name) for name, x in self._spare.items() if not is_compiled_in(x)]:
            names = list(dict.fromkeys(self._names.values()))
            raise LayoutError(
                f"The IR has no argument {listing(strangers, last='or')}. It has "
                f"{listing(names, most=40)}. A constexpr is compiled in, and cannot be changed.",
                argument="args",
            )

    def arguments(self, used: set[str]) -> Iterator[Argument]:
        """Those that were given, and those that an address or a branch depends on."""
        for name, number in self.numbers.items():
            if name in self._given or name in used:
                is_address = is_pointer(self._followed[name])
                yield Argument(name, number, self._is_guessed(name), is_address)
        yield from (Argument(name, 1, False) for name in self._spare)
        if GRID in used or self.given_grid:
            grid = self.grid[0] if self.grid[1:] == (1, 1) else self.grid
            yield Argument(GRID, grid, not self.given_grid)

    def findings(self) -> Iterator[Finding]:
        if self._spare:
            message = (
                f"The IR has no argument {listing([*map(brief, self._spare)], last='or')}. Triton "
                "compiles in an argument that equals 1 or None, so that is taken to be why."
            )
            yield Finding("compiled_in", "note", message)
        if unused := [name for name in self._given if name not in self.numbers]:
            message = f"Not used, since only integers and pointers are followed: {listing(unused)}."
            yield Finding("unused_arguments", "note", message)
        if self._in_another_order():
            pairs = [f"{self._names[each]} as {each.name}" for each in self._parameters.ordered]
            yield Finding(
                "argument_order",
                "warning",
                "This dump does not name its arguments, so yours were taken in the order written: "
                f"{listing(pairs, most=40)}.",
                "Give the kernel's source as `python` to settle it, or use the dump's own names.",
            )
        for name in self.numbers:
            yield from self._on_specialisation(name)

    def _on_specialisation(self, name: str) -> Iterator[Finding]:
        parameter, number = self._followed[name], self.numbers[name]
        hint = "Inspect the IR of that launch."
        if _bits(parameter) == 32 and number > MAX_ID:
            message = (
                f"This IR has {name} in 32 bits, where {number:,} is negative unless it is "
                "unsigned. Triton would compile another kernel for that."
            )
            yield Finding("other_specialisation", "warning", message, hint)
        if number % (multiple := self._parameters.multiple(parameter)):
            message = (
                f"This IR was compiled for {name} being a multiple of {multiple}, but it is given "
                f"as {number:,}. Triton would compile another kernel for that, perhaps with "
                "narrower accesses."
            )
            yield Finding("other_specialisation", "warning", message, hint)


def _least_grid(program: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(number + 1 for number in program)


def _bits(parameter: Value) -> int:
    assert parameter.type is not None
    return 1 if parameter.type.element == "i1" else 8 * parameter.type.bytes

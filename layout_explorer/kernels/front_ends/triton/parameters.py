"""A kernel's parameters: their names, and what the compiler was promised about each.

Up to Triton 3.4 a dump calls them `%arg0`, `%arg1` and so on. Their names then come from the
kernel's source, or else from the order in which the user wrote them.
"""

import operator
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief, count, listing
from layout_explorer.notations.triton.ir.model import Value, integers

GRID = "num_programs"
AXES = "xyz"
_NUMBERED = re.compile(r"arg[0-9]+")
_STRIDE = re.compile(r"(?P<descriptor>.+)\.stride\.(?P<axis>[0-9]{1,2})")
_DESCRIPTOR_ALIGNMENT = 16  # bytes, of its base and of its outer strides


def is_number(parameter: Value) -> bool:
    type = parameter.type
    return bool(type and not type.shape and (type.is_integer or type.is_pointer))


def is_pointer(parameter: Value) -> bool:
    return bool(parameter.type and parameter.type.is_pointer)


def is_compiled_in(value: Any) -> bool:
    """Triton makes a constant of an argument that is 1 or None."""
    with suppress(TypeError):
        return value is None or operator.index(value) == 1
    return False


class Parameters:
    """`ordered` are those whose name rests on nothing but the order of the user's arguments."""

    def __init__(
        self, values: Sequence[Value], given: Mapping[str, Any], signature: Sequence[str]
    ) -> None:
        self.names = {each: each.variable or each.name for each in values}
        self.ordered: list[Value] = []
        if all(map(_NUMBERED.fullmatch, self.names.values())):
            self._name(values, given, signature)
        self._by_name = {name: each for each, name in self.names.items()}

    def _name(
        self, values: Sequence[Value], given: Mapping[str, Any], signature: Sequence[str]
    ) -> None:
        in_source = [name for name in signature if not is_compiled_in(given.get(name, 0))]
        in_source = list(signature) if len(signature) == len(values) else in_source
        if len(in_source) == len(values):
            self.names = dict(zip(values, in_source, strict=True))
            return
        named = [name for name in given if name != GRID and not _NUMBERED.fullmatch(str(name))]
        written = [name for name in named if not is_compiled_in(given[name])]
        scalars = [each for each in values if not is_pointer(each)]
        if len(named) in (len(values), len(scalars)) and all(
            given[name] is not None for name in named
        ):
            written = named  # a 1 was not compiled in
        if not written:
            return
        is_in_source = set(written) <= set(in_source)
        if is_in_source:
            written.sort(key=in_source.index)
        integral = [each for each in scalars if is_number(each)]
        fitting = next((x for x in (values, scalars, integral) if len(x) == len(written)), None)
        if fitting is None:
            raise _unnamed(written, scalars, bool(signature))
        self.names |= dict(zip(fitting, written, strict=True))
        self.ordered = [] if is_in_source else list(fitting)

    def multiple(self, parameter: Value) -> int:
        """What its value is known to be a multiple of."""
        name = self.names[parameter]
        if f"{name}.stride.0" in self._by_name:
            return _DESCRIPTOR_ALIGNMENT
        stride = _STRIDE.fullmatch(name)
        base = self._by_name.get(stride["descriptor"]) if stride else None
        if base and base.type and base.type.is_pointer and not self.is_unit_stride(parameter):
            return max(_DESCRIPTOR_ALIGNMENT // base.type.pointee.bytes, 1)
        return max([1, *integers(parameter.attributes.get("tt.divisibility", ""))])

    def is_unit_stride(self, parameter: Value) -> bool:
        """A tensor descriptor's last stride is always 1."""
        stride = _STRIDE.fullmatch(self.names[parameter])
        if stride is None or f"{stride['descriptor']}.shape.0" not in self._by_name:
            return False
        return f"{stride['descriptor']}.stride.{int(stride['axis']) + 1}" not in self._by_name


def _unnamed(written: Sequence[str], scalars: Sequence[Value], has_source: bool) -> LayoutError:
    numbered = listing([each.name for each in scalars], most=40)
    way_out = (
        "Give also each argument that equals 1 or None, since Triton left those out"
        if has_source
        else "Give the kernel's source as `python`"
    )
    return LayoutError(
        f"This dump does not name its arguments, so {listing([*map(brief, written)])} cannot be "
        f"placed among its {count(len(scalars), 'number')} ({numbered}). {way_out}. Or give all "
        "the numbers, in the kernel's order.",
        argument="args",
    )

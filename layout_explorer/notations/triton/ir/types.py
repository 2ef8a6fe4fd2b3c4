"""The type of a value: a scalar, a tensor in registers, or a view of a buffer."""

import math
import re
from dataclasses import dataclass
from functools import cache, cached_property

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.wording import times
from layout_explorer.notations.found import Build
from layout_explorer.notations.triton.scan import element_bits, prepare_type

_SHAPED = re.compile(
    r"(?P<kind>tensor|!\w+\.memdesc|)<(?P<sizes>(?:[0-9]{1,12}x){0,32})"
    r"(?P<element>[^<>,]+(?:<[^<>]*>)?)(?:, *(?P<rest>.*))?>"
)
_POINTER = re.compile(r"!tt\.ptr<(.*?)(?:, *[0-9]+)?>")
_ALLOCATION = re.compile(r", *[0-9]+(?:x[0-9]+)*$")
_POINTER_BYTES = 8


@dataclass(frozen=True)
class Type:
    """`rest` is what follows the element in its brackets, with aliases written out."""

    element: str
    shape: tuple[int, ...] = ()
    rest: str = ""
    is_buffer: bool = False

    @classmethod
    def read(cls, text: str) -> "Type":
        shaped = _SHAPED.fullmatch(text)
        if shaped is None:
            return cls(text)
        shape = tuple(map(int, shaped["sizes"].split("x")[:-1]))
        is_buffer = shaped["kind"] != "tensor"  # a copy's destination is printed with no name
        if not is_buffer:
            limits.check_placements(math.prod(shape), f"A tensor of {times(shape)}")
        if 0 in shape:
            raise LayoutError(f"The IR has a type of {times(shape)}, which holds nothing.")
        return cls(shaped["element"], shape, shaped["rest"] or "", is_buffer)

    @property
    def is_pointer(self) -> bool:
        return self.element.startswith("!tt.ptr<") and not self.is_buffer

    @property
    def is_integer(self) -> bool:
        return self.element in ("i1", "i8", "i16", "i32", "i64", "index")

    @property
    def reaches_memory(self) -> bool:
        return self.is_pointer or self.is_buffer or "tensordesc" in self.element

    @cached_property
    def bytes(self) -> int:
        """Of an element. A truth value takes a byte."""
        if self.element.startswith("!tt.ptr<"):
            return _POINTER_BYTES
        return max(element_bits(self.element) // 8, 1)

    @cached_property
    def pointee(self) -> "Type":
        """What loading through it gives."""
        pointer = _POINTER.fullmatch(self.element)
        return Type(pointer[1] if pointer else "", self.shape, self.rest)

    def holding(self, element: str) -> "Type":
        return Type(element, self.shape, self.rest, self.is_buffer)

    def within(self, allocation: tuple[int, ...]) -> "Type":
        """Triton 3.1 and 3.2 do not print the shape of the buffer that a view is part of."""
        if _ALLOCATION.search(self.rest) or allocation == self.shape[-len(allocation) :]:
            return self
        return Type(self.element, self.shape, f"{self.rest}, {times(allocation)}", self.is_buffer)

    @cached_property
    def _outcome(self) -> Build | LayoutError:
        kind = "!ttg.memdesc" if self.is_buffer else "tensor"
        element = f"i{8 * self.bytes}"  # only its size bears on the layout
        try:
            return cache(prepare_type(f"{kind}<{times(self.shape)}x{element}, {self.rest}>"))
        except LayoutError as error:
            return error

    def builder(self) -> Build:
        """The encoding is checked now, and its table is built once, when it is first wanted."""
        if isinstance(self._outcome, LayoutError):
            raise LayoutError(str(self._outcome))
        return self._outcome

    def layout(self) -> Layout:
        return self.builder()()

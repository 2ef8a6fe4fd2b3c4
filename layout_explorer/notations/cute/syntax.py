"""One CuTe layout, as the C++ library, the DSL and pycute print it, and its values."""

import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import lark
import numpy as np

from layout_explorer.core.arguments import checked_shape, whole_number
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.spaces import CELL_BITS, LANE_STEP
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.notations.found import symbolic, unsupported
from layout_explorer.notations.grammar import integer, parsed

_GRAMMAR = r"""
whole: chain
     | ("tensor" | "Tensor") "<" chain ">"
     | "!cute." ("layout" | "composed_layout") "<" "\"" chain "\"" ">"
     | "!cute.memref" "<" attributes _THEN_QUOTE chain "\"" ">" -> memref
chain: (stage "o")* (layout | "(" layout ")")
?stage: swizzle | "(" swizzle ")" | offset | pointer | swizzle "_" pointer -> both
?offset: number | "{" number "}" | "counting_iter" "(" number ")" | MIXED_BITS -> mixed_bits
pointer: POINTER -> cpp_pointer
       | "ptr" "<" attributes ">"
       | "raw_ptr" "(" ADDRESS ":" attributes ")" -> raw_pointer
       | HOST_POINTER -> host_pointer
       | TENSOR_POINTER -> tensor_pointer
attributes: ELEMENT ("," (SPACE | ALIGNMENT | swizzle))*
layout: nest ":" nest | "Layout" "(" nest "," nest ")"
?nest: number | "(" nest ("," nest)* ","? ")" -> nest | SYMBOL -> symbol
number: NUMBER
swizzle: SWIZZLE
SWIZZLE.3: /(Sw|S|Swizzle) *[<(] *-?[0-9]+ *, *-?[0-9]+ *, *-?[0-9]+ *[>)]|SW(_-?[0-9]+){3}/
POINTER.3: /([a-z]mem_|raw_)?(sub)?ptr *\[[0-9]{1,3}b\] *\((unset|\(nil\)|(0x)?[0-9a-fA-F]{1,16})(\.[0-7])?\)/
HOST_POINTER.3: /0x[0-9a-fA-F]{1,16}@[a-z]+/
TENSOR_POINTER.3: /tmem_\[[0-9]{1,3}b\] *\(0x[0-9a-fA-F]{1,4}\.[0-9a-fA-F]{1,4}\)/
MIXED_BITS.3: /M_[0-9]+\|\([0-9]+&[0-9]+\)=[0-9]+/
_THEN_QUOTE: /, *"/
ADDRESS: /0x[0-9a-fA-F]{1,16}/
ELEMENT: /(b?f|tf|[su]?i|u)[0-9]{1,3}([A-Z]\w*)?/
SPACE: /generic|[a-z]{1,2}mem/
ALIGNMENT: /align *< *[0-9]+ *>/
NUMBER.2: /_?-?[0-9]+/
SYMBOL: /\?(\{[^}]*\})?|(?!o\b|Layout|[tT]ensor|ptr|raw_ptr|counting_iter)[A-Za-z]\w*/
%ignore " "
"""  # noqa: E501
_TERMINALS = {
    "SWIZZLE": "a swizzle",
    "POINTER": "a pointer",
    "HOST_POINTER": "a pointer",
    "TENSOR_POINTER": "a pointer",
    "MIXED_BITS": "a number",
    "_THEN_QUOTE": "a layout in quotes",
    "ADDRESS": "an address",
    "ELEMENT": "an element type",
    "SPACE": "an address space",
    "ALIGNMENT": "an alignment",
    "NUMBER": "a number",
    "SYMBOL": "a number",
}
Nest = int | tuple["Nest", ...]


class Strided(NamedTuple):
    """`shape:stride`. Within a mode, the first entry varies fastest."""

    shape: Nest
    stride: Nest

    @property
    def sizes(self) -> tuple[int, ...]:
        """One for each top-level mode."""
        modes = self.shape if isinstance(self.shape, tuple) else (self.shape,)
        return tuple(math.prod(leaves(mode)) for mode in modes)

    def values(self) -> Ints:
        """By top-level coordinates."""
        flat = np.zeros(1, np.int64)
        for size, stride in zip(leaves(self.shape), leaves(self.stride), strict=True):
            if size > 1:
                flat = np.add.outer(np.arange(size, dtype=np.int64) * stride, flat).ravel()
        return flat.reshape(self.sizes, order="F")


class Printed(NamedTuple):
    """`swizzle o offset o layout`. A swizzle that a pointer carries acts on bytes."""

    layout: Strided
    swizzle: Swizzle | None = None
    offset: int = 0
    element_bits: int | None = None
    on_pointer: bool = False
    address_bits: int = 0  # the pointer's address, in bits since it may point into a byte
    space: str = ""  # as CuTe spells it: gmem, smem or tmem
    from_dsl: bool = False  # whose swizzles have no mark of their unit


def leaves(nest: Nest) -> Iterator[int]:
    if isinstance(nest, int):
        yield nest
    else:
        for item in nest:
            yield from leaves(item)


def _congruent(a: Nest, b: Nest) -> bool:
    if isinstance(a, int) or isinstance(b, int):
        return isinstance(a, int) and isinstance(b, int)
    return len(a) == len(b) and all(map(_congruent, a, b))


def strided(shape: Nest, stride: Nest) -> Strided:
    """The layout, once its nesting and its size are checked."""
    if not _congruent(shape, stride):
        raise LayoutError(f"The shape {shape} and the stride {stride} are nested differently.")
    for size in leaves(shape):
        whole_number(size, "A CuTe size")
    layout = Strided(shape, stride)
    checked_shape(layout.sizes)
    return layout


def _swizzle(text: str) -> Swizzle:
    return Swizzle(*map(integer, re.findall(r"-?[0-9]+", text))).checked()


class _Parts(lark.Transformer[lark.Token, Any]):
    nest = tuple

    def whole(self, parts: list[Any]) -> Any:
        return parts[0]

    def number(self, tokens: list[str]) -> int:
        return integer(tokens[0])

    def symbol(self, tokens: list[str]) -> int:
        raise symbolic(f"The size or stride `{tokens[0][:40]}`")

    def swizzle(self, tokens: list[str]) -> dict[str, Any]:
        return {"swizzle": _swizzle(tokens[0]), "from_dsl": tokens[0].startswith(("S<", "S <"))}

    def mixed_bits(self, tokens: list[str]) -> int:
        """C++ prints an offset whose bits are partly static as M_static|(dynamic&mask)=value."""
        static, dynamic, mask, value = map(integer, re.findall("[0-9]+", tokens[0]))
        if static | (dynamic & mask) != value:
            raise LayoutError(f"The offset {tokens[0]} does not add up.")
        return value

    def cpp_pointer(self, tokens: list[str]) -> dict[str, Any]:
        width, _, place = tokens[0].partition("[")[2].partition("b]")
        address, _, element = place.strip(" ()").partition(".")
        start = 0 if address.startswith(("unset", "nil")) else 8 * int(address, 16)
        return {
            "address_bits": start + int(element or 0) * int(width),
            "element_bits": int(width),
            "space": tokens[0].partition("_")[0],
            "on_pointer": True,
        }

    def attributes(self, parts: list[Any]) -> dict[str, Any]:
        element, *others = parts
        swizzles = [other for other in others if isinstance(other, dict)]
        if len(swizzles) > 1:
            raise unsupported("a pointer with two swizzles.")
        bits = int(re.findall("[0-9]+", element)[0])
        return {
            "element_bits": bits,
            "on_pointer": bool(swizzles),
            "space": next((str(other) for other in others if str(other).endswith("mem")), ""),
            **next(iter(swizzles), {}),
        }

    def pointer(self, parts: list[dict[str, Any]]) -> dict[str, Any]:
        return parts[0]

    def raw_pointer(self, parts: list[Any]) -> dict[str, Any]:
        unit = CELL_BITS if parts[1]["space"] == "tmem" else 8
        return {"address_bits": unit * int(parts[0], 16), **parts[1]}

    def host_pointer(self, tokens: list[str]) -> dict[str, Any]:
        return {"element_bits": None, "space": tokens[0].partition("@")[2]}

    def tensor_pointer(self, tokens: list[str]) -> dict[str, Any]:
        """Its address is printed as lane.column."""
        width, _, place = tokens[0].partition("[")[2].partition("b]")
        lane, column = (int(part, 16) for part in place.strip(" ()").split("."))
        address = (lane * LANE_STEP + column) * CELL_BITS
        return {"address_bits": address, "element_bits": int(width), "space": "tmem"}

    def memref(self, parts: list[Any]) -> Printed:
        pointer, inner = parts
        stages = [{"swizzle": inner.swizzle, "from_dsl": inner.from_dsl}] if inner.swizzle else []
        return self.chain([pointer, *stages, inner.offset, inner.layout])

    def both(self, parts: list[dict[str, Any]]) -> dict[str, Any]:
        return parts[0] | parts[1]

    def layout(self, parts: list[Nest]) -> Strided:
        return strided(*parts)

    def chain(self, parts: list[Any]) -> Printed:
        *stages, layout = parts
        fields: dict[str, Any] = {}
        for stage in stages:
            given = stage if isinstance(stage, dict) else {"offset": stage}
            if given.keys() & fields.keys() or ("swizzle" in given and fields.get("offset")):
                raise unsupported("a composition other than swizzle o offset o layout.")
            if "swizzle" in given and "element_bits" in fields:  # it follows the pointer
                fields["on_pointer"] = False
            fields |= given
        return Printed(layout, **fields)


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="whole", parser="lalr", transformer=_Parts())


def read_layout(text: str) -> Printed:
    if re.search("@[0-9]", text):
        raise unsupported("strides such as 1@0 give coordinates, not offsets.")
    printed: Printed = parsed(_parser, text, "CuTe", _TERMINALS)
    return printed


def plain_layout(text: str) -> Strided:
    printed = read_layout(text)
    if printed != Printed(printed.layout):
        raise unsupported(f"a swizzle, offset or pointer inside a printout, as in {text[:60]}.")
    return printed.layout


def read_tiler(text: str) -> list[Strided | None]:
    """A layout for each mode, or None for `_`."""
    text = text.strip()
    modes: list[str] = []
    depth = 0
    start = 1
    for mark in re.finditer(r"[(),]", text):
        depth += {"(": 1, ")": -1, ",": 0}[mark[0]]
        if (depth, mark[0]) in ((1, ","), (0, ")")):
            modes.append(text[start : mark.start()].strip())
            start = mark.end()
        if depth == 0:
            break
    is_tuple = text.startswith("(") and start == len(text)
    return [_mode(mode) for mode in (modes if is_tuple else [text])]


def _mode(text: str) -> Strided | None:
    if text == "_":
        return None
    if ":" in text:
        return plain_layout(text)
    return Strided(math.prod(read_layout(f"{text}:{text}").layout.sizes), 1)

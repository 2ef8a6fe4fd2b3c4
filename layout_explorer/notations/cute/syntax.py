"""One CuTe layout, as the C++ library, the DSL and pycute print it, and its values."""

import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import lark
import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.swizzle import Swizzle
from layout_explorer.notations.found import symbolic
from layout_explorer.notations.pasted import closing, integer, parsed

_GRAMMAR = r"""
whole: "tensor<" chain ">" | chain
chain: (stage "o")* (layout | "(" layout ")")
?stage: swizzle | "(" swizzle ")" | number | "{" number "}" | pointer | swizzle "_" pointer -> both
layout: nest ":" nest | "Layout" "(" nest "," nest ")"
?nest: number | "(" nest ("," nest)* ","? ")" -> nest | SYMBOL -> symbol
number: NUMBER
swizzle: SWIZZLE
pointer: POINTER | DSL_POINTER
SWIZZLE.3: /(Sw|S|Swizzle) ?[<(] ?-?[0-9]+, ?-?[0-9]+, ?-?[0-9]+ ?[>)]|SW(_-?[0-9]+){3}/
POINTER.3: /(\w{1,4}mem_|raw_)?ptr\[[0-9]+b\]\([^()]*\)/
DSL_POINTER.3: /ptr<(?:[^<>]|<[^<>]*>)*>/
NUMBER.2: /_?-?[0-9]+/
SYMBOL: /\?(\{[^}]*\})?|(?!o\b|Layout|tensor)[A-Za-z]\w*/
%ignore " "
"""
_TERMINALS = {
    "SWIZZLE": "a swizzle",
    "POINTER": "a pointer",
    "DSL_POINTER": "a pointer",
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
                flat = np.add.outer(np.arange(size) * stride, flat).ravel()
        return flat.reshape(self.sizes, order="F")


class Printed(NamedTuple):
    """`swizzle o offset o layout`. A swizzle that a pointer carries acts on bytes."""

    layout: Strided
    swizzle: Swizzle | None = None
    offset: int = 0
    element_bits: int | None = None
    on_pointer: bool = False
    address: int = 0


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
        return {"swizzle": _swizzle(tokens[0])}

    def pointer(self, tokens: list[str]) -> dict[str, Any]:
        bits = re.search(r"\[([0-9]{1,3})b\]|^ptr<\w*?[fiu]([0-9]{1,2})", tokens[0])
        inner = re.search(r"S<-?[0-9]+, ?-?[0-9]+, ?-?[0-9]+>", tokens[0])
        address = re.search(r"\(0x([0-9a-fA-F]{1,16})\)", tokens[0])
        return {
            "address": int(address[1], 16) if address else 0,
            "element_bits": int(bits[1] or bits[2]) if bits else None,
            "on_pointer": bool(inner) or "[" in tokens[0],
        } | ({"swizzle": _swizzle(inner[0])} if inner else {})

    def both(self, parts: list[dict[str, Any]]) -> dict[str, Any]:
        return parts[0] | parts[1]

    def layout(self, parts: list[Nest]) -> Strided:
        layout = Strided(*parts)
        if not _congruent(*parts):
            raise LayoutError(
                f"The shape {layout.shape} and the stride {layout.stride} are nested differently."
            )
        for size in leaves(layout.shape):
            limits.whole_number(size, "A CuTe size")
        limits.checked_shape(layout.sizes)
        return layout

    def chain(self, parts: list[Any]) -> Printed:
        *stages, layout = parts
        fields: dict[str, Any] = {}
        for stage in stages:
            given = stage if isinstance(stage, dict) else {"offset": stage}
            if given.keys() & fields.keys() or ("swizzle" in given and fields.get("offset")):
                raise LayoutError(
                    "Unsupported: a composition other than swizzle o offset o layout."
                )
            if "swizzle" in given and "element_bits" in fields:  # it follows the pointer
                fields["on_pointer"] = False
            fields |= given
        return Printed(layout, **fields)


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="whole", parser="lalr", transformer=_Parts())


def read_layout(text: str) -> Printed:
    if "@" in text:
        raise LayoutError("Unsupported: strides such as 1@0 give coordinates, not offsets.")
    printed: Printed = parsed(_parser, text, "CuTe", _TERMINALS)
    return printed


def read_tiler(text: str) -> list[Strided | None]:
    """A layout for each mode, or None for `_`."""
    text = text.strip()
    bracketed = text.startswith("(") and closing(text, 0, re.compile(r"[()]")) == len(text)
    modes, depth, start = [], 0, int(bracketed)
    for mark in re.finditer(r"[(),]", text):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if bracketed and (depth, mark[0]) in ((1, ","), (0, ")")):
            modes.append(text[start : mark.start()].strip())
            start = mark.end()
    return [_mode(mode) for mode in modes or [text]]


def _mode(text: str) -> Strided | None:
    if text == "_":
        return None
    if ":" in text:
        return read_layout(text).layout
    return Strided(math.prod(read_layout(f"{text}:{text}").layout.sizes), 1)

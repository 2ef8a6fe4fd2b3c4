"""The pieces that only printouts have: pointers, and chains such as `swizzle o offset o layout`."""

import re
from collections.abc import Sequence
from typing import Any

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.spaces import CELL_BITS, LANE_STEP
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.notations.cute.algebra.calls import nest_of, plain, term_of
from layout_explorer.notations.cute.algebra.terms import Term, basis_stride
from layout_explorer.notations.cute.algebra.values import DslSwizzle, Pointer, is_tuple
from layout_explorer.notations.cute.model import leaves
from layout_explorer.notations.found import unsupported
from layout_explorer.notations.grammar import integer

_OTHER_CHAIN = "a composition other than swizzle o offset o layout."


def pointer(token: str) -> Pointer:
    if "@" in token:
        return Pointer(space=token.partition("@")[2])
    width, _, place = token.partition("[")[2].partition("b]")
    address, _, rest = re.sub("[ ()]", "", place).partition(".")
    start = 0 if address in ("unset", "nil") else int(address, 16)
    if token.startswith("tmem_["):  # its address is printed as lane.column
        return Pointer(int(width), "tmem", (start * LANE_STEP + int(rest, 16)) * CELL_BITS)
    return Pointer(int(width), token.partition("_")[0], 8 * start + int(rest or 0) * int(width))


def dsl_pointer(words: Sequence[str], swizzles: Sequence[Swizzle], address: int) -> Pointer:
    """As in `ptr<f16, smem, align<16>, S<3,4,3>>`, whose first word is the element."""
    element = re.fullmatch(r"(?:b?f|tf|[su]?i|u)([0-9]{1,3})(?:[A-Z]\w*)?", "".join(words[:1]))
    spaces = [word for word in words[1:] if word != "align"]
    is_known = all(re.fullmatch(r"generic|[a-z]{1,2}mem", space) for space in spaces)
    if not (element and is_known) or len(swizzles) > 1:
        raise LayoutError("Cannot read this pointer. Expected one like ptr<f16, smem, S<3,4,3>>.")
    space = next((space for space in spaces if space.endswith("mem")), "")
    address_bits = address * (CELL_BITS if space == "tmem" else 8)
    return Pointer(int(element[1]), space, address_bits, next(iter(swizzles), None))


def basis(token: str) -> int:
    scale, *axes = map(integer, token.split("@"))
    if len(axes) > 1 or scale < 0 or axes[0] > 9:
        raise unsupported("coordinates that are nested or negative.")
    return basis_stride(scale, axes[0])


def mixed_bits(token: str) -> int:
    """C++ prints an offset whose bits are partly static as M_static|(dynamic&mask)=value."""
    static, dynamic, mask, value = map(integer, re.findall("[0-9]+", token))
    if static | (dynamic & mask) != value:
        raise LayoutError(f"The offset {token} does not add up.")
    return value


def chained(*values: Any) -> Term:
    """A swizzle that stands before a pointer, or that a pointer carries, acts on bytes."""
    *stages, last = values
    term = term_of(last)
    if len(stages) == 1 and (is_tuple(stages[0]) or term.axes):
        return _from_origin(stages[0], term)
    fields: dict[str, Any] = {}
    for stage in (*stages, *_stages_in(term)):
        given = _fields_of(stage, is_swizzled="swizzle" in fields)
        if given.keys() & fields.keys() or ("swizzle" in given and fields.get("offset")):
            raise unsupported(_OTHER_CHAIN)
        fields |= given
    return term._replace(printed=Term.of(*term.strided).printed._replace(**fields), base=0)


def _stages_in(term: Term) -> list[Any]:
    printed = term.printed
    if term.axes:
        plain(term)
    own = Pointer(printed.element_bits) if printed.on_pointer else None
    return [stage for stage in (printed.swizzle, own, printed.offset) if stage]


def _fields_of(stage: Any, is_swizzled: bool) -> dict[str, Any]:
    if isinstance(stage, Swizzle):
        return {"swizzle": Swizzle(*stage), "from_dsl": isinstance(stage, DslSwizzle)}
    if isinstance(stage, int):
        return {"offset": int(stage)}
    if not isinstance(stage, Pointer):
        raise unsupported(_OTHER_CHAIN)
    fields = {name: getattr(stage, name) for name in ("element_bits", "space", "address_bits")}
    fields["on_pointer"] = is_swizzled or bool(stage.swizzle)
    return fields | (_fields_of(stage.swizzle, False) if stage.swizzle else {})


def _from_origin(origin: Any, term: Term) -> Term:
    starts = list(leaves(nest_of(origin)))
    is_flat = not any(leaves(term.strided.stride))
    if not (term.axes or is_flat) or not all(0 <= start <= limits.MAX_ID for start in starts):
        raise LayoutError("An origin is not negative, and needs coordinate strides, as 1@0.")
    if len(starts) < term.axes:
        message = f"The origin has {len(starts)} coordinates, but a stride names {term.axes}."
        raise LayoutError(message)
    offset = sum(basis_stride(start, axis) for axis, start in enumerate(starts))
    return term._replace(axes=len(starts)).moved(offset)

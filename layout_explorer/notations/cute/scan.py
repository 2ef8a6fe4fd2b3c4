"""Find CuTe's layouts in text."""

import math
import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from layout_explorer.core.digits import digits_by_axis
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.memory import MemoryLayout
from layout_explorer.core.swizzle import Swizzle
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import listing, times
from layout_explorer.notations.cute import atoms as cute_atoms
from layout_explorer.notations.cute.syntax import Printed, read_layout
from layout_explorer.notations.found import Build, Found, Hints, Layout
from layout_explorer.notations.pasted import MAX_LAYOUT_CHARACTERS, closing

_HEADING = re.compile(r"(Tiled|MMA|Copy)[ _]?(MMA|Copy|Atom)$")
_FIELD = re.compile(r"(?:.{0,200}?[^A-Za-z_ ] +)??([A-Za-z][A-Za-z_ ]{0,30}): *([_(0-9?].*)")
_START = re.compile(
    r"\(?\b(?:Sw|S|Swizzle) ?[<(]|\bSW_|\btensor<ptr|\b\w{0,5}_?ptr[\[<]|\bArithTuple|\bLayout\("
    r"|\([( ]{0,80}(?:_?-?[0-9?]|[A-Za-z]\w{0,30}, ?[(_\w?])"
    r"|(?<![\w:.])[_0-9?]{1,12} ?: ?[_0-9?-]{1,12}$"
)
_LOOKS_LIKE_ONE = re.compile(r"\) ?: ?[(_0-9?]|[0-9?] ?: ?\(?[_0-9?-]|>[_ ]|\) ?o |Layout\(|\) ?:$")
_CONTINUES = re.compile(r"[:,>)]|o\b|\((?:unset|0x)")
_BRACKETS = re.compile(r"[()]")


def scan(lines: list[str], hints: Hints) -> Iterator[Found]:
    fields: dict[str, str] = {}
    for line in _whole_lines(lines):
        labelled = _FIELD.fullmatch(line)
        field = labelled and cute_atoms.FIELDS.get(re.sub("[_ ]", "", labelled[1].lower()))
        heading = _HEADING.search(line[-12:])
        if field in fields or (heading and (heading[1] == "Tiled" or "thrid" in fields)):
            yield from cute_atoms.layouts_in(fields)
            fields = {}
        if labelled and field:
            fields[field] = labelled[2]
        elif (start := _START.search(line)) and _LOOKS_LIKE_ONE.search(line, start.start()):
            before, source = line[: start.start()], _without_trailing_words(line[start.start() :])
            if before.strip() and re.fullmatch(r"[0-9]{2}:[0-9]{2}", source):
                continue  # a time of day
            if re.search(r"\bo *$", before[-20:]):  # composed with something that we cannot read
                source = line
            label = re.search(r"(\w+) ?[:=] *$", line[: start.start()][-80:])
            name = label[1] if label else source if len(source) <= 60 else source[:59] + "…"
            yield Found(name, source, partial(_prepare, source, hints), label[1] if label else "A")
    if (
        "shapemnk" not in fields and "tilermn" not in fields and hints.shape
    ):  # lines cut from a printout
        for name in [name for name in ("a", "b", "c", "tiled") if name in fields]:
            yield Found(name.upper(), fields[name], partial(_prepare, fields[name], hints))
    else:
        yield from cute_atoms.layouts_in(fields)


def _whole_lines(lines: list[str]) -> Iterator[str]:
    """Lines, with those that a wrap has cut joined again."""
    pending = ""
    for line in lines:
        unfinished = pending.count("(") > pending.count(")") or pending.endswith(
            (":", ",", "<", " o", "_")
        )
        wraps = (unfinished or _CONTINUES.match(line)) and not _FIELD.fullmatch(line[:240])
        if pending and (not wraps or len(pending) > MAX_LAYOUT_CHARACTERS):
            yield pending
            pending = ""
        pending += " " * (pending.endswith(" o") or line.startswith("o ")) + line
    if pending:
        yield pending


def _without_trailing_words(source: str) -> str:
    if stride := re.search(r"\) ?: ?(?=\()", source):
        end = closing(source, stride.end(), _BRACKETS)
        if re.match(r"[.,;:]?(?: (?!o\b)[^()]*)?$", source[end:]):
            return source[:end]
    return source


def _prepare(source: str, hints: Hints) -> Build:
    printed = read_layout(source)
    sizes = printed.layout.sizes
    if hints.shape and len(sizes) < 2:
        raise LayoutError(
            "A thread/value layout has a thread mode and a value mode, but this has one mode. "
            "Leave the shape out to read it as a memory layout.",
            argument="shape",
        )
    bits = printed.element_bits or (hints.element_bytes and 8 * hints.element_bytes)
    swizzle, remarks = _in_elements(printed, hints.swizzle_unit, bits, source.startswith("tensor<"))

    start = 0
    if swizzle and bits and printed.on_pointer:  # it acts on the whole address, not on the offset
        start = (
            printed.address * 8 // bits % (1 << (swizzle.bits + swizzle.base + abs(swizzle.shift)))
        )
    if start:
        message = (
            f"The pointer is {start} elements into the swizzle's period; offsets count from it."
        )
        remarks.append(Finding("unaligned_pointer", "note", message))

    def build() -> Layout:
        values = printed.layout.values() + printed.offset
        values = swizzle(values + start) - start if swizzle else values
        if hints.shape is None:
            layout = MemoryLayout.from_offsets(values, element_bytes=(bits or 0) // 8 or None)
            return layout._replace(_remarks=(*remarks, *_thread_value_note(layout, printed)))
        if values.min() < 0:
            raise LayoutError("A thread/value layout cannot give a negative index.")
        fragment = cute_atoms.thread_value_fragment(
            values.reshape(sizes[0], -1, order="F"), hints.shape
        )
        return fragment._replace(_remarks=(*fragment._remarks, *remarks))

    return build


def _in_elements(
    printed: Printed, unit: str | None, bits: int | None, from_dsl: bool
) -> tuple[Swizzle | None, list[Finding]]:
    """The swizzle on element offsets, and a finding that says how it was read."""
    swizzle = printed.swizzle
    if swizzle is None or not swizzle.bits:
        return None, []
    if printed.on_pointer and not from_dsl and unit == "element":
        message = f"The text puts {swizzle} on a pointer, so it acts on bytes, not elements."
        raise LayoutError(message, argument="swizzle_unit")
    if (unit or ("byte" if printed.on_pointer else "element")) == "byte":
        if not bits:
            message = f"Reading {swizzle} on bytes needs the element size: give element_bytes."
            raise LayoutError(message, argument="element_bytes")
        reading = swizzle.on_elements(bits)
        message = f"{swizzle} is read on bytes; on {bits}-bit elements that is {reading}."
        other = 'swizzle_unit="element"'
    else:
        reading, message = swizzle, f"{swizzle} is read on elements"
        message += f"; on bytes that is {swizzle.on_bytes(bits)}." if bits else "."
        other = 'swizzle_unit="byte" with element_bytes'
    # M = 4 and S = 3 is Hopper's byte swizzle, which the DSL prints with no mark of its unit.
    hopper = swizzle[1:] == (4, 3) and not printed.on_pointer and bits != 8
    if unit is None and (hopper or (from_dsl and printed.on_pointer)):
        message += " The text does not say which unit is meant, and the two differ."
        return reading, [
            Finding("swizzle_unit", "warning", message, f"For the other, use {other}.")
        ]
    return reading, [Finding("swizzle_unit", "note", message)]


def likely_shapes(layout: MemoryLayout) -> list[tuple[int, ...]]:
    """Tiles that this could be a thread/value layout of, the squarest first."""
    if len(layout.shape) != 2 or layout.offsets.min() != 0 or layout.span > layout.size:
        return []
    by_axis = digits_by_axis(layout.offsets) or []
    divisors = np.flatnonzero(layout.span % np.arange(1, min(layout.span, 1024) + 1) == 0) + 1
    strides = {digit.stride for digits in by_axis for digit in digits}
    rows = sorted(
        divisors.tolist(),
        key=lambda m: (m not in strides, abs(math.log2(m * m / layout.span / 1.1))),
    )
    shapes: list[tuple[int, ...]] = [(m, layout.span // m) for m in rows if 1 < m < layout.span]
    return shapes[:4]


def _thread_value_note(layout: MemoryLayout, printed: Printed) -> Iterator[Finding]:
    shape = printed.layout.shape
    nested = isinstance(shape, tuple) and any(isinstance(mode, tuple) for mode in shape)
    whole_warps = layout.shape[0] % NVIDIA.warp_size == 0
    if nested and whole_warps and not printed.swizzle and (shapes := likely_shapes(layout)):
        yield Finding(
            "may_be_thread_value",
            "note",
            "Read as a memory layout. If it is a thread/value layout, it needs its tile's shape, "
            "which the text does not hold.",
            f"Likely shapes: {listing([*map(times, shapes)], last='or')}.",
        )

"""Triton's printout of a LinearLayout, which lists each bit's basis and the tensor's shape."""

import re
from collections.abc import Iterator
from functools import partial

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape, whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import listing, times
from layout_explorer.notations.brackets import MAX_LAYOUT_CHARACTERS
from layout_explorer.notations.found import (
    Build,
    Found,
    Hints,
    Scanner,
    Span,
    UnderstoodError,
    unsupported,
)
from layout_explorer.notations.grammar import syntax_error
from layout_explorer.notations.paste import Paste
from layout_explorer.notations.triton import build, tensor_memory
from layout_explorer.notations.triton.clusters import BLOCK, check_count
from layout_explorer.notations.triton.registers import LANE, LEVELS, Bases
from layout_explorer.notations.triton.syntax import Encoding

_START = re.compile(r"-\s*[a-z]\w*(?:\s*=\s*1\s*->\s*\(|\s+is\s+a\s+size\s+1\s+dim)")
_TRACES = re.compile(r"=\s*\d+\s*->\s*\(\s*\d|where\s*out\s*dims|a size 1 dim")
_END = re.compile(r"dims\s*are\s*:\s*\[[^\]]{0,400}\]")
_ROW = re.compile(
    r" *(?:- *)?([a-z]\w*?)(?: *= *(\d{1,9}) *-> *\(((?: *\d{1,9} *,)* *\d{1,9} *)\)"
    r"| *is *a *size *1 *dimension)"
)
_OUTPUTS = re.compile(r" *where *out *dims *are *: *\[(.*)\]")
_OUTPUT = re.compile(r" *(\w+) *(?:\( *size *(\d{1,9}) *\))? *")


def _claim(paste: Paste, start: re.Match[str], floor: int) -> Span:
    limit = min(len(paste.text), start.start() + MAX_LAYOUT_CHARACTERS)
    end = _END.search(paste.text, start.start(), limit)
    return Span(start.start(), end.end() if end else limit, "field")


def _read(paste: Paste, spans: list[Span]) -> Iterator[Found]:
    for span in spans:
        source = " ".join(paste.text[span.start : span.stop].split())
        yield Found("LinearLayout", "triton", span, source, partial(_prepare, source))


def _prepare(source: str, hints: Hints) -> Build:
    bases, position = _rows(source)
    outputs = _OUTPUTS.fullmatch(source, position)
    if outputs is None:
        raise syntax_error("Triton", source, position + 1, "a basis, or `where out dims are`")
    bases, shape = _by_dimension(bases, outputs[1])
    if bases.keys() - {BLOCK} == {"offset"}:
        return build.with_shape(Encoding("shared_linear", bases), shape, shape, hints)
    if bases.keys() - {BLOCK} == {"row", "col"}:
        return tensor_memory.of_bases(
            bases["row"], bases["col"], bases.get(BLOCK, []), shape, hints
        )
    if bases.keys() - {*LEVELS, BLOCK}:
        raise unsupported(f"a linear layout from {listing(list(bases))}.")
    if missing := [level for level in LEVELS[:2] if level not in bases]:
        raise LayoutError(f"The linear layout lacks its {listing(missing)} lines. Paste all of it.")
    check_count(len(bases.get(BLOCK, [])))
    spread = Bases(shape)
    spread.of |= bases
    limits.check_placements(2 ** min(sum(map(len, bases.values())), 64), "This linear layout")
    lanes = whole_number(2 ** len(bases[LANE]), "The number of lanes", most=1024)
    return lambda: build.fragment_of(spread, lanes)


def _rows(source: str) -> tuple[dict[str, list[list[int]]], int]:
    """The bases of each input, and where they end."""
    bases: dict[str, list[list[int]]] = {}
    position = 0
    while row := _ROW.match(source, position):
        name, bit, vector = row.groups()
        own = bases.setdefault(name, [])
        if bit is not None:
            if int(bit) != 1 << len(own):
                raise LayoutError(f"Expected {name}={1 << len(own)}, but the next is {name}={bit}.")
            own.append([int(x) for x in vector.split(",")])
        position = row.end()
    return bases, position


def _by_dimension(
    bases: dict[str, list[list[int]]], listed: str
) -> tuple[dict[str, list[list[int]]], tuple[int, ...]]:
    """The bases with dim0 first, since Triton may print dim1 first, and the tensor's shape."""
    outputs = [_OUTPUT.fullmatch(part) for part in listed.split(",")]
    sizes = {output[1]: output[2] for output in outputs if output}
    names = [f"dim{axis}" for axis in range(len(outputs))]
    if len(sizes) != len(outputs):
        raise LayoutError(f"Cannot read the linear layout's dimensions, [{listed[:80]}].")
    if sizes.keys() != set(names):
        raise UnderstoodError(
            f"This linear layout maps to {listing(list(sizes))}, and not to a tensor's dim0, "
            "dim1, ... It may be a conversion or an inverse."
        )
    vectors = [vector for own in bases.values() for vector in own]
    if any(len(vector) != len(names) for vector in vectors):
        raise LayoutError(f"Each basis of this linear layout needs {len(names)} coordinates.")
    places = [list(sizes).index(name) for name in names]
    reach = [1 << max((v[place] for v in vectors), default=0).bit_length() for place in places]
    shape = checked_shape([int(sizes[name] or n) for name, n in zip(names, reach, strict=True)])
    if any(size < needed or size & (size - 1) for size, needed in zip(shape, reach, strict=True)):
        raise LayoutError(f"The bases span {times(reach)}, which does not fit {times(shape)}.")
    ordered = {
        name: [[vector[place] for place in places] for vector in own] for name, own in bases.items()
    }
    return ordered, shape


SCANNER = Scanner(_START, _claim, _read, _TRACES)

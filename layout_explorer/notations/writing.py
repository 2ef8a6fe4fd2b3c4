"""`write`: a layout as text in another notation, checked by reading it back."""

from collections.abc import Iterable
from typing import Any

from layout_explorer.core.arch import compute_capability, family_of, is_amd
from layout_explorer.core.arguments import one_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.spaces import TENSOR
from layout_explorer.core.target import LINE_BYTES
from layout_explorer.core.wording import times
from layout_explorer.notations.cute import writing as cute_writing
from layout_explorer.notations.reading import parse
from layout_explorer.notations.tilelang import writing as tilelang_writing
from layout_explorer.notations.triton import gluon
from layout_explorer.notations.triton import writing as triton_writing

NOTATIONS = {"tilelang": "TileLang", "cute": "CuTe", "triton": "Triton", "gluon": "Gluon"}
_STATED = "read with"
_FIRST_WITH_EVERY_MATRIX_OP = 90
_WRITERS = {
    "tilelang": tilelang_writing.write,
    "cute": cute_writing.write,
    "triton": triton_writing.write,
    "gluon": gluon.write,
}


def write(layout: Any, notation: str) -> str:
    """Text in "tilelang", "cute", "triton" or "gluon" that parses back to an equal layout.

    CuTe's text for a fragment does not hold the tile's shape, so `parse` needs that too. A warp
    size or an architecture that bears on a verdict, and that the text cannot hold, is in a comment.

    >>> write("(8,8):(1,8)", "tilelang")
    'T.Layout((8, 8), lambda i, j: j * 8 + i)'
    """
    source = parse(layout)
    notation = one_of(str(notation).lower(), NOTATIONS, "notation")
    try:
        _check_expressible(source, notation)
        text = _WRITERS[notation](source)
        needs_shape = notation == "cute" and isinstance(source, Fragment)
        read_back = parse(text, source.shape if needs_shape else None)
        if read_back != source:
            raise LayoutError("The nearest text reads back as another layout.")
    except LayoutError as error:
        raise LayoutError(f"{source.name} has no {NOTATIONS[notation]} form. {error}") from None
    if lost := _lost_facts(source, read_back):  # the line break lets it stand within other code
        return _commented(_with_shape(text, source, notation), notation, lost) + "\n"
    return text


def _check_expressible(layout: Layout, notation: str) -> None:
    """What a table's numbers do not show must not be lost either."""
    by_triton = notation in ("triton", "gluon")
    if isinstance(layout, Fragment):
        if layout.table.by_cta:
            raise LayoutError("It says which CTA has each element, and no thread holds any.")
    elif layout.table.extents:
        raise LayoutError("It gives points of another tensor, and not offsets.")
    elif layout.table.space == TENSOR and notation == "tilelang":
        raise LayoutError("It is in tensor memory, and we write TileLang's shared layouts only.")
    elif layout.table.cells and len(layout.table.cells.lane_copies) > 1 and not by_triton:
        raise LayoutError("Each element is in several lanes, and a CuTe layout gives it one.")
    if layout.ctas > 1 and not by_triton:
        raise LayoutError(f"It spans {layout.ctas} CTAs, which only Triton's layouts can say.")


def lines_to_copy(layout: Layout) -> dict[str, str]:
    """By each notation's title: a line that `parse` reads back alone, or why there is none."""
    lines = {}
    for notation, title in NOTATIONS.items():
        try:
            lines[title] = _with_shape(write(layout, notation).rstrip(), layout, notation)
        except LayoutError as error:
            lines[title] = str(error)
    return lines


def _lost_facts(source: Layout, read_back: Layout) -> list[str]:
    """Without them, the text would get another verdict than the layout."""
    facts = []
    arch = source.table.arch
    decides = is_amd(arch)
    if isinstance(source, Fragment) and isinstance(read_back, Fragment):
        if source.warp_size != read_back.warp_size:
            facts.append(f"warp_size={source.warp_size}")
        if read_back.table.compiler:  # it would choose instructions that an older card lacks
            decides |= 0 < compute_capability(arch) < _FIRST_WITH_EVERY_MATRIX_OP
    if decides and family_of(arch) != family_of(read_back.table.arch):
        facts.append(f"arch={arch}")
    if not isinstance(source, Fragment) and (start := source.table.start % LINE_BYTES):
        facts.append(f"start={start}")
    return facts


def _with_shape(text: str, layout: Layout, notation: str) -> str:
    if notation == "cute" and isinstance(layout, Fragment) and _STATED not in text:
        return _commented(text, notation, [f"shape={times(layout.shape)}"])
    return text


def _commented(text: str, notation: str, facts: list[str]) -> str:
    if _STATED in text:
        return ", ".join([text, *facts])
    mark = "//" if notation in ("cute", "triton") else "#"
    return f"{text}  {mark} {_STATED} {', '.join(facts)}"


def in_every_notation(layout: Any, notations: Iterable[str] = NOTATIONS) -> dict[str, str]:
    """By each notation's title: the text, or the reason why there is none."""
    texts = {}
    for notation in notations:
        title = NOTATIONS[notation]
        try:
            texts[title] = write(layout, notation).rstrip()
        except LayoutError as error:
            texts[title] = str(error)
    return texts

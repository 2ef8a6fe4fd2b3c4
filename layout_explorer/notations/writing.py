"""`write`: a layout as text in another notation, checked by reading it back."""

from collections.abc import Iterable
from typing import Any

from layout_explorer.core.arguments import one_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.spaces import TENSOR
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import times
from layout_explorer.notations.cute import writing as cute_writing
from layout_explorer.notations.reading import parse
from layout_explorer.notations.tilelang import writing as tilelang_writing
from layout_explorer.notations.triton import gluon
from layout_explorer.notations.triton import writing as triton_writing

NOTATIONS = {"tilelang": "TileLang", "cute": "CuTe", "triton": "Triton", "gluon": "Gluon"}
_WRITERS = {
    "tilelang": tilelang_writing.write,
    "cute": cute_writing.write,
    "triton": triton_writing.write,
    "gluon": gluon.write,
}


def write(layout: Any, notation: str) -> str:
    """Text in "tilelang", "cute", "triton" or "gluon" that parses back to an equal layout.

    CuTe's text for a fragment does not hold the tile's shape, so `parse` needs that too.

    >>> write("(8,8):(1,8)", "tilelang")
    'T.Layout((8, 8), lambda i, j: j * 8 + i)'
    """
    source = parse(layout)
    notation = one_of(str(notation).lower(), NOTATIONS, "notation")
    try:
        _check_expressible(source, notation)
        text = _WRITERS[notation](source)
        needs_shape = notation == "cute" and isinstance(source, Fragment)
        if parse(text, source.shape if needs_shape else None) != source:
            raise LayoutError("The nearest text reads back as another layout.")
    except LayoutError as error:
        raise LayoutError(f"{source.name} has no {NOTATIONS[notation]} form. {error}") from None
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
            lines[title] = write(layout, notation) + _unsaid(layout, notation)
        except LayoutError as error:
            lines[title] = str(error)
    return lines


def _unsaid(layout: Layout, notation: str) -> str:
    """A comment with what the notation's own text cannot hold."""
    if not isinstance(layout, Fragment) or notation not in ("cute", "tilelang"):
        return ""
    facts = [f"shape={times(layout.shape)}"] if notation == "cute" else []
    if layout.warp_size != NVIDIA.warp_size:
        facts.append(f"warp_size={layout.warp_size}")
    mark = "//" if notation == "cute" else "#"
    return f"  {mark} read with {', '.join(facts)}" if facts else ""


def in_every_notation(layout: Any, notations: Iterable[str] = NOTATIONS) -> dict[str, str]:
    """By each notation's title: the text, or the reason why there is none."""
    texts = {}
    for notation in notations:
        title = NOTATIONS[notation]
        try:
            texts[title] = write(layout, notation)
        except LayoutError as error:
            texts[title] = str(error)
    return texts

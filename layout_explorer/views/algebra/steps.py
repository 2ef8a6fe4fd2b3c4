"""One operation: its operands and its result as linked grids, and how to read them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arrays import Ints
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.core.wording import count, times
from layout_explorer.notations.cute.algebra import operations, tracing
from layout_explorer.notations.cute.algebra.steps import Step
from layout_explorer.notations.cute.algebra.terms import Term, text_of
from layout_explorer.notations.cute.build import thread_value_fragment
from layout_explorer.scene import palette
from layout_explorer.scene.model import Grid, Label, LegendItem, Link, Tooltip
from layout_explorer.scene.table import Table
from layout_explorer.views.algebra.grids import (
    COLOURS,
    FILL,
    HUES,
    coloured,
    in_runs,
    layout_grid,
    with_indices,
)
from layout_explorer.views.algebra.partitions import partition_picture
from layout_explorer.views.algebra.picture import (
    RESULT,
    SOURCE,
    Picture,
    apart,
    name_of,
    operand_grid,
    taken_by,
)
from layout_explorer.views.fragment import placement_table, tile_grid
from layout_explorer.views.legends import swatches
from layout_explorer.views.tile import Tile

_DIVIDES = {
    "zipped": "Each column of the result is one tile: mode 0 moves within it, and mode 1 picks it.",
    "tiled": "Each column of the result is one tile, and the modes after the first pick it.",
    "flat": "The result's first modes move within a tile, and its others pick the tile.",
    "logical": "Each divided mode becomes two: the place within a tile, and then which tile.",
}
_PRODUCTS = {
    "blocked": "Each copy stays in one piece.",
    "raked": "The copies are interleaved, so that neighbours belong to different ones.",
    "tile": "Each copy stays in one piece, until the shape is full.",
}


def picture_of(step: Step) -> Picture:
    if isinstance(step.arguments[0], Swizzle):
        return _swizzle(step)
    return _PICTURES[step.function.rpartition("_")[2]](step)


def _faded(meaning: str, colours: Ints) -> list[LegendItem]:
    return [LegendItem(meaning, (palette.code_of(palette.FADED),))] * bool((colours < 0).any())


def _by_index(of: str) -> LegendItem:
    return LegendItem(f"first to last {of}", tuple(map(palette.code_of, HUES)))


def _coalesce(step: Step) -> Picture:
    index = np.arange(step.result.size)
    colour = in_runs(index, len(index))
    result = layout_grid(RESULT, step.result, colour, (SOURCE,), source=index)
    caption = "Each 1-D index (#) keeps its offset. A mode that continues the last merges into it."
    grids = (with_indices(operand_grid(step, colour)), with_indices(result))
    return Picture(grids, caption, [_by_index("1-D index")])


def _swizzle(step: Step) -> Picture:
    swizzle, layout = step.arguments
    offsets = layout.flat_values()
    index = np.arange(layout.size)
    pieces = range(1 << swizzle.bits)
    before, after = (x >> swizzle.target & len(pieces) - 1 for x in (offsets, swizzle(offsets)))
    grids = (
        layout_grid(name_of(step, 1), layout, coloured(before), (SOURCE,), source=index),
        layout_grid(RESULT, step.result, coloured(after), (SOURCE,), source=index),
    )
    caption = (
        f"{text_of(swizzle)} XORs {count(swizzle.bits, 'bit')} of each offset, from bit "
        f"{swizzle.source} up, into those from bit {swizzle.target} up."
    )
    return Picture(grids, caption, swatches("those bits are", pieces, COLOURS, plural=""))


def _composition(step: Step) -> Picture:
    a, b = step.arguments
    first, second = name_of(step, 0), name_of(step, 1)
    source = tracing.sources(step)
    index = np.arange(step.result.size)
    visits = taken_by(source, index, a.size)
    colour = in_runs(np.where(source < 0, -1, index), len(index))
    links = (SOURCE, Link("own", "own"))
    keys = {"source": apart(source), "own": index}
    grids = [operand_grid(step, in_runs(visits, len(index)))]
    if isinstance(b, Term):
        keys |= {"through": b.flat_values(), "end": step.result.flat_values()}
        path = f"{second}({{index}}) = {{through}}, and then {first}({{through}})"
        path += "" if a.axes else " = {end}"
        grids = [
            layout_grid(second, b, colour, links, remark=path, boundary="", **keys),
            with_indices(grids[0]),
        ]
        caption = (
            f"Result(i) = {first}({second}(i)). Each value of {second} is a 1-D index (#) into "
            f"{first}, and the result takes the value that it finds there."
        )
    else:
        path = f"1-D index {{source}} of {first}"
        caption = f"Each mode of {text_of(b)} picks from the same mode of {first}."
    grids.append(layout_grid(RESULT, step.result, colour, links, remark=path, boundary="", **keys))
    unused = _faded("not picked, or past the edge", np.append(visits, source))
    return Picture(tuple(grids), caption, [_by_index("element of the result"), *unused])


def _divide(step: Step) -> Picture:
    a = step.arguments[0]
    source = tracing.sources(step)
    within, tile = tracing.halves(step)
    tile_in_a, within_a = (taken_by(source, x, a.size) for x in (tile, within))
    same_tile = Link("tile", "tile", faint=True)
    remark = "element {within} of tile {tile}"
    operand = operand_grid(
        step, coloured(tile_in_a), same_tile, boundary="tile", tile=tile_in_a, within=within_a
    )
    result = layout_grid(
        RESULT,
        step.result,
        coloured(np.where(source < 0, -1, tile)),
        (SOURCE, same_tile),
        remark=remark,
        source=apart(source),
        tile=tile,
        within=within,
    )
    tiles = int(tile.max()) + 1
    by_mode = operations.is_by_mode(step.arguments[1])
    style = step.function.partition("_")[0]
    caption = (
        f"{name_of(step, 0)} is cut into {count(tiles, 'tile')} of "
        f"{count(int(within.max()) + 1, 'element')}, and each element keeps its offset. "
        f"{_DIVIDES[style if by_mode or style != 'logical' else 'zipped']}"
    )
    operand = replace(operand, tooltip=operand.tooltip._replace(footer=remark))
    legend = [*swatches("tile", range(tiles), COLOURS), *_faded("past the edge", source)]
    return Picture((operand, result), caption, legend)


def _product(step: Step) -> Picture:
    within, copy = tracing.halves(step)
    block, tiler = step.arguments[:2]
    grids = [operand_grid(step, np.zeros(block.size, int))]
    if isinstance(tiler, Term) and step.function != "tile_to_shape":
        index = np.arange(tiler.size)
        link = (Link("copy", "copy"),)
        remark = "places copy {copy}"
        grids.append(
            layout_grid(name_of(step, 1), tiler, coloured(index), link, remark=remark, copy=index)
        )
    links = (Link("source", "source"), Link("copy", "copy", faint=True))
    result = layout_grid(
        RESULT,
        step.result,
        coloured(copy),
        links,
        remark="element {source} of copy {copy}",
        boundary="" if step.function == "raked_product" else "copy",
        source=within,
        copy=copy,
    )
    copies = int(copy.max()) + 1
    how = _PRODUCTS.get(step.function.partition("_")[0], "Its first half moves within a copy.")
    caption = f"The result is {count(copies, 'copy', 'copies')} of {name_of(step, 0)}. {how}"
    return Picture((*grids, result), caption, swatches("copy", range(copies), COLOURS, plural=""))


def _complement(step: Step) -> Picture:
    a = step.arguments[0]
    limits.check_placements(a.size * step.result.size, "The picture")
    offsets = np.add.outer(step.result.flat_values(), a.flat_values()).ravel()
    copy, source = np.divmod(np.arange(len(offsets)), a.size)
    length = int(offsets.max()) + 1
    limits.check_placements(length, "The picture")
    line = Tile((length,), "offset", ("offset",))
    columns = {"offset": offsets, "copy": copy, "source": source, "colour": coloured(copy)}
    filled = Grid(
        "The offsets that the copies fill",
        Table({**columns, **line.columns}),
        *line.axes,
        fill=FILL,
        label=Label("{offset}", crowds=False),
        tooltip=Tooltip("offset {offset}", "element {source} of copy {copy}", empty="a gap"),
        links=(SOURCE._replace(faint=True), Link("copy", "copy")),
        marks=line.marks(),
    )
    index = np.arange(step.result.size)
    result = layout_grid(
        RESULT,
        step.result,
        coloured(index),
        (Link("copy", "copy"),),
        remark="where copy {copy} starts",
        copy=index,
    )
    name = name_of(step, 0)
    caption = (
        f"Copy 0 is {name} itself. The result says where to start copies so as to fill its gaps."
    )
    grids = (operand_grid(step, np.zeros(a.size, int)), filled, result)
    legend = swatches("copy", range(len(index)), COLOURS, plural="")
    return Picture(grids, caption, legend, ((0, 2), (1,)))


def _inverse(step: Step) -> Picture:
    a = step.arguments[0]
    name = name_of(step, 0)
    source = step.result.flat_values()
    index = np.arange(len(source))
    leads_back = (source < a.size) & (a.flat_values().take(source, mode="clip") == index)
    source = np.where(leads_back, source, tracing.OUTSIDE)
    reached = taken_by(source, index, a.size)
    result = layout_grid(
        RESULT,
        step.result,
        in_runs(np.where(leads_back, index, -1), len(index)),
        (SOURCE,),
        source=apart(source),
    )
    law = f"{name}(Result(i))" if step.function == "right_inverse" else f"Result({name}(i))"
    caption = f"The result takes an offset back to its 1-D index (#) in {name}, so {law} = i."
    legend = [_by_index("offset"), *_faded("has no partner", np.append(reached, source))]
    operand = operand_grid(step, in_runs(reached, len(index)))
    return Picture((with_indices(operand), with_indices(result)), caption, legend)


def _part(step: Step) -> Picture:
    a = step.arguments[0]
    source = tracing.sources(step)
    chosen = taken_by(source, np.zeros(len(source), int), a.size)
    tile, caption = _tiles_behind(step)
    grids = [operand_grid(step, coloured(chosen), boundary="tile", tile=tile)]
    if step.function == "local_partition":
        threads, number = step.arguments[1:3]
        is_chosen = np.where(threads.flat_values() == number, 0, -1)
        grids.append(layout_grid(step.names[1] or "Threads", threads, coloured(is_chosen)))
    colour = coloured(np.minimum(source, 0))
    result = layout_grid(RESULT, step.result, colour, (SOURCE,), source=apart(source))
    if step.result.base:
        caption += (
            f" It starts at offset {step.result.base:,}, which a printed layout does not show."
        )
    meaning = "not taken, or past the edge" if (source < 0).any() else "not taken"
    taken = LegendItem("taken", (palette.code_of(COLOURS[0]),))
    legend = [taken, *_faded(meaning, np.append(chosen, source))]
    return Picture((*grids, result), caption, legend)


def _tiles_behind(step: Step) -> tuple[Ints, str]:
    """Each element's tile in the divide that a `local_` function makes, and what it then takes."""
    a = step.arguments[0]
    if step.function == "slice":
        return np.zeros(a.size, int), "A mode with _ is kept, and each other is fixed."
    divide, _ = tracing.halves_of_local(step)
    tiler = text_of(divide.arguments[1])
    which = text_of(step.arguments[2])
    if step.function == "local_tile":
        caption = f"It is cut into tiles of {tiler}, and the result is at {which} among them."
    else:
        caption = (
            f"Each tile of {tiler} is dealt to the threads, and the result is what thread "
            f"{which} gets of them all."
        )
    return taken_by(tracing.sources(divide), tracing.halves(divide)[1], a.size), caption


def _thread_value(step: Step) -> Picture:
    threads, *values = step.arguments
    fragment = thread_value_fragment(step.result.strided.values(), step.result.tile or ())
    thread_count = len(fragment.threads)
    links = (SOURCE, Link("thread", "thread", faint=True))
    ids = threads.flat_values()
    own = (Link("thread", "thread"),)
    grids = [layout_grid(step.names[0] or "Threads", threads, coloured(ids), own, thread=ids)]
    for layout in values:
        slots = layout.flat_values()
        name = step.names[1] or "Values"
        grids.append(layout_grid(name, layout, 0 * slots, (Link("slot", "slot"),), slot=slots))
    table = placement_table(fragment)
    source = table["thread"] + thread_count * table["slot"]
    tile = tile_grid(
        fragment, table.extended(source=source, colour=coloured(table["thread"])), FILL
    )
    grids.append(replace(tile, title=f"The {times(fragment.shape)} tile", links=links))
    index = np.arange(step.result.size)
    slot, thread = np.divmod(index, thread_count)
    remark = "thread {thread}, value {slot}"
    grids.append(
        layout_grid(
            RESULT,
            step.result,
            coloured(thread),
            links,
            remark=remark,
            source=index,
            thread=thread,
            slot=slot,
        )
    )
    caption = (
        "Each thread's place grows into a block of its values. The result takes (thread, value) to "
        "the tile's 1-D index, which counts down the columns."
    )
    numbers = tuple(range(len(grids)))
    legend = swatches("thread", range(thread_count), COLOURS)
    return Picture(tuple(grids), caption, legend, (numbers[:-2], numbers[-2:]))


# By the last word of a function's name.
_PICTURES: dict[str, Callable[[Step], Picture]] = {
    "coalesce": _coalesce,
    "composition": _composition,
    "complement": _complement,
    "inverse": _inverse,
    "divide": _divide,
    **dict.fromkeys(("product", "shape"), _product),
    **dict.fromkeys(("slice", "tile", "partition"), _part),
    "tv": _thread_value,
    **dict.fromkeys("SDABC", partition_picture),
}

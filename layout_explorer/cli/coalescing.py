"""The verb `coalescing`."""

from contextlib import suppress
from typing import Any

import click

from layout_explorer.analysis.access.ops import FAMILIES, spelling
from layout_explorer.analysis.access.pairs import size_of
from layout_explorer.analysis.coalescing.access import Coalescing, in_runs_of
from layout_explorer.analysis.coalescing.access import coalescing as count_sectors
from layout_explorer.analysis.coalescing.tensor import strided_tile
from layout_explorer.cli.reporting import Report, verb
from layout_explorer.cli.sources import PICK, hints_of, layout_in, memory_in, text_of
from layout_explorer.core.arguments import checked_shape
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.distribute import ORDERS, distribute
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import GLOBAL
from layout_explorer.notations.found import NeedsShapeError

_THREADS = 32


@verb
@click.argument("memory", required=False)
@click.option("--shape", help="The tile, such as 32x32, where nothing else gives it.")
@click.option("--strides", help="The tensor's, in elements, such as 1024,1. Default: dense rows.")
@click.option("--base", type=int, default=0, help="The tile's first byte, after an aligned one.")
@click.option("--element-bytes", type=float, help="The size of one element; 0.5 for 4 bits.")
@click.option("--fragment", metavar="SOURCE", help="Who moves what, as text or a file.")
@PICK
@click.option("--threads", type=int, help=f"Without --fragment: how many. Default: {_THREADS}.")
@click.option("--vector", type=int, help="Without --fragment: a thread's run. Default: 1.")
@click.option("--order", type=click.Choice(ORDERS), help="Without --fragment. Default: row.")
@click.option("--op", help="Such as st, ld.b64 or LDG.E.128. Default: the widest load that fits.")
def coalescing(
    memory: str | None,
    shape: str | None,
    strides: str | None,
    fragment: str | None,
    pick: str | None,
    **given: Any,
) -> Report:
    """Count the global-memory sectors of moving a tile, and suggest who should move what.

    MEMORY is the tile with its tensor's strides, as text, a file or -; or give --shape and
    --strides. The rule is NVIDIA's, as measured on an H100. A wasted sector is a fault.

    \b
    layout-explorer coalescing --shape 32x32 --strides 1024,1 --element-bytes 4 --order column
    layout-explorer coalescing "(64,64):(4096,1)" --element-bytes 2 --threads 128 --vector 8
    """
    if memory is not None and strides is not None:
        raise LayoutError("Give MEMORY or --strides, and not both.")
    stored = None
    if memory is not None:
        stored = memory_in(text_of(memory), None, hints_of(shape)._replace(memory=True))
    tile = stored.shape if stored else shape and checked_shape(shape)
    held = _fragment(fragment, pick, tile or None, given)
    stored = stored or strided_tile(tile or held.shape, strides or "")
    if given["element_bytes"] is None and not (size_of(stored) or size_of(held)):
        raise LayoutError("Give --element-bytes, since no layout says how large an element is.")
    op = given["op"] or "ld"
    result = count_sectors(held, stored, given["element_bytes"], op, given["base"])
    if fragment is None and spelling(op, GLOBAL) in FAMILIES:
        result = in_runs_of(given["vector"] or 1, result)
    lines = result.suggestion.spellings if result.suggestion else {}
    written = "\n".join(f"{notation}: {text}" for notation, text in lines.items())
    advice = written and f"\nThe suggested thread layout\n{written}"
    return Report(result, lambda: _facts(result), grids=0, postscript=advice)


def _fragment(
    source: str | None, pick: str | None, tile: tuple[int, ...] | None, given: dict[str, Any]
) -> Layout:
    dealing = {
        name: given[name] for name in ("threads", "vector", "order") if given[name] is not None
    }
    if source is None:
        if tile is None:
            raise LayoutError("Give a MEMORY layout, --shape or --fragment.")
        return distribute(tile, dealing.pop("threads", _THREADS), **dealing)
    if dealing:
        raise LayoutError(f"--fragment says who moves what, so leave --{next(iter(dealing))} out.")
    text = text_of(source)
    with suppress(NeedsShapeError):
        if not isinstance(layout := layout_in(text, pick, hints_of()), MemoryLayout):
            return layout
    return layout_in(text, pick, hints_of()._replace(shape=tile))


def _facts(result: Coalescing) -> dict[str, Any]:
    counts = ("op", "sectors", "ideal", "requests", "unused_bytes", "cause")
    better = result.suggestion
    offered = better and {name: getattr(better, name) for name in (*counts, "spellings")}
    return {name: getattr(result, name) for name in counts} | {"suggestion": offered}

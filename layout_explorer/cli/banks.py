"""The verb `banks`."""

from typing import Any

import click

from layout_explorer.analysis.access.pairs import size_of
from layout_explorer.analysis.access.patterns import PATTERNS
from layout_explorer.analysis.banks.storage import Storage
from layout_explorer.analysis.banks.study import ROLES, Access, study
from layout_explorer.cli.reporting import Report, verb
from layout_explorer.cli.sources import PICK, READING, fragment_source, hints_of, memory_in, text_of
from layout_explorer.core.arguments import checked_shape
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.render.text import table_text
from layout_explorer.views.banks import options_table

_ACCESS = (
    f"A fragment (text, a file, or its name in MEMORY's dump), or one of: {', '.join(PATTERNS)}."
)


@verb
@click.argument("memory", required=False)
@click.option("--store", metavar="ACCESS", help=_ACCESS)
@click.option("--load", metavar="ACCESS", help=_ACCESS)
@click.option("--store-op", metavar="OP", help="Such as st.b128. Default: the widest legal vector.")
@click.option(
    "--load-op", metavar="OP", help="Such as ldmatrix.x4. Default: the widest legal vector."
)
@click.option("--arch", help="Whose banks, such as gfx942. Default: the layouts' own, or NVIDIA's.")
@PICK
@READING
def banks(memory: str | None, shape: str | None, element_bytes: int | None, **given: Any) -> Report:
    """Count shared-memory bank conflicts, and suggest a layout without them.

    MEMORY is a layout as text, a file or -; without it, the tile is row-major in --shape.
    NVIDIA's rule was measured on an H100, and AMD's are from others' published measurements.
    A conflict is a fault.

    \b
    layout-explorer banks --shape 64x64 --element-bytes 2 --store rows --load ldmatrix
    layout-explorer banks "(32,32):(33,1)" --element-bytes 4 --load columns
    layout-explorer banks kernel.ttgir --store blocked --load blocked1
    """
    dump = None if memory is None else text_of(memory)
    stored = _memory(dump, shape, element_bytes, given)
    if not (size := element_bytes or size_of(stored)):
        raise LayoutError("Give --element-bytes, since the layout does not say.")
    accesses = {}
    for role in ROLES:
        if (source := given[role]) is not None:
            moved = source if source in PATTERNS else fragment_source(source, dump, stored.shape)
            accesses[role] = Access(moved, given[f"{role}_op"])
    if not accesses:
        raise LayoutError("Give --store, --load or both.")
    studied = study(stored, size, accesses, given["arch"])
    if studied.unjudged:
        raise next(iter(studied.unjudged.values()))
    results = list(studied.results.values())
    facts = ("op", "wavefronts", "ideal", "ways")
    data: dict[str, Any] = {
        "accesses": [{name: getattr(r, name) for name in facts} for r in results]
    }
    data["evidence"] = results[0].evidence
    worst = max(results, key=lambda result: (not result.ok, result.ways))
    advice = "\n".join(map(str, studied.narrowed.values()))
    data["narrowed"] = [finding.message for finding in studied.narrowed.values()]
    if suggestion := studied.suggestion:
        best = suggestion.best
        data["suggestion"] = {
            name: getattr(best, name)
            for name in ("description", "wavefronts", "ways", "wasted_bytes", "spellings")
        }
        lines = [
            *map(str, suggestion.findings),
            *(f"{name}: {text}" for name, text in best.spellings.items()),
        ]
        advice = "\n".join(
            [advice, table_text(options_table(suggestion)), "", f"Best: {best.description}", *lines]
        )
    return Report(worst, lambda: data, grids=0, postscript=advice)


def _memory(
    source: str | None, shape: str | None, size: int | None, given: dict[str, Any]
) -> MemoryLayout:
    if source is None:
        if shape is None or size is None:
            raise LayoutError("Give a MEMORY layout, or --shape and --element-bytes.")
        return Storage.row_major(checked_shape(shape)).layout(size)
    unit = given["swizzle_unit"]
    hints = hints_of(shape, element_bytes=size, swizzle_unit=unit, dynamic=given["dynamic"])
    return memory_in(source, given["pick"], hints._replace(memory=True))

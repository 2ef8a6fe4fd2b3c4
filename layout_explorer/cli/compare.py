"""The verb `compare`."""

from typing import Any

import click

from layout_explorer.analysis.compare.layouts import Comparison, compare_layouts
from layout_explorer.analysis.compare.sources import compare_within
from layout_explorer.cli.reporting import Report, verb
from layout_explorer.cli.sources import READING, WARP_SIZE, hints_of, layout_in, text_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.reading import with_lanes


@verb
@click.argument("first")
@click.argument("second", required=False)
@click.option("--pick", multiple=True, metavar="NAME", help="Given twice: the two layouts meant.")
@WARP_SIZE
@READING
def compare(
    first: str, second: str | None, pick: tuple[str, ...], warp_size: int | None, **reading: Any
) -> Report:
    """Say what moving data from FIRST to SECOND takes, or explain a conflict. Differing is a fault.

    Each source is text, a file, or - for standard input.

    \b
    python kernel.py 2>&1 | layout-explorer compare -
    layout-explorer compare "(8,8):(8,1)" "Sw<3,0,3> o (8,8):(8,1)"
    """
    if len(pick) not in (0, 2):
        raise LayoutError("Give --pick twice, once for each side.")
    text = text_of(first)
    hints = hints_of(**reading)
    if second is None and not pick:
        return comparison_report(compare_within(text, hints, warp_size))
    texts = (text, text if second is None else text_of(second))
    a, b = (
        with_lanes(layout_in(source, name, hints), warp_size)
        for source, name in zip(texts, pick or (None, None), strict=True)
    )
    return comparison_report(compare_layouts(a, b))


def comparison_report(comparison: Comparison) -> Report:
    data = {
        "verdict": comparison.verdict,
        "counts": comparison.counts,
        "first_difference": comparison.first_difference,
        "from": comparison.sides[0],
        "to": comparison.sides[1],
    }
    return Report(comparison, lambda: data, grids=0, failed=comparison.a != comparison.b)

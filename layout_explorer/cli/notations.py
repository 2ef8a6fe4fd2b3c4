"""The verbs `compare` and `convert`."""

import json
from typing import Any

import click

from layout_explorer.analysis.compare.layouts import Comparison, compare_layouts
from layout_explorer.analysis.compare.sources import compare_within
from layout_explorer.cli.reporting import EXIT_STATUS, Report, refusals, verb
from layout_explorer.cli.sources import PICK, READING, hints_of, layout_in, text_of
from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.reading import with_lanes
from layout_explorer.notations.writing import NOTATIONS, in_every_notation, write

_WARP_SIZE = click.option("--warp-size", type=int, help="64 for AMD, where the text does not say.")


@verb
@click.argument("first")
@click.argument("second", required=False)
@click.option("--pick", multiple=True, metavar="NAME", help="Given twice: the two layouts meant.")
@_WARP_SIZE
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
    text, hints = text_of(first), hints_of(**reading)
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


@click.command(epilog=EXIT_STATUS)
@click.argument("source")
@click.option("--to", type=click.Choice(list(NOTATIONS), False), help="Default: all of them.")
@_WARP_SIZE
@PICK
@READING
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def convert(
    source: str,
    to: str | None,
    pick: str | None,
    warp_size: int | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Write a layout in another notation. Having no form in the --to notation is a fault.

    \b
    layout-explorer convert "((4,8),(2,2)):((32,1),(16,8))" --shape 16x8 --to triton
    """
    with refusals(as_json):
        layout = with_lanes(layout_in(text_of(source), pick, hints_of(**reading)), warp_size)
    with refusals(as_json, status=1):
        texts = {NOTATIONS[to]: write(layout, to)} if to else in_every_notation(layout)
    if as_json:
        lowered = {title.lower(): text for title, text in texts.items()}
        click.echo(json.dumps({"ok": True, "shape": layout.shape, **lowered}))
        return
    for title, text in texts.items():
        click.echo(text if to else f"{title}: {text}")
    for finding in layout.findings:
        if finding.code in ("swizzle_unit", "other_layouts") or finding.severity != "note":
            click.echo(finding, err=True)

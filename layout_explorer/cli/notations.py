"""The verbs `compare` and `convert`."""

import json
from typing import Any

import click

from layout_explorer.analysis import compare as analysis
from layout_explorer.cli.reporting import EXIT_STATUS, Report, refusals, verb
from layout_explorer.cli.sources import PICK, READING, layout_in, layouts_in, text_of
from layout_explorer.core.finding import FaultError, LayoutError
from layout_explorer.notations.reading import conflicting_pair
from layout_explorer.notations.writing import NOTATIONS, in_every_notation, write


@verb
@click.argument("first")
@click.argument("second", required=False)
@click.option("--pick", multiple=True, metavar="NAME", help="Given twice: the two layouts meant.")
@click.option("--warp-size", type=int, help="64 for AMD, where the text does not say.")
@READING
def compare(
    first: str, second: str | None, pick: tuple[str, ...], warp_size: int | None, **reading: Any
) -> Report:
    """Compare two layouts, or the two in one error message. Differing is a fault.

    Each source is text, a file, or - for standard input.

    \b
    python kernel.py 2>&1 | layout-explorer compare -
    layout-explorer compare "(8,8):(8,1)" "Sw<3,0,3> o (8,8):(8,1)"
    """
    if len(pick) not in (0, 2):
        raise LayoutError("Give --pick twice, once for each side.")
    text, names = text_of(first), pick or (None, None)
    if second is not None or pick:
        texts = (text, text if second is None else text_of(second))
        a, b = (
            layout_in(source, name, **reading) for source, name in zip(texts, names, strict=True)
        )
    elif pair := conflicting_pair(text, layouts := layouts_in(text, **reading)):
        a, b = pair
    elif len(layouts) == 2:
        a, b = layouts.values()
    else:
        raise LayoutError(f"Give a second source, or --pick twice. The source has {layouts!r}")
    if reason := analysis.why_incomparable(a, b):
        raise FaultError(reason)
    result = analysis.compare(a, b, warp_size=warp_size)
    data = {name: getattr(result, name) for name in ("verdict", "counts", "first_difference")}
    return Report(result, lambda: data, grids=0, failed=a != b)


@click.command(epilog=EXIT_STATUS)
@click.argument("source")
@click.option("--to", type=click.Choice(list(NOTATIONS), False), help="Default: all three.")
@PICK
@READING
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def convert(source: str, to: str | None, as_json: bool, **reading: Any) -> None:
    """Write a layout in another notation. Having no form in the --to notation is a fault.

    \b
    layout-explorer convert "((4,8),(2,2)):((32,1),(16,8))" --shape 16x8 --to triton
    """
    with refusals(as_json):
        layout = layout_in(text_of(source), **reading)
    with refusals(as_json, status=1):
        texts = {NOTATIONS[to]: write(layout, to)} if to else in_every_notation(layout)
    if as_json:
        lowered = {title.lower(): text for title, text in texts.items()}
        click.echo(json.dumps({"ok": True, "shape": layout.shape, **lowered}))
        return
    for title, text in texts.items():
        click.echo(text if to else f"{title}: {text}")
    for finding in layout.findings:
        if finding.code == "swizzle_unit" or finding.severity != "note":
            click.echo(finding, err=True)

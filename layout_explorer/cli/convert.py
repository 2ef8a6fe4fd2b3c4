"""The verb `convert`."""

import json
from typing import Any

import click

from layout_explorer.cli.reporting import EXIT_STATUS, refusals
from layout_explorer.cli.sources import PICK, READING, WARP_SIZE, hints_of, layout_in, text_of
from layout_explorer.notations.reading import with_lanes
from layout_explorer.notations.writing import NOTATIONS, in_every_notation, write


@click.command(epilog=EXIT_STATUS)
@click.argument("source")
@click.option("--to", type=click.Choice(list(NOTATIONS), False), help="Default: all of them.")
@WARP_SIZE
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
        texts = {NOTATIONS[to]: write(layout, to).rstrip()} if to else in_every_notation(layout)
    if as_json:
        lowered = {title.lower(): text for title, text in texts.items()}
        click.echo(json.dumps({"ok": True, "shape": layout.shape, **lowered}))
        return
    for title, text in texts.items():
        click.echo(text if to else f"{title}: {text}")
    for finding in layout.findings:
        if finding.code in ("swizzle_unit", "other_layouts") or finding.severity != "note":
            click.echo(finding, err=True)

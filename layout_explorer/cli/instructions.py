"""The verbs `instruction` and `instructions`."""

import click

from layout_explorer.catalog import lookup
from layout_explorer.cli.reporting import Report, refusals, verb
from layout_explorer.render.text import table_text
from layout_explorer.scene.model import TextTable


@click.command()
@click.argument("search", default="")
@click.option("--arch", help="Such as sm80, sm_100a, cdna3 or gfx950.")
def instructions(search: str, arch: str | None) -> None:
    """List the catalogue's instructions, or those whose name holds SEARCH."""
    with refusals(as_json=False):
        found = lookup.instructions(search, arch=arch)
    rows = tuple((e.name, e.archs[0], str(e.warp_size), e.evidence) for e in found)
    table = TextTable(f"{len(rows)} found", ("name", "from", "lanes", "layouts"), rows)
    click.echo(table_text(table, most_rows=len(rows)))


@verb
@click.argument("name")
@click.option("--arch", help="Such as sm80, sm_100a, cdna3 or gfx950.")
@click.option("--warp-size", type=int, help="32 or 64, for RDNA.")
@click.option("--warps", default="1x1", help="Tile it over this many warps, M x N.")
@click.option("--repeats", default="1x1x1", help="And repeat it, M x N x K.")
def instruction(
    name: str, arch: str | None, warp_size: int | None, warps: str, repeats: str
) -> Report:
    """Draw a tensor-core instruction's operands.

    Other verbs take one operand as NAME:A, or NAME@ARCH@LANES:A.

    \b
    layout-explorer instruction m16n8k16.row.col.f32.f16 --warps 2x2 -o mma.svg
    """
    entry = lookup.instruction(name, arch, warp_size).tiled(warps, repeats)
    names = (*"abc", *dict(entry.extras))
    tables = {operand: (held := getattr(entry, operand)) and held.tv for operand in names}
    if memory := entry.tensor_memory:
        tables |= {"lanes": memory.lanes, "columns": memory.columns}
    return Report(entry, lambda: {"name": entry.name, "evidence": entry.evidence, **tables})

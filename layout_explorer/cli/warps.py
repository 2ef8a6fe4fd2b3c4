"""The verb `elect`."""

import click

from layout_explorer.analysis.warps.election import LOWERINGS, shuffle_elect
from layout_explorer.analysis.warps.indices import Block
from layout_explorer.analysis.warps.validation import KINDS, validate_table
from layout_explorer.cli.reporting import Report, read_file, verb
from layout_explorer.core.target import NVIDIA


@verb
@click.option("--block", required=True, help="A thread count, or x,y,z such as 32,4.")
@click.option("--extent", default=0, help="Threads in each group; 0 is the whole block.")
@click.option(
    "--lowering", type=click.Choice(LOWERINGS), default="current", help="TileLang's rule."
)
@click.option("--arch", default="sm90", help="The GPU that the kernel is compiled for.")
@click.option("--warp-size", default=NVIDIA.warp_size, help="Lanes in a warp.")
@click.option("--warps-per-group", default=NVIDIA.warps_per_group, help="Warps in a warp group.")
@click.option("--table", metavar="FILE", help="Check your kernel's values; - reads standard input.")
@click.option("--kind", type=click.Choice(KINDS), help="What the table holds, if it has no header.")
def elect(
    block: str,
    extent: int,
    lowering: str,
    arch: str,
    warp_size: int,
    warps_per_group: int,
    table: str | None,
    kind: str | None,
) -> Report:
    """Show which threads shuffle_elect picks, or check a table of your own.

    \b
    layout-explorer elect --block 192 --extent 48
    layout-explorer elect --block 32,4 --table indices.csv
    """
    shape = Block.of(block)
    if table is not None:
        checked = validate_table(
            read_file(table),
            shape,
            kind,
            warp_size,
            warps_per_group,
            extent,
            lowering=lowering,
            arch=arch,
        )
        facts = {"mismatches": checked.mismatches, "complete": checked.complete}
        return Report(checked, lambda: facts, grids=0, is_partial=not checked.complete)
    election = shuffle_elect(shape, extent, lowering, warp_size, arch=arch)
    data = {name: getattr(election, name) for name in ("defined", "intended", "elected")}
    return Report(election, lambda: data, {"warps_per_group": warps_per_group}, grids=2)

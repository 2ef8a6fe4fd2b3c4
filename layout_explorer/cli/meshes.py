"""The verb `reshard`."""

import click

from layout_explorer.analysis.meshes import resharding
from layout_explorer.analysis.meshes.sharding import shard
from layout_explorer.cli.reporting import Report, verb
from layout_explorer.core.arguments import checked_sizes


@verb
@click.option("--shape", required=True, help="The tensor, such as 8x8.")
@click.option(
    "--mesh", required=True, help="Device ids such as [[0,1],[2,3]], or a size such as 2x4."
)
@click.option("--from", "before", required=True, help="R, S(i) or P for each mesh axis.")
@click.option("--to", "after", required=True, help="The placements afterwards.")
@click.option("--to-mesh", help="The mesh afterwards. Default: the same.")
@click.option("--name", default="T", help="What messages call the tensor.")
def reshard(
    shape: str, mesh: str, before: str, after: str, to_mesh: str | None, name: str
) -> Report:
    """Show what must move between two shardings. That nvFuser would refuse is a fault.

    \b
    layout-explorer reshard --shape 8x8 --mesh 0,1,2,3 --from "S(0)" --to R
    """
    sizes = checked_sizes(shape, "shape")
    change = resharding.reshard(
        shard(sizes, mesh, before, name), shard(sizes, to_mesh or mesh, after, name)
    )
    data = {
        "collectives": [collective._asdict() for collective in change.collectives],
        "transfers": [
            move._asdict() | {"region": [[part.start, part.stop] for part in move.region]}
            for move in change.transfers
        ],
    }
    return Report(change, lambda: data, grids=2)

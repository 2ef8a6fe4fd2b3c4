"""The verbs `loop`, `gather` and `reshard`."""

from typing import Any

import click

from layout_explorer.analysis.gather import ELEMENT_TYPES, gather_blocks, numbered_source
from layout_explorer.analysis.loops.check import check_loop
from layout_explorer.analysis.meshes import resharding
from layout_explorer.analysis.meshes.sharding import shard
from layout_explorer.cli.reporting import Report, verb
from layout_explorer.cli.sources import text_of
from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.reading import named_layouts


@verb
@click.argument("source")
@click.option(
    "-f",
    "--fragment",
    multiple=True,
    metavar="NAME=LAYOUT",
    help="A fragment's layout, as text or a file.",
)
@click.option("--layouts", metavar="SOURCE", help="Text or a file that names several layouts.")
@click.option("--threads", type=int, help="The threads in the block. Default: as the text says.")
@click.option("--let", multiple=True, metavar="NAME=NUMBER", help="A value that the text lacks.")
@click.option("--line", type=int, help="Where the loop starts, if the text has several.")
def loop(
    source: str,
    fragment: tuple[str, ...],
    layouts: str | None,
    threads: int | None,
    let: tuple[str, ...],
    line: int | None,
) -> Report:
    """Check a T.Parallel loop, given as text, a file or -. A kernel or an error message will do.

    \b
    layout-explorer loop error.txt -f 'A=Fragment((16, 16), "i * 8 + j // 2")' --threads 128
    layout-explorer loop kernel.py --line 46 --layouts inferred.txt --let block_M=64
    """
    pairs = [given.partition("=") for given in fragment]
    if not all(name.strip().isidentifier() and layout for name, _, layout in pairs):
        raise LayoutError("Give each fragment as NAME=LAYOUT.")
    given: dict[str, Any] = dict(named_layouts(text_of(layouts))) if layouts else {}
    given |= {name.strip(): text_of(layout) for name, _, layout in pairs}
    check = check_loop(text_of(source), given, threads, ", ".join(let), line=line)
    fields = ("iteration_threads", "suggestion", "masked_loop")
    grids = 1 if check.fragments else 0
    return Report(check, lambda: {name: getattr(check, name) for name in fields}, grids=grids)


@verb
@click.argument("offsets")
@click.option("--source", required=True, help="The source tile's shape, such as 2x64.")
@click.option("--destination", required=True, help="The destination's allocated shape.")
@click.option("--valid", help="The part of it to write. Default: all.")
@click.option(
    "--type",
    "element_type",
    type=click.Choice(ELEMENT_TYPES),
    default="int32",
    help="Only its size matters.",
)
@click.option("--step", default=0, help="The register to draw.")
def gather(
    offsets: str, source: str, destination: str, valid: str | None, element_type: str, step: int
) -> Report:
    """Check a block gather (PTO's tgatherb). OFFSETS are bytes: text, a file or -.

    Put -- before offsets that start with a minus sign.

    \b
    layout-explorer gather "32 0" --source 1x16 --destination 1x16
    """
    shapes = limits.sizes(destination, "destination"), limits.sizes(valid or destination, "valid")
    result = gather_blocks(numbered_source(source, element_type), text_of(offsets), *shapes)
    return Report(result, lambda: {"source_elements": result._origin}, {"step": step}, grids=3)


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
    sizes = limits.sizes(shape, "shape")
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

"""The verb `gather`."""

import click

from layout_explorer.analysis.gather import ELEMENT_TYPES, gather_blocks, numbered_source
from layout_explorer.cli.reporting import Report, verb
from layout_explorer.cli.sources import text_of
from layout_explorer.core.arguments import checked_sizes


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
    shapes = checked_sizes(destination, "destination"), checked_sizes(valid or destination, "valid")
    result = gather_blocks(numbered_source(source, element_type), text_of(offsets), *shapes)
    return Report(result, lambda: {"source_elements": result.origin}, {"step": step}, grids=3)

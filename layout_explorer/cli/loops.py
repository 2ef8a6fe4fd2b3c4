"""The verb `loop`."""

from typing import Any

import click

from layout_explorer.analysis.loops.check import check_loop
from layout_explorer.cli.reporting import Report, verb
from layout_explorer.cli.sources import text_of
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
    fields = ("complete", "iteration_threads", "suggestion", "masked_loop")
    grids = 1 if check.fragments else 0
    return Report(
        check,
        lambda: {name: getattr(check, name) for name in fields},
        grids=grids,
        is_partial=not check.complete,
    )

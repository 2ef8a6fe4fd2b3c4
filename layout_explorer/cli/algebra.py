"""The verb `algebra`."""

import click

from layout_explorer.analysis.algebra import algebra as evaluated
from layout_explorer.cli.reporting import Report, verb
from layout_explorer.cli.sources import DYNAMIC, text_of


@verb
@click.argument("expression")
@click.option("--step", type=int, help="The step to draw, from 0. Default: the last.")
@click.option("--name", help="Which of the text's layouts. Default: the last.")
@DYNAMIC
def algebra(expression: str, step: int | None, name: str | None, dynamic: str | None) -> Report:
    """Evaluate CuTe's algebra, and draw why that is the result.

    EXPRESSION is text, a file or -. Its lines, or parts between semicolons, may name values.

    \b
    layout-explorer algebra "zipped_divide((8,8):(8,1), (2,4))"
    layout-explorer algebra "A = (4,8):(8,1); composition(A, (4,2):(2,16))" -o why.svg
    """
    result = evaluated(text_of(expression), dynamic, name=name)
    steps = [{"operation": call, "result": text} for call, text in result.steps]
    facts = {"text": result.text, "offset": result.offset, "steps": steps, "modes": result.modes}
    return Report(result, lambda: facts, view={"step": step})

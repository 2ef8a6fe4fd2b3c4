"""An expression: the picture of one of its steps, and the list of them all."""

import numpy as np

from layout_explorer.analysis.algebra import Algebra
from layout_explorer.core.arguments import whole_number
from layout_explorer.notations.cute.algebra.terms import text_of
from layout_explorer.scene.model import Scene, TextTable
from layout_explorer.scene.table import Table
from layout_explorer.views.algebra.grids import in_runs, layout_grid
from layout_explorer.views.algebra.steps import RESULT, Picture, picture_of
from layout_explorer.views.legends import notes

_PLAIN = "Each cell has the layout's value there. Mode 0 runs down, and the 1-D index with it."


def algebra_scene(result: Algebra, *, step: int | None = None) -> Scene:
    """By default, the step that gives the result. Steps count from 0."""
    operations = result.operations
    if step is None:
        step = last_step(result)
    else:
        whole_number(step, "step", 0, max(len(operations) - 1, 0))
    if step is None or not operations:
        colour = in_runs(np.arange(result.term.size), result.term.size)
        picture = Picture((layout_grid(RESULT, result.term, colour),), _PLAIN, [])
        summary = result.text
    else:
        picture = picture_of(operations[step])
        summary = f"{operations[step]} = {text_of(operations[step].result)}"
    rows = tuple(
        (f"{'▶ ' * (number == step)}{number}", *texts) for number, texts in enumerate(result.steps)
    )
    table = picture.grids[-1].table
    values = [name for name in table.columns if name.startswith(("offset", "point"))]
    return Scene(
        summary=summary,
        caption=picture.caption,
        grids=picture.grids,
        arrangement=picture.arrangement,
        data=Table({name: table.columns[name] for name in ("index", *values)}),
        legend=tuple(picture.legend),
        notes=notes(result.findings),
        tables=(TextTable("The steps", ("step", "operation", "result"), rows),) * (len(rows) > 1),
    )


def last_step(result: Algebra) -> int | None:
    steps = enumerate(result.operations)
    return next((number for number, step in steps if step.result is result.term), None)

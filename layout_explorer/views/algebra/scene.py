"""An expression: the picture of one of its steps, and the list of them all."""

from dataclasses import replace

import numpy as np

from layout_explorer.analysis.algebra import Algebra
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.notations.cute.algebra.terms import text_of
from layout_explorer.scene.model import Scene, TextTable
from layout_explorer.scene.table import Table
from layout_explorer.views.algebra.grids import in_runs, layout_grid
from layout_explorer.views.algebra.picture import RESULT, Picture
from layout_explorer.views.algebra.steps import picture_of
from layout_explorer.views.fragment import fragment_scene
from layout_explorer.views.legends import notes

_PLAIN = "Each cell has the layout's value there. Mode 0 runs down, and the 1-D index with it."


def algebra_scene(result: Algebra, *, step: int | None = None) -> Scene:
    """By default, the step that gives the result. Steps count from 0."""
    operations = result.operations
    if step is None:
        step = last_step(result)
    else:
        whole_number(step, "step", 0, max(len(operations) - 1, 0))
    if result.term is None and (step is None or not operations):
        return Scene(result.text, "", (), Table({}), notes=notes(result.findings))
    if step is None and result.term and result.term.tile and isinstance(result.layout, Fragment):
        scene = fragment_scene(result.layout)
        return replace(
            scene, caption=f"{result.text}. {scene.caption}", notes=notes(result.findings)
        )
    if result.term and (step is None or not operations):
        colour = in_runs(np.arange(result.term.size), result.term.size)
        picture = Picture((layout_grid(RESULT, result.term, colour),), _PLAIN, [])
        summary = result.text
    else:
        assert step is not None
        picture = picture_of(operations[step])
        summary = f"{operations[step]} = {text_of(operations[step].result)}"
        summary = summary if result.term else f"{result.text}, from {summary}"
    rows = tuple(
        (f"{'▶ ' * (number == step)}{number}", *texts) for number, texts in enumerate(result.steps)
    )
    steps = TextTable("The steps", ("step", "operation", "result"), rows)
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
        tables=(*picture.tables, *[steps] * (len(rows) > 1)),
    )


def last_step(result: Algebra) -> int | None:
    if result.term is None:
        return len(result.operations) - 1 if result.operations else None
    steps = enumerate(result.operations)
    return next((number for number, step in steps if step.result is result.term), None)

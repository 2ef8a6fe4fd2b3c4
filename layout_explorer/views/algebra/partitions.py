"""What one thread gets of a tensor through a tiled copy or MMA, and what each mode of that is."""

from dataclasses import replace

import numpy as np

from layout_explorer.core.wording import count
from layout_explorer.notations.cute.algebra import tracing
from layout_explorer.notations.cute.algebra.meanings import modes_named
from layout_explorer.notations.cute.algebra.steps import Step
from layout_explorer.notations.cute.algebra.terms import text_of
from layout_explorer.scene import palette
from layout_explorer.scene.model import LegendItem, Link, TextTable
from layout_explorer.views.algebra.grids import COLOURS, coloured, layout_grid
from layout_explorer.views.algebra.picture import (
    RESULT,
    SOURCE,
    Picture,
    apart,
    operand_grid,
    taken_by,
)
from layout_explorer.views.legends import swatches


def partition_picture(step: Step) -> Picture:
    """Each instruction has a colour, on the tensor and in the thread's share."""
    tensor, thread = step.arguments
    modes = modes_named(step)
    source = tracing.sources(step)
    index = np.arange(step.result.size)
    turn, value = np.divmod(index, step.result.strided.sizes[0])
    turn_there, value_there = (taken_by(source, each, tensor.size) for each in (turn, value))
    same_turn = Link("turn", "turn", faint=True)
    own_turn = apart(turn_there)
    whole = operand_grid(step, coloured(turn_there), same_turn, turn=own_turn, value=value_there)
    share = layout_grid(
        RESULT,
        step.result,
        coloured(np.where(source < 0, -1, turn)),
        (SOURCE, same_turn),
        remark=f"value {{value}} of {modes[0].name}, in repeat {{turn}}",
        source=apart(source),
        turn=turn,
        value=value,
    )
    first, *others = (mode.name for mode in modes)
    share = replace(
        share,
        title=f"What {thread} gets: ({', '.join([first, *others])})",
        rows=replace(share.rows, title=first),
        columns=replace(share.columns, title=", then ".join(others)),
    )
    turns = int(turn.max()) + 1
    caption = (
        f"Thread {thread.thread} of {thread.whole.threads:,} gets "
        f"{count(step.result.size, 'element')}: {count(len(index) // turns, 'value')} at a time, "
        f"{count(turns, 'time')}. Each column of its share is one of those times."
    )
    others_own = LegendItem("other threads'", (palette.code_of(palette.FADED),))
    rows = tuple((str(n), x.name, text_of(x.layout), x.meaning) for n, x in enumerate(modes))
    table = TextTable("The result's modes", ("mode", "name", "layout", "meaning"), rows)
    legend = [*swatches("repeat", range(turns), COLOURS), others_own]
    return Picture((whole, share), caption, legend, tables=(table,))

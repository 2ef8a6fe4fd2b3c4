"""The gather panel: offsets, the blocks that they fetch, and each register in turn."""

from dataclasses import replace
from typing import Any

import numpy as np

from layout_explorer.analysis.gather import Gather, gather_blocks, numbered_source
from layout_explorer.core.arguments import checked_sizes
from layout_explorer.core.wording import times
from layout_explorer.panels.controls import Area, Menu, Stepper, Text, row_of
from layout_explorer.panels.outcome import Outcome, edited_example, menu, own_keys
from layout_explorer.panels.states import CUSTOM, GatherState, with_value
from layout_explorer.views.gather import gather_scene, register_count

FORM = (
    row_of(
        Menu("example", "Example", "wide"),
        Menu("element_type", "Element", options=("int8", "int16", "int32")),
        Text("source", "Source"),
        Text("dst_shape", "Destination"),
        Text("valid_shape", "Valid part", hint="all"),
    ),
    row_of(Stepper("step", "Register"), place="view"),
    row_of(Area("offsets", "Offsets, in bytes", "grow", "A line for each row", 2)),
)


def typed_rows(offsets: Any) -> str:
    return "\n".join(", ".join(map(str, row)) for row in np.atleast_2d(offsets))


_IN_ORDER = np.arange(0, 512, 32).reshape(2, 8)
EXAMPLES = {
    "Shuffled": GatherState(),
    "Identity": GatherState(offsets=typed_rows(_IN_ORDER)),
    "Repeated": GatherState(offsets=typed_rows(_IN_ORDER % 64 + [[0], [320]])),
    "A smaller destination": GatherState(
        element_type="int16",
        source="4x128",
        dst_shape="1x128",
        offsets=typed_rows(992 - _IN_ORDER[0] * 4),
    ),
    "A ragged tail": GatherState(
        source="1x128",
        dst_shape="1x128",
        valid_shape="1x80",
        offsets=typed_rows(480 - _IN_ORDER.ravel()),
        step=1,
    ),
    "Element indices, by mistake": GatherState(offsets=typed_rows(_IN_ORDER // 4)),
}


def examine(state: GatherState) -> Outcome:
    outcome = Outcome(
        options={"example": menu(*EXAMPLES, CUSTOM)}, shown={"step": 0}, disabled={"step"}
    )
    with outcome.blaming("offsets", own_keys(state) | {"shape": "source"}):
        valid = (
            checked_sizes(state.valid_shape, "valid_shape") if state.valid_shape.strip() else None
        )
        source = numbered_source(state.source, state.element_type)
        gather = gather_blocks(
            source, state.offsets, checked_sizes(state.dst_shape, "dst_shape"), valid
        )
        steps = register_count(gather)
        step = min(max(state.step, 0), steps - 1)
        outcome.shown |= {"step": step, "step.count": steps}
        if steps > 1:
            outcome.disabled.discard("step")
        outcome.result = gather
        outcome.scene = gather_scene(gather, step=step)
    return outcome


def edited(state: GatherState, key: str, value: Any, now: Outcome) -> GatherState:
    if key == "step":
        return replace(state, step=value)
    return edited_example(replace(state, step=0), key, value, EXAMPLES)


def _state_of_gather(result: Gather) -> GatherState:
    state = GatherState(
        CUSTOM,
        source=times(result.src.shape),
        dst_shape=times(result.dst_shape),
        valid_shape=times(result.valid_shape),
        offsets=typed_rows(result.offsets),
    )
    return with_value(state, "element_type", f"int{8 * result.src.itemsize}")


REOPENS = {Gather: _state_of_gather}

"""The warps panel: indices, elections, and a check of the user's own table."""

from typing import Any

from layout_explorer.analysis.warps.election import shuffle_elect
from layout_explorer.analysis.warps.indices import Block
from layout_explorer.analysis.warps.validation import KINDS, validate_table
from layout_explorer.panels.outcome import Outcome, menu, number, own_keys
from layout_explorer.panels.states import WarpsState, with_value
from layout_explorer.views.warps import election_scene, validation_scene


def examine(state: WarpsState) -> Outcome:
    outcome = Outcome(options={"kind": {"named in its header": ""} | menu(*KINDS)})
    has_table = state.checking and bool(state.table.strip())
    with outcome.blaming("table" if has_table else "block", own_keys(state)):
        block = Block.of(state.block)
        extent = number(state.thread_extent.strip() or "0", "thread_extent")
        if has_table:
            outcome.result = validate_table(
                state.table,
                block,
                state.kind or None,
                state.warp_size,
                state.warps_per_group,
                extent,
                lowering=state.lowering,
                arch=state.arch,
            )
            outcome.scene = validation_scene(outcome.result)
        else:
            outcome.result = shuffle_elect(
                block, extent, state.lowering, state.warp_size, arch=state.arch
            )
            outcome.scene = election_scene(outcome.result, warps_per_group=state.warps_per_group)
    return outcome


def edited(state: WarpsState, key: str, value: Any, now: Outcome) -> WarpsState:
    return with_value(state, key, value)

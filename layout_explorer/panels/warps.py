"""The warps panel: indices, elections, and a check of the user's own table."""

from dataclasses import replace
from typing import Any

import numpy as np

from layout_explorer.analysis.warps.election import Election, shuffle_elect
from layout_explorer.analysis.warps.indices import Block, WarpTable
from layout_explorer.analysis.warps.validation import KINDS, Validation, validate_table
from layout_explorer.core.target import WARP_SIZES
from layout_explorer.panels.controls import Area, Menu, Slider, Text, Toggle, Upload, row_of
from layout_explorer.panels.gather import typed_rows
from layout_explorer.panels.outcome import Outcome, menu, number, own_keys
from layout_explorer.panels.states import WarpsState, with_value
from layout_explorer.views.warps import election_scene, validation_scene

_TABLE_HINT = "Paste a printed list, array or tensor, one value a line, or CSV with a header."
FORM = (
    row_of(
        Text("block", "Block (x, y, z)", hint="128, or 32, 4"),
        Text("thread_extent", "Extent (0: block)", hint="0"),
        Menu("lowering", "Lowering", options=("current", "original")),
        Menu("arch", "GPU", "wide", options={"sm_90 or later": "sm90", "sm_80": "sm80"}),
        Toggle("checking", "Check my table"),
    ),
    row_of(
        Menu("warp_size", "Warp size", "narrow", options=WARP_SIZES),
        Slider("warps_per_group", "Warps per group", stops=tuple(range(1, 9))),
        place="view",
    ),
    row_of(
        Area("table", "What your kernel produced", "grow", _TABLE_HINT),
        Menu("kind", "Kind of value", "wide"),
        Upload("upload.table", "Upload"),
        fold="checking",
    ),
)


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


def _state_of_election(result: Election) -> WarpsState:
    state = WarpsState(
        block=str(result.block),
        thread_extent=str(result.thread_extent),
        arch="sm90" if result.arch_can_elect else "sm80",
        warp_size=result.warp_size,
    )
    return with_value(state, "lowering", result.lowering)


def _state_of_warp_table(result: WarpTable | Validation) -> WarpsState:
    return WarpsState(
        block=str(result.block),
        thread_extent="0",
        warp_size=result.warp_size,
        warps_per_group=result.warps_per_group,
    )


def _state_of_validation(result: Validation) -> WarpsState:
    state = _state_of_election(result.election) if result.election else _state_of_warp_table(result)
    rows = typed_rows(np.column_stack(list(result.given.values())))
    table = f"{', '.join(result.given)}\n{rows}"
    return replace(state, warps_per_group=result.warps_per_group, checking=True, table=table)


REOPENS = {
    Election: _state_of_election,
    WarpTable: _state_of_warp_table,
    Validation: _state_of_validation,
}

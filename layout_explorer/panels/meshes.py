"""The meshes panel: a tensor's sharding before and after, and the transfers in between."""

from typing import Any

from layout_explorer.analysis.meshes.resharding import Resharding, reshard
from layout_explorer.analysis.meshes.sharding import Sharding, shard
from layout_explorer.core.arguments import checked_sizes
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import times
from layout_explorer.panels.controls import Menu, Text, row_of
from layout_explorer.panels.outcome import Outcome, edited_example, menu, own_keys
from layout_explorer.panels.states import CUSTOM, MeshesState
from layout_explorer.views.meshes import resharding_scene

_SQUARE = "[[0, 1], [2, 3]]"
FORM = (
    row_of(
        Menu("example", "Example", "wide"),
        Text("name", "Name", "narrow", "T"),
        Text("shape", "Tensor", "narrow"),
    ),
    row_of(
        *(
            Text(f"{when}_{what}", f"{what.capitalize()} {when}", "grow", hint)
            for when in ("before", "after")
            for what, hint in (("mesh", "[0, 1], or 2x4"), ("placements", "R, S(0) or P"))
        ),
    ),
)


def _between(shape: str, before: tuple[str, str], after: tuple[str, str]) -> MeshesState:
    return MeshesState(CUSTOM, "T", shape, *before, *after)


EXAMPLES = {
    "Rows to columns": MeshesState(),
    "Gather everywhere": MeshesState(after_placements="R"),
    "Finish a sum": MeshesState(before_placements="P", after_placements="S(0)"),
    "Uneven and empty shards": MeshesState(shape="9x4", after_placements="R"),
    "Broadcast": _between("4x8", ("[0, 1]", "R"), ("[1, 2]", "R")),
    "A 2-D mesh": _between("8x8", (_SQUARE, "S(1), S(0)"), (_SQUARE, "S(1), R")),
    "Refused: a 2-D broadcast": _between("4x8", (_SQUARE, "R, R"), ("[4, 5]", "R")),
}


def examine(state: MeshesState) -> Outcome:
    outcome = Outcome(options={"example": menu(*EXAMPLES, CUSTOM)})
    with outcome.blaming("shape", own_keys(state)):
        change = reshard(_side(state, "before"), _side(state, "after"))
        outcome.result = change
        outcome.scene = resharding_scene(change)
    return outcome


def _side(state: MeshesState, when: str) -> Sharding:
    shape = checked_sizes(state.shape, "shape")
    mesh = getattr(state, f"{when}_mesh")
    placements = getattr(state, f"{when}_placements")
    try:
        return shard(shape, mesh, placements, state.name.strip()[:80] or "T")
    except LayoutError as error:
        raise LayoutError(str(error), argument=f"{when}_{error.argument}") from None


def edited(state: MeshesState, key: str, value: Any, now: Outcome) -> MeshesState:
    return edited_example(state, key, value, EXAMPLES)


def _state_between(before: Sharding, after: Sharding) -> MeshesState:
    return MeshesState(
        CUSTOM,
        before.name,
        times(before.shape),
        before_mesh=str(before.mesh.tolist()),
        before_placements=", ".join(before.placements),
        after_mesh=str(after.mesh.tolist()),
        after_placements=", ".join(after.placements),
    )


REOPENS = {
    Sharding: lambda result: _state_between(result, result),
    Resharding: lambda result: _state_between(result.before, result.after),
}

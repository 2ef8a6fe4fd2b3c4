"""The algebra panel: an expression of CuTe's algebra, drawn one step at a time."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from layout_explorer.analysis.algebra import Algebra, algebra
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.notations.cute.dynamic import NeedsNamesError, NeedsValuesError, answers_for
from layout_explorer.notations.writing import write
from layout_explorer.panels.controls import Area, Menu, Stepper, Text, row_of, senders
from layout_explorer.panels.outcome import Outcome, QuestionError, edited_example, menu
from layout_explorer.panels.states import CUSTOM, AlgebraState
from layout_explorer.views.algebra.scene import algebra_scene, last_step

_LAST = "the last"
EXAMPLES = {
    "Cut into tiles": AlgebraState(),
    **{
        title: AlgebraState(expression=text)
        for title, text in {
            "Composition": "A = (4,8):(8,1)\nB = (4,2):(2,16)\ncomposition(A, B)",
            "Complement": "complement((2,2):(1,6), 24)",
            "Coalesce": "coalesce((2,(1,6)):(1,(6,2)))",
            "Inverse": "right_inverse((4,6):(6,1))",
            "Blocked product": "blocked_product((2,2):(1,2), (2,3):(3,1))",
            "Raked product": "raked_product((2,2):(1,2), (2,3):(3,1))",
            "A block's tile": "local_tile((8,12):(12,1), (4,4), (1,2))",
            "A thread's share": "local_partition((8,8):(8,1), (2,4):(4,1), 5)",
            "A tiled copy": "make_layout_tv((4,2):(2,1), (1,4):(0,1))",
            "A copy's partition": "using Atom = Copy_Atom<UniversalCopy<uint64_t>, float>;\n"
            "auto copy = make_tiled_copy(Atom{}, Layout<Shape<_4,_2>, Stride<_2,_1>>{}, "
            "Layout<Shape<_1,_2>>{});\n"
            "auto tile = Layout<Shape<_8,_12>, Stride<_12,_1>>{};\n"
            "auto mine = copy.get_slice(3).partition_S(tile);",
            "An MMA's partition": "auto mma = make_tiled_mma(SM80_16x8x8_F32F16F16F32_TN{});\n"
            "auto sA = Layout<Shape<_16,_16>, Stride<_16,_1>>{};\n"
            "auto tCsA = mma.get_slice(5).partition_A(sA);",
            "Swizzled, in steps": "atom = composition(Sw<2,0,2>, (4,4):(4,1))\n"
            "tile = tile_to_shape(atom, (8,8))\ntile(_, 2)",
        }.items()
    },
}
FORM = (
    row_of(
        Area("expression", "CuTe expression", "grow", "zipped_divide((8,8):(8,1), (2,4))"),
        Menu("name", "Result", "medium"),
        Text("dynamic", "Open values", "wide", "128, 64  or  kM=64"),
        Menu("example", "Example", "wide"),
    ),
    row_of(Stepper("step", "Step"), place="view"),
    row_of(*senders("fragment", "compare", "banks", "coalescing"), place="send"),
)


@lru_cache(maxsize=1)  # stepping does not evaluate it again
def _evaluated(expression: str, dynamic: str, name: str) -> Algebra:
    try:
        return algebra(expression, answers_for(expression, dynamic), name=name or None)
    except (NeedsValuesError, NeedsNamesError) as error:
        raise QuestionError(str(error), argument="dynamic") from None


def examine(state: AlgebraState) -> Outcome:
    outcome = Outcome(
        options={"example": menu(*EXAMPLES, CUSTOM)},
        shown={"step": 0},
        disabled={"step"},
        hidden={"name"},
    )
    with outcome.blaming("expression", {"dynamic": "dynamic", "name": "name"}):
        if state.name:
            outcome.hidden.discard("name")
            outcome.options["name"] = {_LAST: ""}
        result = _evaluated(state.expression, state.dynamic, state.name)
        if len(result.names) > 2 or state.name:
            outcome.hidden.discard("name")
            outcome.options["name"] = {_LAST: ""} | menu(*result.names)
        steps = len(result.operations)
        step = state.step if 0 <= state.step < steps else last_step(result)
        outcome.scene = algebra_scene(result, step=step)
        outcome.result = result
        outcome.shown |= {"step": step or 0, "step.count": max(steps, 1)}
        outcome.lines["code"] = {"CuTe": result.text}
        if steps > 1:
            outcome.disabled.clear()
    codes = {finding.code for finding in outcome.result.findings} if outcome.result else set()
    is_asked = outcome.culprit == "dynamic" or codes & {"assumed", "not_read"}
    if not (is_asked or answers_for(state.expression, state.dynamic)):
        outcome.hidden.add("dynamic")
    return outcome


def edited(state: AlgebraState, key: str, value: Any, now: Outcome) -> AlgebraState:
    if key == "step":
        return replace(state, step=value)
    if key == "expression" and state.name not in value:
        state = replace(state, name="")
    return replace(edited_example(state, key, value, EXAMPLES), step=-1)


def loaded(state: AlgebraState, thing: Any) -> AlgebraState:
    return AlgebraState(CUSTOM, thing if isinstance(thing, str) else write(thing, "cute"))


def sent(state: AlgebraState, now: Outcome, target: str) -> Layout:
    layout: Layout = now.result.layout
    return layout


def _state_of_algebra(result: Algebra) -> AlgebraState:
    return AlgebraState(CUSTOM, result.expression, result.dynamic, name=result.name)


REOPENS = {Algebra: _state_of_algebra}

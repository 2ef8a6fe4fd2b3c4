"""The compare panel: two layouts, and how far each element must travel between them."""

from dataclasses import replace
from functools import partial
from typing import Any

from layout_explorer.analysis.compare.layouts import Comparison, IncomparableError
from layout_explorer.analysis.compare.sources import compare
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.target import NVIDIA, WARP_SIZES
from layout_explorer.core.wording import times
from layout_explorer.notations.python_line import rebuilding_line
from layout_explorer.panels import source
from layout_explorer.panels.controls import Button, Menu, Text, row_of
from layout_explorer.panels.outcome import Outcome
from layout_explorer.panels.packing import pack
from layout_explorer.panels.paste_controls import paste_controls, question_controls
from layout_explorer.panels.states import CompareState, Source, with_value
from layout_explorer.scene.cells import entries_at
from layout_explorer.scene.model import Cell, Scene
from layout_explorer.views.arithmetic import explanation
from layout_explorer.views.compare import comparison_scene, unpaired_scene

_SIDES = ("first", "second")
_EXAMPLE_SHAPE = (8, 8)
_OTHER = {"first": "second", "second": "first"}
FORM = (
    row_of(
        *paste_controls("first", "First layout"),
        *paste_controls("second", "Second layout"),
        Button("swap", "Swap"),
    ),
    *(
        row_of(
            Text(f"{side}.shape", f"Shape ({side})", hint="if it needs one"),
            *question_controls(side, f" ({side})"),
        )
        for side in ("first", "second")
    ),
    row_of(
        Menu("warp_size", "Warp size", options={"as given": 0} | {str(n): n for n in WARP_SIZES}),
        place="view",
    ),
)


def examine(state: CompareState) -> Outcome:
    outcome = Outcome()
    for side in _SIDES:
        source.hide_questions(getattr(state, side), side, outcome)
    error_side = next((side for side in _SIDES if _is_error(getattr(state, side))), None)
    sides = _error_in(state, error_side, outcome) if error_side else _layouts(state, outcome)
    if outcome.problem:
        return outcome
    with outcome.blaming(f"{error_side or 'first'}.text", {"warp_size": "warp_size"}):
        try:
            outcome.result = compare(*sides, warp_size=state.warp_size or None)
            layouts = (outcome.result.a, outcome.result.b)
            scene = comparison_scene(outcome.result)
        except IncomparableError as error:
            layouts = (error.layouts[0], error.layouts[1])
            scene = unpaired_scene(*layouts, str(error))
        scope = [note for side in _SIDES for note in source.scope_notes(side, outcome)]
        outcome.scene = replace(scene, notes=(*scene.notes, *scope))
        outcome.explain = partial(_explain, layouts, scene, paired=outcome.result is not None)
    return outcome


def _is_error(side: Source) -> bool:
    return source.panel_for_error(side.text) == "compare"


def _error_in(state: CompareState, side: str, outcome: Outcome) -> list[Any]:
    other = getattr(state, _OTHER[side])
    outcome.placeholders[f"{_OTHER[side]}.text"] = "Not needed: the error has both layouts."
    outcome.disabled.add("swap")
    with outcome.blaming(f"{_OTHER[side]}.text"):
        if other.text.strip() or other.sent:
            raise LayoutError(f"The {side} box holds an error with both layouts. Empty one box.")
    return [getattr(state, side).text]


def _layouts(state: CompareState, outcome: Outcome) -> list[Any]:
    layouts = []
    for side in _SIDES:
        given = getattr(state, side)
        with outcome.blaming(f"{side}.text", source.blame_for(side)):
            layouts.append(source.layout_of(given, side, outcome))
            if given.sent:
                _show_sent(f"{side}.text", layouts[-1], outcome)
    return layouts


def _show_sent(key: str, layout: Layout, outcome: Outcome) -> None:
    """One with no formula leaves the box empty, where a comment would pass for its text."""
    line = rebuilding_line(layout)
    if line.startswith("#"):
        sent = f"{layout.name} ({times(layout.shape)}) was sent here, as a table."
        line, outcome.placeholders[key] = "", f"{sent} Type to replace it."
    outcome.shown[key] = line


def _explain(layouts: tuple[Layout, Layout], scene: Scene, cell: Cell, paired: bool) -> str:
    sides = list(zip(("From: ", "To:   "), layouts, strict=True))
    shown = sides if paired else [("", layouts[cell.grid])]
    elements = entries_at(scene, cell)["element"][:1].tolist()
    return "\n".join(label + explanation(layout, e) for e in elements for label, layout in shown)


def edited(state: CompareState, key: str, value: Any, now: Outcome) -> CompareState:
    if key == "swap":
        return replace(state, first=state.second, second=state.first)
    side, _, question = key.partition(".")
    if not question:
        return with_value(state, key, value)
    state = with_value(state, side, source.edited_source(getattr(state, side), question, value))
    if question == "text" and _is_error(getattr(state, side)):
        return with_value(state, _OTHER[side], Source())
    return state


def loaded(state: CompareState, thing: Layout | str) -> CompareState:
    """A layout becomes the second. What was typed, or else the old second, is the first."""
    if isinstance(thing, str):
        return replace(state, first=Source(thing), second=Source())
    examples = (CompareState().first, CompareState().second)
    usable = [
        side
        for side in (state.first, state.second)
        if (side.text.strip() or side.sent) and not _is_error(side)
    ]
    if thing.shape != _EXAMPLE_SHAPE:  # it would only be told that the shapes differ
        usable = [side for side in usable if side not in examples]
    typed = [side for side in usable if side.text and side not in examples]
    kept = [*typed, *reversed(usable), Source()][0]
    return replace(state, first=kept, second=Source(sent=pack(thing)))


def _state_of_comparison(result: Comparison) -> CompareState:
    if not result.error:
        return CompareState(Source(sent=pack(result.a)), Source(sent=pack(result.b)))
    state = CompareState(Source(result.error), Source())
    if isinstance(result.a, Fragment) and result.a.warp_size != NVIDIA.warp_size:
        return replace(state, warp_size=result.a.warp_size)
    return state


REOPENS = {Comparison: _state_of_comparison}

"""The loops panel: a T.Parallel loop, its fragments' layouts, and who runs each iteration."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from layout_explorer.analysis.loops.check import check_loop
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.formula import coordinate_names
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.notations.python_line import rebuilding_line
from layout_explorer.notations.reading import as_fragment, named_layouts, parse
from layout_explorer.panels.outcome import Outcome, edited_example, menu, number, own_keys
from layout_explorer.panels.packing import pack, unpack
from layout_explorer.panels.states import CUSTOM, LoopsState
from layout_explorer.views.loops import loop_scene

_MMA = 'Fragment((16, 8), "i % 8 * 4 + j // 2")'
_SCALE = "for i, j in T.Parallel(16, 8):\n    A[i, j] = A[i, j] * v[i]"
EXAMPLES = {
    "The diagonal": LoopsState(),
    "A row scale, not replicated": LoopsState(
        source=_SCALE, layouts=f'A = {_MMA}\nv = Fragment((16,), "i % 8 * 4")', threads="32"
    ),
    "A row scale, replicated": LoopsState(
        source=_SCALE,
        layouts=f'A = {_MMA}\nv = Fragment((16,), "i % 8 * 4 + rep", replicate=4)',
        threads="32",
    ),
    "A transpose in place": LoopsState(
        source="for i, j in T.Parallel(8, 8):\n    A[i, j] = A[j, i]",
        layouts='A = Fragment((8, 8), "i * 4 + j // 2")',
        threads="32",
    ),
}
_SENT = "the layout that was sent here"
_ASSIGNMENT = re.compile(r"^[ \t]*(?!forward_|replicate\b)([^\W\d]\w{0,80}) *=(?!=)", re.MULTILINE)


def examine(state: LoopsState) -> Outcome:
    outcome = Outcome(options={"example": menu(*EXAMPLES, CUSTOM)}, hidden={"fix"})
    with outcome.blaming("source", own_keys(state) | {"fragments": "layouts"}):
        threads = number(state.threads, "threads") if state.threads.strip() else None
        line = number(state.line, "line") if state.line.strip() else None
        check = check_loop(state.source, _layouts(state), threads, state.constants, line=line)
        outcome.result = check
        outcome.scene = loop_scene(check)
        if check.suggestion:
            outcome.hidden.discard("fix")
    return outcome


def _layouts(state: LoopsState) -> dict[str, Layout]:
    """Each `name = layout`, which may run over several lines; or a listing that names them."""
    listing, *parts = _ASSIGNMENT.split(state.layouts)
    try:
        layouts = named_layouts(listing)
        for name, code in zip(parts[::2], parts[1::2], strict=True):
            if name in layouts:
                raise LayoutError(f"{name} is given twice. Keep one.")
            if code.strip() == _SENT and state.sent:
                layouts[name] = _sent_as(name, state)
            else:
                layouts[name] = as_fragment(code, name)
    except LayoutError as error:
        raise LayoutError(str(error), argument="layouts") from None
    return layouts


def _sent_as(name: str, state: LoopsState) -> Layout:
    """One that was sent alone may be renamed in the box."""
    for packed in state.sent:
        if packed.name == name or len(state.sent) == 1:
            return unpack(packed)
    raise LayoutError(f"No layout was sent here for {name}. Give it a formula.")


def edited(state: LoopsState, key: str, value: Any, now: Outcome) -> LoopsState:
    if key == "fix":
        if "fix" in now.hidden:
            return state
        key = "layouts"
        value = "\n".join(f"{name} = {code}" for name, code in now.result.suggestion.items())
    return edited_example(state, key, value, EXAMPLES)


def loaded(state: LoopsState, thing: Layout | str) -> LoopsState:
    """Text is the loop. A layout gets a loop over all of it."""
    if isinstance(thing, str):
        return LoopsState(CUSTOM, thing, layouts="", threads="")
    fragment = as_fragment(thing, "A loop's buffer")
    names = ", ".join(coordinate_names(len(fragment.shape)))
    extents = ", ".join(map(str, fragment.shape))
    loop = f"for {names} in T.Parallel({extents}):\n    A[{names}] = 0"
    state = LoopsState(CUSTOM, loop, threads=str(fragment.threads.stop))
    return with_layouts(state, {"A": fragment})


def with_layouts(state: LoopsState, layouts: Mapping[str, Layout]) -> LoopsState:
    """Each is written out in the box if it has formulas, and else kept beside it."""
    lines = []
    sent = []
    for name, layout in layouts.items():
        code = rebuilding_line(layout.with_name("A")).removeprefix("lx.")
        if not code.startswith("Fragment(") or parse(code) != layout:
            code = _SENT
            sent.append(pack(layout.with_name(name)))
        lines.append(f"{name} = {code}")
    return replace(state, layouts="\n".join(lines), sent=tuple(sent))

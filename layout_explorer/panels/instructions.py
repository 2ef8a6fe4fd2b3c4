"""The instructions panel: find a tensor-core instruction, tile it, and follow its operands."""

from functools import partial
from typing import Any

from layout_explorer.catalog.entry import TYPE_BITS, Instruction
from layout_explorer.catalog.lookup import ARCHS, instructions
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.wording import times
from layout_explorer.panels.controls import Menu, Text, row_of, senders
from layout_explorer.panels.outcome import Outcome, menu, own_keys
from layout_explorer.panels.states import InstructionsState, with_value
from layout_explorer.scene.cells import entries_at
from layout_explorer.scene.model import Cell, Scene
from layout_explorer.views.arithmetic import explanation
from layout_explorer.views.instructions import instruction_scene

_ANY = "any"
_NO_INPUTS = ("s32", "i32", "b32", "nibble", "ue8m0", "ue4m3")
_SLIVER = 8  # a first picture needs at least so many cells each way
FORM = (
    row_of(
        Text("search", "Name or shape", "grow", "16x8x16 fp16, or SM80_16x8x16_F32F16F16F32_TN"),
        Menu("vendor", "Vendor", options=("any", "NVIDIA", "AMD")),
        Menu("arch", "Architecture"),
        Menu("type", "Input type"),
    ),
    row_of(
        Menu("chosen", "Instruction", "widest"),
        Text("warps", "Warps (M x N)", hint="2x2"),
        Text("repeats", "Repeats (M x N x K)", "medium", "4x8x1"),
        Menu("selector", "Selector", "narrow"),
    ),
    row_of(
        Menu("operand", "Operand", "narrow", options=("C", "A", "B")),
        *senders("fragment", "compare", "banks", "coalescing"),
        place="send",
    ),
)


def examine(state: InstructionsState) -> Outcome:
    inputs = [kind for kind in TYPE_BITS if kind not in _NO_INPUTS]
    outcome = Outcome(
        options={"arch": menu(_ANY, *ARCHS), "type": menu(_ANY, *inputs), "chosen": {"none": ""}},
        shown={"chosen": ""},
        hidden={"selector"},
    )
    with outcome.blaming("search", own_keys(state) | {"shape": "repeats"}):
        if not (found := _matching(state)):
            raise LayoutError("No instruction matches. Shorten the name, or set a filter to any.")

        roomy = (title for title, entry in found.items() if min(_result(entry).shape) >= _SLIVER)
        chosen = state.chosen if state.chosen in found else next(roomy, next(iter(found)))
        outcome.options["chosen"] = menu(*found)
        outcome.shown["chosen"] = chosen
        entry = found[chosen].tiled(state.warps, state.repeats)
        if entry.selectors > 1:
            entry = entry.with_selector(state.selector % entry.selectors)
            outcome.options["selector"] = menu(*range(entry.selectors))
            outcome.shown["selector"] = entry.selector
            outcome.hidden.discard("selector")
        scene = instruction_scene(entry)
        outcome.result = entry
        outcome.scene = scene
        outcome.lines["code"] = {"Python": _python_line(entry)}
        outcome.explain = partial(_explain, entry, scene)
    return outcome


def _title(entry: Instruction) -> str:
    lanes = f", {entry.warp_size} lanes" if entry.archs[0].startswith("rdna") else ""
    return f"{entry.name.replace('.sync.aligned', '')} ({entry.archs[0]}{lanes})"


def _matching(state: InstructionsState) -> dict[str, Instruction]:
    found = instructions(state.search, arch=None if state.arch == _ANY else state.arch)
    return {
        _title(entry): entry
        for entry in found
        if state.vendor in (_ANY, entry.vendor) and state.type in (_ANY, *entry.types[:2])
    }


def _python_line(entry: Instruction) -> str:
    where = (
        f', "{entry.arch or entry.archs[0]}", {entry.warp_size}' if entry.vendor == "AMD" else ""
    )
    is_tiled = max(*entry.warps, *entry.repeats) > 1
    tiled = f".tiled({entry.warps}, {entry.repeats})" if is_tiled else ""
    selected = f".with_selector({entry.selector})" if entry.selector else ""
    return f'lx.instruction("{entry.name}"{where}){tiled}{selected}'


def _explain(entry: Instruction, scene: Scene, cell: Cell) -> str:
    found = entries_at(scene, cell)
    extras = (getattr(entry, name) for name, _ in entry.extras)
    layout = (None, entry.b, entry.a, entry.c, *extras)[cell.grid] if entry.a else _result(entry)
    return explanation(layout, int(found["element"][0])) if layout and len(found) else ""


def _result(entry: Instruction) -> Layout:
    """C, wherever it is kept."""
    return entry.tensor_memory if entry.tensor_memory and entry.ctas else entry.c


def edited(state: InstructionsState, key: str, value: Any, now: Outcome) -> InstructionsState:
    return with_value(state, key, value)


def loaded(state: InstructionsState, entry: Any) -> InstructionsState:
    if not isinstance(entry, Instruction):
        raise LayoutError("The instructions panel takes an instruction, not a layout.")
    return InstructionsState(
        arch=entry.arch or _ANY,
        chosen=_title(entry),
        warps=times(entry.warps),
        repeats=times(entry.repeats),
        selector=entry.selector,
    )


def sent(state: InstructionsState, now: Outcome, target: str) -> Layout:
    if state.operand == "C":
        return _result(now.result)
    fragment: Fragment | None = getattr(now.result, state.operand.lower())
    if fragment is None:
        raise LayoutError(f"{state.operand} is not held in registers by this instruction.")
    return fragment

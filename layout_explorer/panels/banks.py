"""The banks panel: a tile in shared memory, who stores and loads it, and what would be better."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.analysis.access.ops import OPS
from layout_explorer.analysis.access.pairs import check_space, check_unit, size_of
from layout_explorer.analysis.access.patterns import PATTERNS
from layout_explorer.analysis.banks.amd import TITLES
from layout_explorer.analysis.banks.conflicts import BankConflicts, bank_conflicts
from layout_explorer.analysis.banks.rules import NoRuleError
from layout_explorer.analysis.banks.storage import NO_SWIZZLE, Storage, spellings
from layout_explorer.analysis.banks.study import ROLES, Access, Study, study
from layout_explorer.analysis.banks.suggest import Suggestion
from layout_explorer.core.arch import is_amd
from layout_explorer.core.arguments import checked_shape, whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.layouts.swizzle import UNITS, Swizzle
from layout_explorer.core.layouts.tables import MemoryTable
from layout_explorer.core.wording import brief, times
from layout_explorer.notations.python_line import rebuilding_line
from layout_explorer.notations.writing import write
from layout_explorer.panels.bank_states import state_of_bank_conflicts, state_of_suggestion
from layout_explorer.panels.controls import ELEMENTS, Button, Menu, Stepper, Text, row_of, senders
from layout_explorer.panels.outcome import Outcome, menu, number, own_keys
from layout_explorer.panels.packing import pack, unpack
from layout_explorer.panels.states import SENT, BanksState, PackedLayout, size_in, with_value
from layout_explorer.scene.model import Note, Scene
from layout_explorer.views.banks import (
    banks_scene,
    before_and_after_scene,
    options_table,
)

_MODES = {"none": "", "32-byte": "1, 4, 3", "64-byte": "2, 4, 3", "128-byte": "3, 4, 3"}
_OTHER_MODE = "custom"
_ARCHS = {"the layout's": "", "NVIDIA": "sm90"} | {title: name for name, title in TITLES.items()}
_MOST_SEARCHED = 256 * 256  # a search of a larger tile would make the controls lag
_FIXES = ("fix.0", "fix.1", "fix.2")
_STEPS = ("instruction", "group")
_ON_TOP = Note(
    "warning",
    "Your layout has a swizzle or padding of its own, and these are applied on top of it. The "
    "same swizzle twice cancels out.",
    "To replace yours instead, choose another Order.",
)
FORM = (
    row_of(
        Text("shape", "Tile", "narrow", "16x64"),
        Menu("element_bytes", "Element", options=ELEMENTS),
        Menu("stored", "Order", "medium"),
        Text("padding", "Row padding", "narrow", "elements"),
        Menu("arch", "Whose banks", "medium"),
    ),
    row_of(
        Menu("mode", "Swizzle", "narrow"),
        Text("swizzle", "B, M, S", "narrow"),
        Menu("unit", "Its unit", options=UNITS),
        Menu("store", "Stored by", "wide"),
        Menu("load", "Loaded by", "medium"),
        Menu("op", "Its instruction", "narrow"),
    ),
    row_of(
        Button("fix.0", "Apply", "primary"),
        Button("fix.1", "Apply"),
        Button("fix.2", "Apply"),
        place="fix",
    ),
    row_of(
        Menu("showing", "Show the", "narrow", options=("load", "store")),
        Stepper("instruction", "Instruction"),
        Stepper("group", "Group"),
        place="view",
    ),
    row_of(*senders("fragment", "compare"), place="send"),
)


class _Tile(NamedTuple):
    """`storage` is None for a sent layout that is not plain rows or columns."""

    layout: MemoryLayout
    storage: Storage | None


def examine(state: BanksState) -> Outcome:
    outcome = Outcome(hidden=set(_FIXES), disabled=set(_STEPS), shown=dict.fromkeys(_STEPS, 0))
    with outcome.blaming("shape", own_keys(state) | {"op": "padding", "swizzle_unit": "stored"}):
        _fill_menus(state, outcome)
        tile, studied = _studied(
            replace(state, showing="load", instruction=-1, group=-1, before=None)
        )
        if state.showing in studied.unjudged:
            raise LayoutError(str(studied.unjudged[state.showing]), argument="showing")
        result = studied.results[state.showing]
        scene = _stepped(state, result, outcome)
        outcome.result = result
        outcome.scene = _with_verdicts(scene, state.showing, studied)
        if tile.storage is None and (state.swizzle.strip() or state.padding not in ("", "0")):
            outcome.scene = replace(outcome.scene, notes=(*outcome.scene.notes, _ON_TOP))
        gains = studied.gains if tile.layout.ctas == 1 else []  # which are for one CTA's share
        for key, option in zip(_FIXES, gains, strict=False):
            outcome.shown[key] = f"Apply {option.description}"
            outcome.hidden.discard(key)
        if tile.layout.size <= _MOST_SEARCHED:
            outcome.lines["code"] = spellings(tile.layout, size_in(state), tile.storage)
        else:
            outcome.lines["code"] = {"Python": rebuilding_line(tile.layout)}
    return outcome


def _fill_menus(state: BanksState, outcome: Outcome) -> None:
    by_swizzle = {swizzle: mode for mode, swizzle in _MODES.items()}
    on_bytes = state.unit == "byte" or not state.swizzle
    outcome.shown["mode"] = by_swizzle.get(state.swizzle, _OTHER_MODE) if on_bytes else _OTHER_MODE
    outcome.options["mode"] = menu(*_MODES, outcome.shown["mode"])
    for role, stem in ROLES.items():
        labels = {
            f"{stem}{text}" if text.startswith("matrix") else text: name
            for name, text in PATTERNS.items()
        }
        outcome.options[role] = labels | (
            {"the fragment sent here": SENT} if state.fragment else {}
        )
    suffixes = {name[2:].lstrip("."): name[2:] for name in OPS if name.startswith("ld")}
    outcome.options["op"] = {"widest": ""} | suffixes
    if SENT not in (state.store, state.load):
        outcome.hidden.add("op")
    outcome.options["arch"] = _ARCHS | ({} if state.arch in _ARCHS.values() else menu(state.arch))
    stored = outcome.options["stored"] = {"row-major": "rows", "column-major": "columns"}
    if state.memory:
        stored[f"mine: {_described(state.memory)}"] = SENT


@lru_cache(maxsize=4)
def _described(packed: PackedLayout) -> str:
    try:
        return write(unpack(packed), "cute")[:60]
    except LayoutError:
        return f"{packed.name} ({times(packed.shape)})"


@lru_cache(maxsize=1)  # stepping through the instructions does not search again
def _studied(state: BanksState) -> tuple[_Tile, Study]:
    tile = _tile(state)
    accesses = {}
    for role, stem in ROLES.items():
        if (name := getattr(state, role)) != SENT:
            accesses[role] = Access(name)
        elif role == "store" and state.store_fragment:
            accesses[role] = Access(unpack(state.store_fragment), stem + state.store_op)
        elif state.fragment:
            accesses[role] = Access(unpack(state.fragment), stem + state.op)
        else:
            raise LayoutError("Send a fragment here from another panel first.", argument=role)
    try:
        return tile, study(
            tile.layout, size_in(state), accesses, state.arch or None, _MOST_SEARCHED
        )
    except NoRuleError as error:
        raise LayoutError(str(error), argument="load") from None


def _tile(state: BanksState) -> _Tile:
    """The order of storage first, then the padding, and then the swizzle."""
    shape = checked_shape(state.shape)
    size = size_in(state)
    padding = whole_number(number(state.padding or "0", "padding"), "padding", 0, 1024)
    swizzle = _swizzle(state)
    if state.stored != SENT:
        order = tuple(range(len(shape)))
        storage = Storage(shape, order[::-1] if state.stored == "rows" else order, padding, swizzle)
        return _Tile(storage.layout(size), storage)
    base = unpack(state.memory) if state.memory else None
    if not isinstance(base, MemoryLayout):
        raise LayoutError("Send a memory layout here from another panel first.", argument="stored")
    if base.shape != shape:
        raise LayoutError(
            f"Your layout is {times(base.shape)}. For another tile, choose another order.",
            argument="shape",
        )
    check_unit(base, size)
    if base.ctas > 1 and (padding or swizzle.bits):
        raise LayoutError(
            f"Your layout spans {base.ctas} CTAs, and takes no padding or swizzle on top.",
            argument="swizzle" if swizzle.bits else "padding",
        )
    dense = Storage(shape, base.table.order).layout(size)
    if dense == base and base.ctas == 1:
        storage = Storage(shape, base.table.order, padding, swizzle)
        bits = base.element_bits or int(8 * size)
        table = replace(storage.layout(size).table, element_bits=bits, start=base.table.start)
        return _Tile(MemoryLayout.of(table, base.name).with_arch(base.table.arch), storage)
    if not padding and not swizzle.bits:
        return _Tile(base, None)
    row = dense.offsets // shape[base.table.order[0]]
    offsets = swizzle(np.asarray(base.offsets + row * padding))
    table = MemoryTable(offsets, base.element_bits, arch=base.table.arch, start=base.table.start)
    return _Tile(base.with_table(table), None)


def _swizzle(state: BanksState) -> Swizzle:
    if not state.swizzle.strip():
        return NO_SWIZZLE
    try:
        if len(numbers := re.findall(r"-?[0-9.]+", state.swizzle)) != 3:
            raise LayoutError(
                f"A swizzle is B, M and S, such as 3, 3, 3, not {brief(state.swizzle)}."
            )
        swizzle = Swizzle(*(number(text, "swizzle") for text in numbers)).checked()
        return swizzle.on_elements(int(8 * size_in(state))) if state.unit == "byte" else swizzle
    except LayoutError as error:
        raise LayoutError(str(error), argument="swizzle") from None


def _stepped(state: BanksState, result: BankConflicts, outcome: Outcome) -> Scene:
    """The picture of one group of lanes, with the sliders that choose it."""
    before = _before(state, result)
    leading = before or result
    instructions = len(leading.addresses)
    instruction = state.instruction if 0 <= state.instruction < instructions else leading.worst()[0]
    groups = min(side.group_count(instruction) for side in (leading, result))
    group = (
        state.group
        if 0 <= state.group < groups
        else int(leading.costs[instruction, :groups].argmax())
    )
    for key, value, total in zip(_STEPS, (instruction, group), (instructions, groups), strict=True):
        outcome.shown[key] = value
        outcome.shown[f"{key}.count"] = total
        if total > 1:
            outcome.disabled.discard(key)
    if before:
        return before_and_after_scene(before, result, instruction, group)
    return banks_scene(result, instruction=instruction, group=group)


def _before(state: BanksState, result: BankConflicts) -> BankConflicts | None:
    """None also if the old layout could not take this instruction at all."""
    if state.before is None:
        return None
    try:
        return bank_conflicts(
            result.fragment, unpack(state.before), result.element_bytes, result.op
        )
    except LayoutError:
        return None


def _with_verdicts(scene: Scene, showing: str, studied: Study) -> Scene:
    """The scene of one access, with all that the reader must know of the other."""
    notes = [Note(finding.severity, finding.message) for finding in studied.narrowed.values()]
    notes += [Note(gap.severity, gap.message, gap.hint) for gap in studied.gaps]
    summary = scene.summary + "".join(f"; the {role} is not counted" for role in studied.unjudged)
    for role, result in studied.results.items():
        if role in studied.narrowed:
            summary += f"; the {role} falls back to {result.op}"
        if role != showing and result.ways > 1:
            summary += f"; the {role} has {result.ways}-way conflicts"
        elif role != showing:
            notes.append(Note("note", f"The {role}, {result.op}, has no conflict."))
    if suggestion := studied.suggestion:
        notes += [Note(f.severity, f.message, f.hint) for f in suggestion.findings]
        scene = replace(scene, tables=(options_table(suggestion),))
    elif any(result.ways > 1 for result in studied.results.values()):
        notes.append(
            Note("note", "This tile is too large to search live.", "Call lx.suggest_layout.")
        )
    return replace(scene, summary=summary, notes=(*scene.notes, *notes))


def edited(state: BanksState, key: str, value: Any, now: Outcome) -> BanksState:
    if key == "group":
        return replace(state, instruction=now.shown["instruction"], group=value)
    if key == "instruction":
        return replace(state, instruction=value, group=-1)
    before = state.before if key == "showing" else None
    state = replace(state, instruction=-1, group=-1, before=before)
    if key in _FIXES:
        return _fixed(state, _FIXES.index(key)) if key not in now.hidden else state
    if (key, value) == ("mode", "none"):
        return replace(state, swizzle="")
    if key == "mode":
        return replace(state, swizzle=_MODES[value], unit="byte") if value in _MODES else state
    if key == "arch":
        return _with_patterns_for(replace(state, arch=value), value)
    if key == "stored" and value == SENT and state.memory:
        state = replace(state, shape=times(state.memory.shape))
    return with_value(state, key, value)


def _with_patterns_for(state: BanksState, arch: str) -> BanksState:
    """AMD has no ldmatrix. Its matrix operands are read with plain vectors."""
    for role, other in (("load", "operand"), ("store", "rows")):
        if is_amd(arch) and getattr(state, role).startswith("ldmatrix"):
            state = with_value(state, role, other)
    return state


def _fixed(state: BanksState, choice: int) -> BanksState:
    tile, studied = _studied(replace(state, showing="load"))
    option = studied.gains[choice]
    storage = option.storage or Storage.row_major(option.layout.shape)
    if option.storage is None:
        state = replace(state, memory=pack(option.layout), stored=SENT)
    elif tile.storage is None:  # a suggestion keeps a sent layout's order, and no more of it
        plain = Storage(storage.shape, storage.order).layout(size_in(state))
        table = replace(plain.table, arch=tile.layout.table.arch, start=option.layout.table.start)
        state = replace(state, memory=pack(plain.with_table(table)))
    worst = max(studied.results, key=lambda role: (studied.results[role].ways, role == "load"))
    swizzle = storage.swizzle
    if state.unit == "byte" and (on_bytes := swizzle.on_bytes(int(8 * size_in(state)))).base >= 0:
        swizzle = on_bytes
    elif swizzle.bits:
        state = replace(state, unit="element")
    return replace(
        state,
        before=pack(tile.layout),
        padding=str(storage.padding),
        swizzle=", ".join(map(str, swizzle)) if swizzle.bits else "",
        showing="load" if worst == "load" else "store",
    )


def loaded(state: BanksState, thing: Layout) -> BanksState:
    """A fragment becomes the load, and a memory layout the tile. Each brings its element's size."""
    state = replace(state, shape=times(thing.shape), instruction=-1, group=-1, before=None)
    if thing.table.arch:
        state = _with_patterns_for(replace(state, arch=""), thing.table.arch)
    if size := size_of(thing):
        state = with_value(state, "element_bytes", int(size))
    if isinstance(thing, Fragment):
        state = replace(state, fragment=pack(thing), load=SENT, op="", showing="load")
        state = replace(state, store_fragment=None, store_op="")
        if state.stored == SENT and state.memory and state.memory.shape != thing.shape:
            state = replace(state, stored="rows")
        return state
    check_space(thing, SHARED)
    state = replace(state, memory=pack(thing), stored=SENT, swizzle="", padding="0")
    return _with_accesses_that_fit(state, thing)


def _with_accesses_that_fit(state: BanksState, memory: MemoryLayout) -> BanksState:
    """ldmatrix suits few tiles, and a sent fragment only its own."""
    if state.fragment and state.fragment.shape == memory.shape and state.load == SENT:
        return state
    try:
        _studied(replace(state, showing="load"))
    except LayoutError:
        return replace(state, store="scalar-rows", load="columns")
    return state


def sent(state: BanksState, now: Outcome, target: str) -> Layout:
    layout: Layout = now.result.memory
    return layout


REOPENS = {BankConflicts: state_of_bank_conflicts, Suggestion: state_of_suggestion}

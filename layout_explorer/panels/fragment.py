"""The fragment panel: from sliders, formulas or a paste to two linked grids."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from layout_explorer.core.arguments import checked_sizes
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.distribute import ORDERS, distribution_formulas
from layout_explorer.core.layouts.fragment import Fragment, element_number
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.target import NVIDIA, WARP_SIZES
from layout_explorer.core.wording import brief, times
from layout_explorer.notations.python_line import rebuilding_line
from layout_explorer.panels.controls import FOLD, Check, Menu, Slider, Text, Toggle, row_of, senders
from layout_explorer.panels.outcome import Outcome, menu, number, own_keys
from layout_explorer.panels.packing import pack
from layout_explorer.panels.paste_controls import paste_controls, question_controls
from layout_explorer.panels.states import CUSTOM, FragmentState, Source, with_value
from layout_explorer.scene.cells import cells_of, entries_at
from layout_explorer.scene.model import Cell, Grid, Note, Scene
from layout_explorer.views.arithmetic import explanation
from layout_explorer.views.fragment import (
    THREAD_VALUE,
    TILE,
    copy_count,
    fragment_scene,
    with_both_sides,
)
from layout_explorer.views.legends import COLOURINGS
from layout_explorer.views.memory import memory_scene
from layout_explorer.views.tile import Tile

# The readers of text are imported where they are used, so that the first picture does not wait.
_THREAD_STOPS = (1, 2, 4, 8, 16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024)
FORM = (
    row_of(
        Menu("preset", "Preset", "medium"),
        Text("shape", "Shape", "narrow", "16x8"),
        Slider("threads", "Threads", stops=_THREAD_STOPS),
        Slider("replicate", "Replicas", stops=(1, 2, 3, 4, 8, 16, 32)),
        Slider("vector", "Vector width", stops=(1, 2, 4, 8, 16)),
        Toggle(f"{FOLD}formulas", "Formulas"),
        Toggle(f"{FOLD}paste", "Paste"),
        Toggle(f"{FOLD}more", "More"),
    ),
    row_of(
        Text("thread_formula", "Thread formula", "grow", "i * 4 + j"),
        Text("slot_formula", "Slot formula", "grow", "inferred"),
        fold=f"{FOLD}formulas",
    ),
    row_of(
        Menu("order", "Order", options=ORDERS),
        Menu("warp_size", "Warp size", "narrow", options=WARP_SIZES),
        Check("flip", "Threads across, as TileLang draws them"),
        fold=f"{FOLD}more",
    ),
    row_of(*paste_controls("paste", "Paste a layout"), fold=f"{FOLD}paste"),
    row_of(*question_controls("paste"), fold=f"{FOLD}paste"),
    row_of(
        Text("go_to", "Go to", "narrow", "9, 5"),
        Text("isolate", "Isolate", "narrow", "T6"),
        Menu("copy", "Show copy", "narrow"),
        Menu("colour_by", "Colour by", "small", options=COLOURINGS),
        place="view",
    ),
    row_of(Toggle("notations", "Show in TileLang, CuTe and Triton"), place="details"),
    row_of(*senders("compare", "banks", "coalescing", "loops"), place="send"),
)


def _formulas(thread: str, slot: str, **others: Any) -> FragmentState:
    return FragmentState(own_formulas=True, thread_formula=thread, slot_formula=slot, **others)


PRESETS = {
    "Vectorised": FragmentState(),
    "Row-major": FragmentState(vector=1),
    "m16n8k16 accumulator": _formulas("i % 8 * 4 + j // 2", "i // 8 * 2 + j % 2"),
    "Replicated row vector": FragmentState(shape="8", threads=128, replicate=16, vector=1),
    "128x128 accumulator": _formulas(
        "j // 64 * 64 + i // 64 * 32 + i % 8 * 4 + j % 8 // 2",
        "i % 64 // 16 * 32 + j % 64 // 8 * 4 + i % 16 // 8 * 2 + j % 2",
        shape="128x128",
    ),
    "m16n8k16 operand A": "m16n8k16.row.col.f32.f16:A",
    "wgmma accumulator": "m64n16k16.f32.f16:C",
    "AMD MFMA accumulator": "v_mfma_f32_16x16x16_f16:C",
    "Rank 3": FragmentState(shape="2x8x4", vector=2),
    "Broken: slots collide": _formulas("i % 8 * 4 + j // 2", "j % 2"),
}
_SLIDERS = ("shape", "threads", "replicate", "vector", "order")
_FORMULAS = ("thread_formula", "slot_formula")
_QUESTIONS = {
    f"paste.{name}" for name in ("pick", "likely", "swizzle_unit", "element_bytes", "dynamic")
}
_ONLY_FOR_FRAGMENTS = {"colour_by", "isolate", "flip", "warp_size"}
_BLAME = {
    "forward_thread_fn": "thread_formula",
    "forward_index_fn": "slot_formula",
    "thread": "isolate",
    "warp": "isolate",
}
_ALL = "all"
_MOST_SHOWN_TOGETHER = 256  # placements; more leave a laptop no room for both grids' labels
_WIDEST_VECTOR = 16


def examine(state: FragmentState) -> Outcome:
    outcome = Outcome(hidden={*_QUESTIONS, "copy"}, options={"preset": menu(*PRESETS, CUSTOM)})
    blame = own_keys(state) | _BLAME | {"warp_size": "warp_size"}
    pasted = bool(state.paste.text.strip())
    with outcome.blaming("paste.text" if pasted else "shape", blame | _paste_blame(pasted)):
        layout = _layout(state, outcome)
        outcome.shown |= _boxes(state, layout)
        if isinstance(layout, Fragment):
            outcome.disabled |= _ONLY_FOR_FRAGMENTS if layout.table.by_cta else set()
            scene = _fragment_scene(state, layout, outcome)
        else:
            outcome.disabled |= _ONLY_FOR_FRAGMENTS
            scene = memory_scene(layout)
        if pasted:
            scene = _with_other_side(scene, layout, state)
            scene = replace(scene, notes=(*scene.notes, *_notes_on(state.paste, outcome)))
        outcome.pin = _gone_to(state.go_to, layout, scene.grids[TILE])
        outcome.lines["code"] = _lines(layout, state.notations)
        outcome.explain = partial(_explain, layout, scene)
        outcome.result = layout
        outcome.scene = scene
    if pasted:  # one Shape box, which answers the paste's question
        outcome.shown["shape"] = state.paste.shape
        outcome.placeholders["shape"] = outcome.placeholders.get("paste.shape", "")
    if state.preset in PRESETS:
        outcome.quiet |= set(_FORMULAS)
    return outcome


def _paste_blame(pasted: bool) -> dict[str, str]:
    """A formula that is wrong in the paste is not the fault of the formula boxes."""
    if not pasted:
        return {}
    blame = dict.fromkeys(
        ("forward_thread_fn", "forward_index_fn", "threads", "replicate"), "paste.text"
    )
    return blame | {name: f"paste.{name}" for name in ("swizzle_unit", "element_bytes", "dynamic")}


def _layout(state: FragmentState, outcome: Outcome) -> Layout:
    layout: Layout
    if state.paste.text.strip() or state.paste.sent:
        outcome.shown |= dict.fromkeys(_FORMULAS, "")
        layout = _pasted(state.paste, outcome)
    elif state.own_formulas:
        block = range(*state.block) if len(state.block) == 2 else None
        slot = state.slot_formula.strip() or None
        shape = checked_sizes(state.shape, "shape")
        layout = Fragment(
            shape, None, state.thread_formula, state.replicate, slot, threads=block, name=state.name
        ).with_element_bits(max(state.element_bits, 0) or None)
    else:
        outcome.shown |= dict.fromkeys(_FORMULAS, "")
        shape = checked_sizes(state.shape, "shape")
        thread, slot = distribution_formulas(
            shape, state.threads, state.replicate, state.vector, state.order
        )
        layout = Fragment(
            shape, None, thread, state.replicate, slot, threads=state.threads, name=state.name
        )
    if isinstance(layout, Fragment) and state.warp_size not in (0, layout.warp_size):
        return layout.with_warp_size(state.warp_size)
    return layout


def _pasted(paste: Source, outcome: Outcome) -> Layout:
    from layout_explorer.panels import source

    source.hide_questions(paste, "paste", outcome)
    return source.layout_of(paste, "paste", outcome)


def _with_other_side(scene: Scene, layout: Layout, state: FragmentState) -> Scene:
    from layout_explorer.panels import source

    match source.sides_of_copy(state.paste):
        case [Fragment() as read, Fragment() as written] if layout in (read, written):
            return with_both_sides(scene, read, written, is_source=layout == read)
    return scene


def _notes_on(paste: Source, outcome: Outcome) -> tuple[Note, ...]:
    """A conflict stays in this panel only if it is shown alone. Each of its layouts is sound."""
    from layout_explorer.panels import source

    notes = source.scope_notes("paste", outcome)
    if source.panel_for_error(paste.text) != "compare":
        return notes
    message = "The text is a compiler's error about two layouts, and this is only one of them."
    return (Note("error", message, 'Open it with explore(error, panel="compare").'), *notes)


def _boxes(state: FragmentState, layout: Layout) -> dict[str, Any]:
    """What the controls that do not make the layout show of it."""
    if isinstance(layout, MemoryLayout):
        return {"shape": times(layout.shape)}
    boxes: dict[str, Any] = {"threads": len(layout.threads), "warp_size": layout.warp_size}
    given = bool(state.paste.text.strip() or state.paste.sent)
    if given or not state.own_formulas:
        texts = (formula.text if formula else "" for formula in layout.formulas)
        boxes |= dict(zip(_FORMULAS, texts, strict=True))
    if given:
        boxes |= {"shape": times(layout.shape), "replicate": layout.replicate_size}
    if given or state.own_formulas:
        boxes["vector"] = _run_length(layout)
    return boxes


def _run_length(fragment: Fragment) -> int:
    """How many of the first elements sit side by side in the first thread: its vector width."""
    first = np.append(fragment.tv[0, :_WIDEST_VECTOR], -1)
    return max(int(np.argmax(first != np.arange(len(first)))), 1)


def _fragment_scene(state: FragmentState, fragment: Fragment, outcome: Outcome) -> Scene:
    options = _isolation(state.isolate)
    copies = copy_count(fragment)
    if copies > 1 and not options:
        choices = {_ALL: _ALL} | {
            f"{n}": str(n) for n in range(min(copies, NVIDIA.max_block_threads))
        }
        crowded = fragment.size * copies > _MOST_SHOWN_TOGETHER
        copy = state.copy if state.copy in choices else "0" if crowded else _ALL
        outcome.options["copy"] = choices
        outcome.shown["copy"] = copy
        outcome.hidden.discard("copy")
        options = {} if copy == _ALL else {"copy": int(copy)}
    return fragment_scene(fragment, colour_by=state.colour_by, flip=state.flip, **options)


def _isolation(typed: str) -> dict[str, Any]:
    if not typed.strip():
        return {}
    if found := re.fullmatch(r"(t|thread|w|warp)? ?([0-9]{1,9})", " ".join(typed.lower().split())):
        return {"warp" if found[1] in ("w", "warp") else "thread": int(found[2])}
    message = f"Type a thread or a warp, such as T6 or warp 1, not {brief(typed)}."
    raise LayoutError(message, argument="isolate")


def _gone_to(typed: str, layout: Layout, grid: Grid) -> Cell | None:
    if not typed.strip():
        return None
    words = re.findall(r"[^\s,;()\[\]]+", re.sub(r"^\s*\w+\s*\[", "", typed[:1000]))
    try:
        point = [number(word, "A coordinate") for word in words]
        element = element_number(layout.name, layout.shape, point)
    except LayoutError as error:
        raise LayoutError(str(error), argument="go_to") from None
    entries = grid.table.take(np.flatnonzero(grid.table["element"] == element))
    unowned = Tile(layout.shape).cells(TILE, np.array([element]))
    return (cells_of(TILE, grid, entries) or unowned)[0]


def _lines(layout: Layout, notations: bool) -> dict[str, str]:
    lines = {"Python": rebuilding_line(layout)}
    if notations:
        from layout_explorer.notations.writing import lines_to_copy

        lines |= lines_to_copy(layout)
    return lines


def _explain(layout: Layout, scene: Scene, cell: Cell) -> str:
    if cell.grid > THREAD_VALUE:  # the other side of a copy
        return ""
    entries = entries_at(scene, cell).take(slice(1 if cell.grid == TILE else 4))
    elements = entries["element"].tolist()
    threads = entries["thread"].tolist() if "thread" in entries.columns else elements
    lines = [explanation(layout, *pair) for pair in zip(elements, threads, strict=True)]
    nothing = "No thread holds this element." if cell.grid == TILE else "Nothing is here."
    return "\n".join(lines) or nothing


def edited(state: FragmentState, key: str, value: Any, now: Outcome) -> FragmentState:
    """`now` is the outcome of `state`. Sliders rewrite the formulas, but a shape does not."""
    if key == "preset" and value in PRESETS:
        return _from_preset(state, value)
    if key.startswith("paste."):
        from layout_explorer.panels.source import edited_source

        paste = edited_source(state.paste, key.removeprefix("paste."), value)
        return _with_new_layout(replace(state, paste=paste, warp_size=0))
    if key == "shape" and state.paste.text.strip():
        return _with_new_layout(with_value(state, "paste.shape", value))
    if key not in (*_SLIDERS, *_FORMULAS):
        return with_value(state, key, value)
    state = replace(_taken_over(state, now), **{key: value})
    # Formulas are evaluated over the shape and the replicas, so those leave them alone.
    keeps = key == "shape" or (key == "replicate" and "rep" in state.thread_formula)
    is_sound = isinstance(now.result, Fragment) and now.result.ok
    if key in ("shape", "thread_formula", "replicate") and is_sound and state.block[:1] == (0,):
        state = replace(state, block=())  # threads to spare are no limit on the next layout
    if key in _FORMULAS or (keeps and state.own_formulas):
        state = replace(state, own_formulas=True)
    else:
        state = replace(state, own_formulas=False, thread_formula="", slot_formula="")
        state = replace(state, block=(), element_bits=0)
    return _with_new_layout(state)


def _with_new_layout(state: FragmentState) -> FragmentState:
    return replace(state, preset=CUSTOM, go_to="", copy="")


def _taken_over(state: FragmentState, now: Outcome) -> FragmentState:
    """The state with what its boxes show as its own, in place of any paste."""
    boxes = {key: now.shown[key] for key in (*_SLIDERS, *_FORMULAS) if key in now.shown}
    if not boxes.get("shape", "").strip():
        boxes["shape"] = now.placeholders.get("shape") or state.shape
    given = state.paste.text.strip() or state.paste.sent
    state = replace(state, paste=Source(), **boxes)
    if not given:
        return state
    state = replace(state, own_formulas=bool(state.thread_formula), block=())
    if not isinstance(layout := now.result, Fragment):
        return state
    in_use = range(int(layout.placements.thread.max(initial=0)) + 1)
    block = () if layout.threads == in_use else (layout.threads.start, layout.threads.stop)
    state = replace(state, element_bits=layout.element_bits or 0)
    return replace(state, block=block, name=layout.name, warp_size=layout.warp_size)


def _from_preset(state: FragmentState, title: str) -> FragmentState:
    preset = PRESETS[title]
    if isinstance(preset, str):
        from layout_explorer.notations.reading import parse

        preset = loaded(FragmentState(), parse(preset))
    assert isinstance(preset, FragmentState)
    return replace(
        preset, preset=title, colour_by=state.colour_by, flip=state.flip, notations=state.notations
    )


def loaded(state: FragmentState, thing: Layout | str) -> FragmentState:
    paste = Source(thing) if isinstance(thing, str) else Source(sent=pack(thing))
    return _with_new_layout(replace(state, paste=paste, isolate="", warp_size=0))


def sent(state: FragmentState, now: Outcome, target: str) -> Layout:
    layout: Layout = now.result
    return layout

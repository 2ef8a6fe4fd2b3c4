"""The TMA panel: where a box lands in shared memory, or what a descriptor reads."""

from dataclasses import replace
from typing import Any

from layout_explorer.analysis.tma.box import TmaBox, tma_box
from layout_explorer.analysis.tma.descriptors import Descriptor, descriptor, value_in
from layout_explorer.analysis.tma.modes import MODES
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import brief, times
from layout_explorer.notations.tensor_map import is_tensor_map
from layout_explorer.panels.controls import (
    ELEMENTS,
    FOLD,
    Check,
    Menu,
    Text,
    Toggle,
    controls_in,
    row_of,
    senders,
)
from layout_explorer.panels.outcome import Outcome, edited_example, menu, number, own_keys
from layout_explorer.panels.states import CUSTOM, TmaState, size_in, with_value
from layout_explorer.views.tma import descriptor_scene, tma_scene

EXAMPLES = {
    "128-byte swizzle": TmaState(),
    "No swizzle": TmaState(swizzle="none"),
    "32-byte swizzle": TmaState(box="16x16", swizzle="32B"),
    "At the tensor's edge": TmaState(tensor="1000x1000", at="992, 960"),
    "Illegal: too wide": TmaState(box="16x128"),
    "Padded FP4": TmaState(box="8x128", element_bytes=0, padded=True),
    "A descriptor": TmaState(descriptor="0x4000004000010000", rows="16"),
}
_OF_THE_BOX = {
    *("tensor", "box", "swizzle", "strides", "at"),
    *("shared_address", "global_address", "padded", "store"),
}
_OF_THE_DESCRIPTOR = {"major", "rows"}
FORM = (
    row_of(
        Menu("example", "Example", "wide"),
        Text("tensor", "Tensor", hint="1024x1024"),
        Text("box", "Box", "narrow", "16x64"),
        Menu("element_bytes", "Element", options=ELEMENTS),
        Menu("swizzle", "Swizzle", "medium"),
        Toggle(f"{FOLD}more", "More"),
    ),
    row_of(
        Text("at", "Box's corner", "narrow", "0, 0"),
        Check("store", "Store"),
        Check("padded", "Padded"),
        Text("descriptor", "Or a descriptor, or its error", "grow", "0x4000004000010000"),
        Menu("major", "Its major side", options=("K", "MN")),
        Text("rows", "Its M or N", "narrow", "64"),
    ),
    row_of(
        Text("strides", "Tensor's strides", hint="dense rows"),
        Text("global_address", "Global address", hint="0"),
        Text("shared_address", "Shared address", hint="0"),
        fold=f"{FOLD}more",
    ),
    row_of(*senders("fragment", "compare", "banks"), place="send"),
)


def examine(state: TmaState) -> Outcome:
    decodes = bool(state.descriptor.strip())
    outcome = Outcome(
        options={"example": menu(*EXAMPLES, CUSTOM), "swizzle": menu(*MODES)},
        disabled=set(_OF_THE_BOX) if decodes else set(),
        hidden=set() if decodes else set(_OF_THE_DESCRIPTOR),
    )
    if state.element_bytes:
        outcome.hidden.add("padded")
    with outcome.blaming("descriptor" if decodes else "box", own_keys(state)):
        if decodes:
            outcome.result = found = _decoded(state)
            outcome.scene = descriptor_scene(found)
        else:
            outcome.result = box = replace(_box(state), was_refused=state.was_refused)
            if not box.ok:
                outcome.disabled |= {each.key for each in controls_in(FORM) if "send." in each.key}
            outcome.scene = tma_scene(box)
    return outcome


def _decoded(state: TmaState) -> Descriptor:
    if not state.element_bytes:
        raise LayoutError("Count 4-bit elements in bytes here.", argument="element_bytes")
    rows = number(state.rows, "rows")
    is_value = value_in(state.descriptor) is not None  # it may be a tile
    return descriptor(
        state.descriptor, state.element_bytes, major=state.major, rows=rows if is_value else None
    )


def _box(state: TmaState) -> TmaBox:
    return tma_box(
        state.tensor,
        state.box,
        size_in(state),
        state.swizzle,
        strides=state.strides.strip() or None,
        at=state.at.strip() or None,
        shared_address=_address(state.shared_address, "shared_address"),
        global_address=_address(state.global_address, "global_address"),
        padded=state.padded and not state.element_bytes,
        store=state.store,
    )


def _address(typed: str, argument: str) -> int:
    try:
        return int(typed.strip() or "0", 0)
    except ValueError:
        message = f"{argument} must be like 1024 or 0x400, but it is {brief(typed)}."
        raise LayoutError(message, argument=argument) from None


def edited(state: TmaState, key: str, value: Any, now: Outcome) -> TmaState:
    if key in ("tensor", "descriptor") and is_tensor_map(value):
        return loaded(state, value)
    return replace(edited_example(state, key, value, EXAMPLES), was_refused=False)


def state_of(result: TmaBox) -> TmaState:
    request = result.request
    state = TmaState(
        CUSTOM,
        times(request.tensor),
        times(request.box),
        strides=", ".join(map(str, request.strides)),
        at=", ".join(map(str, request.at)),
        shared_address=str(request.shared_address or ""),
        global_address=str(request.global_address or ""),
        padded=request.padded,
        store=request.store,
        was_refused=result.was_refused,
    )
    state = with_value(state, "swizzle", request.mode.name)
    return with_value(state, "element_bytes", int(request.size))


def loaded(state: TmaState, thing: Any) -> TmaState:
    if not isinstance(thing, str):
        raise LayoutError("The tma panel does not take a layout.")
    return state_of(tma_box(thing))


def sent(state: TmaState, now: Outcome, target: str) -> MemoryLayout:
    layout: MemoryLayout = now.result.layout
    return layout


def _state_of_descriptor(result: Descriptor) -> TmaState:
    state = TmaState(CUSTOM, descriptor=f"{result.value:#018x}", rows=str(result.rows))
    state = with_value(state, "major", result.major)
    return with_value(state, "element_bytes", result.element_bytes)


REOPENS = {TmaBox: state_of, Descriptor: _state_of_descriptor}

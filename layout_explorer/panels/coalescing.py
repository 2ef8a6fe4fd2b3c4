"""The coalescing panel: a tile of a tensor in global memory, and who moves what of it."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from layout_explorer.analysis.access.pairs import check_space, size_of
from layout_explorer.analysis.coalescing.access import Coalescing, coalescing, in_runs_of
from layout_explorer.analysis.coalescing.tensor import strided_tile
from layout_explorer.core.arguments import checked_shape
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.distribute import ORDERS, distribute
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.spaces import GLOBAL
from layout_explorer.core.wording import times
from layout_explorer.notations.python_line import rebuilding_line
from layout_explorer.panels.controls import (
    ELEMENTS,
    Button,
    Menu,
    Slider,
    Stepper,
    Text,
    row_of,
    senders,
)
from layout_explorer.panels.outcome import Outcome, edited_example, menu, number, own_keys
from layout_explorer.panels.packing import pack, unpack
from layout_explorer.panels.states import CUSTOM, SENT, CoalescingState, size_in, with_value
from layout_explorer.views.coalescing import coalescing_scene

_BY_ROWS = CoalescingState(order="row")
EXAMPLES = {
    "Down the columns": CoalescingState(),
    "Along the rows": _BY_ROWS,
    "16-byte vectors": replace(_BY_ROWS, vector=4),
    "A misaligned base": replace(_BY_ROWS, base="4"),
    "An odd row pitch": replace(_BY_ROWS, strides="1001, 1"),
    "Every other element": replace(_BY_ROWS, strides="1024, 2"),
    "Vectors, read narrowly": replace(_BY_ROWS, vector=4, width=".b32"),
}
_WIDTHS = {"widest": ""} | {f"{n} bytes": f".b{8 * n}" for n in (16, 8, 4, 2)} | {"1 byte": ".b8"}
FORM = (
    row_of(
        Menu("example", "Example", "wide"),
        Text("shape", "Tile", "narrow", "8x16"),
        Menu("element_bytes", "Element", options=ELEMENTS),
        Text("strides", "Tensor's strides", hint="dense rows"),
        Text("base", "Base, in bytes", hint="0"),
    ),
    row_of(
        Menu("access", "Access", options={"load": "ld", "store": "st", "cp.async": "cp.async"}),
        Menu("width", "Its width", options=_WIDTHS),
        Menu("order", "Lanes run", "wide"),
        Slider("threads", "Threads", "medium", stops=(32, 64, 128, 256, 512, 1024)),
        Slider("vector", "Vector width", "medium", stops=(1, 2, 4, 8, 16)),
    ),
    row_of(Button("fix", "Apply the suggested layout", "primary"), place="fix"),
    row_of(Stepper("instruction", "Instruction"), place="view"),
    row_of(*senders("fragment", "compare"), place="send"),
)


def examine(state: CoalescingState) -> Outcome:
    outcome = Outcome(hidden={"fix"}, disabled={"instruction"}, shown={"instruction": 0})
    outcome.options["example"] = menu(*EXAMPLES, CUSTOM)
    orders = {"along rows": "row", "down columns": "column"}
    if state.fragment:
        orders["as the sent fragment"] = SENT
    outcome.options["order"] = orders
    if state.order == SENT:
        outcome.hidden |= {"threads", "vector"}
    if state.memory:
        outcome.placeholders["strides"] = "as sent"
    blame = own_keys(state) | {"op": "width", "fragment": "order", "memory": "strides"}
    with outcome.blaming("shape", blame):
        result = _result(replace(state, instruction=-1))
        total = len(result.addresses)
        instruction = state.instruction if 0 <= state.instruction < total else result.worst()
        outcome.scene = coalescing_scene(result, instruction=instruction)
        outcome.result = result
        outcome.shown |= {"instruction": instruction, "instruction.count": total}
        if total > 1:
            outcome.disabled.clear()
        if result.suggestion:
            outcome.hidden.discard("fix")
        outcome.lines["code"] = {"Python": rebuilding_line(result.fragment)}
    return outcome


@lru_cache(maxsize=1)  # stepping through the instructions does not search again
def _result(state: CoalescingState) -> Coalescing:
    shape = checked_shape(state.shape)
    memory: Layout
    if state.memory and not state.strides.strip():
        memory = unpack(state.memory)
        if memory.shape != shape:
            message = (
                f"The tensor that was sent is {times(memory.shape)}. Give strides for another."
            )
            raise LayoutError(message, argument="shape")
    else:
        memory = strided_tile(shape, state.strides)
    fragment: Layout
    if state.order != SENT:
        fragment = distribute(shape, state.threads, vector=state.vector, order=state.order)
    elif state.fragment:
        fragment = unpack(state.fragment)
    else:
        raise LayoutError("Send a fragment here from another panel first.", argument="order")
    base = number(state.base.strip() or "0", "base")
    result = coalescing(fragment, memory, size_in(state), state.access + state.width, base)
    return result if state.width or state.order == SENT else in_runs_of(state.vector, result)


def edited(state: CoalescingState, key: str, value: Any, now: Outcome) -> CoalescingState:
    if key == "instruction":
        return replace(state, instruction=value)
    state = replace(state, instruction=-1)
    if key != "fix":
        return edited_example(state, key, value, EXAMPLES)
    if key in now.hidden:
        return state
    return _dealt_as(replace(state, example=CUSTOM), now.result.suggestion)


def _dealt_as(state: CoalescingState, better: Coalescing) -> CoalescingState:
    """With the sliders, if they can say it."""
    threads = len(better.fragment.threads)
    vector = int(better.plan.op.width // better.element_bytes)
    if state.width:
        state = replace(state, width=f".b{8 * better.plan.op.width}")
    for order in ORDERS:
        if (
            distribute(better.fragment.shape, threads, vector=vector, order=order)
            == better.fragment
        ):
            return with_value(replace(state, threads=threads, vector=vector), "order", order)
    return replace(state, order=SENT, fragment=pack(better.fragment))


def loaded(state: CoalescingState, thing: Layout) -> CoalescingState:
    """A fragment says who moves what, and a memory layout is the tensor."""
    state = replace(state, example=CUSTOM, shape=times(thing.shape), instruction=-1, width="")
    if size := size_of(thing):
        state = with_value(state, "element_bytes", int(size))
    if isinstance(thing, Fragment):
        if state.memory and state.memory.shape != thing.shape:
            state = replace(state, memory=None)
        if state.strides.count(",") + 1 != len(thing.shape):
            state = replace(state, strides="")
        return replace(state, order=SENT, fragment=pack(thing))
    check_space(thing, GLOBAL)
    if state.order == SENT and state.fragment and state.fragment.shape != thing.shape:
        state = replace(state, order="row")
    return replace(state, memory=pack(thing), strides="", base="0")


def sent(state: CoalescingState, now: Outcome, target: str) -> Fragment:
    fragment: Fragment = now.result.fragment
    return fragment


def _state_of_coalescing(result: Coalescing) -> CoalescingState:
    state = CoalescingState(
        CUSTOM,
        times(result.memory.shape),
        strides="",
        base=str(result.base),
        order=SENT,
        width=f".b{8 * result.plan.op.width}",
        memory=pack(result.memory),
        fragment=pack(result.fragment),
    )
    state = with_value(state, "access", result.plan.op.family)
    return with_value(state, "element_bytes", int(result.element_bytes))


REOPENS = {Coalescing: _state_of_coalescing}

"""A capture's layouts as tables, each under its buffer's own name."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.arguments import checked_shape
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import times
from layout_explorer.kernels.front_ends.tilelang.capture import Buffer, Capture, Inferred
from layout_explorer.notations.layouts import Layouts
from layout_explorer.notations.reading import parse

_KINDS = {"fragment": "in registers", "shared": "in shared memory"}


def layouts_of(capture: Capture, inferred: Iterable[Inferred]) -> Layouts:
    """A shared buffer that was given no layout is row-major."""
    texts = {each.name: each.layout for each in inferred}
    layouts = Layouts()
    for buffer in capture.buffers:
        text = texts.pop(buffer.name, "")
        if buffer.space == "tensor_memory":
            layouts.unsupported[buffer.name] = "TileLang's tensor memory is not read."
        elif buffer.space == "shared" and buffer.shape:
            layouts[buffer.name] = partial(_shared, buffer, text)
        elif buffer.space == "fragment" and text:
            layouts[buffer.name] = partial(_fragment, capture, buffer.name, text, buffer.bits)
        elif buffer.space != "global":
            layouts.unsupported[buffer.name] = "TileLang inferred no layout for it."
    for name, text in texts.items():
        if text.startswith("Fragment"):
            layouts[name] = partial(_fragment, capture, name, text, None)
    layouts.notations = dict.fromkeys([*layouts, *layouts.unsupported], "tilelang")
    return layouts


def lines_of(capture: Capture) -> dict[str, int]:
    loops = {each.name: each.line for each in capture.layouts if each.line}
    return {buffer.name: buffer.line for buffer in capture.buffers} | loops


def menu_of(capture: Capture, layouts: Layouts) -> dict[str, str]:
    labels = {
        each.name: f"{each.name} (line {each.line}): {times(each.shape)} {each.dtype} "
        + _KINDS.get(each.space, "")
        for each in capture.buffers
    }
    return {labels.get(name, name): name for name in layouts}


def _fragment(capture: Capture, name: str, text: str, bits: int | None) -> Layout:
    layout = parse(text)
    if not isinstance(layout, Fragment):
        raise LayoutError(f"The layout of {name} should have threads, but it has none.")
    size = warp_size_of(capture.arch)
    table = replace(layout.table, element_bits=bits, warp_size=size, arch=capture.arch)
    return layout.with_table(table).with_name(name)


def _shared(buffer: Buffer, text: str) -> Layout:
    shape = checked_shape(buffer.shape)
    plain = np.arange(np.prod(shape)).reshape(shape)
    layout = parse(text) if text else MemoryLayout.from_offsets(plain)
    if not isinstance(layout, MemoryLayout):
        raise LayoutError(f"The layout of {buffer.name} should be one of memory.")
    table = replace(layout.table, element_bits=buffer.bits, space="shared")
    layout = layout.with_table(table).with_name(buffer.name)
    if layout.shape[1:] != shape:
        return layout
    message = f"The pipeline keeps {layout.shape[0]} stages of {buffer.name}. This is the first."
    stage = replace(table, offsets=layout.offsets[0], given=None)
    return layout.with_table(stage).with_remarks(Finding("one_stage", "note", message))

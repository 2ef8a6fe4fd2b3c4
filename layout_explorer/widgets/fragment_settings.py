"""The fragment panel's settings, and the layout that they describe."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from layout_explorer.core.distribute import distribution_formulas
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.limits import sizes
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import times
from layout_explorer.notations.found import Layout
from layout_explorer.notations.reading import parse
from layout_explorer.widgets.panel import CUSTOM

_WIDEST_VECTOR = 16
_SLIDERS = ("shape", "threads", "replicate", "vector", "order")
_FORMULAS = ("thread_formula", "slot_formula")


@dataclass(frozen=True)
class FragmentSettings:
    preset: str = CUSTOM
    shape: str = "16x8"
    threads: int = NVIDIA.warp_size
    replicate: int = 1
    vector: int = 1
    order: str = "row"
    thread_formula: str = ""
    slot_formula: str = ""
    # "sliders", or "formulas" once the user has typed one, or "layout" for one set from outside.
    source: str = "sliders"
    layout: Layout | None = None
    name: str = "A"
    block: range | None = None  # of a loaded layout, unless it is just the threads in use
    warp_size: int = NVIDIA.warp_size
    colour_by: str = "thread"
    isolate: str = ""
    flip: bool = False


def from_sliders(settings: FragmentSettings) -> FragmentSettings:
    settings = replace(settings, source="sliders", layout=None, block=None)
    with suppress(LayoutError):  # `layout_of` reports it, with the controls as the user set them
        thread, slot = distribution_formulas(*(getattr(settings, name) for name in _SLIDERS))
        return replace(settings, thread_formula=thread, slot_formula=slot)
    return settings


def from_layout(settings: FragmentSettings, layout: Layout) -> FragmentSettings:
    settings = replace(
        settings,
        preset=CUSTOM,
        shape=times(layout.shape),
        source="layout",
        layout=layout,
        name=layout.name,
        isolate="",
    )
    if not isinstance(layout, Fragment):
        return replace(settings, thread_formula="", slot_formula="", block=None)
    in_use = range(int(layout.placements.thread.max(initial=0)) + 1)
    thread, slot = (formula.text if formula else "" for formula in layout.formulas)
    return replace(
        settings,
        threads=len(layout.threads),
        replicate=layout.replicate_size,
        vector=_run_length(layout),
        order="row",
        thread_formula=thread,
        slot_formula=slot,
        block=None if layout.threads == in_use else layout.threads,
        warp_size=layout.warp_size,
    )


def _run_length(fragment: Fragment) -> int:
    """How many of the first elements sit side by side in the first thread: its vector width."""
    first = np.append(fragment.tv[0, :_WIDEST_VECTOR], -1)
    return max(int(np.argmax(first != np.arange(len(first)))), 1)


def _preset(**changes: Any) -> FragmentSettings:
    if "operand" in changes:
        return from_layout(FragmentSettings(), parse(changes["operand"]))
    settings = replace(FragmentSettings(), **changes)
    if "thread_formula" in changes:
        return from_layout(settings, layout_of(replace(settings, source="formulas")))
    return from_sliders(settings)


def edited(settings: FragmentSettings, name: str, value: Any) -> FragmentSettings:
    """The settings after one control changes. Sliders rewrite the formulas."""
    if name == "preset" and value != CUSTOM:
        kept = {name: getattr(settings, name) for name in ("colour_by", "flip")}
        return replace(_preset(**PRESETS[value]), preset=value, **kept)
    settings = replace(settings, **{name: value})
    if name in _FORMULAS:
        return replace(settings, preset=CUSTOM, source="formulas", layout=None)
    if name not in _SLIDERS:
        return settings
    # Typed formulas are evaluated over the shape and the replicas, so those leave them alone.
    keeps = name == "shape" or (name == "replicate" and "rep" in settings.thread_formula)
    if keeps and is_own(settings) and settings.thread_formula:
        return replace(settings, source="formulas", layout=None)
    return from_sliders(replace(settings, preset=CUSTOM))


def is_own(settings: FragmentSettings) -> bool:
    """Whether the user typed or loaded this layout, so that it must not be lost."""
    return settings.source != "sliders" and settings.preset == CUSTOM


def layout_of(settings: FragmentSettings) -> Layout:
    if (layout := settings.layout) is not None:
        same = not isinstance(layout, Fragment) or layout.warp_size == settings.warp_size
        return layout if same else layout._replace(warp_size=settings.warp_size)
    if settings.source == "sliders":
        distribution_formulas(*(getattr(settings, name) for name in _SLIDERS))
    return Fragment(
        sizes(settings.shape, "shape"),
        forward_thread_fn=settings.thread_formula,
        forward_index_fn=settings.slot_formula.strip() or None,
        replicate=settings.replicate,
        threads=settings.threads if settings.source == "sliders" else settings.block,
        name=settings.name,
        warp_size=settings.warp_size,
    )


PRESETS: dict[str, dict[str, Any]] = {
    "Vectorised": {"vector": 4},
    "Row-major": {},
    "m16n8k16 accumulator": {
        "thread_formula": "i % 8 * 4 + j // 2",
        "slot_formula": "i // 8 * 2 + j % 2",
    },
    "Replicated row vector": {"shape": "8", "threads": 128, "replicate": 16},
    "128x128 accumulator": {
        "shape": "128x128",
        "thread_formula": "j // 64 * 64 + i // 64 * 32 + i % 8 * 4 + j % 8 // 2",
        "slot_formula": "i % 64 // 16 * 32 + j % 64 // 8 * 4 + i % 16 // 8 * 2 + j % 2",
    },
    "m16n8k16 operand A": {"operand": "m16n8k16.row.col.f32.f16:A"},
    "wgmma accumulator": {"operand": "m64n16k16.f32.f16:C"},
    "AMD MFMA accumulator": {"operand": "v_mfma_f32_16x16x16_f16:C"},
    "Rank 3": {"shape": "2x8x4", "vector": 2},
    "Broken: slots collide": {"thread_formula": "i % 8 * 4 + j // 2", "slot_formula": "j % 2"},
}

"""Other libraries' live layouts as text, recognised without importing them."""

from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief
from layout_explorer.notations.found import Hints
from layout_explorer.notations.scanning import read_text
from layout_explorer.notations.triton import gluon


def text_of(thing: Any) -> str:
    if type(thing).__name__ == "constexpr":
        return text_of(thing.value)
    if type(thing).__name__ in gluon.CLASSES:
        return gluon.source_of(thing)
    if hasattr(thing, "get_input_shape") or hasattr(thing, "forward_thread"):
        return repr(thing)
    for outer, inner in (("layoutB", "layoutA"), ("outer", "inner")):  # pycute, tensor-layouts
        swizzle: Any = getattr(thing, outer, None)
        if hasattr(swizzle, "bits"):
            stages = f"Sw<{swizzle.bits},{swizzle.base},{swizzle.shift}> o {thing.offset}"
            return f"{stages} o {text_of(getattr(thing, inner))}"
    # Before shape and stride, which would leave out the swizzle on a tensor's pointer.
    if _may_print_a_layout(thing) and read_text(str(thing), Hints()).entries:
        return str(thing)
    if hasattr(thing, "shape") and hasattr(thing, "stride") and not callable(thing.stride):
        return f"{thing.shape}:{thing.stride}"
    raise LayoutError(
        "Expected a layout, its printed text, or a TileLang, Gluon, CuTe DSL, pycute or "
        f"tensor-layouts object, but got {brief(thing)}."
    )


def _may_print_a_layout(thing: Any) -> bool:
    """Containers, arrays and our own results may print one, but are not one."""
    is_container = isinstance(thing, dict | list | tuple | set | bytes | Result)
    return not (is_container or isinstance(thing, int) or hasattr(thing, "__array__"))

"""The layouts of a kernel's values, by name."""

from collections.abc import Iterator
from functools import partial

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.wording import times
from layout_explorer.notations.found import Build
from layout_explorer.notations.layouts import Layouts
from layout_explorer.notations.triton.ir.model import Module, Op
from layout_explorer.notations.triton.ir.types import Type


def layouts_by_value(module: Module) -> Layouts:
    """Data comes first, and tensors of indices, masks and pointers last."""
    layouts = Layouts()
    for name, type, _ in _in_order(module):
        layouts.notations[name] = "triton"
        try:
            layouts[name] = partial(_named, type.builder(), name)
        except LayoutError as error:
            layouts.unsupported[name] = str(error)
    return layouts


def distinct_layouts(module: Module, layouts: Layouts) -> dict[str, str]:
    labels: dict[object, tuple[str, str]] = {}
    for name, type, is_data in _in_order(module):
        kind = "in shared memory" if type.is_buffer else type.element if is_data else "indices"
        if name in layouts:
            label = f"{name}: {times(type.shape)} {kind}"
            labels.setdefault((type.shape, type.rest), (label, name))
    return dict(labels.values())


def _in_order(module: Module) -> list[tuple[str, Type, bool]]:
    return sorted(_tensors(module), key=lambda entry: not entry[2])


def _tensors(module: Module) -> Iterator[tuple[str, Type, bool]]:
    """Each one's name and type, and whether it holds data. Two regions may use one name."""
    taken = set()
    for op in module.walk():
        for value in op.results:
            if value.type and value.type.rest:
                name = f"{value.name} (line {op.line})" if value.name in taken else value.name
                taken.add(name)
                yield name, value.type, _holds_data(op, value.type)


def _holds_data(op: Op, type: Type) -> bool:
    if type.is_buffer:
        return type.shape[-1:] != (1,)  # or else it is a barrier
    if type.is_pointer or op.name == "arith.constant":
        return False
    return "load" in op.name or "dot" in op.name or type.element not in ("i1", "i32", "i64")


def _named(build: Build, name: str) -> Layout:
    return build().with_name(name)

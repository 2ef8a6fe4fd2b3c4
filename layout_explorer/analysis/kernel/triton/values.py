"""The layouts of a kernel's values, by name."""

from functools import partial

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.notations.found import Build
from layout_explorer.notations.layouts import Layouts
from layout_explorer.notations.triton.ir.model import Module, Value


def layouts_by_value(module: Module) -> Layouts:
    """Data comes first, and tensors of indices, masks and pointers last."""
    values = [value for op in module.walk() for value in op.results]
    layouts = Layouts()
    for value in sorted(values, key=lambda value: not holds_data(value)):
        if value.type and value.type.rest:
            name = value.name
            if name in layouts or name in layouts.unsupported:  # two regions may share a name
                name = f"{name} (line {value.maker.line if value.maker else 0})"
            layouts.notations[name] = "triton"
            try:
                layouts[name] = partial(_named, value.type.builder(), name)
            except LayoutError as error:
                layouts.unsupported[name] = str(error)
    return layouts


def holds_data(value: Value) -> bool:
    type = value.type
    if type is None or type.is_pointer:
        return False
    is_moved = bool(value.maker and any(word in value.maker.name for word in ("load", "dot")))
    return type.is_buffer or is_moved or type.element not in ("i1", "i32", "i64")


def _named(build: Build, name: str) -> Layout:
    return build().with_name(name)

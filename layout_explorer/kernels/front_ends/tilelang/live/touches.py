"""Which elements of which fragments a statement uses in each of its iterations."""

from collections.abc import Iterator
from contextlib import suppress

from layout_explorer.core.formulas.formula import coordinate_names
from layout_explorer.kernels.front_ends.tilelang.capture import Touch
from layout_explorer.kernels.front_ends.tilelang.live import nodes
from layout_explorer.kernels.front_ends.tilelang.live.expressions import OpaqueError, formula
from layout_explorer.kernels.front_ends.tilelang.live.nodes import Node, kind_of
from layout_explorer.kernels.front_ends.tilelang.live.program import Program
from layout_explorer.kernels.front_ends.tilelang.live.statements import Statement

_REDUCED_AXIS = 3  # its place among the arguments of a reduction


def touches_of(statement: Statement, program: Program) -> tuple[tuple[int, ...], tuple[Touch, ...]]:
    """The iterations' extents too. A statement with none has touches with no index."""
    if statement.role == "annotation":
        name = program.name_of(statement.node)
        return (), (Touch(name, name, writes=True),)
    if statement.role == "loop":
        return _of_loop(statement.node, program)
    return _of_call(statement, program)


def _of_loop(loop: Node, program: Program) -> tuple[tuple[int, ...], tuple[Touch, ...]]:
    nest = [node for node in nodes.walk(loop) if nodes.is_parallel(node)]
    names = dict(zip((each.loop_var for each in nest), coordinate_names(len(nest)), strict=True))
    bound = {node.var: node.value for node in nodes.walk(loop) if kind_of(node) == "Bind"}

    def variable(node: Node) -> str:
        """Of a serial loop, the first trip is taken."""
        return formula(bound[node], variable) if node in bound else names.get(node, "0")

    found: dict[str, Touch] = {}
    for node in nodes.everything_in(loop):
        is_element = kind_of(node) in ("BufferLoad", "BufferStore")
        if is_element and nodes.space_of(node.buffer) == "fragment":
            name = program.name_of(node.buffer)
            text = f"{name}[{', '.join(map(str, node.indices))}]"
            index: tuple[str, ...] = ()
            with suppress(OpaqueError):
                index = tuple(formula(each, variable) for each in node.indices)
            writes = kind_of(node) == "BufferStore" or (text in found and found[text].writes)
            found[text] = Touch(name, text, index, writes)
    return _numbers([each.extent for each in nest]), tuple(found.values())


def _of_call(statement: Statement, program: Program) -> tuple[tuple[int, ...], tuple[Touch, ...]]:
    call = statement.node.value
    regions = list(nodes.regions(call))
    is_elementwise = statement.role in ("copy", "reduce") and regions
    extents = _numbers(regions[0][1]) if is_elementwise else ()
    iterations = tuple(size for size in extents if size > 1)
    names = dict(zip(_long_axes(extents), coordinate_names(len(iterations)), strict=True))
    touches = []
    for position, (corner, own_extents, writes) in enumerate(regions):
        if nodes.space_of(corner.buffer) == "fragment":
            if statement.role == "reduce" and position:
                names.pop(int(call.args[_REDUCED_AXIS]), None)
            name = program.name_of(corner.buffer)
            index = tuple(_index(corner, _numbers(own_extents), list(names.values())))
            touches.append(Touch(name, name, index if iterations else (), writes))
    return iterations, tuple(touches)


def _index(corner: Node, extents: tuple[int, ...], names: list[str]) -> Iterator[str]:
    """Nothing if the tile's axes do not pair up with the statement's."""
    with suppress(OpaqueError):
        starts = [formula(start, lambda _: "0") for start in corner.indices]
        if len(extents) == len(starts) and len(_long_axes(extents)) == len(names):
            steps = dict(zip(_long_axes(extents), names, strict=True))
            yield from (f"{start} + {steps.get(axis, 0)}" for axis, start in enumerate(starts))


def _long_axes(extents: tuple[int, ...]) -> list[int]:
    return [axis for axis, size in enumerate(extents) if size > 1]


def _numbers(extents: Node) -> tuple[int, ...]:
    is_static = all(kind_of(extent) == "IntImm" for extent in extents)
    return tuple(map(int, extents)) if is_static else ()

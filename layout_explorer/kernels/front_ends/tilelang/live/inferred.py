"""The layouts that TileLang's inference leaves on a function."""

from collections.abc import Iterator

from layout_explorer.kernels.front_ends.tilelang.capture import Inferred
from layout_explorer.kernels.front_ends.tilelang.live import nodes
from layout_explorer.kernels.front_ends.tilelang.live.nodes import Node, kind_of
from layout_explorer.kernels.front_ends.tilelang.live.program import LAYOUTS, Program, number_of

_LOOP_LAYOUT = "parallel_loop_layout"


def layouts_of(function: Node, program: Program) -> tuple[Inferred, ...]:
    """Nothing if `function` is None, as it is when inference fails."""
    if function is None:
        return ()
    return tuple(dict.fromkeys([*_of_buffers(function, program), *_of_loops(function, program)]))


def _of_buffers(function: Node, program: Program) -> Iterator[Inferred]:
    """Every block has the same map. It has views too, which are passed over."""
    blocks = [node for node in nodes.walk(function.body) if kind_of(node) == "SBlock"]
    layouts: Node = next((b.annotations[LAYOUTS] for b in blocks if LAYOUTS in b.annotations), {})
    for block in blocks:
        for buffer in block.alloc_buffers:
            if buffer in layouts:
                yield Inferred(program.name_of(buffer), repr(layouts[buffer]))


def _of_loops(function: Node, program: Program) -> Iterator[Inferred]:
    for loop in filter(nodes.is_parallel, nodes.walk(function.body)):
        number = number_of(loop)
        if number is not None and _LOOP_LAYOUT in loop.annotations:
            line = program.statements[number].line
            yield Inferred(f"loop at line {line}", repr(loop.annotations[_LOOP_LAYOUT]), line)

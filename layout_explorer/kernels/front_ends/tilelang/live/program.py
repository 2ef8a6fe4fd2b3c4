"""A kernel as it was written: its buffers, and the statements that layouts are inferred from.

Passes rebuild statements and lose their lines, but keep their annotations. So each tile operation
and parallel loop is given a number there.
"""

from collections.abc import Iterator
from pathlib import Path

import tilelang
from tilelang import ir as spans

from layout_explorer.kernels.front_ends.tilelang.capture import Role
from layout_explorer.kernels.front_ends.tilelang.live import nodes
from layout_explorer.kernels.front_ends.tilelang.live.nodes import Node, kind_of
from layout_explorer.kernels.front_ends.tilelang.live.source import Source
from layout_explorer.kernels.front_ends.tilelang.live.statements import Statement, placed

LAUNCH_THREADS = "tl.launch_threads"
LAYOUTS = "layout_map"
STATEMENT_KINDS = ("For", "Evaluate")
_NUMBER = "layout_explorer_statement"
_INSIDE_TILELANG = str(Path(tilelang.__file__).parent)
_ROLES: dict[str, Role] = {"gemm": "gemm", "copy": "copy", "reduce": "reduce"}


def number_of(statement: Node) -> int | None:
    number = nodes.annotations_of(statement).get(_NUMBER)
    return None if number is None else int(number)


def place_of(span: Node) -> tuple[str, int] | None:
    """None for a place that is not in the user's code."""
    if span is None or (file := str(span.source_name.name)).startswith(_INSIDE_TILELANG):
        return None
    name = Path(file).name  # TileLang makes a path even of a cell's `<ipython-input-1>`
    return name if name.startswith("<") else file, int(span.line)


class Program:
    """`function` is the user's, with its statements numbered."""

    def __init__(self, function: Node) -> None:
        self.blocks = [node for node in nodes.walk(function.body) if kind_of(node) == "SBlock"]
        self.launches = [block for block in self.blocks if LAUNCH_THREADS in block.annotations]
        places = (place_of(spans.get_stmt_span(block)) for block in self.launches)
        self.file, self.line = next(filter(None, places), ("", 0))
        self.source = Source(self.file)
        self.buffers = self._named_buffers(function)
        self.statements: list[Statement] = []
        body = nodes.replaced(function.body, self._numbered, STATEMENT_KINDS)
        self.function = function.with_body(body, function.span)
        self.statements = placed(self.statements, self.source, self.line, self._names_in)
        self.statements += list(self._annotations())

    def _named_buffers(self, function: Node) -> dict[str, Node]:
        allocated = [buffer for block in self.blocks for buffer in block.alloc_buffers]
        named: dict[str, Node] = {}
        for buffer in (*function.buffer_map.values(), *allocated):
            copies = sum(other.name == buffer.name for other in named.values())
            named[f"{buffer.name} ({copies + 1})" if copies else buffer.name] = buffer
        return named

    def name_of(self, buffer: Node) -> str:
        """A view has the name of what it views."""
        owners = (name for name, own in self.buffers.items() if own.data.same_as(buffer.data))
        return next(owners, str(buffer.name))

    def line_of(self, buffer: Node) -> int:
        file, line = place_of(spans.get_buffer_span(buffer)) or ("", 0)
        return line if file == self.file else 0

    def buffers_of(self, statement: Statement) -> dict[str, Node]:
        if statement.role == "annotation":
            return {self.name_of(statement.node): statement.node}
        found = nodes.everything_in(statement.node)
        used = (node.buffer for node in found if kind_of(node) in ("BufferLoad", "BufferStore"))
        return {self.name_of(buffer): buffer for buffer in used}

    def _numbered(self, node: Node) -> Node | None:
        if nodes.is_parallel(node):
            name = "Parallel"
            role: Role = "loop"
        elif nodes.is_tile_operation(node):
            name = nodes.called(node.value).removeprefix(nodes.TILE_OPERATION)
            role = next((_ROLES[word] for word in name.split("_") if word in _ROLES), "other")
        else:
            return None
        number = len(self.statements)
        file, line = place_of(spans.get_stmt_span(node)) or ("", 0)
        if file == self.file and self.source.opens_block(line):  # as all do inside T.ws
            file = ""
        elif file == self.file:
            line = self.source.start_of(line)
        self.statements.append(Statement(number, f"T.{name}", role, file, line, node))
        return nodes.annotated(
            node, nodes.annotations_of(node) | {_NUMBER: nodes.tirx.IntImm("int32", number)}
        )

    def _names_in(self, statement: Statement) -> set[str]:
        found = nodes.everything_in(statement.node)
        texts = {node.value for node in found if kind_of(node) == "StringImm"}
        return texts | {buffer.name for buffer in self.buffers_of(statement).values()}

    def _annotations(self) -> Iterator[Statement]:
        annotated = [key for block in self.blocks for key in block.annotations.get(LAYOUTS, {})]
        for buffer in self.buffers.values():
            if any(buffer.data.same_as(key) for key in annotated):
                line = self.source.annotation_of(buffer.name, self.line_of(buffer) or self.line)
                yield Statement(-1, "T.annotate_layout", "annotation", self.file, line, buffer)


def without(function: Node, dropped: list[Statement]) -> Node:
    """The function at any stage before its layouts are inferred, less some statements."""
    numbers = {statement.number for statement in dropped}
    buffers = {statement.node.name for statement in dropped if statement.role == "annotation"}

    def less_layouts(block: Node) -> Node:
        if LAYOUTS not in block.annotations:
            return block
        given = block.annotations[LAYOUTS].items()
        kept = {key: layout for key, layout in given if key.name not in buffers}
        return nodes.changed_block(block, dict(block.annotations) | {LAYOUTS: kept})

    def less_statement(node: Node) -> Node | None:
        return nodes.nothing() if number_of(node) in numbers else None

    body = nodes.replaced(function.body, less_statement, STATEMENT_KINDS)
    return function.with_body(nodes.with_blocks(body, less_layouts) if buffers else body)

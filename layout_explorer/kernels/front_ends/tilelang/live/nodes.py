"""Small questions about TileLang's IR, and changed copies of its nodes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tilelang import ir as spans
from tilelang import tvm

from layout_explorer.kernels.front_ends.tilelang.capture import Space

tirx = tvm.tirx
Node = Any
ONE = tirx.IntImm("int32", 1)
TILE_OPERATION = "tl.tileop."
_REGION = "tl.region"
_WRITES = 2  # a bit of a region's access mask
_CHILDREN = ("block", "body", "then_case", "else_case")


def kind_of(node: Node) -> str:
    return type(node).__name__


def called(node: Node) -> str:
    """The name of the operation that a call makes, or nothing for any other node."""
    return str(getattr(node.op, "name", "a function")) if kind_of(node) == "Call" else ""


def is_tile_operation(statement: Node) -> bool:
    return kind_of(statement) == "Evaluate" and called(statement.value).startswith(TILE_OPERATION)


def is_parallel(statement: Node) -> bool:
    return kind_of(statement) == "For" and statement.kind == tirx.ForKind.PARALLEL


def children(statement: Node) -> list[Node]:
    if kind_of(statement) == "SeqStmt":
        return list(statement.seq)
    found = (getattr(statement, name, None) for name in _CHILDREN)
    return [child for child in found if child is not None]


def walk(statement: Node) -> Iterator[Node]:
    """Statements, in the order of the source."""
    yield statement
    for child in children(statement):
        yield from walk(child)


def everything_in(node: Node) -> list[Node]:
    """Expressions too."""
    found: list[Node] = []
    tirx.stmt_functor.post_order_visit(node, found.append)
    return found


def regions(call: Node) -> Iterator[tuple[Node, Sequence[Node], bool]]:
    """For each tile that a call names: the load of its corner, its extents, and if it writes."""
    for argument in call.args:
        if called(argument) == _REGION:
            corner, mask, *extents = argument.args
            yield corner, extents, bool(int(mask) & _WRITES)


def whole_region(buffer: Node, writes: bool) -> Node:
    corner = tirx.BufferLoad(buffer, [0] * len(buffer.shape))
    mask = _WRITES if writes else 1
    return tirx.Call("handle", tvm.ir.Op.get(_REGION), [corner, mask, *buffer.shape])


def nothing() -> Node:
    return tirx.Evaluate(0)


def replaced(body: Node, change: Callable[[Node], Node | None], kinds: Sequence[str]) -> Node:
    """`change` gives a node's replacement, which is not entered; or None to go on inside it."""
    return tirx.stmt_functor.ir_transform(body, change, None, [f"tirx.{kind}" for kind in kinds])


def at_line(body: Node, file: str, line: int) -> Node:
    span = tvm.ir.Span(tvm.ir.SourceName(file), line, line, 0, 0)

    def moved(leaf: Node) -> Node:
        if kind_of(leaf) == "Evaluate":
            return tirx.Evaluate(leaf.value, span)
        return tirx.BufferStore(leaf.buffer, leaf.value, leaf.indices, leaf.predicate, span)

    return replaced(body, moved, ("Evaluate", "BufferStore"))


def with_blocks(body: Node, change: Callable[[Node], Node]) -> Node:
    return tirx.stmt_functor.ir_transform(body, None, change, ["tirx.SBlock"])


def changed_block(block: Node, annotations: Any, added: Sequence[Node] = ()) -> Node:
    return tirx.SBlock(
        block.iter_vars,
        block.reads,
        block.writes,
        block.name_hint,
        block.body,
        block.init,
        [*block.alloc_buffers, *added],
        block.match_buffers,
        annotations,
        spans.get_stmt_span(block),
    )


def changed_call(statement: Node, arguments: Sequence[Node], annotations: Any) -> Node:
    call = statement.value
    return tirx.Evaluate(
        tirx.Call(call.dtype, call.op, arguments, annotations), spans.get_stmt_span(statement)
    )


def annotations_of(statement: Node) -> dict[str, Any]:
    """Of a loop or of a call."""
    node = statement.value if kind_of(statement) == "Evaluate" else statement
    return dict(getattr(node, "annotations", None) or {})


def annotated(statement: Node, annotations: Any) -> Node:
    if kind_of(statement) == "Evaluate":
        return changed_call(statement, statement.value.args, annotations)
    return tirx.For(
        statement.loop_var,
        statement.min,
        statement.extent,
        statement.kind,
        statement.body,
        statement.thread_binding,
        annotations,
        statement.step,
        spans.get_stmt_span(statement),
    )


def space_of(buffer: Node) -> Space | None:
    """None for a thread's own variables, and for barriers."""
    spaces: dict[str, Space] = {
        "global": "global",
        "shared": "shared",
        "shared.dyn": "shared",
        "shared.tmem": "tensor_memory",
        "local.fragment": "fragment",
    }
    return spaces.get(buffer.scope())


def bits_of(dtype: Any) -> int:
    """A boolean is stored in a byte."""
    parsed = tvm.DataType(dtype)
    return 8 if parsed.bits == 1 else int(parsed.bits)


def lanes_of(dtype: Any) -> int:
    return int(tvm.DataType(dtype).lanes)

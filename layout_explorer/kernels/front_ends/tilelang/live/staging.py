"""Let one statement use a copy of a fragment in shared memory, where any thread can reach it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tilelang import tvm

from layout_explorer.core.wording import listing
from layout_explorer.kernels.fixes import Edit
from layout_explorer.kernels.front_ends.tilelang.capture import Touch
from layout_explorer.kernels.front_ends.tilelang.live import nodes
from layout_explorer.kernels.front_ends.tilelang.live.changes import Change, fix_of, lines_of
from layout_explorer.kernels.front_ends.tilelang.live.nodes import Node, kind_of, tirx
from layout_explorer.kernels.front_ends.tilelang.live.program import (
    LAUNCH_THREADS,
    STATEMENT_KINDS,
    Program,
    number_of,
)
from layout_explorer.kernels.front_ends.tilelang.live.statements import Statement
from layout_explorer.kernels.front_ends.tilelang.live.touches import touches_of
from layout_explorer.kernels.front_ends.tilelang.points import index_of


class Staging(NamedTuple):
    """A fragment that is `written` is copied back afterwards."""

    statement: Statement
    buffer: Node
    written: bool
    is_replaced: bool  # the statement writes all of it and reads none, so no copy goes before


def stagings(program: Program, guilty: Sequence[Statement]) -> Iterator[Staging]:
    """What is only read comes first, and the smallest first."""
    found = {}
    for statement in guilty:
        if statement.role == "annotation":
            continue
        iterations, touches = touches_of(statement, program)
        buffers = program.buffers_of(statement)
        for name in dict.fromkeys(touch.buffer for touch in touches):
            own = [touch for touch in touches if touch.buffer == name]
            written = any(touch.writes for touch in own)
            if written and statement.role == "loop" and _may_race(statement, iterations, own):
                continue
            if not (written and statement.role == "gemm"):  # an accumulator must be a fragment
                replaced = written and _overwrites(statement, buffers[name])
                found[statement.number, name] = Staging(statement, buffers[name], written, replaced)
    return iter(
        sorted(found.values(), key=lambda x: (x.statement.role == "gemm", x.written, _bytes(x)))
    )


def _may_race(loop: Statement, iterations: tuple[int, ...], touches: Sequence[Touch]) -> bool:
    """In shared memory, an element that one iteration writes must be no other's to use."""
    inner = [node for node in nodes.walk(loop.node) if kind_of(node) in ("For", "While")]
    is_followed = iterations and all(map(nodes.is_parallel, inner))
    if not is_followed or not all(touch.index for touch in touches):
        return True
    users = defaultdict(set)
    written = set()
    for touch in touches:
        elements = list(zip(*(axis.tolist() for axis in index_of(touch, iterations)), strict=True))
        written |= set(elements) if touch.writes else set()
        for iteration, element in enumerate(elements):
            users[element].add(iteration)
    return any(len(users[element]) > 1 for element in written)


def _overwrites(statement: Statement, buffer: Node) -> bool:
    if statement.role not in ("copy", "reduce"):
        return False
    call = statement.node.value
    (source, _, _), (_, extents, _) = nodes.regions(call)
    is_whole = list(map(str, extents)) == list(map(str, buffer.shape))
    accumulates = statement.role == "reduce" and not call.args[-1]
    return is_whole and not accumulates and not source.buffer.same_as(buffer)


def _bytes(staging: Staging) -> int:
    return math.prod(map(int, staging.buffer.shape)) * nodes.bits_of(staging.buffer.dtype) // 8


def staged(program: Program, chosen: Sequence[Staging]) -> Change:
    names = _new_names(program, chosen)
    added: list[Node] = []

    def change(node: Node) -> Node | None:
        own = [each for each in chosen if each.statement.number == number_of(node)]
        for staging in own:
            node = _through_shared(node, staging, names[staging], added)
        return node if own else None

    def allocate(block: Node) -> Node:
        is_root = LAUNCH_THREADS in block.annotations
        used = nodes.everything_in(block) if is_root else []
        loads = [node.buffer for node in used if kind_of(node) == "BufferLoad"]
        own = [buffer for buffer in added if any(map(buffer.same_as, loads))]
        return nodes.changed_block(block, block.annotations, own)

    body = nodes.replaced(program.function.body, change, STATEMENT_KINDS)
    function = program.function.with_body(nodes.with_blocks(body, allocate))
    places = dict.fromkeys(each.statement.place for each in chosen)
    edits = [_edit(program, [x for x in chosen if x.statement.place == at], names) for at in places]
    buffers = listing(list(dict.fromkeys(each.buffer.name for each in chosen)))
    lines = lines_of([each.statement for each in chosen], program)
    size = sum(map(_bytes, chosen))
    description = f"Pass {buffers} through shared memory at {lines}, which takes {size:,} bytes."
    return Change(function, fix_of(description, edits))


def _new_names(program: Program, chosen: Sequence[Staging]) -> dict[Staging, str]:
    names: dict[Staging, str] = {}
    for staging in chosen:
        name = stem = f"{staging.buffer.name}_shared"
        number = 1
        while name in {*program.buffers, *program.source.names, *names.values()}:
            number += 1
            name = f"{stem}{number}"
        names[staging] = name
    return names


def _through_shared(node: Node, staging: Staging, name: str, added: list[Node]) -> Node:
    """A reduction works on fragments alone, so TileLang's own macro adds one, as we do here."""
    scopes = {name: "shared.dyn"}
    if staging.statement.role == "reduce":
        scopes[f"{name}_frag"] = "local.fragment"
    old = staging.buffer
    new = [tirx.decl_buffer(old.shape, old.dtype, n, scope=scope) for n, scope in scopes.items()]
    added += new
    hops = list(zip([old, *new], new, strict=False))
    there = [] if staging.is_replaced else [_copy(source, target) for source, target in hops]
    back = [_copy(target, source) for source, target in reversed(hops)] if staging.written else []
    return tirx.SeqStmt([*there, _using(node, old, new[-1]), *back])


def _copy(source: Node, target: Node) -> Node:
    regions = [nodes.whole_region(source, writes=False), nodes.whole_region(target, writes=True)]
    operation = tvm.ir.Op.get(f"{nodes.TILE_OPERATION}copy")
    return tirx.Evaluate(tirx.Call("handle", operation, regions))


def _using(statement: Node, old: Node, new: Node) -> Node:
    def change(node: Node) -> Node:
        if not node.buffer.same_as(old):
            return node
        if kind_of(node) == "BufferLoad":
            return tirx.BufferLoad(new, node.indices)
        return tirx.BufferStore(new, node.value, node.indices)

    kinds = ["tirx.BufferLoad", "tirx.BufferStore"]
    return tirx.stmt_functor.ir_transform(statement, None, change, kinds)


def _edit(program: Program, chosen: list[Staging], names: dict[Staging, str]) -> Edit | None:
    before = []
    after = []
    for staging in chosen:
        old = staging.buffer.name
        new = names[staging]
        before.append(f"{new} = {{T}}.alloc_shared({old}.shape, {old}.dtype)")
        if not staging.is_replaced:
            before.append(f"{{T}}.copy({old}, {new})")
        if staging.written:
            after.append(f"{{T}}.copy({new}, {old})")
    file, line = chosen[0].statement.place
    renamed = {each.buffer.name: names[each] for each in chosen}
    return program.source.wrapped(line, renamed, before, after) if file == program.file else None

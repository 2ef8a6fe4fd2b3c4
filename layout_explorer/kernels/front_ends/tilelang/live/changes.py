"""The usual fixes, each as a change to the function and as the same change to its source."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import named
from layout_explorer.kernels.fixes import Edit, Fix
from layout_explorer.kernels.front_ends.tilelang.live import nodes
from layout_explorer.kernels.front_ends.tilelang.live.nodes import Node, kind_of, tirx
from layout_explorer.kernels.front_ends.tilelang.live.program import (
    LAUNCH_THREADS,
    STATEMENT_KINDS,
    Program,
    number_of,
    without,
)
from layout_explorer.kernels.front_ends.tilelang.live.statements import Statement
from layout_explorer.kernels.operation import line_in

_POLICIES = {"FullRow": 1, "FullCol": 2, "Square": 0}
_POLICY = 8  # its place among the arguments of a plain gemm
_ABOUT_THREADS = re.compile("warp|lane|shfl|shuffle|ballot|barrier|thread|extern")
_THREAD_COUNTS = (32, 64, 128, 256, 512)


class Change(NamedTuple):
    function: Node
    fix: Fix


def fix_of(description: str, edits: Sequence[Edit | None]) -> Fix:
    """Edits are given only if all of them are known."""
    known = [edit for edit in edits if edit is not None]
    return Fix(description, tuple(dict.fromkeys(known)) if len(known) == len(edits) else ())


def lines_of(statements: Sequence[Statement], program: Program) -> str:
    places = sorted({each.place for each in statements})
    return named("line", [line_in(*place, program.file) for place in places])


def policies(program: Program, guilty: Sequence[Statement]) -> Iterator[Change]:
    """For the guilty products, and then for all of them."""
    products = [each for each in program.statements if _has_policy(each)]
    for chosen in dict.fromkeys([tuple(x for x in products if x in guilty), tuple(products)]):
        for name, policy in _POLICIES.items():
            if others := [x for x in chosen if int(x.node.value.args[_POLICY]) != policy]:
                value = f"{{T}}.GemmWarpPolicy.{name}"
                edits = [
                    program.source.with_keyword(each.line, "policy", value)
                    if each.file == program.file
                    else None
                    for each in others
                ]
                fix = fix_of(f"Use policy={name} in T.gemm at {lines_of(others, program)}.", edits)
                yield Change(_with_policy(program.function, others, policy), fix)


def _has_policy(statement: Statement) -> bool:
    return statement.name in ("T.gemm", "T.wgmma_gemm")


def _with_policy(function: Node, products: Sequence[Statement], policy: int) -> Node:
    numbers = {each.number for each in products}

    def change(node: Node) -> Node | None:
        if number_of(node) not in numbers:
            return None
        arguments = list(node.value.args)
        arguments[_POLICY] = policy
        return nodes.changed_call(node, arguments, node.value.annotations)

    return function.with_body(nodes.replaced(function.body, change, STATEMENT_KINDS))


def thread_counts(program: Program, guilty: Sequence[Statement]) -> Iterator[Change]:
    """The nearest first. None if the kernel may rely on the number that it has."""
    if len(program.launches) != 1 or _reads_thread_number(program) or _names_threads(program):
        return
    threads, *other_axes = map(int, program.launches[0].annotations[LAUNCH_THREADS])
    if other_axes != [1, 1]:
        return
    for count in sorted(_THREAD_COUNTS, key=lambda count: abs(math.log2(count / threads))):
        if count != threads and count <= NVIDIA.max_block_threads:
            edit = program.source.with_keyword(program.line, "threads", str(count))
            fix = fix_of(f"Use threads={count} in T.Kernel at line {program.line}.", [edit])
            yield Change(_with_threads(program.function, count), fix)


def _reads_thread_number(program: Program) -> bool:
    binds = (node for node in nodes.walk(program.function.body) if kind_of(node) == "Bind")
    numbers = [x.var for x in binds if nodes.called(x.value) == "tl.launch_thread_idx"]
    used = nodes.everything_in(program.launches[0])
    return any(node.same_as(number) for number in numbers for node in used)


def _names_threads(program: Program) -> bool:
    for node in nodes.everything_in(program.launches[0]):
        name = nodes.called(node) or getattr(node, "attr_key", "")
        is_partial_barrier = name.endswith("storage_sync") and len(node.args) > 1
        if is_partial_barrier or _ABOUT_THREADS.search(name):
            return True
    return False


def _with_threads(function: Node, count: int) -> Node:
    def change(block: Node) -> Node:
        if LAUNCH_THREADS not in block.annotations:
            return block
        sizes = [tirx.IntImm("int32", size) for size in (count, 1, 1)]
        return nodes.changed_block(block, dict(block.annotations) | {LAUNCH_THREADS: sizes})

    return function.with_body(nodes.with_blocks(function.body, change))


def fewer_annotations(program: Program, guilty: Sequence[Statement]) -> Iterator[Change]:
    for statement in guilty:
        if statement.role == "annotation":
            name = statement.node.name
            description = f"Leave the layout of {name} to TileLang, at line {statement.line}."
            fix = fix_of(description, [program.source.without_entry(statement.line, name)])
            yield Change(without(program.function, [statement]), fix)

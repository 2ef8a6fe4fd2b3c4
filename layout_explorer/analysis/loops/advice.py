"""Ways round a valid loop that TileLang rejects: another loop, or other layouts."""

import ast
import copy
import itertools
from collections.abc import Mapping

from layout_explorer.analysis.loops.model import Access, Loop
from layout_explorer.core.formulas.formula import coordinate_names

SHOULD_ACCEPT = " It should accept"  # from here on, the message gives the cure
_GEMM_CAVEAT = (
    "That cannot work where T.gemm fixes the layout, as it does for its operands and result."
)


def diagonal_access(loop: Loop, shapes: Mapping[str, tuple[int, ...]]) -> Access | None:
    """An access such as A[i, i], by a loop over the whole side of a square fragment."""
    if len(loop.extents) != 1:
        return None
    ((variable, extent),) = loop.extents.items()
    for access in loop.accesses:
        indices = [index.text for index in access.indices or ()]
        if indices == [variable, variable] and shapes.get(access.buffer) == (extent, extent):
            return access
    return None


def masked_loop(loop: Loop, shapes: Mapping[str, tuple[int, ...]]) -> str:
    """The loop over a diagonal as one over the whole square; empty if it is no such loop."""
    if diagonal_access(loop, shapes) is None:
        return ""
    ((row, extent),) = loop.extents.items()
    body = copy.deepcopy(loop.body)
    nodes = [node for statement in body for node in ast.walk(statement)]
    taken = {node.id for node in nodes if isinstance(node, ast.Name)}
    spare = itertools.chain(coordinate_names(4)[1:], (f"j{n}" for n in itertools.count()))
    column = next(name for name in spare if name not in taken)
    for node in nodes:
        match node:
            case ast.Subscript(
                ast.Name(id=name), ast.Tuple([ast.Name(id=a), ast.Name(id=b) as second])
            ):
                if name in shapes and a == b == row:
                    second.id = column
    mask = f"{row} == {column}"
    header = f"for {row}, {column} in T.Parallel({extent}, {extent}):"
    match body:
        case [ast.Assign([ast.Subscript() as target], value)] if ast.unparse(target).endswith(
            f"{column}]"
        ):
            element = ast.unparse(target)
            return (
                f"{header}\n    {element} = T.if_then_else({mask}, {ast.unparse(value)}, {element})"
            )
    lines = [line for statement in body for line in ast.unparse(statement).splitlines()]
    return "\n".join([header, f"    if {mask}:", *(f"        {line}" for line in lines)])


def way_out(masked: str, title: str, suggestion: Mapping[str, str]) -> tuple[str, str, str]:
    """What to add to the warning's message, its hint, and the code that ends the hint."""
    other_layout = f"{SHOULD_ACCEPT} {title}. {_GEMM_CAVEAT}" if suggestion else ""
    hint, snippet = "", ""
    if suggestion:
        snippet = "; ".join(f"{name}: {code}" for name, code in suggestion.items())
        hint = f"Where no T.gemm uses the buffer, annotate it with {title}. {snippet}"
    if masked:
        snippet = masked
        opening = f"{hint}. Or loop" if hint else "Loop"
        hint = f"{opening} over the whole tile behind a mask, which suits any layout:\n{masked}"
    return other_layout, hint or "Copy the data to shared memory, and loop there.", snippet

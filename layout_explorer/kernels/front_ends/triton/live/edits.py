"""Edits of a Triton kernel, or of its launch, that may cure its waste. Each is only a candidate."""

import ast
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np
import triton.language as tl

from layout_explorer.core.wording import listing
from layout_explorer.kernels.front_ends.ptx.tensors import Tensor
from layout_explorer.kernels.front_ends.python_edits import Function, is_call, with_source
from layout_explorer.kernels.front_ends.triton.live.calls import Call
from layout_explorer.kernels.trace import Draft, Proposal, Suspect

_PROVEN = 16  # Triton sees for itself that an argument is a multiple of this
_MOST_WARPS, _MOST_PHASES = 16, 32
_GONE = "\0"  # marks a line to be taken out
Change = Callable[[Function], Draft]


def call_of(call: Call, draft: Draft, is_edited: bool) -> Call:
    values = {name: draft.settings.get(name, value) for name, value in call.values.items()}
    options = {**call.options, **{k: x for k, x in draft.settings.items() if k not in values}}
    function = call.function
    if is_edited:
        twin = with_source(function.fn, draft.source)
        for parameter in _function(call, draft).node.args.args:
            if parameter.annotation and "constexpr" in ast.unparse(parameter.annotation):
                twin.__annotations__[parameter.arg] = tl.constexpr
        function = type(function)(twin, do_not_specialize=function.do_not_specialize)
    return replace(call, function=function, values=values, options=options)


def _function(call: Call, draft: Draft) -> Function:
    python = call.function.fn
    function = Function(draft, python.__name__, python.__code__.co_firstlineno)
    callees = (
        ast.unparse(each.func) for name in ("load", "store") for each in function.calls(name)
    )
    names = (callee.rpartition(".")[0] for callee in callees)
    function.language = next((x for x in names if x.partition(".")[0] in python.__globals__), "tl")
    return function


def proposals(
    call: Call, source: str, given: Mapping[str, Any], may_regrid: bool, suspects: Sequence[Suspect]
) -> Iterator[list[Proposal]]:
    def editing(description: str, target: str, change: Change) -> Proposal:
        return Proposal(description, target, lambda draft: change(_function(call, draft)))

    function = _function(call, Draft(source))
    if any(each.space == "global" for each in suspects):
        yield [editing(*each) for each in _constants(function, given)]
        yield [editing(*each) for each in _hints(function, given)]
        yield [editing("Move each interleaved pair with one access.", "pairs", _paired)]
    yield [editing(*each) for each in _swizzles(function, suspects)]
    warps = call.options.get("num_warps", 4)
    others = (warps // 2, warps // 4, warps // 8, 2 * warps)
    if not call.function.is_gluon():  # its layouts name their warps
        yield [_setting("num_warps", each) for each in others if 1 <= each <= _MOST_WARPS]
    for name, value in call.values.items() if may_regrid and callable(call.grid) else ():
        if "BLOCK" in name.upper() and type(value) is int:
            yield [_setting(name, factor * value) for factor in (2, 4, 8)]


def _setting(name: str, value: int) -> Proposal:
    def change(draft: Draft) -> Draft:
        return draft._replace(settings={**draft.settings, name: value})

    return Proposal(f"Launch it with {name}={value}.", name, change)


def _constants(function: Function, given: Mapping[str, Any]) -> Iterator[tuple[str, str, Change]]:
    """Those that Triton compiled with no knowledge of their factors."""

    def change(names: Sequence[str], edited: Function) -> Draft:
        own = [each for each in edited.node.args.args if each.arg in names]
        return edited.replaced(
            (each, each, f"{each.arg}: {edited.language}.constexpr") for each in own
        )

    parameters = (each.arg for each in function.node.args.args)
    names = [x for x in parameters if type(given.get(x)) is int and given[x] % _PROVEN]
    for chosen in dict.fromkeys([*((name,) for name in names), tuple(names)]):
        if chosen:
            yield f"Make {listing(chosen)} a constexpr.", "constants", partial(change, chosen)


def _hints(function: Function, given: Mapping[str, Any]) -> Iterator[tuple[str, str, Change]]:
    """For what is loaded from a table whose numbers all have a factor."""

    def factors(edited: Function) -> Iterator[tuple[ast.Call, str, int]]:
        for load in edited.calls("load"):
            names = [x.id for x in ast.walk(load) if isinstance(x, ast.Name)]
            name = next((x for x in names if isinstance(given.get(x), Tensor)), "")
            table = given[name].contents if name else None
            if table is not None and table.dtype.kind in "iu" and table.any():
                factor = math.gcd(int(np.gcd.reduce(table, axis=None)), _PROVEN)
                yield from [(load, name, factor)] * (factor > 1)

    def change(edited: Function) -> Draft:
        found = factors(edited)
        return edited.replaced(
            (x, x, f"{edited.language}.multiple_of({edited.text(x)}, {n})") for x, _, n in found
        )

    if facts := dict.fromkeys(
        f"{name} has only multiples of {n}" for _, name, n in factors(function)
    ):
        yield (
            f"Tell Triton that {listing(list(facts))}, as it does in this launch.",
            "hints",
            change,
        )


def _paired(function: Function) -> Draft:
    changes: list[tuple[Any, Any, str]] = []
    for block in function.blocks():
        done: set[ast.stmt] = set()
        for first, second in combinations(block, 2):
            joined = done.isdisjoint((first, second)) and _joined(function, first, second)
            if joined and _may_meet(block[block.index(first) : block.index(second) + 1]):
                kept, dropped = (
                    (first, second) if isinstance(first, ast.Assign) else (second, first)
                )
                changes += [(kept, kept, joined), (dropped, dropped, _GONE)]
                done |= {first, second}
    edited = function.replaced(changes)
    lines = [line for line in edited.source.split("\n") if not line.lstrip().startswith(_GONE)]
    return edited._replace(source="\n".join(lines))


def _may_meet(statements: list[ast.stmt]) -> bool:
    """Whether the last load may move up to the first, or the first store down to the last."""
    first, *between, last = statements
    loads = isinstance(first, ast.Assign)
    moved = last if loads else first

    def names(nodes: Sequence[ast.stmt], context: type) -> set[str]:
        found = (x for node in nodes for x in ast.walk(node) if isinstance(x, ast.Name))
        return {each.id for each in found if isinstance(each.ctx, context)}

    passed = [first, *between] if loads else between
    text = " ".join(map(ast.unparse, between))
    return (
        all(isinstance(each, ast.Assign | ast.AugAssign | ast.AnnAssign) for each in between)
        and not re.search(r"store|atomic|barrier" if loads else r"load|store|atomic|barrier", text)
        and names([moved], ast.expr_context).isdisjoint(names(passed, ast.Store))
        and names([moved], ast.Store).isdisjoint(names(between, ast.Load))
    )


def _joined(function: Function, first: ast.stmt, second: ast.stmt) -> str:
    """One statement for two accesses, if the second's address is the first's with a 1 added."""
    one: Any = getattr(first, "value", None)
    other: Any = getattr(second, "value", None)
    kind = next((x for x in ("load", "store") if is_call(one, x) and is_call(other, x)), "")
    if not kind or not _is_next(one.args[0], other.args[0]):
        return ""
    if _options(one, kind) != _options(other, kind):
        return ""
    own = function.language
    pointers = f"{_widened(function, one.args[0])} + {own}.arange(0, 2)"
    masks = [
        *one.args[1 + (kind == "store") :][:1],
        *(x.value for x in one.keywords if x.arg == "mask"),
    ]
    rest = [f"mask={_widened(function, mask)}" for mask in masks]
    rest += [function.text(each) for each in one.keywords if each.arg != "mask"]
    if kind == "store":
        values = f"{own}.join({function.text(one.args[1])}, {function.text(other.args[1])})"
        return f"{own}.store({', '.join([pointers, values, *rest])})"
    if not (isinstance(first, ast.Assign) and isinstance(second, ast.Assign)):
        return ""
    names = ", ".join(function.text(each.targets[0]) for each in (first, second))
    return f"{names} = {own}.split({own}.load({', '.join([pointers, *rest])}))"


def _options(call: ast.Call, kind: str) -> list[str]:
    """Its mask and its like."""
    return [ast.unparse(each) for each in (*call.args[1 + (kind == "store") :], *call.keywords)]


def _widened(function: Function, node: ast.expr) -> str:
    return f"{function.language}.expand_dims({function.text(node)}, -1)"


def _is_next(first: ast.expr, second: ast.expr) -> bool:
    def terms(node: ast.expr) -> list[str]:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return [*terms(node.left), *terms(node.right)]
        return [] if ast.unparse(node) == "0" else [ast.unparse(node)]

    return sorted([*terms(first), "1"]) == sorted(terms(second))


def _swizzles(function: Function, suspects: Sequence[Suspect]) -> Iterator[tuple[str, str, Change]]:
    """Of Gluon's buffers."""

    def change(vector: int, phases: int, edited: Function) -> Draft:
        def written(call: ast.Call) -> str:
            order = next((x.value for x in call.keywords if x.arg == "order"), None) or call.args[3]
            return f"{edited.text(call.func)}({vector}, 1, {phases}, {edited.text(order)})"

        return edited.replaced((x, x, written(x)) for x in edited.calls("SwizzledSharedLayout"))

    is_wanted = any(each.space == "shared" for each in suspects)
    if is_wanted and any(function.calls("SwizzledSharedLayout")):
        for vector, phases in product((1, 4, 8), (_MOST_PHASES, 8)):
            yield "Swizzle the shared buffer.", "swizzle", partial(change, vector, phases)

"""Edits of a TileLang kernel that may cure its waste. Each is only a candidate."""

import ast
import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import tilelang

from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends.python_edits import (
    Function,
    is_call,
    source_of,
    with_source,
)
from layout_explorer.kernels.trace import Draft, Proposal, Suspect, Trace, Workshop

# For a buffer of that name, the simplest first.
_LAYOUTS = (
    "tilelang.layout.make_swizzled_layout({0})",
    "T.Layout({0}.shape, lambda i, j: (i, j ^ i % 32))",
    "T.Layout({0}.shape, lambda i, j: (i, j ^ i % 32 * 2))",
    "T.Layout({0}.shape, lambda i, j: (i, j ^ i % 8 * 4))",
)
_SERIAL = ("serial", "Serial", "range", "grid")
Finder = Callable[[Draft], Function]


def proposals(find: Finder, source: str, suspects: Sequence[Suspect]) -> Iterator[list[Proposal]]:
    function = find(Draft(source))
    yield from _swizzles(find, suspects)
    lines = {each.line for each in suspects}
    for place, loop in enumerate(_loops(function)):
        if not lines.isdisjoint(range(loop.lineno, (loop.end_lineno or 0) + 1)):
            where = f"the loop at line {loop.lineno}"
            if is_call(loop.iter, "Parallel") and isinstance(loop.target, ast.Tuple):
                yield [
                    Proposal(f"Exchange the axes of {where}.", where, partial(_turned, find, place))
                ]
            elif any(is_call(loop.iter, name) for name in _SERIAL):
                yield [
                    Proposal(f"Make {where} a T.Parallel.", where, partial(_parallel, find, place))
                ]


def _swizzles(find: Finder, suspects: Sequence[Suspect]) -> Iterator[list[Proposal]]:
    for name in dict.fromkeys(each.array for each in suspects if each.space == "shared"):
        change = partial(_annotated, find, name)
        yield [
            Proposal(f"Swizzle {name}.", name, partial(change, x.format(name))) for x in _LAYOUTS
        ]


def finder(python: Any) -> Finder:
    return partial(Function, name=python.__name__, line=python.__code__.co_firstlineno)


def workshop_without_tensors(builder: Any, trace_of: Callable[[Any], Trace]) -> Workshop | None:
    """With no outputs to compare, only swizzles are tried, which cannot change any."""
    python = getattr(getattr(builder, "func", None), "orig_func", builder)
    if not (inspect.isfunction(python) and (source := source_of(python))):
        return None

    @cache
    def traced(text: str) -> Trace:
        twin = with_source(python, text)
        if python is not builder:
            twin = tilelang.jit(twin, out_idx=builder.out_idx, pass_configs=builder.pass_configs)
        try:
            return trace_of(builder if text == source else twin)
        except Exception as error:  # an edit may fail anywhere in the compiler
            raise LayoutError(str(error)) from None

    def rerun(draft: Draft) -> Trace:
        return traced(draft.source)

    return Workshop(source, partial(_swizzles, finder(python)), rerun, rerun)


def _loops(function: Function) -> list[ast.For]:
    loops = (node for node in ast.walk(function.node) if isinstance(node, ast.For))
    return sorted(loops, key=lambda loop: loop.lineno)


def _annotated(find: Finder, name: str, layout: str, draft: Draft) -> Draft:
    """After the last of the allocations beside the buffer's own."""
    function = find(draft)
    for block in function.blocks():
        made = [x for x in block if isinstance(x, ast.Assign) and "alloc_" in ast.unparse(x.value)]
        if any(ast.unparse(each.targets[0]) == name for each in made):
            last = made[-1]
            line = f"{function.indent(last)}T.annotate_layout({{{name}: {layout}}})"
            return function.replaced([(last, last, f"{function.text(last)}\n{line}")])
    return draft


def _turned(find: Finder, place: int, draft: Draft) -> Draft:
    function = find(draft)
    loop: Any = _loops(function)[place]
    pairs = (loop.target.elts[-2:], loop.iter.args[-2:])
    return function.replaced(
        (old, old, function.text(new))
        for pair in pairs
        for old, new in zip(pair, pair[::-1], strict=True)
    )


def _parallel(find: Finder, place: int, draft: Draft) -> Draft:
    """A parallel loop that is its whole body becomes its last axes."""
    function = find(draft)
    loop: Any = _loops(function)[place]
    inner = loop.body[0]
    if len(loop.body) > 1 or not (isinstance(inner, ast.For) and is_call(inner.iter, "Parallel")):
        return function.replaced([(loop.iter.func, loop.iter.func, "T.Parallel")])
    names = ", ".join(function.text(each.target) for each in (loop, inner))
    sizes = ", ".join(map(function.text, (*loop.iter.args, *getattr(inner.iter, "args", ()))))
    body = "".join(f"\n{function.indent(inner)}{function.text(each)}" for each in inner.body)
    return function.replaced([(loop, loop, f"for {names} in T.Parallel({sizes}):{body}")])

"""`check_loop`: read a parallel loop, apply the exact rule, and say what TileLang will do."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from layout_explorer.analysis.loops import advice, tilelang_limits
from layout_explorer.analysis.loops.context import FRAGMENT, GLOBAL, SHARED
from layout_explorer.analysis.loops.coverage import (
    coverage_findings,
    unchecked_buffers,
    unexplained_error,
)
from layout_explorer.analysis.loops.model import Loop, Question
from layout_explorer.analysis.loops.races import race_findings
from layout_explorer.analysis.loops.reading import checked_constants, read_loop
from layout_explorer.analysis.loops.rule import LoopCheck, apply_rule
from layout_explorer.analysis.loops.supply import MOST_THREADS, Supply
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.wording import brief, count
from layout_explorer.notations.reading import as_fragment
from layout_explorer.notations.tilelang.errors import explain_if_no_loop


def check_loop(
    source: str,
    fragments: Mapping[str, Any],
    threads: int | None = None,
    constants: Mapping[str, int] | str | None = None,
    *,
    line: int | None = None,
) -> LoopCheck:
    """Check a T.Parallel loop in a block of `threads`, given the layouts of its fragments.

    `source` is the loop, with any lines of its kernel around it; of several, `line` picks one.
    `constants` gives values to names, such as block_M, that the text leaves open.

    >>> rows = Fragment((4, 4), "i, j")
    >>> check_loop("for i in T.Parallel(n): A[i, i] = 0", {"A": rows}, 4, {"n": 4}).verdict
    'no faults in A'
    """
    if not isinstance(fragments, Mapping):
        raise LayoutError(f"fragments must be a dict of layouts by name, not {brief(fragments)}.")
    if threads is not None:
        threads = whole_number(threads, "threads", most=MOST_THREADS)
    if line is not None:
        line = whole_number(line, "line")
    supply = Supply(fragments)
    known = checked_constants(constants)
    loop, layouts = _loop_and_layouts(source, supply, known, line)
    block, assumptions = _block(loop, layouts, threads)
    if threads and loop.threads not in (None, threads):
        message = f"The kernel has {loop.threads:,} threads, but was checked with {threads:,}."
        hint = "Leave threads empty to use the kernel's own."
        assumptions.append(Finding("other_threads", "warning", message, hint))
    result = apply_rule(loop, layouts, block)
    if result.ok:
        result = _with_advice(result, block)
    findings = [
        *result.findings,
        *assumptions,
        *supply.findings,
        *race_findings(loop, result.touches, layouts),
        *coverage_findings(loop, layouts, fragments),
    ]
    findings += unexplained_error(loop, layouts, tuple(findings))
    question = Question(source, dict(fragments), threads, known, line)
    return replace(result, findings=tuple(findings), question=question)


def _loop_and_layouts(
    source: str, supply: Supply, constants: Mapping[str, int], line: int | None
) -> tuple[Loop, dict[str, Fragment]]:
    try:
        loop = read_loop(source, supply.shape_of, constants, line)
    except LayoutError as error:
        explain_if_no_loop(source)
        raise LayoutError(str(error), argument=error.argument or "source") from None
    used = dict.fromkeys(access.buffer for access in loop.accesses)
    layouts = {name: supply.layouts[name] for name in used if name in supply.layouts}
    for name in layouts:
        if loop.kinds.get(name) in (SHARED, GLOBAL):
            message = (
                f"{name} is declared in {loop.kinds[name]} memory, but is given as a fragment."
            )
            raise LayoutError(message, argument="fragments")
    in_memory = {name: SHARED for name in used if name in supply.given and name not in layouts}
    return loop._replace(kinds=in_memory | dict(loop.kinds)), layouts


def _block(
    loop: Loop, layouts: Mapping[str, Fragment], threads: int | None
) -> tuple[range, list[Finding]]:
    """The threads that run the loop, and what had to be assumed about them."""
    ranges = {layout.threads for layout in layouts.values()}
    size = threads or loop.threads
    if size is None:
        if not layouts:
            return range(1), []
        size = max(own.stop for own in ranges)
        message = f"The block is taken to have {count(size, 'thread')}, as the layouts need."
        return range(size), [Finding("assumed", "note", message)]
    first = min((own.start for own in ranges), default=0)
    all_are_shifted = first > 0 and ranges == {range(first, first + size)}
    if all_are_shifted:
        message = (
            f"The kernel's {size} threads are taken to be {first} to {first + size - 1}, where the "
            "layouts are. Warp specialisation puts its producers before them."
        )
        return range(first + size), [Finding("assumed", "note", message)]
    return range(whole_number(size, "threads", most=MOST_THREADS)), []


def _with_advice(result: LoopCheck, block: range) -> LoopCheck:
    """With a warning and a way out, if TileLang is likely to reject the loop."""
    loop = result.loop
    layouts = result.fragments
    lacking = unchecked_buffers(loop, layouts, FRAGMENT)
    shapes = {name: loop.shapes[name] for name in lacking if name in loop.shapes}
    shapes |= {name: layout.shape for name, layout in layouts.items()}
    reason = _objection_without_layouts(loop, lacking, shapes)
    if not reason:
        reason = tilelang_limits.objection(loop, layouts, result.touches)
    if not reason:
        return result
    if lacking:
        opening = "TileLang is likely to reject the loop."
        title = ""
        suggestion: dict[str, str] = {}
    else:
        opening = "The loop is valid, but TileLang is likely to reject it."
        title, suggestion = _acceptable_layouts(loop, layouts, block)
    masked = advice.masked_loop(loop, shapes)
    other_layout, hint, snippet = advice.way_out(masked, title, suggestion)
    message = f"{opening} {reason}{other_layout}"
    warning = Finding("tilelang_rejects", "warning", message, hint, snippet=snippet)
    return replace(result, findings=(warning,), suggestion=suggestion, masked_loop=masked)


def _objection_without_layouts(
    loop: Loop, lacking: list[str], shapes: Mapping[str, tuple[int, ...]]
) -> str:
    """What is wrong whatever the layouts of the `lacking` fragments are; empty if nothing."""
    if not lacking:
        return ""
    diagonal = advice.diagonal_access(loop, shapes)
    if diagonal and diagonal.buffer in lacking:
        return (
            f"{diagonal.text} walks a diagonal. In most layouts the thread then uses some digits "
            "of the variable twice, and TileLang cannot invert that: 'Cannot prove divisible'."
        )
    accesses = [access for access in loop.accesses if access.buffer in lacking]
    return tilelang_limits.two_indices(accesses)


def _acceptable_layouts(
    loop: Loop, layouts: Mapping[str, Fragment], block: range
) -> tuple[str, dict[str, str]]:
    """The first alternative that passes: its title, and each fragment's code."""
    for title, codes in tilelang_limits.alternatives(layouts, len(block)):
        others = {name: as_fragment(code, name) for name, code in codes.items()}
        tried = apply_rule(loop, others, block)
        if tried.ok and not tilelang_limits.objection(loop, others, tried.touches):
            return title, codes
    return "", {}

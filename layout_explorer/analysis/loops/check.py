"""`check_loop`: the exact rule for a parallel loop over fragments, applied by enumeration.

The threads that own what an iteration writes are exactly those that run it, and each of them must
own all that it reads. An iteration that writes no fragment needs any one owner of all its reads.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from layout_explorer.analysis.loops import tilelang_limits
from layout_explorer.analysis.loops.ownership import (
    Demand,
    Touches,
    all_touches,
    demands,
    threads_in,
)
from layout_explorer.analysis.loops.syntax import Loop, read_loop
from layout_explorer.core import limits
from layout_explorer.core.arrays import Flags, Ints, coordinates_of, run_starts
from layout_explorer.core.finding import Finding, LayoutError, errors
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.result import Result
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import brief, cell, count, listing, named, times
from layout_explorer.notations.reading import as_fragment

MOST_THREADS = 4 * NVIDIA.max_block_threads


@dataclass(frozen=True, eq=False, repr=False)
class LoopCheck(Result):
    """A finding's `cells` are iterations, unless it is a fault of a layout itself.

    If TileLang is likely to reject a valid loop, `suggestion` may give layouts that it accepts.
    """

    fragments: Mapping[str, Fragment]
    findings: tuple[Finding, ...]
    suggestion: Mapping[str, str]
    _loop: Loop
    _touches: Sequence[Touches]
    _state: Ints  # by iteration: an index into _demands
    _demands: Sequence[Demand]
    _faulty: Flags  # by iteration

    @cached_property
    def iteration_threads(self) -> list[list[int]]:
        """For each iteration, row-major: the threads that run it, or none if none can."""
        threads = [demand.threads for demand in self._demands]
        return [list(threads[state]) for state in self._state.tolist()]


def check_loop(source: str, fragments: Mapping[str, Any], threads: int) -> LoopCheck:
    """Check a T.Parallel loop in a block of `threads`. Buffers not in `fragments` are global.

    >>> rows = Fragment((4, 4), "i, j")
    >>> check_loop("for i in T.Parallel(4): A[i, i] = 0", {"A": rows}, 4).iteration_threads
    [[0], [1], [2], [3]]
    """
    if not isinstance(fragments, Mapping):
        raise LayoutError(f"fragments must be a dict of layouts by name, not {brief(fragments)}.")
    block = range(limits.whole_number(threads, "threads", most=MOST_THREADS))
    try:
        loop = read_loop(source, fragments)
    except LayoutError as error:
        raise LayoutError(str(error), argument="source") from None
    used = dict.fromkeys(access.buffer for access in loop.accesses if access.buffer in fragments)
    layouts = {name: as_fragment(fragments[name], name)._replace(name=name) for name in used}
    for name, layout in layouts.items():
        limits.whole_number(layout.threads.stop, f"The thread count of {name}", most=MOST_THREADS)
    result = _exactly(loop, layouts, block)
    notes = [*_order_findings(result)]
    if unused := [name for name in fragments if name not in used]:
        others = list(dict.fromkeys(a.buffer for a in loop.accesses if a.buffer not in used))
        message = f"The loop does not use {listing(unused, last='or')}."
        notes.append(
            Finding("unused_fragment", "note", message, f"Taken as global: {listing(others)}.")
        )
    if result.ok and (reason := tilelang_limits.objection(loop, layouts, result._touches)):
        title, suggestion = _acceptable_layouts(loop, layouts, block)
        calls = "; ".join(f"{name}: {code}" for name, code in suggestion.items())
        hint = (
            f"Try {title}. {calls}"
            if suggestion
            else "Copy the data to shared memory, and loop there."
        )
        message = f"The loop is valid, but TileLang is likely to reject it. {reason}"
        notes.append(Finding("tilelang_rejects", "warning", message, hint))
        result = replace(result, suggestion=suggestion)
    return replace(result, findings=(*result.findings, *notes))


def _acceptable_layouts(
    loop: Loop, layouts: Mapping[str, Fragment], block: range
) -> tuple[str, dict[str, str]]:
    for title, codes in tilelang_limits.alternatives(layouts, len(block)):
        others = {name: as_fragment(code, name) for name, code in codes.items()}
        tried = _exactly(loop, others, block)
        if tried.ok and not tilelang_limits.objection(loop, others, tried._touches):
            return title, codes
    return "", {}


def _exactly(loop: Loop, layouts: Mapping[str, Fragment], block: range) -> LoopCheck:
    touches = all_touches(loop, layouts)
    state, distinct = demands(touches, layouts, math.prod(loop.extents.values()), block)
    findings = [fault for layout in layouts.values() for fault in _layout_faults(layout, block)]
    faulty = np.zeros(len(state), bool)
    for finding, iterations in (
        *_stray_accesses(loop, layouts, touches),
        *_clashes(loop, touches, state, distinct),
    ):
        faulty |= iterations
        if not any(finding.message == earlier.message for earlier in findings):
            findings.append(finding)
    return LoopCheck(layouts, tuple(findings), {}, loop, touches, state, distinct, faulty)


def _layout_faults(layout: Fragment, block: range) -> Iterator[Finding]:
    yield from (replace(fault, cells=()) for fault in errors(layout.findings))
    if (needed := int(layout.placements.thread.max(initial=0)) + 1) > len(block):
        yield Finding(
            "too_few_threads",
            "error",
            f"{layout.name} is spread over {count(needed, 'thread')}, but the block "
            f"has {len(block)}, "
            f"so nothing runs for the elements on thread {len(block)} and above.",
            f"Launch {needed} threads, or give {layout.name} a layout for {len(block)}.",
        )


def _at(loop: Loop, iteration: int) -> tuple[str, tuple[int, ...]]:
    point = coordinates_of(iteration, tuple(loop.extents.values()))
    return ", ".join(f"{name} = {x}" for name, x in zip(loop.extents, point, strict=True)), point


def _touched(touch: Touches, iteration: int, step: int) -> str:
    return cell(touch.access.buffer, [values[iteration, step] for values in touch.coordinates])


def _stray_accesses(
    loop: Loop, layouts: Mapping[str, Fragment], touches: Sequence[Touches]
) -> Iterator[tuple[Finding, Flags]]:
    reported = set()
    for touch in touches:
        if (layout := layouts.get(touch.access.buffer)) is None or touch.access.text in reported:
            continue
        stray = touch.happens & (touch.elements(layout.shape) < 0)
        if stray.any():
            reported.add(touch.access.text)
            iteration, step = np.argwhere(stray)[0]
            where, point = _at(loop, iteration)
            message = (
                f"At {where}, {_touched(touch, iteration, step)} is outside the "
                f"{times(layout.shape)} "
                f"fragment {layout.name} ({count(int(stray.any(axis=1).sum()), 'iteration')})."
                f"\n{touch.access.quote}\n"
            )
            hint = "Shorten the loop, or guard the access with `if`. TileLang may not warn of this."
            yield (
                Finding("out_of_range", "error", message, hint, cells=(point,)),
                np.asarray(stray.any(axis=1)),
            )


def _clashes(
    loop: Loop, touches: Sequence[Touches], state: Ints, distinct: Sequence[Demand]
) -> Iterator[tuple[Finding, Flags]]:
    culprits = np.array([demand.clash.touches if demand.clash else -1 for demand in distinct])[
        state
    ]
    for number in np.unique(culprits[culprits >= 0]).tolist():
        iteration, touch = int(np.argmax(culprits == number)), touches[number]
        demand, name = distinct[state[iteration]], touch.access.buffer
        assert demand.clash is not None
        needed, held = threads_in(demand.clash.needed), threads_in(demand.clash.held)
        where, point = _at(loop, iteration)
        element = (
            f"{_touched(touch, iteration, demand.clash.step)}, held by {named('thread', held, 4)}"
        )
        runners = named("thread", needed, 4)
        if touch.access.writes:
            problem = f"writes {element}, but also an element held by {runners}"
            hint = "Give everything that is written the same owners, or split the loop."
        else:
            runs = (
                f"runs on {runners}, for what it writes"
                if demand.writes
                else f"has its other reads on {runners}"
            )
            problem = f"{runs}, but reads {element}"
            hint = (
                f"Registers are private. Match {name}'s layout to the loop, replicate it, or copy "
                "it through shared memory."
            )
        affected = count(int((culprits == number).sum()), "iteration")
        message = f"{name}: the iteration {where} {problem} ({affected}).\n{touch.access.quote}\n"
        finding = Finding(
            demand.clash.code, "error", message, hint, cells=(point,), threads=tuple(needed)
        )
        yield finding, culprits == number


def _order_findings(result: LoopCheck) -> Iterator[Finding]:
    """An element that one iteration writes and another touches."""
    for name in dict.fromkeys(t.access.buffer for t in result._touches if t.access.writes):
        mine = [touch for touch in result._touches if touch.access.buffer == name]
        mine = [touch for touch in mine if len(touch.coordinates) == len(mine[0].coordinates)]
        columns = np.hstack(
            [
                np.stack(
                    [
                        *(values[t.happens] for values in t.coordinates),
                        np.nonzero(t.happens)[0],
                        np.full(t.happens.sum(), n),
                    ]
                )
                for n, t in enumerate(mine)
            ]
        )
        *point, iteration, source = columns[:, np.lexsort(columns[::-1])]
        element = np.cumsum(run_starts(*point)) - 1
        writes = np.array([touch.access.writes for touch in mine])[source]
        visitors = np.bincount(element[run_starts(element, iteration)])
        if len(shared := np.flatnonzero(writes & (visitors[element] > 1))):
            row = shared[0]
            other = np.argmax((element == element[row]) & (iteration != iteration[row]))
            (first, a), (second, b) = (_at(result._loop, iteration[n]) for n in (row, other))
            written = (
                cell(name, [x[row] for x in point])
                if name in result.fragments
                else f"one element of {name}"
            )
            yield Finding(
                "order_dependent",
                "warning",
                "The result can depend on order: "
                f"{written} is written at "
                f"{first}, and {'written' if writes[other] else 'read'} at {second}."
                f"\n{mine[source[row]].access.quote}\n",
                "Use a reduction, an inner serial loop, or a second buffer.",
                cells=(a, b),
            )

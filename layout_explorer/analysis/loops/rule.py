"""The exact rule for a parallel loop over fragments, applied by enumeration.

The threads that own what an iteration writes are exactly those that run it, and each of them must
own all that it reads. An iteration that writes no fragment needs any one owner of all its reads.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from layout_explorer.analysis.loops.context import FRAGMENT
from layout_explorer.analysis.loops.coverage import unchecked_buffers
from layout_explorer.analysis.loops.model import Loop, Question
from layout_explorer.analysis.loops.ownership import (
    Demand,
    Touches,
    all_touches,
    demands,
    threads_in,
)
from layout_explorer.core.arrays import Flags, Ints, coordinates_of
from layout_explorer.core.finding import NOT_CHECKED, Finding, errors
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.result import Result
from layout_explorer.core.wording import cell, count, listing, named, times


@dataclass(frozen=True, eq=False, repr=False)
class LoopCheck(Result):
    """A finding's `cells` are iterations, unless it is a fault of a layout itself.

    If TileLang is likely to reject a valid loop, `suggestion` may give layouts that it accepts,
    and `masked_loop` another loop.
    """

    fragments: Mapping[str, Fragment]
    """The layouts that were checked, by their buffers' names."""
    findings: tuple[Finding, ...]
    suggestion: Mapping[str, str]
    """Layouts that TileLang is likely to accept, as code, by their buffers' names."""
    loop: Loop
    touches: Sequence[Touches]
    demand_number: Ints  # by iteration: an index into demands
    demands: Sequence[Demand]
    faulty: Flags  # by iteration
    masked_loop: str = ""
    """Another loop that TileLang is likely to accept, or else empty."""
    question: Question | None = None

    @cached_property
    def iteration_threads(self) -> list[list[int]]:
        """For each iteration, row-major: the threads that run it, or none if none can.

        Iterations with the same threads share one list.
        """
        threads = [demand.threads for demand in self.demands]
        return [threads[state] for state in self.demand_number.tolist()]

    @property
    def verdict(self) -> str:
        """What was found, and how much of the loop that covers."""
        faults = [fault for fault in errors(self.findings) if fault.code not in NOT_CHECKED]
        lacking = unchecked_buffers(self.loop, self.fragments, FRAGMENT)
        assumed = unchecked_buffers(self.loop, self.fragments, "")
        if faults:
            verdict = count(len(faults), "fault")
        elif lacking:
            return f"no verdict without a layout for {listing(lacking)}"
        elif not self.fragments:
            verdict = "no fragment was checked"
        elif any(finding.code == "tilelang_rejects" for finding in self.findings):
            verdict = "valid, but TileLang is likely to reject it"
        else:
            verdict = f"no faults in {listing(list(self.fragments))}"
        if lacking:
            verdict += f"; {listing(lacking)} not checked"
        verdict += "".join(f"; {gap}" for gap in self._gaps())
        return f"{verdict}; {listing(assumed)} taken as global" if assumed else verdict

    @property
    def complete(self) -> bool:
        """Whether all that the loop does with its fragments was followed."""
        return not (self._gaps() or unchecked_buffers(self.loop, self.fragments, FRAGMENT))

    def _gaps(self) -> list[str]:
        gaps = {
            f"{listing(self.loop.calls)} not followed": self.loop.calls,
            "a condition on the thread not followed": self.loop.thread_limits,
        }
        return [gap for gap, cause in gaps.items() if cause and self.fragments]


def apply_rule(loop: Loop, layouts: Mapping[str, Fragment], block: range) -> LoopCheck:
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


def iteration_named(loop: Loop, iteration: int) -> tuple[str, tuple[int, ...]]:
    point = coordinates_of(iteration, tuple(loop.extents.values()))
    values = dict(zip(loop.extents, point, strict=True))
    values |= {name: trips[values[name]] for name, trips in loop.outer.items()}
    return ", ".join(f"{name} = {value}" for name, value in values.items()), point


def _touched(touch: Touches, iteration: int, step: int) -> str:
    return cell(touch.access.buffer, [values[iteration, step] for values in touch.coordinates])


def _doubt(touch: Touches) -> str:
    tests = [f"`{test}`" for test in touch.access.open_tests]
    return f" It depends on {listing(tests)}, which was taken to go either way." if tests else ""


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
            where, point = iteration_named(loop, iteration)
            message = (
                f"At {where}, {_touched(touch, iteration, step)} is outside the "
                f"{times(layout.shape)} "
                f"fragment {layout.name} ({count(int(stray.any(axis=1).sum()), 'iteration')})."
                f"\n{touch.access.quote}\n"
            )
            hint = "Shorten the loop, or guard the access with `if`. TileLang may not warn of this."
            hint += _doubt(touch)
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
        iteration = int(np.argmax(culprits == number))
        touch = touches[number]
        demand = distinct[state[iteration]]
        name = touch.access.buffer
        assert demand.clash is not None
        needed = threads_in(demand.clash.needed)
        held = threads_in(demand.clash.held)
        where, point = iteration_named(loop, iteration)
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
        hint += _doubt(touch)
        affected = count(int((culprits == number).sum()), "iteration")
        message = f"{name}: the iteration {where} {problem} ({affected}).\n{touch.access.quote}\n"
        finding = Finding(
            demand.clash.code, "error", message, hint, cells=(point,), threads=tuple(needed)
        )
        yield finding, culprits == number

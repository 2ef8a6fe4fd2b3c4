"""The trace of one program of a capture. It needs no TileLang."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from layout_explorer.analysis.access.ops import COPY
from layout_explorer.core.arch import compute_capability, warp_size_of
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.limits import MAX_ID
from layout_explorer.core.wording import brief, listing
from layout_explorer.kernels import remarks
from layout_explorer.kernels.arguments import three_axes
from layout_explorer.kernels.front_ends.tilelang.capture import BLOCKS, TESTED, Capture
from layout_explorer.kernels.front_ends.tilelang.conflict import Conflict
from layout_explorer.kernels.front_ends.tilelang.following import Follower
from layout_explorer.kernels.front_ends.tilelang.layouts import layouts_of, lines_of, menu_of
from layout_explorer.kernels.front_ends.tilelang.points import FEW_POINTS, MAX_POINTS, evaluated
from layout_explorer.kernels.front_ends.tilelang.sharing import shared_capture, with_plain_messages
from layout_explorer.kernels.front_ends.tilelang.sites import TileLangDialect, planned_sites
from layout_explorer.kernels.trace import (
    Alternative,
    Argument,
    Doubt,
    Emit,
    Number,
    Position,
    Program,
    Site,
    Trace,
    Variations,
)

_ASSUMED = 1024


def trace_of(capture: Capture, args: Mapping[str, Any], program: int | Sequence[int]) -> Trace:
    place = three_axes(program, "program", 0)
    capture = with_plain_messages(capture)
    layouts = layouts_of(capture, capture.layouts)
    arguments = _arguments(capture, args)
    scalars = {each.name: each.value for each in arguments}
    grid = tuple(int(evaluated(size, _constants(scalars, place))) for size in capture.grid)
    if any(number >= size for number, size in zip(place, grid, strict=False)):
        raise LayoutError(f"Program {place} is not in a grid of {grid}.", argument="program")
    planned = planned_sites(capture, layouts, _constants(scalars, place))
    conflict = capture.failure and Conflict(capture, capture.failure, layouts)
    unfollowed = [*_scratch(capture), *(conflict.sites() if conflict else ())]

    def play(emit: Emit) -> None:
        Follower(capture.arch, _constants(scalars, place), MAX_POINTS, emit).follow(planned)
        for site in unfollowed:
            emit(Doubt(site, site.reason, hides_visits=True))
        for finding in (*(conflict.findings() if conflict else ()), *_on_capture(capture)):
            emit(finding)

    def replay(values: Mapping[str, Number], other: Program, emit: Emit) -> None:
        constants = _constants(scalars | dict(values), other)
        Follower(capture.arch, constants, FEW_POINTS, emit).follow(planned)

    guessed = [each.name for each in arguments if each.assumed]
    alternatives = (
        Alternative(dict.fromkeys(guessed, 1), is_smallest=True),
        Alternative(dict.fromkeys(guessed, _ASSUMED + 1)),
    )
    return Trace(
        capture.name,
        play,
        sites=[*(each.site for each in planned), *unfollowed],
        arch=capture.arch,
        sources={capture.file: {line.number: line.text for line in capture.source}},
        program=place,
        arguments=arguments,
        variations=Variations(alternatives, grid if len(grid) == len(BLOCKS) else None, replay),
        dialect=TileLangDialect(),
        layouts=layouts,
        distinct_layouts=menu_of(capture, layouts),
        layout_lines={name: line for name, line in lines_of(capture).items() if name in layouts},
        fixes=capture.failure.fixes if capture.failure else (),
        boxes={"capture": shared_capture(capture)},
    )


def explained_by_capture(launch: Trace, capture: Capture) -> Trace:
    """The launch of this capture's PTX."""
    reader = trace_of(shared_capture(capture), {}, 0)
    boxes = {**launch.boxes, **reader.boxes}
    return replace(launch, explained_by=reader, layouts=reader.layouts, boxes=boxes)


def _constants(scalars: Mapping[str, Number], program: Program) -> dict[str, int]:
    numbers = {name: value for name, value in scalars.items() if isinstance(value, int)}
    return numbers | dict(zip(BLOCKS, program, strict=True))


def _scratch(capture: Capture) -> Iterator[Site]:
    for line in capture.scratch_lines:
        positions = (Position(capture.file, line),)
        yield Site("other", positions, name="reduction", reason=remarks.SCRATCH)


def _arguments(capture: Capture, given: Mapping[str, Any]) -> tuple[Argument, ...]:
    if capture.failure and given:
        raise LayoutError(
            "This kernel's sizes were built in before its layouts conflicted, so no argument can "
            "be set here. To build it with others, call inspect_kernel(kernel, args) again.",
            argument="args",
        )
    if strangers := [name for name in given if name not in capture.scalars]:
        known = f"Only {listing(capture.scalars)}" if capture.scalars else "Nothing"
        raise LayoutError(
            f"No address depends on an argument {listing([*map(brief, strangers)], last='or')}. "
            f"{known} can be set once the kernel is built.",
            argument="args",
        )
    try:
        return tuple(
            Argument(
                name, whole_number(given.get(name, _ASSUMED), name, -MAX_ID), name not in given
            )
            for name in capture.scalars
        )
    except LayoutError as error:
        raise LayoutError(str(error), argument="args") from None


def _on_capture(capture: Capture) -> Iterator[Finding]:
    if capture.runs and not remarks.no_rule(capture.arch, SHARED, warp_size_of(capture.arch)):
        yield from remarks.on_arch(capture.arch)
    accesses = (access for run in capture.runs for access in run.accesses)
    if compute_capability(capture.arch) and any(COPY in x.instruction for x in accesses):
        yield remarks.COPY_LOWER_BOUND
    if capture.arch_is_assumed:
        message = f"The kernel names no target, so it was lowered for {capture.arch}."
        yield Finding("assumed_arch", "note", message, "Give arch for another.")
    if capture.version.partition("+")[0] != TESTED:
        message = f"This is TileLang {capture.version}, and we have tested only {TESTED}."
        yield Finding("untested_version", "note", message)
    if capture.log:
        yield Finding("compiler_log", "note", f"TileLang logged: {capture.log}")
    if not capture.source:
        message = "The kernel's source could not be read, so its lines are not shown."
        yield Finding("other_source", "warning", message)

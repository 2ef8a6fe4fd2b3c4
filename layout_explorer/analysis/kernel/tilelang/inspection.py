"""From a capture and a launch to a list of operations with their counts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from layout_explorer.analysis.access.ops import COPY
from layout_explorer.analysis.kernel import remarks
from layout_explorer.analysis.kernel.capture import BLOCKS, Access, Capture, Run, Scope
from layout_explorer.analysis.kernel.operation import Operation
from layout_explorer.analysis.kernel.report import Argument
from layout_explorer.analysis.kernel.tilelang.counting import count_of, instruction_of
from layout_explorer.analysis.kernel.tilelang.details import Details
from layout_explorer.analysis.kernel.tilelang.points import MAX_POINTS, Points, evaluated
from layout_explorer.core.arch import compute_capability, warp_size_of
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.limits import MAX_ID
from layout_explorer.core.wording import brief, listing, named
from layout_explorer.notations.layouts import Layouts

_ASSUMED = 1024
_MOST_POINTS_IN_ALL = 2**27
_SUMMARISED = (
    f"Its loops have over {MAX_POINTS:,} trips of single threads, the limit, so only the first "
    "were followed."
)


class Inspection:
    def __init__(
        self, capture: Capture, layouts: Layouts, args: Mapping[str, Any], program: tuple[int, ...]
    ) -> None:
        self._capture = capture
        self.arguments = _arguments(capture, args)
        self._constants = {
            each.name: each.value for each in self.arguments if isinstance(each.value, int)
        }
        grid = tuple(int(evaluated(size, self._constants)) for size in capture.grid)
        if any(place >= size for place, size in zip(program, grid, strict=False)):
            raise LayoutError(f"Program {program} is not in a grid of {grid}.", argument="program")
        self._constants |= dict(zip(BLOCKS, program, strict=True))
        self._details = Details(capture, layouts, self._constants)
        self._points_left = _MOST_POINTS_IN_ALL

    def operations(self) -> Iterator[Operation]:
        for run in self._capture.runs:
            for access in run.accesses:
                blank = Operation(access.kind, run.name, run.file, run.line, 0, (), None)
                blank = replace(blank, buffer=access.buffer, instruction=access.instruction)
                try:
                    yield self._counted(run, access, blank)
                except LayoutError as error:
                    yield replace(blank, reason=str(error))

    def _points(self, run: Run, inner: Scope, offset: str) -> Points:
        if self._points_left < 0:
            raise LayoutError(
                f"The accesses before it took {_MOST_POINTS_IN_ALL:,} trips of single threads to "
                "follow, the limit."
            )
        lanes = warp_size_of(self._capture.arch)
        points = Points(run.scope, inner, offset, run.threads, self._constants, lanes)
        self._points_left -= points.size
        return points

    def _counted(self, run: Run, access: Access, blank: Operation) -> Operation:
        reason = access.reason or access.scope.doubt
        arch = self._capture.arch
        if access.instruction:
            reason = remarks.no_rule(arch, access.kind, warp_size_of(arch)) or reason
        is_followed = bool(access.offset) and not reason
        points = self._points(
            run, *((access.scope, access.offset) if is_followed else (Scope(), ""))
        )
        doubt = run.scope.doubt or (_SUMMARISED if points.is_cut_short else "")
        executions = None if doubt else points.executions
        operation = replace(blank, executions=executions, reason=reason or None)
        if not is_followed:
            return operation
        try:
            count = count_of(access, points, arch)
        except LayoutError as error:
            self._details.leave_out(access)
            return replace(operation, reason=str(error))
        operation = replace(
            operation,
            width=instruction_of(access).width,
            sample=count.sample,
            detail=self._details.add(access, count.worst),
        )
        if doubt:
            return replace(operation, reason=doubt)
        cost: dict[str, Any] = {f"{operation.unit}s": count.sample.cost}
        return replace(operation, requests=count.requests, ideal=count.sample.ideal, **cost)

    def remarks(self) -> Iterator[Finding]:
        capture = self._capture
        if capture.runs and not remarks.no_rule(capture.arch, SHARED, warp_size_of(capture.arch)):
            yield from remarks.on_arch(capture.arch)
        accesses = (access for run in capture.runs for access in run.accesses)
        if compute_capability(capture.arch) and any(COPY in x.instruction for x in accesses):
            yield remarks.COPY_LOWER_BOUND
        if capture.scratch_lines:
            message = (
                "Reductions across warps use shared memory of their own, which is not counted: "
                f"{named('line', capture.scratch_lines)}."
            )
            yield Finding("scratch_memory", "note", message)


def _arguments(capture: Capture, given: Mapping[str, Any]) -> tuple[Argument, ...]:
    if capture.failure is None and (strangers := [x for x in given if x not in capture.scalars]):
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

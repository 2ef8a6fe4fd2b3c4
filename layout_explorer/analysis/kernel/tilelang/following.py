"""Follow one program of a capture, and count each of its accesses."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from layout_explorer.analysis.kernel import remarks
from layout_explorer.analysis.kernel.capture import BLOCKS, Access, Capture, Run, Scope
from layout_explorer.analysis.kernel.operation import PROGRAM_AXES, Inputs, Operation, Sample
from layout_explorer.analysis.kernel.tilelang.atomics import as_issued
from layout_explorer.analysis.kernel.tilelang.counting import count_of, instruction_of
from layout_explorer.analysis.kernel.tilelang.details import Details
from layout_explorer.analysis.kernel.tilelang.merging import MAY_MERGE, Site, widened
from layout_explorer.analysis.kernel.tilelang.points import MAX_POINTS, Points
from layout_explorer.core.arch import warp_size_of
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.layouts import Layouts

_MOST_POINTS_IN_ALL = 2**27
_SUMMARISED = (
    f"Its loops have over {MAX_POINTS:,} trips of single threads, the limit, so only the first "
    "were followed."
)


class Follower:
    """`constants` has the scalars and the block's numbers. `most_points` is for each access."""

    def __init__(
        self,
        capture: Capture,
        layouts: Layouts,
        constants: Mapping[str, int],
        merges: Mapping[Site, int],
        most_points: int,
    ) -> None:
        self._capture = capture
        self._constants = constants
        self._merges = merges
        self._most_points = most_points
        self._details = Details(capture, layouts, constants)
        self._points_left = _MOST_POINTS_IN_ALL

    def operations(self) -> Iterator[Operation]:
        dtypes = {buffer.name: buffer.dtype for buffer in self._capture.buffers}
        for run in self._capture.runs:
            for written in run.accesses:
                try:
                    access = as_issued(written, dtypes.get(written.buffer, ""), self._capture.arch)
                    yield self._counted(run, access)
                except LayoutError as error:
                    yield replace(self._blank(run, written), reason=str(error))

    def _blank(self, run: Run, access: Access) -> Operation:
        is_by_tensor_core = access.kind == "dot" and bool(access.reason)
        return Operation(
            *(access.kind, run.name, run.file, run.line, 0, (), None),
            buffer=access.buffer,
            instruction=access.instruction,
            is_hidden=is_by_tensor_core or access.kind.startswith("tma_"),
            inputs=self._inputs(run, access),
        )

    def _inputs(self, run: Run, access: Access) -> Inputs:
        """That a block is within the grid holds for every program."""
        grid = zip(BLOCKS, self._capture.grid, strict=False)
        certain = {f"{name} < {size}" for name, size in grid}
        conditions = {*run.scope.conditions, *access.scope.conditions} - certain
        trips = (loop.trips for loop in (*run.scope.loops, *access.scope.loops))
        return Inputs(self._names_in(access.offset), self._names_in(*conditions, *trips))

    def _names_in(self, *formulas: str) -> frozenset[str]:
        names = self._constants.keys() & re.findall(r"\w+", " ".join(formulas))
        axes = dict(zip(BLOCKS, PROGRAM_AXES, strict=True))
        return frozenset(axes.get(name, name) for name in names)

    def _points(self, run: Run, inner: Scope, offset: str) -> Points:
        if self._points_left < 0:
            raise LayoutError(
                f"The accesses before it took {_MOST_POINTS_IN_ALL:,} trips of single threads to "
                "follow, the limit."
            )
        lanes = warp_size_of(self._capture.arch)
        points = Points(
            run.scope, inner, offset, run.threads, self._constants, lanes, self._most_points
        )
        self._points_left -= points.size
        return points

    def _counted(self, run: Run, access: Access) -> Operation:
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
        operation = replace(self._blank(run, access), executions=executions, reason=reason or None)
        if not is_followed:
            return operation
        try:
            count = count_of(access, points, arch)
            factor = self._merges.get((run, access), 0) if count.requests else 0
            joined = count_of(widened(access, factor), points, arch) if factor else count
        except LayoutError as error:
            self._details.leave_out(access)
            return replace(operation, reason=str(error))
        if factor:
            doubt = doubt or MAY_MERGE
        # Either may be what runs, so only what is wrong with both is a fault.
        if factor and _ratio(joined.sample) <= _ratio(count.sample):
            access = widened(access, factor)
            count = joined._replace(sample=Sample(*(-(-x // factor) for x in joined.sample)))
        operation = replace(
            operation,
            instruction=access.instruction,
            width=instruction_of(access).width,
            sample=count.sample,
            detail=self._details.add(access, _once_each(count.worst) if factor else count.worst),
        )
        if doubt:
            return replace(operation, reason=doubt)
        cost: dict[str, Any] = {f"{operation.unit}s": count.sample.cost}
        return replace(operation, requests=count.requests, ideal=count.sample.ideal, **cost)


def _ratio(sample: Sample) -> float:
    return sample.cost / sample.ideal


def _once_each(instructions: Ints) -> Ints:
    """Widened instructions repeat each other."""
    return np.unique(instructions, axis=0)

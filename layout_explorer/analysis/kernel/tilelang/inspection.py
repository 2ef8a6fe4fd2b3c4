"""From a capture and a launch to a list of operations with their counts."""

from collections.abc import Iterator, Mapping
from typing import Any

from layout_explorer.analysis.access.ops import COPY
from layout_explorer.analysis.kernel import remarks
from layout_explorer.analysis.kernel.capture import BLOCKS, Capture
from layout_explorer.analysis.kernel.operation import Number, Operation
from layout_explorer.analysis.kernel.report import Argument
from layout_explorer.analysis.kernel.tilelang.following import Follower
from layout_explorer.analysis.kernel.tilelang.merging import merge_factors
from layout_explorer.analysis.kernel.tilelang.points import FEW_POINTS, MAX_POINTS, evaluated
from layout_explorer.analysis.kernel.trials import Alternative, tried
from layout_explorer.core.arch import compute_capability, warp_size_of
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.core.limits import MAX_ID
from layout_explorer.core.wording import brief, listing
from layout_explorer.notations.layouts import Layouts

_ASSUMED = 1024


class Inspection:
    def __init__(
        self, capture: Capture, layouts: Layouts, args: Mapping[str, Any], program: tuple[int, ...]
    ) -> None:
        self._capture = capture
        self._layouts = layouts
        self._program = program
        self.arguments = _arguments(capture, args)
        self._scalars = {x.name: x.value for x in self.arguments if isinstance(x.value, int)}
        self._grid = tuple(int(evaluated(size, self._scalars)) for size in capture.grid)
        if any(place >= size for place, size in zip(program, self._grid, strict=False)):
            message = f"Program {program} is not in a grid of {self._grid}."
            raise LayoutError(message, argument="program")
        self._merges = merge_factors(capture, self._constants({}, program))

    def operations(self) -> list[Operation]:
        counted = self._follow({}, self._program, MAX_POINTS)
        guessed = [each.name for each in self.arguments if each.assumed]
        alternatives = (
            Alternative(dict.fromkeys(guessed, 1), is_smallest=True),
            Alternative(dict.fromkeys(guessed, _ASSUMED + 1)),
        )
        grid = self._grid if len(self._grid) == len(BLOCKS) else None
        return [*tried(counted, alternatives, self._program, grid, self._follow), *self._scratch()]

    def _constants(self, values: Mapping[str, Number], program: tuple[int, ...]) -> dict[str, int]:
        changed = {name: value for name, value in values.items() if isinstance(value, int)}
        return self._scalars | changed | dict(zip(BLOCKS, program, strict=True))

    def _follow(
        self, values: Mapping[str, Number], program: tuple[int, ...], most_points: int = FEW_POINTS
    ) -> list[Operation]:
        constants = self._constants(values, program)
        follower = Follower(self._capture, self._layouts, constants, self._merges, most_points)
        return list(follower.operations())

    def _scratch(self) -> Iterator[Operation]:
        for line in self._capture.scratch_lines:
            place = (self._capture.file, line, 0)
            yield Operation("other", "reduction", *place, (), None, reason=remarks.SCRATCH)

    def remarks(self) -> Iterator[Finding]:
        capture = self._capture
        if capture.runs and not remarks.no_rule(capture.arch, SHARED, warp_size_of(capture.arch)):
            yield from remarks.on_arch(capture.arch)
        accesses = (access for run in capture.runs for access in run.accesses)
        if compute_capability(capture.arch) and any(COPY in x.instruction for x in accesses):
            yield remarks.COPY_LOWER_BOUND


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

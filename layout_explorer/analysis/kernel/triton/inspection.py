"""From a module and a launch to a list of operations with their counts."""

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from layout_explorer.analysis.access.ops import COPY, WIDEST
from layout_explorer.analysis.compare.layouts import Comparison, compare_layouts
from layout_explorer.analysis.compare.levels import OTHER_SLOT, SAME
from layout_explorer.analysis.kernel import remarks
from layout_explorer.analysis.kernel.operation import IR, Detail, Number, Operation, place_of
from layout_explorer.analysis.kernel.report import Argument
from layout_explorer.analysis.kernel.trials import tried
from layout_explorer.analysis.kernel.triton.dependence import Dependence
from layout_explorer.analysis.kernel.triton.global_access import (
    ASYNC_COPY,
    FAMILIES,
    GlobalAccess,
)
from layout_explorer.analysis.kernel.triton.holders import fragment_of
from layout_explorer.analysis.kernel.triton.kinds import Listed, listed_as
from layout_explorer.analysis.kernel.triton.launch import Launch
from layout_explorer.analysis.kernel.triton.parameters import GRID, Parameters
from layout_explorer.analysis.kernel.triton.releases import possible_releases
from layout_explorer.analysis.kernel.triton.running import MAX_STEPS, Runner, needed_values
from layout_explorer.analysis.kernel.triton.shared_access import Buffers
from layout_explorer.analysis.kernel.triton.soundness import check_sizes, check_warps
from layout_explorer.analysis.kernel.triton.tally import Tally
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.spaces import GLOBAL, SHARED
from layout_explorer.core.target import NVIDIA
from layout_explorer.notations.triton.ir.flows import sources_by_value
from layout_explorer.notations.triton.ir.model import OLD_DIALECT, Module, Op
from layout_explorer.notations.triton.ir.places import Place
from layout_explorer.notations.triton.ir.types import Type

_TRIPS_IN_A_TRIAL = 4
_WITHIN_A_THREAD = (SAME.verdict, OTHER_SLOT.verdict)


class Inspection:
    """`signature` names the run-time parameters in the kernel's source, if that is known."""

    def __init__(
        self,
        module: Module,
        args: Mapping[str, Any],
        program: tuple[int, ...],
        arch: str,
        signature: Sequence[str] = (),
    ) -> None:
        self.module = module
        self.arch = arch
        self.file = module.kernel.frames[0].file if module.kernel.frames else ""
        check_sizes(module)
        check_warps(module)
        used = {operand for op in module.walk() for operand in op.operands}
        self._listed = {op: kinds for op in module.walk() if (kinds := listed_as(op, used))}
        self._parameters = Parameters(module.parameters, args, signature)
        self._launch = Launch(self._parameters, args, program)
        sources = sources_by_value(module)
        self._buffers = Buffers(module, sources, arch)
        self._comparison = cache(_compared)
        self._refusals: dict[Op, str] = {}
        self._blank_tallies = {op: self._tally(op) for op in self._listed}
        self._needed = needed_values(module, sources, self._blank_tallies)
        releases = possible_releases(module, sources, self._needed, arch)
        for op, tally in self._blank_tallies.items():
            if isinstance(tally, GlobalAccess):
                tally.plan(releases, self._longest_vector(op))
        dependence = Dependence(module, sources, self._parameters.names)
        self._inputs = {op: dependence.of(op, x.watched) for op, x in self._blank_tallies.items()}
        self._tallies, self._summarised = self._run(self._launch, math.inf)

    def _run(self, launch: Launch, most_trips: float) -> tuple[dict[Op, Tally], dict[Op, str]]:
        tallies = {op: copy.copy(tally) for op, tally in self._blank_tallies.items()}
        runner = Runner(self.module, launch, tallies, self._needed, self._where, most_trips)
        runner.run()
        return tallies, runner.summarised

    def place(self, op: Op) -> Place:
        """The innermost call that is in the kernel's own file."""
        own = (frame for frame in op.frames if frame.file == self.file)
        return next(own, op.frames[0] if op.frames else Place(IR, op.line, 0))

    def _callers(self, op: Op) -> tuple[int, ...]:
        return tuple(frame.line for frame in op.frames if frame.file == self.file)[1:]

    def _where(self, op: Op) -> str:
        return place_of(*self.place(op)[:2])

    def _no_rule(self, kind: str) -> str:
        """Why no such access of this kernel can be counted; empty if they can."""
        lanes = self.module.number("threads-per-warp", NVIDIA.warp_size)
        if reason := remarks.no_rule(self.arch, kind, lanes):
            return reason
        if (blocks := self.module.number("num-ctas", 1)) > 1:
            return f"A program of {blocks} CTAs is not modelled."
        return ""

    def _tally(self, op: Op) -> Tally:
        if op.name in FAMILIES and not self._no_rule(GLOBAL):
            try:
                return GlobalAccess(op)
            except LayoutError as error:
                self._refusals[op] = str(error)
        return Tally()

    def _longest_vector(self, op: Op) -> int:
        if op.name == ASYNC_COPY:
            with suppress(LayoutError):  # the shared store says why
                return self._buffers.longest_copy(op.types[0], op.types_after[0])
        return 2 * WIDEST

    def operations(self) -> list[Operation]:
        launch = self._launch
        counted = list(self._operations(self._tallies))
        return tried(
            counted, launch.alternatives(), launch.program, launch.given_grid, self._recount
        )

    def _recount(self, values: Mapping[str, Number], program: tuple[int, ...]) -> list[Operation]:
        tallies, _ = self._run(self._launch.varied(values, program), _TRIPS_IN_A_TRIAL)
        return list(self._operations(tallies))

    def _operations(self, tallies: Mapping[Op, Tally]) -> Iterator[Operation]:
        for op, kinds in self._listed.items():
            for listed in kinds:
                blank = Operation(
                    listed.kind,
                    op.name,
                    *self.place(op),
                    ir_lines=(op.line,),
                    executions=None,
                    callers=self._callers(op),
                    is_hidden=listed.is_hidden or listed.kind == "convert",
                    inputs=self._inputs[op],
                )
                try:
                    yield self._counted(op, tallies[op], listed, blank)
                except LayoutError as error:
                    yield _uncounted(tallies[op], blank, str(error))

    def _converted(self, op: Op, tally: Tally, blank: Operation) -> Operation:
        comparison = self._comparison(op.types[0], op.types_after[0])
        detail = partial(Detail, comparison, account=comparison.sentence)
        # Triton 3.1 sends even these through shared memory.
        stays = comparison.verdict in _WITHIN_A_THREAD and self.module.era != OLD_DIALECT
        blank = replace(blank, is_hidden=not stays, reason=None if stays else remarks.SCRATCH)
        return replace(tally.reached(blank), verdict=comparison.verdict, detail=detail)

    def _counted(self, op: Op, tally: Tally, listed: Listed, blank: Operation) -> Operation:
        if listed.kind == "convert" and op.types and op.types_after:
            return self._converted(op, tally, blank)
        if not listed.kind.startswith(("global", "shared")):
            return _uncounted(tally, blank, listed.reason)
        reason = self._no_rule(listed.kind) or listed.reason or self._refusals.get(op, "")
        if op.name == ASYNC_COPY and self._no_rule(GLOBAL):
            reason = reason or "AMD's copies from global memory straight to LDS are not modelled."
        if reason:
            self._buffers.leave_out(op.operands)
            return _uncounted(tally, blank, reason)
        if listed.kind.startswith("global"):
            assert isinstance(tally, GlobalAccess)
            return tally.counted(blank)
        before, after = op.types[0], op.types_after[0]
        if listed.kind == "shared_load":
            return self._buffers.counted(blank, tally, after, op.operands[0], before, "ld")
        view = op.results[0] if op.name == "ttg.local_alloc" and op.results else op.operands[-1]
        if isinstance(tally, GlobalAccess):
            instruction = f"{COPY}.b{8 * tally.width}"
            return self._buffers.counted(blank, tally, before, op.operands[1], after, instruction)
        return self._buffers.counted(blank, tally, before, view, after, "st")

    def arguments(self) -> tuple[Argument, ...]:
        used = {name for value, name in self._parameters.names.items() if value in self._needed}
        makers = (value.maker for value in self._needed if value.maker)
        if any(maker.name == "tt.get_num_programs" for maker in makers):
            used.add(GRID)
        return tuple(self._launch.arguments(used))

    def remarks(self) -> Iterator[Finding]:
        yield from self.module.remarks
        yield from self._launch.findings()
        for op, loop in self._summarised.items():
            yield Finding(
                "summarised",
                "warning",
                f"{loop} at {self._where(op)} would take over {MAX_STEPS:,} steps to follow, the "
                "limit. Its first trips were followed, and the rest summarised.",
                "Give smaller arguments for exact counts.",
            )
        if self.module.arch not in ("", self.arch):
            message = (
                f"The IR was compiled for {self.module.arch}, but is counted as for {self.arch}. "
                "Triton may choose other layouts there."
            )
            yield Finding("other_arch", "warning", message, f"Compile it for {self.arch}.")
        if not self._no_rule(SHARED):
            yield from remarks.on_arch(self.arch)
        if not self._no_rule(GLOBAL) and any(op.name == ASYNC_COPY for op in self._listed):
            yield remarks.COPY_LOWER_BOUND


def _uncounted(tally: Tally, blank: Operation, reason: str) -> Operation:
    operation = tally.reached(replace(blank, reason=reason or None))
    if operation.executions == 0 and blank.kind.startswith(("global", "shared")):
        zero: dict[str, Any] = {f"{blank.unit}s": 0}
        return replace(operation, requests=0, ideal=0, reason=None, **zero)
    return operation


def _compared(source: Type, target: Type) -> Comparison:
    return compare_layouts(fragment_of(source), fragment_of(target))

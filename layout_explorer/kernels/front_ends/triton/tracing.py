"""The trace of one program of a Triton module."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from layout_explorer.core.arch import checked_arch
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.spaces import GLOBAL, SHARED
from layout_explorer.core.wording import brief
from layout_explorer.kernels import remarks
from layout_explorer.kernels.arguments import three_axes
from layout_explorer.kernels.front_ends.triton import listing
from layout_explorer.kernels.front_ends.triton.dialect import TritonDialect
from layout_explorer.kernels.front_ends.triton.functions import Functions
from layout_explorer.kernels.front_ends.triton.global_access import ASYNC_COPY
from layout_explorer.kernels.front_ends.triton.launch import Launch
from layout_explorer.kernels.front_ends.triton.parameters import GRID, Parameters
from layout_explorer.kernels.front_ends.triton.running import MAX_STEPS, Runner
from layout_explorer.kernels.front_ends.triton.sites import Sites
from layout_explorer.kernels.front_ends.triton.soundness import check_sizes, check_warps
from layout_explorer.kernels.front_ends.triton.values import distinct_layouts, layouts_by_value
from layout_explorer.kernels.front_ends.triton.watching import Watcher
from layout_explorer.kernels.operation import place_of
from layout_explorer.kernels.privacy import ShortNames
from layout_explorer.kernels.trace import IR, Argument, Emit, Number, Program, Trace, Variations
from layout_explorer.notations.triton.ir.model import Module, Op
from layout_explorer.notations.triton.ir.reading import read_module

_TRIPS_IN_A_TRIAL = 4
_OF_AMD = re.compile(r"#\w+\.amd_(?:mfma|wmma|rotating)|\bamdg(?:pu)?\.")
_ASSUMED_TARGET = Finding("assumed_target", "note", "The dump names no target, so sm90 is assumed.")


def trace_of(
    module: Module,
    args: Mapping[str, Any] | None,
    program: int | Sequence[int],
    arch: str | None,
    python: str,
) -> Trace:
    """It opens no file."""
    if not isinstance(args, Mapping | None):
        message = f"args needs values by name, such as {{'n': 1024}}, but it is {brief(args)}."
        raise LayoutError(message, argument="args")
    place = three_axes(program, "program", 0)
    target = checked_arch(arch) or module.arch
    if not target and any(map(_OF_AMD.search, module.lines)):
        message = "The dump is AMD's, but names no target. Give arch, such as 'gfx942'."
        raise LayoutError(message, argument="arch")
    check_sizes(module)
    check_warps(module)
    written = listing.kernel_in(Functions(python), module)
    signature = written.run_time_parameters() if written else []
    shown, mismatches = listing.of(module, python)
    told = (*(() if target else (_ASSUMED_TARGET,)), *mismatches)
    player = _Player(module, args or {}, place, target or "sm90", signature, told)
    layouts = layouts_by_value(module)
    return Trace(
        module.name,
        player.play,
        sites=[each.site for planned in player.sites.by_op.values() for each in planned],
        arch=player.arch,
        file=player.file,
        sources={shown.file: shown.lines},
        program=place,
        arguments=player.arguments(),
        variations=player.variations(),
        dialect=TritonDialect(module.number("num-warps", 0)),
        layouts=layouts,
        distinct_layouts=distinct_layouts(module, layouts),
        boxes={
            "dump": listing.shared_dump(module),
            "arch": checked_arch(arch),
            "python": listing.shared_source(module, python),
        },
    )


def explained_by_ir(launch: Trace, text: str) -> Trace:
    """The launch of this dump's PTX. If the dump cannot be read, the counts stand alone."""
    with suppress(LayoutError):
        reader = _reader_of(text)
        launch = replace(
            launch,
            explained_by=reader,
            layouts=reader.layouts,
            boxes={**launch.boxes, "ir": reader.boxes["dump"]},
        )
    return replace(launch, dialect=TritonDialect())


@lru_cache(maxsize=16)
def _reader_of(text: str) -> Trace:
    return trace_of(read_module(ShortNames().in_dump(text)), None, 0, None, "")


class _Player:
    """`signature` names the run-time parameters in the kernel's source, if that is known."""

    def __init__(
        self,
        module: Module,
        args: Mapping[str, Any],
        program: Program,
        arch: str,
        signature: Sequence[str],
        told: Sequence[Finding],
    ) -> None:
        self._module = module
        self._told = told
        self.arch = arch
        self.file = module.kernel.frames[0].file if module.kernel.frames else ""
        self._parameters = Parameters(module.parameters, args, signature)
        self._launch = Launch(self._parameters, args, program)
        self.sites = Sites(module, self._parameters.names, arch)

    def play(self, emit: Emit) -> None:
        summarised = self._run(self._launch, math.inf, emit)
        for finding in (*self._told, *self._remarks(summarised)):
            emit(finding)

    def variations(self) -> Variations:
        def replay(values: Mapping[str, Number], program: Program, emit: Emit) -> None:
            self._run(self._launch.varied(values, program), _TRIPS_IN_A_TRIAL, emit)

        return Variations(list(self._launch.alternatives()), self._launch.given_grid, replay)

    def _run(self, launch: Launch, most_trips: float, emit: Emit) -> dict[Op, str]:
        watchers = {op: Watcher(planned, emit) for op, planned in self.sites.by_op.items()}
        runner = Runner(self._module, launch, watchers, self.sites.needed, self._where, most_trips)
        runner.run()
        for watcher in watchers.values():
            watcher.finish()
        return runner.summarised

    def _where(self, op: Op) -> str:
        own = [frame for frame in op.frames if frame.file == self.file] or op.frames
        return place_of(own[0].file, own[0].line) if own else place_of(IR, op.line)

    def arguments(self) -> tuple[Argument, ...]:
        needed = self.sites.needed
        used = {name for value, name in self._parameters.names.items() if value in needed}
        if any(value.maker and value.maker.name == "tt.get_num_programs" for value in needed):
            used.add(GRID)
        return tuple(self._launch.arguments(used))

    def _remarks(self, summarised: Mapping[Op, str]) -> Iterator[Finding]:
        yield from self._module.remarks
        yield from self._launch.findings()
        for op, loop in summarised.items():
            yield Finding(
                "summarised",
                "warning",
                f"{loop} at {self._where(op)} would take over {MAX_STEPS:,} steps to follow, the "
                "limit. Its first trips were followed, and the rest summarised.",
                "Give smaller arguments for exact counts.",
            )
        if self._module.arch not in ("", self.arch):
            message = (
                f"The IR was compiled for {self._module.arch}, but is counted as for {self.arch}. "
                "Triton may choose other layouts there."
            )
            yield Finding("other_arch", "warning", message, f"Compile it for {self.arch}.")
        if not self.sites.no_rule(SHARED):
            yield from remarks.on_arch(self.arch)
        has_copies = any(op.name == ASYNC_COPY for op in self.sites.by_op)
        if has_copies and not self.sites.no_rule(GLOBAL):
            yield remarks.COPY_LOWER_BOUND

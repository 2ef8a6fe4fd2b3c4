"""Lower a kernel once, and keep what it shows. If its layouts conflict, find out why."""

import math
import time
from contextlib import suppress
from dataclasses import replace

import tilelang
from tqdm.auto import tqdm

from layout_explorer.kernels.front_ends.tilelang.capture import Buffer, Capture, Failure, Space
from layout_explorer.kernels.front_ends.tilelang.live import nodes
from layout_explorer.kernels.front_ends.tilelang.live.compiler import Compiler, Stages
from layout_explorer.kernels.front_ends.tilelang.live.diagnosis import (
    Diagnosis,
    is_about_layouts,
    message_of,
)
from layout_explorer.kernels.front_ends.tilelang.live.expressions import OpaqueError, formula
from layout_explorer.kernels.front_ends.tilelang.live.inferred import layouts_of
from layout_explorer.kernels.front_ends.tilelang.live.kernels import Kernel
from layout_explorer.kernels.front_ends.tilelang.live.lowered import Lowered
from layout_explorer.kernels.front_ends.tilelang.live.nodes import Node
from layout_explorer.kernels.front_ends.tilelang.live.program import Program
from layout_explorer.kernels.front_ends.tilelang.live.repair import Repair


class OtherPassesError(Exception):
    """This TileLang lowered the kernel without the passes that we look at."""


def capture(kernel: Kernel, arch: str, seconds: float) -> Capture:
    program = Program(kernel.function)
    compiler = Compiler(arch, kernel.settings)
    stages = compiler.lower(program.function, marks=True)
    untouched = compiler.lower(kernel.function) if stages.error else stages
    if stages.error and not untouched.error:
        raise OtherPassesError(f"it does not accept our marks: {message_of(stages)}")
    if untouched.error and not is_about_layouts(untouched):
        raise untouched.error
    lines = [each.line for each in program.statements if each.file == program.file]
    common = Capture(
        name=kernel.name,
        file=program.file,
        arch=arch,
        version=tilelang.__version__,
        source=program.source.functions_around([program.line, *lines]),
        buffers=tuple(
            _buffer(name, buffer, program, space)
            for name, buffer in program.buffers.items()
            if (space := nodes.space_of(buffer))
        ),
    )
    if untouched.error:
        compiler.deadline = time.monotonic() + seconds
        return _explained(common, program, compiler, stages, untouched)
    if stages.inferred is None or stages.lowered is None:
        raise OtherPassesError("its passes have other names")
    lowered = Lowered(stages.lowered, program)
    return replace(
        common,
        scalars=tuple(lowered.scalars),
        grid=tuple(lowered.grid.values()),
        layouts=layouts_of(stages.inferred, program),
        runs=tuple(lowered.runs),
        scratch_lines=tuple(sorted(lowered.scratch_lines)),
        log=stages.log,
    )


def _buffer(name: str, buffer: Node, program: Program, space: Space) -> Buffer:
    plain = Buffer(
        name, program.line_of(buffer), space, str(buffer.dtype), nodes.bits_of(buffer.dtype)
    )
    with suppress(OpaqueError, TypeError):  # its size is not a number
        if space != "global":
            return replace(plain, shape=tuple(map(int, buffer.shape)))
        sizes = list(buffer.shape)
        dense = [math.prod(sizes[axis + 1 :], start=nodes.ONE) for axis in range(len(sizes))]
        strides = (formula(each, lambda node: str(node.name)) for each in buffer.strides or dense)
        return replace(plain, strides=tuple(strides))
    return plain


def _explained(
    common: Capture, program: Program, compiler: Compiler, failed: Stages, untouched: Stages
) -> Capture:
    """`untouched` is the same failure without our marks, which its message may quote."""
    # It shows only in a terminal or a notebook.
    with tqdm(bar_format="{elapsed} TileLang is trying: {desc}", disable=None, leave=False) as bar:
        tell = bar.set_description_str
        diagnosis = Diagnosis(program, compiler, failed, tell)
        if not diagnosis.guilty:  # no line has a part in it
            assert untouched.error is not None
            raise untouched.error
        is_smallest = diagnosis.is_finished
        parties = diagnosis.parties()
        layouts, left_out = diagnosis.recovered()
        repair = Repair(program, compiler, tell)
        repair.search(diagnosis.statements_at(diagnosis.guilty))
    failure = Failure(message_of(untouched), parties, left_out, tuple(repair.fixes), repair.tried)
    if not repair.is_finished:
        failure = replace(failure, unfinished="fixes" if is_smallest else "lines")
    return replace(common, layouts=layouts, failure=failure)

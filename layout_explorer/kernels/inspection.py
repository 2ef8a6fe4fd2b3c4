"""`inspect_kernel` picks the front end for what it is given."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from layout_explorer.core.files import read_text
from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.front_ends import cute_dsl, numba
from layout_explorer.kernels.front_ends.cuda import tracing as cuda
from layout_explorer.kernels.front_ends.cuda.compiling import Source, source_at
from layout_explorer.kernels.front_ends.cuda.outline import is_cuda
from layout_explorer.kernels.front_ends.ptx import tracing as ptx
from layout_explorer.kernels.front_ends.ptx.records import Compiled
from layout_explorer.kernels.front_ends.ptx.tracing import Request
from layout_explorer.kernels.front_ends.tilelang import handover as tilelang
from layout_explorer.kernels.front_ends.tilelang.tracing import trace_of as trace_of_capture
from layout_explorer.kernels.front_ends.triton.handover import texts_of
from layout_explorer.kernels.front_ends.triton.tracing import trace_of as trace_of_module
from layout_explorer.kernels.mending import SECONDS
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.reporting import report_of
from layout_explorer.kernels.trace import Trace
from layout_explorer.kernels.verdicts import checked_threshold
from layout_explorer.notations.ptx.reading import is_ptx
from layout_explorer.notations.triton.ir.reading import read_module

_FILE = re.compile(r"[^\n]{1,4000}\.(?:cu|cuh|ptx)")


def inspect_kernel(
    source: Any,
    args: Any = None,
    program: int | Sequence[int] | None = None,
    arch: str | None = None,
    *,
    grid: int | Sequence[int] | None = None,
    block: int | Sequence[int] | None = None,
    shared_bytes: int = 0,
    kernel: str | None = None,
    python: str | os.PathLike[str] | None = None,
    threshold: float | None = None,
    seconds: float = SECONDS,
) -> KernelReport:
    """What each line of a kernel asks of global and shared memory.

    `source` is CUDA C++ or PTX, as text or a path; or a kernel of Triton, Numba, CuPy or the CuTe
    DSL. It is run, with no GPU, on a `grid` of blocks of `block` threads. `args` has its
    arguments, in a list or by name. `kernel` picks one of several, and `program` counts one block.

    `source` may also be Triton's .ttgir or compiled kernel, a TileLang kernel, or a function that
    builds one from `args`. Then one `program` is followed, and `args` has numbers by name. `python`
    is a dump's source, as text or a `Path`, to be shown beside the costs.

    Waste is an error if it is likely to cost time; or, with a `threshold`, if it is over that many
    times its ideal. The search for fixes takes up to `seconds`.

    >>> import layout_explorer as lx
    >>> lx.inspect_kernel(lx.example("slow transpose"), {"n": 4096}).ok
    False
    """
    checked_threshold(threshold)
    request = Request(args, grid, block, shared_bytes, kernel, program)
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _FILE.fullmatch(source)):
        source = source_at(Path(source), read_text(source))
    if trace := _launched(source, request, arch):
        return report_of(trace, threshold, seconds)
    if grid is not None or block is not None or shared_bytes or kernel:
        raise LayoutError(
            "grid, block, shared_bytes and kernel are for a launch: CUDA C++ with a `__global__` "
            "function, PTX, or a kernel of Numba, CuPy or the CuTe DSL. This is none of those."
        )
    program = 0 if program is None else program
    if tilelang.is_tilelang(source):
        return report_of(_of_tilelang(source, args, program, arch, seconds), threshold, seconds)
    text, python = texts_of(source.text if isinstance(source, Source) else source, python)
    return report_of(trace_of_module(read_module(text), args, program, arch, python), threshold)


def _of_tilelang(thing: Any, args: Any, program: Any, arch: str | None, seconds: float) -> Trace:
    capture, scalars = tilelang.captured(thing, args, arch, seconds)
    from layout_explorer.kernels.front_ends.tilelang.live.edits import workshop_without_tensors

    def edited(twin: Any) -> Trace:
        return trace_of_capture(*tilelang.captured(twin, args, capture.arch, 0), program)

    workshop = None if capture.failure else workshop_without_tensors(thing, edited)
    return replace(trace_of_capture(capture, scalars, program), workshop=workshop)


def is_launch(text: str) -> bool:
    return is_ptx(text) or is_cuda(text)


def _launched(source: Any, request: Request, arch: str | None) -> Trace | None:
    if hasattr(source, "arg_names") and hasattr(source, "run"):
        from layout_explorer.kernels.front_ends.triton.live.tracing import trace_of_kernel

        return trace_of_kernel(source, request, arch)
    if numba.is_numba(source):
        return numba.trace_of(source, request, arch)
    if cute_dsl.is_cute(source):
        return cute_dsl.trace_of(source, request, arch)
    if type(source).__name__ == "RawKernel":  # CuPy's
        options = tuple(each for each in source.options if not each.lstrip("-").startswith("std"))
        own = Source(source.code, options=options)
        return cuda.trace_of(own, replace(request, kernel=source.name), arch)
    source = Source(source) if isinstance(source, str) else source
    if not isinstance(source, Source):
        return None
    if is_ptx(source.text):
        return ptx.trace_of(Compiled(source.text), request)
    is_named = source.folders and source.file.endswith((".cu", ".cuh"))
    return cuda.trace_of(source, request, arch) if is_named or is_cuda(source.text) else None

"""`inspect_kernel` picks the front end for what it is given."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from layout_explorer.kernels.front_ends.tilelang import handover as tilelang
from layout_explorer.kernels.front_ends.tilelang.tracing import trace_of as trace_of_capture
from layout_explorer.kernels.front_ends.triton.handover import texts_of
from layout_explorer.kernels.front_ends.triton.tracing import trace_of as trace_of_module
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.reporting import report_of
from layout_explorer.kernels.verdicts import checked_threshold
from layout_explorer.notations.triton.ir.reading import read_module


def inspect_kernel(
    source: Any,
    args: Mapping[str, Any] | None = None,
    program: int | Sequence[int] = 0,
    arch: str | None = None,
    *,
    python: str | os.PathLike[str] | None = None,
    threshold: float | None = None,
    seconds: float = tilelang.SECONDS,
) -> KernelReport:
    """What each operation of one program asks of global and shared memory.

    `source` is the text of a .ttgir file, its path, or a compiled Triton kernel. `args` gives
    scalar arguments by name; a verdict that rests on a missing one is a question. `python` is the
    kernel's source, as text or a `Path`, to be shown beside the costs. Waste is an error if it is
    likely to cost time; or, with a `threshold`, if it is over that many times its ideal.

    `source` may also be a TileLang kernel, or a function that builds one from `args`. If its
    layouts conflict, the search for the lines and their fixes takes up to `seconds`.

    >>> import layout_explorer as lx
    >>> lx.inspect_kernel(lx.example("slow transpose"), {"n": 4096}).ok
    False
    """
    checked_threshold(threshold)
    if tilelang.is_tilelang(source):
        capture, scalars = tilelang.captured(source, args, arch, seconds)
        return report_of(trace_of_capture(capture, scalars, program), threshold)
    text, python = texts_of(source, python)
    return report_of(trace_of_module(read_module(text), args, program, arch, python), threshold)

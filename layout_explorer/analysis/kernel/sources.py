"""`inspect_kernel`: a kernel as text, as a file, or as Triton's or TileLang's own object."""

import linecache
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from layout_explorer.analysis.kernel import listing as listings
from layout_explorer.analysis.kernel.functions import Functions
from layout_explorer.analysis.kernel.privacy import shared_dump
from layout_explorer.analysis.kernel.remarks import on_assumptions, with_assumptions
from layout_explorer.analysis.kernel.report import THRESHOLD, KernelReport, Question
from layout_explorer.analysis.kernel.tilelang import handover
from layout_explorer.analysis.kernel.tilelang.reporting import report_on_capture
from layout_explorer.analysis.kernel.triton.inspection import Inspection
from layout_explorer.analysis.kernel.triton.launch import three_axes
from layout_explorer.analysis.kernel.triton.values import distinct_layouts, layouts_by_value
from layout_explorer.analysis.kernel.verdicts import checked_threshold, worst_first
from layout_explorer.core.arch import checked_arch
from layout_explorer.core.files import read_text
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations.triton.ir.model import Module
from layout_explorer.notations.triton.ir.reading import read_module

_IR_FILE = re.compile(r"[^\n]{1,4000}\.(?:ttgir|mlir)")

_ASSUMED_TARGET = Finding("assumed_target", "note", "The dump names no target, so sm90 is assumed.")


def inspect_kernel(
    source: Any,
    args: Mapping[str, Any] | None = None,
    program: int | Sequence[int] = 0,
    arch: str | None = None,
    *,
    python: str | os.PathLike[str] | None = None,
    threshold: float = THRESHOLD,
    seconds: float = handover.SECONDS,
) -> KernelReport:
    """What each operation of one program asks of global and shared memory.

    `source` is the text of a .ttgir file, its path, or a compiled Triton kernel. `args` gives
    scalar arguments by name; a verdict that rests on a missing one is a question. `python` is the
    kernel's source, as text or a `Path`, to be shown beside the costs. An operation that takes
    over `threshold` times its ideal is an error.

    `source` may also be a TileLang kernel, or a function that builds one from `args`. If its
    layouts conflict, the search for the lines and their fixes takes up to `seconds`.
    """
    if handover.is_tilelang(source):
        checked_threshold(threshold)
        capture, scalars = handover.captured(source, args, arch, seconds)
        return report_on_capture(capture, scalars, program, threshold)
    if not isinstance(python, str | os.PathLike | None):
        python = _python_of_function(python)
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _IR_FILE.fullmatch(source)):
        text = read_text(source)
    elif isinstance(source, str):
        text = source
    else:
        text = _ir_of(source)
        python = python or _python_of(source)
    if isinstance(python, os.PathLike) or (python and re.fullmatch(r"[^\n]*\.py", python)):
        python = read_text(python)
    return report_on(read_module(text), text, args, program, arch, python or "", threshold)


def report_on(
    module: Module,
    text: str,
    args: Mapping[str, Any] | None,
    program: int | Sequence[int],
    arch: str | None,
    python: str,
    threshold: float,
) -> KernelReport:
    """It opens no file."""
    if not isinstance(args, Mapping | None):
        message = f"args needs values by name, such as {{'n': 1024}}, but it is {brief(args)}."
        raise LayoutError(message, argument="args")
    threshold = checked_threshold(threshold)
    place = three_axes(program, "program", 0)
    target = checked_arch(arch) or module.arch
    if not target and re.search(r"#\w+\.amd_(?:mfma|wmma|rotating)|\bamdg(?:pu)?\.", text):
        message = "The dump is AMD's, but names no target. Give arch, such as 'gfx942'."
        raise LayoutError(message, argument="arch")
    written = listings.kernel_in(Functions(python), module)
    signature = written.run_time_parameters() if written else []
    inspection = Inspection(module, args or {}, place, target or "sm90", signature)
    assumed = () if target else (_ASSUMED_TARGET,)
    arguments = inspection.arguments()
    operations = worst_first(with_assumptions(inspection.operations(), arguments), threshold)
    shown, mismatches = listings.of(module, python)
    layouts = layouts_by_value(module)
    return KernelReport(
        name=module.name,
        arch=inspection.arch,
        program=place,
        arguments=arguments,
        operations=operations,
        layouts=layouts,
        distinct_layouts=distinct_layouts(module, layouts),
        threshold=threshold,
        remarks=(*assumed, *on_assumptions(arguments), *inspection.remarks(), *mismatches),
        listing=shown,
        question=Question(
            shared_dump(module), checked_arch(arch), listings.shared_source(module, python)
        ),
    )


def _ir_of(kernel: Any) -> str:
    stages = getattr(kernel, "asm", None)
    if isinstance(stages, Mapping) and "ttgir" in stages:
        return str(stages["ttgir"])
    raise LayoutError(
        "Expected the text of a .ttgir file, its path, a compiled Triton kernel or a TileLang "
        f"kernel, but got {brief(kernel)}. A Triton launch returns the compiled kernel, "
        "as in `compiled = kernel[grid](...)`, and so does `triton.compile`."
    )


def _python_of(kernel: Any) -> str:
    """From the function itself, and never from a path in the IR. A notebook's cells work too."""
    function = getattr(getattr(kernel, "src", None), "fn", None)
    return _python_of_function(function) if function else ""


def _python_of_function(function: Any) -> str:
    code = getattr(getattr(function, "fn", function), "__code__", None)
    if code is None:
        message = f"python must be the kernel's source, its path or itself, not {brief(function)}."
        raise LayoutError(message, argument="python")
    text = "".join(linecache.getlines(code.co_filename))
    compiled = str(getattr(function, "src", ""))  # Triton's own copy, from when it was defined
    return text if "".join(compiled.split()) in "".join(text.split()) else compiled

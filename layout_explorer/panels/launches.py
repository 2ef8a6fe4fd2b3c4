"""The Kernel panel's side for CUDA C++ and PTX.

A compiler reads the files that a text includes, and a link may come from anybody. So only the Run
button compiles. What it gives is kept in the state, and runs from there with no compiler.
"""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.limits import MAX_ID, MAY_COMPILE
from layout_explorer.core.wording import listing
from layout_explorer.kernels.fixes import Fix
from layout_explorer.kernels.front_ends.cuda import compilers, compiling
from layout_explorer.kernels.front_ends.cuda import tracing as cuda
from layout_explorer.kernels.front_ends.ptx import recipes
from layout_explorer.kernels.front_ends.ptx import tracing as ptx
from layout_explorer.kernels.front_ends.ptx.arguments import parameters_of
from layout_explorer.kernels.front_ends.ptx.records import Compiled, Signature
from layout_explorer.kernels.front_ends.ptx.tracing import Request, typed_sizes
from layout_explorer.kernels.front_ends.tilelang.tracing import explained_by_capture
from layout_explorer.kernels.front_ends.triton.tracing import explained_by_ir
from layout_explorer.kernels.privacy import ShortNames, without_folders
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.reporting import report_of
from layout_explorer.kernels.trace import Trace
from layout_explorer.notations.assignments import assignments, numbers
from layout_explorer.notations.ptx.reading import is_ptx, read_module
from layout_explorer.panels.outcome import QuestionError, number
from layout_explorer.panels.states import KernelState, WarpsState

_SECONDS_FOR_FIXES = 15
_NOT_HERE = (
    "This app does not compile, and reads no files. Paste PTX, from `nvcc -ptx -lineinfo`; or "
    "start it with `layout-explorer app --allow-compiling`."
)


def needs_a_compiler(state: KernelState) -> bool:
    return not is_ptx(state.dump)


def _check_allowed() -> None:
    is_served = os.environ.get("SERVER_SOFTWARE", "").startswith("voila")
    if os.environ.get(MAY_COMPILE, "0" if is_served else "1") != "1":
        raise LayoutError(_NOT_HERE)


def can_compile() -> bool:
    with suppress(LayoutError):
        _check_allowed()
        return bool(compilers.check_installed())
    return False


def _digest(state: KernelState) -> str:
    return compiling.digest_of(state.dump, state.kernel, state.arch.strip())


def _kernel_of(state: KernelState) -> Compiled | None:
    """None if its text has not been compiled as it now stands."""
    if not needs_a_compiler(state):
        return replace(state.compiled or Compiled(), ptx=state.dump)
    return state.compiled if state.compiled and state.compiled.digest == _digest(state) else None


def example_arguments(state: KernelState) -> str:
    with suppress(LayoutError):
        return ", ".join(f"{each.name}={_example(each)}" for each in _signature(state))
    return "in=f32[64,64], n=64"


def _signature(state: KernelState) -> tuple[Signature, ...]:
    if needs_a_compiler(state):
        return compiling.signature_in(state.dump, state.kernel)
    entry = ptx.entry_in(read_module(state.dump), state.kernel.strip())
    declared = state.compiled.parameters if state.compiled else ()
    return tuple(Signature(x.name, x.type) for x in parameters_of(entry, declared))


def _example(parameter: Signature) -> str:
    if parameter.type == "pointer":
        return f"{(parameter.element or 'f32').replace('s', 'i')}[1024]"
    return "1.0" if "f" in parameter.type else "1024"


def _request(state: KernelState) -> Request:
    needs_args = bool(_signature(state)) and not state.args.strip()
    needs_block = not state.block.strip() and ".reqntid" not in state.dump
    wanted = {
        "args": f"its arguments, such as {example_arguments(state)}" * needs_args,
        "grid": "the blocks in its grid" * (not state.grid.strip()),
        "block": "the threads in a block" * needs_block,
    }
    if missing := {key: words for key, words in wanted.items() if words}:
        message = f"To launch this kernel, give {listing(list(missing.values())[::-1])}."
        raise QuestionError(message, argument=next(iter(missing)))
    grid, block, program = (
        numbers(typed, name, name) if (typed := getattr(state, name).strip()) else None
        for name in ("grid", "block", "program")
    )
    shared_bytes = number(state.shared_bytes.strip() or "0", "shared_bytes")
    args = recipes.arguments_in(state.args)
    return Request(args, grid, block, shared_bytes, state.kernel.strip() or None, program)


def trace_of(state: KernelState) -> Trace:
    kernel = _kernel_of(state)
    if kernel and not kernel.ptx:
        raise LayoutError(kernel.log)
    if kernel is None:
        _check_allowed()
        compilers.check_installed()
    request = _request(state)
    if kernel is None:
        raise QuestionError("Press Run to compile it.", argument="run")
    boxes: dict[str, Any] = {"dump": state.dump, "compiled": state.compiled, "arch": state.arch}
    boxes |= {"ir": state.ir, "capture": state.capture}
    trace = ptx.trace_of(kernel, request, fixes=kernel.fixes, boxes=boxes)
    if state.capture:
        return explained_by_capture(trace, state.capture)
    return explained_by_ir(trace, state.ir) if state.ir else trace


def run(state: KernelState, threshold: float | None) -> KernelState:
    """Compile it, read its files and try its fixes. What is wrong then shows in the panel."""
    if needs_a_compiler(state) or ".npy" in state.args.lower():
        _check_allowed()
    state = replace(state, args=recipes.with_files_read(state.args), operation=0, fix=0)
    if not needs_a_compiler(state):
        return state
    compilers.check_installed()
    source, arch = compiling.Source(state.dump), state.arch.strip() or None
    try:
        kernel = compiling.compiled(source, state.kernel, arch)
    except LayoutError as error:
        kernel = Compiled(log=str(error))
    else:
        with suppress(LayoutError):
            trace = cuda.trace_of(source, _request(state), arch)
            report = report_of(trace, threshold, _SECONDS_FOR_FIXES)
            kernel = kernel if state.puzzle else _with_fixes(kernel, report)
            state = replace(state, totals_before=state.totals, totals=_totals(report))
    return replace(state, compiled=replace(kernel, digest=_digest(state)))


def _totals(report: KernelReport) -> tuple[int, ...]:
    """A state cannot hold larger numbers."""
    return (report.sectors, report.wavefronts) * (max(report.sectors, report.wavefronts) <= MAX_ID)


def _with_fixes(kernel: Compiled, report: KernelReport) -> Compiled:
    return replace(kernel, fixes=tuple(fix.as_stored() for fix in report.fixes))


def without_fixes(state: KernelState) -> KernelState:
    """Their gains were those of another launch."""
    compiled = state.compiled and replace(state.compiled, fixes=())
    return replace(state, compiled=compiled, fix=0, totals=(), totals_before=())


def with_fix_applied(state: KernelState, fix: Fix) -> KernelState:
    block = assignments(fix.settings, "block").get("block")
    return replace(
        state,
        dump=fix.applied_to(compiling.cleaned(state.dump)),
        block=typed_sizes(block) if isinstance(block, tuple) else state.block,
    )


def shared(state: KernelState) -> KernelState:
    """Without the host's code, the other kernels, and the names of folders."""
    state = replace(state, args=without_folders(state.args), python="")
    if not needs_a_compiler(state):
        return replace(state, dump=ShortNames().in_dump(state.dump))
    kernel = state.kernel
    with suppress(LayoutError):
        instance = compiling.instance_in(state.dump, kernel)
        kernel = instance if "<" in instance else kernel
    dump = compiling.shared_text(state.dump, kernel)
    is_whole = dump.split() == state.dump.split()
    return replace(
        state, dump=state.dump if is_whole else dump, kernel=kernel, compiled=_kernel_of(state)
    )


def state_of(report: KernelReport, state: KernelState) -> KernelState:
    """`state` has its trace's boxes."""
    kernel = state.compiled and _with_fixes(state.compiled, report)
    program = "" if report.grid else state.program
    args = recipes.as_recipes(report.trace.given)
    return replace(state, args=args, program=program, compiled=kernel, totals=_totals(report))


def tables_in(report: KernelReport) -> dict[str, Any]:
    """The arrays that may have a whole number for each thread of a block, by name."""
    threads = int(np.prod(report.block or ()))
    names = list(report.trace.given)
    named = {names[key] if isinstance(key, int) else key: key for key in report.outputs}
    shapes = {name: getattr(report.trace.given.get(name), "shape", ()) for name in named}
    arrays = {x: report.outputs[named[x]] for x in named if np.prod(shapes[x]) == threads}
    return {n: x for n, x in arrays.items() if x.dtype.kind in "iub" and not np.ma.is_masked(x)}


def for_warps(report: KernelReport, name: str) -> WarpsState:
    values = tables_in(report)[name].ravel().astype(np.int64)
    hints = {"lane": "lane_idx", "group": "warp_group_idx", "warp": "warp_idx"}
    hints |= dict.fromkeys(("lead", "elect"), "shuffle_elect")
    return WarpsState(
        block=typed_sizes(report.block or ()).replace("x", ", "),
        thread_extent="0",
        checking=True,
        table=" ".join(map(str, values.tolist())),
        kind=next((kind for word, kind in hints.items() if word in name.lower()), ""),
    )

"""The trace of a Triton launch: its PTX gives the counts, and its IR explains them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import triton
from triton import knobs
from triton.runtime.jit import TensorWrapper

from layout_explorer.analysis.tma.modes import MODES
from layout_explorer.core.arch import checked_arch, compute_capability
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.target import NVIDIA
from layout_explorer.kernels.front_ends import python_edits
from layout_explorer.kernels.front_ends.ptx import tracing as ptx
from layout_explorer.kernels.front_ends.ptx.arguments import InOrder
from layout_explorer.kernels.front_ends.ptx.python_source import compiled_from_python
from layout_explorer.kernels.front_ends.ptx.records import Signature
from layout_explorer.kernels.front_ends.ptx.resources import in_binary
from layout_explorer.kernels.front_ends.ptx.snapshots import Snapshot, Taker
from layout_explorer.kernels.front_ends.ptx.tensor_maps import SWIZZLES, TensorMap
from layout_explorer.kernels.front_ends.ptx.tracing import Request
from layout_explorer.kernels.front_ends.triton import tracing as reader
from layout_explorer.kernels.front_ends.triton.live import edits
from layout_explorer.kernels.front_ends.triton.live.calls import (
    DEFAULT_ARCH,
    Binary,
    Call,
    call_made_by,
    check_version,
    restoring,
)
from layout_explorer.kernels.privacy import without_folders
from layout_explorer.kernels.trace import Draft, Emit, Trace, Workshop
from layout_explorer.notations.ptx.reading import read_module as read_ptx
from layout_explorer.notations.triton.ir.reading import read_module

_MOST_THREADS_IN_A_TRIAL = 2**17
_FLOATS = {"fp16": "f16", "bf16": "bf16", "fp32": "f32", "fp64": "f64"}
Spread = Iterator[tuple[str, str, Any]]  # each parameter's name, type and value


def can_be_run(arch: str, call: Call) -> bool:
    return 0 < compute_capability(arch) <= 90 and call.options.get("num_ctas", 1) == 1


def trace_of_kernel(kernel: Any, request: Request, arch: str | None) -> Trace:
    """Of a `@triton.jit` function, with or without its decorators."""
    check_version()
    if request.grid is None:
        raise LayoutError("Give grid, as you would in `kernel[grid](...)`.", argument="grid")
    own = checked_arch(arch) or DEFAULT_ARCH
    grid = (request.grid,) if isinstance(request.grid, int) else request.grid
    args, named = (
        ((), request.args) if isinstance(request.args, Mapping) else (request.args or (), {})
    )
    with restoring(kernel, *args, *named.values()):
        try:
            call = call_made_by(lambda: kernel[grid](*args, **named), own)
        except (TypeError, KeyError, triton.TritonError) as error:
            raise LayoutError(f"Triton cannot launch it. {without_folders(str(error))}") from None
        if not can_be_run(own, call):
            return read_from_ir(call, Binary.of(call.compiled(own)), request.program or 0)
        return trace_of(call, Binary.of(call.compiled(own)), Snapshot(), own, request.program)


def trace_of(
    call: Call, binary: Binary, snapshot: Snapshot, arch: str, program: Any = None
) -> Trace:
    trace = launch_of(binary, call.values, call.sizes(), snapshot.take, program)
    is_small = math.prod(call.sizes()) * math.prod(trace.block or ()) <= _MOST_THREADS_IN_A_TRIAL
    source = python_edits.source_of(call.function.fn)

    def rerun(draft: Draft, take: Taker, program: Any) -> Trace:
        try:
            changed = edits.call_of(call, draft, is_edited=draft.source != source)
            built = Binary.of(changed.compiled(arch))
            return launch_of(built, changed.values, changed.sizes(), take, program)
        except Exception as error:  # an edit may fail anywhere in the compiler
            raise LayoutError(str(error)) from None

    varied = lru_cache(maxsize=1)(snapshot.for_a_trial)
    workshop = Workshop(
        source,
        partial(edits.proposals, call, source, trace.given, is_small and program is None),
        lambda draft: rerun(draft, varied(), program if is_small else program or 0),
        lambda draft: rerun(draft, snapshot.take, program),
    )
    return replace(trace, workshop=workshop if source else None)


def launch_of(
    binary: Binary,
    values: Mapping[str, Any],
    grid: tuple[int, ...],
    take: Taker,
    program: Any = None,
) -> Trace:
    metadata, text = binary.metadata, binary.asm["ptx"]
    maps = iter(getattr(metadata, "tensordesc_meta", None) or ())
    spread = [
        each
        for name, type in binary.signature.items()
        for each in _spread(name, type, values.get(name), take, maps)
    ]
    entry = read_ptx(text).entries[0]
    scratch = math.prod(grid) * getattr(metadata, "global_scratch_size", 0)
    extras = [("scratch", "pointer", np.zeros(scratch, np.uint8) if scratch else 0)]
    spread += [*extras, ("profile", "pointer", 0)][: len(entry.parameters) - len(spread)]
    known = compiled_from_python(text, metadata.name, [Signature(x, type) for x, type, _ in spread])
    threads = NVIDIA.warp_size * metadata.num_warps
    args = InOrder({name: value for name, _, value in spread})
    trace = ptx.trace_of(known, Request(args, grid, threads, metadata.shared, program=program))
    tool, cubin = knobs.nvidia.cuobjdump.path, binary.asm["cubin"]
    resources = partial(in_binary, tool, cubin, trace.arch, threads, metadata.shared)
    return replace(reader.explained_by_ir(trace, binary.asm["ttgir"]), resources=resources)


def _spread(name: str, type: Any, value: Any, take: Taker, maps: Iterator[Any]) -> Spread:
    if isinstance(type, tuple):
        for place, each in enumerate(zip(type, value, strict=True)):
            yield from _spread(f"{name}.{place}", *each, take, maps)
    elif type.startswith("tensordesc"):
        yield from _descriptor(name, value, take, next(maps, None))
    elif type.startswith("*"):
        base = value.base if isinstance(value, TensorWrapper) else value
        yield name, "pointer", base if base is None or isinstance(base, int) else take(base)
    elif type != "constexpr":
        yield name, _FLOATS.get(type, "s64"), getattr(value, "value", value)


def _descriptor(name: str, given: Any, take: Taker, fields: Mapping[str, Any] | None) -> Spread:
    """Before sm_90 there is no TMA, and the kernel gets its fields one by one."""
    base, fills_nans = take(given.base), getattr(given, "padding", "") == "nan"
    numbers = [*given.shape, *given.strides]
    if fields:
        strides = tuple(base.element_bytes * stride for stride in given.strides)
        box, mode = tuple(fields["block_size"]), MODES[SWIZZLES[fields["swizzle"]]]
        yield name, "", TensorMap(base, box, mode, tuple(given.shape), strides, fills_nans)
    else:
        yield name, "pointer", base
        flags = [fills_nans] * hasattr(given, "padding")
        flags += [given.round_f32_to_tf32] if hasattr(given, "round_f32_to_tf32") else []
        numbers = [*numbers, *flags, *numbers]
    yield from ((f"{name}.{place}", "s64", int(number)) for place, number in enumerate(numbers))


def read_from_ir(call: Call, binary: Binary, program: Any = 0) -> Trace:
    """Where the PTX cannot be run."""
    module = read_module(binary.asm["ttgir"])
    names = {each.variable for each in module.parameters}
    args = {
        x: value for x, value in call.values.items() if x in names and not isinstance(value, float)
    }
    python = python_edits.source_of(call.function.fn)
    trace = reader.trace_of(module, args | {"num_programs": call.sizes()}, program, None, python)
    message = (
        f"A launch for {trace.arch}, or over a cluster, cannot be run. So these counts are of one "
        "program, from Triton's IR, and no hazard was sought."
    )

    def play(emit: Emit) -> None:
        trace.play(emit)
        emit(Finding("not_run", "warning", message))

    return replace(trace, play=play)

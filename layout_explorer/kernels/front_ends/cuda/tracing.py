"""The trace of a launch of CUDA C++, with the means to try edits of it."""

import math
from dataclasses import replace
from functools import partial

from layout_explorer.kernels.front_ends.cuda import compilers, edits
from layout_explorer.kernels.front_ends.cuda.compiling import (
    Source,
    cleaned,
    compiled,
    digest_of,
    instance_in,
)
from layout_explorer.kernels.front_ends.ptx import tracing as ptx
from layout_explorer.kernels.front_ends.ptx.resources import assembled
from layout_explorer.kernels.front_ends.ptx.tracing import Request
from layout_explorer.kernels.front_ends.ptx.varying import for_a_trial
from layout_explorer.kernels.trace import Draft, Trace, Workshop


def trace_of(source: Source, request: Request, arch: str | None) -> Trace:
    text = cleaned(source.text)
    request = replace(request, kernel=instance_in(text, request.kernel))
    name = request.kernel or ""
    kernel = replace(compiled(source, name, arch), digest=digest_of(text, name, arch or ""))
    boxes = {"dump": text, "compiled": kernel, "arch": arch or ""}
    trace = ptx.trace_of(kernel, request, boxes=boxes)
    assert trace.block

    def rerun(request: Request, draft: Draft) -> Trace:
        return trace_of(
            source._replace(text=draft.source), replace(request, **draft.settings), arch
        )

    workshop = Workshop(
        text,
        partial(edits.proposals, text, kernel, trace.block),
        lambda draft: rerun(for_a_trial(request), draft),
        partial(rerun, request),
    )
    sizes = (trace.arch, math.prod(trace.block), int(request.shared_bytes))
    resources = partial(assembled, compilers.ptxas(), kernel.ptx, kernel.entry, *sizes)
    return replace(trace, workshop=workshop, resources=resources)

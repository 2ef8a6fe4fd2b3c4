"""Inspecting a TileLang kernel that compiles, against TileLang's own time to lower it."""

from functools import partial

import layout_explorer as lx
from benchmarks.timing import median_seconds


def findings(function, arch):
    return lx.inspect_kernel(function, arch=arch).findings


def run():
    from tests.tilelang_kernels import record, working

    cases = {
        "matmul, sm_80": (working.matmul(depth=4096), "sm_80"),
        "matmul, sm_90a": (working.matmul(depth=4096), "sm_90a"),
        "causal scores": (working.causal_scores(), "sm_80"),
        "softmax": (working.softmax(), "sm_80"),
        "transpose": (working.transpose(), "sm_80"),
    }
    for name, case in cases.items():
        lowering = median_seconds(partial(record.lowered, *case))
        inspecting = median_seconds(partial(findings, *case))
        yield (
            f"{name}: inspected in {inspecting:.2f} s, lowered in {lowering:.2f} s "
            f"({inspecting / lowering:.2f} times)"
        )

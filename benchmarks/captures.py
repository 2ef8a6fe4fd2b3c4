"""A capture against Triton's own interpreter, and against the time to compile a large launch."""

import os
import tempfile
from functools import partial

from benchmarks.timing import in_fresh_python, median_seconds


def calls(rows, columns):
    import torch

    from tests.live import triton_kernels as kernels

    x, row = torch.randn(rows, columns), torch.randn(columns)
    return partial(kernels.Softmax.apply, x), partial(kernels.layer_norm, x, row, row)


def captured(call):
    import layout_explorer as lx

    with lx.capture() as launches:
        call()
    assert str(launches)


def small(is_interpreted):
    os.environ["TRITON_INTERPRET"] = str(int(is_interpreted))
    for call in calls(1024, 1024):
        action = call if is_interpreted else partial(captured, call)
        action()
        print(median_seconds(action, 5), end=" ")


def large(place):
    """Of 8,192 tokens of 4,096 values. The compiler is started on another launch first."""
    import warnings

    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        from triton import knobs

        captured(calls(4, 64)[1 - place])
        call, compiling = calls(8192, 4096)[place], []
        knobs.compilation.listener = lambda **told: compiling.append(told["times"].total / 1e6)
        print(median_seconds(partial(captured, call), 1), sum(compiling))


def run():
    names = ("softmax", "layer norm")
    ours, theirs = (
        in_fresh_python(f"from benchmarks.captures import small; small({x})") for x in (False, True)
    )
    for name, own, other in zip(names, ours, theirs, strict=True):
        yield f"{name} of 1024x1024: {own:.2f} s, under TRITON_INTERPRET=1 {other:.2f} s"
    for place, name in enumerate(names):
        whole, compiling = in_fresh_python(f"from benchmarks.captures import large; large({place})")
        yield f"{name} of 8192x4096: {whole:.2f} s, of which {compiling:.2f} s is compiling"

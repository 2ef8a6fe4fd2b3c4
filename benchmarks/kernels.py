"""Inspecting an attention kernel, against Triton's time to compile it."""

import os
import statistics
import tempfile
import time
from functools import partial

import layout_explorer as lx
from benchmarks.timing import in_fresh_python, median_seconds

LENGTH = "n"


def one_trial():
    """For a fresh process. A small kernel first takes each side's one-off set-up."""
    from tests.kernels import cases

    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        lx.inspect_kernel(cases.compiled(cases.CASES["add, aligned"]))
        start = time.perf_counter()
        dump = cases.compiled(cases.CASES["attention, sm80"]).asm["ttgir"]
        compiled = time.perf_counter()
        print(lx.inspect_kernel(dump).findings)
        print(compiled - start, time.perf_counter() - compiled)


def run():
    from tests.kernels import cases

    code = "from benchmarks.kernels import one_trial; one_trial()"
    trials = [in_fresh_python(code) for _ in range(5)]
    compiling, inspecting = map(statistics.median, zip(*trials, strict=True))
    yield (
        f"attention: inspected in {inspecting:.3f} s, compiled in {compiling:.2f} s "
        f"({inspecting / compiling:.2f} of it)"
    )
    dump = cases.compiled(cases.CASES["attention, sm80"]).asm["ttgir"]
    for length in (2**12, 10 * 2**12, 100 * 2**12, 64 * 2**24):
        seconds = median_seconds(partial(lx.inspect_kernel, dump, {LENGTH: length}), 3)
        complete = lx.inspect_kernel(dump, {LENGTH: length}).complete
        yield f"{length // 64:,} trips: {seconds:.2f} s{'' if complete else ', summarised'}"

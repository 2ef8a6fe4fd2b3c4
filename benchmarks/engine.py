"""The engine beside TileLang's mapping loop, and the cost of importing the package."""

import itertools
import statistics

import numpy as np

import layout_explorer as lx
from benchmarks.timing import accumulator, in_fresh_python, median_seconds


def tilelang_table(fragment):
    table = np.full((128, 128), -1)
    for element, point in enumerate(itertools.product(range(128), repeat=2)):
        thread, slot = fragment.map_forward_thread(point), fragment.map_forward_index(point)
        table[thread[0].value, slot[0].value] = element
    return table


def run():
    import tilelang.language as T

    theirs = accumulator(T.Fragment, 128)
    assert np.array_equal(tilelang_table(theirs), accumulator(lx.Fragment, 128).tv)
    slow = median_seconds(lambda: tilelang_table(theirs), 3)
    fast = median_seconds(lambda: accumulator(lx.Fragment, 128).tv, 31)
    yield f"128x128 table: {fast * 1e3:.1f} ms; TileLang {slow * 1e3:.0f} ms ({slow / fast:.0f}x)"

    code = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"
    modules = ("layout_explorer; layout_explorer.Fragment", "layout_explorer", "numpy")
    samples = [[in_fresh_python(code.format(name))[0] for name in modules] for _ in range(9)]
    engine, bare, numpy = (statistics.median(column) * 1e3 for column in zip(*samples, strict=True))
    yield f"import: {bare:.0f} ms, or {engine:.0f} ms with the engine; numpy {numpy:.0f} ms"

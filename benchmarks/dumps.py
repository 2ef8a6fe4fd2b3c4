"""Listing the layouts of a large Triton dump."""

from functools import partial

import layout_explorer as lx
from benchmarks.timing import median_seconds
from tests.texts import DUMP


def dump(megabytes):
    """Many passes, each of which redefines the aliases and now and then changes a shape."""
    passes = int(megabytes * 1e6 / len(DUMP))
    return "".join(DUMP.replace("16x64", f"{2 ** (4 + n // 10 % 6)}x64") for n in range(passes))


def run():
    small, large = (median_seconds(partial(lx.parse_all, dump(size)), 3) for size in (0.5, 5))
    yield f"list a 0.5 MB dump: {small:.2f} s; 5 MB: {large:.2f} s ({large / small:.1f}x)"

"""Analysing a 128x128 tile, and searching for its layout."""

import layout_explorer as lx
from benchmarks.timing import median_seconds
from layout_explorer.analysis.access.patterns import pattern


def run():
    shape = (128, 128)
    memory = lx.MemoryLayout(shape, "i * 128 + j")
    for size, store, load in ((2, "rows", "ldmatrix"), (4, "scalar-rows", "columns")):

        def accesses(size=size, store=store, load=load):
            return [pattern(store, shape, size, False), pattern(load, shape, size, True)]

        def analyse(size=size, accesses=accesses):
            return [lx.bank_conflicts(f, memory, size, op).findings for f, op in accesses()]

        def search(size=size, accesses=accesses):
            return lx.suggest_layout(accesses(), memory, size)

        times = [median_seconds(action) * 1e3 for action in (analyse, search)]
        yield "128x128, {} and {}: analysed in {:.0f} ms, searched in {:.0f} ms".format(
            store, load, *times
        )

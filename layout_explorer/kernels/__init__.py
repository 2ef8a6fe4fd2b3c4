"""A kernel is a trace: the places that touch memory, and the addresses that they ask for.

Compilers differ in everything but this. So a *front end* only says what a kernel does, and knows
no costs. All that follows is written once, and knows no compiler:

    front_ends/  ->  trace.py  ->  tally.py  ->  timing.py  ->  advice.py  ->  reporting.py
    what it does     as data       the counts    what matters   a way out      the report

Here is a whole front end, for a kernel whose 32 threads each read down a column of 32 floats in
shared memory. A `Site` is one instruction at one place. `Requests` gives its byte addresses by
execution, instruction and thread.

>>> import numpy as np
>>> import layout_explorer as lx
>>> from layout_explorer.kernels.reporting import report_of
>>> from layout_explorer.kernels.trace import Array, Position, Requests, Site, Trace
>>> tile = Array("tile", element_bits=32, layout=lx.MemoryLayout((32, 32), "i * 32 + j"))
>>> load = Site("shared_load", (Position("toy.cu", 2),), "ld.b32", tile)
>>> def play(emit):
...     column, thread = np.ogrid[:32, :32]
...     emit(Requests(load, 4 * (32 * thread + column)[None]))
>>> source = {1: "for (int j = 0; j < 32; ++j)", 2: "  sum += tile[threadIdx.x][j];"}
>>> report = report_of(Trace("toy", play, sources={"toy.cu": source}))
>>> report.rows[0]
<shared load of tile at toy.cu:2: 1,024 wavefronts, ideal 32>
>>> report.findings[0].lines, report.rows[0].fixed.ways
((2,), 1)

The report has its findings, its pictures and a swizzle that cures the conflict, and the front end
wrote none of them. Requests stream through the tally, which keeps only totals and each site's worst
execution, so a long loop needs no more memory than a short one.

To add a front end, give it a folder in `front_ends/` with a function that returns a `Trace`, and
have `inspection.py` call that for its kind of source.
"""

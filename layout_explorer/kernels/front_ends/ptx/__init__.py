"""Run a launch from its PTX, with numpy, and yield what it asks of memory.

A register is one array over the blocks and threads of a *batch*. An axis along which it does not
vary has a length of 1, so `%tid.x` is a row, `%ctaid.x` a column, and a loop's counter one number.

`flow.py` cuts a function into straight stretches, in an order that puts a join after both its
branches. `scheduler.py` always runs the earliest stretch that any thread waits at, under a mask,
which brings a split warp together again. A stretch is decoded once, into the closures of `steps/`.

A value that cannot be known has a *doubt* beside it: the number of a reason, which spreads to all
that is computed from it.
"""

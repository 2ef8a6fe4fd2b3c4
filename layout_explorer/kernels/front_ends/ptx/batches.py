"""Run a grid a batch at a time; or if that would take too long, a sample of it."""

import math

import numpy as np

from layout_explorer.core.progress import progress_line
from layout_explorer.kernels.front_ends.ptx import scheduler
from layout_explorer.kernels.front_ends.ptx.launch import Launch
from layout_explorer.kernels.front_ends.ptx.machine import Machine
from layout_explorer.kernels.front_ends.ptx.memory import FIRST_SHARED_BYTE, MOST_WRITTEN_BYTES
from layout_explorer.kernels.front_ends.ptx.program import Program
from layout_explorer.kernels.trace import BlocksEnd

MOST_WORK = 2**32  # instructions of single threads
MOST_THREADS = 2**23
_FIRST_THREADS, _LATER_THREADS = 4096, 16384
_BATCH_BYTES = 2**27
_BYTES_TO_WATCH = 14  # for each byte of shared memory
_LEAST_THREADS = 1024  # a step takes about as long as one on this many


def _blocks_in_a_batch(program: Program, launch: Launch, threads: int) -> int:
    flow, function = program.main.flow, program.main.function
    registers = 8 * len(flow.ever_written - flow.short_lived)
    local = 2 * sum(x.size for x in function.variables.values() if x.space == "local")
    shared = _BYTES_TO_WATCH * (launch.memory.shared_end - FIRST_SHARED_BYTE)
    by_memory = _BATCH_BYTES // max(shared + (registers + local) * launch.threads, 1)
    return max(min(threads // launch.threads, by_memory), 1)


def run_grid(program: Program, launch: Launch, only: int | None) -> tuple[int, bool]:
    """Gives the blocks that were run, and whether they all got to their ends."""
    total = math.prod(launch.grid)
    launch.released, launch.acquired = np.zeros(
        (2, MOST_THREADS // launch.threads + 2**10), np.int64
    )
    is_finished = True
    with progress_line() as show:

        def run(numbers: range) -> int:
            nonlocal is_finished
            machine = Machine(launch, numbers)
            threads = max(math.prod(machine.shape), _LEAST_THREADS)
            most_steps = min(scheduler.steps_allowed.get(), 2 * MOST_WORK // threads)
            news = f"Running block {numbers[0]:,} of {total:,}"
            show(news)
            steps = scheduler.run(machine, program, most_steps, lambda: show(news))
            is_finished &= not (machine.parked or machine.deferred)
            launch.emit(BlocksEnd())
            return steps * threads

        if only is not None:
            run(range(only, only + 1))
            return 1, is_finished
        done = min(_blocks_in_a_batch(program, launch, _FIRST_THREADS), total)
        first, work = done, run(range(done))
        size = _blocks_in_a_batch(program, launch, _LATER_THREADS)
        written = sum(x.size for x in launch.memory.of_space("global") if x.is_writable)
        fits = total * launch.threads <= MOST_THREADS and written <= MOST_WRITTEN_BYTES
        while done < total and fits and work * total <= MOST_WORK * done:
            work += run(range(done, min(done + size, total)))
            done = min(done + size, total)
        middle, last = max(done, (total - first) // 2), max(done, total - first)
        for numbers in (range(middle, min(middle + first, last)), range(last, total)):
            if numbers:
                run(numbers)
    return len(launch.numbers), is_finished

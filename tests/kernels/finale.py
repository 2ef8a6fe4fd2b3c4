"""The last lesson's kernel, before and after each of its three repairs.

python -m tests.kernels.finale dump            # writes the lesson's IR again
python -m tests.kernels.finale compile FOLDER  # for `record profile`, and for the next step
python -m tests.kernels.finale time FOLDER     # needs CuPy and an H100
"""

import statistics
import sys
from pathlib import Path

from tests.kernels import record

FOLDER = Path(__file__).parents[2] / "layout_explorer" / "course" / "examples"
SIDE = 8192
_DOWN = "gl.BlockedLayout([1, 1], [32, 1], [1, 4], [0, 1])"
_ALONG = "gl.BlockedLayout([1, 1], [1, 32], [4, 1], [1, 0])"
_REPAIRS = {
    "14.2": (f"reading: gl.constexpr = {_DOWN}", f"reading: gl.constexpr = {_ALONG}"),
    "14.3": (f"writing: gl.constexpr = {_ALONG}", f"writing: gl.constexpr = {_DOWN}"),
    "14.4": ("SharedLayout(1, 1, 1,", "SharedLayout(1, 1, 32,"),
}


def stages():
    from tests.kernels import cases

    sources = {"as given": (FOLDER / "slow_transpose.txt").read_text()}
    for exercise, (old, new) in _REPAIRS.items():
        sources[exercise] = [*sources.values()][-1].replace(old, new)
    for name, source in sources.items():  # one at a time, since they share a file name
        kernel = cases.from_text(source, "slow_transpose")
        yield name, cases.Case(kernel, (cases.F32, cases.F32, SIDE))


def write_dump():
    from tests.kernels import cases

    _, case = next(stages())
    (FOLDER / "slow_transpose.ttgir").write_text(cases.compiled(case).asm["ttgir"])


def time_all(folder):
    import cupy

    x = cupy.random.rand(SIDE, SIDE, dtype=cupy.float32)
    for cubin, stage, launch, _ in record.jobs(folder):
        function = cupy.RawModule(path=str(cubin)).get_function(launch["function"])
        y = cupy.zeros_like(x)
        values = (x, y, cupy.int32(SIDE), cupy.uint64(0), cupy.uint64(0))
        samples = []
        for _ in range(51):
            start, stop = cupy.cuda.Event(), cupy.cuda.Event()
            start.record()
            function(((SIDE // 64) ** 2,), (128,), values, shared_mem=launch["shared"])
            stop.record()
            stop.synchronize()
            samples.append(cupy.cuda.get_elapsed_time(start, stop))
        assert (y == x.T).all()
        print(f"{stage['name']}: {statistics.median(samples):.3f} ms")


if __name__ == "__main__":
    step, *paths = sys.argv[1:]
    steps = {
        "dump": write_dump,
        "compile": lambda folder: record.compile_all(folder, stages()),
        "time": time_all,
    }
    steps[step](*map(Path, paths))

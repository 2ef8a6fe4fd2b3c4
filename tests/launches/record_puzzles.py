"""Run both solutions of each puzzle on a GPU. It takes two steps, which may run on two machines.

python -m tests.launches.record_puzzles assemble FOLDER     # needs the cuda extra, but no GPU
python -m tests.launches.record_puzzles record FOLDER OUT   # CuPy and Nsight Compute

For each: whether its results are right, its sectors and its wavefronts.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from gallery.puzzles import stated_launches
from layout_explorer.course.puzzles import objections, versions
from layout_explorer.kernels.front_ends.cuda import compilers
from tests.kernels.record import counts_of, profiled_actions

NAMES = ("solution", "another solution")


def solutions():
    for number, judge in stated_launches():
        for name in NAMES:
            yield number, name, judge, versions.stored()[number][name]


def _sizes(typed):
    return tuple(map(int, typed.split("x")))


def assemble(folder):
    for place, (*_, state) in enumerate(solutions()):
        command = [compilers.ptxas(), "--gpu-name=sm_90a", "-", "-o", folder / f"{place}.cubin"]
        subprocess.run(
            command, input=state["compiled"]["ptx"] or state["dump"], text=True, check=True
        )


def _is_right(judge, state, path):
    import cupy

    kernel = cupy.RawModule(path=str(path)).get_function(state["compiled"]["entry"])
    values = judge.values()
    arrays = {x: cupy.asarray(np.ma.filled(y, -1)) for x, y in values.items() if np.ndim(y)}
    if judge.block:
        args = [arrays[x] if x in arrays else np.int32(y) for x, y in values.items()]
    else:  # Triton has compiled its numbers in, and takes two pointers to scratch memory
        args = [*arrays.values(), np.uint64(0), np.uint64(0)]
    shared = int(state["shared_bytes"] or 0)
    kernel(_sizes(state["grid"]), _sizes(state["block"]), args, shared_mem=shared)
    return not any(
        objections.to_the_values(name, np.ma.array(arrays[name].get()), wanted, {})
        for name, wanted in judge.wanted().items()
    )


def launch(folder):
    verdicts = [_is_right(*each[2:], folder / f"{n}.cubin") for n, each in enumerate(solutions())]
    (folder / "right.json").write_text(json.dumps(verdicts))


def record(folder, out):
    child = [sys.executable, "-m", "tests.launches.record_puzzles", "launch", folder]
    counts = list(map(counts_of, profiled_actions(folder, child)))
    verdicts = json.loads((folder / "right.json").read_text())
    found = {}
    for (number, name, *_), is_right, own in zip(solutions(), verdicts, counts, strict=True):
        sectors = sum(n for key, n in own.items() if str(key).endswith("_sectors"))
        wavefronts = sum(n for key, n in own.items() if key[-1] == "wavefronts")
        found.setdefault(number, {})[name] = [is_right, sectors, wavefronts]
    lines = (f" {json.dumps(number)}: {json.dumps(own)}" for number, own in found.items())
    out.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    step, *paths = sys.argv[1:]
    {"assemble": assemble, "launch": launch, "record": record}[step](*map(Path, paths))

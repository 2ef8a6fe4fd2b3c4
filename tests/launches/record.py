"""Record what an H100 does with each case. It takes two steps, which may run on two machines.

python -m tests.launches.record compile FOLDER      # needs the cuda extra and CUTLASS, but no GPU
python -m tests.launches.record profile FOLDER OUT  # CuPy, Nsight Compute and compute-sanitizer
"""

import ctypes
import json
import lzma
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from layout_explorer.kernels.front_ends.cuda import compilers
from layout_explorer.kernels.front_ends.cuda.compiling import compiled, source_at
from tests.kernels.record import TOTALS, counts_of, profiled_actions
from tests.launches.cases import CASES, FOLDER, arrays_of

FAULTY = ("short_halo",)  # it ends the process, so only the sanitizer runs it
_FLOAT16, _SWIZZLE_128B = 6, 3


def compile_all(folder):
    ptxas = compilers.ptxas()
    for number, (name, case) in enumerate(CASES.items()):
        path = FOLDER / f"{case.file}.cu"
        kernel = compiled(source_at(path, path.read_text()), name, None)
        command = [ptxas, "-lineinfo", "--gpu-name=sm_90a", "-", "-o", folder / f"{number}.cubin"]
        subprocess.run(command, input=kernel.ptx, text=True, check=True)
        (folder / f"{number}.json").write_text(
            json.dumps({"entry": kernel.entry, "ptx": kernel.ptx})
        )


def _tensor_map(array, box):
    space = np.zeros(192, np.uint8)
    encoded = space[-space.ctypes.data % 64 :][:128]
    sizes, strides = (
        (ctypes.c_uint64 * 2)(*array.shape[::-1]),
        (ctypes.c_uint64 * 1)(array.strides[0]),
    )
    failure = ctypes.CDLL("libcuda.so.1").cuTensorMapEncodeTiled(
        ctypes.c_void_p(encoded.ctypes.data),
        _FLOAT16,
        2,
        ctypes.c_void_p(array.data.ptr),
        sizes,
        strides,
        (ctypes.c_uint32 * 2)(*box[::-1]),
        (ctypes.c_uint32 * 2)(1, 1),
        0,
        _SWIZZLE_128B,
        0,
        0,
    )
    assert not failure
    return encoded.view([("bytes", "u1", 128)])


def launch(folder, *names):
    import cupy

    for name in names:
        case, number = CASES[name], list(CASES).index(name)
        entry = json.loads((folder / f"{number}.json").read_text())["entry"]
        function = cupy.RawModule(path=str(folder / f"{number}.cubin")).get_function(entry)
        arrays = {place: cupy.asarray(array) for place, array in arrays_of(name).items()}
        args = [arrays[n] if n in arrays else np.int32(x) for n, x in enumerate(case.args)]
        for place in (place for place in arrays if case.args[place].box):
            args[place] = _tensor_map(arrays[place], case.args[place].box)
        grid, block = (tuple(np.atleast_1d(sizes).tolist()) for sizes in (case.grid, case.block))
        function(grid, block, args, shared_mem=case.shared_bytes)
        given = arrays_of(name)
        after = {n: x.get() for n, x in arrays.items()}
        outputs = {
            n: x.ravel().tolist() for n, x in after.items() if not np.array_equal(x, given[n])
        }
        (folder / f"{number}.outputs").write_text(json.dumps(outputs))


def _sanitised(child, tool):
    """The kernels that it blames, each with its lines."""
    run = subprocess.run(
        ["compute-sanitizer", f"--tool={tool}", *child], capture_output=True, text=True
    )
    assert "SUMMARY" in run.stdout, run.stdout + run.stderr
    return [line.lstrip("= ") for line in run.stdout.splitlines() if re.search(r"\.cu:\d", line)]


def profile_all(folder, out):
    sound = [name for name in CASES if name not in FAULTY]
    child = [sys.executable, "-m", "tests.launches.record", "launch", folder]
    blamed = _sanitised([*child, *sound], "racecheck") + _sanitised(
        [*child, *sound, *FAULTY], "memcheck"
    )
    counts = dict(
        zip(sound, map(counts_of, profiled_actions(folder, [*child, *sound])), strict=True)
    )
    subprocess.run([*child, *sound], check=True)
    with lzma.open(out, "wt") as file:
        for number, (name, case) in enumerate(CASES.items()):
            record = json.loads((folder / f"{number}.json").read_text()) | {"name": name}
            source_lines = {int(line) for line in re.findall(r"\.loc\s+1 (\d+)", record["ptx"])}
            lines = {int(x) for each in blamed for x in re.findall(rf"{case.file}\.cu:(\d+)", each)}
            record["blamed_lines"] = sorted(lines & source_lines)
            if own := counts.get(name):
                record["outputs"] = json.loads((folder / f"{number}.outputs").read_text())
                record["totals"] = {key: own[key] for key in TOTALS}
                record["lines"] = [[*key, n] for key, n in own.items() if key not in TOTALS and n]
            file.write(json.dumps(record) + "\n")


if __name__ == "__main__":
    step, folder, *rest = sys.argv[1:]
    {"compile": compile_all, "launch": launch, "profile": profile_all}[step](Path(folder), *rest)

"""Capture the kernels, and build the working ones for the profiler. It needs TileLang and nvcc.

python -m tests.tilelang_kernels.record states
python -m tests.tilelang_kernels.record compile FOLDER
python -m tests.kernels.record profile FOLDER tests/recordings/h100_tilelang.jsonl.xz
"""

import inspect
import json
import lzma
import re
import subprocess
import sys
from pathlib import Path

import tilelang
import tilelang.language as T

import layout_explorer as lx
from tests.tilelang_kernels import mistakes, working
from tests.tilelang_kernels.captured import CONFLICTS

ON_HOPPER = ("too_many_warps", "across_thread_ranges")
# A name, a kernel, its arguments, and the program. The swizzled product has our own layout.
LAUNCHES = [
    ("matmul", working.matmul, {}, 0),
    ("matmul, swizzled", working.matmul, {}, 0),
    ("matmul, 3 stages", working.matmul, {"depth": 512, "stages": 3}, 1),
    ("matmul, no pipeline", working.matmul, {"stages": 0}, 0),
    ("transpose", working.transpose, {}, 1),
    ("transpose, swizzled", working.transpose, {}, 0),
    ("transpose of halves", working.transpose, {"dtype": "float16"}, 0),
    ("direct transpose", working.direct_transpose, {}, 0),
    ("softmax", working.softmax, {}, 1),
    ("softmax, narrow", working.softmax, {"width": 64}, 0),
    ("ragged copy", working.ragged_copy, {}, 0),
    ("ragged copy, even", working.ragged_copy, {"columns": 104}, 0),
    ("scale", working.scale, {"length": 1000}, 1),
    ("scale, dynamic", working.scale, {}, 0),
    ("lookup", working.lookup, {}, 0),
    ("column sums", working.column_sums, {}, 0),
    ("by thread", working.by_thread, {}, 0),
    ("by thread, stride 32", working.by_thread, {"stride": 32}, 0),
    ("causal scores", working.causal_scores, {}, 0),
    ("causal scores, last block", working.causal_scores, {}, 3),
    ("bytes product", working.bytes_product, {}, 0),
    ("running sums", working.running_sums, {}, 0),
]


def all_mistakes():
    found = inspect.getmembers(mistakes, inspect.isfunction)
    return {name: build for name, build in found if name != "Tile"}


def arch_of(mistake):
    return "sm_90a" if mistake in ON_HOPPER else "sm_80"


def offered_layout(report):
    """The T.Layout in the advice on the worst access, as TileLang builds it."""
    text = re.search(r"add T\.annotate_layout\(\{\w+: (.*)\}\)", report.findings[0].hint)[1]
    return eval(text, {"T": T})  # noqa: S307 - our own text


def built(name, build, args):
    if name == "transpose, swizzled":  # it keeps the vectors whole, and leaves 4 ways
        layout = tilelang.Layout((64, 64), lambda i, j: i * 64 + (j // 4 ^ i % 8) * 4 + j % 4)
        return build(**args, layout=layout)
    if name.endswith("swizzled"):
        return build(**args, layout=offered_layout(lx.inspect_kernel(build, args, arch="sm_80")))
    return build(**args)


def lowered(function, arch="sm_80"):
    target = tilelang.tvm.target.Target({"kind": "cuda", "arch": arch})
    with target:
        return tilelang.lower(function, target=target)


def state_of(report, state=None):
    """With no folder in its paths."""
    explorer = lx.explore(report, state=state)
    state = {
        "version": 1,
        "panel": "kernel",
        "panels": {"kernel": explorer.state["panels"]["kernel"]},
    }
    explorer.close()
    return json.loads(json.dumps(state).replace(f"{Path(__file__).parent}/", ""))


def record_states():
    reports = {
        name: lx.inspect_kernel(build, arch=arch_of(name)) for name, build in all_mistakes().items()
    }
    with lzma.open(CONFLICTS, "wt") as file:
        json.dump({name: state_of(report) for name, report in reports.items()}, file)


def compile_all(folder):
    home = Path(tilelang.__file__).parent
    includes = [f"-I{home / 'src'}", f"-I{home / '3rdparty/cutlass/include'}"]
    for number, (name, build, args, program) in enumerate(LAUNCHES):
        function = built(name, build, args)
        report = lx.inspect_kernel(function, program=program, arch="sm_80")
        artifact = lowered(function)
        source = folder / f"{number:03}.cu"
        source.write_text(artifact.kernel_source)
        options = ["-std=c++17", "-O3", "-arch=sm_90", "-cubin", "-w", *includes]
        subprocess.run(["nvcc", *options, source, "-o", source.with_suffix(".cubin")], check=True)
        (device,) = artifact.device_mod.functions.values()
        parameters = re.search(r"void kernel_kernel\((.*)\);", artifact.kernel_source)[1].split(",")
        scalars = {each.name: each.value for each in report.arguments}
        names = [parameter.split()[-1] for parameter in parameters]
        record = {
            "name": name,
            "program": program,
            "args": {name: scalars.get(name, 0) for name in names},
            "state": state_of(report),
        }
        launch = {
            "function": "kernel_kernel",
            "threads": report.trace.boxes["capture"].runs[0].threads,
            "shared": int(device.attrs.get("dyn_shared_memory_buf", 0)),
            "pointers": [name for name in names if name not in scalars],
        }
        source.with_suffix(".json").write_text(json.dumps([record, launch]))


if __name__ == "__main__":
    step, *paths = sys.argv[1:]
    {"states": record_states, "compile": compile_all}[step](*map(Path, paths))

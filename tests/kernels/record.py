"""Record what an H100 counts for each case. It takes two steps, which may run on two machines.

    python -m tests.kernels.record compile FOLDER      # once with each Triton; needs no GPU
    python -m tests.kernels.record profile FOLDER OUT  # needs CuPy and Nsight Compute

Program p's counts are those of a grid of p + 1 programs, less those of a grid of p.
"""

import json
import lzma
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

TOTALS = {
    f"{kind}_{unit}": f"l1tex__t_{unit}_pipe_lsu_mem_global_op_{op}.sum"
    for kind, op in (("load", "ld"), ("store", "st"), ("atomic", "atom"), ("reduction", "red"))
    for unit in ("sectors", "requests")
}
BY_INSTRUCTION = {
    "executed": "inst_executed",
    "sectors": "memory_l2_theoretical_sectors_global",
    "wavefronts": "memory_l1_wavefronts_shared",
}
_MEMORY_OPCODES = ("LDG", "STG", "LDS", "STS", "ATOM", "RED", "LD.", "ST.")
_H100 = 90
_BUFFER_BYTES = 2**24
_SCRATCH_POINTERS = 2  # that newer releases add to a kernel's parameters


def compile_all(folder, named_cases=None):
    import triton

    from tests.kernels import cases

    ptxas = next(Path(triton.__file__).parent.rglob("ptxas"))
    for number, (name, case) in enumerate(named_cases or cases.CASES.items()):
        kernel = cases.compiled(case)
        stem = folder / f"{triton.__version__}-{number:03}"
        cubin = Path(f"{stem}.cubin")
        if case.arch == _H100:
            cubin.write_bytes(kernel.asm["cubin"])
        else:  # code for an older card is assembled again
            command = [ptxas, "-lineinfo", f"--gpu-name=sm_{_H100}", "-", "-o", cubin]
            subprocess.run(command, input=kernel.asm["ptx"], text=True, check=True)
        passed = cases.arguments(case)
        record = {
            "name": name,
            "triton": triton.__version__,
            "program": case.program,
            "args": {n: getattr(value, "offset", value) for n, value in passed.items()},
            "ttgir": cases.without_folders(kernel.asm["ttgir"]),
        }
        launch = {
            "function": kernel.metadata.name,
            "threads": [32 * case.warps],
            "shared": kernel.metadata.shared,
            "pointers": [n for n, value in passed.items() if isinstance(value, cases.Pointer)],
        }
        Path(f"{stem}.json").write_text(json.dumps([record, launch]))


def jobs(folder):
    for path in sorted(folder.glob("*.json")):
        record, launch = json.loads(path.read_text())
        grids = [size for size in (record["program"] + 1, record["program"]) if size]
        yield path.with_suffix(".cubin"), record, launch, grids


def launch_all(folder):
    import cupy
    import numpy as np

    memory = cupy.cuda.alloc(8 * _BUFFER_BYTES)
    for cubin, record, launch, grids in jobs(folder):
        function = cupy.RawModule(path=str(cubin)).get_function(launch["function"])
        function.max_dynamic_shared_size_bytes = launch["shared"]
        values = []
        for name, value in record["args"].items():
            if name in launch["pointers"]:
                start = memory.ptr + (launch["pointers"].index(name) + 1) * _BUFFER_BYTES
                values.append(np.uint64(start + value))
            else:
                values.append(np.int32(value))
        values += [np.uint64(0)] * _SCRATCH_POINTERS
        block = launch["threads"]
        for grid in grids:
            cupy.cuda.runtime.memset(memory.ptr, 0, 8 * _BUFFER_BYTES)
            function((grid,), tuple(block), values, shared_mem=launch["shared"])
            cupy.cuda.runtime.deviceSynchronize()


def counts_of(action):
    counts = Counter({key: action[metric].as_uint64() for key, metric in TOTALS.items()})
    for key, name in BY_INSTRUCTION.items():
        metric = action.metric_by_name(name)
        for instance in range(metric.num_instances() if metric else 0):
            address = metric.correlation_ids().as_uint64(instance)
            opcode = next(w for w in action.sass_by_pc(address).split() if not w.startswith("@"))
            if opcode.startswith(_MEMORY_OPCODES):
                place = action.source_info(address)
                line = f"{Path(place.file_name()).name}:{place.line()}" if place else ""
                counts[line, opcode, key] += metric.as_uint64(instance)
    return counts


def profiled_actions(folder, child, *flags):
    """One for each launch that the command makes."""
    ncu = Path(shutil.which("ncu")).resolve()
    report = folder / "all.ncu-rep"
    metrics = ",".join([*TOTALS.values(), *BY_INSTRUCTION.values()])
    options = ["--clock-control=none", "--cache-control=none", "--metrics", metrics, "-fo", report]
    subprocess.run([ncu, *flags, *options, *child], check=True, stdout=subprocess.DEVNULL)
    roots = (ncu.parents[1], Path("/opt/nvidia"))
    reader = next(path for root in roots for path in root.rglob("ncu_report.py"))
    sys.path.append(str(reader.parent))
    import ncu_report

    loaded = ncu_report.load_report(str(report))
    yield from loaded.range_by_idx(0)


def profile_all(folder, out):
    child = [sys.executable, "-m", "tests.kernels.record", "launch", folder]
    actions = profiled_actions(folder, child)
    with lzma.open(out, "wt") as file:
        for _, record, launch, grids in jobs(folder):
            action = next(actions)
            assert action.name() == launch["function"]
            counts = counts_of(action)
            if len(grids) > 1:
                counts.subtract(counts_of(next(actions)))
            lines = defaultdict(lambda: defaultdict(dict))
            for key, value in counts.items():
                if key not in TOTALS and value:
                    line, opcode, unit = key
                    lines[line][opcode][unit] = value
            record |= {"totals": {key: counts[key] for key in TOTALS}, "lines": lines}
            file.write(json.dumps(record) + "\n")


if __name__ == "__main__":
    step, *paths = sys.argv[1:]
    steps = {"compile": compile_all, "launch": launch_all, "profile": profile_all}
    steps[step](*map(Path, paths))

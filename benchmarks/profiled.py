"""Captured launches beside Nsight Compute's counts of the same launches. It needs a GPU.

`python -m benchmarks.profiled`, with Liger-Kernel installed.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
import triton

import layout_explorer as lx
from benchmarks import libraries
from tests.kernels.record import counts_of, profiled_actions
from tests.live import triton_kernels as kernels


def programs():
    torch.manual_seed(1)
    torch.set_default_device("cuda")
    for _, call, _, args in libraries.liger():
        yield partial(libraries.with_gradients, call, args)
    lengths = torch.randint(1, 256, (12,), dtype=torch.int32)
    pages = torch.randperm(192, dtype=torch.int32).reshape(12, 16)
    keys, values = torch.randn(2, 192, 16, 64)
    yield partial(kernels.paged_attention, torch.randn(12, 64), keys, values, pages, lengths)
    x, weights = torch.randn(200, 64).half(), torch.randn(8, 64, 64).half()
    yield partial(kernels.mixture_of_experts, x, weights, torch.randn(200, 8).topk(2).indices)
    yield partial(kernels.running_sums, torch.randn(9000), (3 * lengths).cumsum(0).int())
    square = torch.randn(256, 256)
    yield partial(kernels.matmul, square.half(), square.half())
    for kernel in (kernels.transpose_kernel, kernels.staged_transpose_kernel):
        yield partial(kernel[(8, 8)], square, square.clone(), 256, 32)
    compiled = torch.compile(lambda x: (x.T + x).softmax(-1).cumsum(0))
    yield partial(compiled, square)


def launch(file):
    """Each program runs once beforehand, so that nothing is tuned under the profiler."""
    counts = []
    for program in programs():
        program()
        torch.cuda.profiler.start()
        with lx.capture() as launches:
            program()
        torch.cuda.profiler.stop()
        assert not launches.remarks, launches.remarks
        for report in launches:
            figures = (report.sectors, report.wavefronts, report.complete, len(report.hazards))
            counts.append((report.name, *figures, report.resources.blocks_per_sm))
    Path(file).write_text(json.dumps(counts))


def run():
    with tempfile.TemporaryDirectory() as name:
        file = Path(name, "ours.json")
        child = [sys.executable, "-m", "benchmarks.profiled", file]
        flags = ("--profile-from-start=off", "--section=Occupancy")
        actions = iter(list(profiled_actions(file.parent, child, *flags)))
        yield f"Triton {triton.__version__}. Each pair is ours and the card's."
        for kernel, sectors, wavefronts, is_complete, hazards, fit in json.loads(file.read_text()):
            action = next(each for each in actions if each.name() == kernel)
            counts = counts_of(action)
            moved = sum(n for key, n in counts.items() if str(key).endswith("_sectors"))
            passes = sum(n for key, n in counts.items() if key[-1] == "wavefronts")
            limits = ("blocks", "registers", "shared_mem", "warps")
            most = min(action[f"launch__occupancy_limit_{x}"].as_uint64() for x in limits)
            yield (
                f"{kernel}: sectors {sectors} {moved}, wavefronts {wavefronts} {passes}, "
                f"blocks on an SM {fit} {most}, complete {is_complete}, hazards {hazards}"
            )


if __name__ == "__main__":
    if sys.argv[1:]:
        launch(sys.argv[1])
    else:
        print(*run(), sep="\n")

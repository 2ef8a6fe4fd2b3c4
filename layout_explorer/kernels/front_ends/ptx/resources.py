"""Registers, spills and shared memory, from NVIDIA's tools; and the blocks that they let fit."""

import re
import subprocess
import tempfile
from pathlib import Path

from layout_explorer.core.arch import compute_capability
from layout_explorer.core.target import NVIDIA
from layout_explorer.kernels.trace import Resources

SMS = 132  # of an H100
_REGISTERS_IN_A_QUARTER, _QUARTERS, _REGISTER_UNIT = 16384, 4, 256
# By compute capability, an SM's warps, blocks and KB of shared memory. Then the bytes of that
# which each block loses, and the unit in which it gets them.
_LIMITS = {
    75: (32, 16, 64, 0, 256),
    80: (64, 32, 164, 1024, 128),
    86: (48, 16, 100, 1024, 128),
    87: (48, 16, 164, 1024, 128),
    89: (48, 24, 100, 1024, 128),
    90: (64, 32, 228, 1024, 128),
}


def blocks_that_fit(arch: str, threads: int, registers: int, shared_bytes: int) -> int:
    """
    >>> blocks_that_fit("sm90", 256, 40, 4096), blocks_that_fit("sm90", 128, 32, 100_000)
    (6, 2)
    """
    most_warps, most_blocks, kilobytes, reserved, unit = _LIMITS[compute_capability(arch)]
    warps = -(-threads // NVIDIA.warp_size)
    of_a_warp = _rounded_up(max(registers, 1) * NVIDIA.warp_size, _REGISTER_UNIT)
    by_registers = _REGISTERS_IN_A_QUARTER // of_a_warp * _QUARTERS // warps
    by_shared = 1024 * kilobytes // max(_rounded_up(shared_bytes + reserved, unit), 1)
    return min(most_blocks, most_warps // warps, by_registers, by_shared)


def most_shared_bytes(arch: str) -> int:
    """For one block. Where we know no limit, it is an H100's."""
    _, _, kilobytes, reserved, _ = _LIMITS.get(compute_capability(arch), _LIMITS[90])
    return 1024 * kilobytes - reserved


def _rounded_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def _printed(tool: list[str], content: bytes) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel").write_bytes(content)
        run = subprocess.run([*tool, "kernel"], cwd=folder, capture_output=True, text=True)
    return run.stdout + run.stderr


def _resources(arch: str, threads: int, numbers: list[int]) -> Resources | None:
    registers, spilled, shared_bytes = numbers
    if compute_capability(arch) not in _LIMITS:
        return None
    blocks = blocks_that_fit(arch, threads, registers, shared_bytes)
    return Resources(registers, spilled, shared_bytes, blocks)


def assembled(
    ptxas: Path, ptx: str, entry: str, arch: str, threads: int, dynamic_bytes: int
) -> Resources | None:
    target = re.search(r"\.target\s+(\w+)", ptx)
    command = [str(ptxas), "-v", f"-arch={target[1] if target else arch}", "-e", entry]
    log = _printed(command, ptx.encode())
    patterns = (r"Used (\d+) registers", r"(\d+) bytes stack frame", r"(\d+) bytes smem")
    numbers = [max(map(int, re.findall(pattern, log)), default=0) for pattern in patterns]
    numbers[2] += dynamic_bytes
    return _resources(arch, threads, numbers) if numbers[0] else None


def in_binary(
    cuobjdump: str, cubin: bytes, arch: str, threads: int, shared_bytes: int
) -> Resources | None:
    found = re.search(r"REG:(\d+) STACK:(\d+)", _printed([cuobjdump, "-res-usage"], cubin))
    return found and _resources(arch, threads, [int(found[1]), int(found[2]), shared_bytes])

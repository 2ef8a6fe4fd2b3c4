"""AMD's instructions against AMD's Matrix Instruction Calculator.

It is not packaged, so it is cloned, unless AMD_CALCULATOR names a copy of matrix_calculator.py.
"""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

import layout_explorer as lx

REPOSITORY = "https://github.com/ROCm/amd_matrix_instruction_calculator"
PLACE = re.compile(r"(v\d+|v\[\d+:\d+\])\{(\d+)\}(\.\[\d+:\d+\])?")
CASES = [
    pytest.param(entry, arch, id=f"{entry.name} on {arch}, {entry.warp_size} lanes")
    for entry in lx.instructions()
    if entry.vendor == "AMD"
    for arch in entry.archs
    if arch not in ("cdna4", "gfx1250")  # which the calculator does not know
]


@pytest.fixture(scope="module")
def calculator(tmp_path_factory):
    if "AMD_CALCULATOR" in os.environ:
        return os.environ["AMD_CALCULATOR"]
    folder = tmp_path_factory.mktemp("calculator")
    subprocess.run(["git", "clone", "--quiet", "--depth=1", REPOSITORY, folder], check=True)
    return folder / "matrix_calculator.py"


def places_in(table):
    """By row and column: the (lane, register) pairs. One row of the table may have many lines."""
    places = {}
    _, _header, *rows = re.split(r"(?m)^\+[-=+]+$", table)
    for row, lines in enumerate(rows):
        for line in lines.strip().splitlines():
            for column, cell in enumerate(line.split("|")[2:-1]):
                found = {(int(lane), name + bits) for name, lane, bits in PLACE.findall(cell)}
                places.setdefault((row, column), set()).update(found)
    return places


@pytest.mark.parametrize("operand", "abc")
@pytest.mark.parametrize(("entry", "arch"), CASES)
def test_each_element_has_the_calculators_lane_and_register(entry, arch, operand, calculator):
    command = [sys.executable, calculator, "--architecture", arch, "--instruction", entry.name]
    command += ["--register-layout", f"--{operand.upper()}-matrix"]
    if arch.startswith("rdna"):
        command += ["--wavefront", str(entry.warp_size)]
    fragment = getattr(entry, operand)
    ours = {
        point: {(lane, entry.register(operand, slot)) for lane, slot in fragment.owners(*point)}
        for point in np.ndindex(fragment.shape)
    }
    assert places_in(subprocess.check_output(command, text=True)) == ours

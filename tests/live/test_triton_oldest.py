"""The tests of `capture` again, with the oldest Triton that it admits."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
# This Triton crashes on Gluon's `permute`, and needs ROCm to compile for AMD.
ABLE = "not gluon and not gfx942"


def test_captures_work():
    environment = os.environ | {"PYTHONPATH": str(ROOT / ".venv-triton")}

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    assert python("-c", "import triton; print(triton.__version__)").stdout == "3.4.0\n"
    done = python("-m", "pytest", "-q", "-k", ABLE, "tests/live/test_triton_capture.py")
    assert done.returncode == 0, done.stdout

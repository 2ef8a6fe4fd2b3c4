"""Reading and writing against an installed Triton."""

import json
import subprocess
import sys

CASES = 2000


def test_random_layouts_as_text_as_objects_and_written_back():
    command = [sys.executable, "-m", "tests.oracles.triton_child", "1", str(CASES)]
    child = subprocess.run(command, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr[-2000:]
    assert [json.loads(line) for line in child.stdout.splitlines()] == [[]] * CASES

"""The engine on 32-bit WebAssembly, under Node."""

import json
import subprocess

import pytest

from tests.website import extremes
from tests.website.visitor import ROOT

pytestmark = pytest.mark.xdist_group("wasm")  # a group is started early, and these are long
CHANGES_FOR_EACH_START = 3


def printed_on_wasm(script, *arguments):
    command = ["node", "website/pyodide/python.mjs", f"tests/website/{script}", *arguments]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr[-2000:]
    return run.stdout


def test_what_rests_on_integer_width_recursion_or_the_host_passes():
    verdict = printed_on_wasm("on_wasm.py").splitlines()[-1]
    assert int(verdict.partition(" passed")[0]) > 200


def test_large_numbers_give_the_answers_that_64_bits_give():
    theirs = json.loads(printed_on_wasm("extremes.py", str(CHANGES_FOR_EACH_START)))
    assert len(theirs) > 180
    assert theirs == extremes.answers(CHANGES_FOR_EACH_START)

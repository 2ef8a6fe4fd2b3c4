"""How our algebra compares with the CuTe DSL's answers to `algebra_cases`.

`python -m tests.algebra_agreement` records them again, once `make oracles` has installed the DSL.
"""

import json
import lzma
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import layout_explorer as lx
from tests.algebra_cases import cases

RECORDING = Path(__file__).parent / "recordings" / "cute_algebra.jsonl.xz"
_CHILD = Path(__file__).parent / "oracles" / "cute_dsl_child.py"
_PYTHON = os.environ.get("CUTE_PYTHON", Path(__file__).parents[1] / ".venv-cute/bin/python")
EXPECTED = {
    "same text": 1362,
    "both refuse": 47,
    "only the DSL refuses": 55,
    "same but for its start": 1,
    "is one element": 20,
    "divides the other": 11,
    "cannot be zipped": 2,
    "has no complement": 2,
}


def from_the_dsl(lines):
    text = "\n".join(lines)
    run = subprocess.run([_PYTHON, _CHILD], input=text, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in run.stdout.splitlines()]


def recorded():
    return [json.loads(line) for line in lzma.decompress(RECORDING.read_bytes()).splitlines()]


def outcome(text, result):
    """A key of EXPECTED, or else the case itself."""
    try:
        ours = lx.algebra(text)
    except lx.LayoutError as error:
        known = [cause for cause in EXPECTED if cause in str(error)]
        return "both refuse" if result is None else (*known, text)[0]
    if result is None:
        return "only the DSL refuses"
    if ours.text == re.sub(r"^tensor<ptr<.*> o (.*)>$", r"\1", result):
        return "same text"
    moves = ours.layout.offsets.ravel() - lx.parse(result).offsets.ravel()
    return "same but for its start" if "slice" in text and len(set(moves)) == 1 else text


def outcomes(records):
    return Counter(outcome(**record) for record in records)


if __name__ == "__main__":
    answers = from_the_dsl(cases())
    RECORDING.write_bytes(lzma.compress("\n".join(map(json.dumps, answers)).encode()))
    print(outcomes(answers))

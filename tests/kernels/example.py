"""Compile the Kernel panel's example. `python -m tests.kernels.example` writes its IR again."""

from pathlib import Path

import layout_explorer
from tests.kernels import cases

FOLDER = Path(layout_explorer.__file__).parent / "panels" / "examples"


def compiled_example():
    kernel = cases.from_text((FOLDER / "transpose.txt").read_text(), "transpose")
    return cases.compiled(cases.Case(kernel, (cases.F32, cases.F32, 1024)))


if __name__ == "__main__":
    (FOLDER / "transpose.ttgir").write_text(compiled_example().asm["ttgir"])

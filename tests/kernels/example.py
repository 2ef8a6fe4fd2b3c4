"""Compile the Kernel panel's example. `python -m tests.kernels.example` writes its IR again."""

import linecache
from pathlib import Path

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

import layout_explorer
from tests.kernels import cases

FOLDER = Path(layout_explorer.__file__).parent / "panels" / "examples"


def compiled_example():
    source = (FOLDER / "transpose.txt").read_text()
    linecache.cache["transpose.py"] = (len(source), None, source.splitlines(True), "transpose.py")
    names = {"gluon": gluon, "gl": gl, "__name__": "transpose"}
    exec(compile(source, "transpose.py", "exec"), names)  # noqa: S102 - our own file
    return cases.compiled(cases.Case(names["transpose"], (cases.F32, cases.F32, 1024)))


if __name__ == "__main__":
    (FOLDER / "transpose.ttgir").write_text(compiled_example().asm["ttgir"])

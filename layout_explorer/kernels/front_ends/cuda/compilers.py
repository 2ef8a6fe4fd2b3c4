"""NVIDIA's two compilers. NVRTC is quick but takes only device code, and nvcc takes any."""

import importlib.util
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError

INSTALL = 'pip install "layout-explorer[cuda]"'
_SECONDS = 300
_STANDARD = "-std=c++20"
# NVRTC has no standard library. Each of these headers gives what device code takes from them all.
_STANDARD_HEADERS = [
    "algorithm",
    "array",
    "assert.h",
    "cassert",
    "cfloat",
    "chrono",
    "climits",
    "cmath",
    "cstddef",
    "cstdint",
    "cstdio",
    "cstdlib",
    "cstring",
    "ctime",
    "cuda.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "device_launch_parameters.h",
    "float.h",
    "fstream",
    "iomanip",
    "iostream",
    "limits",
    "limits.h",
    "math.h",
    "memory",
    "numeric",
    "random",
    "sstream",
    "stdbool.h",
    "stddef.h",
    "stdint.h",
    "stdio.h",
    "stdlib.h",
    "string",
    "string.h",
    "sys/time.h",
    "time.h",
    "type_traits",
    "unistd.h",
    "utility",
    "vector",
]
_WITH_CUTLASS = {"cutlass_library": "source/include", "tilelang": "3rdparty/cutlass/include"}
_PRELUDE = """#pragma once
typedef signed char int8_t; typedef short int16_t; typedef int int32_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned int uint; typedef unsigned short ushort;
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#endif
"""
_ON_DEMAND = {
    r"\b(?:FLT|DBL)_[A-Z]": "#include <cuda/std/cfloat>",
    r"\b(?:U?INT|U?L?LONG|U?SHRT|CHAR)_M(?:AX|IN)\b": "#include <cuda/std/climits>",
    r"\bu?int(?:64|ptr)_t\b": (
        "#include <cuda/std/cstdint>\nusing cuda::std::int64_t, cuda::std::uint64_t;\n"
        "using cuda::std::intptr_t, cuda::std::uintptr_t;"
    ),
}


class Job(NamedTuple):
    """`kernel` is an expression that names it. `target` is like "90a"."""

    source: str
    file: str
    kernel: str
    target: str
    folders: tuple[str, ...] = ()
    options: tuple[str, ...] = ()


class Output(NamedTuple):
    """Without `ptx` it failed. `entry` is empty if the compiler does not say."""

    ptx: str
    entry: str
    log: str


def _toolkit() -> Path | None:
    nvidia = importlib.util.find_spec("nvidia")
    homes = [Path(each) / "cu13" for each in (nvidia and nvidia.submodule_search_locations) or ()]
    return next((home for home in homes if (home / "include" / "cuda_fp16.h").exists()), None)


def check_installed() -> Path:
    if limits.IN_BROWSER:
        raise LayoutError(
            "A web page has no C++ compiler. Paste the kernel's PTX, from `nvcc -ptx -lineinfo`; "
            f"or run the explorer in Jupyter, after `{INSTALL}`."
        )
    toolkit = _toolkit()
    if not (
        toolkit and importlib.util.find_spec("cuda") and importlib.util.find_spec("cuda.bindings")
    ):
        raise LayoutError(
            f"Compiling CUDA C++ needs NVIDIA's compiler, but no card. Run `{INSTALL}`, on Linux "
            "or Windows. Or give the kernel's PTX, from `nvcc -ptx -lineinfo`."
        )
    return toolkit


def ptxas() -> Path:
    return check_installed() / "bin" / "ptxas"


def _includes(job: Job, toolkit: Path) -> list[str]:
    own = filter(None, os.environ.get("CPATH", "").split(os.pathsep))
    folders = [*job.folders, *own, toolkit / "include", toolkit / "include" / "cccl"]
    for package, folder in _WITH_CUTLASS.items():
        if (found := importlib.util.find_spec(package)) and found.origin:
            folders.append(Path(found.origin).parent / folder)
    return [f"-I{folder}" for folder in folders]


@lru_cache(maxsize=32)
def by_nvrtc(job: Job) -> Output:
    toolkit = check_installed()
    from cuda.bindings import nvrtc

    extras = [text for pattern, text in _ON_DEMAND.items() if re.search(pattern, job.source)]
    headers = dict.fromkeys(_STANDARD_HEADERS, "") | {"prelude.h": _PRELUDE + "\n".join(extras)}
    options = [f"-arch=compute_{job.target}", "-lineinfo", _STANDARD, "--pre-include=prelude.h"]
    options += [*_includes(job, toolkit), *job.options]
    _, program = nvrtc.nvrtcCreateProgram(
        job.source.encode(errors="replace"),
        job.file.encode(),
        len(headers),
        _encoded(list(headers.values())),
        _encoded(list(headers)),
    )

    def text(what: str) -> str:
        _, size = getattr(nvrtc, f"nvrtcGet{what}Size")(program)
        content = bytearray(size)
        getattr(nvrtc, f"nvrtcGet{what}")(program, content)
        return str(content.rstrip(b"\0"), errors="replace")

    try:
        if job.kernel:
            nvrtc.nvrtcAddNameExpression(program, job.kernel.encode())
        (failure,) = nvrtc.nvrtcCompileProgram(program, len(options), _encoded(options))
        if failure:
            return Output("", "", text("ProgramLog"))
        entry = nvrtc.nvrtcGetLoweredName(program, job.kernel.encode())[1] if job.kernel else b""
        return Output(text("PTX"), entry.decode(), text("ProgramLog"))
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _encoded(texts: Sequence[str]) -> list[bytes]:
    return [text.encode() for text in texts]


def has_host_compiler() -> bool:
    return bool(shutil.which("cl" if os.name == "nt" else "g++"))


@lru_cache(maxsize=32)
def by_nvcc(job: Job) -> Output:
    """It only writes PTX, so no host code is built or run."""
    toolkit = check_installed()
    instance = f"\nauto* layout_explorer_kernel = &{job.kernel};\n" if "<" in job.kernel else "\n"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cu").write_text(job.source + instance, "utf-8", errors="replace")
        command = [
            str(toolkit / "bin" / "nvcc"),
            "-ptx",
            f"-arch=compute_{job.target}",
            "-lineinfo",
        ]
        command += [_STANDARD, "--expt-relaxed-constexpr", "--extended-lambda"]
        command += [*_includes(job, toolkit), *job.options, "kernel.cu", "-o", "kernel.ptx"]
        try:
            run = subprocess.run(
                command,
                cwd=folder,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise LayoutError(f"nvcc did not finish in {_SECONDS} seconds.") from None
        ptx = "" if run.returncode else Path(folder, "kernel.ptx").read_text("utf-8")
    ptx = re.sub(r'(?<=")[^"\n]*\bkernel\.cu(?=")', lambda _: job.file, ptx)
    return Output(ptx, "", run.stderr.replace("kernel.cu", job.file))

"""What TileLang made of a kernel, as plain data. It is part of the explorer's stored state.

Layouts are text as TileLang prints it. Sizes, offsets and conditions are formulas over a scope's
loop variables, `THREADS`, `BLOCKS` and the kernel's scalars.
"""

from dataclasses import dataclass
from typing import Literal

from layout_explorer.kernels.fixes import Fix

THREADS = ("thread_x", "thread_y", "thread_z")
TESTED = "0.1.16"
BLOCKS = ("block_x", "block_y", "block_z")
Space = Literal["global", "shared", "fragment", "tensor_memory"]
Role = Literal["gemm", "annotation", "loop", "copy", "reduce", "other"]


@dataclass(frozen=True)
class Line:
    number: int = 0
    text: str = ""


@dataclass(frozen=True)
class Buffer:
    """`shape` is as it was declared, so without a pipeline's stages."""

    name: str = ""
    line: int = 0
    space: Space = "global"
    dtype: str = ""
    bits: int = 8
    shape: tuple[int, ...] = ()
    strides: tuple[str, ...] = ()  # of a global tensor, which has no `shape` here


@dataclass(frozen=True)
class Inferred:
    """The layout of a buffer, or of the parallel loop at `line`."""

    name: str = ""
    layout: str = ""
    line: int = 0


@dataclass(frozen=True)
class Loop:
    """Its variable counts from 0."""

    variable: str = ""
    trips: str = "1"


@dataclass(frozen=True)
class Scope:
    """The loops and conditions around something. `doubt` says why there may be others."""

    loops: tuple[Loop, ...] = ()
    conditions: tuple[str, ...] = ()
    doubt: str = ""


@dataclass(frozen=True)
class Access:
    """What each thread does, within `scope`. With a `reason`, it has no `offset`."""

    kind: str = "other"
    buffer: str = ""
    instruction: str = ""
    bits: int = 8  # of the elements that `offset` counts
    offset: str = ""
    scope: Scope = Scope()
    reason: str = ""


@dataclass(frozen=True)
class Run:
    """One copy of a source statement. A pipeline makes several."""

    name: str = ""
    file: str = ""
    line: int = 0
    threads: tuple[int, ...] = ()
    scope: Scope = Scope()
    accesses: tuple[Access, ...] = ()


@dataclass(frozen=True)
class Touch:
    """A statement's use of a fragment. `index` is over i, j, ..., the statement's iterations."""

    buffer: str = ""
    text: str = ""
    index: tuple[str, ...] = ()
    writes: bool = False


@dataclass(frozen=True)
class Party:
    """A line of a conflict, with the layouts that it gives `alone`, and the others `without` it."""

    name: str = ""
    role: Role = "other"
    file: str = ""
    line: int = 0
    iterations: tuple[int, ...] = ()
    touches: tuple[Touch, ...] = ()
    alone: tuple[Inferred, ...] = ()
    without: tuple[Inferred, ...] = ()


@dataclass(frozen=True)
class Failure:
    """`left_out` are the lines without which the capture's layouts were inferred."""

    error: str = ""
    parties: tuple[Party, ...] = ()
    left_out: tuple[int, ...] = ()
    fixes: tuple[Fix, ...] = ()
    tried: int = 0
    unfinished: Literal["", "lines", "fixes"] = ""  # the search that ran out of time


@dataclass(frozen=True)
class Capture:
    name: str = ""
    file: str = ""
    arch: str = ""
    arch_is_assumed: bool = False
    version: str = ""  # TileLang's
    source: tuple[Line, ...] = ()
    scalars: tuple[str, ...] = ()
    grid: tuple[str, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    layouts: tuple[Inferred, ...] = ()
    runs: tuple[Run, ...] = ()
    scratch_lines: tuple[int, ...] = ()  # where threads exchange values through hidden memory
    log: str = ""  # TileLang's warnings
    failure: Failure | None = None

"""What a compiler leaves for the engine. These records are part of the explorer's stored state."""

from dataclasses import dataclass

from layout_explorer.kernels.fixes import Fix


@dataclass(frozen=True)
class Declared:
    """What the source says of a shared array, and its PTX does not. A dynamic one has no shape."""

    name: str = ""
    element_bytes: int = 0
    shape: tuple[int, ...] = ()


@dataclass(frozen=True)
class Signature:
    """One parameter. `type` is a PTX type or "pointer", where the source makes that plain."""

    name: str = ""
    type: str = ""
    element: str = ""  # the type that a pointer leads to


@dataclass(frozen=True)
class Line:
    number: int = 0
    text: str = ""


@dataclass(frozen=True)
class Compiled:
    """A kernel that runs with no compiler. `digest` stands for the text and settings that gave it.

    With no `ptx`, it only adds names and lines to the PTX that stands in the panel's box.
    """

    ptx: str = ""
    entry: str = ""
    name: str = ""
    parameters: tuple[Signature, ...] = ()
    shared: tuple[Declared, ...] = ()
    lines: tuple[Line, ...] = ()  # of the kernel's own functions
    log: str = ""
    digest: str = ""
    fixes: tuple[Fix, ...] = ()

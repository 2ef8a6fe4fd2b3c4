"""A parallel loop, as the accesses that each of its iterations makes."""

import ast
from collections.abc import Mapping
from typing import Any, NamedTuple

from layout_explorer.core.formulas.formula import Formula


class Question(NamedTuple):
    """The arguments of `check_loop`, kept so that the explorer can ask again."""

    source: str
    fragments: Mapping[str, Any]
    threads: int | None
    constants: Mapping[str, int]
    line: int | None


class Access(NamedTuple):
    """`indices` is None for a buffer, not a fragment with a layout, that is indexed by data."""

    buffer: str
    indices: tuple[Formula, ...] | None
    writes: bool
    serial: dict[str, range]  # the inner sequential loops that it sits in
    guards: tuple[Formula, ...]  # it happens only where all are true
    open_tests: tuple[str, ...]  # those that it also sits under, whose outcome is not known
    text: str
    quote: str  # its line, with carets under it


class Loop(NamedTuple):
    """`outer` are the enclosing serial loops that a fragment's index depends on.

    They are checked together with the parallel variables, and come first in `extents`.
    """

    extents: dict[str, int]
    outer: dict[str, range]
    accesses: tuple[Access, ...]
    kinds: Mapping[str, str]  # of each buffer that the text declares
    shapes: Mapping[str, tuple[int, ...]]  # where the text gives them
    assumed: Mapping[str, int]  # the names that took a function's default
    threads: int | None  # as T.Kernel gives them
    body: list[ast.stmt]
    error: str  # the first line of a compiler's error that came with the loop
    thread_limits: tuple[str, ...]  # what lets only some threads reach the loop
    calls: tuple[str, ...]  # of functions that may use buffers, and are not followed

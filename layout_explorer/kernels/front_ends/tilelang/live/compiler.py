"""Put a function through TileLang's passes, and watch. Nothing is cached, written or run."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import tilelang
from tilelang import tvm

from layout_explorer.core.arch import compute_capability, family_of
from layout_explorer.kernels.front_ends.tilelang.live import nodes
from layout_explorer.kernels.front_ends.tilelang.live.nodes import Node, tirx
from layout_explorer.kernels.front_ends.tilelang.live.program import (
    STATEMENT_KINDS,
    Program,
    number_of,
)

INFERENCE = "tl.LayoutInference"
EXPANSION = "tl.LowerTileOp"
MARK = "layout_explorer_mark"
_VECTORISING = "tl.VectorizeLoop"
_FIRST_WITH_SUFFIX = 90  # wgmma and tcgen05 need sm_90a, and not sm_90
_WRITING_FILES = ("dump_ir", "layout_visualization", "pass_profile", "ast_print")
# The most shared memory that one block can have.
_SHARED_KB = {"sm70": 96, "sm75": 64, "sm80": 163, "sm90": 227, "sm100": 227, "cdna4": 160}
_SHARED_KB |= dict.fromkeys(("sm86", "sm89", "sm120"), 99)
_SHARED_KB |= dict.fromkeys(("cdna1", "cdna2", "cdna3", "rdna3", "rdna4"), 64)
_STDERR = 2
_LONGEST_LOG = 2000


class OutOfTimeError(Exception):
    pass


@dataclass
class Stages:
    """The function at each point that we look at. If it fails, the later ones are None."""

    uninferred: Node = None
    inferred: Node = None
    lowered: Node = None  # what each thread does, with a MARK around each statement's part
    error: Exception | None = None
    last_pass: str = ""
    log: str = ""
    shared_bytes: int = 0


class Compiler:
    """Past its `deadline`, the next pass raises OutOfTimeError."""

    def __init__(self, arch: str, settings: Mapping[str, Any]) -> None:
        if capability := compute_capability(arch):
            suffix = "a" if capability >= _FIRST_WITH_SUFFIX else ""
            target = {"kind": "cuda", "arch": f"sm_{capability}{suffix}"}
        else:
            target = {"kind": "hip", "mcpu": arch}
        with _logging_to(Stages()):  # it complains of a ROCm that is not there
            self._target = tvm.target.Target(target)
        self.most_shared_bytes = 1024 * _SHARED_KB.get(family_of(arch), max(_SHARED_KB.values()))
        self._settings = {
            key: value
            for key, value in settings.items()
            if not any(word in key for word in _WRITING_FILES)
        }
        self.deadline = float("inf")

    def lower(self, function: Node, marks: bool = False) -> Stages:
        stages = Stages()
        with self._watching(stages, marks):
            kernels = tilelang.lower(function, target=self._target).device_mod.functions.values()
            sizes = (int(each.attrs.get("dyn_shared_memory_buf", 0)) for each in kernels)
            stages.shared_bytes = max(sizes, default=0)
        return stages

    def artifact(self, program: Program) -> Node:
        """Its CUDA, and the host's code. A failure is TileLang's own error."""
        context = tvm.transform.PassContext(
            3, instruments=[_Locator(program)], config=self._settings
        )
        with _logging_to(Stages()), context, self._target:
            return tilelang.lower(program.function, target=self._target)

    def infer(self, uninferred: Node, expands: bool = False) -> Stages:
        """Only the passes that deal in layouts. The last few are run only if it `expands`."""
        stages = Stages()
        with self._watching(stages, marks=False):
            module = tilelang.transform.LayoutInference()(tvm.IRModule({"main": uninferred}))
            if expands:
                module = tilelang.transform.ReducerPlanAndMaterialize()(module)
                tilelang.transform.LowerTileOp()(module)
        return stages

    @contextmanager
    def _watching(self, stages: Stages, marks: bool) -> Iterator[None]:
        self._check_time()
        watcher = _Watcher(stages, marks, self._check_time)
        context = tvm.transform.PassContext(3, instruments=[watcher], config=self._settings)
        try:
            with _logging_to(stages), context, self._target:
                yield
        except OutOfTimeError:
            raise
        except Exception as error:
            stages.error = error

    def _check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTimeError


@tvm.ir.instrument.pass_instrument
class _Watcher:
    def __init__(self, stages: Stages, marks: bool, check_time: Any) -> None:
        self._stages = stages
        self._marks = marks
        self._check_time = check_time
        self._depth = 0  # a pass may run others, on functions of its own

    def run_before_pass(self, module: Node, info: Node) -> None:
        self._depth += 1
        if self._depth > 1:
            return
        self._check_time()
        self._stages.last_pass = info.name
        if info.name == INFERENCE:
            self._stages.uninferred = _only_function(module)
        elif info.name == EXPANSION and self._marks:
            _change(module, _marked, STATEMENT_KINDS)

    def run_after_pass(self, module: Node, info: Node) -> None:
        self._depth -= 1
        if info.name == INFERENCE:
            self._stages.inferred = _only_function(module)
        elif info.name == _VECTORISING and self._marks and not self._depth:
            self._stages.lowered = _only_function(module)
            _change(module, _unmarked, ["AttrStmt"])


@tvm.ir.instrument.pass_instrument
class _Locator:
    """What a tile operation expands to gets its line, in place of a line of TileLang's own."""

    def __init__(self, program: Program) -> None:
        self._statements = program.statements

    def run_before_pass(self, module: Node, info: Node) -> None:
        if info.name == EXPANSION:
            _change(module, _marked, ["Evaluate"])

    def run_after_pass(self, module: Node, info: Node) -> None:
        if info.name == EXPANSION:
            _change(module, self._located, ["AttrStmt"])

    def _located(self, mark: Node) -> Node | None:
        if mark.attr_key != MARK:
            return None
        own = self._statements[int(mark.value)]
        return nodes.at_line(mark.body, own.file, own.line) if own.file else mark.body


def _only_function(module: Node) -> Node:
    return next(iter(module.functions.values()))


def _change(module: Node, change: Any, kinds: Any) -> None:
    """In place, since an instrument cannot give back another module."""
    for name, function in list(module.functions.items()):
        module[name] = function.with_body(
            nodes.replaced(function.body, change, kinds), function.span
        )


def _marked(statement: Node) -> Node | None:
    number = number_of(statement)
    return None if number is None else tirx.AttrStmt(0, MARK, number, statement)


def _unmarked(statement: Node) -> Node | None:
    return statement.body if statement.attr_key == MARK else None


@contextmanager
def _logging_to(stages: Stages) -> Iterator[None]:
    """TileLang's C++ logs straight to the file descriptor, and does so for each failed attempt."""
    sys.stderr.flush()
    original = os.dup(_STDERR)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            os.dup2(log.fileno(), _STDERR)
            yield
        finally:
            os.dup2(original, _STDERR)
            os.close(original)
        log.seek(0)
        stages.log = log.read(_LONGEST_LOG).strip()

"""Compile every version of every puzzle."""

import importlib.util
import tempfile
from dataclasses import replace
from pathlib import Path

import layout_explorer as lx
from layout_explorer.course.contents import PUZZLE_LESSONS
from layout_explorer.course.puzzles import versions
from layout_explorer.kernels.front_ends.ptx.tracing import typed_sizes
from layout_explorer.panels import launches, stored
from layout_explorer.panels.states import ExplorerState, KernelState, Panels

IMPORTS = "import triton\nimport triton.language as tl\n\n\n"


def stated_launches():
    """By puzzle: the judge of the launch that its question states."""
    for lesson in PUZZLE_LESSONS:
        for number, exercise in zip(lesson.exercises, lesson.build(), strict=True):
            yield number, getattr(exercise.judge, "judges", [exercise.judge])[0]


def triton_kernel(text, folder):
    """Triton reads a kernel's source from its file."""
    path = Path(tempfile.mkdtemp(dir=folder)) / "puzzle.py"
    path.write_text(IMPORTS + text)
    spec = importlib.util.spec_from_file_location("puzzle", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.answer


def _sizes(sizes):
    return typed_sizes([sizes] if isinstance(sizes, int) else sizes)


def _of_cuda(number, text, judge):
    grid, block = _sizes(judge.grid), _sizes(judge.block)
    state = KernelState(text, args=judge.args, program="", grid=grid, block=block, puzzle=number)
    return launches.run(state, None)


def _of_triton(number, text, judge):
    with tempfile.TemporaryDirectory() as folder:
        report = judge.run(triton_kernel(text, folder)).report
        state = stored.from_json(lx.explore(report, fixes=False).state).panels.kernel
    recipes = [each for each in judge.args.split(", ") if "[" in each]
    args = ", ".join([*recipes, "scratch=0", "profile=0"])
    return replace(launches.without_fixes(state), args=args, puzzle=number, totals=state.totals)


def _as_json(state):
    return stored.as_json(ExplorerState("kernel", (), Panels(kernel=state)))["panels"]["kernel"]


def states():
    return {
        number: {
            name: _as_json((_of_cuda if judge.block else _of_triton)(number, text, judge))
            for name, text in versions.texts_of(number).items()
        }
        for number, judge in stated_launches()
    }

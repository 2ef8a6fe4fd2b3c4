"""A puzzle's kernels in the Kernel panel."""

from dataclasses import replace
from functools import cache

from layout_explorer.core.arguments import one_of
from layout_explorer.course.puzzles import versions
from layout_explorer.panels import launches, stored
from layout_explorer.panels.states import KernelState


def titles(puzzle: str) -> list[str]:
    """The solutions come last, out of the way. An unknown puzzle has none."""
    return sorted(versions.stored().get(puzzle, ()), key=lambda name: "solution" in name)


@cache
def version(puzzle: str, title: str) -> KernelState:
    fields = versions.stored()[puzzle][title]
    return stored.from_json({"version": 1, "panels": {"kernel": fields}}).panels.kernel


def title_of(state: KernelState) -> str:
    """Empty if its text is none of theirs."""
    states = versions.stored().get(state.puzzle, {})
    return next((title for title, each in states.items() if each["dump"] == state.dump), "")


def opened(puzzle: str, answer: object) -> KernelState:
    """On the start, on a version that `answer` names, or on the student's own C++."""
    start = version(one_of(puzzle, versions.stored(), "exercise"), versions.START)
    if answer is None:
        return start
    if isinstance(answer, str) and "__global__" in answer and launches.needs_a_compiler(start):
        from layout_explorer.course.puzzles.running import as_source

        own = replace(start, dump=as_source(answer), compiled=None, totals=())
        if title := title_of(own):
            return version(puzzle, title)
        return launches.run(own, None) if launches.can_compile() else own
    return version(puzzle, one_of(str(answer), titles(puzzle), "kernel"))

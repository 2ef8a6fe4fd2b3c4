"""The kinds of exercise. A judge returns None for a right answer, or else an objection."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.analysis.compare.layouts import why_incomparable
from layout_explorer.analysis.compare.sources import compare
from layout_explorer.analysis.loops.advice import SHOULD_ACCEPT
from layout_explorer.core.finding import Coordinates, Finding, LayoutError, errors
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief, cell, count, listing, times
from layout_explorer.course.answers import like, numbers
from layout_explorer.course.pictures import labelled, only, side_by_side, unlabelled
from layout_explorer.scene.cells import highlighted, with_partners
from layout_explorer.scene.model import Scene
from layout_explorer.views.registry import scene_of


class Objection(NamedTuple):
    """Neither its words nor its picture hold the right answer."""

    words: str
    picture: Scene | None


Judge = Callable[[Any], Objection | None]


class Exercise(NamedTuple):
    judge: Judge
    hint: str


@dataclass(frozen=True)
class _AllOf:
    judges: tuple[Judge, ...]

    def __call__(self, answer: Any) -> Objection | None:
        return next(filter(None, (judge(answer) for judge in self.judges)), None)


def all_of(*judges: Judge) -> Judge:
    """The first that objects speaks."""
    return _AllOf(judges)


def _too(given: int, expected: int) -> str:
    return "too small" if given < expected else "too large"


def a_number(expected: int, question: Scene) -> Judge:
    def judge(answer: Any) -> Objection | None:
        if (given := numbers(answer, 0, "a whole number")) == expected:
            return None
        return Objection(f"{given:,} is {_too(given, expected)}.", question)

    return judge


def named_numbers(expected: Mapping[str, int], question: Scene) -> Judge:
    """A tuple, with a name for each of its fields."""
    form = f"({', '.join(expected)})"

    def judge(answer: Any) -> Objection | None:
        given = numbers(answer, 1, form)
        if len(given) != len(expected):
            raise LayoutError(f"The answer should be {form}, but it is {brief(answer)}.")
        right = list(expected.values())
        if given == right:
            return None
        if sorted(given) == sorted(right):
            return Objection(f"The numbers are right, but their order is {form}.", question)
        remarks = [
            f"For {name}, {yours:,} is {'right' if yours == ours else _too(yours, ours)}."
            for name, yours, ours in zip(expected, given, right, strict=True)
        ]
        return Objection(" ".join(remarks), question)

    return judge


def threads(expected: Iterable[int], verb: str, question: Scene) -> Judge:
    """In any order. `verb` is what a wrong one does not do, such as "lead"."""
    right = set(expected)

    def judge(answer: Any) -> Objection | None:
        given = set(numbers(answer, 1, "a list of threads"))
        if wrong := given - right:
            return Objection(f"Thread {min(wrong)} does not {verb}.", question)
        return (
            Objection("Those are right, but there are more.", question) if right - given else None
        )

    return judge


def elements_of(fragment: Fragment, thread: int) -> Judge:
    """In any order."""
    right = set(fragment.elements(thread))

    def judge(answer: Any) -> Objection | None:
        given = set(map(tuple, numbers(answer, 2, "a list of (i, j) pairs")))
        if given == right:
            return None
        picture = unlabelled(fragment, "The elements that you named", highlight=sorted(given))
        if wrong := given - right:
            words = f"Thread {thread} does not hold {cell(fragment.name, min(wrong))}."
        else:
            words = f"Thread {thread} holds those, and {len(right - given)} more."
        return Objection(words, picture)

    return judge


def owner_of(fragment: Fragment, *point: int) -> Judge:
    form = "a pair (thread, slot)"
    asked = cell(fragment.name, point)

    def judge(answer: Any) -> Objection | None:
        if len(pair := tuple(numbers(answer, 1, form))) != 2:
            raise LayoutError(f"The answer should be {form}, but it is {brief(answer)}.")
        if pair in fragment.owners(*point):
            return None
        there = [p for p in np.ndindex(fragment.shape) if pair in fragment.owners(*p)]
        holds = cell(fragment.name, there[0]) if there else "nothing"
        picture = side_by_side(
            unlabelled(fragment, f"The question: {asked}", highlight=[point]),
            unlabelled(fragment, f"Your answer: {pair}", highlight=there),
        )
        return Objection(f"Thread {pair[0]}, slot {pair[1]} holds {holds}, not {asked}.", picture)

    return judge


def comparable(model: Layout, answer: Any) -> Layout:
    yours = like(model, answer)
    if yours.shape != model.shape:
        raise LayoutError(f"Your layout is {times(yours.shape)}, not {times(model.shape)}.")
    if reason := why_incomparable(yours, model):
        raise LayoutError(reason)
    return yours


def same_layout(target: Layout, any_slots: bool = False) -> Judge:
    """In any notation. With `any_slots`, only the threads must match."""

    def judge(answer: Any) -> Objection | None:
        yours = comparable(target, answer)
        if faults := errors(yours.findings):
            words = faults[0].message
            wrong = faults[0].cells[:2]
        elif (point := _first_difference(yours, target, any_slots)) is None:
            return None
        else:
            words = f"First wrong cell: {cell('', point)} {_misplacement(yours, target, point)}."
            wrong = (point,)
        return Objection(words, labelled(yours, "Your layout", highlight=wrong))

    return judge


def _misplacement(yours: Layout, target: Layout, point: Coordinates) -> str:
    """One cell is a counterexample, and is not the formula that is asked for."""
    mine, right = (
        listing(x.owners(*point), 3) if isinstance(x, Fragment) else x.offsets[point]
        for x in (yours, target)
    )
    kind = "(thread, slot)" if isinstance(yours, Fragment) else "offset"
    return f"has {kind} {mine}, not {right}"


def _first_difference(yours: Layout, target: Layout, any_slots: bool) -> Coordinates | None:
    points = []
    for result in (compare(yours, target), compare(target, yours)):
        elements = (
            result.b.placements.element
            if isinstance(result.b, Fragment)
            else np.arange(target.size)
        )
        points += elements[result.distance > int(any_slots)][:1].tolist()
    return tuple(map(int, np.unravel_index(min(points), target.shape))) if points else None


def achieves(
    attempt: Callable[[Any], Result], objection: Callable[[Any], str] = lambda _: "", grid: int = 0
) -> Judge:
    """Any answer whose `attempt` has no error or warning, and draws no `objection`."""

    def judge(answer: Any) -> Objection | None:
        result = attempt(answer)
        problems = [
            finding
            for finding in result.findings
            # The course's swizzles are on elements, so their unit is in no doubt.
            if finding.severity != "note" and finding.code != "swizzle_unit"
        ]
        if not (words := _diagnosis(problems[0]) if problems else objection(result)):
            return None
        yours = scene_of(result)
        first = next((note.cells for note in yours.notes if note.severity != "note"), ())
        marked = highlighted(yours, with_partners(yours, first[0]) if first else ())
        return Objection(words, only(marked, grid, f"{yours.grids[grid].title}, with your answer"))

    return judge


def _diagnosis(problem: Finding) -> str:
    """Less the code that it quotes, and the cure that a loop's finding goes on to name."""
    return problem.message.splitlines()[0].partition(SHOULD_ACCEPT)[0]


def in_order(noun: str, expected: Sequence[int], question: Scene) -> Judge:
    """A list, with an entry for each `noun`."""
    names = [f"{noun} {number}" for number in range(len(expected))]

    def judge(answer: Any) -> Objection | None:
        given = numbers(answer, 1, "a list of whole numbers")
        if len(given) != len(expected):
            entries = count(len(expected), "entry", "entries")
            return Objection(f"It needs {entries}, and has {len(given)}.", question)
        for name, yours, ours in zip(names, given, expected, strict=True):
            if yours != ours:
                return Objection(f"For {name}, {yours:,} is {_too(yours, ours)}.", question)
        return None

    return judge

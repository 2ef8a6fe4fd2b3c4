"""The kinds of exercise. A judge returns None for a right answer, or else a picture of why not."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from layout_explorer.analysis.compare.layouts import why_incomparable
from layout_explorer.analysis.compare.sources import compare
from layout_explorer.core.finding import Coordinates, LayoutError, errors
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.result import Result
from layout_explorer.core.wording import brief, cell, count, listing
from layout_explorer.notations.reading import parse
from layout_explorer.scene.cells import highlighted, with_partners
from layout_explorer.scene.model import Scene
from layout_explorer.views.compare import unpaired_scene
from layout_explorer.views.registry import scene_of

Judge = Callable[[Any], Scene | None]


def _beside(yours: Scene, target: Scene, summary: str, grid: int = 0) -> Scene:
    grids = (replace(yours.grids[grid], title="Yours"), replace(target.grids[grid], title="Target"))
    legend = tuple(dict.fromkeys([*yours.legend, *(item for item in target.legend if item.mark)]))
    return Scene(summary, "", grids, yours.data, legend)


def _numbers(answer: Any, rank: int, form: str) -> Any:
    """The answer as plain nested lists, however it was spelt."""
    try:
        array = np.array(list(answer) if isinstance(answer, set | frozenset) else answer)
    except ValueError:
        array = np.array(None)
    if (
        array.dtype.kind not in "iuf"
        or array.ndim != rank
        or not np.isfinite(array).all()
        or (array % 1).any()
    ):
        raise LayoutError(f"The answer should be {form}, but it is {brief(answer)}.")
    return array.astype(np.int64).tolist()


def like(model: Layout, answer: Any) -> Layout:
    """The answer as a layout. A bare function or formula takes the model's kind and shape."""
    formula = isinstance(answer, str) and not re.search(
        r"[:#<]|Fragment|Layout", answer.replace("<<", "")
    )
    if formula or (callable(answer) and not hasattr(answer, "shape")):
        if not isinstance(model, Fragment):
            return MemoryLayout(model.shape, answer)
        return Fragment(model.shape, answer, replicate=model.replicate_size)
    needs_shape = isinstance(answer, str) and isinstance(model, Fragment)
    return parse(answer, model.shape if needs_shape else None)


def same_layout(target: Layout, any_slots: bool = False) -> Judge:
    """In any notation. With `any_slots`, only the threads must match."""

    def judge(answer: Any) -> Scene | None:
        yours = like(target, answer)
        if reason := why_incomparable(yours, target):
            return replace(unpaired_scene(yours, target, reason), summary=reason, notes=())
        if faults := errors(yours.findings):
            summary = faults[0].message
            wrong = faults[0].cells[:2]
        elif (point := _first_difference(yours, target, any_slots)) is None:
            return None
        else:
            places = [
                x.owners(*point) if isinstance(x, Fragment) else x.offsets[point]
                for x in (yours, target)
            ]
            kind = "(thread, slot)" if isinstance(yours, Fragment) else "offset"
            mine, right = (listing(p, 3) if isinstance(p, list) else p for p in places)
            summary = f"First wrong cell: {cell('', point)} has {kind} {mine}, not {right}."
            wrong = (point,)
        return _beside(scene_of(yours, highlight=wrong), scene_of(target, highlight=wrong), summary)

    return judge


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


def owner_of(fragment: Fragment, *point: int) -> Judge:
    def judge(answer: Any) -> Scene | None:
        if len(pair := tuple(_numbers(answer, 1, "a pair (thread, slot)"))) != 2:
            raise LayoutError(
                f"The answer should be a pair (thread, slot), but it is {brief(answer)}."
            )
        if pair in fragment.owners(*point):
            return None
        there = [p for p in np.ndindex(fragment.shape) if pair in fragment.owners(*p)]
        holds = cell(fragment.name, there[0]) if there else "nothing"
        summary = (
            f"Thread {pair[0]}, slot {pair[1]} holds {holds}, not {cell(fragment.name, point)}."
        )
        return _beside(
            scene_of(fragment, highlight=there), scene_of(fragment, highlight=[point]), summary
        )

    return judge


def elements_of(fragment: Fragment, thread: int) -> Judge:
    """In any order."""

    def judge(answer: Any) -> Scene | None:
        yours = set(map(tuple, _numbers(answer, 2, "a list of (i, j) pairs")))
        right = set(fragment.elements(thread))
        if yours == right:
            return None
        first = min(yours ^ right)
        summary = (
            f"Thread {thread} {'also holds' if first in right else 'does not hold'} "
            f"{cell(fragment.name, first)}."
        )
        return _beside(
            scene_of(fragment, highlight=sorted(yours)), scene_of(fragment, thread=thread), summary
        )

    return judge


def equals(
    expected: int | Sequence[int], evidence: Result, ordered: bool = True, **view: Any
) -> Judge:
    """A number or a list of them; `evidence` is drawn when the answer is wrong."""

    def judge(answer: Any) -> Scene | None:
        if isinstance(expected, int):
            if (number := _numbers(answer, 0, "a whole number")) == expected:
                return None
            summary = f"{number:,} is too {'small' if number < expected else 'large'}."
        else:
            yours = _numbers(answer, 1, "a list of whole numbers")
            right = list(expected)
            yours = yours if ordered else sorted(yours)
            if yours == right:
                return None
            wrong = [n for n, (a, b) in enumerate(zip(yours, right, strict=False)) if a != b]
            summary = (
                f"The first wrong entry is {yours[wrong[0]]}."
                if wrong
                else f"It needs {count(len(right), 'entry', 'entries')}."
            )
        scene = scene_of(evidence, **view)
        return replace(scene, summary=summary, caption=scene.summary, notes=(), tables=())

    return judge


def achieves(
    attempt: Callable[[Any], Result],
    model: Any,
    objection: Callable[[Any], str] = lambda _: "",
    grid: int = 0,
) -> Judge:
    """Any answer whose `attempt` has no error or warning, and draws no `objection`."""

    def judge(answer: Any) -> Scene | None:
        if isinstance(model, Fragment | MemoryLayout):
            answer = like(model, answer)
            if reason := why_incomparable(answer, model):
                raise LayoutError(reason)
        result = attempt(answer)
        problems = [finding for finding in result.findings if finding.severity != "note"]
        if not (summary := problems[0].message.splitlines()[0] if problems else objection(result)):
            return None
        yours = scene_of(result)
        first = next((note.cells for note in yours.notes if note.severity != "note"), ())
        marked = highlighted(yours, with_partners(yours, first[0]) if first else ())
        return _beside(marked, scene_of(attempt(model)), summary, grid)

    return judge

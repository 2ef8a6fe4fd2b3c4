"""`check_answer`: what a learner calls, and what comes back."""

import html
from dataclasses import dataclass
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.result import display_hooks
from layout_explorer.core.wording import brief
from layout_explorer.course import own
from layout_explorer.course.contents import LESSONS
from layout_explorer.course.judges import Exercise, Objection
from layout_explorer.course.progress import CORRECT, solved_in_this_kernel, unjudged_in_this_kernel
from layout_explorer.course.puzzles.running import CannotJudgeError, CannotRunError
from layout_explorer.output import figures
from layout_explorer.output.display import picture_bundle
from layout_explorer.scene.model import Scene

_BESIDE = (
    '<div style="display: flex; flex-wrap: wrap; align-items: flex-start; gap: 8px 24px">'
    '<div style="flex: 1 1 240px; max-width: 520px; white-space: pre-wrap">{words}</div>'
    '<img src="data:image/png;base64,{png}" alt="{titles}" width="{width}" style="margin: 0">'
    "</div>"
)
_WIDEST_PICTURE = 680
_A_PICTURE = "Run this cell again for a picture of that."


@dataclass(frozen=True, repr=False)
class Feedback:
    """True if the answer is right. In a notebook, a wrong one has a picture beside its words."""

    passed: bool
    """Whether the answer is right."""
    message: str
    """What was right or wrong, in words."""
    _picture: Scene | None = None

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.message

    def _repr_mimebundle_(self, **_: object) -> Any:
        text = {"text/plain": self.message}
        if self._picture is None:
            return text
        if not figures.can_draw():
            return display_hooks["live"](self._picture, self.message) | {"text/plain": _A_PICTURE}
        data, metadata = picture_bundle(self._picture)
        page = _BESIDE.format(
            words=html.escape(self.message),
            png=data["image/png"],
            titles=html.escape("; ".join(grid.title for grid in self._picture.grids)),
            width=min(metadata["image/png"]["width"], _WIDEST_PICTURE),
        )
        return data | text | {"text/html": page}, metadata


def check_answer(exercise: str, answer: Any = ...) -> Feedback:
    """Judge an answer to an exercise of the course, such as "1.2". `...` means no answer yet.

    >>> check_answer("1.1", (1, 3))
    1.1: Correct.
    """
    exercise = str(exercise)
    judge, hint = _numbered(exercise)
    if answer is ... or answer is None:
        return Feedback(
            False, f"{exercise}: Not answered yet. Replace the ... and run the cell again."
        )
    try:
        objection = judge(answer)
    except CannotJudgeError as error:
        unjudged_in_this_kernel.add(exercise)
        return Feedback(False, f"{exercise}: Not judged. {error}")
    except CannotRunError as error:
        return Feedback(False, f"{exercise}: Not yet. {error}")
    except LayoutError as error:
        objection = Objection(str(error), None)
    if objection is None:
        solved_in_this_kernel.add(exercise)
        return Feedback(True, f"{exercise}{CORRECT}")
    message = f"{exercise}: Not yet. {objection.words}" + f"\nHint: {hint}" * bool(hint)
    return Feedback(False, message, objection.picture)


def _numbered(exercise: str) -> Exercise:
    if exercise in own.added:
        return own.added[exercise]
    for lesson in LESSONS:
        if exercise in lesson.exercises:
            return lesson.build()[lesson.exercises.index(exercise)]
    first, last = LESSONS[0].exercises[0], LESSONS[-1].exercises[-1]
    raise LayoutError(
        f"There is no exercise {brief(exercise)}. They run from {first!r} to {last!r}."
    )

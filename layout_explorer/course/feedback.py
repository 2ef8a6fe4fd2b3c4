"""`check_answer`: what a learner calls, and what comes back."""

from dataclasses import dataclass, replace
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.course.exercises import LESSONS
from layout_explorer.output.display import picture_bundle
from layout_explorer.scene.model import Note, Scene


@dataclass(frozen=True, repr=False)
class Feedback:
    """True if the answer is right. In a notebook, a wrong one is drawn."""

    passed: bool
    message: str
    _picture: Scene | None = None

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.message

    def _repr_mimebundle_(self, **_: object) -> Any:
        return picture_bundle(self._picture) if self._picture else {"text/plain": self.message}


def check_answer(exercise: str, answer: Any = ...) -> Feedback:
    """Judge an answer to an exercise of the course, such as "1.2". `...` means no answer yet.

    >>> check_answer("1.1", (1, 3))
    1.1: Correct.
    """
    lesson, _, number = str(exercise).partition(".")
    numbered = {str(n): build for n, build in enumerate(LESSONS, 1)}
    exercises = dict(enumerate(numbered[lesson](), 1)) if lesson in numbered else {}
    if number not in map(str, exercises):
        raise LayoutError(f"There is no exercise {brief(exercise)}. They run from '1.1' to '9.4'.")
    judge, hint = exercises[int(number)]
    if answer is ... or answer is None:
        return Feedback(
            False, f"{exercise}: Not answered yet. Replace the ... and run the cell again."
        )
    try:
        picture = judge(answer)
    except LayoutError as error:
        return Feedback(False, f"{exercise}: Not yet. {error}\nHint: {hint}")
    if picture is None:
        return Feedback(True, f"{exercise}: Correct.")
    summary = f"{exercise}: Not yet. {picture.summary}"
    drawn = replace(picture, summary=summary, notes=(Note("hint", hint),))
    return Feedback(False, f"{summary}\nHint: {hint}", drawn)

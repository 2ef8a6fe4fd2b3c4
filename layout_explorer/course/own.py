"""`add_exercise`: a lecturer's own, which `check_answer` then knows."""

import re
from collections.abc import Callable
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.course.contents import LESSONS
from layout_explorer.course.judges import Exercise, Judge, Objection, all_of

added: dict[str, Exercise] = {}


def _as_judge(function: Callable[[Any], Any]) -> Judge:
    def judge(answer: Any) -> Objection | None:
        try:
            verdict = function(answer)
        except (TypeError, AttributeError, LookupError) as error:
            raise LayoutError(f"The judge cannot use an answer of that form: {error}.") from None
        if isinstance(verdict, Objection):
            return verdict
        if isinstance(verdict, str):
            return Objection(verdict, None)
        return None if verdict is None or verdict else Objection("That is not it.", None)

    return judge


def add_exercise(name: str, *judges: Callable[[Any], Any], hint: str = "") -> None:
    """Make an exercise of your own, which `check_answer(name, answer)` judges.

    Each judge is a function of the answer. It returns True or None if that is right; and else
    False, or a sentence that says what is wrong. `kernel_judge` makes one for a kernel.

    >>> add_exercise("lab.1", lambda answer: answer == 32, hint="Count the lanes.")
    >>> lx.check_answer("lab.1", 32)
    lab.1: Correct.
    """
    if not (isinstance(name, str) and re.fullmatch(r"\w[\w.-]{0,40}", name)):
        raise LayoutError(f"name must be one word, such as 'lab.1', but it is {brief(name)}.")
    if any(name in lesson.exercises for lesson in LESSONS):
        raise LayoutError(f"The course has an exercise {name!r}. Give yours another name.")
    if not judges or not all(map(callable, judges)):
        raise LayoutError("Give one or more judges, each a function of the answer, and then hint=.")
    added[name] = Exercise(all_of(*map(_as_judge, judges)), hint)

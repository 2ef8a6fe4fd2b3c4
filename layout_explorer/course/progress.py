"""`progress`: which exercises are solved. The notebooks' saved outputs are its only record."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from layout_explorer.core.arguments import one_of
from layout_explorer.course.contents import LESSONS, Lesson

CORRECT = ": Correct."
solved_in_this_kernel: set[str] = set()
unjudged_in_this_kernel: set[str] = set()  # for want of a compiler


@dataclass(frozen=True, repr=False)
class Progress:
    """How far a student has got."""

    solved: tuple[str, ...]
    """The numbers of the exercises that are solved, in the course's order."""
    unsolved: tuple[str, ...]
    """The numbers of the others."""
    _lessons: tuple[Lesson, ...]
    _unread: tuple[Lesson, ...]

    def _standing(self, lesson: Lesson) -> str:
        left = [number for number in lesson.exercises if number in self.unsolved]
        if not left:
            return "✓ all solved"
        if lesson in self._unread:
            return "unknown: its notebook cannot be read from this folder"
        if left == lesson.exercises:
            return "none solved yet"
        return f"still to do: {', '.join(left)}"

    @property
    def _headline(self) -> str:
        total = len(self.solved) + len(self.unsolved)
        return f"{len(self.solved)} of {total} exercises solved. Save a lesson to keep its count."

    def __repr__(self) -> str:
        rows = [f"{each.number}. {each.title}: {self._standing(each)}" for each in self._lessons]
        return "\n".join([self._headline, *rows])

    def _repr_markdown_(self) -> str:
        rows = [
            f"- [Lesson {each.number}. {each.title}]({each.notebook}) — {self._standing(each)}"
            for each in self._lessons
        ]
        return "\n".join([f"**{self._headline}**", "", *rows])


def progress(lesson: str | None = None) -> Progress:
    """Which exercises are solved, in the whole course or in one lesson, such as "3".

    It reads the lessons' notebooks in the current folder, and adds what this kernel has judged.

    >>> progress(1).unsolved[-1]
    '1.4'
    """
    by_number = {each.number: each for each in LESSONS}
    chosen = LESSONS if lesson is None else (by_number[one_of(str(lesson), by_number, "lesson")],)
    solved = set(solved_in_this_kernel)
    unread = []
    for each in chosen:
        try:
            solved.update(_saved_as_correct(Path(each.notebook)))
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            unread.append(each)
    numbers = [number for each in chosen for number in each.exercises]
    return Progress(
        tuple(number for number in numbers if number in solved),
        tuple(number for number in numbers if number not in solved),
        chosen,
        tuple(unread),
    )


def _saved_as_correct(notebook: Path) -> Iterator[str]:
    for cell in json.loads(notebook.read_bytes())["cells"]:
        for output in cell.get("outputs", ()):
            text = "".join(output.get("data", {}).get("text/plain") or output.get("text", ""))
            lines = text.splitlines()
            yield from (line.removesuffix(CORRECT) for line in lines if line.endswith(CORRECT))


def verdicts_as_json() -> str:
    """For marking, which asks a student's kernel after each cell."""
    return json.dumps([list(solved_in_this_kernel), list(unjudged_in_this_kernel)])

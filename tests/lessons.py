"""The lessons' notebooks, read as a learner sees them."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from layout_explorer.course.contents import LAYOUT_LESSONS

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
_ANSWER = re.compile(r"(?:answer = |@triton).*?(?=\n+lx\.check_answer)", re.DOTALL)


class Exercise(NamedTuple):
    """`cell` is its place in the notebook. `solved` is that cell, with the solution put in."""

    cell: int
    as_given: str
    solved: str


def cells_of(notebook):
    """Without the first, which is for Colab, and which the site leaves out."""
    cells = json.loads((NOTEBOOKS / notebook).read_bytes())["cells"]
    return [(cell["cell_type"], "".join(cell["source"])) for cell in cells[1:]]


def exercises_of(notebook):
    cells = cells_of(notebook)
    found = {}
    for place, (kind, source) in enumerate(cells):
        if kind == "code" and (number := re.search(r'check_answer\("(.*?)"', source)):
            solution = re.search(r"```python\n(.*?)\n```", cells[place + 1][1], re.DOTALL)[1]
            solved = source.replace(_ANSWER.search(source)[0], solution)
            found[number[1]] = Exercise(place, source, solved)
    return found


EXERCISES = {
    number: exercise
    for lesson in LAYOUT_LESSONS
    for number, exercise in exercises_of(lesson.notebook).items()
}


def run_alone(source):
    """The names that a cell leaves, when it is the first that a new kernel runs."""
    names = {}
    exec(source, names)  # noqa: S102 - our own lessons
    return names

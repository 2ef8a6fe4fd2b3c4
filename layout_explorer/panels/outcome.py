"""All that a panel shows for one state."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.panels.states import CUSTOM, State, with_value
from layout_explorer.scene.cells import highlighted, with_partners
from layout_explorer.scene.model import Cell, Scene


@dataclass
class Outcome:
    """A result and its picture; or else a `problem`, and the key of the control to blame.

    Controls are named by their keys in the state. `shown` has the values of those that follow from
    others, such as the formulas that the sliders write, and the labels of buttons.
    """

    result: Any = None
    scene: Scene | None = None
    problem: str = ""
    culprit: str = ""
    is_question: bool = False  # the input is not wrong, but it is not enough
    shown: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Mapping[str, Any]] = field(default_factory=dict)  # a menu's values by label
    placeholders: dict[str, str] = field(default_factory=dict)
    hidden: set[str] = field(default_factory=set)
    quiet: set[str] = field(default_factory=set)  # their values do not open their fold
    disabled: set[str] = field(default_factory=set)
    lines: dict[str, Mapping[str, str]] = field(default_factory=dict)  # to copy, each by its label
    pin: Cell | None = None
    explain: Callable[[Cell], str] = field(default=lambda _: "", compare=False)

    def holds(self, pinned: tuple[int, ...]) -> bool:
        """Whether the scene has that cell, or that finding."""
        match self.scene, pinned:
            case Scene() as scene, (note,):
                return 0 <= note < len(scene.notes)
            case Scene() as scene, (number, row, column) if 0 <= number < len(scene.grids):
                grid = scene.grids[number]
                return 0 <= row < grid.rows.size and 0 <= column < grid.columns.size
        return False

    def scene_as_seen(self, pinned: tuple[int, ...]) -> Scene:
        """With the pinned cell, or the chosen finding, outlined."""
        if (scene := self.scene) is None:
            raise LayoutError(f"The explorer has no picture. {self.problem}")
        match pinned:
            case (note,):
                return highlighted(scene, scene.notes[note].cells)
            case (number, row, column):
                return highlighted(scene, with_partners(scene, Cell(number, row, column)))
        return scene

    def explanation(self, pinned: tuple[int, ...]) -> str:
        match pinned:
            case (grid, row, column):
                return self.explain(Cell(grid, row, column))
        return ""

    @contextmanager
    def blaming(self, otherwise: str, by_argument: Mapping[str, str] = {}) -> Iterator[None]:
        """Turn a refusal into the problem, and leave no verdict. The first problem stands.

        `by_argument` gives the control for each argument that a refusal may name.
        """
        try:
            yield
        except LayoutError as error:
            self.result = self.scene = self.pin = None
            if not self.problem:
                self.problem = str(error)
                self.culprit = by_argument.get(error.argument or "", otherwise)
                self.is_question = isinstance(error, QuestionError)


class QuestionError(LayoutError):
    """The input is not wrong, but it is not enough."""


def own_keys(state: Any) -> dict[str, str]:
    """For a panel whose controls are named as its analysis names its arguments."""
    return {name: name for name in vars(state)}


def number(typed: str, argument: str) -> int:
    try:
        return int(typed)
    except ValueError:
        message = f"{argument} must be a whole number, but it is {brief(typed)}."
        raise LayoutError(message, argument=argument) from None


def edited_example(state: State, key: str, value: Any, examples: Mapping[str, State]) -> State:
    """For a panel with a menu of examples, which any other edit turns to Custom."""
    if key == "example" and value in examples:
        return with_value(examples[value], "example", value)
    return replace(with_value(state, key, value), example=CUSTOM)  # type: ignore[type-var]


def menu(*labels: Any) -> dict[str, Any]:
    return {str(label): label for label in labels}
